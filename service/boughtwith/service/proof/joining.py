"""Which test each order counts in, and which of its lines had been suggested. No I/O."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import polars as pl

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.service.proof.carts import CART, DAY, Carts
from boughtwith.service.results.records import Bought, JoinedOrder, Records, Visits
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
    groups = answers.group_by(CART).agg(groups=pl.col("held_out").n_unique())
    crossed = sales.join(groups.filter(pl.col("groups") > 1), CART, how="semi")
    first_times = carts.first_times()
    for test in tests:
        if test.started not in first_times:
            continue
        its_own = pl.col("test") == test.started
        end = test.ended / 1000 if test.ended else float("inf")
        period = pl.col("time").is_between(first_times[test.started], end, closed="left")
        days = (
            carts.tables["visits"].filter(its_own).select(_date(pl.col("day")), *Visits._fields[1:])
        )
        orders = sales.filter(its_own).select(
            "number", _date(pl.col("time") // DAY), "held_out", "shopper", "total", "currency"
        )
        shown = Counter[str]()
        for item, count in carts.tables["shown"].filter(its_own).select("item", "carts").rows():
            shown[catalog.product_of(item)] += count
        records = Records(
            holdout=test.holdout,
            started=moment(test.started),
            ended=moment(test.ended) if test.ended else None,
            visits=list(map(Visits._make, days.rows())),
            orders=[JoinedOrder._make((*row[1:], bought.get(row[0], ()))) for row in orders.rows()],
            shown=shown,
            unjoined=len(sales.filter(pl.col("test").is_null(), period)),
            dropped=test.dropped,
            crossed=len(crossed.filter(its_own)),
        )
        yield test.started, records


def moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def _date(days: pl.Expr) -> pl.Expr:
    return days.cast(pl.Int32).cast(pl.Date)


def _bought(
    sales: pl.DataFrame, answers: pl.DataFrame, catalog: Catalog
) -> dict[int, list[Bought]]:
    """By the sale's `number`. An answer counts only for its cart's next order."""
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
    amounts = sales.select("number", item="priced", amount="amounts")
    lines = lines.explode("item", empty_as_null=False).join(
        amounts.explode("item", "amount", empty_as_null=False), ["number", "item"], how="left"
    )
    items = pl.concat([shown["item"], lines["item"]]).unique()
    products = pl.Series(list(map(catalog.product_of, items)), dtype=pl.String)
    product = pl.col("item").replace(items, products).alias("product")
    lines = lines.with_columns(product).join(
        shown.with_columns(product), ["number", "product"], how="semi"
    )
    bought: dict[int, dict[str, Bought]] = {}
    columns = "number", "product", "item", "amount", "currency"
    for number, name, item, amount, currency in lines.select(columns).rows():
        revenue = _list_price(catalog, item, currency) if amount is None else amount
        its = bought.setdefault(number, {})
        if name in its and (other := its[name].revenue) is not None:  # Another variant of it.
            revenue = other + (revenue or 0)
        its[name] = Bought(name, revenue)
    return {number: list(its.values()) for number, its in bought.items()}


def _list_price(catalog: Catalog, item: str, currency: str | None) -> float | None:
    """It stands in for a line that has no price, unless the currencies differ."""
    details = catalog.details_of(item)
    is_other_currency = currency and details.get("currency", currency) != currency
    return None if is_other_currency or "price" not in details else float(details["price"])
