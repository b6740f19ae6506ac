"""A company's Avro orders to our Kafka topic with one mapper, against a loop that only decodes."""

import io
import os
import tempfile
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import fastavro
from kafka import KafkaConsumer, KafkaProducer

from boughtwith.service import wiring
from boughtwith.service.event_log import open_log
from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store
from tests.bench import report
from tests.bench.ingest import in_new_process, stopwatch
from tests.bench.shops import shop
from tests.serializers import AVRO, MAPPING, order, serialized
from tests.servers.kafka import KafkaServer, create_topic
from tests.servers.redis import RedisServer
from tests.servers.registry import Registry

ORDERS = 100_000
ROUNDS = 2
TOPIC = "orders"
TARGET = 20_000


def on_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def bare_loop(settings):
    on_one_core()
    schema, read = fastavro.parse_schema(AVRO), 0
    options = {"auto_offset_reset": "earliest", "metrics_enabled": False}
    with closing(KafkaConsumer(TOPIC, bootstrap_servers=settings.kafka_brokers, **options)) as ours:
        while read < ORDERS:
            if not read:
                start, used = time.perf_counter(), time.process_time()
            for records in ours.poll(1_000).values():
                read += len(records)
                for record in records:
                    fastavro.schemaless_reader(io.BytesIO(record.value[5:]), schema)
        return time.perf_counter() - start, time.process_time() - used


def our_mapper(settings):
    on_one_core()
    return stopwatch(wiring.map_topics, settings, ORDERS)


def time_ours(settings):
    seconds = in_new_process(our_mapper, settings)
    with closing(Store(settings)) as store, closing(open_log(settings, store)) as log:
        assert sum(log.end_offsets().values()) == ORDERS
    return seconds


def main():
    baskets = shop(ORDERS, products=50_000)
    orders = [
        order(f"order-{number}", [baskets.ids[code] for code in baskets.items[start:end]])
        for number, (start, end) in enumerate(pairwise(baskets.offsets))
    ]
    lines = len(baskets.items) / ORDERS
    report.heading(f"Mapped Avro: {ORDERS:,} orders of {lines:.1f} lines, on one core")
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder, "redis")) as redis,
        KafkaServer(Path(folder, "kafka")) as kafka,
        Registry() as registry,
    ):
        create_topic(kafka.brokers, TOPIC, partitions=4)
        with closing(KafkaProducer(bootstrap_servers=kafka.brokers, linger_ms=20)) as producer:
            for key, value in serialized(orders, "avro", registry.url, TOPIC):
                producer.send(TOPIC, value, key)
        (mapping := Path(folder, "mapping.toml")).write_text(MAPPING.format(topic=TOPIC))
        servers = {"redis_url": redis.url, "kafka_brokers": kafka.brokers}
        runs = [
            Settings(
                namespace=f"round-{number}",
                kafka_mapping=mapping,
                schema_registry_url=registry.url,
                **servers,
            )
            for number in range(ROUNDS)
        ]
        rounds = [(*in_new_process(bare_loop, run), *time_ours(run)) for run in runs]
    bare, bare_cpu, ours, our_cpu = (ORDERS / min(one) for one in zip(*rounds, strict=True))
    rates = "{:,.0f} orders/s, {:,.0f} a second of CPU".format
    report.figure("kafka-python and fastavro, only decoding", rates(bare, bare_cpu))
    report.figure("boughtwith, up to Kafka's confirmation", rates(ours, our_cpu))
    report.ratio("against the bare loop", ours / bare)
    report.ratio(f"against {TARGET:,} orders/s", ours / TARGET, at_least=1)


if __name__ == "__main__":
    main()
