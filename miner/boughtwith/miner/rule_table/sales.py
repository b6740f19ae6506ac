"""How each item has sold lately: its trends, and whether it has stopped selling.

Both are measured against the shop's own orders, so a quiet month for the shop counts against none.
Bulk orders are left out of the trends, or a few of them would outweigh everyone else's.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boughtwith.miner._runtime.arrays import Floats, Int32s, Int64s
from boughtwith.miner._runtime.jit import kernel
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.baskets.distributed import PartitionedBaskets, sum_over_parts
from boughtwith.miner.rule_table.weights import times_or_positions

TREND_UNIT = 1 / 32
_HALF_LIVES = 0.003, 0.015, 0.08
"""As shares of the orders."""
_TREND_BASKETS = 200_000
"""Trends look at no more of the newest baskets."""
_LEAST_PRIOR_SALES = 2
"""So that one order makes no trend."""
_ONE = 2**24
_BULK_FACTOR, _USUAL_SHARE = 10, 0.9

_PAUSES = 86_400 * np.array([30, 45, 60, 90, 120, 180, 270, 365.0])
"""An item may have sold nothing for any of these times."""
_CHANCE_OF_A_PAUSE = 0.001
"""If its earlier rate makes such a pause less likely than this, it has stopped selling."""
_LONGEST_GAP = 86_400 * 3
"""A longer time without any order counts as this long."""


class Sales(NamedTuple):
    trends: NDArray[np.int8]
    """A row for each half-life: ln(recent sales / those expected at the item's overall share)."""
    stopped: NDArray[np.bool_]
    mostly_bulk: NDArray[np.bool_]
    """Most of the item's baskets are bulk orders."""

    @classmethod
    def from_bytes(cls, stored: bytes | None, item_count: int) -> "Sales":
        """Without any bytes, every item sells steadily."""
        size = cls.size(item_count)
        rows = np.frombuffer(stored or bytes(size), np.int8, size).reshape(
            len(_HALF_LIVES) + 1, item_count
        )
        return cls(rows[:-1], rows[-1] & 1 != 0, rows[-1] & 2 != 0)

    @staticmethod
    def size(item_count: int) -> int:
        """In bytes."""
        return (len(_HALF_LIVES) + 1) * item_count

    def to_bytes(self) -> bytes:
        flags = self.stopped + 2 * self.mostly_bulk
        return self.trends.tobytes() + flags.astype(np.int8).tobytes()


def largest_usual_size(size_counts: Int64s) -> int:
    """A larger basket is a bulk order: ten times the size that nine in ten stay within."""
    size = size_counts.cumsum().searchsorted(_USUAL_SHARE * size_counts.sum())
    return _BULK_FACTOR * max(1, int(size))


def recent_sales(
    baskets: Baskets | PartitionedBaskets, times: Floats | None, counts: Int32s
) -> Sales:
    if not counts.any():
        return Sales.from_bytes(None, len(counts))
    usual_size = largest_usual_size(baskets.size_counts)
    newest = sum_over_parts(baskets, times, partial(_usual_times, usual_size), _newest)
    newest = np.sort(_newest(newest))
    half_lives = np.array(_HALF_LIVES) * min(len(baskets), 2 * _TREND_BASKETS)
    pauses = _pauses_by_calendar(newest)
    sums = sum_over_parts(baskets, times, partial(_sums, newest, half_lives, pauses, usual_size))

    trends = np.array([_trend(recent, counts - sums.in_bulk) for recent in sums.recent.T])
    trends = (trends / TREND_UNIT).round().clip(-127, 127)

    # For each item, the share of the shop's orders that came before its longest pause began.
    pause = pauses.searchsorted(sums.least_ages, "right")
    shares_before = np.append(1, 1 - sums.within_pauses / len(baskets))[pause]
    stopped = shares_before**counts < _CHANCE_OF_A_PAUSE
    return Sales(trends.astype(np.int8), stopped, 2 * sums.in_bulk > counts)


def _trend(weights: Int64s, counts: Int64s) -> Floats:
    """Shrunk by empirical Bayes: to nothing in a shop whose sales vary no more than by chance."""
    recent, total = weights / _ONE, weights.sum() / _ONE
    expected, is_sold = counts * (total / max(1, counts.sum())), counts > 0
    # By chance, a sum of weights that halve has a variance of half its mean.
    excesses = (recent - expected)[is_sold] ** 2 / expected[is_sold] - 1 / 2
    excess = np.sort(excesses).sum()  # Sorted, so that the rounding can't depend on item codes.
    if excess <= 0:
        return np.zeros(len(counts))
    prior = max(_LEAST_PRIOR_SALES, total / excess / 2)
    return np.asarray(np.log((recent + prior) / (expected + prior)))


def _times_of(baskets: Baskets, times: Floats | None) -> Floats:
    # Positions are brought close together, so that they can't pass for a month of seconds.
    found = times_or_positions(times, len(baskets))
    return found / _ONE if times is None else found


def _usual_times(usual_size: int, baskets: Baskets, times: Floats | None) -> Floats:
    return _times_of(baskets, times)[np.diff(baskets.offsets) <= usual_size]


def _newest(*times: Floats) -> Floats:
    joined = np.concatenate(times)
    if len(joined) > _TREND_BASKETS:
        joined.partition(-_TREND_BASKETS)
    return joined[-_TREND_BASKETS:]


def _pauses_by_calendar(newest: Floats) -> Floats:
    """How far back each pause reaches, once the times when the shop was closed are added."""
    gaps = np.diff(newest, append=newest[-1])[::-1]
    open_time = gaps.clip(max=_LONGEST_GAP).cumsum()
    return np.asarray(_PAUSES + np.interp(_PAUSES, open_time, gaps.cumsum() - open_time))


@dataclass(frozen=True)
class _Sums:
    recent: Int64s
    """Each item's sales, weighted by each half-life."""
    in_bulk: Int64s
    least_ages: Floats
    """How long before the newest order each item last sold."""
    within_pauses: Int64s
    """The shop's orders within each pause."""

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(
            self.recent + other.recent,
            self.in_bulk + other.in_bulk,
            np.minimum(self.least_ages, other.least_ages),
            self.within_pauses + other.within_pauses,
        )


def _sums(
    newest: Floats,
    half_lives: Floats,
    pauses: Floats,
    usual_size: int,
    baskets: Baskets,
    times: Floats | None,
) -> _Sums:
    times, is_bulk = _times_of(baskets, times), np.diff(baskets.offsets) > usual_size
    offsets, items, item_count = baskets.offsets, baskets.items, len(baskets.ids)
    in_bulk = np.bincount(baskets.take(np.flatnonzero(is_bulk)).items, minlength=item_count)

    latest = np.flatnonzero((times >= newest[0]) & ~is_bulk)
    # A trend ages by the number of later orders, so that a pause in trade ages nothing.
    later = len(newest) - newest.searchsorted(times[latest], "right")
    weights = (_ONE * np.exp2(-later[:, None] / half_lives)).astype(np.int64)
    recent = np.zeros((item_count, len(half_lives)), np.int64)
    _add_weights(offsets, items, latest, weights, recent)

    ages, least_ages = newest[-1] - times, np.full(item_count, np.inf)
    _note_least(offsets, items, ages, least_ages)
    within = np.array([np.count_nonzero(ages < pause) for pause in pauses])
    return _Sums(recent, in_bulk, least_ages, within)


@kernel
def _add_weights(
    offsets: Int64s, items: Int32s, baskets: Int64s, weights: Int64s, sums: Int64s
) -> None:
    for number, basket in enumerate(baskets):
        for at in range(offsets[basket], offsets[basket + 1]):
            for column in range(len(_HALF_LIVES)):
                sums[np.uint32(items[np.uint64(at)]), column] += weights[number, column]


@kernel
def _note_least(offsets: Int64s, items: Int32s, values: Floats, least: Floats) -> None:
    """Lower each item's entry to the least value among its baskets."""
    for basket, value in enumerate(values):
        for at in range(offsets[basket], offsets[basket + 1]):
            item = np.uint32(items[np.uint64(at)])
            least[item] = min(least[item], value)
