"""A company's orders in each format, written by Confluent's own serializers."""

import json

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

FORMATS = ("json", "avro", "protobuf", "json-schema")
MAPPING = """
[[source]]
topic = "{topic}"
type = "checkout"
where = "status == 'paid'"
order_id = "number"
time = "placed"
items = "lines[].sku"
"""
_LINE = [{"name": "sku", "type": "string"}, {"name": "quantity", "type": "int"}]
AVRO = {
    "type": "record",
    "name": "Order",
    "fields": [
        {"name": "number", "type": "string"},
        {"name": "status", "type": "string"},
        {"name": "placed", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {
            "name": "lines",
            "type": {"type": "array", "items": {"type": "record", "name": "Line", "fields": _LINE}},
        },
    ],
}
_PROTOBUF = """
name: "order.proto" syntax: "proto3"
message_type {
  name: "Line"
  field { name: "sku" number: 1 type: TYPE_STRING }
  field { name: "quantity" number: 2 type: TYPE_INT32 }
}
message_type {
  name: "Order"
  field { name: "number" number: 1 type: TYPE_STRING }
  field { name: "status" number: 2 type: TYPE_STRING }
  field { name: "placed" number: 3 type: TYPE_INT64 }
  field { name: "lines" number: 4 type: TYPE_MESSAGE type_name: "Line" label: LABEL_REPEATED }
}
"""


def order(number, items, placed_ms=1_700_000_000_000, status="paid"):
    lines = [{"sku": item, "quantity": 1} for item in items]
    return {"number": number, "status": status, "placed": placed_ms, "lines": lines}


def serialized(orders, format_name, registry_url, topic):
    """Each order's key and value."""
    context = SerializationContext(topic, MessageField.VALUE)
    keys = [one["number"].encode() for one in orders]
    with SchemaRegistryClient({"url": registry_url}) as client:
        if format_name == "json":
            values = [json.dumps(one).encode() for one in orders]
        elif format_name == "protobuf":
            pool = descriptor_pool.DescriptorPool()
            pool.Add(text_format.Parse(_PROTOBUF, descriptor_pb2.FileDescriptorProto()))
            message = message_factory.GetMessageClass(pool.FindMessageTypeByName("Order"))
            serialize = ProtobufSerializer(message, client)
            values = [serialize(message(**one), context) for one in orders]
        else:
            serialize = (
                AvroSerializer(client, json.dumps(AVRO))
                if format_name == "avro"
                else JSONSerializer(json.dumps({"title": "Order", "type": "object"}), client)
            )
            values = [serialize(one, context) for one in orders]
    return list(zip(keys, values, strict=True))
