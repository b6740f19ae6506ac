"""Counting in shards gives what counting in one place gives."""

import copy
import random
from contextlib import contextmanager
from functools import reduce
from operator import add

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boughtwith.miner import Baskets, frequent_itemsets
from boughtwith.miner.apriori.count_kernels import Frontier, count_longer
from boughtwith.miner.apriori.index import Blocks
from boughtwith.miner.apriori.mining import mine_all
from boughtwith.miner.apriori.sharding import DistributedBaskets, Plan
from boughtwith.miner.errors import InputError, TooLargeError
from boughtwith.miner.rule_table.recipe import Recipe
from boughtwith.miner.rule_table.table import RuleTable
from boughtwith.miner.thresholds import Thresholds
from tests.miner.apriori.test_per_product import themed_shop


class Sharded(DistributedBaskets):
    """The shards are counted one after another."""

    def __init__(self, baskets, shards):
        self.ids, self.item_counts = baskets.ids, baskets.item_counts
        self.size_counts = baskets.size_counts
        self._parts = [baskets.take(np.arange(start, len(baskets), 2)) for start in (0, 1)]
        self._times = [np.arange(start, len(baskets), 2.0) for start in (0, 1)]
        self._shards = self.parallelism = shards

    @contextmanager
    def counting(self, codes):
        plan = self.plan = Plan.of(codes, self.item_counts, self.size_counts, self._shards)
        self.pieces = [[] for _ in range(len(plan))]
        for part in self._parts:
            for shard, piece in plan.distribute(part):
                self.pieces[shard].append(piece)

        def count_level(frontier, buffer):
            shards = enumerate(self.pieces)
            found = [plan.count(*shard, frontier, copy.deepcopy(buffer)) for shard in shards]
            plan.gather(reduce(add, found), buffer)

        yield count_level

    def sum_over_parts(self, work, plus=add):
        return reduce(plus, map(work, self._parts, self._times))

    def in_groups(self, split, work, groups):
        pieces = [list(split(*part)) for part in zip(self._parts, self._times, strict=True)]
        return [work(group, [part[group][1] for part in pieces]) for group in range(groups)]


def test_products_mined_in_groups_give_the_rows_and_sales_of_one_machine():
    baskets, recipe = Baskets.from_lists(themed_shop(2_000)), Recipe(half_life=100, anchor=2_000)
    whole, parts = (
        mine_all(one, np.arange(2_000.0), recipe, Thresholds(per_product=True)).table
        for one in (baskets, Sharded(baskets, 3))
    )
    assert dict(parts.rows()) == dict(whole.rows())
    assert parts.totals.sales_and_habits == whole.totals.sales_and_habits


def assert_same(baskets, shards, **thresholds):
    sharded = Sharded(baskets, shards)
    found, expected = (frequent_itemsets(its, **thresholds) for its in (sharded, baskets))
    assert found.min_counts == expected.min_counts
    for level, other in zip(found.levels, expected.levels, strict=True):
        assert np.array_equal(level.items, other.items)
        assert np.array_equal(level.counts, other.counts)
    return sharded, found


def skewed(count, bestsellers):
    rng = random.Random(count)
    return Baskets.from_lists(
        [f"best{n}" for n in range(bestsellers) if rng.random() < 0.9]
        + [int(rng.paretovariate(0.3)) % 3000 + 5 for _ in range(rng.randint(1, 3))]
        for _ in range(count)
    )


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.integers(0, 11), min_size=1, max_size=9), min_size=1, max_size=60),
    st.integers(1, 40),
    st.sampled_from([{"min_count": 1}, {"min_count": 4}, {}, {"budget_mb": 0.002}]),
    st.sampled_from([2, 3, None]),
)
@pytest.mark.slow
def test_any_number_of_shards_gives_the_same_levels(lists, shards, thresholds, max_length):
    assert_same(Baskets.from_lists(lists), shards, max_length=max_length, **thresholds)


@pytest.mark.parametrize("shards", [2, 7, 50])
def test_automatic_thresholds_are_those_of_one_machine(shards):
    _, found = assert_same(skewed(20_000, 4), shards, budget_mb=0.05, max_length=4)
    assert found.min_counts[1] > 3


@pytest.mark.parametrize("bestsellers", [1, 2, 5])
def test_no_shard_gets_much_more_than_its_share_of_the_bestsellers(bestsellers):
    sharded, _ = assert_same(skewed(20_000, bestsellers), 32, min_count=3)
    lines = [sum(len(items) for _, items in pieces) for pieces in sharded.pieces]
    assert max(lines) < 2.5 * sum(lines) / 32
    assert sharded.plan.portions > 1


def test_a_shard_may_have_far_fewer_lines_than_there_are_frequent_items():
    pairs = [[f"a{number}", f"b{number}"] for number in range(60)] * 2
    sharded, found = assert_same(Baskets.from_lists(pairs), 20, min_count=2)
    assert max(sum(len(sizes) for sizes, _ in pieces) for pieces in sharded.pieces) <= 16
    assert found.levels[1].counts.tolist() == [2] * 60


def test_counting_a_portion_pauses_in_time_although_it_finds_more_than_an_itemsets_siblings():
    """A portion is counted from 1, so it also finds what is too rare in all portions together."""
    baskets = Baskets.from_lists([range(200), *[[198, 199]] * 20])
    index = Blocks(baskets).index(np.arange(200, dtype=np.int32))
    few, many = [[0, 1, last] for last in range(2, 22)], [[0, 2, last] for last in range(3, 200)]
    items = np.array(few + many, np.int32)
    counts = np.ones(len(items), np.int32)
    frontier = Frontier(items, counts, items[:, 1].copy(), np.zeros(len(items), bool))
    memory, room = np.full((1_000, 3), -1, np.int32), 220
    assert count_longer(index, frontier, 0, len(items), 1, memory[:room]) == (1, 197)
    assert (memory[room:] == -1).all()


def test_too_many_itemsets_are_refused_as_on_one_machine():
    baskets = Sharded(Baskets.from_lists([range(40)] * 3), 4)
    with pytest.raises(TooLargeError, match="memory limit"):
        frequent_itemsets(baskets, min_count=2, max_length=None, memory_limit_mb=1)


def test_closed_itemsets_say_that_they_need_the_baskets():
    with pytest.raises(InputError, match="on this machine"):
        frequent_itemsets(Sharded(skewed(100, 1), 2)).closed()


def test_weights_summed_over_parts_give_the_same_rule_table():
    baskets = skewed(500, bestsellers=2)
    _, found = assert_same(baskets, 3)
    ours, theirs = map(RuleTable.from_itemsets, (found, frequent_itemsets(baskets)))
    assert dict(ours.rows()) == dict(theirs.rows()) != {}
