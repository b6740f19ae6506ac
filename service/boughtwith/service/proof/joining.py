"""Which test each order counts in, and which of its lines had been suggested. No I/O."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

import polars as pl

from boughtwith.service.proof.carts import CART, DAY, Carts
from boughtwith.service.results.records import Bought, JoinedOrder, Records, Visits
from boughtwith.service.store.proof import Test

EARLY_SECONDS = 600
"""How long before its cart's first request an order may be timed, since clocks differ."""

ProductOf = Callable[[str], str]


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
    tests: Sequence[Test], carts: Carts, sales: pl.DataFrame, product_of: ProductOf
) -> Iterator[tuple[int, Records]]:
    """For each test that has a cart."""
    answers = carts.answers_of(sales["cart"].drop_nulls())
    sales = join(sales, answers).with_row_index("number")
    bought = _bought(sales.drop_nulls("test"), answers, product_of)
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
            shown[product_of(item)] += count
        records = Records(
            holdout=test.holdout,
            started=moment(test.started),
            ended=moment(test.ended) if test.ended else None,
            visits=list(map(Visits._make, days.rows())),
            orders=[JoinedOrder._make((*row[1:], bought.get(row[0], ()))) for row in orders.rows()],
            shown=shown,
            unjoined=len(sales.filter(pl.col("test").is_null(), period)),
            dropped=test.dropped,
        )
        yield test.started, records


def moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def _date(days: pl.Expr) -> pl.Expr:
    return days.cast(pl.Int32).cast(pl.Date)


def _bought(
    sales: pl.DataFrame, answers: pl.DataFrame, product_of: ProductOf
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
    lines = sales.select("number", item=pl.col("items").cast(pl.List(pl.String)))
    amounts = sales.select("number", item="priced", amount="amounts")
    lines = lines.explode("item", empty_as_null=False).join(
        amounts.explode("item", "amount", empty_as_null=False), ["number", "item"], how="left"
    )
    items = pl.concat([shown["item"], lines["item"]]).unique()
    product = pl.col("item").replace(
        items, pl.Series(list(map(product_of, items)), dtype=pl.String)
    )
    lines = lines.with_columns(product).join(
        shown.with_columns(product), ["number", "item"], how="semi"
    )
    revenue = pl.when(pl.col("amount").count() > 0).then(pl.sum("amount"))
    bought: dict[int, list[Bought]] = {}
    for number, item, amount in lines.group_by("number", "item").agg(revenue).rows():
        bought.setdefault(number, []).append(Bought(item, amount))
    return bought
