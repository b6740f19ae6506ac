"""Purchases, in any order and from any number of files, into baskets."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from boughtwith.miner._runtime.arrays import Int32s, Int64s
from boughtwith.miner._runtime.threads import in_parallel
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.files.cleaning.purchases import Purchases
from boughtwith.miner.files.reading import ATTRIBUTES

_BLOCK_LINES = 2**16
"""Baskets are put together in blocks that fit a core's cache."""


def join_purchases(parts: Sequence[Purchases]) -> tuple[Baskets, pl.DataFrame]:
    """Baskets, with items numbered in their ids' order, and a row of facts for each order."""
    groups = pl.concat(part.groups.drop("written_time", "store") for part in parts)
    orders, places = _orders(groups)
    ids, items = _numbered_items(parts)
    offsets, items = _gather(places, groups["size"].to_numpy(), items)
    return Baskets(offsets, items, ids.to_list()), orders


def _orders(groups: pl.DataFrame) -> tuple[pl.DataFrame, Int64s]:
    """Each order once, oldest first, and the place among them of each group's order."""
    groups = groups.with_row_index("group").with_columns(first=_first_of_same(groups["order"]))
    if is_timed := groups["time"].is_not_null().any():
        groups = groups.with_columns(pl.col("time").min().over("first"))
    if groups["updated"].is_not_null().any():
        groups = groups.with_columns(pl.col("updated").max().over("first"))
    if groups["customer"].is_not_null().any():
        groups = groups.with_columns(pl.col("customer").first(ignore_nulls=True).over("first"))
    groups = groups.with_columns(ATTRIBUTES.str.strip_chars().replace("", None))
    groups = groups.with_columns(ATTRIBUTES.first(ignore_nulls=True).over("first"))
    orders = groups.filter(pl.col("group") == pl.col("first"))
    if is_timed:
        orders = orders.sort("time", nulls_last=True, maintain_order=True)
    place = np.empty(len(groups), np.int64)
    place[orders["group"].to_numpy()] = np.arange(len(orders))
    orders = orders.select("order", "time", "updated", "customer", "row", ATTRIBUTES)
    return orders, place[groups["first"].to_numpy()]


def _first_of_same(ids: pl.Series) -> pl.Series:
    """Where each id first occurs. Few occur twice, and hashes show which may."""
    hashes = ids.hash()
    ordered = np.sort(hashes.to_numpy())
    repeated = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    rows = ids.to_frame("id").with_row_index()
    again = rows.filter(hashes.is_in(repeated.implode()))
    firsts = again.select(pl.col("index").first().over("id")).to_series()
    return rows["index"].scatter(again["index"], firsts)


def _numbered_items(parts: Sequence[Purchases]) -> tuple[pl.Series, Int32s]:
    """The ids in use, sorted, and each line's position among them."""
    used = [_is_used(part) for part in parts]
    texts = pl.concat(part.item_ids.filter(its) for part, its in zip(parts, used, strict=True))
    codes = texts.rank("dense").to_numpy().astype(np.int32) - 1
    lines, start = [], 0
    for part, its in zip(parts, used, strict=True):
        own = np.zeros(len(its), np.int32)
        own[its] = codes[start : start + its.sum()]
        lines.append(own[part.items])
        start += its.sum()
    ids = texts.gather(np.unique(codes, return_index=True)[1])
    return ids, lines[0] if len(lines) == 1 else np.concatenate(lines)


def _is_used(part: Purchases) -> NDArray[np.bool_]:
    used = np.zeros(len(part.item_ids), np.bool_)
    used[part.items] = True
    return used


def _gather(places: Int64s, sizes: Int64s, items: Int32s) -> tuple[Int64s, Int32s]:
    """The offsets and distinct items of baskets, from each group's basket, size and lines."""
    by_place = np.sort(places << 32 | np.arange(len(places))).astype(np.int32)  # the low half
    starts = (sizes.cumsum() - sizes)[by_place]
    places, sizes = places[by_place], sizes[by_place]
    before = sizes.cumsum() - sizes
    marks = before.searchsorted(np.arange(0, len(items), _BLOCK_LINES), "right") - 1
    cuts = [*np.unique(places.searchsorted(places[marks])).tolist(), len(places)]

    def gather(block: int) -> tuple[Int64s, Int32s]:
        groups = slice(cuts[block], cuts[block + 1])
        positions = np.repeat(starts[groups] - before[groups], sizes[groups])
        positions += np.arange(before[groups.start], before[groups.start] + len(positions))
        # One integer a line, basket above item: a single sort groups them and exposes repeats.
        lines = np.repeat((places[groups] - places[groups.start]) << 32, sizes[groups])
        lines |= items.take(positions)
        lines.sort()
        lines = lines[np.append(True, lines[1:] != lines[:-1])]
        return np.bincount(lines >> 32), lines.astype(np.int32)

    blocks = in_parallel(gather, range(len(cuts) - 1))
    offsets = np.concatenate([[0], *(lengths for lengths, _ in blocks)]).cumsum()
    return offsets, np.concatenate([items[:0], *(codes for _, codes in blocks)])
