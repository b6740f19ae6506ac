"""The window's baskets at one moment, as arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np
import polars as pl

from boughtwith.miner._runtime.arrays import Bools, Floats, Int64s, UInt64s
from boughtwith.miner._runtime.jit import kernel
from boughtwith.miner.apriori.sharding import DistributedBaskets
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.service.domain.customers import NOBODY, TAG_BITS

T = TypeVar("T")

_MOST_CHANGED = 0.1


@dataclass(frozen=True)
class Extent:
    oldest: float
    newest: float
    """Both are infinite if there are no baskets."""
    digest: int
    """Equal for equal baskets."""

    def __add__(self, other: "Extent") -> "Extent":
        digest = int(np.array([self.digest, other.digest]).sum())  # It wraps around.
        return Extent(min(self.oldest, other.oldest), max(self.newest, other.newest), digest)


class AnySnapshot(Protocol):
    """What a re-mine needs of the window, wherever its baskets are."""

    @property
    def baskets(self) -> Baskets | DistributedBaskets: ...
    @property
    def times(self) -> Floats | None: ...
    @property
    def extent(self) -> Extent: ...
    @property
    def catalog_digest(self) -> int: ...

    def count_after(self, time: float) -> int: ...

    def on_sample(self, step: int, work: Callable[[Baskets, Floats], T]) -> T:
        """`work` on about one basket in `step`, oldest first, and their times."""


@dataclass(frozen=True)
class Snapshot:
    baskets: Baskets
    times: Floats
    digests: Int64s
    """Each is a hash of a basket's order, time, items and customer."""
    catalog_digest: int

    @classmethod
    def join(cls, parts: Sequence["Snapshot"]) -> "Snapshot":
        """Each part has item codes of its own."""
        ids = pl.Series([text for part in parts for text in part.baskets.ids], dtype=pl.String)
        firsts = np.cumsum([0, *(len(part.baskets.ids) for part in parts)])
        lines = [part.baskets.items + first for part, first in zip(parts, firsts, strict=False)]
        codes = ids.rank("dense").to_numpy().astype(np.int32) - 1
        sizes = np.concatenate([[0], *(np.diff(part.baskets.offsets) for part in parts)])
        items, customers = codes[np.concatenate(lines)], [part.customers for part in parts]
        return cls(
            Baskets(
                sizes.cumsum(), items, ids.unique().sort().to_list(), np.concatenate(customers)
            ),
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.digests for part in parts]),
            parts[0].catalog_digest,
        )

    @cached_property
    def extent(self) -> Extent:
        oldest, newest = self.times.min(initial=np.inf), self.times.max(initial=-np.inf)
        return Extent(float(oldest), float(newest), int(self.digests.sum()))

    @property
    def customers(self) -> UInt64s:
        known = self.baskets.customers
        return np.full(len(self.times), NOBODY, np.uint64) if known is None else known

    def count_after(self, time: float) -> int:
        return int(np.count_nonzero(self.times > time))

    def take(self, positions: Int64s) -> "Snapshot":
        times, digests = self.times[positions], self.digests[positions]
        return Snapshot(self.baskets.take(positions), times, digests, self.catalog_digest)

    def since(self, start: float) -> "Snapshot":
        is_inside = self.times >= start
        return self if is_inside.all() else self.take(np.flatnonzero(is_inside))

    def sample(self, step: int) -> "Snapshot":
        """Choose by digest, so that parts of a window give the same sample as the whole.

        A customer's baskets are chosen together, or their habits would seem weaker than they are.
        """
        customers = (self.customers >> TAG_BITS).view(np.int64)
        chosen = np.flatnonzero(np.where(customers, customers, self.digests) % step == 0)
        return self.take(chosen[np.lexsort((self.digests[chosen], self.times[chosen]))])

    def on_sample(self, step: int, work: Callable[[Baskets, Floats], T]) -> T:
        sample = self.sample(step)
        return work(sample.baskets, sample.times)

    def changes_since(self, older: "Snapshot") -> tuple[Int64s, Int64s] | None:
        """The positions of the baskets that came, and of those that went. None if many did."""
        if self.catalog_digest != older.catalog_digest:
            return None
        # Baskets mostly keep their order and new ones join at the end, so few need be looked up.
        is_matched = np.zeros(len(older.digests), bool)
        came = np.arange(match_in_order(older.digests, self.digests, is_matched), len(self.times))
        went = np.flatnonzero(~is_matched)
        now, then = pl.Series(self.digests[came]), pl.Series(older.digests[went])
        came = came[~now.is_in(then.implode()).to_numpy()]
        went = went[~then.is_in(now.implode()).to_numpy()]
        if len(came) + len(went) > _MOST_CHANGED * len(self.digests):
            return None
        return came, went


@kernel
def match_in_order(older: Int64s, newer: Int64s, is_matched: Bools) -> int:
    """Mark the older digests that `newer` starts with, in their order, and count them."""
    count = 0
    for place, digest in enumerate(older):
        if count < len(newer) and digest == newer[count]:
            is_matched[place] = True
            count += 1
    return count
