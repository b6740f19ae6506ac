"""The window's rows as baskets to mine. Most are copied from the last snapshot, not coded again."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from boughtwith.miner._runtime.arrays import Bools, Int32s, Int64s
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.baskets.recode import LEFT_OUT, recode
from boughtwith.service.reminer.products import Products
from boughtwith.service.reminer.snapshot import Snapshot, match_in_order

_UNSEEN = -1
_ROWS_AT_ONCE = 100_000
"""Filtering, flattening and coding each copy the lines."""


class _Lines:
    """Each row's item codes, with room for more. Unlike a basket, a row may be left with none."""

    def __init__(self, digests: Int64s, most_lines: int, counts: Int64s) -> None:
        self.digests, self.counts = digests, counts
        self.offsets = np.zeros(len(digests) + 1, np.int64)
        self.items = np.empty(most_lines, np.int32)
        self._rows = 0

    def extend(self, offsets: Int64s, items: Int32s) -> None:
        first, self._rows = self._rows, self._rows + len(offsets) - 1
        np.add(offsets, self.offsets[first] - offsets[0], out=self.offsets[first : self._rows + 1])
        self.items[self.offsets[first] : self.offsets[self._rows]] = items[offsets[0] : offsets[-1]]


class MinedBaskets:
    """Only mined items get a code, so that those of older orders add nothing to a version.

    An item keeps the code that it first got, so that one version can be a patch on the last.
    """

    def __init__(self) -> None:
        self.ids: list[str] = []
        self._codes = np.empty(0, np.int32)
        self._last = _Lines(np.empty(0, np.int64), 0, np.empty(0, np.int64))
        self._catalog_digest = 0

    @property
    def items_in_use(self) -> int:
        """How many the last snapshot held."""
        return int(np.count_nonzero(self._last.counts))

    def snapshot(
        self, rows: pl.DataFrame, is_mined: Bools, ids: Sequence[str], products: Products
    ) -> Snapshot:
        """`ids` are those of the rows' items, and must start with those of every earlier call."""
        buyers, digests = _taken(rows["buyer"], is_mined), _taken(rows["digest"], is_mined)
        digests ^= buyers
        customers = buyers if buyers.any() else None
        del buyers
        lines = self._lines(rows, is_mined, digests.view(np.int64), ids, products)
        self._last, self._catalog_digest = lines, products.digest

        offsets, digests = lines.offsets, lines.digests
        times = _taken(rows["time"], is_mined)
        if not (is_filled := offsets[1:] > offsets[:-1]).all():
            offsets = offsets[np.append(True, is_filled)]
            times, digests = times[is_filled], digests[is_filled]
            customers = None if customers is None else customers[is_filled]
        baskets = Baskets(offsets, lines.items[: offsets[-1]], self.ids, customers)
        baskets.item_counts = lines.counts[: len(self.ids)]
        return Snapshot(baskets, times, digests, products.digest)

    def _lines(
        self,
        rows: pl.DataFrame,
        is_mined: Bools,
        digests: Int64s,
        ids: Sequence[str],
        products: Products,
    ) -> _Lines:
        last, stays, copied = self._last, np.zeros(len(self._last.digests), bool), 0
        if products.digest == self._catalog_digest:
            copied = match_in_order(last.digests, digests, stays)
        counts = np.pad(last.counts, (0, len(ids) - len(last.counts)))
        for start, end in _runs(~stays):
            np.subtract.at(counts, last.items[last.offsets[start] : last.offsets[end]], 1)
        lines = _Lines(digests, int(rows["size"].to_numpy().sum(where=is_mined)), counts)
        for start, end in _runs(stays):
            lines.extend(last.offsets[start : end + 1], last.items)

        new, mined_as = np.flatnonzero(is_mined)[copied:], products.by_code(len(ids))
        for at in range(0, len(new), _ROWS_AT_ONCE):
            some = new[at : at + _ROWS_AT_ONCE]
            items = rows["items"].slice(some[0], some[-1] + 1 - some[0])
            part, kept = self._coded(items.filter(is_mined[some[0] : some[-1] + 1]), ids, mined_as)
            lines.extend(part.offsets[kept.searchsorted(np.arange(len(some) + 1))], part.items)
            counts[: len(self.ids)] += part.item_counts
        return lines

    def _coded(
        self, items: pl.Series, ids: Sequence[str], mined_as: Int32s
    ) -> tuple[Baskets, Int64s]:
        """Each item becomes `mined_as[item]`, under our code. The array lists the baskets left."""
        offsets = np.append(0, items.list.len().to_numpy().cumsum(dtype=np.int64))
        baskets = Baskets(offsets, items.explode(empty_as_null=False).to_physical().to_numpy(), ids)
        self._codes = np.pad(self._codes, (0, len(ids) - len(self._codes)), constant_values=_UNSEEN)
        is_mined = mined_as != LEFT_OUT
        sold = mined_as[is_mined & (baskets.item_counts > 0)]
        if len(new := np.unique(sold[self._codes[sold] == _UNSEEN])):
            self._codes[new] = len(self.ids) + np.arange(len(new))
            self.ids = self.ids + [ids[code] for code in new.tolist()]
        return recode(baskets, np.where(is_mined, self._codes[mined_as], LEFT_OUT), self.ids)


def _taken(column: pl.Series, is_taken: Bools) -> np.ndarray:
    """One copy, which NumPy owns: Polars would make two, and hold on to their memory."""
    parts = [part.to_numpy() for part in column.filter(is_taken).get_chunks()]
    return np.concatenate(parts)


def _runs(marks: Bools) -> Int64s:
    """The start and end of each stretch of marks."""
    return np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2)
