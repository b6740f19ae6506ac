import random

import numpy as np

from boughtwith.miner import Baskets
from boughtwith.service.reminer import mined_baskets
from boughtwith.service.reminer.snapshot import Snapshot
from boughtwith.service.reminer.window import Window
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
    monkeypatch.setattr(mined_baskets, "_ROWS_AT_ONCE", 2)
    pipeline = Pipeline().send(*[sale(items, items) for items in ("ab", "c", "def", "g", "hi")])
    assert pipeline.send(cancel("c"), cancel("g")).baskets == ["ab", "def", "hi"]


def test_a_snapshot_that_builds_on_the_last_equals_one_from_nothing(monkeypatch):
    def contents(snapshot):
        baskets = snapshot.baskets
        assert baskets.item_counts.tolist() == [
            np.count_nonzero(baskets.items == code) for code in range(len(baskets.ids))
        ]
        return sorted(
            zip(snapshot.digests, snapshot.times, map(sorted, baskets.to_lists()), strict=True)
        )

    monkeypatch.setattr(mined_baskets, "_ROWS_AT_ONCE", 3)
    rng, pipeline, mined_as = random.Random(0), Pipeline(window_days=5, window_min_baskets=9), {}
    for step in range(60):
        order, items = rng.randrange(25), rng.sample("abcdef", rng.randint(1, 2))
        at = LONG_AGO + step * DAY / 2
        pipeline.send(cancel(order) if step % 5 == 4 else sale(order, items, at))
        if step % 20 == 10:
            mined_as = {rng.choice("ab"): None, "c": None, "d": rng.choice("ef")}
        fresh = Window(pipeline.settings)
        fresh.add(pipeline.chunks)
        for window in (fresh, pipeline.window):
            window.mine_as(mined_as)
        assert contents(pipeline.window.snapshot()) == contents(fresh.snapshot())


def test_the_columns_stay_in_the_same_few_blocks():
    pipeline = Pipeline().send(sale("x", "ab"), sale("y", "c"))
    for order in range(30):
        rows = pipeline.send(sale(order, "a")).send(cancel(order // 2)).window.rows
        [blocks] = {tuple(column.chunk_lengths()) for column in rows if column.n_unique() > 1}
        assert len(blocks) <= 20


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
