"""WooCommerce's orders."""

import time
from datetime import UTC
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, NaiveDatetime

from boughtwith.miner.files.platforms import WOOCOMMERCE, holds
from boughtwith.service.domain.fields import Key
from boughtwith.service.ingest.webhooks.common import (
    LINES,
    Attributes,
    CurrencyCode,
    Draft,
    Label,
    Money,
    PlatformLine,
    cancellation,
    cart_named_in,
    customer_field,
    items_of,
    notes_on,
    sale_fields,
)
from boughtwith.service.settings import ItemId

Gmt = Annotated[NaiveDatetime, AfterValidator(lambda moment: moment.replace(tzinfo=UTC))]


class Line(PlatformLine):
    platform = WOOCOMMERCE
    variation_id: Label = None
    amount: Money = Field(None, alias="total")


class Deleted(BaseModel):
    id: Key


class Order(BaseModel):
    id: Key
    status: str
    date_created_gmt: Gmt
    date_modified_gmt: Gmt | None = None
    date_paid_gmt: Gmt | None = None
    payment_method: str | None = None
    customer_id: object = None
    """WordPress's user id, and 0 for a guest."""
    total: Money = None
    currency: CurrencyCode = None
    meta_data: Attributes = None
    line_items: Annotated[list[Line], LINES]


def translate(topic: str, payload: Any, item_id: ItemId) -> Draft | None:
    # These two bring no time of their own. WooCommerce never retries, so they happened just now.
    now = time.time() if topic in ("order.deleted", "order.restored") else None
    if topic == "order.deleted":
        return cancellation(Deleted.model_validate(payload).id, now)
    if topic not in ("order.created", "order.updated", "order.restored"):
        return None
    order = Order.model_validate(payload)
    updated = now or (order.date_modified_gmt or order.date_created_gmt).timestamp()
    if holds(WOOCOMMERCE.cancelled, order):
        return cancellation(order.id, updated)
    if holds(WOOCOMMERCE.unpaid, order):
        return None
    if not (items := items_of(order.line_items, item_id)):
        # Times are whole seconds, and a new order may gain its first line within one.
        return cancellation(order.id, updated - 0.5)
    cart = cart_named_in(order.meta_data)
    return {
        "type": "checkout",
        "order_id": order.id,
        "time": order.date_created_gmt.timestamp(),
        "updated_at": updated,
        "items": items,
        **customer_field(order.customer_id),
        **sale_fields(order.line_items, item_id, order.total, order.currency, cart),
        **notes_on(order.line_items, item_id),
    }
