"""Baskets as sparse rows of item codes."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from numbers import Integral, Real
from typing import Self

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s, Int64s, UInt64s
from boughtwith.miner.errors import InputError

GUEST = 0
"""The customer of a basket whose buyer is not known."""


class Baskets:
    """Basket b holds the item codes `items[offsets[b] : offsets[b + 1]]`, in any order.

    No basket is empty or holds a code twice. `ids[code]` is the item's text, and `ids` may name
    items that no basket holds. The arrays are not copied, and must not change afterwards.
    `customers`, if given, has a number for each basket's buyer, or `GUEST`.
    """

    def __init__(
        self, offsets: Int64s, items: Int32s, ids: Sequence[str], customers: UInt64s | None = None
    ) -> None:
        # Kernels check no bounds, and compile once more for read-only or strided arrays.
        if len(offsets) == 0 or offsets[0] != 0 or offsets[-1] != len(items):
            raise InputError(f"offsets must run from 0 to the number of lines, {len(items)}")
        if (offsets[1:] <= offsets[:-1]).any():
            raise InputError("offsets must rise: a basket can't be empty")
        if len(items) and not 0 <= items.min() <= items.max() < len(ids):
            raise InputError(f"item codes must be positions in the {len(ids)} ids")
        if customers is not None and len(customers) != len(offsets) - 1:
            raise InputError(f"each of the {len(offsets) - 1:,} baskets needs one customer, or 0")
        self.offsets: Int64s = np.require(offsets, np.int64, ["C", "W"])
        self.items: Int32s = np.require(items, np.int32, ["C", "W"])
        self.ids = ids
        self.customers: UInt64s | None = None
        """None if all are guests."""
        if customers is not None and customers.any():
            self.customers = np.require(customers, np.uint64, ["C", "W"])

    @classmethod
    def from_lists(cls, lists: Iterable[Iterable[object]]) -> Self:
        """Baskets from lists of ids, each read by `item_id`. Empty baskets are dropped.

        >>> Baskets.from_lists([["tea ", "tea", 7], [None, ""]]).to_lists()
        [['tea', '7']]
        """
        codes: dict[str, int] = {}
        items: list[int] = []
        offsets = [0]
        for basket in lists:
            for text in item_ids(basket):
                items.append(codes.setdefault(text, len(codes)))
            if len(items) > offsets[-1]:
                offsets.append(len(items))
        return cls(np.array(offsets, np.int64), np.array(items, np.int32), list(codes))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"<Baskets: {len(self):,} baskets of {np.count_nonzero(self.item_counts):,} items>"

    @cached_property
    def item_counts(self) -> Int64s:
        """How many baskets hold each item, by code."""
        counts = np.zeros(len(self.ids), np.int64)
        np.add.at(counts, self.items, 1)  # `bincount` would first copy the items to 64 bits.
        return counts

    @cached_property
    def size_counts(self) -> Int64s:
        """How many baskets have each number of items, up to the largest."""
        return np.bincount(np.diff(self.offsets))

    def take(self, positions: Int64s) -> Self:
        """The baskets at these positions, in that order."""
        starts = self.offsets[positions]
        sizes = self.offsets[positions + 1] - starts
        offsets = np.concatenate(([0], sizes.cumsum()))
        kind = np.int32 if max(len(self.items), offsets[-1]) < 2**31 else np.int64
        lines = np.repeat((starts - offsets[:-1]).astype(kind), sizes)
        lines += np.arange(len(lines), dtype=kind)
        return type(self)(offsets, self.items[lines], self.ids, self.customers_at(positions))

    def customers_at(self, positions: Int64s) -> UInt64s | None:
        return None if self.customers is None else self.customers[positions]

    def with_customers(self, customers: UInt64s | None) -> Self:
        return type(self)(self.offsets, self.items, self.ids, customers)

    def sample(self, size: int | float, seed: int = 0) -> Self:
        """Random baskets in their present order, none twice, and the same for the same seed.

        `size` is a number of baskets, or as a float a share of them: 1 is one, and 1.0 is all.
        """
        if isinstance(size, float | np.floating) and 0 <= size <= 1:
            size = round(size * len(self))
        if not _is_whole(size) or size > len(self):
            raise InputError(
                f"a sample is a whole number of baskets up to {len(self):,} "
                f"or a share from 0.0 to 1.0, not {size!r}"
            )
        if not _is_whole(seed):
            raise InputError(f"seed must be a whole number of 0 or more, not {seed!r}")
        chosen = np.random.default_rng(seed).choice(len(self), int(size), replace=False)
        return self.take(np.sort(chosen))

    def to_lists(self) -> list[list[str]]:
        texts = [self.ids[code] for code in self.items.tolist()]
        return [texts[start:end] for start, end in pairwise(self.offsets.tolist())]


def _is_whole(number: object) -> bool:
    return isinstance(number, Integral) and not isinstance(number, bool) and int(number) >= 0


def item_ids(items: Iterable[object]) -> list[str]:
    """The distinct ids in a basket or cart, each read by `item_id`."""
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InputError(f"a basket must be a list of item ids, not {items!r:.60}")
    return [text for text in dict.fromkeys(map(item_id, items)) if text]


def item_id(value: object) -> str:
    """Text is trimmed, and a whole number means its digits. None and NaN give "", no item."""
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if isinstance(value, Integral) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, Real) and not isinstance(value, bool):
        # A column of whole numbers turns to floats when it has a gap.
        number = float(value)
        if np.isnan(number):
            return ""
        if number.is_integer() and abs(np.spacing(value)) <= 1:  # type: ignore[call-overload]
            return str(int(number))
    raise InputError(f"an item id must be text or an exact whole number, not {value!r:.60}")
