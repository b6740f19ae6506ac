"""What mining does with the baskets' customers."""

import random

import numpy as np
import pytest

from boughtwith.miner.apriori.mining import mine_all, mine_changes
from boughtwith.miner.baskets.customers import thinned
from boughtwith.miner.ranking import Recipe, Recommender
from boughtwith.miner.rule_table import habits
from boughtwith.miner.thresholds import Thresholds
from tests.miner.apriori.test_sharding import Sharded
from tests.miner.regulars import as_baskets, orders_of_regulars, shuffled

PER_PRODUCT, SHOP_WIDE = Thresholds(per_product=True), Thresholds(min_count=3)
either_way = pytest.mark.parametrize("thresholds", [PER_PRODUCT, SHOP_WIDE])


def mined(baskets, thresholds=PER_PRODUCT):
    times = np.arange(len(baskets), dtype=float)
    return mine_all(baskets, times, Recipe(half_life=500, anchor=2_000), thresholds)


def stored(table):
    return dict(table.rows()), table.totals.sales_and_habits


def shop_with_a_fan(others):
    """One customer orders tea with mustard a hundred times, and so do a few `others`, once."""
    orders = [(1, ["tea", "mustard"])] * 100 + [(0, ["tea", "mustard"])] * others
    orders += [(customer, ["tea", "cup"]) for customer in range(2, 17)]
    orders += [(0, ["bread", f"spread {number % 9}"]) for number in range(600)]
    random.Random(0).shuffle(orders)
    return as_baskets(orders)


@either_way
def test_a_pair_that_one_customer_orders_a_hundred_times_is_weak_evidence(thresholds):
    baskets = shop_with_a_fan(others=4)
    unaware = Recommender(mined(baskets.with_customers(None), thresholds).table)
    aware = Recommender(mined(baskets, thresholds).table)
    assert [rule.item for rule in unaware.recommend(["tea"], 1)] == ["mustard"]
    assert [rule.item for rule in aware.recommend(["tea"], 1)] == ["cup"]
    assert aware.recommend(["tea"]) == unaware.recommend(["tea"])


@pytest.mark.parametrize(("others", "expected"), [(1, {"cup"}), (2, {"cup", "mustard"})])
def test_a_rule_needs_three_buyers_and_each_guest_is_one(others, expected):
    rules = Recommender(mined(shop_with_a_fan(others)).table).recommend(["tea"])
    assert {rule.item for rule in rules} == expected


def test_an_id_that_all_walk_in_sales_share_is_no_single_buyer():
    orders = [(2**63 + 9, items) for _, items in orders_of_regulars(300)]
    baskets, times = as_baskets(orders), np.arange(300.0)
    guests = dict(mined(baskets.with_customers(None)).table.rows())
    before = mined(baskets.take(np.arange(200)))
    came = np.arange(200, 300)
    assert not mine_changes(before, baskets, times, PER_PRODUCT, came=came, went=came[:0])
    assert not before.table.count_rules()
    assert dict(mined(baskets).table.rows()) == guests != {}


@either_way
def test_customers_with_one_order_each_give_what_guests_give(thresholds):
    baskets = as_baskets(orders_of_regulars(500))
    once_each = baskets.with_customers(np.arange(500, dtype=np.uint64) * (baskets.customers > 0))
    guests = baskets.with_customers(None)
    assert stored(mined(once_each, thresholds).table) == stored(mined(guests, thresholds).table)


@either_way
def test_nothing_stored_depends_on_a_customers_number(thresholds):
    baskets = as_baskets(orders_of_regulars(500))
    renumbered = baskets.with_customers(baskets.customers * np.uint64(0xD1B54A32D192ED03))
    assert stored(mined(baskets, thresholds).table) == stored(mined(renumbered, thresholds).table)


@either_way
def test_parts_that_split_a_customers_orders_give_the_result_of_one_machine(
    thresholds, monkeypatch
):
    monkeypatch.setattr(habits, "_MOST_LINES", 2_000)
    baskets = as_baskets(orders_of_regulars())
    whole, parts = (mined(one, thresholds).table for one in (baskets, Sharded(baskets, 3)))
    assert stored(parts) == stored(whole)
    assert whole.totals.habits.strength > 0.3


@either_way
def test_mining_the_changes_gives_a_full_minings_result_when_customers_are_forgotten(thresholds):
    baskets = as_baskets(orders_of_regulars(600, customers=20))
    before, times = mined(baskets, thresholds), np.arange(600.0)
    for forgotten in ([1], [2, 3], range(21)):
        theirs = np.isin(baskets.customers, forgotten)
        changed = np.flatnonzero(theirs)
        baskets = baskets.with_customers(baskets.customers * ~theirs)
        whole = mined(baskets, thresholds)
        patched = mine_changes(before, baskets, times, thresholds, came=changed, went=changed)
        assert patched or thresholds is SHOP_WIDE
        assert stored((patched or whole).table) == stored(whole.table) != stored(before.table)
        before = patched or whole


def test_staples_are_repeated_and_a_sofa_is_a_one_off():
    totals = mined(as_baskets(orders_of_regulars())).table.totals
    rates = dict(zip(totals.ids, totals.habits.repeat_rates, strict=True))
    assert rates["staple 1"] > 0.25 > 0.1 > rates["theme 0-1"]
    one_offs = {totals.ids[code] for code in np.flatnonzero(totals.habits.one_offs)}
    assert "sofa" in one_offs
    assert not any(item.startswith("staple") or item == "cushion" for item in one_offs)


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_customers_have_no_habits(seed):
    found = mined(shuffled(as_baskets(orders_of_regulars(seed=seed)), seed)).table.totals.habits
    assert found.strength == 0
    assert not found.one_offs.any()


def test_in_a_shop_where_nobody_buys_anything_twice_everything_is_a_one_off():
    rng, books = random.Random(0), [f"book {number}" for number in range(200)]
    shelves = {customer: rng.sample(books, 6) for customer in range(1, 301)}
    orders = [(who, shelf[at : at + 2]) for at in (0, 2, 4) for who, shelf in shelves.items()]
    assert mined(as_baskets(orders)).table.totals.habits.one_offs.all()


def test_thinning_keeps_whole_customers_whatever_their_low_bits():
    baskets = as_baskets(orders_of_regulars())
    baskets = baskets.with_customers(baskets.customers << np.uint64(8))
    kept = baskets.customers[thinned(baskets, 4)]
    assert 350 < len(kept) < 650
    assert np.isin(baskets.customers, kept[kept > 0]).sum() == np.count_nonzero(kept)
