"""Avro, with times as epoch milliseconds, decimals as numbers, and UUIDs and bytes as text."""

import json
from collections.abc import Callable
from io import BytesIO
from typing import Any
from uuid import UUID

from fastavro import parse_schema, schemaless_reader
from fastavro.read import LOGICAL_READERS

from boughtwith.service.mapping.formats import scalars
from boughtwith.service.mapping.formats.registry import Schema

_OURS = "boughtwith-"
"""Starts the names of our own logical types, so that the library's stay as they are."""
_Convert = Callable[[Any, Any, Any], Any]
_BINARY: dict[str, _Convert] = {
    "decimal": lambda data, schema, _: scalars.decimal(data, schema.get("scale", 0)),
    "uuid": lambda data, *_: str(UUID(bytes=data)),
    "binary": lambda data, *_: scalars.binary(data),
}
_CONVERSIONS: dict[str, dict[str, _Convert]] = {
    "bytes": _BINARY,
    "fixed": _BINARY,
    "int": {"date": lambda days, *_: days * 86_400_000},
    "long": {
        "timestamp-micros": lambda count, *_: count / 10**3,
        "timestamp-nanos": lambda count, *_: count / 10**6,
    },
}


def reader(schema: Schema) -> Callable[[bytes], Any]:
    for kind, conversions in _CONVERSIONS.items():
        LOGICAL_READERS.update({f"{kind}-{_OURS}{name}": it for name, it in conversions.items()})
    named: dict[str, Any] = {}
    for text in schema.references.values():
        parse_schema(_plain(json.loads(text)), named)
    # Only a parsed record carries the types that it refers to, and a schema may be a union.
    field = {"name": "value", "type": json.loads(schema.text)}
    whole = parse_schema(_plain({"type": "record", "name": "_Whole", "fields": [field]}), named)

    def read(payload: bytes) -> Any:
        stream = BytesIO(payload)
        record: Any = schemaless_reader(stream, whole, None)
        if stream.tell() != len(payload):
            raise ValueError("another schema wrote it")
        return record["value"]

    return read


def _plain(schema: Any) -> Any:
    """With our logical types, and no defaults: reading needs none, and many are invalid."""
    if isinstance(schema, list):
        return list(map(_plain, schema))
    if not isinstance(schema, dict):
        return _plain({"type": schema}) if schema == "bytes" else schema
    plain = {key: value for key, value in schema.items() if key not in ("default", "logicalType")}
    for key in plain.keys() & {"items", "values"}:
        plain[key] = _plain(plain[key])
    if "fields" in plain:
        plain["fields"] = [{"name": f["name"], "type": _plain(f["type"])} for f in plain["fields"]]
    conversions = _CONVERSIONS.get(str(schema["type"]), {})
    for name in (str(schema.get("logicalType")).removeprefix("local-"), "binary"):
        if name in conversions:
            return {**plain, "logicalType": _OURS + name}
    return plain
