"""The kinds of value that events and requests share: ids, times and money."""

from copy import copy
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, GetPydanticSchema
from pydantic_core import CoreSchema, core_schema

from boughtwith.miner.baskets.item_ids import clean_id
from boughtwith.service.domain import limits

# As seconds this is the year 5138, and as milliseconds 1973, so larger numbers are milliseconds.
_LAST_SECOND = 1e11


def first_of(*forms: CoreSchema, otherwise: str) -> GetPydanticSchema:
    """A union whose usual form is checked without calling Python, and that fails in one line."""
    schema = core_schema.union_schema(
        list(forms),
        mode="left_to_right",
        custom_error_type="invalid",
        custom_error_message=otherwise,
    )
    # Pydantic adds to the schema at each use, so each gets a copy.
    return GetPydanticSchema(lambda _type, _handler: copy(schema))


def _epoch_seconds(moment: datetime) -> float:
    if not 0 <= (seconds := moment.timestamp()) < _LAST_SECOND:
        raise ValueError
    return seconds


_then = core_schema.no_info_after_validator_function

_INTEGER_ID = _then(str, core_schema.int_schema(strict=True, gt=-(10**38), lt=10**38))

_LENGTH = {"min_length": 1, "max_length": limits.ID_LENGTH}
NOT_AN_ID = f"should be text of 1 to {limits.ID_LENGTH} characters, or an integer"


def _text(**rules: Any) -> CoreSchema:
    return core_schema.str_schema(strict=True, strip_whitespace=True, **rules)


def _item_id(otherwise: str, **length: int) -> GetPydanticSchema:
    """Printable ASCII needs only trimming, so most ids never reach Python."""
    cleaned = core_schema.chain_schema([_then(clean_id, _text()), _text(**length)])
    schema = first_of(
        _text(pattern=r"^[ -~]*$", **length), cleaned, _INTEGER_ID, otherwise=otherwise
    ).get_pydantic_core_schema
    shown = core_schema.union_schema([_text(**length), _INTEGER_ID])
    return GetPydanticSchema(schema, lambda _schema, handler: handler(shown))


Id = Annotated[str, _item_id(NOT_AN_ID, **_LENGTH)]
"""An item's or a category's id, spelt as it is in files and webhooks."""
AskedId = Annotated[str, _item_id("should be text or an integer")]
"""One that is only looked up. If no item could have it, it is simply unknown."""
Key = Annotated[str, first_of(_text(**_LENGTH), _INTEGER_ID, otherwise=NOT_AN_ID)]
"""A cart's, an order's or an event's id."""
KeyOrBlank = Annotated[
    str, first_of(_text(max_length=limits.ID_LENGTH), _INTEGER_ID, otherwise=NOT_AN_ID)
]


def _guest(customer_id: Any, info: core_schema.ValidationInfo) -> None:
    """The context is the customers' key. Without one the id is dropped, so anything will do."""
    if info.context and not (isinstance(customer_id, str) and not customer_id.strip()):
        raise ValueError


CustomerId = Annotated[
    str | None,
    first_of(
        _text(**_LENGTH),
        _INTEGER_ID,
        core_schema.none_schema(),
        core_schema.with_info_after_validator_function(_guest, core_schema.any_schema()),
        otherwise=NOT_AN_ID,
    ),
]
"""Null or blank for a guest."""
AskedCustomer = Annotated[
    str,
    first_of(
        core_schema.str_schema(strict=True), _INTEGER_ID, otherwise="should be text or an integer"
    ),
]
Time = Annotated[
    float,
    first_of(
        core_schema.float_schema(strict=True, ge=0, lt=_LAST_SECOND),
        _then(
            lambda milliseconds: milliseconds / 1000,
            core_schema.float_schema(strict=True, ge=_LAST_SECOND, lt=_LAST_SECOND * 1000),
        ),
        _then(_epoch_seconds, core_schema.datetime_schema(tz_constraint="aware")),
        otherwise="should be a time since 1970: RFC 3339 with a zone, as in "
        "2027-01-31T09:30:00Z, or epoch seconds or milliseconds",
    ),
]
Items = Annotated[list[Id], Field(max_length=limits.BASKET_ITEMS, fail_fast=True)]
Quantity = Annotated[float, Field(gt=0, le=limits.QUANTITY)]
Amount = Annotated[float, Field(ge=0, le=limits.AMOUNT)]
Currency = Annotated[
    str,
    first_of(
        _text(pattern=r"^[A-Z]{3}$"),
        _text(pattern=r"^[A-Za-z]{3}$", to_upper=True),
        otherwise="should be three letters, such as EUR",
    ),
]
