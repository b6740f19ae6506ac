"""Hands the producer whole batches, which takes a fraction of the time of `send` for each record.

Like clients.py, this touches the library's internals. Retries and idempotence stay the library's.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from kafka import TopicPartition
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.memory_records import MemoryRecordsBuilder


class Delivery:
    """A record's link to its batch's result."""

    __slots__ = ("result",)

    def __init__(self, result: Any) -> None:
        self.result = result

    def rebind(self, result: Any, _index: int) -> None:
        """The library calls this when it splits a batch that the broker found too large."""
        self.result = result

    def raise_any_failure(self) -> None:
        if (failure_of := self.result.value[2]) is not None:
            raise failure_of(0)


def send_batches(
    producer: Any, topic: str, by_partition: Mapping[int, Sequence[tuple[bytes, bytes]]]
) -> list[Delivery]:
    """Each partition's keys and values are sent in order."""
    if producer._metadata.partitions_for_topic(topic) is None:
        producer._wait_on_metadata(topic, producer.config["max_block_ms"])
    accumulator, deliveries = producer._accumulator, []
    for partition, records in by_partition.items():
        where = TopicPartition(topic, partition)
        for batch in _batches(accumulator.config, where, records):
            deliveries += batch._record_futures
            with accumulator._tp_lock(where):
                if accumulator._closed:
                    raise ConnectionError("the connection was closed")
                accumulator._incomplete.add(batch)
                accumulator._batches[where].append(batch)
        producer._sender.wakeup()
    return deliveries


def _batches(
    config: Mapping[str, Any], where: Any, records: Sequence[tuple[bytes, bytes]]
) -> list[Any]:
    now_ms, batches = int(time.time() * 1000), []
    builder: Any = None
    for key, value in records:
        if builder is None or builder.append(now_ms, key, value, ()) is None:
            builder = MemoryRecordsBuilder(
                config["message_version"], config["compression_attrs"], config["batch_size"]
            )
            builder.append(now_ms, key, value, ())
            batches.append(ProducerBatch(where, builder))
    for batch in batches:
        batch._record_futures = [Delivery(batch.produce_future) for _ in range(batch.record_count)]
    return batches
