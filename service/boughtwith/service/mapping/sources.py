"""One `[[source]]` of a mapping file: which records it takes, and what it makes of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Final, get_args, get_origin

from jmespath.exceptions import JMESPathTypeError

from boughtwith.service.domain.catalog_updates import Update
from boughtwith.service.domain.events import EVENT_TYPES
from boughtwith.service.mapping.expressions import Expression, is_true

CATALOG: Final = "catalog"
KEY: Final = "_key"
"""The field under which an expression finds the record's key."""


def _fields_of(model: Any) -> list[str]:
    fields = (get_args(model)[0] if get_origin(model) else model).__annotations__
    return [name for name in fields if name != "type" and not name.startswith("_")]


FIELDS: Final = {
    **{name: _fields_of(kind.model) for name, kind in EVENT_TYPES.items()},
    CATALOG: _fields_of(Update),
}
"""What a source of each type may map."""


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

    def draft(self, record: Any, time: float | None) -> dict[str, Any] | None:
        """An event or an update that has yet to be checked, or None if `where` passes it over.

        `time` is for a record that gives none. Raises ValueError, which repeats no content.
        """
        name, draft = "where", {}
        try:
            if self.where and not is_true(self.where(record)):
                return None
            for name, find in self.fields.items():
                value = find(record)
                draft[name] = None if value == "" else value  # Protobuf has no null text
        except JMESPathTypeError as error:
            cause = f"{error.function_name}() takes {' or '.join(error.expected_types)}"
            raise ValueError(f"{name}: {cause}") from None
        except (TypeError, ValueError, OverflowError):
            raise ValueError(f"{name}: the expression does not fit the record's values") from None
        if self.type == CATALOG:
            return draft
        event = {name: value for name, value in draft.items() if value is not None}
        if self.type == "checkout" and not (event.get("items") or "cart_id" in event):
            raise ValueError("items: the expression found none")
        if time is not None:
            event.setdefault("time", time)
        event["type"] = self.type
        return event
