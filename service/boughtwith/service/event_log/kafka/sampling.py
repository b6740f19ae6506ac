"""Reads a topic's newest records. It joins no group and commits nothing."""

import time
from contextlib import closing

from kafka import TopicPartition

from boughtwith.miner.errors import InputError
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.event_log.interface import Record
from boughtwith.service.event_log.kafka.clients import RecordConsumer, as_unavailable, connect
from boughtwith.service.settings import Settings

_PATIENCE_SECONDS = 30


def sample_topic(settings: Settings, topic: str, count: int) -> list[Record]:
    """About `count` records, shared between the partitions, each in order."""
    config = {
        "group_id": None,
        "enable_auto_commit": False,
        "allow_auto_create_topics": False,
        "auto_offset_reset": "earliest",
        "isolation_level": "read_committed",
        "fetch_max_wait_ms": 100,
    }
    with as_unavailable(settings), closing(connect(RecordConsumer, settings, **config)) as consumer:
        if topic not in consumer.topics():
            raise InputError(
                f"Kafka at {settings.kafka_brokers} has no topic {topic}, or we may not read it."
            )
        partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
        starts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
        if not (unread := [one for one in partitions if starts[one] < ends[one]]):
            return []
        consumer.assign(unread)
        for one in unread:
            # With two at least, since a transaction's marker takes an offset too.
            consumer.seek(one, max(starts[one], ends[one] - max(count // len(unread), 2)))
        records: dict[TopicPartition, list[Record]] = {one: [] for one in sorted(unread)}
        seconds = settings.stretched(_PATIENCE_SECONDS)
        deadline = time.monotonic() + seconds
        while any(consumer.position(one) < ends[one] for one in unread):
            if time.monotonic() > deadline:
                raise UnavailableError(f"Reading {topic} took over {seconds:g} s.")
            for one, its in consumer.poll(200).items():
                records[one] += [record for record in its if record.offset < ends[one]]
        return [record for its in records.values() for record in its]
