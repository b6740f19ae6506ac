"""When a test begins and ends."""

from boughtwith.service.domain import limits
from boughtwith.service.proof.recorder import Recorder
from tests.service.proof.shop import HOLDOUT, OTHER, SHOWN, carts, order


def listed(results):
    return [(it.holdout, it.totals.carts, it.totals.orders) for it in (results, *results.earlier)]


def test_a_rolling_restart_begins_one_test_and_going_back_begins_another(shop):
    shop.ask(SHOWN)
    new = Recorder(0.1, shop.store)
    for number in range(3):
        shop.ask(f"new-{number}", worker=new)
        shop.ask(f"old-{number}")
    shop.ask("by another new worker", worker=Recorder(0.1, shop.store))
    shop.send(order())
    assert listed(shop.results()) == [(0.1, 4, 0), (HOLDOUT, 4, 1)]
    shop.ask(SHOWN, worker=Recorder(HOLDOUT, shop.store))
    shop.send(order("again"))
    assert listed(shop.results()) == [(HOLDOUT, 1, 1), (0.1, 4, 0), (HOLDOUT, 4, 1)]


def test_workers_that_outlive_the_running_tests_begin_their_own(shop):
    shop.ask(SHOWN)
    Recorder(0.1, shop.store).flush()
    assert listed(shop.results()) == [(0.1, 0, 0), (HOLDOUT, 1, 0)]
    shop.store.call("HINCRBY", shop.store.keys.proof.state, "heard", -60_000)
    shop.ask(OTHER)
    assert listed(shop.results()) == [(HOLDOUT, 1, 0), (HOLDOUT, 1, 0)]


def test_an_ended_test_keeps_its_result_once_its_records_are_gone(shop):
    shop.ask(SHOWN)
    shop.send(order())
    shop.ask(worker=Recorder(0, shop.store))
    assert listed(shop.results(limits.ENDED_TEST_DAYS + 1)) == [(0, 0, 0), (HOLDOUT, 1, 1)]
    assert "cup" not in shop.stored()
    shop.restart()
    assert listed(shop.results()) == [(0, 0, 0), (HOLDOUT, 1, 1)]


def test_a_test_that_has_no_more_room_ends_and_another_begins(shop, monkeypatch):
    monkeypatch.setattr(limits, "TEST_ENTRIES", 3)
    shop.ask(*(named := carts(4, held_out=False)))
    shop.send(*(order(cart, cart) for cart in named))
    shop.results()
    shop.results()
    shop.ask("later")
    shop.send(order(cart="later"))
    assert listed(shop.results()) == [(HOLDOUT, 1, 1), (HOLDOUT, 4, 4)]
