"""Protobuf, with fields and enum values under their names in the .proto file."""

from collections.abc import Callable
from functools import cache
from io import BytesIO
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass

from boughtwith.service.mapping.formats import scalars
from boughtwith.service.mapping.formats.proto_files import load_files
from boughtwith.service.mapping.formats.registry import Schema

_Convert = Callable[[Any], Any]
_WRAPPERS = "google/protobuf/wrappers.proto"
_WELL_KNOWN: dict[str, _Convert] = {
    "google.protobuf.Timestamp": lambda time: time.seconds * 1000 + time.nanos / 10**6,
    "google.protobuf.Struct": MessageToDict,
    "google.protobuf.Value": MessageToDict,
    "google.protobuf.ListValue": MessageToDict,
    "google.type.Money": lambda money: {
        **_plain_fields(money),
        "amount": money.units + money.nanos / 10**9,
    },
    "confluent.type.Decimal": lambda number: scalars.decimal(number.value, number.scale),
}


def reader(schema: Schema) -> Callable[[bytes], Any]:
    *_, file = files = load_files(schema)
    pool = DescriptorPool()
    for one in files:
        pool.AddSerializedFile(one.SerializeToString())

    @cache
    def message_class(indexes: tuple[int, ...]) -> Any:
        names, messages = [file.package], file.message_type
        for index in indexes:
            names.append(messages[index].name)
            messages = messages[index].nested_type
        return GetMessageClass(pool.FindMessageTypeByName(".".join(filter(None, names))))

    def read(payload: bytes) -> Any:
        stream = BytesIO(payload)
        indexes = tuple(_varint(stream) for _ in range(_varint(stream))) or (0,)
        message = message_class(indexes).FromString(stream.read())
        return _for_message(message.DESCRIPTOR)(message)

    return read


def _varint(stream: BytesIO) -> int:
    """Zigzag encoded, and never negative here."""
    number = 0
    for shift in range(0, 35, 7):
        byte = stream.read(1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number >> 1


def _for_message(descriptor: Any) -> _Convert:
    if descriptor.file.name == _WRAPPERS:
        return lambda wrapper: _plain_fields(wrapper)["value"]
    return _WELL_KNOWN.get(descriptor.full_name, _plain_fields)


def _plain_fields(message: Any) -> dict[str, Any]:
    """A field that is not set is None if the message can tell, and else has its default."""
    plain: dict[str, Any] = {}
    for name, has_presence, convert in _fields_of(message.DESCRIPTOR):
        if has_presence and not message.HasField(name):
            plain[name] = None
        else:
            value = getattr(message, name)
            plain[name] = convert(value) if convert else value
    return plain


@cache
def _fields_of(descriptor: Any) -> list[tuple[str, bool, _Convert | None]]:
    return [
        (field.name, field.has_presence and not field.has_default_value, _for_field(field))
        for field in descriptor.fields
    ]


def _for_field(field: Any) -> _Convert | None:
    if (entry := field.message_type) and entry.GetOptions().map_entry:
        each = _for_value(entry.fields_by_name["value"]) or (lambda value: value)
        return lambda pairs: {str(key): each(pairs[key]) for key in sorted(pairs)}
    convert = _for_value(field)
    if not field.is_repeated:
        return convert
    return (lambda values: list(map(convert, values))) if convert else list


def _for_value(field: Any) -> _Convert | None:
    if field.message_type:
        return _for_message(field.message_type)
    if field.enum_type:
        names = {value.number: value.name for value in reversed(field.enum_type.values)}
        return lambda number: names.get(number, number)
    return scalars.binary if field.type == FieldDescriptor.TYPE_BYTES else None
