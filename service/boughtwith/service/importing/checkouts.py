"""Orders from files as the events that `import` sends."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.large.external_sort import OrdersOnDisk
from boughtwith.service.domain import limits
from boughtwith.service.importing.editions import Matched
from boughtwith.service.importing.sending import Batch, batched


class DateRange(NamedTuple):
    first: datetime
    last: datetime


class Sending(NamedTuple):
    """What an import's events say beyond the files' own rows."""

    saved: float
    span: DateRange | None = None
    customers: bool = True
    import_id: int | None = None
    conceal: Callable[[pl.Series], pl.Series] | None = None
    """Gives the order ids to send in place of the files'."""
    matched: Matched | None = None


def saved_at(files: Sequence[Path]) -> float:
    """When the newest was saved, so that importing it again brings nothing newer."""
    now = datetime.now(UTC).timestamp()
    return min(now, max(path.stat().st_mtime if path.is_file() else now for path in files))


def check_limits(orders: OrdersOnDisk, saved: float, *, customers: bool = True) -> DateRange | None:
    """Refuse the whole import if the service would refuse any order. Gives the dated ones' span."""
    latest = datetime.now(UTC) + timedelta(seconds=limits.FUTURE_SECONDS)
    items, too_long = pl.col("items"), f"of more than {limits.ID_LENGTH} characters"
    faults = {
        f"has an id {too_long}; check `basket_columns`": (
            pl.col("order_id").str.len_chars() > limits.ID_LENGTH
        ),
        f"has an item id {too_long}; check `item_column` and `separator`": (
            items.list.eval(pl.element().str.len_chars()).list.max() > limits.ID_LENGTH
        ),
        f"has a customer id {too_long}; check `customer_column`": (
            pl.col("customer_id").str.len_chars() > limits.ID_LENGTH
        ),
        f"has more than {limits.BASKET_ITEMS:,} items; check `basket_columns`": (
            items.list.len() > limits.BASKET_ITEMS
        ),
        f"takes more than {limits.EVENT_BYTES:,} bytes as an event; check `item_column`": (
            pl.col("event").str.len_bytes() > limits.EVENT_BYTES
        ),
        f"has more than {limits.BRACKETS:,} brackets in its ids; check `item_column`": (
            pl.col("event").str.count_matches(r"[\[{]") > limits.BRACKETS
        ),
        "is dated {time:%Y-%m-%d %H:%M} UTC, in the future; check `time_zone` and `date_order`": (
            pl.col("time") > latest
        ),
        "is dated {time:%Y-%m-%d}, before 1970; correct it, or check `time_column`": (
            pl.col("time").dt.year() < 1970
        ),
    }
    span: DateRange | None = None
    longest = Sending(saved, customers=customers, import_id=2**32 - 1)
    for events in _events(orders, longest):
        for message, is_faulty in faults.items():
            if len(faulty := events.filter(is_faulty)):
                order_id, time = faulty.select("order_id", "time").row(0)
                cause = message.format(time=time)
                raise InputError(f"Order {order_id[:60]!r} {cause}. Nothing was sent.")
        if len(times := events["time"].drop_nulls()):
            span = DateRange(span.first if span else times[0], times[-1])
    return span


def event_lines(orders: OrdersOnDisk, sending: Sending) -> Iterator[bytes]:
    """The cancellations, and then the checkouts, oldest first."""
    checkouts = (part["event"] for part in _events(orders, sending))
    for events in chain(_cancellations(orders, sending), checkouts):
        yield from events.cast(pl.Binary).to_list()


def batches(lines: Iterable[bytes], most: int | None = None) -> Iterator[Batch]:
    return batched(lines, most or limits.BATCH_EVENTS, limits.BODY_BYTES, as_array=False)


def cancelled(orders: OrdersOnDisk) -> pl.DataFrame:
    """An id that is too long can't have been stored."""
    return orders.cancelled.filter(pl.col("order_id").str.len_chars() <= limits.ID_LENGTH)


def _cancellations(orders: OrdersOnDisk, sending: Sending) -> Iterator[pl.Series]:
    """They cancel what was sent before the files were saved.

    A later import restores such an order only if its own orders reach `_as_of`.
    """
    span = sending.span
    event = pl.struct(
        "order_id",
        type=pl.lit("order_cancelled"),
        time=max(sending.saved, span.last.timestamp()) if span else sending.saved,
        _import=sending.import_id,
        _as_of=span and span.last.timestamp(),
        _unique_id="unique_id",
        _placed=pl.col("time").dt.epoch("s"),
    )
    ids = _with_ids_to_send(cancelled(orders), sending)
    if sending.matched:
        ids = pl.concat([ids, sending.matched.dropped.to_frame("order_id")], how="diagonal")
    for part in ids.iter_slices(limits.BATCH_EVENTS):
        yield part.select(_as_json(event)).to_series()


def _events(orders: OrdersOnDisk, sending: Sending) -> Iterator[pl.DataFrame]:
    """Undated orders are a millisecond apart up to `saved`, to keep their order.

    That time is only a stand-in, so they never restore a cancelled order. Dated ones do if they
    are known to have stood at a later time: an export is no older than its newest order. A dated
    order also corrects what was heard before `_as_of` and happened by `_reach`, unless it says
    itself when it last changed.
    """
    time, span = pl.col("time"), sending.span
    edited = pl.col("updated_at").dt.epoch("s").clip(0, int(sending.saved))
    reach = pl.max_horizontal(edited, span.last.timestamp() if span else 0)
    updated = pl.when(time.is_null()).then(0.0).when(orders.has_statuses).then(reach)
    says_when = edited.is_not_null() & orders.has_statuses
    as_of = pl.when(time.is_not_null(), ~says_when).then(sending.saved)
    customer = pl.when(sending.customers).then("customer_id")
    first = int(sending.saved * 1000) - len(orders)
    for frame in orders.frames(customers=True, whole=True):
        rows = _with_ids_to_send(frame, sending).with_columns(customer)
        for part in rows.iter_slices(limits.BATCH_EVENTS):
            spare = pl.Series((first + np.arange(len(part))).clip(min=0)).cast(part["time"].dtype)
            event = pl.struct(
                "order_id",
                # RFC 3339, because the service takes a small number of milliseconds for seconds.
                time.fill_null(spare).dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"),
                "items",
                "customer_id",
                type=pl.lit("checkout"),
                updated_at=updated,
                _import=sending.import_id,
                _as_of=as_of,
                _reach=pl.when(as_of.is_not_null()).then(reach.cast(pl.Int64)),
                _unique_id="unique_id",
            )
            yield part.with_columns(event=_as_json(event))
            first += len(part)


def _with_ids_to_send(rows: pl.DataFrame, sending: Sending) -> pl.DataFrame:
    """An order that gained its `unique_id` in the file goes by its name, as in a webhook."""
    gained = pl.format("|{}", "unique_id").fill_null("")
    rows = rows.with_columns(pl.col("order_id").str.strip_suffix(gained))
    ids = sending.conceal(rows["order_id"]) if sending.conceal else rows["order_id"]
    if matched := sending.matched:
        ids = rows["order_id"].replace_strict(matched.own, matched.sent, default=ids)
    return rows.with_columns(order_id=ids)


def _as_json(event: pl.Expr) -> pl.Expr:
    return event.struct.json_encode().str.replace_all(r',"\w+":null', "")
