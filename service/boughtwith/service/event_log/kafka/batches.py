"""Hands the producer whole batches, which takes a fraction of the time of `send` for each record.

Like clients.py, this touches the library's internals. Retries and idempotence stay the library's.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

from kafka import TopicPartition
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.memory_records import MemoryRecordsBuilder

from boughtwith.service.event_log.kafka.records import encode_record

_FORMAT = 2
"""Every broker that allows an idempotent producer takes it."""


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
) -> Iterator[Any]:
    size = config["batch_size"]
    encoded: list[bytes] = []
    room = size
    for key, value in records:
        record = encode_record(len(encoded), key, value)
        if len(record) > room and encoded:
            yield _batch(config, where, encoded)
            record, encoded, room = encode_record(0, key, value), [], size
        encoded.append(record)
        room -= len(record)
    if encoded:
        yield _batch(config, where, encoded)


def _batch(config: Mapping[str, Any], where: Any, encoded: list[bytes]) -> Any:
    """The library writes its header and compresses it, once it has a sequence number."""
    records = MemoryRecordsBuilder(_FORMAT, config["compression_attrs"], config["batch_size"])
    records.skip(len(encoded))
    builder = records._builder
    builder._buffer += b"".join(encoded)
    builder._num_records, builder._last_offset = len(encoded), len(encoded) - 1
    builder._first_timestamp = builder._max_timestamp = int(time.time() * 1000)
    batch = ProducerBatch(where, records)
    batch._record_futures = list(map(Delivery, repeat(batch.produce_future, len(encoded))))
    return batch
