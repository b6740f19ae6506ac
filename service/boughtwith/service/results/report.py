"""From a test's records to its results."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

import numpy as np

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
from boughtwith.service.results.records import JoinedOrder, Records, Visits
from boughtwith.service.results.uplift import Sample, compare

LISTED_PRODUCTS = 10

Naming = Callable[[str], str | None]


def summarise(records: Records, now: datetime, name_of: Naming = lambda _: None) -> Result:
    orders, enormous = scaled_down(records.orders)
    records = replace(records, orders=orders)
    shown, held_out = _group(records, held_out=False), _group(records, held_out=True)
    days = _days(records)
    comparison = compare(_sample(records, shown, held_out)) if records.holdout else None
    best, worst = _best_and_worst(records, name_of)
    return Result(
        holdout=records.holdout,
        started=records.started,
        ended=records.ended,
        verdict=words.verdict(records, comparison, _days_running(records, days, now)),
        warnings=words.warnings(records, comparison),
        notes=words.notes(comparison, enormous),
        uplift=comparison.uplift if comparison else None,
        shown=shown,
        held_out=held_out,
        totals=_sales(records.visits, records.orders),
        days=days,
        best_products=best,
        worst_products=worst,
        unjoined=records.unjoined,
        dropped=records.dropped,
    )


def _by_currency(amounts: Iterable[tuple[float | None, str | None]]) -> list[Money]:
    sums: defaultdict[str, float] = defaultdict(float)
    for amount, currency in amounts:
        if amount is not None:
            sums[currency or ""] += amount
    return [Money(amount=round(sums[code], 4), currency=code or None) for code in sorted(sums)]


def _group(records: Records, *, held_out: bool) -> Group:
    visits = [one for one in records.visits if one.held_out == held_out]
    orders = [one for one in records.orders if one.held_out == held_out]
    return Group(
        carts=sum(one.carts for one in visits),
        shoppers=sum(one.shoppers for one in visits),
        orders=len(orders),
        revenue=_by_currency((order.total, order.currency) for order in orders),
    )


def _sales(visits: Iterable[Visits], orders: Sequence[JoinedOrder]) -> Sales:
    lines = [(line.revenue, order.currency) for order in orders for line in order.bought]
    return Sales(
        carts=sum(one.carts for one in visits),
        orders=len(orders),
        suggestions_bought=len(lines),
        attributed_revenue=_by_currency(lines),
    )


def _days(records: Records) -> list[Day]:
    visits: defaultdict[date, list[Visits]] = defaultdict(list)
    orders: defaultdict[date, list[JoinedOrder]] = defaultdict(list)
    for one in records.visits:
        visits[one.day].append(one)
    for order in records.orders:
        orders[order.day].append(order)
    return [
        Day(day=day, **dict(_sales(visits[day], orders[day]))) for day in sorted({*visits, *orders})
    ]


def _days_running(records: Records, days: Sequence[Day], now: datetime) -> float:
    """Since the first cart, which may come long after the hold-out was set."""
    first = datetime.combine(days[0].day, time(), UTC) if days else now
    return (now - max(first, records.started)) / timedelta(days=1)


def _sample(records: Records, shown: Group, held_out: Group) -> Sample:
    orders = records.orders
    codes: dict[str | int, int] = {}
    return Sample(
        holdout=records.holdout,
        shoppers=(shown.shoppers, held_out.shoppers),
        shopper=np.array([codes.setdefault(one.shopper, len(codes)) for one in orders], np.int64),
        held_out=np.array([one.held_out for one in orders], np.bool_),
        total=np.array([one.total for one in orders], np.float64),  # None becomes NaN
        currency=np.array([one.currency or "" for one in orders], np.str_),
    )


def _best_and_worst(
    records: Records, name_of: Naming
) -> tuple[list[ProductResult], list[ProductResult]]:
    """The most bought, and those that sell at under half the average rate, by the sales missed.

    Both go by orders, so that no currency and no enormous order decides.
    """
    lines = defaultdict(list)
    for order in records.orders:
        for line in order.bought:
            lines[line.item].append((line.revenue, order.currency))
    bought = Counter({item: len(its) for item, its in lines.items()})
    shown = Counter(records.shown) | bought
    rate = bought.total() / max(shown.total(), 1)
    missed = {item: rate * shown[item] - bought[item] for item in shown}
    poor = {item for item in shown if missed[item] > max(bought[item], 1)}
    worst = sorted(poor, key=lambda item: (-missed[item], item))
    best = sorted(bought.keys() - poor, key=lambda item: (-bought[item], shown[item], item))

    def described(item: str) -> ProductResult:
        return ProductResult(
            item=item,
            name=name_of(item),
            shown=shown[item],
            bought=bought[item],
            attributed_revenue=_by_currency(lines[item]),
        )

    return (
        [described(item) for item in best[:LISTED_PRODUCTS]],
        [described(item) for item in worst[:LISTED_PRODUCTS]],
    )
