"""How Confluent's serializers say which schema wrote a record.

A frame is a 0 and a 4-byte id, or a 1 and a 16-byte GUID. It stands before the payload, or in a
header. For Protobuf it goes on with the position of the message in its file.
"""

from uuid import UUID

KEY_HEADER, VALUE_HEADER = "__key_schema_id", "__value_schema_id"
_SIZES = {b"\0": 5, b"\1": 17}


def schema_named_in(data: bytes) -> bytes | None:
    """The frame's first part, if the data starts with a frame."""
    size = _SIZES.get(data[:1])
    return data[:size] if size and len(data) >= size else None


def path_of(schema: bytes) -> str:
    """Where the registry has it."""
    if schema[0]:
        return f"schemas/guids/{UUID(bytes=schema[1:])}"
    return f"schemas/ids/{int.from_bytes(schema[1:])}"


def why_not_json(value: bytes) -> str | None:
    """For a record in our own topic."""
    if not schema_named_in(value):
        return None
    return (
        "the record is Avro, Protobuf or JSON Schema, framed for a schema registry, and this topic "
        "takes plain JSON. Keep such records in another topic, and read it with "
        "BOUGHTWITH_KAFKA_MAPPING and BOUGHTWITH_SCHEMA_REGISTRY_URL"
    )
