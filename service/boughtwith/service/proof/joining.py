"""Which test each order counts in, and which of its lines had been suggested. No I/O."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import polars as pl

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.service.proof.carts import CART, DAY, Carts
from boughtwith.service.results.records import ORDERS, Records, Visits
from boughtwith.service.store.proof import Test

EARLY_SECONDS = 600
"""How long before its cart's first request an order may be timed, since clocks differ."""


def join(sales: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """Each sale with its `test`, `shopper` and `held_out`, which are null if it has no record.

    It counts in the last test that its cart had entered by then.
    """
    firsts = answers.filter("first").select(*CART, "shopper", "held_out", entered="time")
    firsts, sales = firsts.sort("entered"), sales.sort("time")
    on = {"left_on": "time", "right_on": "entered"}
    before, after = (
        sales.join_asof(firsts, by="cart", check_sortedness=False, **on | options)  # type: ignore[arg-type]
        for options in ({}, {"strategy": "forward", "tolerance": EARLY_SECONDS})
    )
    is_joined = before["test"].is_not_null()
    return pl.concat([before.filter(is_joined), after.filter(~is_joined)])


def records_of(
    tests: Sequence[Test], carts: Carts, sales: pl.DataFrame, catalog: Catalog
) -> Iterator[tuple[int, Records]]:
    """For each test that has a cart."""
    answers = carts.answers_of(sales["cart"].drop_nulls())
    sales = join(sales, answers).with_row_index("number")
    bought = _bought(sales.drop_nulls("test"), answers, catalog)
    switched = sales.join(answers.filter("switched"), CART, how="semi")
    first_times = carts.first_times()
    for test in tests:
        if test.started not in first_times:
            continue
        its_own = pl.col("test") == test.started
        end = test.ended / 1000 if test.ended else float("inf")
        period = pl.col("time").is_between(first_times[test.started], end, closed="left")
        visits = carts.tables["visits"].filter(its_own)
        days = visits.filter(pl.col("carts") > 0).select(_date(pl.col("day")), *Visits._fields[1:])
        orders = sales.filter(its_own).with_columns(day=_date(pl.col("time") // DAY))
        shown = carts.tables["shown"].filter(its_own)
        shown = shown.group_by(item=_products(shown["item"], catalog)).agg(shown=pl.sum("carts"))
        records = Records(
            holdout=test.holdout,
            started=moment(test.started),
            ended=moment(test.ended) if test.ended else None,
            visits=list(map(Visits._make, days.rows())),
            orders=orders.select(ORDERS.names()),
            bought=bought.join(orders, "number", how="semi"),
            shown=shown,
            unjoined=len(sales.filter(pl.col("test").is_null(), period)),
            dropped=test.dropped,
            switched_carts=int(visits["switched"].sum()),
            switched_orders=len(switched.filter(its_own)),
        )
        yield test.started, records


def moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def _date(days: pl.Expr) -> pl.Expr:
    return days.cast(pl.Int32).cast(pl.Date)


def _products(items: pl.Series, catalog: Catalog) -> pl.Series:
    ids = items.unique() if catalog.mined_as else items.clear()
    return items.replace(ids, pl.Series(list(map(catalog.product_of, ids)), dtype=pl.String))


def _bought(sales: pl.DataFrame, answers: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """As `BOUGHT`, a line for each product. An answer counts only for its cart's next order."""
    # An order that seems earlier than its cart's first request is moved past what followed that.
    is_early = pl.col("time") < pl.col("entered")
    due = pl.when(is_early).then(pl.col("time") + EARLY_SECONDS).otherwise("time")
    closings = sales.select(*CART, "number", due=due).sort("due")
    shown = answers.sort("time").join_asof(
        closings,
        left_on="time",
        right_on="due",
        by=CART,
        strategy="forward",
        check_sortedness=False,
    )
    shown = shown.drop_nulls("number").select("number", item="items")
    shown = shown.explode("item", empty_as_null=False)
    lines = sales.select("number", "currency", item=pl.col("items").cast(pl.List(pl.String)))
    lines = lines.explode("item", empty_as_null=False)
    lines = lines.with_columns(product=_products(lines["item"], catalog)).join(
        shown.with_columns(product=_products(shown["item"], catalog)),
        ["number", "product"],
        how="semi",
    )
    amounts = sales.join(lines, "number", how="semi").select(
        "number", item="priced", revenue="amounts"
    )
    amounts = amounts.explode("item", "revenue", empty_as_null=False)
    lines = lines.join(amounts, ["number", "item"], how="left")
    unpriced = lines.filter(pl.col("revenue").is_null()).select("item", "currency").unique()
    prices = [_list_price(catalog, *row) for row in unpriced.rows()]
    unpriced = unpriced.with_columns(price=pl.Series(prices, dtype=pl.Float64))
    lines = lines.join(unpriced, ["item", "currency"], how="left", nulls_equal=True)
    revenue = pl.coalesce("revenue", "price")
    by_product = lines.group_by("number", item="product")
    return by_product.agg(revenue=pl.when(revenue.count() > 0).then(revenue.sum()))


def _list_price(catalog: Catalog, item: str, currency: str | None) -> float | None:
    """It stands in for a line that has no price, unless the currencies differ."""
    details = catalog.details_of(item)
    is_other_currency = currency and details.get("currency", currency) != currency
    return None if is_other_currency or "price" not in details else float(details["price"])
