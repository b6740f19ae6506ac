"""What the consumer tells the joiner: order rows without ids, and what each checkout came to.

They are kept apart from the stored orders, so that mining pays nothing for them.
"""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from boughtwith.service.domain import orders
from boughtwith.service.domain.customers import NOBODY
from boughtwith.service.domain.events import Event, order_of
from boughtwith.service.domain.imports import LIVE
from boughtwith.service.domain.visits import digest

RECEIPTS = pl.Schema(
    {
        "order": pl.String(),
        "sale": pl.Float64(),
        "time": pl.Float64(),
        "cart": pl.Int64(),
        "priced_at": pl.Float64(),
        "total": pl.Float64(),
        "currency": pl.String(),
        "priced": pl.List(pl.String),
        "amounts": pl.List(pl.Float64),
    }
)


class Receipt(NamedTuple):
    order: str
    sale: float
    """Tells apart those with one `order`: without an order id their time, else the `unique_id`."""
    time: float
    cart: int | None
    priced_at: float | None
    """When the order came to this total. None if the checkout has no total."""
    total: float | None
    currency: str | None
    priced: list[str]
    amounts: list[float]


def receipt(event: Event, time: float) -> Receipt:
    cart = event.get("_cart_digest")
    if cart is None and (cart_id := event.get("cart_id")):
        cart = digest(cart_id)
    amounts = event.get("_amounts", {})
    if (total := event.get("total")) is None and amounts:
        total = sum(amounts.values())
    return Receipt(
        order_of(event),
        orders.unique_id_of(event) if event.get("order_id") else time,
        time,
        cart,
        None if total is None else max(time, event.get("updated_at") or 0),
        total,
        event.get("currency"),
        list(amounts),
        list(amounts.values()),
    )


def pack(rows: pl.DataFrame, receipts: Sequence[Receipt], *, is_recording: bool) -> bytes | None:
    """Two Arrow IPC streams, after the length of the first. None if the joiner needs nothing.

    Even before any cart is recorded, an order that has a cart may be waiting for its record.
    """
    source = rows["source"]
    is_wanted = (source != orders.ABANDONED) & (rows["import_id"] == LIVE)
    if not (is_recording or receipts):
        is_wanted &= ~source.is_in([orders.LISTED, orders.EDITED])
    if not (receipts or is_wanted.any()):
        return None
    rows, paid = rows.filter(is_wanted), orders.frame_of(receipts, RECEIPTS)
    ids = pl.concat([rows["order"], paid["order"]]).unique()
    unnamed = pl.col("order").replace(ids, pl.Series(list(map(_unnamed, ids.to_list()))))
    first = orders.pack(rows.with_columns(unnamed, customer=NOBODY))
    second = paid.with_columns(unnamed)
    return len(first).to_bytes(4) + first + orders.arrow_of(second)


def unpack(chunk: bytes) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The order rows, and the receipts."""
    stored = io.BytesIO(chunk)
    rows = orders.unpack(stored.read(int.from_bytes(stored.read(4))))
    return rows, pl.read_ipc_stream(stored.read())


def _unnamed(order: str) -> str:
    """An order may be known by its cart's id. Polars stores 12 characters in place."""
    return base64.b64encode(digest(order).to_bytes(8)).decode()
