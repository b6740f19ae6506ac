"""From a test's records to its results."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import polars as pl

from boughtwith.service.results import words
from boughtwith.service.results.models import (
    Day,
    Group,
    Money,
    ProductResult,
    Result,
    Sales,
)
from boughtwith.service.results.outliers import scaled_down
from boughtwith.service.results.records import Records
from boughtwith.service.results.uplift import Sample, compare

LISTED_PRODUCTS = 10

Naming = Callable[[str], str | None]


def summarise(records: Records, now: datetime, name_of: Naming = lambda _: None) -> Result:
    lines, enormous = scaled_down(records.orders, records.bought)
    shown, held_out = _group(records, held_out=False), _group(records, held_out=True)
    days = _days(records, lines)
    comparison = compare(_sample(records, shown, held_out)) if records.holdout else None
    best, worst = _best_and_worst(records, lines, name_of)
    return Result(
        holdout=records.holdout,
        started=records.started,
        ended=records.ended,
        verdict=words.verdict(records, comparison, _days_running(records, days, now)),
        warnings=words.warnings(records, comparison),
        notes=words.notes(records, comparison, enormous),
        uplift=comparison.uplift if comparison else None,
        shown=shown,
        held_out=held_out,
        totals=_sales(shown.carts + held_out.carts, len(records.orders), lines),
        days=days,
        best_products=best,
        worst_products=worst,
        unjoined=records.unjoined,
        dropped=records.dropped,
        switched_carts=records.switched_carts,
        switched_orders=records.switched_orders,
    )


def _by_currency(rows: pl.DataFrame, amount: str) -> list[Money]:
    sums = rows.drop_nulls(amount).group_by("currency").agg(pl.sum(amount)).sort("currency")
    return [Money(amount=round(total, 4), currency=code) for code, total in sums.rows()]


def _group(records: Records, *, held_out: bool) -> Group:
    visits = [one for one in records.visits if one.held_out == held_out]
    orders = records.orders.filter(held_out=held_out)
    return Group(
        carts=sum(one.carts for one in visits),
        shoppers=sum(one.shoppers for one in visits),
        orders=len(orders),
        revenue=_by_currency(orders, "total"),
    )


def _sales(carts: int, orders: int, lines: pl.DataFrame) -> Sales:
    revenue = _by_currency(lines, "revenue")
    return Sales(
        carts=carts, orders=orders, suggestions_bought=len(lines), attributed_revenue=revenue
    )


def _days(records: Records, lines: pl.DataFrame) -> list[Day]:
    carts, orders = Counter[date](), Counter(dict(records.orders["day"].value_counts().rows()))
    for one in records.visits:
        carts[one.day] += one.carts
    lines_of = lines.partition_by("day", as_dict=True)
    return [
        Day(day=day, **dict(_sales(carts[day], orders[day], lines_of.get((day,), lines.clear()))))
        for day in sorted({*carts, *orders})
    ]


def _days_running(records: Records, days: Sequence[Day], now: datetime) -> float:
    """Since the first cart, which may come long after the hold-out was set."""
    first = datetime.combine(days[0].day, time(), UTC) if days else now
    return (now - max(first, records.started)) / timedelta(days=1)


def _sample(records: Records, shown: Group, held_out: Group) -> Sample:
    orders = records.orders
    return Sample(
        holdout=records.holdout,
        shoppers=(shown.shoppers, held_out.shoppers),
        shopper=orders["shopper"].rank("dense").cast(pl.Int64).to_numpy(),
        held_out=orders["held_out"].to_numpy(),
        total=orders["total"].to_numpy(),  # Null becomes NaN.
        currency=orders["currency"].fill_null("").to_numpy().astype(np.str_),
    )


def _best_and_worst(
    records: Records, lines: pl.DataFrame, name_of: Naming
) -> tuple[list[ProductResult], list[ProductResult]]:
    """The most bought, and those that sell at under half the average rate, by the sales missed.

    Both go by orders, so that no currency and no enormous order decides.
    """
    counts = lines.group_by("item").agg(bought=pl.len().cast(pl.Int64))
    products = records.shown.join(counts, "item", how="full", coalesce=True).fill_null(0)
    shown, bought = pl.max_horizontal("shown", "bought"), pl.col("bought")
    missed = bought.sum() / shown.sum().clip(1) * shown - bought
    products = products.with_columns(shown, missed=missed, is_poor=missed > bought.clip(1))
    worst = products.filter("is_poor").sort(-pl.col("missed"), "item")
    best = products.filter(~pl.col("is_poor"), bought > 0).sort(-bought, "shown", "item")

    def described(ranked: pl.DataFrame) -> list[ProductResult]:
        return [
            ProductResult(
                item=item,
                name=name_of(item),
                shown=carts,
                bought=orders,
                attributed_revenue=_by_currency(lines.filter(item=item), "revenue"),
            )
            for item, carts, orders in ranked[:LISTED_PRODUCTS, ["item", "shown", "bought"]].rows()
        ]

    return described(best), described(worst)
