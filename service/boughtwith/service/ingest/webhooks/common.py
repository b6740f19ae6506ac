"""What the translations share: which label is an item's id, and which is a customer's."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Protocol

from pydantic import (
    AliasChoices,
    BaseModel,
    Field,
    OnErrorOmit,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from boughtwith.miner.baskets.item_ids import clean_item_id
from boughtwith.miner.catalog.names import is_non_product
from boughtwith.miner.files.customer_ids import clean_customer_id
from boughtwith.miner.files.platforms import Platform, holds
from boughtwith.service.domain import limits
from boughtwith.service.domain.catalog_updates import Update
from boughtwith.service.domain.fields import Amount, Currency, Key, Time
from boughtwith.service.domain.visits import digest
from boughtwith.service.settings import ItemId

Draft = dict[str, Any]
"""An event that has yet to be checked, like any that is sent to us."""
NOTES = "notes"
"""Under this key a draft may carry updates for the catalogue, which are no part of the event."""
ALSO = "also"
"""Under this key a draft may carry further drafts."""
Label = str | int | None
"""An id or a name as a platform gives it. Null, blank and the number 0 all mean none."""

LINES = Field(max_length=limits.ORDER_ROWS, fail_fast=True)
"""How an order's or a cart's list of lines is checked."""

_CART_FIELD = "boughtwith_cart"


def _or_none(value: Any, check: ValidatorFunctionWrapHandler) -> Any:
    """What an order can do without must never cost it its place."""
    with suppress(ValidationError):
        return check(value)
    return None


_IF_USABLE = WrapValidator(_or_none)
Money = Annotated[Amount | None, _IF_USABLE]
CurrencyCode = Annotated[Currency | None, _IF_USABLE]
Moment = Annotated[Time | None, _IF_USABLE]
CartId = Annotated[Key | None, _IF_USABLE]


class Attribute(BaseModel):
    """A field that a shop adds to its orders."""

    name: str = Field(validation_alias=AliasChoices("name", "key"))
    value: CartId = None


Attributes = Annotated[list[OnErrorOmit[Attribute]] | None, _IF_USABLE]


class Line(Protocol):
    @property
    def is_bought(self) -> bool: ...

    def labels(self, item_id: ItemId) -> list[Label]:
        """What could be the item's id, best first."""


class PricedLine(Line, Protocol):
    @property
    def amount(self) -> float | None:
        """What the whole line cost."""


class PlatformLine(BaseModel):
    """A line of an order or a cart, judged by the same rules as in the platform's exports."""

    platform: ClassVar[Platform]
    sku: Label = None
    product_id: Label = None
    name: Label = None
    quantity: float = 1

    @property
    def left(self) -> float:
        quantities = (getattr(self, field) for field in self.platform.quantity)
        return float(next(quantity for quantity in quantities if quantity is not None))

    @property
    def is_bought(self) -> bool:
        return self.left > 0 or holds(self.platform.shipped, self)

    def labels(self, item_id: ItemId) -> list[Label]:
        return [getattr(self, field) for field in self.platform.item_ids[item_id]]


def item_of(line: Line, item_id: ItemId) -> str | None:
    """The first usable label, spelt as it would be if it came from an export."""
    for label in map(str, filter(None, line.labels(item_id))):
        item = clean_item_id(label)
        if item and len(item) <= limits.ID_LENGTH:
            return item
    return None


def items_of(lines: Iterable[Line], item_id: ItemId) -> list[str]:
    items = (item_of(line, item_id) for line in lines if line.is_bought)
    return list(dict.fromkeys(filter(None, items)))


def sale_fields(
    lines: Iterable[PricedLine],
    item_id: ItemId,
    total: float | None,
    currency: str | None,
    cart: str | None,
) -> Draft:
    """What the results need. `cart` is the id with which the page asked for suggestions."""
    amounts: dict[str, float] = {}
    for line in lines:
        amount = line.amount if line.is_bought else None
        if amount is not None and 0 <= amount <= limits.AMOUNT and (item := item_of(line, item_id)):
            amounts[item] = amounts.get(item, 0) + amount
    fields = {
        "total": total,
        "currency": currency,
        "_amounts": amounts or None,
        "_cart_digest": digest(cart) if cart else None,
    }
    return {name: value for name, value in fields.items() if value is not None}


def cart_named_in(attributes: list[Attribute] | None) -> str | None:
    """Both platforms hide a field whose name starts with an underscore."""
    return next((it.value for it in attributes or () if it.name.lstrip("_") == _CART_FIELD), None)


def customer_field(label: object) -> Draft:
    """Empty for a guest, and for an id that can't be used: that must not cost the order."""
    customer = clean_customer_id(str(label)) if type(label) in (str, int, float) else None
    return {"customer_id": customer} if customer and len(customer) <= limits.ID_LENGTH else {}


def notes_on(lines: Iterable[PlatformLine], item_id: ItemId) -> Draft:
    """What the catalogue needs to know of the lines that are not products."""
    notes: list[Update] = []
    for line in lines:
        if not (line.is_bought and (item := item_of(line, item_id))):
            continue
        name = str(line.name or "").strip()[: limits.NAME_LENGTH]
        if holds(line.platform.not_a_product, line):
            notes.append({"item": item, "suspected": "platform"})
        elif name and is_non_product(name) != is_non_product(item):  # the id alone would mislead
            notes.append({"item": item, "name": name})
    return {NOTES: notes} if notes else {}


def cancellation(order_id: object, time: object) -> Draft:
    return {"type": "order_cancelled", "order_id": order_id, "time": time}
