"""The event types: how each is read from JSON, and what it does to a cart."""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import or_
from typing import Annotated, Any, Final, Literal, NamedTuple, NotRequired

from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    GetPydanticSchema,
    OnErrorOmit,
    TypeAdapter,
    ValidationError,
)
from pydantic_core import core_schema
from typing_extensions import TypedDict

from boughtwith.service.domain import limits
from boughtwith.service.domain.faults import describe, first_fault
from boughtwith.service.domain.fields import (
    NOT_AN_ID,
    Amount,
    Currency,
    CustomerId,
    Id,
    Items,
    Key,
    Quantity,
    Time,
    first_of,
)
from boughtwith.service.domain.imports import ImportId, Note

_WHOLE_LINE = 1e300
MICROSECOND: Final = 1e-6
"""Enough to make one time later than another."""

# The actions that an event can have. Their numbers are stored. Events with equal times apply in
# this order, so that the order of arrival can't matter.
REPLACE: Final = 0
ADD: Final = 1
REMOVE: Final = 2
CHECK_OUT: Final = 3
CHECK_OUT_UNTIMED: Final = 4
CANCEL: Final = 5
FORGET: Final = 6

TWIN: Final = "twin:"
"""Starts the id of an event's copy for a shopper's second cart, which is then not counted."""


class Line(TypedDict):
    """An entry of a checkout's `items`. The price is that of one."""

    item: Id
    quantity: NotRequired[Quantity | None]
    price: NotRequired[Amount | None]


_LINE, _ID = TypeAdapter(Line), TypeAdapter[str](Id)
_Entry = Annotated[
    str | Line,
    # `_priced` checks the objects, since a union can't say which of their fields is wrong.
    GetPydanticSchema(
        first_of(
            _ID.core_schema, core_schema.dict_schema(strict=True), otherwise=NOT_AN_ID
        ).get_pydantic_core_schema,
        lambda _schema, handler: handler(TypeAdapter(str | int | Line).core_schema),
    ),
]
_Entries = Annotated[list[_Entry], Field(max_length=limits.BASKET_ITEMS, fail_fast=True)]
_Amounts = Annotated[
    dict[
        Id, Annotated[float, Field(ge=0, le=limits.AMOUNT * limits.QUANTITY * limits.BASKET_ITEMS)]
    ],
    Field(max_length=limits.BASKET_ITEMS, fail_fast=True),
]


Event = Mapping[str, Any]


_Seconds = Annotated[float, Field(ge=0, lt=2**32)]


class _Event(TypedDict):
    id: NotRequired[Key | None]
    time: NotRequired[Time | None]


class ItemAdded(_Event):
    type: Literal["item_added"]
    cart_id: Key
    item: Id
    quantity: NotRequired[Quantity | None]


class ItemRemoved(_Event):
    """Without a quantity, the whole line goes."""

    type: Literal["item_removed"]
    cart_id: Key
    item: Id
    quantity: NotRequired[Quantity | None]


class CartUpdated(_Event):
    """Replaces the whole cart."""

    type: Literal["cart_updated"]
    cart_id: Key
    items: Items


class _OrderEvent(_Event):
    order_id: NotRequired[Key | None]
    cart_id: NotRequired[Key | None]
    _import: NotRequired[ImportId]
    _as_of: NotRequired[_Seconds]
    _reach: NotRequired[_Seconds]
    # A platform's own id, which tells apart orders that share an `order_id`.
    _unique_id: NotRequired[OnErrorOmit[Annotated[int, Field(gt=0, lt=2**63)]]]
    # When the order was placed, if `time` is something else. Rows without that id are met by it.
    _placed: NotRequired[OnErrorOmit[_Seconds]]


class Checkout(_OrderEvent):
    """Without items, the basket is what the cart held. An edited order has `updated_at`."""

    type: Literal["checkout"]
    items: NotRequired[_Entries | None]
    # 0 marks a mere edit, whose `time` is not the order's: see `orders.EDITED`.
    updated_at: NotRequired[Time | None]
    customer_id: NotRequired[CustomerId]
    # What only the results need must never cost an order. They warn of totals that are missing.
    total: NotRequired[OnErrorOmit[Amount | None]]
    currency: NotRequired[OnErrorOmit[Currency | None]]
    # Stands for the `cart_id` that a webhook's order asked with. It closes no cart.
    _cart_digest: NotRequired[Annotated[int, Field(ge=0, lt=2**63)]]
    _amounts: NotRequired[_Amounts]


class OrderCancelled(_OrderEvent):
    """Removes the order, until a later checkout restores it."""

    type: Literal["order_cancelled"]


class CustomerForgotten(TypedDict):
    """Cuts the link between a customer and their orders, for good."""

    type: Literal["customer_forgotten"]
    customer_id: Key


class _Digested(TypedDict):
    customer_digest: NotRequired[Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]]


class _LoggedCheckout(Checkout, _Digested):
    pass


class _LoggedForgetting(_Digested):
    type: Literal["customer_forgotten"]
    customer_id: NotRequired[Key]


class _LoggedNote(TypedDict):
    type: Literal["import_noted"]
    note: Note


def order_of(event: Event) -> str:
    if order := event.get("order_id") or event.get("cart_id"):
        return str(order)
    raise ValueError("needs an order_id or a cart_id")


def is_whole(event: Event) -> bool:
    """It says all about its order, with no cart's help."""
    has_contents = event["type"] == "order_cancelled" or event.get("items")
    return bool(has_contents and event.get("order_id") and event.get("time") is not None)


def _naming_an_order(event: Event) -> Event:
    order_of(event)
    if "_import" in event and not is_whole(event):
        raise ValueError("needs an order_id, a time and a checkout's items to be imported")
    return event


def _priced(event: dict[str, Any]) -> Event:
    """A checkout with only ids in its `items`. What each came to goes into `_amounts`."""
    if dict in map(type, items := event.get("items") or ()):
        amounts = event["_amounts"] = {}
        for number, entry in enumerate(items):
            try:
                line = _LINE.validate_python(entry) if type(entry) is dict else Line(item=entry)
            except ValidationError as error:
                raise ValueError(f"items[{number}].{describe(first_fault(error))}") from None
            item = event["items"][number] = line["item"]
            if (price := line.get("price")) is not None:
                amounts[item] = amounts.get(item, 0) + price * (line.get("quantity") or 1)
    return _naming_an_order(event)


def _naming_a_customer(event: Event) -> Event:
    if "customer_id" in event or "customer_digest" in event:
        return event
    raise ValueError("needs a customer_id")


class EventType(NamedTuple):
    model: Any
    action: int
    operands: Callable[[Event], tuple[str, Any]]
    """Gives the item and its quantity, or else the order's id and the listed items."""
    logged_model: Any = None
    """Its form in the log, if that differs."""


EVENT_TYPES = {
    "item_added": EventType(
        ItemAdded, ADD, lambda event: (event["item"], event.get("quantity") or 1.0)
    ),
    "item_removed": EventType(
        ItemRemoved, REMOVE, lambda event: (event["item"], event.get("quantity") or _WHOLE_LINE)
    ),
    "cart_updated": EventType(CartUpdated, REPLACE, lambda event: ("", event["items"])),
    "checkout": EventType(
        Annotated[Checkout, AfterValidator(_priced)],
        CHECK_OUT,
        lambda event: (event.get("order_id") or "", event.get("items") or []),
        Annotated[_LoggedCheckout, AfterValidator(_priced)],
    ),
    "order_cancelled": EventType(
        Annotated[OrderCancelled, AfterValidator(_naming_an_order)],
        CANCEL,
        lambda event: (event.get("order_id") or "", []),
    ),
    "customer_forgotten": EventType(
        CustomerForgotten,
        FORGET,
        lambda _event: ("", []),
        Annotated[_LoggedForgetting, AfterValidator(_naming_a_customer)],
    ),
}
"""To add an event type, add its model above and a row here. Only a new action needs more."""


def _any_of(models: list[Any]) -> TypeAdapter[Event]:
    union: Any = reduce(or_, models)
    return TypeAdapter(Annotated[union, Discriminator("type")])


EVENT = _any_of([kind.model for kind in EVENT_TYPES.values()])
"""What the API takes. It has no field for a digest, so no caller can supply one."""
LOGGED_EVENT = _any_of(
    [*(kind.logged_model or kind.model for kind in EVENT_TYPES.values()), _LoggedNote]
)
"""What the log may hold: the API's digests, and the ids from a shop's own producers."""


def key_of(event: Event) -> str:
    """The log key, which keeps a cart's events on one partition."""
    return str(event.get("cart_id") or event.get("order_id") or event["type"])


def describe_event(error: ValidationError) -> str:
    fault = first_fault(error)
    if fault["type"].startswith("union_tag"):  # Pydantic's own words would repeat the input.
        *others, last = EVENT_TYPES
        return f"type: should be {', '.join(others)} or {last}"
    return describe(fault, skip=1)  # The path starts with the event's type.
