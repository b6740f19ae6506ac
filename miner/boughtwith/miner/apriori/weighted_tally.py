"""A tally: what the baskets that hold one antecedent add up to, for each item in them.

It is an array with a line for each item, after a first line for the baskets themselves. Every
column but the first is a sum over buyers, so the tallies of different buyers can be added.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s, Int64s, UInt64s
from boughtwith.miner._runtime.intrinsics import prefetch
from boughtwith.miner._runtime.jit import int64, kernel
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.baskets.inverted_index import inverted_index
from boughtwith.miner.rule_table.voices import by_buyer, end_of_buyer, voiced
from boughtwith.miner.thresholds import LOWEST_AUTOMATIC_COUNT

ITEM, COUNT, BUYERS, WEIGHT, RECENT = range(5)
"""The columns. An item's weights count each buyer as one voice, and the first line's are plain."""
NONE = -1
HIGHEST_NEEDED_COUNT = 10
_WELL_KNOWN = 100
_AHEAD = 8
"""Baskets lie far apart in memory, so each is fetched this many turns before it is read."""
_NO_BASKETS = np.array([[NONE, 0, 0, 0, 0]])


class Shop(NamedTuple):
    """Baskets with each buyer's together, and an inverted index of them."""

    offsets: Int64s
    items: Int32s
    weights: Int64s
    customers: UInt64s
    starts: Int64s
    postings: Int32s

    @classmethod
    def of(cls, baskets: Baskets, weights: Int64s) -> Self:
        baskets, weights, customers = by_buyer(baskets, weights)
        index = inverted_index(baskets.offsets, baskets.items, len(baskets.ids))
        return cls(baskets.offsets, baskets.items, weights, customers, *index)


class Scratch(NamedTuple):
    """Each thread needs its own. `sums` and `repeats` are all zero between calls."""

    sums: Int64s
    repeats: Int32s
    seen: Int32s


class Tallier:
    """Tallies any antecedent, given a shop with all the baskets that should count."""

    def __init__(self, shop: Shop) -> None:
        self._shop = shop

    def tally(self, antecedent: Sequence[int], slack: int) -> Int64s:
        """Its lines are sorted by item."""
        shop = self._shop
        baskets, *others = (shop.postings[shop.starts[i] : shop.starts[i + 1]] for i in antecedent)
        for other in others:
            baskets = np.intersect1d(baskets, other, assume_unique=True) if len(other) else other
        if not len(baskets):
            return _NO_BASKETS
        lines = tally(shop, baskets, slack, self._scratch)
        return lines[lines[:, ITEM].argsort()]

    @cached_property
    def _scratch(self) -> Scratch:
        return new_scratch(self._shop)


def new_scratch(shop: Shop) -> Scratch:
    size = len(shop.starts)
    sums, repeats = np.zeros((size, 3), np.int64), np.zeros((size, 2), np.int32)
    return Scratch(sums, repeats, np.empty(size, np.int32))


@kernel
def needed_count(buyers: int) -> int:
    """Buyers for a rule: more if its antecedent has many, so that a few can't make one up."""
    if buyers < _WELL_KNOWN:
        return LOWEST_AUTOMATIC_COUNT
    return min(int(math.sqrt(buyers) / 2), HIGHEST_NEEDED_COUNT)


@kernel
def tally(shop: Shop, baskets: Int32s, slack: int, scratch: Scratch) -> Int64s:
    """Tally these baskets. An item is listed if it is at most `slack` buyers short of a rule."""
    offsets, items, weights, customers = shop.offsets, shop.items, shop.weights, shop.customers
    sums, repeats, seen = scratch
    count_of, weight_of, recent_of = sums[:, 0], sums[:, 1], sums[:, 2]
    repeats_of, last_buyer_of = repeats[:, 0], repeats[:, 1]
    seen_count = buyers = plain_weight = plain_recent = start = int64(0)
    while start < len(baskets):
        end = end_of_buyer(customers, baskets, start)
        buyers += 1
        for place in range(start, end):
            if place + 2 * _AHEAD < len(baskets):
                prefetch(offsets, np.uint32(baskets[place + 2 * _AHEAD]))
            if place + _AHEAD < len(baskets):
                next_basket = baskets[place + _AHEAD]
                prefetch(weights, np.uint32(2 * next_basket))
                prefetch(items, np.uint32(offsets[next_basket]))
                prefetch(items, np.uint32(offsets[next_basket + 1] - 1))
            basket = baskets[place]
            weight, recent = weights[basket, 0], weights[basket, 1]
            plain_weight, plain_recent = plain_weight + weight, plain_recent + recent
            weight, recent = voiced(weight, end - start), voiced(recent, end - start)
            for at in range(offsets[basket], offsets[basket + 1]):
                item = np.uint32(items[np.uint64(at)])
                seen[np.uint64(seen_count)] = item
                seen_count += count_of[item] == 0
                count_of[item] += 1
                weight_of[item] += weight
                recent_of[item] += recent
            if end - start > 1:
                for at in range(offsets[basket], offsets[basket + 1]):
                    item = np.uint32(items[np.uint64(at)])
                    repeats_of[item] += last_buyer_of[item] == buyers
                    last_buyer_of[item] = buyers
        start = end

    lines, size = np.empty((1 + seen_count, 5), np.int64), 1
    lines[0, ITEM], lines[0, COUNT], lines[0, BUYERS] = NONE, len(baskets), buyers
    lines[0, WEIGHT], lines[0, RECENT] = plain_weight, plain_recent
    least, has_repeats = needed_count(buyers) - slack, buyers < len(baskets)
    for at in range(seen_count):
        item = np.uint32(seen[at])
        its_buyers = count_of[item]
        if has_repeats:
            its_buyers -= repeats_of[item]
            repeats_of[item] = last_buyer_of[item] = 0
        if its_buyers >= least:
            lines[size, ITEM], lines[size, COUNT] = item, count_of[item]
            lines[size, BUYERS] = its_buyers
            lines[size, WEIGHT], lines[size, RECENT] = weight_of[item], recent_of[item]
            size += 1
        count_of[item] = weight_of[item] = recent_of[item] = 0
    return lines[:size]
