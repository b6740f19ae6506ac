"""Segment's e-commerce events, in the spellings that its own libraries accept."""

import hashlib
import re
import secrets
from typing import Annotated, Any

from pydantic import BaseModel, Field, model_validator

from boughtwith.service.domain.events import TWIN
from boughtwith.service.domain.fields import Key, Time
from boughtwith.service.domain.visits import digest
from boughtwith.service.ingest.webhooks.common import (
    ALSO,
    LINES,
    CurrencyCode,
    Draft,
    Label,
    Money,
    cancellation,
    customer_field,
    item_of,
    items_of,
    sale_fields,
)
from boughtwith.service.settings import ItemId

_VERBS = {
    "product": ("added", "removed"),
    "order": ("completed", "updated", "cancelled", "canceled"),
}
"""`Order Refunded` is not used, since a return does not undo its purchase."""
_EVENTS = {
    name: verb
    for noun, verbs in _VERBS.items()
    for verb in verbs
    for name in (noun + verb, verb + noun)
}


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


class Product(BaseModel):
    sku: Label = None
    product_id: Label = None
    quantity: float | None = None
    price: Money = None

    @model_validator(mode="before")
    @classmethod
    def _in_any_spelling(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        filled = {_plain(key): value for key, value in given.items() if value not in (None, "")}
        found = {name: filled.get(_plain(name)) for name in cls.model_fields}
        # In the first version of the spec, a product's is just `id`.
        return found | {"product_id": found["product_id"] or filled.get("id")}

    @property
    def is_bought(self) -> bool:
        return self.quantity is None or self.quantity > 0

    @property
    def amount(self) -> float | None:
        return None if self.price is None else self.price * (self.quantity or 1)

    def labels(self, item_id: ItemId) -> list[Label]:
        # Segment's `variant` is a word such as "Black", so the SKU is what tells variants apart.
        return [self.product_id] if item_id == "product" else [self.sku, self.product_id]


class Properties(Product):
    cart_id: Label = None
    order_id: Key | None = None
    total: Money = None
    revenue: Money = None
    currency: CurrencyCode = None
    products: Annotated[list[Product], LINES] | None = None


class Track(BaseModel):
    message_id: Key | None = Field(None, alias="messageId")
    anonymous_id: Label = Field(None, alias="anonymousId")
    user_id: Label = Field(None, alias="userId")
    timestamp: Time | None = None
    properties: Properties

    def cart_ids(self, secret: bytes) -> list[str]:
        """An order names its shopper but not its cart. Digests, as an id may be an address.

        The user's comes first, as that is the id which a browser and a server both know.
        """
        shopper = self.user_id, self.anonymous_id
        owners = shopper if any(shopper) else (self.properties.cart_id,)
        names = dict.fromkeys(str(owner).encode() for owner in owners if owner)
        return [hashlib.sha256(secret + name).hexdigest()[:32] for name in names]


def translate(payload: Any, item_id: ItemId, secret: bytes = b"") -> Draft | None:
    """Without a `secret`, anyone who guesses a customer's id could tell their cart's."""
    name = payload.get("event") if isinstance(payload, dict) else None
    if not isinstance(name, str) or (verb := _EVENTS.get(_plain(name))) is None:
        return None
    track = Track.model_validate(payload)
    properties = track.properties
    if verb.startswith("cancel"):
        return cancellation(properties.order_id, track.timestamp)
    cart_id, *other_carts = track.cart_ids(secret) or [""]
    event: Draft = {"id": track.message_id, "time": track.timestamp, "cart_id": cart_id or None}
    if verb in _VERBS["product"]:
        item = item_of(properties, item_id)
        event.update(type=f"item_{verb}", item=item, quantity=properties.quantity)
        # The browser's cart also has what was added before signing in, and must stay whole.
        twin_id = f"{TWIN}{digest(track.message_id or secrets.token_hex())}"
        return event | {ALSO: [event | {"cart_id": cart, "id": twin_id} for cart in other_carts]}

    items = items_of(properties.products or [], item_id)
    # Known by the cart's id, each of a shopper's orders would replace the one before.
    event.update(type="checkout", order_id=properties.order_id or track.message_id, items=items)
    total = properties.revenue if properties.total is None else properties.total
    # An edit is dated by itself, so with a cart it would pass an old order off as a new one.
    cart = str(properties.cart_id or track.anonymous_id or "").strip() if verb != "updated" else ""
    event.update(sale_fields(properties.products or [], item_id, total, properties.currency, cart))
    if track.user_id != track.anonymous_id:  # some sites fill both for a guest
        event.update(customer_field(track.user_id))
    if verb == "updated":  # by now, the cart may hold the shopper's next purchase
        # With this `updated_at`, it neither dates the order nor undoes a cancellation.
        edit = event | {"cart_id": None, "updated_at": 0}
        return edit if properties.order_id and items else None
    # What was added before signing in is in a cart of its own, which the order closes too.
    closing = {"type": "cart_updated", "time": track.timestamp, "items": []} if items else event
    if items or event["order_id"]:  # without an id, a second checkout would be a second order
        event[ALSO] = [closing | {"cart_id": cart} for cart in other_carts]
    return event
