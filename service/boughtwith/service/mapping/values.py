"""Values as companies have them, brought into the forms that events take.

What can't be brought into form stays as it is, so that the event's own check names the fault.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from boughtwith.service.domain import limits

_LAST_MILLISECOND = 1e14
"""As milliseconds this is the year 5138, and as microseconds 1973."""
_LAST_DAY = 10**5
"""Debezium gives a date as days since 1970."""
_EXACT = 2**53
_DIGITS_OF_A_DATE = len("20270131")


class Returns(list[Any]):
    """The purchases of a credit note: none, though nothing is wrong with it or its mapping."""


def as_time(value: Any) -> Any:
    """Events take seconds and milliseconds. 0 is what Protobuf has for no time.

    >>> as_time(1_800_000_000_000_000), as_time("2027-01-15 08:00:00"), as_time(0)
    (1800000000000.0, 1800000000.0, None)
    """
    if type(value) is str:
        with suppress(ValueError):
            if value.isdecimal() and len(value) > _DIGITS_OF_A_DATE:
                return as_time(int(value))
            moment = datetime.fromisoformat(value)
            return as_time(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    elif type(value) in (int, float) and _LAST_MILLISECOND <= value < _LAST_MILLISECOND * 10**6:
        return value / (10**3 if value < _LAST_MILLISECOND * 10**3 else 10**6)
    elif type(value) is int and 0 < value < _LAST_DAY:
        return value * 86_400
    return value or None


def as_id(value: Any) -> Any:
    """A whole number may come as a double, or as a decimal with places."""
    is_whole = type(value) is float and value.is_integer() and abs(value) < _EXACT
    return int(value) if is_whole else value


def as_lines(entries: Any) -> Any:
    """As in files, a line with no item, or a quantity of 0 or less, is no purchase."""
    if type(entries) is not list:
        return entries
    lines = [
        line
        for entry in entries
        if (line := entry if type(entry) is str else _line(entry)) is not None and line != ""
    ]
    return Returns() if not lines and any(map(_is_return, entries)) else lines


def as_ids(entries: Any) -> Any:
    if type(lines := as_lines(entries)) is not list:
        return lines
    return [line.get("item", line) if type(line) is dict else line for line in lines]


def _line(entry: Any) -> Any:
    if type(entry) is not dict or "item" not in entry:
        return as_id(entry)
    item, quantity = entry["item"], _number(entry.get("quantity"))
    if item is None or item == "" or (quantity is not None and quantity <= 0):
        return None
    # What only the results need must never cost an order.
    price = _number(entry.get("price"))
    if price is None or not 0 <= price <= limits.AMOUNT or not (quantity or 1) <= limits.QUANTITY:
        return as_id(item)
    return {"item": as_id(item), "quantity": quantity, "price": price}


def _is_return(entry: Any) -> bool:
    return type(entry) is dict and (_number(entry.get("quantity")) or 0) < 0


def _number(value: Any) -> Any:
    if type(value) is str:
        with suppress(ValueError):
            return float(value)
    return value if type(value) in (int, float) else None


def conversion(event_type: str, field: str) -> Callable[[Any], Any] | None:
    if field == "items":
        return as_lines if event_type == "checkout" else as_ids
    if field in ("time", "updated_at"):
        return as_time
    return as_id if field.endswith("_id") or field in ("id", "item", "category", "parent") else None
