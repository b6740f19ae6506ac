"""Orders that share an id, as a migrated Shopify shop's share their names.

Their rows differ in `unique_id`. A row without one, such as a trimmed export's or a cancellation by
name, goes by its time and items. Most names are one order's, so in doubt it joins a known order.
"""

from typing import Any

import polars as pl

from boughtwith.service.domain import limits, orders
from boughtwith.service.domain.imports import LIVE

_NAMESAKES_APART = 366 * 86_400
"""A nearer time may be the same order's: when it was paid or edited, or a date that was misread."""
_COPIES_APART = 60
"""Shopify creates an order some seconds after it processes it, and a copy may have either time."""
_SEPARATOR = "\0"

_ID, _TIME = pl.col("unique_id"), pl.col("time")
_IS_CANCELLATION = pl.col("source") == orders.CANCELLED
_ONLY_STANDS_IN = (
    (pl.col("clock") == orders.RECEIPT)
    | (pl.col("source") == orders.EDITED)
    | ((pl.col("import_id") != LIVE) & (pl.col("updated") == 0) & (pl.col("as_of") == 0))
    # Format 1 didn't mark these times. They have milliseconds, and Shopify's have none.
    | ((_TIME % 1 > 0) & ((_TIME * 1e6).round() % 1000 == 0))
)
_STATED = pl.col("placed").replace(0, None)
_PLACED = pl.when(_IS_CANCELLATION).then(_STATED).when(~_ONLY_STANDS_IN).then(_TIME)
_SENT = pl.when(_IS_CANCELLATION).then("updated").otherwise(_TIME)


def told_apart(rows: pl.DataFrame) -> pl.DataFrame:
    """The same rows, with an `order` that no namesake shares."""
    if not rows["unique_id"].max():
        return rows
    mixed = rows.with_row_index().select(
        *("index", "order", "items", "import_id", _ID.replace(0, None)),
        is_dated=_PLACED.is_not_null(),
        at=pl.coalesce(_PLACED, _SENT + limits.FUTURE_SECONDS),
        back_dated=pl.when(~_IS_CANCELLATION).then(_STATED.cast(pl.Float64)),
    )
    id_span, span = (it.max().over("order") - it.min().over("order") for it in (_ID, pl.col("at")))
    mixed = mixed.filter((id_span > 0) | ((id_span == 0) & (span > _NAMESAKES_APART))).sort(_ID)
    if mixed.is_empty():
        return rows
    apart = _identified(_with_one_id_for_copies(mixed))
    names = apart.select(pl.concat_str("order", _ID, separator=_SEPARATOR)).to_series()
    return rows.with_columns(rows["order"].clone().scatter(apart["index"], names))


def _with_one_id_for_copies(rows: pl.DataFrame) -> pl.DataFrame:
    """An order that is made anew, or moved to another store, keeps only its name and its date.

    So two ids of one moment are one order, unless one import has both, or webhooks created both.
    """
    known = rows.filter("is_dated", _ID.is_not_null())
    known = known.with_columns(at=pl.coalesce("back_dated", "at")).sort("order", "at")
    is_next = (pl.col("order") != pl.col("order").shift()) | (pl.col("at").diff() > _COPIES_APART)
    known = known.with_columns(moment=is_next.fill_null(True).cum_sum())
    originals = known.filter(pl.col("back_dated").is_null())
    twins = originals.filter(_ID.n_unique().over("moment", "import_id") > 1)
    copies = known.join(twins, "moment", how="anti").with_columns(first=_ID.min().over("moment"))
    firsts = copies.group_by("order", _ID).agg(pl.min("first"))
    rows = rows.join(firsts, ["order", "unique_id"], how="left", maintain_order="left")
    return rows.with_columns(unique_id=pl.coalesce("first", _ID))


def _identified(rows: pl.DataFrame) -> pl.DataFrame:
    """Each row with the `unique_id` of its order, or 0 if no row of that order has one."""
    rows = rows.sort("at", maintain_order=True)
    known, is_dated = rows.drop_nulls("unique_id"), pl.col("is_dated")
    times = pl.concat([known, known.drop_nulls("back_dated").with_columns(at="back_dated")])
    times = times.filter(is_dated).sort("at", maintain_order=True)
    near = _ids(rows, times, "order", strategy="nearest", tolerance=_NAMESAKES_APART)
    lines, sold = (it.explode("items", empty_as_null=False) for it in (rows, times))
    alike = lines.select("index", alike=_ids(lines, sold, "order", "items", strategy="nearest"))
    alike = alike.group_by("index").min()
    rows = rows.join(alike, "index", how="left", maintain_order="left")
    undated = pl.when(~is_dated.any().over("order", _ID)).then(_ID)  # No time speaks against it.
    found = pl.coalesce(near, "alike", "undated", 0)
    rows = rows.with_columns(undated=undated).with_columns(pl.max("undated").over("order"))
    rows = rows.with_columns(found=pl.coalesce(_ID, found))
    before = _ids(rows, rows.filter(is_dated).with_columns(unique_id="found"), "order")
    return rows.with_columns(pl.coalesce(_ID, pl.when(~is_dated).then(before), "found"))


def _ids(rows: pl.DataFrame, among: pl.DataFrame, *by: str, **how: Any) -> pl.Series:
    """For each row, the id of the last one before it, unless `how` says otherwise."""
    matched = rows.select("at", *by).join_asof(among, on="at", by=by, check_sortedness=False, **how)
    return matched["unique_id"]
