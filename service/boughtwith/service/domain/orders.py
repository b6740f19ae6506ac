"""What the consumer tells the re-miner about an order, and the chunks that carry it."""

import math
from collections.abc import Container, Iterable, Sequence
from typing import Any, Final, NamedTuple

import polars as pl
from pydantic_core import to_json

from boughtwith.service.domain.customers import NOBODY
from boughtwith.service.domain.events import Event
from boughtwith.service.domain.imports import LIVE
from boughtwith.service.domain.upgrade import upgraded_item

# Where a row's items come from. Between rows of one order and moment, the higher source wins.
ABANDONED: Final = 0
FROM_CART: Final = 1
LISTED: Final = 2
CANCELLED: Final = 3
EDITED: Final = 4
"""Such a row changes an order's items, and says nothing of its age or of whether it stands."""

# Whose clock timed a row: ours on receipt, the sender's, or a sender's that is ahead of ours.
RECEIPT: Final = 0
SENDERS: Final = 1
FAST: Final = 2
CLOCKS_AGREE_SECONDS = 5

SCHEMA = pl.Schema(
    {
        "order": pl.String(),
        "time": pl.Float64(),
        "source": pl.UInt8(),
        "items": pl.List(pl.String),
        "revision": pl.UInt32(),
        "updated": pl.Float64(),
        "has_id": pl.Boolean(),
        "clock": pl.UInt8(),
        "customer": pl.UInt64(),
        "import_id": pl.UInt32(),
        "as_of": pl.Float64(),
        "unique_id": pl.UInt32(),
        "placed": pl.UInt32(),
    }
)

OWN_TIME = pl.when(source=EDITED).then("updated").otherwise("time").alias("time")
"""A row's `time` as the consumer wrote it. Merging gives an edit that of its order."""


class OrderRow(NamedTuple):
    order: str
    time: float
    """Epoch seconds."""
    source: int
    items: tuple[str, ...]
    """Distinct and sorted. With none, the row takes back its earlier revisions."""
    revision: int
    """Grows when a late event changes what the cart held. An import's is its file's latest time."""
    updated: float
    """When the order became as the row says. Of an order's rows, the latest wins."""
    has_id: bool
    """False if `order` is only the cart's id, which several orders may share."""
    clock: int
    customer: int = NOBODY
    """The buyer's digest."""
    import_id: int = LIVE
    as_of: float = 0.0
    """When an imported file was saved, or a late event received: see `reminer/merging.py`."""
    unique_id: int = 0
    """If known, what tells the order from others with its id: see `reminer/namesakes.py`."""
    placed: int = 0
    """When the order was placed, if a cancellation knows it or a checkout is back-dated."""

    def revised(self, items: tuple[str, ...], revision: int) -> "OrderRow":
        """As `_replace` would give it, in a third of the time."""
        return tuple.__new__(OrderRow, (*self[:3], items, revision, *self[5:]))


def clock_of(time: float | None, received: float) -> int:
    if time is None:
        return RECEIPT
    return FAST if time > received + CLOCKS_AGREE_SECONDS else SENDERS


def listed(
    order: str,
    time: float,
    items: Sequence[str],
    updated: float | None = None,
    has_id: bool = True,
    clock: int = SENDERS,
    customer: int = NOBODY,
) -> OrderRow:
    basket = tuple(sorted(set(items)))
    updated = time if updated is None else updated
    return OrderRow(order, time, LISTED, basket, 0, updated, has_id, clock, customer)


def cancellation(
    order: str, updated: float = math.inf, has_id: bool = True, clock: int = SENDERS
) -> OrderRow:
    """Its `time` is infinite, so that it is never too old to keep."""
    return OrderRow(order, math.inf, CANCELLED, (), 0, updated, has_id, clock)


def unique_id_of(event: Event) -> int:
    """A remainder is enough to tell a few orders apart."""
    return int(event["_unique_id"] % (2**32 - 1) + 1) if "_unique_id" in event else 0


def identified(row: OrderRow, event: Event) -> OrderRow:
    """With what the event says of which order it means, of those that share its id."""
    if "_unique_id" in event or "_placed" in event:
        return row._replace(unique_id=unique_id_of(event), placed=int(event.get("_placed", 0)))
    return row


def imported(import_id: int, event: Event, customer: int = NOBODY) -> OrderRow:
    """Without `updated_at`, the file may not know of cancellations, and so restores nothing."""
    order, time = event["order_id"], event["time"]
    if event["type"] == "checkout":
        row = listed(order, time, event["items"], event.get("updated_at") or 0.0, customer=customer)
    else:
        row = cancellation(order, time)
    as_of = event.get("_as_of", 0.0)
    reach = int(event.get("_reach", as_of))
    return identified(row._replace(import_id=import_id, as_of=as_of, revision=reach), event)


def without(customers: Container[int], rows: Iterable[OrderRow]) -> list[OrderRow]:
    """The same rows, with these customers' made anonymous."""
    return [row._replace(customer=NOBODY) if row.customer in customers else row for row in rows]


def to_frame(rows: Sequence[OrderRow]) -> pl.DataFrame:
    return frame_of(rows, SCHEMA)


def frame_of(rows: Sequence[tuple[Any, ...]], schema: pl.Schema) -> pl.DataFrame:
    if not rows:
        return schema.to_frame()
    columns: dict[str, Any] = dict(zip(schema, zip(*rows, strict=True), strict=True))
    # Polars reads lists from JSON several times as fast as from Python objects.
    for name, kind in schema.items():
        if kind == pl.List:
            text = pl.Series([to_json(columns[name])]).cast(pl.String)
            columns[name] = text.str.json_decode(pl.List(kind)).item()
    return pl.DataFrame(columns, schema=schema)


def pack(rows: pl.DataFrame) -> bytes:
    """A chunk is an Arrow IPC stream with zstd compression."""
    return arrow_of(rows.select(SCHEMA.names()).cast(SCHEMA))


def arrow_of(rows: pl.DataFrame) -> bytes:
    oldest = pl.CompatLevel.oldest()
    return rows.rechunk().write_ipc_stream(None, compression="zstd", compat_level=oldest).getvalue()


def unpack(chunk: bytes, stored_at: float = math.inf) -> pl.DataFrame:
    rows = pl.read_ipc_stream(chunk)
    return rows if "updated" in rows.columns else _upgraded(rows, stored_at)


def order_ids(chunk: bytes) -> pl.Series:
    """Far quicker than `unpack`, since the other columns stay compressed."""
    return pl.read_ipc_stream(chunk, columns=["order"]).to_series()


def _upgraded(rows: pl.DataFrame, stored_at: float) -> pl.DataFrame:
    """Format 1 left item ids as they were sent, and didn't say when an order was cancelled."""
    items = rows["items"].explode(empty_as_null=False).unique()
    if cleaned := {old: new for old in items if (new := upgraded_item(old)) != old}:
        rows = rows.with_columns(
            pl.col("items").list.eval(pl.element().replace(cleaned).unique().sort())
        )
    updated = pl.when(source=CANCELLED).then(stored_at).otherwise("time")
    clock = pl.when(source=CANCELLED).then(RECEIPT).otherwise(SENDERS).cast(SCHEMA["clock"])
    nobody = pl.lit(NOBODY, SCHEMA["customer"])
    rows = rows.with_columns(updated=updated, has_id=True, clock=clock, customer=nobody)
    live, unknown = pl.lit(LIVE, pl.UInt32), pl.lit(0, pl.UInt32)
    return rows.with_columns(import_id=live, as_of=0.0, unique_id=unknown, placed=unknown)
