"""Orders that share an id, as a migrated Shopify shop's share their names.

Their rows differ in `unique_id`. A row without one, such as a trimmed export's or a cancellation by
name, goes by its time.
"""

import polars as pl

from boughtwith.service.domain import limits, orders
from boughtwith.service.domain.imports import LIVE

_ZONES_APART = 26 * 3_600
"""How far off an order's time is at most, if it was read in the wrong zone."""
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
_PLACED = (
    pl.when(_IS_CANCELLATION)
    .then(pl.col("placed").replace(0, None))
    .when(~_ONLY_STANDS_IN)
    .then(_TIME)
)


def told_apart(rows: pl.DataFrame) -> pl.DataFrame:
    """The same rows, with an `order` that no namesake shares."""
    if not rows["unique_id"].max():
        return rows
    mixed = rows.with_row_index().filter(_ID.min().over("order") != _ID.max().over("order"))
    if mixed.is_empty():
        return rows
    apart = _identified(mixed).select("index", pl.concat_str("order", _ID, separator=_SEPARATOR))
    return rows.with_columns(rows["order"].clone().scatter(apart["index"], apart["order"]))


def _identified(rows: pl.DataFrame) -> pl.DataFrame:
    """Each row with the `unique_id` of its order, or 0 if no row of that order has one."""
    sent = pl.when(_IS_CANCELLATION).then("updated").otherwise(_TIME) + limits.FUTURE_SECONDS
    rows = rows.sort(_ID).select(
        *("index", "order", _ID.replace(0, None)),
        basket=pl.when(~_IS_CANCELLATION).then(pl.col("items").hash()),
        is_dated=_PLACED.is_not_null(),
        at=pl.coalesce(_PLACED, sent),
    )
    rows = rows.sort("at", maintain_order=True)

    def nearest(among: pl.DataFrame, *by: str, is_near: bool = False) -> pl.Series:
        """For each row, the id of one placed at about its time, or else of the last before it."""
        return rows.drop("unique_id").join_asof(
            among.filter("is_dated"),
            on="at",
            by=["order", *by],
            strategy="nearest" if is_near else "backward",
            tolerance=_ZONES_APART if is_near else None,
            check_sortedness=False,
        )["unique_id"]

    known, is_dated = rows.drop_nulls("unique_id"), pl.col("is_dated")
    undated = _ID.filter(~is_dated).max().over("order")  # No time can speak against it.
    matches = nearest(known, "basket", is_near=True), nearest(known, is_near=True)
    found = pl.coalesce(*matches, nearest(known, "basket"), undated, 0)
    dated = rows.with_columns(_ID.fill_null(pl.when(is_dated).then(found)))
    return dated.with_columns(pl.coalesce(_ID, nearest(dated), undated, 0))
