"""Each group of lines gets its order's id and time, and is dropped if the order is no sale."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from boughtwith.miner.files.cleaning.purchases import Purchases
from boughtwith.miner.files.cleaning.times import TIME, parse_times
from boughtwith.miner.files.customer_ids import ROUNDED
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.reading import ATTRIBUTES, NO_SALE, Reading
from boughtwith.miner.files.values import NO_ORDER_ID, clean_customer_ids, trimmed


class RowNumbers:
    """Whether a file's order ids only count its rows from 0 or 1, judged batch by batch."""

    def __init__(self, reading: Reading, options: FileOptions) -> None:
        self._possible = reading.may_number_rows and not options.basket_columns
        self._span: tuple[int, int] | None = None

    @property
    def found(self) -> bool:
        return self._possible and self._span is not None

    def see(self, rows: pl.DataFrame) -> None:
        if not self._possible or "order" not in rows.columns:
            return
        ids = trimmed(rows["order"], NO_ORDER_ID).drop_nulls()
        numbers = ids.str.strip_suffix(".0").cast(pl.Int64, strict=False)
        if numbers.is_empty():
            return
        if numbers.has_nulls() or not (self._span or numbers[0] in (0, 1)):
            self._possible = False
            return
        first, last = self._span or (numbers[0], numbers[0])
        highest = pl.Series([last]).append(numbers).cum_max()
        self._possible = bool((numbers >= first).all() and (highest.diff() <= 1).all())
        self._span = first, highest[-1]


def identified(
    purchases: Purchases, reading: Reading, options: FileOptions, origin: str, *, has_ids: bool
) -> Purchases:
    """Give each group an `order`, `time`, `customer` and `NO_SALE`, whatever the file has."""
    groups, columns = purchases.groups, reading.columns
    if not has_ids:
        number = pl.col("row").cast(pl.String).str.zfill(10)  # So that ids sort as the rows do.
        groups = groups.with_columns(order=f"{reading.digest}-" + number)
    groups = groups.with_columns(**{name: False for name in NO_SALE if name not in groups.columns})
    groups = groups.filter((pl.col("size") > 0) | pl.any_horizontal(NO_SALE))
    time, updated = (
        parse_times(groups[role], options) if role in groups.columns else pl.lit(None, TIME)
        for role in ("time", "updated")
    )
    written, store, buyer = (
        pl.coalesce(*(role for role in roles if role in groups.columns), pl.lit(None, pl.String))
        for roles in (["time", "written_time"], ["store"], ["buyer"])
    )
    row = pl.col("row").cast(pl.Int64)
    customer, is_rounded = pl.lit(None, pl.String), pl.lit(False)
    if "customer" in groups.columns:
        customer = pl.lit(clean_customer_ids(groups["customer"]))
        is_rounded = pl.col("customer").str.contains(rf"^\s*{ROUNDED}\s*$")
    facts = {"time": time, "customer": customer, "customer_is_rounded": is_rounded}
    facts |= {"updated": updated, "written_time": written, "store": store, "buyer": buyer}
    facts["unique_id"] = pl.col("unique_id") if "unique_id" in groups else pl.lit(None, pl.Int64)
    groups = groups.select("order", "size", *NO_SALE, row, ATTRIBUTES, **facts)
    may_be_reused = has_ids and columns.time not in columns.order
    return replace(purchases, groups=groups, origin=origin if may_be_reused else None)


def only_sales(parts: list[Purchases]) -> list[Purchases]:
    """Leave out each order that any of its rows calls cancelled or unpaid.

    A cancellation holds in every file. An unpaid order counts if another file has it paid.
    """
    cancelled = pl.concat(part.groups.filter("cancelled")["order"] for part in parts)
    parts = _without(parts, "cancelled", [cancelled] * len(parts))
    unpaid = [part.groups.filter("unpaid")["order"] for part in parts]
    return _without(parts, "unpaid", unpaid)


def _without(parts: list[Purchases], reason: str, orders: list[pl.Series]) -> list[Purchases]:
    if not any(map(len, orders)):
        return parts
    remaining, seen = [], orders[0].clear()
    for part, ids in zip(parts, orders, strict=True):
        is_gone = part.groups["order"].is_in(ids.implode()).fill_null(True)
        gone = part.groups.filter(is_gone & (part.groups["size"] > 0))
        new = gone["order"].filter(~gone["order"].is_in(seen.implode())).unique()
        seen = pl.concat([seen, new])
        counts = {(reason, "orders"): len(new), (reason, "rows"): int(gone["size"].sum())}
        remaining.append(
            replace(
                part,
                groups=part.groups.filter(~is_gone),
                items=part.items[np.repeat(~is_gone.to_numpy(), part.groups["size"].to_numpy())],
                no_sale=part.no_sale + Counter(counts),
            )
        )
    return remaining
