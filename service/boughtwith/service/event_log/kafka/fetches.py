"""Turns what a fetch brought for one partition into our records, a batch at a time.

Like clients.py, this touches the library's internals. Fetching and positions stay the library's.
"""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError

from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import OverLimitError
from boughtwith.service.event_log.interface import Oversized, Record
from boughtwith.service.event_log.kafka.records import decode_records
from boughtwith.service.event_log.kafka.unpacking import unpacked

POLL_BYTES = 64 * 2**20
"""A poll ends once it has unpacked this much, since even a small fetch may hold gigabytes."""
_OBJECT_BYTES = 128
"""What a record or a header takes in memory, though it may have come as a few bytes."""


class FetchedRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    """It gives only committed records, and checks every checksum."""

    next_fetch_offset: int
    record_iterator: Any

    def __init__(self, most: int, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._most, self._records = most, self.record_iterator
        self.unpacked_bytes = 0
        """Since the last `take` began."""

    def take(self, _room_in_poll: int) -> list[Record]:
        """The poll may overflow, since each piece of a fetch costs a write of its open carts."""
        self.record_iterator, self.unpacked_bytes = takewhile(bool, self._records), 0
        records: list[Record] = super().take(self._most)
        if len(records) == self._most:  # We may have stopped inside a batch.
            self.next_fetch_offset = records[-1].offset + 1
        return records

    def _maybe_skip_record(self, record: Record | None) -> bool:
        return record is not None and record.offset < self.fetch_offset

    def _unpack_records(self, _where: Any, batches: Any, *_: None) -> Iterator[Record | None]:
        """None ends a `take`."""
        for batch in batches:
            if self.unpacked_bytes >= POLL_BYTES:
                yield None
            self._check(batch, batch.base_offset)
            if batch.magic < 2:
                for old in self._old_records_of(batch):
                    self.next_fetch_offset = max(self.fetch_offset, old.offset + 1)
                    yield old
                continue
            self.leader_epoch = batch.leader_epoch
            if self._holds_committed_records(batch):
                yield from self._records_of(batch)
            # Compaction may have taken the batch's last records, or all of them.
            self.next_fetch_offset = batch.next_offset
        self.drain()

    def _records_of(self, batch: Any) -> Iterable[Record]:
        offsets, count = range(batch.base_offset, batch.next_offset), batch.records_count
        try:
            data = unpacked(batch.compression_type, bytes(memoryview(batch._buffer)[batch._pos :]))
            room = (limits.KAFKA_BATCH_BYTES - len(data)) // _OBJECT_BYTES
            records, objects = decode_records(data, count, offsets, batch.first_timestamp, room)
        except OverLimitError:
            return self._refused(offsets[:count])
        self.unpacked_bytes += len(data) + objects * _OBJECT_BYTES
        if batch.timestamp_type == batch.LOG_APPEND_TIME:
            time = batch.max_timestamp
            return [Record(offset, time, value, key, its) for offset, _, value, key, its in records]
        return records

    def _old_records_of(self, batch: Any) -> Iterator[Record]:
        """Before Kafka 0.11, a compressed batch was one record's value, with the last's offset."""
        if codec := batch.compression_type:
            key_at = batch.KEY_OFFSET_V1 if batch.magic else batch.KEY_OFFSET_V0
            _, value = batch._read_key_value(key_at)
            try:
                batch._buffer, batch._decompressed = memoryview(unpacked(codec, value)), True
            except OverLimitError:
                yield from self._refused(range(self.next_fetch_offset, batch.base_offset + 1))
                return
        self.unpacked_bytes += len(batch._buffer)
        for old in batch:
            self._check(old, old.offset)
            yield Record(old.offset, old.timestamp or 0, old.value, old.key)

    def _refused(self, offsets: range) -> Iterator[Record]:
        self.unpacked_bytes += limits.KAFKA_BATCH_BYTES  # Finding that out took as long.
        return (Oversized(offset, 0, b"") for offset in offsets)

    def _check(self, summed: Any, offset: int) -> None:
        if not summed.validate_crc():
            raise CorruptRecordError(
                f"Record batch for partition {self.topic_partition} at offset {offset} "
                "failed crc check"
            )

    def _holds_committed_records(self, batch: Any) -> bool:
        self._consume_aborted_transactions_up_to(batch.last_offset)
        if not batch.is_control_batch:
            return not self._is_batch_aborted(batch)
        if any(marker.abort for marker in batch):
            self.aborted_producer_ids.discard(batch.producer_id)
        return False
