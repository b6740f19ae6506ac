"""A table's changes as Debezium writes them: in envelopes, or flattened to the row."""

import base64
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Final, NamedTuple

from pydantic_core import from_json

from boughtwith.service.mapping.formats import scalars
from boughtwith.service.mapping.formats.framing import Headers

INSERT: Final = "c"
DELETE: Final = "d"
TRUNCATE: Final = "t"
TOMBSTONE: Final = "tombstone"
EVENT: Final = "event"
"""Not a change: an ordinary record that is a part of an order, and takes nothing back."""
_OPERATIONS = (INSERT, "r", "u", DELETE, TRUNCATE)
_TABLE = ("db", "schema", "table")
_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_MOST_PLACES = 1_000
_UNAVAILABLE = "__debezium_unavailable_value"
"""Stands for a long value that an update has left as it was."""


class Change(NamedTuple):
    op: str | None
    """None where a flattened record doesn't say."""
    row: dict[str, Any]
    """A deleted row may have only its primary key, with 0 or "" in its other required columns."""
    envelope: Mapping[str, Any]
    before: dict[str, Any] | None = None
    """The row before an update, where the database logs that."""
    unavailable: frozenset[str] = frozenset()
    """The columns that the record leaves out."""

    @property
    def is_delete(self) -> bool:
        return self.op in (DELETE, TOMBSTONE)

    @property
    def table(self) -> str:
        """Several may share a topic. Only an envelope tells them apart."""
        source = self.envelope.get("source")
        return ".".join(str(source.get(it, "")) for it in _TABLE) if type(source) is dict else ""

    def record(self) -> dict[str, Any]:
        """What expressions see: the columns, both by themselves and inside the envelope."""
        before = self.row if self.is_delete else self.before
        return {**self.envelope, "before": before, "after": self.row, **self.row}


def unwrapped(value: Any) -> Any:
    """Without the schema that Kafka Connect's JSON may carry, and with its decimals as numbers."""
    return _typed(value["payload"], value["schema"]) if _has_schema(value) else value


def row_change(key: Any, value: Any, headers: Headers = (), is_row: bool = False) -> Change | None:
    """None unless something marks the decoded record as a table's, or `is_row` says so."""
    # An outbox's events have Debezium's headers too, but are no rows, and have plain keys.
    headers = headers if type(unwrapped(key)) is dict else ()
    is_row = is_row or is_marked(value, headers) or _is_named(key, ".Key")
    key, value = unwrapped(key), unwrapped(value)
    columns = key if type(key) is dict else {}
    if value is None:
        return Change(TOMBSTONE, _plain(columns), {}) if is_row and key is not None else None
    if not is_row or type(value) is not dict:
        return None
    if _is_envelope(value):
        op, envelope, before = value["op"], value, _parsed(value.get("before"))
        row = before if op == DELETE else _parsed(value.get("after"))
    else:
        op = DELETE if value.get("__deleted") in ("true", True) else value.get("__op")
        envelope, before, row = {}, None, value
    row = _plain(row if type(row) is dict else {})
    if op == DELETE:
        return Change(op, _plain(columns) | row, envelope)
    unavailable = frozenset(
        name for name, it in row.items() if it in (_UNAVAILABLE, [_UNAVAILABLE])
    )
    row |= dict.fromkeys(unavailable)
    return Change(op, row, envelope, _plain(before) if type(before) is dict else None, unavailable)


def is_marked(value: Any, headers: Headers = ()) -> bool:
    """Whether a decoded value, or its headers, show that Debezium wrote it."""
    if headers and any(name.startswith("__debezium.") for name, _ in headers):
        return True
    if _has_schema(value):
        return _is_named(value, ".Value") or is_marked(value["payload"])
    return type(value) is dict and ("__deleted" in value or "__op" in value or _is_envelope(value))


def _is_envelope(value: dict[str, Any]) -> bool:
    if (op := value.get("op")) == TRUNCATE and "source" in value:
        return True  # It has no row, and a converter may leave out nulls.
    return op in _OPERATIONS and ("after" in value or "before" in value)


def _has_schema(value: Any) -> bool:
    return type(value) is dict and "payload" in value and value.keys() == {"schema", "payload"}


def _is_named(value: Any, ending: str) -> bool:
    schema = value["schema"] if _has_schema(value) else None
    return type(schema) is dict and str(schema.get("name")).endswith(ending)


def _typed(value: Any, schema: Any) -> Any:
    """A value that doesn't fit its schema stays as it is."""
    with suppress(AttributeError, KeyError, TypeError, ValueError, OverflowError):
        if type(value) is dict:
            return value | {
                name: _typed(value[name], field)
                for field in schema["fields"]
                if value.get(name := field["field"]) is not None
            }
        if type(value) is list:
            return [_typed(entry, schema["items"]) for entry in value]
        if schema.get("name") == _DECIMAL:
            return _decimal(value, int(schema["parameters"]["scale"]))
    return value


def _plain(row: dict[str, Any]) -> dict[str, Any]:
    return {name: _column(value) for name, value in row.items()}


def _column(value: Any) -> Any:
    """A decimal whose column has no fixed scale carries its own."""
    if type(value) is dict and value.keys() == {"scale", "value"}:
        with suppress(TypeError, ValueError, OverflowError):
            return _decimal(value["value"], value["scale"])
    return _parsed(value)


def _parsed(value: Any) -> Any:
    """JSON columns come as text."""
    if type(value) is str and value.startswith(("[", "{")):
        with suppress(ValueError):
            return from_json(value)
    return value


def _decimal(digits: str, scale: int) -> Any:
    if not -_MOST_PLACES <= scale <= _MOST_PLACES:
        raise ValueError
    return scalars.decimal(base64.b64decode(digits, validate=True), scale)
