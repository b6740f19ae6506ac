"""One `[[source]]` of a mapping file: which records it takes, and what it makes of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Final, get_args, get_origin

from jmespath.exceptions import JMESPathTypeError

from boughtwith.service.domain.catalog_updates import Update
from boughtwith.service.domain.events import EVENT_TYPES
from boughtwith.service.mapping.expressions import Expression, is_true
from boughtwith.service.mapping.values import Returns

CATALOG: Final = "catalog"
KEY: Final = "_key"
"""The field under which an expression finds the record's key."""
LINE_FIELDS: Final = ("item", "quantity", "price")
"""What a checkout maps in place of `items`, where each record is one line of an order."""
_MISFITS = (TypeError, ValueError, OverflowError)


def _fields_of(model: Any) -> list[str]:
    fields = (get_args(model)[0] if get_origin(model) else model).__annotations__
    return [name for name in fields if name != "type" and not name.startswith("_")]


FIELDS: Final = {
    **{name: _fields_of(kind.model) for name, kind in EVENT_TYPES.items()},
    CATALOG: _fields_of(Update),
}
"""What a source of each type may map."""
FIELDS["checkout"] += LINE_FIELDS


@dataclass(frozen=True)
class Source:
    number: int
    """Its place in the file, from 1."""
    topic: str | None
    webhook: str | None
    type: str
    where: Expression | None
    fields: Mapping[str, Expression]
    reads_key: bool
    has_rows: bool = False
    """Its records are a table's rows, even if nothing marks them so."""
    adds_to_orders: bool = False
    """It adds items to carts that go by an order's id."""
    tested: frozenset[str] = frozenset()
    """The words in `where`."""

    @property
    def is_line(self) -> bool:
        return self.type == "checkout" and "item" in self.fields

    def draft(self, record: Any, time: float | None) -> dict[str, Any] | None:
        """An event or an update that has yet to be checked, or None for a record to pass over.

        `time` is for a record that gives none. Raises ValueError, which repeats no content.
        """
        if self.where and not self.takes(record):
            return None
        draft = self.values(record)
        if self.type == CATALOG:
            return draft
        if self.type == "checkout" and type(draft.get("items")) is Returns:
            return None
        event = {name: value for name, value in draft.items() if value is not None}
        if self.type == "checkout" and not (event.get("items") or "cart_id" in event):
            raise ValueError("items: the expression found none")
        if time is not None:
            event.setdefault("time", time)
        event["type"] = self.type
        return event

    def takes(self, record: Any) -> bool:
        try:
            return not self.where or is_true(self.where(record))
        except _MISFITS as error:
            raise _misfit("where", error) from None

    def values(self, record: Any, only: str | None = None) -> dict[str, Any]:
        values = {}
        for name, find in self.fields.items():
            if only is None or name == only:
                try:
                    value = find(record)
                except _MISFITS as error:
                    raise _misfit(name, error) from None
                values[name] = None if value == "" else value  # Protobuf has no null text
        return values


def _misfit(name: str, error: Exception) -> ValueError:
    if isinstance(error, JMESPathTypeError):
        cause = f"{error.function_name}() takes {' or '.join(error.expected_types)}"
        return ValueError(f"{name}: {cause}")
    return ValueError(f"{name}: the expression does not fit the record's values")
