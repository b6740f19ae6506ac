import numpy as np

from boughtwith.miner import Baskets
from boughtwith.service.reminer import window
from boughtwith.service.reminer.snapshot import Snapshot
from tests.service.pipeline import DAY, NOW, START, Pipeline, cancel, sale

LONG_AGO = -3_000 * DAY


def test_the_window_is_the_last_days_before_the_newest_basket():
    pipeline = Pipeline(window_days=10, window_min_baskets=1)
    pipeline.send(sale(1, "a", LONG_AGO - 1), sale(2, "b", LONG_AGO))
    assert pipeline.send(sale(3, "c", LONG_AGO + 10 * DAY)).baskets == ["b", "c"]


def test_the_window_reaches_back_until_it_holds_enough():
    pipeline = Pipeline(window_min_baskets=3)
    pipeline.send(*[sale(item, item, LONG_AGO + day * DAY) for day, item in enumerate("abcd")])
    assert pipeline.baskets == ["a", "b", "c", "d"]
    assert pipeline.send(sale("live", "z")).baskets == ["c", "d", "z"]
    assert pipeline.send(cancel("d")).baskets == ["b", "c", "z"]


def test_a_cancelled_trial_order_gives_the_old_window_back():
    pipeline = Pipeline(window_min_baskets=2)
    pipeline.send(*[sale(item, item, LONG_AGO + day * DAY) for day, item in enumerate("abcdef")])
    assert pipeline.send(sale("trial", "z")).baskets == ["f", "z"]
    assert pipeline.send(cancel("trial")).baskets == list("abcdef")


def test_the_items_of_older_orders_get_no_codes():
    pipeline = Pipeline(window_min_baskets=1).send(sale(1, "ab", LONG_AGO), sale(2, "bc"))
    assert sorted(pipeline.window.snapshot().baskets.ids) == ["b", "c"]


def test_a_small_shop_loses_nothing():
    pipeline = Pipeline().send(sale(1, "a", -START), sale(2, "b", NOW - START))
    assert pipeline.baskets == ["a", "b"]


def test_a_cancellation_outlives_the_window():
    pipeline = Pipeline(window_days=1, window_min_baskets=1).send(cancel("o", 20 * DAY))
    assert pipeline.send(sale("p", "a", 20 * DAY)).send(sale("o", "b", 20 * DAY)).baskets == ["a"]


def test_the_fingerprint_follows_the_baskets_and_not_their_arrival():
    first, second, other = sale(1, "ab", 1), sale(2, "bc", 2), sale(2, "bd", 2)

    def fingerprint(*events):
        return Pipeline().send_singly(*events).window.snapshot().extent.digest

    assert fingerprint(first, second) == fingerprint(second, first, second)
    assert fingerprint(first, second) != fingerprint(first, other)


def test_a_window_that_is_read_in_slices_keeps_each_baskets_items(monkeypatch):
    monkeypatch.setattr(window, "_ROWS_AT_ONCE", 2)
    pipeline = Pipeline().send(*[sale(items, items) for items in ("ab", "c", "def", "g", "hi")])
    assert pipeline.send(cancel("c"), cancel("g")).baskets == ["ab", "def", "hi"]


def test_the_changes_between_snapshots_are_found_wherever_they_are():
    def snapshot(digests):
        baskets = Baskets.from_lists([["a"]] * len(digests))
        return Snapshot(baskets, np.zeros(len(digests)), np.array(digests), catalog_digest=0)

    older = snapshot(range(100))
    newer = snapshot([*range(2, 30), 500, *range(31, 60), *range(61, 100), 60, 501])
    came, went = newer.changes_since(older)
    assert newer.digests[came].tolist() == [500, 501]
    assert older.digests[went].tolist() == [0, 1, 30]
    assert snapshot(range(20, 120)).changes_since(older) is None
