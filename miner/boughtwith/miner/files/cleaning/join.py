"""Purchases, in any order and from any number of files, into baskets."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from boughtwith.miner._runtime.arrays import Int32s, Int64s
from boughtwith.miner._runtime.threads import in_parallel
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.files.cleaning.item_codes import BLOCK_LINES, Codes, blocks
from boughtwith.miner.files.cleaning.purchases import Purchases
from boughtwith.miner.files.cleaning.reused_ids import may_repeat
from boughtwith.miner.files.reading import ATTRIBUTES


def join_purchases(parts: Sequence[Purchases]) -> tuple[Baskets, pl.DataFrame]:
    """Baskets, with items numbered in their ids' order, and a row of facts for each order.

    The parts' `items` may be overwritten.
    """
    groups = pl.concat(part.groups.drop("written_time", "store", "buyer") for part in parts)
    orders, places = _orders(groups)
    firsts = np.cumsum([0, *(len(part.item_ids) for part in parts[:-1])]).tolist()
    codes = parts[0].items
    if len(parts) > 1:
        codes = np.concatenate([one.items + at for one, at in zip(parts, firsts, strict=True)])
    ids, numbers = _numbered(pl.concat(part.item_ids for part in parts), codes)
    offsets, items = _gather(places, groups["size"].to_numpy(), codes, numbers)
    return Baskets(offsets, items, ids.to_list()), orders


def _orders(groups: pl.DataFrame) -> tuple[pl.DataFrame, Int64s]:
    """Each order once, oldest first, and the place among them of each group's order."""
    groups = groups.with_row_index("group").with_columns(first=_first_of_same(groups["order"]))
    if is_timed := groups["time"].is_not_null().any():
        groups = groups.with_columns(pl.col("time").min().over("first"))
    for fact in ("updated", "unique_id"):
        if groups[fact].is_not_null().any():
            groups = groups.with_columns(pl.col(fact).max().over("first"))
    if groups["customer"].is_not_null().any():
        groups = groups.with_columns(pl.col("customer").first(ignore_nulls=True).over("first"))
    groups = groups.with_columns(ATTRIBUTES.str.strip_chars().replace("", None))
    groups = groups.with_columns(ATTRIBUTES.first(ignore_nulls=True).over("first"))
    orders = groups.filter(pl.col("group") == pl.col("first"))
    if is_timed:
        orders = orders.sort("time", nulls_last=True, maintain_order=True)
    place = np.empty(len(groups), np.int64)
    place[orders["group"].to_numpy()] = np.arange(len(orders))
    orders = orders.select("order", "time", "updated", "unique_id", "customer", "row", ATTRIBUTES)
    return orders, place[groups["first"].to_numpy()]


def _first_of_same(ids: pl.Series) -> pl.Series:
    """Where each id first occurs."""
    rows = ids.to_frame("id").with_row_index()
    again = rows.filter(may_repeat(ids))
    firsts = again.select(pl.col("index").first().over("id")).to_series()
    return rows["index"].scatter(again["index"], firsts)


def _numbered(ids: pl.Series, codes: Codes) -> tuple[pl.Series, Int32s]:
    """The ids that any line's code stands for, sorted, and each code's position among them."""
    is_used = np.zeros(len(ids), np.bool_)
    for block in blocks(len(codes)):
        is_used[codes[block].astype(np.intp)] = True
    used = ids.to_frame("id").with_row_index("code").filter(is_used).sort("id")
    runs = used["id"].rle_id().to_numpy()
    numbers = np.zeros(len(ids), np.int32)
    numbers[used["code"].to_numpy()] = runs
    return used["id"].gather(np.flatnonzero(np.diff(runs.astype(np.int64), prepend=-1))), numbers


def _gather(places: Int64s, sizes: Int64s, codes: Codes, numbers: Int32s) -> tuple[Int64s, Int32s]:
    """The offsets and distinct items of baskets, from each group's basket, size and lines."""
    before, starts = sizes.cumsum() - sizes, None
    if (places[1:] < places[:-1]).any():
        by_place = np.sort(places << 32 | np.arange(len(places))).astype(np.int32)  # the low half
        starts, places, sizes = before[by_place], places[by_place], sizes[by_place]
        before = sizes.cumsum() - sizes
    marks = before.searchsorted(np.arange(0, len(codes), BLOCK_LINES), "right") - 1
    cuts = [*np.unique(places.searchsorted(places[marks])).tolist(), len(places)]
    # Lines that are in their orders' order stay within their block, so they need no copy.
    items = codes.view(np.int32) if starts is None else np.empty(len(codes), np.int32)

    def gather(block: int) -> tuple[Int64s, Int32s]:
        groups = slice(cuts[block], cuts[block + 1])
        # One integer a line, basket above item: a single sort groups them and exposes repeats.
        lines = np.repeat((places[groups] - places[groups.start]) << 32, sizes[groups])
        first, end = before[groups.start], before[groups.start] + len(lines)
        its = codes[first:end]
        if starts is not None:
            shifts = np.repeat(starts[groups] - before[groups], sizes[groups])
            its = codes.take(shifts + np.arange(first, end))
        lines |= numbers.take(its)
        lines.sort()
        lines = lines[np.append(True, lines[1:] != lines[:-1])]
        (own := items[first : first + len(lines)])[:] = lines
        return np.bincount(lines >> 32), own

    gathered, end = in_parallel(gather, range(len(cuts) - 1)), 0
    for _, own in gathered:  # closes the gaps that repeats left
        items[end : (end := end + len(own))] = own
    return np.concatenate([[0], *(lengths for lengths, _ in gathered)]).cumsum(), items[:end]
