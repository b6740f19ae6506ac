"""Records that Debezium wrote for before.sql and changes.sql, in four forms.

`python -m tests.service.mapping.debezium_records` captures them anew.
"""

import gzip
import json
import re
import time
from pathlib import Path
from typing import NamedTuple

from kafka import KafkaConsumer, TopicPartition

from tests.servers.debezium import FLATTENED, WITHOUT_SCHEMAS, DebeziumServer
from tests.servers.postgres import PostgresServer
from tests.servers.process import START_SECONDS

FOLDER = Path(__file__).parent
SAVED = FOLDER / "records.json.gz"
FORMS = {
    "schemas": {"skipped.operations": "none"},
    "bare": WITHOUT_SCHEMAS,
    "flat": FLATTENED,
    "rewritten": WITHOUT_SCHEMAS
    | FLATTENED
    | {"transforms.flatten.delete.tombstone.handling.mode": "rewrite"}
    | {"decimal.handling.mode": "string", "extended.headers.enabled": "false"},
}


class Captured(NamedTuple):
    form: str
    table: str
    partition: int
    timestamp: int
    key: str | None
    value: str | None
    headers: list[str]


def saved() -> list[Captured]:
    return list(map(Captured._make, json.loads(gzip.decompress(SAVED.read_bytes()))))


def capture(folder: Path, brokers: str) -> list[Captured]:
    """Each topic's records in the order of their partitions and offsets."""
    with PostgresServer() as database, KafkaConsumer(bootstrap_servers=brokers) as consumer:
        database.execute((FOLDER / "before.sql").read_text())
        with DebeziumServer(folder, brokers, database, FORMS) as debezium:
            database.execute((FOLDER / "changes.sql").read_text())
            deadline = time.monotonic() + START_SECONDS
            while not {f"{form}.public.done" for form in FORMS} <= consumer.topics():
                assert time.monotonic() < deadline
                time.sleep(0.2)
            debezium.process.terminate()  # Its producers first send what they still hold.
            debezium.process.wait()
        topics = [name for name in consumer.topics() if re.match(r"\w+\.public\.(?!done)", name)]
        places = [TopicPartition(topic, number) for topic in topics for number in range(3)]
        consumer.assign(places)
        consumer.seek_to_beginning()
        records, count = [], sum(consumer.end_offsets(places).values())
        while len(records) < count:
            records += [one for some in consumer.poll(1000).values() for one in some]
    return [
        Captured(
            one.topic.split(".")[0],
            one.topic.split(".")[2],
            one.partition,
            one.timestamp,
            one.key and one.key.decode(),
            one.value and one.value.decode(),
            [name for name, _ in one.headers],
        )
        for one in sorted(records, key=lambda one: (one.topic, one.partition, one.offset))
    ]
