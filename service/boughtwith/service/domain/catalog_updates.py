"""An update to the catalogue, and how it is read from JSON."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Required

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    with_config,
)
from typing_extensions import TypedDict

from boughtwith.miner.catalog.catalog import Suspicion
from boughtwith.miner.catalog.links import clean_link
from boughtwith.service.domain import limits
from boughtwith.service.domain.events import Amount, Currency, Id, Time, describe

_BARE_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NO_OTHER_FIELDS = ConfigDict(extra="forbid")


def _date_as_midnight(days_later: int) -> BeforeValidator:
    def convert(value: Any) -> Any:
        if not (isinstance(value, str) and _BARE_DATE.fullmatch(value)):
            return value
        midnight = datetime.combine(date.fromisoformat(value), time(), UTC)
        return midnight.timestamp() + timedelta(days_later).total_seconds()

    return BeforeValidator(convert)


PinUpdate = TypedDict(
    "PinUpdate",
    {
        "item": Required[Id],
        "from": Annotated[Time | None, _date_as_midnight(days_later=0)],
        "until": Annotated[Time | None, _date_as_midnight(days_later=1)],
    },
    total=False,
)
with_config(_NO_OTHER_FIELDS)(PinUpdate)


def _id_as_pin(value: Any) -> Any:
    return value if isinstance(value, dict) else {"item": value}


def _in_order(pin: PinUpdate) -> PinUpdate:
    start, end = pin.get("from"), pin.get("until")
    if start is not None and end is not None and end <= start:
        raise ValueError("until should be later than from")
    return pin


def _as_stored(amount: float) -> float:
    """Redis's Lua keeps 14 digits, and would otherwise see a change in each repeated update."""
    return float(f"{amount:.14g}")


Price = Annotated[Amount, AfterValidator(_as_stored)]
Margin = Annotated[float, Field(ge=-limits.AMOUNT, le=limits.AMOUNT), AfterValidator(_as_stored)]
Link = Annotated[str, Field(max_length=limits.LINK_LENGTH), AfterValidator(clean_link)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=limits.NAME_LENGTH)]
Pins = Annotated[
    list[
        Annotated[
            PinUpdate,
            BeforeValidator(_id_as_pin, json_schema_input_type=str | PinUpdate),
            AfterValidator(_in_order),
        ]
    ],
    Field(max_length=limits.PINS, fail_fast=True),
]


@with_config(_NO_OTHER_FIELDS)
class Update(TypedDict, total=False):
    """Only the fields that are given change, and null clears one."""

    item: Required[Id]
    name: Name | None
    category: Id | None
    parent: Id | None
    available: bool | None
    hidden: bool | None
    ignored: bool | None
    pins: Pins | None
    is_product: bool | None
    suspected: Suspicion | None
    unlisted: bool | None
    price: Price | None
    currency: Currency | None
    image: Link | None
    url: Link | None
    margin: Margin | None


UPDATE: TypeAdapter[Update] = TypeAdapter(Update)


def describe_update(error: ValidationError) -> str:
    """As `field: cause`."""
    fault = error.errors()[0]
    if fault["type"] == "extra_forbidden":
        shape = PinUpdate if len(fault["loc"]) > 1 else Update
        fault["msg"] = f"is not one of the fields, which are {', '.join(shape.__annotations__)}"
    return describe(fault)
