"""Which of an order's rows is its basket. The result is the same in any order, with any repeats.

A sale is an order id or, for a checkout without one, a cart id and a time. Its latest row is its
basket, unless a cancellation is later still. Of an order's imports, only the latest takes part.
Orders that only share their id are told apart first.
"""

import math
from functools import partial

import polars as pl

from boughtwith.service.domain import limits, orders
from boughtwith.service.domain.customers import NOBODY
from boughtwith.service.domain.imports import LIVE
from boughtwith.service.domain.made_up_ids import IS_MADE_UP
from boughtwith.service.reminer.namesakes import told_apart

_CLOCK_SKEW = limits.FUTURE_SECONDS
"""How far a sender's clock may be from ours. It also outlasts a sender's retries."""
_MINUTE, _QUARTER_HOUR, _DAY = 60, 900, 86_400

_UPDATED, _TIME, _HAS_ID = pl.col("updated"), pl.col("time"), pl.col("has_id")
_VERSION = pl.max_horizontal(_UPDATED, _TIME)
_IS_FILLED = pl.col("size") > 0
_IS_CANCELLATION = pl.col("source") == orders.CANCELLED
_IMPORT, _AS_OF = pl.col("import_id"), pl.col("as_of")
_REACH = pl.col("revision")
"""Of an imported order: the latest second that its file shows."""
_IS_EDIT = pl.col("source") == orders.EDITED
_SALE = ["order", "sale"]
# A cart repeats its order's row without the `unique_id`, and that copy may go to a namesake.
_RANK = ["time", "updated", "import_id", "source", "unique_id", "placed"]
_RANK += ["revision", "size", "clock", "digest"]
# Equal rows go to the newest chunk, so that every re-miner agrees which copy is spare.
_COPY_RANK = ["customer", "entry", "partition", "has_id"]


def resolve(rows: pl.DataFrame, customer: pl.Expr, final_until: int) -> pl.DataFrame:
    """Drop the rows that can never count again, and mark each sale's basket as `current`.

    A basket's `buyer` is the `customer` of its order's latest row that names one, since a shop's
    export may lack the customer that its webhook gave. The row that `dates` a sale is its current
    one, unless that is a mere edit. Imports after `final_until` can be undone.
    So their rows stay, with those that would count without them, and all of these are `held`.
    """
    rows = rows.with_columns(orders.OWN_TIME)
    repeated = rows["order"].is_duplicated()
    no = pl.lit(False)
    unused = {"current": no, "dates": no, "buyer": customer, "cancelled": no}
    single = unused | {"current": _IS_FILLED, "dates": _IS_FILLED, "held": no}
    if not repeated.any():
        return rows.with_columns(**single)
    contested = (
        rows.filter(repeated)
        .sort([_VERSION, *_RANK, customer, -_AS_OF, *_COPY_RANK], descending=True)
        .filter(pl.struct(*_RANK, "customer", "has_id").hash().is_first_distinct())
        .with_row_index("rank")
    )
    held = _in_any_row(final_until < _IMPORT) & pl.col("order").is_duplicated()
    contested = contested.with_columns(held=held)
    kept = _needed(contested, customer)
    beneath = contested.filter("held", final_until >= _IMPORT)
    beneath = beneath.filter(pl.col("order").is_duplicated())
    useless = beneath.join(_needed(beneath, customer), "rank", how="anti")
    spare = contested.filter("held").join(
        pl.concat([kept[["rank"]], useless[["rank"]]]), "rank", how="anti"
    )
    spare = spare.with_columns(**unused)
    alone = rows.filter(~repeated).with_columns(**single)
    return pl.concat([alone, kept.select(alone.columns), spare.select(alone.columns)])


def _needed(contested: pl.DataFrame, customer: pl.Expr) -> pl.DataFrame:
    """The rows that decide each sale, with their `current`, `dates`, `buyer` and `cancelled`."""
    contested = told_apart(contested.with_columns(shared_id="order"))
    standing, replaced = _by_latest_import(contested)
    cancellations = standing.filter(_IS_CANCELLATION).filter(
        # Of an order id only the latest matters, but each of a cart's may mean another sale.
        pl.struct(
            "order", "has_id", "clock", "import_id", pl.when(~_HAS_ID).then(_UPDATED)
        ).is_first_distinct()
    )
    ranked = standing.filter(~_IS_CANCELLATION)
    baskets = _latest_baskets(ranked)
    placed = baskets.filter(_IS_FILLED).sort(_IS_EDIT, maintain_order=True)
    placed = placed.filter(pl.struct(_SALE).is_first_distinct())
    cancelled = _cancelled_sales(placed, cancellations)
    if baskets.select(_IS_EDIT.any()).item():
        baskets = baskets.join(placed.select(*_SALE, age=_TIME), _SALE, how="left")
        baskets = baskets.with_columns(time=pl.when(_IS_EDIT).then("age").otherwise(_TIME))
    # A cancelled basket stays, so that later rows meet what they would have met in one merge.
    baskets = baskets.join(cancelled, _SALE, how="left").with_columns(
        current=pl.col("current") & pl.col("cancelled").is_null(),
        dates=pl.col("rank").is_in(placed["rank"].implode()) & pl.col("cancelled").is_null(),
    )
    # A made-up id may pass to another row of its file.
    naming = pl.concat([ranked, replaced]).filter(_HAS_ID, customer != NOBODY).filter(~IS_MADE_UP)
    naming = naming.filter(pl.col("order").is_first_distinct())
    buyers = naming.select("order", "has_id", buyer=customer)
    naming = naming.join(baskets, "rank", how="anti")
    baskets = baskets.join(buyers, ["order", "has_id"], how="left").select(
        *contested.columns,
        "current",
        "dates",
        pl.coalesce("buyer", customer),
        pl.col("cancelled").is_not_null(),
    )
    others = pl.concat([naming, cancellations]).with_columns(
        current=False, dates=False, buyer=customer, cancelled=False
    )
    return pl.concat([baskets, others]).with_columns(order="shared_id")


def _by_latest_import(contested: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows that stand, best first, and those that a later import of their order replaces.

    A file outranks the live rows if it was saved after we heard the latest of them, and reaches as
    far: a copy renews only the former. Any file that holds an order reaches to its placing. One
    without dates shows no more, so it yields to any edit. If the order has a cancellation, the
    rows' own times decide. A file that knows no statuses then also yields to one that does, which
    may have restored it.
    """
    if not contested.select((_IMPORT != LIVE).any()).item():
        return contested, contested.clear()
    is_listing, has_statuses = (_IMPORT != LIVE) & ~_IS_CANCELLATION, _UPDATED > 0
    contested = contested.with_columns(disputed=_in_any_row(_IS_CANCELLATION))
    latest = (
        contested.filter(is_listing)
        .sort(pl.col("disputed") & has_statuses, _IMPORT, descending=True, maintain_order=True)
        .filter(pl.col("order").is_first_distinct())
        .select("order", latest=_IMPORT, knows_until=pl.when(has_statuses).then(_UPDATED))
    )
    heard = (
        contested.filter(_IMPORT == LIVE)
        .filter(pl.col("order").is_first_distinct())
        .select(
            "order",
            heard=pl.max_horizontal(_VERSION, _AS_OF),
            changed=_VERSION.floor(),
            live_time=_TIME,
            # A platform takes some seconds to mark an order as paid.
            is_edited=_IS_EDIT | (_UPDATED >= _TIME + _MINUTE),
            is_untimed=pl.col("clock") == orders.RECEIPT,
        )
    )
    # A later import takes back an earlier one's cancellation, unless its orders end sooner.
    is_overruled = (pl.col("latest") > _IMPORT) & (pl.col("knows_until") >= _AS_OF)
    is_replaced = pl.when(is_listing).then(pl.col("latest") != _IMPORT).otherwise(is_overruled)
    is_as_placed = ~pl.col("is_edited") & _may_stand_for(pl.col("live_time"))
    is_newer = (pl.col("heard") <= _AS_OF) & ((pl.col("changed") <= _REACH) | is_as_placed)
    may_be_edit = pl.col("is_edited") | pl.col("is_untimed")
    corrects = is_listing & ~pl.col("disputed") & is_newer.fill_null(False)
    yields = is_listing & ~has_statuses & (_AS_OF == 0) & may_be_edit.fill_null(False)
    rows = contested.join(latest, "order", how="left").join(heard, "order", how="left")
    rows = rows.sort(~corrects, yields, "rank")
    marks = rows.select((_IMPORT != LIVE) & is_replaced.fill_null(False)).to_series()
    rows = rows.select(contested.columns).drop("disputed")
    return rows.filter(~marks), rows.filter(marks).sort(_IMPORT, descending=True)


def _may_stand_for(exact: pl.Expr) -> pl.Expr:
    """Whether a file's time may be that one, cut to its minute or day, or read in the wrong zone.

    Zones differ by quarter hours. Any other time is that of an order that was sent again.
    """
    gap = exact - _TIME
    may_be_day = _TIME % _QUARTER_HOUR == 0
    may_be_zone = (gap + _MINUTE) % _QUARTER_HOUR < 2 * _MINUTE
    most = pl.when(_TIME % _DAY == 0).then(1.5 * _DAY).otherwise(_DAY)
    return (gap < most) & (may_be_day | may_be_zone)


def _in_any_row(condition: pl.Expr) -> pl.Expr:
    """Whether it holds for any row of the same order."""
    return pl.col("order").is_in(pl.col("order").filter(condition).implode())


def _latest_baskets(ranked: pl.DataFrame) -> pl.DataFrame:
    """An earlier row stays until a listed one follows, since one from a cart may be withdrawn.

    A live row outlasts an imported one, which an import of an older file may yet replace. It also
    outlasts a mere edit, since it dates the order and may have restored it.
    """
    is_listed = ((pl.col("source") == orders.LISTED) | _IS_EDIT).cast(pl.Int32)
    alike: list[str | pl.Expr] = [*_SALE, "import_id", _IS_EDIT]
    return (
        ranked.filter(pl.struct("order", _TIME, _UPDATED, _IMPORT, _IS_EDIT).is_first_distinct())
        .with_columns(sale=pl.when(_HAS_ID).then(math.inf).otherwise(_TIME))
        .filter(is_listed.cum_sum().over(alike) == is_listed)
        .with_columns(current=_IS_FILLED & pl.struct(*_SALE, _IS_FILLED).is_first_distinct())
    )


def _cancelled_sales(baskets: pl.DataFrame, cancellations: pl.DataFrame) -> pl.DataFrame:
    """A cart's id may stand for its order's, and the reverse, if it names no sale of its kind."""
    with_id, without_id = baskets.filter(_HAS_ID), baskets.filter(~_HAS_ID)
    # A file that repeats a cancellation may be a fresh copy from before the order was restored.
    reach = pl.when(_IMPORT.min().over("order") < _IMPORT).then(_AS_OF).otherwise(_UPDATED)
    requests = cancellations.select("order", "has_id", at=_UPDATED, at_clock="clock", reach=reach)
    requests = requests.sort("at")
    is_for_order = _HAS_ID & pl.col("order").is_in(with_id["order"].implode())
    for_carts = requests.filter(~is_for_order)
    for_carts = for_carts.with_columns(sale=_sales_of_carts(for_carts, without_id))
    for_orders = [
        requests.filter(is_for_order),
        for_carts.filter(pl.col("sale").is_null()).drop("sale"),
    ]

    clock = pl.col("clock")
    is_later = (clock == orders.SENDERS) & (_UPDATED > _TIME)
    are_comparable = is_later | ((clock != orders.RECEIPT) & (clock <= pl.col("at_clock")))
    skew = pl.when(are_comparable).then(0).otherwise(_CLOCK_SKEW)
    at = pl.when(_IMPORT == LIVE).then("reach").otherwise("at")
    restores = ~_IS_EDIT & (at + skew < _UPDATED)
    not_restored = pl.concat(for_orders).join(with_id, "order").filter(~restores)
    sales = pl.concat([not_restored.select(_SALE), for_carts.select(_SALE)])
    return sales.unique().with_columns(cancelled=True)


def _sales_of_carts(requests: pl.DataFrame, baskets: pl.DataFrame) -> pl.Series:
    """Each cancellation means its cart's latest sale, or else one that it has overtaken."""
    nearest = partial(
        requests.join_asof,
        baskets.select(*_SALE, "clock").sort("sale"),
        left_on="at",
        right_on="sale",
        by="order",
        check_sortedness=False,
    )
    latest, following = nearest()["sale"], nearest(strategy="forward", tolerance=_CLOCK_SKEW)
    only_seems_later = pl.col("clock").eq(orders.FAST) & pl.col("at_clock").eq(orders.SENDERS)
    meant = pl.when(only_seems_later).then("sale").otherwise(latest.fill_null(following["sale"]))
    return following.select(meant).to_series()
