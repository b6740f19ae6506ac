"""An update to the catalogue, how it is read from JSON, and how it is stored."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Required

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    TypeAdapter,
    ValidationError,
    with_config,
)
from pydantic_core import from_json, to_json
from typing_extensions import TypedDict

from boughtwith.miner.catalog.entry import (
    BLANK,
    LEAST_BOOST,
    MOST_BOOST,
    Entry,
    Period,
    Pin,
    Suspicion,
)
from boughtwith.miner.catalog.links import clean_link
from boughtwith.service.domain import limits
from boughtwith.service.domain.faults import describe
from boughtwith.service.domain.fields import Amount, Currency, Id, Time

_BARE_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LAST_DAY = date(4999, 12, 31)
"""People write 9999-12-31 for "never", and so many seconds would be read as milliseconds."""
_ALWAYS, _DATED = "<always>", "<dated>"
_NO_OTHER_FIELDS = ConfigDict(extra="forbid")


def _date_as_midnight(days_later: int) -> BeforeValidator:
    def convert(value: Any) -> Any:
        if not (isinstance(value, str) and _BARE_DATE.fullmatch(value)):
            return value
        midnight = datetime.combine(min(date.fromisoformat(value), _LAST_DAY), time(), UTC)
        return midnight.timestamp() + timedelta(days_later).total_seconds()

    return BeforeValidator(convert)


_Start = Annotated[Time | None, _date_as_midnight(days_later=0)]
_End = Annotated[Time | None, _date_as_midnight(days_later=1)]
Dates = TypedDict("Dates", {"from": _Start, "until": _End}, total=False)
PinUpdate = TypedDict(
    "PinUpdate", {"item": Required[Id], "from": _Start, "until": _End}, total=False
)
with_config(_NO_OTHER_FIELDS)(Dates)
with_config(_NO_OTHER_FIELDS)(PinUpdate)


def _id_as_pin(value: Any) -> Any:
    return value if isinstance(value, dict) else {"item": value}


def _in_order(dates: Mapping[str, Any]) -> Mapping[str, Any]:
    start, end = _period(dates)
    if start is not None and end is not None and end <= start:
        raise ValueError("until should be later than from")
    return dates


def _as_stored(amount: float) -> float:
    """To 14 digits, so that a spreadsheet's rounding error is no change."""
    return float(f"{amount:.14g}")


Price = Annotated[Amount, AfterValidator(_as_stored)]
Margin = Annotated[float, Field(ge=-limits.AMOUNT, le=limits.AMOUNT), AfterValidator(_as_stored)]
Boost = Annotated[
    float,
    Field(ge=LEAST_BOOST, le=MOST_BOOST),
    AfterValidator(lambda boost: None if boost == 1 else _as_stored(boost)),
]
MarginBoost = Annotated[float, Field(ge=0, le=1), AfterValidator(_as_stored)]
Switch = Annotated[
    Annotated[bool, Tag(_ALWAYS)] | Annotated[Dates, AfterValidator(_in_order), Tag(_DATED)],
    Discriminator(lambda value: _DATED if isinstance(value, dict) else _ALWAYS),
]
NeverWith = Annotated[
    list[Id],
    Field(max_length=limits.NEVER_WITH, fail_fast=True),
    AfterValidator(lambda ids: list(dict.fromkeys(ids))),
]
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
    hidden: Switch | None
    ignored: Switch | None
    pins: Pins | None
    is_product: bool | None
    suspected: Suspicion | None
    unlisted: bool | None
    price: Price | None
    currency: Currency | None
    image: Link | None
    url: Link | None
    margin: Margin | None
    never_with: NeverWith | None
    boost: Boost | None
    standalone: bool | None


UPDATE: TypeAdapter[Update] = TypeAdapter(Update)


def describe_update(error: ValidationError) -> str:
    """As `field: cause`."""
    fault = error.errors()[0]
    shape: type = Dates if _DATED in fault["loc"] else PinUpdate if fault["loc"][1:] else Update
    fault["loc"] = tuple(part for part in fault["loc"] if part not in (_ALWAYS, _DATED))
    if fault["type"] == "extra_forbidden":
        fault["msg"] = f"is not one of the fields, which are {', '.join(shape.__annotations__)}"
    return describe(fault)


def stored_value(field: str, value: Any) -> Any:
    """A field of an update as it is stored, or None for whatever means the same as a blank.

    Lists and dates are JSON text, so that Lua can pass them on without rounding their times.
    """
    if field == "pins" and value:
        value = [Pin(pin["item"], *_period(pin)) for pin in value]
    elif isinstance(value, dict):
        value = True if _period(value) == Period() else _period(value)
    if value in (getattr(BLANK, field), "", []):
        return None
    return to_json(value).decode() if isinstance(value, list | Period) else value


def entry_from(fields: dict[str, Any]) -> Entry:
    """From its stored values."""
    for field in _FROM_JSON.keys() & fields.keys():
        if isinstance(fields[field], str):
            fields[field] = _FROM_JSON[field](from_json(fields[field]))
    return Entry(**fields)


def as_update(item: str, entry: Entry) -> dict[str, Any]:
    """An item's entry in the form that an update takes."""
    fields = {name: getattr(entry, name) for name in Update.__annotations__ if name != "item"}
    dated = {name: dates_of(one) for name, one in fields.items() if isinstance(one, Period)}
    pins = [{"item": pin.item, **dates_of(pin)} for pin in entry.pins]
    return {"item": item, **fields, **dated, "pins": pins}


def dates_of(period: Period | Pin) -> dict[str, datetime | None]:
    times = {"from": period.start, "until": period.end}
    return {
        key: None if at is None else datetime.fromtimestamp(at, UTC) for key, at in times.items()
    }


def _period(dates: Mapping[str, Any]) -> Period:
    return Period(dates.get("from"), dates.get("until"))


_FROM_JSON: dict[str, Callable[[Any], Any]] = {
    "pins": lambda pins: tuple(map(Pin._make, pins)),
    "never_with": tuple,
    "hidden": Period._make,
    "ignored": Period._make,
}
