"""Shopify's orders, carts and requests to forget a customer."""

from typing import Annotated, Any

from pydantic import BaseModel

from boughtwith.miner.files.platforms import SHOPIFY, holds
from boughtwith.service.domain.fields import Key, Time
from boughtwith.service.ingest.webhooks.common import (
    LINES,
    Attributes,
    CurrencyCode,
    Draft,
    Label,
    Moment,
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

_CHECKOUT_SECONDS = 3_600
"""An order that was processed longer than this before its creation is back-dated."""


class Line(PlatformLine):
    platform = SHOPIFY
    variant_id: Label = None
    title: Label = None
    """A cart's `title` is what an order calls `name`."""
    current_quantity: float | None = None
    fulfillment_status: str | None = None
    tip_payment_gateway: Label = None
    tip_payment_method: Label = None
    price: Money = None

    @property
    def amount(self) -> float | None:
        return None if self.price is None else self.price * (self.left or self.quantity)

    def labels(self, item_id: ItemId) -> list[Label]:
        # An order's `title` lacks the variant, so it must not stand in for an unusable name.
        labels = super().labels(item_id)
        return labels[:-1] if item_id == "sku" and self.name else labels


class Customer(BaseModel):
    id: object = None
    """Liquid's `customer.id`."""


class Redaction(BaseModel):
    customer: Customer


class Order(BaseModel):
    name: Key
    """Such as #1001. Not every export knows an order by anything else."""
    id: object = None
    """Tells apart orders with one name, as a migrated shop has."""
    created_at: Time
    processed_at: Moment = None
    """A migrated order's original date. An export may show either."""
    updated_at: Time | None = None
    cancelled_at: Time | None = None
    financial_status: str | None = None
    fulfillment_status: str | None = None
    cart_token: str | None = None
    test: bool | None = None
    customer: Customer | None = None
    total_price: Money = None
    current_total_price: Money = None
    """After edits and refunds."""
    currency: CurrencyCode = None
    """The shop's own, in which all these prices are."""
    note_attributes: Attributes = None
    line_items: Annotated[list[Line], LINES]


class Cart(BaseModel):
    token: Key
    updated_at: Time
    line_items: Annotated[list[Line], LINES]


def translate(topic: str, payload: Any, item_id: ItemId) -> Draft | None:
    if topic in ("carts/create", "carts/update"):
        cart = Cart.model_validate(payload)
        items = items_of(cart.line_items, item_id)
        return {
            "type": "cart_updated",
            "cart_id": cart.token,
            "time": cart.updated_at,
            "items": items,
        }
    if topic == "customers/redact":
        return _forgetting(Redaction.model_validate(payload).customer)
    if topic == "customers/delete":
        return _forgetting(Customer.model_validate(payload))
    if topic not in ("orders/create", "orders/updated", "orders/cancelled"):
        return None
    order = Order.model_validate(payload)
    processed = order.processed_at or order.created_at
    is_back_dated = processed < order.created_at - _CHECKOUT_SECONDS
    # A cancellation has room for one time, and the wrong one of two would miss its order.
    which = {"_unique_id": order.id, "_placed": None if is_back_dated else order.created_at}
    updated = order.updated_at or order.created_at
    if holds(SHOPIFY.cancelled, order) or (topic == "orders/cancelled" and not order.test):
        time = max(filter(None, (order.cancelled_at, order.updated_at)), default=None)
        return cancellation(order.name, time) | which
    if holds(SHOPIFY.unpaid, order):
        return None
    if not (items := items_of(order.line_items, item_id)):  # An edit has removed every line.
        return cancellation(order.name, updated) | which
    total = order.total_price if order.current_total_price is None else order.current_total_price
    asked = cart_named_in(order.note_attributes) or (order.cart_token or "").partition("?")[0]
    return {
        "type": "checkout",
        "order_id": order.name,
        "_unique_id": order.id,
        **({"_placed": processed} if is_back_dated else {}),
        # By the time of an update, the cart may hold the shopper's next purchase.
        "cart_id": (order.cart_token or None) if topic == "orders/create" else None,
        "time": order.created_at,
        "updated_at": updated,
        "items": items,
        **customer_field(order.customer and order.customer.id),
        **sale_fields(order.line_items, item_id, total, order.currency, asked),
        **notes_on(order.line_items, item_id),
    }


def _forgetting(customer: Customer) -> Draft | None:
    """Someone whom Shopify knows only by an e-mail address was never known to us."""
    named = customer_field(customer.id)
    return {"type": "customer_forgotten", **named} if named else None
