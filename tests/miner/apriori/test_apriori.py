import csv
import gzip
import random
from collections import defaultdict
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boughtwith.miner import (
    Baskets,
    InputError,
    TooLargeError,
    association_rules,
    frequent_itemsets,
)
from boughtwith.miner._runtime import threads
from boughtwith.miner.apriori import count_level, index
from tests.miner import oracle
from tests.shared_data import data_set

small_baskets = st.lists(st.lists(st.sampled_from("abcdefghij"), max_size=8), max_size=30)


def as_dict(itemsets):
    ids = itemsets.baskets.ids
    found = {
        tuple(sorted(ids[code] for code in codes)): count
        for level in itemsets.levels
        for codes, count in zip(level.items.tolist(), level.counts.tolist(), strict=True)
    }
    assert len(found) == len(itemsets)
    return found


def shop(seed, baskets, items, sizes, skew=1):
    chance = random.Random(seed)
    weights = np.cumsum(np.arange(1.0, items + 1) ** -skew).tolist()
    ids = [f"p{number}" for number in range(items)]
    return [
        chance.choices(ids, cum_weights=weights, k=chance.choice(sizes)) for _ in range(baskets)
    ]


SHOPS = {
    "a long tail": (shop(1, 4000, 3000, [1, 2, 3, 5, 9]), 2, 4),
    "many partners that rarely meet": (shop(2, 6000, 150, [4, 5, 6], skew=0), 2, 4),
    "dense": (shop(3, 700, 12, [8, 14]), 20, None),
    "dense enough for bitsets alone": (shop(5, 700, 14, [8, 14]), 50, None),
    "baskets longer than four vectors": (shop(6, 60, 150, [3, 120, 200, 260], skew=0), 2, 2),
    "baskets longer than a vector": (shop(4, 90, 200, [15, 16, 17, 33, 50], skew=0.3), 2, 3),
}


@pytest.fixture(params=["whole", "in small pieces"])
def pieces(request, monkeypatch):
    """Small inputs get the blocks, threads and pauses that large ones do."""
    if request.param == "in small pieces":
        monkeypatch.setattr(index, "_BLOCK_LINES", 500)
        monkeypatch.setattr(index, "_BLOCK_LINES_PER_ID", 0)
        monkeypatch.setattr(count_level, "_BATCH_LINES", 20)
        monkeypatch.setattr(count_level, "STEPS_PER_TASK", 1000)
        monkeypatch.setattr(threads, "STEPS_PER_TASK", 100)
        monkeypatch.setattr(threads, "core_count", lambda: 4)


@given(
    small_baskets,
    st.lists(st.integers(1, 5), min_size=1, max_size=4).map(sorted),
    st.none() | st.integers(1, 5),
)
def test_itemsets_match_the_oracle(lists, min_counts, max_length):
    found = frequent_itemsets(
        Baskets.from_lists(lists), min_count=min_counts, max_length=max_length
    )
    assert as_dict(found) == oracle.itemsets(lists, min_counts, max_length)


@pytest.mark.parametrize("name", SHOPS)
def test_larger_shops_match_the_oracle(name, pieces):
    lists, min_count, max_length = SHOPS[name]
    found = frequent_itemsets(Baskets.from_lists(lists), min_count=min_count, max_length=max_length)
    assert as_dict(found) == oracle.itemsets(lists, [min_count], max_length)


@pytest.mark.parametrize("name", SHOPS)
@pytest.mark.parametrize("budget_kb", [1, 16, 128])
def test_an_automatic_threshold_is_the_lowest_that_fits_the_budget(name, budget_kb, pieces):
    lists, _, max_length = SHOPS[name]
    baskets = Baskets.from_lists(lists)
    found = frequent_itemsets(baskets, max_length=max_length, budget_mb=budget_kb / 1024)

    every = oracle.itemsets(lists, [3], max_length)
    expected, threshold = [], 3
    for length in range(1, len(found.levels) + 1):
        counts = np.array([count for items, count in every.items() if len(items) == length])
        while (counts >= threshold).sum() > budget_kb * 1024 / (16 * length**2):
            threshold += 1
        expected.append(threshold)
    assert found.min_counts == expected
    assert as_dict(found) == {
        items: count for items, count in every.items() if count >= expected[: len(items)][-1]
    }


@pytest.mark.parametrize("min_count", [5, 20])
def test_a_first_item_with_thousands_of_itemsets_is_shared_among_threads(min_count, pieces):
    bought = np.random.default_rng(0).random((200, 16)) < 0.9
    baskets = Baskets.from_lists(np.flatnonzero(row) for row in bought)
    # Each subset's count, by adding that of the subset with one more item, an item at a time.
    counts = np.bincount(bought @ (1 << np.arange(16)), minlength=2**16)
    for bit in range(16):
        halves = counts.reshape(-1, 2, 1 << bit)
        halves[:, 0] += halves[:, 1]

    found = frequent_itemsets(baskets, min_count=min_count, max_length=None)
    bits = 1 << np.array(baskets.ids, int)
    subsets = np.concatenate([bits[level.items].sum(axis=1) for level in found.levels])
    assert np.array_equal(np.sort(subsets), np.flatnonzero(counts >= min_count)[1:])
    assert np.array_equal(found.counts, counts[subsets])


@pytest.mark.parametrize("min_count", [1, 10])
def test_an_item_twice_in_a_basket_is_refused_with_or_without_lines_in_the_index(min_count):
    items = np.array([0, 1] * 49 + [1, 1])
    baskets = Baskets(np.arange(0, 101, 2), items, ["tea", "cup"])
    with pytest.raises(InputError, match="'cup' twice"):
        frequent_itemsets(baskets, min_count=min_count)


def test_the_counts_of_an_automatic_run_repeat_it_even_if_they_emptied_a_level():
    baskets = Baskets.from_lists([range(60)] * 5)
    automatic = frequent_itemsets(baskets, max_length=None, budget_mb=1)
    assert automatic.min_counts == [3, 3, 6]
    assert len(automatic) == 60 + comb(60, 2)
    again = frequent_itemsets(baskets, max_length=None, min_count=automatic.min_counts)
    assert as_dict(again) == as_dict(automatic)


def test_ids_may_come_in_any_order_and_include_items_never_bought():
    baskets = Baskets(np.array([0, 2, 4]), np.array([3, 1, 1, 3]), ["z", "tea", "a", "cup"])
    assert frequent_itemsets(baskets, min_count=1).to_polars().rows() == [
        (["cup"], 2, 1.0),
        (["tea"], 2, 1.0),
        (["cup", "tea"], 2, 1.0),
    ]


def test_the_subsets_of_one_basket_are_refused_before_they_are_counted():
    baskets = Baskets.from_lists([range(1110), range(2)])
    with pytest.raises(TooLargeError, match=f"{comb(1110, 3):,} or more itemsets of length 3"):
        frequent_itemsets(baskets, min_count=1)
    assert len(frequent_itemsets(baskets, min_count=[1, 1, 2])) == 1110 + comb(1110, 2)


def test_one_huge_basket_is_refused_with_a_remedy_that_works():
    baskets = Baskets.from_lists([range(1110)] * 2)
    with pytest.raises(TooLargeError, match=r"of length 3 .* 64 MB.* lower the maximum length"):
        frequent_itemsets(baskets, min_count=2, memory_limit_mb=64)
    pairs = frequent_itemsets(baskets, min_count=2, max_length=2, memory_limit_mb=64)
    assert len(pairs) == 1110 + comb(1110, 2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"min_count": 0}, "min_count must be a whole number of 1 or more"),
        ({"min_count": 0.5}, "min_count must be a whole number"),
        ({"min_count": [3, 2]}, "never falls"),
        ({"min_count": []}, "a count for each length"),
        ({"min_count": 2, "min_support": 0.5}, "not both"),
        ({"min_support": 5}, "min_support must be from 0 to 1"),
        ({"min_support": float("nan")}, "min_support must be a finite number"),
        ({"max_length": 0}, "max_length"),
        ({"budget_mb": -1}, "budget_mb"),
        ({"memory_limit_mb": 0}, "memory_limit_mb"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        frequent_itemsets(Baskets.from_lists([["tea"]]), **options)


def test_a_count_beyond_64_bits_finds_nothing():
    baskets = Baskets.from_lists([["tea", "cup"]])
    assert len(frequent_itemsets(baskets, min_count=10**30)) == 0
    assert len(frequent_itemsets(baskets, min_count=[1, 10**30])) == 2


@pytest.mark.slow
def test_a_real_shop_gives_its_known_figures():
    orders = defaultdict(list)
    with gzip.open(data_set("online_retail.csv.gz"), "rt") as lines:
        for line in csv.DictReader(lines):
            if float(line["Quantity"]) > 0:
                orders[line["InvoiceNo"]].append(line["StockCode"])
    baskets = Baskets.from_lists(orders.values())
    assert (len(baskets), len(baskets.ids)) == (20_728, 3_941)
    assert len(frequent_itemsets(baskets, min_count=40)) == 573_123

    rules = association_rules(frequent_itemsets(baskets), min_confidence=0.9, min_lift=18)
    table = rules.to_polars().filter(count=542)
    teacups = (["22698", "22699"], ["22697"], 542, 542 / 20_728, 542 / 599)
    assert (*teacups, pytest.approx(18.478, abs=5e-4)) in table.rows()
