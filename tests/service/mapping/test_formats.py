"""Records are written by Confluent's own serializers."""

import json
import sys
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from uuid import UUID

import pytest
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pool, text_format, timestamp_pb2, wrappers_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message_factory import GetMessageClass
from google.type import money_pb2

from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import PermanentError, UnavailableError
from boughtwith.service.mapping.formats.decoder import Decoder, UnreadableError
from boughtwith.service.mapping.formats.framing import why_not_json
from boughtwith.service.mapping.formats.registry import Registry as Client
from tests.servers.registry import Registry
from tests.service.pipeline import Pipeline

MOMENT, MILLISECONDS = datetime(2023, 11, 14, 22, 13, 20, 500_000, UTC), 1_700_000_000_500
LINE_PROTO = """
name: "shop/line.proto" package: "shop" syntax: "proto3"
dependency: ["google/type/money.proto", "%s"]
message_type { name: "Line"
  field { name: "product_id" number: 1 type: TYPE_INT64 }
  field { name: "price" number: 2 type_name: ".confluent.type.Decimal" }
  field { name: "tax" number: 3 type_name: ".google.type.Money" } }
"""
ORDER_PROTO = """
name: "shop/order.proto" package: "shop" syntax: "proto3"
dependency: ["shop/line.proto", "google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto"]
enum_type { name: "Status" value { name: "OPEN" number: 0 } value { name: "PAID" number: 1 } }
message_type { name: "Ping" field { name: "order_id" number: 1 type: TYPE_STRING } }
message_type { name: "Events" nested_type { name: "Other" } nested_type { name: "Order"
  field { name: "order_id" number: 1 type: TYPE_UINT64 }
  field { name: "status" number: 2 type_name: ".shop.Status" }
  field { name: "placed_at" number: 3 type_name: ".google.protobuf.Timestamp" }
  field { name: "lines" number: 4 label: LABEL_REPEATED type_name: ".shop.Line" }
  field { name: "coupon" number: 5 type_name: ".google.protobuf.StringValue" }
  field { name: "tags" number: 6 label: LABEL_REPEATED type_name: "TagsEntry" }
  nested_type { name: "TagsEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_STRING }
    field { name: "value" number: 2 type: TYPE_INT32 } } } }
"""


@cache
def messages():
    pool = descriptor_pool.Default()
    assert all((money_pb2, timestamp_pb2, wrappers_pb2))  # Importing put them in the pool.
    for text in (LINE_PROTO % decimal_pb2.DESCRIPTOR.name, ORDER_PROTO):
        pool.AddSerializedFile(text_format.Parse(text, FileDescriptorProto()).SerializeToString())
    names = "shop.Events.Order", "shop.Ping"
    return [GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]


def record_of(name="Order", **fields):
    fields = [{"name": field, "type": kind} for field, kind in fields.items()]
    return json.dumps({"type": "record", "name": name, "fields": fields})


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


def written(serializer, value):
    """The record's value and headers."""
    context = SerializationContext("orders", "value", [])
    return serializer(value, context), context.headers


@pytest.fixture
def registry():
    with Registry(login="key:s/cr@t") as started:
        yield started


@pytest.fixture
def client(registry):
    login = {"basic.auth.user.info": "key:s/cr@t"}
    with SchemaRegistryClient({"url": registry.url, **login}) as opened:
        yield opened


@pytest.fixture
def decoder(registry):
    with closing(Decoder(Client(registry.url.replace("//", "//key:s%2Fcr%40t@")))) as opened:
        yield opened


@pytest.fixture(params=["prefix", "header"])
def conf(request):
    return (
        {"schema.id.serializer": header_schema_id_serializer} if request.param == "header" else {}
    )


@pytest.fixture
def avro(client):
    return written(AvroSerializer(client, record_of(id="long")), {"id": 7})[0]


def test_avros_logical_types_become_plain_values(client, decoder, conf):
    uuid, big = UUID(int=5), 10**30 + 1
    kinds = {
        "millis": (logical("long", "timestamp-millis"), MOMENT, MILLISECONDS),
        "micros": (["null", logical("long", "timestamp-micros")], MOMENT, MILLISECONDS),
        "day": (logical("int", "date"), date(2023, 11, 14), 1_699_920_000_000),
        "price": (logical("bytes", "decimal", precision=9, scale=2), Decimal("-3.50"), -3.5),
        "number": (logical("bytes", "decimal", precision=38, scale=0), Decimal(big), big),
        "uuid": (logical("string", "uuid"), uuid, str(uuid)),
        "raw": ({"type": "array", "items": "bytes"}, [b"\xff"], ["/w=="]),
        "status": ({"type": "enum", "name": "Status", "symbols": ["PAID"]}, "PAID", "PAID"),
    }
    types, sent, expected = ({name: its[at] for name, its in kinds.items()} for at in range(3))
    serializer = AvroSerializer(client, record_of(**types), conf=conf)
    assert decoder.value(*written(serializer, sent)) == expected


def test_avro_follows_references_also_from_a_union(client, decoder):
    client.register_schema("a/line", Schema(record_of("Line", sku="string"), "AVRO"))
    order = record_of(lines={"type": "array", "items": "Line"})
    client.register_schema("order", Schema(order, "AVRO", [SchemaReference("Line", "a/line", 1)]))
    union = Schema('["Order"]', "AVRO", [SchemaReference("Order", "order", 1)])
    value = {"lines": [{"sku": "tea"}]}
    assert decoder.value(*written(AvroSerializer(client, union), value)) == value


def test_protobuf_has_the_names_of_its_proto_file(client, decoder, conf):
    order, ping = messages()
    line = {
        "product_id": 2**60 + 1,
        "price": {"value": b"\x01\x5e", "scale": 2},
        "tax": {"currency_code": "EUR", "units": 1, "nanos": 500_000_000},
    }
    full = order(order_id=7, status="PAID", lines=[line], coupon={"value": "X"}, tags={"a": 1})
    full.placed_at.FromDatetime(MOMENT)
    serializer = ProtobufSerializer(order, client, conf)
    assert decoder.value(*written(serializer, full)) == {
        "order_id": 7,
        "status": "PAID",
        "placed_at": MILLISECONDS,
        "lines": [line | {"price": 3.5, "tax": line["tax"] | {"amount": 1.5}}],
        "coupon": "X",
        "tags": {"a": 1},
    }
    empty = decoder.value(*written(serializer, order()))
    assert list(empty.values()) == [0, "OPEN", None, [], None, {}]
    sent = written(ProtobufSerializer(ping, client, conf), ping(order_id="a"))
    assert decoder.value(*sent) == {"order_id": "a"}


def test_a_registry_may_give_proto_text(registry, decoder):
    def register(name, text, *references):
        schema = {"schema": f'syntax = "proto3"; {text}', "schemaType": "PROTOBUF"}
        needed = [{"name": it, "subject": it, "version": 1} for it in references]
        return registry.register(name, schema | {"references": needed})["id"].to_bytes(5) + b"\0"

    imports = 'import "google/protobuf/timestamp.proto"; import "a/line.proto";'
    register("a/line.proto", "message Line { string sku = 1; }")
    text = imports + "message Order { repeated Line lines = 1; google.protobuf.Timestamp at = 2; }"
    record = register("order", text, "a/line.proto") + b"\x0a\x05\x0a\x03tea\x12\x02\x08\x01"
    assert decoder.value(record) == {"lines": [{"sku": "tea"}], "at": 1000}
    text = """import "confluent/meta.proto"; import "confluent/type/decimal.proto";
        message Sale { confluent.type.Decimal total = 1 [(confluent.field_meta) = {
            params: [{key: "scale", value: "1"}], tags: ["money"]}]; }"""
    assert decoder.value(register("sale", text) + b"\x0a\x05\x0a\x01\x23\x18\x01") == {"total": 3.5}
    with pytest.raises(PermanentError, match=r"line 1.*Lime"):
        decoder.value(register("broken", "message Order { Lime line = 1; }"))


def test_formats_and_versions_mix_and_each_schema_is_fetched_once(registry, client, decoder, conf):
    old, new = {"id": 1}, {"note": "x", "id": 1}
    records = [
        written(AvroSerializer(client, record_of(id="int"), conf=conf), old),
        written(AvroSerializer(client, record_of(note="string", id="long"), conf=conf), new),
        written(JSONSerializer('{"title": "Order", "type": "object"}', client, conf=conf), new),
        (json.dumps(old).encode(), [("trace", None)]),
    ]
    registry.requests.clear()
    assert [decoder.value(*record) for record in records * 2] == [old, new, new, old] * 2
    assert len(registry.requests) == 3


@pytest.mark.parametrize("status", [401, 403, 404, 429, 500, 503, 200, None])
def test_a_registry_that_fails_is_no_fault_of_the_record(registry, decoder, avro, status):
    registry.status = status
    if status is None:
        registry.stop()
    with pytest.raises(UnavailableError, match="schema registry at http") as away:
        decoder.value(avro)
    assert "key" not in str(away.value)
    registry.status = None
    if status is None:
        registry.start()
    assert decoder.value(avro) == {"id": 7}


def test_damaged_records_are_unreadable(decoder, avro):
    for data, cause in [
        (avro[:-1], "not Avro"),
        (avro + b"more", "not Avro"),
        (b"\0\0\0\0\x63{}", "has no schemas/ids/99"),
        (b"\0\xff\0\0\0{}", "neither JSON nor framed"),
        (b"\0\0", "neither JSON nor framed"),
        (b"", "neither JSON nor framed"),
    ]:
        with pytest.raises(UnreadableError, match=cause):
            decoder.value(data)


def test_without_a_registry_the_cause_is_named(avro):
    with pytest.raises(UnreadableError, match="BOUGHTWITH_SCHEMA_REGISTRY_URL is not set"):
        Decoder().value(avro)


def test_without_the_extra_the_cause_is_named(decoder, avro, monkeypatch):
    monkeypatch.delitem(sys.modules, "boughtwith.service.mapping.formats.avro", raising=False)
    monkeypatch.setitem(sys.modules, "fastavro", None)
    with pytest.raises(PermanentError, match=r"Avro, which needs: .*boughtwith\[registry\]"):
        decoder.value(avro)


def test_a_framed_record_in_our_own_topic_says_what_to_do(avro):
    pipeline = Pipeline()
    pipeline.send(avro)
    [letter] = pipeline.dead_letters
    assert "BOUGHTWITH_KAFKA_MAPPING" in letter.detail
    assert why_not_json(avro[5:], [("__value_schema_id", avro[:5])]) == letter.detail


def test_a_record_past_the_limit_is_unreadable():
    text = b'"%b"' % (b"x" * (limits.MAPPED_RECORD_BYTES - 2))
    assert len(Decoder().value(text)) == limits.MAPPED_RECORD_BYTES - 2
    for read in (Decoder().value, Decoder().key):
        with pytest.raises(UnreadableError, match="may have 16,777,216 bytes"):
            read(text + b" ")


@pytest.mark.parametrize(
    ("limit", "enough", "too_little", "cause"),
    [
        ("SCHEMA_REFERENCES", 2, 1, "to 1 others"),
        ("SCHEMA_BYTES", 4_000, 2_500, "over 2,500"),
    ],
)
def test_a_schema_past_a_limit_is_refused(
    registry, decoder, monkeypatch, limit, enough, too_little, cause
):
    needed = []
    for name in "ABC":  # Each refers to the one before.
        text = json.dumps({"type": "enum", "name": name, "symbols": ["x"], "doc": "d" * 900})
        number = registry.register(name, {"schema": text, "references": needed})["id"]
        needed = [{"name": name, "subject": name, "version": 1}]
    record = number.to_bytes(5) + b"\0"
    monkeypatch.setattr(limits, limit, too_little)
    with pytest.raises(PermanentError, match=cause):
        decoder.value(record)
    monkeypatch.setattr(limits, limit, enough)
    assert decoder.value(record) == "x"
