"""Apriori: find the frequent itemsets level by level, extending only those that are frequent."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s
from boughtwith.miner._runtime.memory import DEFAULT_LIMIT_MB, check_fits, itemsets_within
from boughtwith.miner.apriori.count_kernels import Frontier
from boughtwith.miner.apriori.count_level import assemble, extend
from boughtwith.miner.apriori.index import Blocks
from boughtwith.miner.apriori.level_buffer import LevelBuffer, lowest_count_keeping
from boughtwith.miner.apriori.sharding import CountLevel, DistributedBaskets
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.errors import InputError
from boughtwith.miner.results.itemsets import Itemsets
from boughtwith.miner.rule_table.levels import Level
from boughtwith.miner.thresholds import (
    LOWEST_AUTOMATIC_COUNT,
    Number,
    exact,
    given_counts,
    positive_integer,
)


def frequent_itemsets(
    baskets: Baskets | DistributedBaskets,
    *,
    min_count: int | Sequence[int] | None = None,
    min_support: Number | None = None,
    max_length: int | None = 3,
    budget_mb: float = 64,
    memory_limit_mb: int = DEFAULT_LIMIT_MB,
) -> Itemsets:
    """Every itemset of up to `max_length` items (None: any number) that is in enough baskets.

    Enough is `min_count` baskets or the share `min_support` of them. `min_count` may list a count
    for each length, never falling; its last entry holds for the lengths beyond. With neither,
    each length takes the lowest count that keeps it within `budget_mb`: see `min_counts`.

    Raises `TooLargeError` rather than return more than `memory_limit_mb`.

    >>> len(frequent_itemsets(Baskets.from_lists([["tea", "cup"], ["tea"]]), min_count=1))
    3
    """
    if not isinstance(baskets, Baskets | DistributedBaskets):
        raise InputError(f"expected Baskets, not {type(baskets).__name__}: see Baskets.from_lists")
    if max_length is not None:
        positive_integer(max_length, "max_length")
    limits = _Limits(
        given_counts(min_count, min_support, len(baskets)),
        float(exact(budget_mb, "budget_mb")),
        positive_integer(memory_limit_mb, "memory_limit_mb"),
    )
    counter = Blocks(baskets) if isinstance(baskets, Baskets) else baskets
    levels = [_single_items(counter.item_counts.astype(np.int32, copy=False), limits)]
    if max_length != 1 and len(levels[0]):
        limits.check_largest_basket(baskets, max_length)
        counts = levels[0].counts
        frontier = Frontier(levels[0].items, counts, np.zeros_like(counts), counts == len(baskets))
        with _counting(counter, levels[0]) as count_level:
            while len(levels) != max_length and len(levels[-1]):
                buffer = limits.buffer_after(levels)
                count_level(frontier, buffer)
                frontier = assemble(frontier, buffer.batches())
                levels.append(Level(frontier.items, frontier.counts, buffer.min_count))
    return Itemsets(baskets, levels, memory_limit_mb)


def _counting(
    counter: Blocks | DistributedBaskets, singles: Level
) -> AbstractContextManager[CountLevel]:
    if isinstance(counter, Blocks):
        return nullcontext(partial(extend, counter.index(singles.items.ravel(), singles.min_count)))
    return counter.counting(singles.items.ravel())


@dataclass(frozen=True)
class _Limits:
    given_counts: list[int]
    budget_mb: float
    memory_limit_mb: int

    def for_level_after(self, levels: list[Level]) -> tuple[int, int | None]:
        """The count to start from, and how many itemsets may be kept if the count is automatic."""
        length = len(levels) + 1
        if self.given_counts:
            return self.given_counts[:length][-1], None
        most = itemsets_within(self.budget_mb, length)
        return levels[-1].min_count if levels else LOWEST_AUTOMATIC_COUNT, most

    def buffer_after(self, levels: list[Level]) -> LevelBuffer:
        held = sum(level.items.nbytes + level.counts.nbytes for level in levels)
        return LevelBuffer(
            *self.for_level_after(levels), partial(self._check, held, len(levels) + 1)
        )

    def check_largest_basket(
        self, baskets: Baskets | DistributedBaskets, max_length: int | None
    ) -> None:
        """At a count of 1 all its subsets are frequent, so too many are refused uncounted."""
        if 1 in self.given_counts:
            size = len(baskets.size_counts) - 1
            for length in range(2, min(size, max_length or size) + 1):
                if self.given_counts[:length][-1] == 1:
                    self._check(0, length, math.comb(size, length))

    def _check(self, held: int, length: int, found: int) -> None:
        # While a level is put together, an itemset has a count, a parent and a line in a batch.
        needed = held + found * 4 * (length + 5)
        remedy = "raise the minimum count or support" if self.given_counts else "lower the budget"
        check_fits(
            needed,
            self.memory_limit_mb,
            f"{found:,} or more itemsets of length {length}",
            f"{remedy}, lower the maximum length",
        )


def _single_items(counts: Int32s, limits: _Limits) -> Level:
    min_count, most = limits.for_level_after([])
    if most is not None:
        min_count = max(min_count, lowest_count_keeping(most, counts))
    codes = np.flatnonzero(counts >= min_count)
    codes = codes[np.argsort(counts[codes].astype(np.int64) << 32 | codes)]
    return Level(codes.astype(np.int32).reshape(-1, 1), counts[codes], min_count)
