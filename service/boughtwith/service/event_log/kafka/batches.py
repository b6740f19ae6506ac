"""Hands the producer whole batches, which takes a fraction of the time of `send` for each record.

Like clients.py, this touches the library's internals. Retries and idempotence stay the library's.
"""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kafka import TopicPartition
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.memory_records import MemoryRecordsBuilder

from boughtwith.service.event_log.kafka.records import encode_record

_FORMAT = 2
"""Every broker that allows an idempotent producer takes it."""


class Delivery:
    """The results of the batches that carry some records. It stands in for each record's future."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._records = Counter[Any]()
        """How many each result covers. That of a batch that was split never comes."""

    def cover(self, batch: Any) -> None:
        batch._record_futures = [self] * batch.record_count
        self._records[batch.produce_future] = batch.record_count

    def rebind(self, result: Any, _index: int) -> None:
        """The library calls this for each record of a batch that the broker found too large."""
        self._records[result] += 1

    def wait(self, seconds: float) -> bool:
        """Whether every record is confirmed. It may say no before the time is up."""
        confirmed, awaited = 0, None
        for result, count in dict(self._records).items():  # The sender may be splitting one.
            if not result.is_done:
                awaited = result
            elif (failure_of := result.value[2]) is not None:
                raise failure_of(0)
            else:
                confirmed += count
        if confirmed < self._total and awaited:
            awaited.wait(seconds)
        return confirmed == self._total


def send_batches(
    producer: Any, topic: str, by_partition: Mapping[int, Sequence[tuple[bytes, bytes]]]
) -> Delivery:
    """Each partition's keys and values are sent in order."""
    if producer._metadata.partitions_for_topic(topic) is None:
        producer._wait_on_metadata(topic, producer.config["max_block_ms"])
    accumulator, delivery = producer._accumulator, Delivery(sum(map(len, by_partition.values())))
    for partition, records in by_partition.items():
        where = TopicPartition(topic, partition)
        for batch in _batches(accumulator.config, where, records):
            delivery.cover(batch)
            with accumulator._tp_lock(where):
                if accumulator._closed:
                    raise ConnectionError("the connection was closed")
                accumulator._incomplete.add(batch)
                accumulator._batches[where].append(batch)
        producer._sender.wakeup()
    return delivery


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
    return ProducerBatch(where, records)
