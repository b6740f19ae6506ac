import pytest

from boughtwith.service.reminer.schedule import LEAST_GAP, SHARE_OF_A_CORE, Schedule
from boughtwith.service.settings import LONGEST_REMINE_WAIT

START = 1_000.0


def starts(schedule, costs, now=START):
    """When each run begins, in a shop that always has a new order."""
    found = []
    for cost in costs:
        found.append(now := max(now, schedule.due_at))
        schedule.note_run(now, cost)
        now += cost
    return found


def test_cheap_runs_begin_at_once_and_follow_closely():
    assert starts(Schedule(None, START), [0.01] * 3) == [START + n * LEAST_GAP for n in range(3)]


@pytest.mark.parametrize("cost", [0.2, 1, 7])
def test_steady_orders_take_the_stated_share_of_a_core(cost):
    times = starts(Schedule(None, START), [cost] * 200)
    assert cost / (times[-1] - times[-2]) == pytest.approx(SHARE_OF_A_CORE)


def test_long_runs_keep_to_the_share_with_short_ones_between_them():
    """A chunk of abandoned carts gives a run that finds nothing to mine."""
    times = starts(Schedule(None, START), [3, 0.2] * 100)
    assert 3.2 / (times[-1] - times[-3]) == pytest.approx(SHARE_OF_A_CORE)


def test_a_quiet_spell_saves_up_a_few_runs_but_no_more():
    schedule = Schedule(None, START)
    later = starts(schedule, [1] * 10)[-1] + 3_600
    assert [at - later for at in starts(schedule, [1] * 5, later)] == [0, 1, 2, 4, 8]


def test_one_long_run_does_not_hold_up_the_next():
    assert starts(Schedule(None, START), [60, 0.1])[1] == START + 60


def test_slow_runs_and_failures_wait_no_longer_than_the_limit():
    *_, before, last = starts(Schedule(None, START), [20] * 5)
    assert last - before == LONGEST_REMINE_WAIT
    (schedule := Schedule(None, START)).note_run(START, 0.01, failed=True)
    assert schedule.due_at == START + LONGEST_REMINE_WAIT


def test_a_fixed_interval_is_kept_whatever_the_runs_cost():
    assert starts(Schedule(5, START), [0.01, 4, 4]) == [START + 5, START + 10, START + 15]
