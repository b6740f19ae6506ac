"""Kafka to stored baskets with one consumer, against a bare poll loop and Quix Streams."""

import json
import multiprocessing
import random
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from kafka import KafkaConsumer
from pydantic_core import from_json, to_json

from boughtwith.service import wiring
from boughtwith.service.domain import limits, orders
from boughtwith.service.event_log.kafka.log import KafkaLog
from boughtwith.service.event_log.kafka.reader import KafkaReader
from boughtwith.service.programs import cache_folder
from boughtwith.service.settings import Settings
from boughtwith.service.store.connection import Store
from boughtwith.service.store.partitions import partition_numbers
from tests.bench import report
from tests.bench.shops import shop
from tests.servers.kafka import KafkaServer
from tests.servers.redis import RedisServer

QUIX = "quixstreams==3.28.1"
EVENTS = 300_000
SPAN_SECONDS = 7_200
ROUNDS = 2


def shopping(count):
    """Events in time order, and the baskets that they come to. One cart in five is left open."""
    rng, carts = random.Random(0), shop(count // 8, products=50_000)
    opening = time.time() - 2 * SPAN_SECONDS
    events, baskets = [], {}
    for number, (start, end) in enumerate(pairwise(carts.offsets)):
        items = [carts.ids[code] for code in carts.items[start:end]]
        steps = [{"type": "item_added", "item": item, "quantity": 1} for item in items]
        if len(items) > 1 and rng.random() < 0.4:
            steps.append({"type": "item_removed", "item": items.pop(rng.randrange(len(items)))})
        if len(events) + len(steps) >= count:
            steps = steps[: count - len(events)]
        elif rng.random() < 0.8:
            steps.append({"type": "checkout", "order_id": f"order-{number}"})
            baskets[f"order-{number}"] = sorted(items)
        moment = opening + rng.uniform(0, SPAN_SECONDS)
        for step in steps:
            moment += 0.5 + rng.expovariate(1 / 20)
            events.append({**step, "cart_id": f"cart-{number}", "time": round(moment, 3)})
    return sorted(events, key=lambda event: event["time"]), baskets


def bare_loop(settings):
    consumer = KafkaConsumer(
        settings.kafka_topic,
        bootstrap_servers=settings.kafka_brokers,
        auto_offset_reset="earliest",
        metrics_enabled=False,
    )
    read = 0
    with closing(consumer):
        while read < EVENTS:
            if not read:
                start = time.perf_counter()
            for records in consumer.poll(1_000).values():
                read += len(records)
                for record in records:
                    from_json(record.value)
        return time.perf_counter() - start


def stopwatch(role, settings, count):
    """The seconds, and those of CPU, from a role's first record until it acknowledges its last."""
    stop, stored, marks = threading.Event(), {}, {}
    poll, acknowledge = KafkaReader.poll, KafkaReader.acknowledge

    def timed_poll(reader):
        asked_at = time.perf_counter(), time.process_time()
        batches = poll(reader)
        if any(batch.records for batch in batches):
            marks.setdefault("start", asked_at)
        return batches

    def timed_acknowledge(reader, partition, offset):
        acknowledge(reader, partition, offset)
        stored[partition] = offset
        if sum(stored.values()) == count:
            marks.setdefault("end", (time.perf_counter(), time.process_time()))
            stop.set()

    with patch.multiple(KafkaReader, poll=timed_poll, acknowledge=timed_acknowledge):
        role(settings, stop)
    return [end - start for start, end in zip(marks["start"], marks["end"], strict=True)]


def our_consumer(settings):
    return stopwatch(wiring.consume, settings, EVENTS)[0]


def in_new_process(function, settings):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, settings).result()


def time_ours(settings, expected):
    seconds = in_new_process(our_consumer, settings)
    with closing(Store(settings)) as store:
        keys = [store.keys.partition(number).baskets for number in partition_numbers(store)]
        chunks = [entry for key in keys for entry in store.call("XRANGE", key, "-", "+")]
    rows = (orders.unpack(chunk).select("order", "items").rows() for _, (_, chunk) in chunks)
    assert dict(row for chunk in rows for row in chunk) == expected
    return seconds


def time_quix(settings, expected):
    key, url = f"quix-{settings.namespace}", settings.redis_url.get_secret_value()
    app = [quix_python(), "-P", Path(__file__).with_name("ingest_quix.py")]
    arguments = [settings.kafka_brokers, settings.kafka_topic, url, key, str(len(expected))]
    seconds = float(subprocess.check_output([*app, *arguments], timeout=120))
    with closing(Store(settings)) as store:
        stored = {order.decode(): json.loads(items) for order, items in store.scan_hash(key)}
    assert stored == expected
    return seconds


def quix_python():
    """Quix Streams needs an older pydantic than ours, so it gets its own environment, once."""
    folder = cache_folder() / "bench" / QUIX.replace("==", "-")
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", QUIX, "redis"], check=True)
        ready.touch()
    return python


def main():
    report.heading(f"Kafka to stored baskets: {EVENTS:,} events on four partitions, one consumer")
    events, expected = shopping(EVENTS)
    records = [(event["cart_id"], to_json(event)) for event in events]
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder, "redis")) as redis,
        KafkaServer(Path(folder, "kafka")) as kafka,
    ):
        shared = {"redis_url": redis.url, "kafka_brokers": kafka.brokers, "kafka_topic": "events"}
        runs = [Settings(namespace=f"round-{number}", **shared) for number in range(ROUNDS)]
        with closing(Store(runs[0])) as store, closing(KafkaLog(runs[0], store)) as log:
            for start in range(0, EVENTS, limits.BATCH_EVENTS):
                log.append(records[start : start + limits.BATCH_EVENTS])
        rounds = [
            (in_new_process(bare_loop, run), time_quix(run, expected), time_ours(run, expected))
            for run in runs
        ]
    bare, quix, ours = (EVENTS / min(seconds) for seconds in zip(*rounds, strict=True))
    report.figure("kafka-python, only parsing the JSON", f"{bare:,.0f} events/s")
    report.figure("Quix Streams", f"{quix:,.0f} events/s")
    report.figure("boughtwith", f"{ours:,.0f} events/s")
    report.ratio("against the bare loop", ours / bare, at_least=0.5)
    report.ratio("against Quix Streams", ours / quix, at_least=2)


if __name__ == "__main__":
    main()
