"""Turns what a fetch brought for one partition into our records, a batch at a time.

Like clients.py, this touches the library's internals. Fetching and positions stay the library's.
"""

from collections.abc import Iterator
from typing import Any

from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError

from boughtwith.service.event_log.interface import Record
from boughtwith.service.event_log.kafka.records import decode_records


class FetchedRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    """It gives only committed records, and checks every checksum."""

    next_fetch_offset: int

    def __init__(self, most: int, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._most = most

    def take(self, _room_in_poll: int) -> list[Record]:
        """The poll may overflow, since each piece of a fetch costs a write of its open carts."""
        records: list[Record] = super().take(self._most)
        if len(records) == self._most:  # We may have stopped inside a batch.
            self.next_fetch_offset = records[-1].offset + 1
        return records

    def _unpack_records(self, where: Any, batches: Any, *_deserializers: None) -> Iterator[Record]:
        for batch in batches:
            self._check(batch, batch.base_offset)
            if batch.magic < 2:
                for old in batch:
                    self._check(old, old.offset)
                    self.next_fetch_offset = max(self.fetch_offset, old.offset + 1)
                    yield Record(old.offset, old.timestamp or 0, old.value, old.key)
                continue
            self.leader_epoch = batch.leader_epoch
            if self._holds_committed_records(batch):
                yield from _records_of(batch)
            # Compaction may have taken the batch's last records, or all of them.
            self.next_fetch_offset = batch.next_offset
        self.drain()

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


def _records_of(batch: Any) -> list[Record]:
    batch._maybe_uncompress()
    data = bytes(memoryview(batch._buffer)[batch._pos :])
    offsets = range(batch.base_offset, batch.next_offset)
    records = decode_records(data, batch.records_count, offsets, batch.first_timestamp)
    if batch.timestamp_type == batch.LOG_APPEND_TIME:
        time = batch.max_timestamp
        return [Record(offset, time, value, key, its) for offset, _, value, key, its in records]
    return records
