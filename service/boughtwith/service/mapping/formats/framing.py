"""How Confluent's serializers say which schema wrote a record.

A frame is a 0 and a 4-byte id, or a 1 and a 16-byte GUID. It stands before the payload, or in a
header. For Protobuf it goes on with the position of the message in its file.
"""

from collections.abc import Sequence
from uuid import UUID

Headers = Sequence[tuple[str, bytes | None]]
KEY_HEADER, VALUE_HEADER = "__key_schema_id", "__value_schema_id"
_SIZES = {b"\0": 5, b"\1": 17}


class UnknownSchemaError(Exception):
    """The registry has no such schema."""


def unframed(data: bytes, headers: Headers, header: str) -> tuple[bytes, bytes] | None:
    """The frame's first part and all that follows it, if the data has a frame."""
    whole = ((dict(headers).get(header) if headers else None) or b"") + data
    size = _SIZES.get(whole[:1])
    # No id is negative. A registry's answer to one would look like an outage, and pause the topic.
    if not size or len(whole) < size or (not whole[0] and whole[1] >= 0x80):
        return None
    return whole[:size], whole[size:]


def path_of(schema: bytes) -> str:
    """Where the registry has it."""
    if schema[0]:
        return f"schemas/guids/{UUID(bytes=schema[1:])}"
    return f"schemas/ids/{int.from_bytes(schema[1:])}"


def why_not_json(value: bytes, headers: Headers) -> str | None:
    """For a record in our own topic."""
    if not unframed(value, headers, VALUE_HEADER):
        return None
    return (
        "the record is Avro, Protobuf or JSON Schema, framed for a schema registry, and this topic "
        "takes plain JSON. Keep such records in another topic, and read it with "
        "BOUGHTWITH_KAFKA_MAPPING and BOUGHTWITH_SCHEMA_REGISTRY_URL"
    )
