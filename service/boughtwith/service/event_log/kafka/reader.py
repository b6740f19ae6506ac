"""A member of the consumer group. It reads from claimed offsets, never from committed ones."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field

from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, OffsetOutOfRangeError

from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.event_log.interface import Batch, Record
from boughtwith.service.event_log.kafka.clients import (
    GroupConsumer,
    RejoinNeededError,
    as_unavailable,
    connect,
)
from boughtwith.service.event_log.kafka.topic import Topic
from boughtwith.service.settings import Settings

POLL_MS = 1_000
POLL_RECORDS = 40_000
"""Only reached in a backlog, where most carts then end in their batch and are never stored."""
SESSION_MS = 10_000
"""How long the group waits for a member that has died."""
BUSY_MS = 60_000
"""How long the group waits for a live member to poll again."""
CONFIRM_SECONDS = 0.5
COMMIT_SECONDS = 5
STALL_SECONDS = 30


@dataclass
class _Position:
    next_offset: int
    missed: int
    cut_short: bool
    progress_at: float = field(default_factory=time.monotonic)


class KafkaReader:
    def __init__(
        self, settings: Settings, topic: Topic, claim: Callable[[int], int | None], group: str
    ) -> None:
        self._settings = settings
        self._topic = topic
        self._claim, self._group = claim, group
        self._held: dict[int, _Position] = {}
        self._joining: Future[bool] | None = None
        self._acknowledged: dict[int, int] = {}
        self._commit_at = self._confirm_at = 0.0
        topic.describe()  # This creates our own topic if it is missing.
        with as_unavailable(settings):
            self._consumer = connect(
                GroupConsumer,
                settings,
                group_id=group,
                isolation_level="read_committed",
                enable_auto_commit=False,
                auto_offset_reset="none",
                allow_auto_create_topics=False,
                session_timeout_ms=SESSION_MS,
                heartbeat_interval_ms=POLL_MS,
                max_poll_interval_ms=int(settings.stretched(BUSY_MS)),
                max_poll_records=POLL_RECORDS,
                fetch_max_bytes=16 * 2**20,
                # A fetch that waits on quiet partitions holds up the next one for a busy partition.
                fetch_max_wait_ms=100,
                metrics_enabled=False,
            )
            self._consumer.subscribe([topic.name])

    def poll(self) -> list[Batch]:
        records = {} if self._joining else self._fetch()
        if self._joining:
            self._finish_joining(self._joining)
        if time.monotonic() >= self._commit_at:
            self._commit()
        ends = self._fresh_end_offsets()
        batches = [
            self._batch(partition, records.get(partition, []), ends.get(partition))
            for partition in self._held
        ]
        self._refuse_to_stall()
        return batches

    def acknowledge(self, partition: int, next_offset: int) -> None:
        if partition in self._held:
            self._acknowledged[partition] = next_offset

    def close(self) -> None:
        self._commit()
        self._consumer.close(timeout_ms=POLL_MS)

    def _fetch(self) -> dict[int, list[Record]]:
        with as_unavailable(self._settings):
            try:
                fetched = self._consumer.poll(POLL_MS)
            except RejoinNeededError:
                self._commit()
                self._held = {}
                self._joining = self._consumer.join()
                return {}
            except OffsetOutOfRangeError as error:
                self._seek({where.partition: offset for where, offset in error.args[0].items()})
                return {}
        return {where.partition: records for where, records in fetched.items()}

    def _finish_joining(self, joining: Future[bool]) -> None:
        if not wait([joining], POLL_MS / 1000).done:
            return
        with as_unavailable(self._settings):
            if not joining.result():
                raise TimeoutError(f"the group {self._group} did not settle")
        self._joining = None
        assigned = sorted(where.partition for where in self._consumer.assignment())
        self._seek({partition: self._claim(partition) or 0 for partition in assigned})

    def _seek(self, wanted: Mapping[int, int]) -> None:
        """Go to each offset, or to the oldest record where the log doesn't have that offset."""
        oldest, ends = self._topic.oldest_offsets(), self._topic.end_offsets()
        for partition, offset in wanted.items():
            if partition not in oldest.keys() & ends.keys():
                raise UnavailableError(f"{self._name(partition)} no longer exists")
            if cut_short := offset > ends[partition]:
                offset = 0
            start = max(offset, oldest[partition])
            self._consumer.seek(self._where(partition), start)
            self._held[partition] = _Position(start, start - offset, cut_short)

    def _fresh_end_offsets(self) -> dict[int, int]:
        """We ask after the fetch, and seldom, so that most polls cost no extra round trip."""
        if time.monotonic() < self._confirm_at:
            return {}
        ends = self._topic.end_offsets()
        self._confirm_at = time.monotonic() + CONFIRM_SECONDS
        return ends

    def _batch(self, partition: int, records: list[Record], end: int | None) -> Batch:
        place = self._held[partition]
        next_offset = self._consumer.next_offset(self._where(partition))
        if end is not None and end < next_offset:
            raise UnavailableError(f"{self._name(partition)} was recreated or cut short")
        # Transactions leave gaps too, but only on a compacted topic can a gap be lost events.
        if (gaps := next_offset - place.next_offset - len(records)) and self._topic.is_compacted():
            place.missed += gaps
        caught_up = end == next_offset
        # In a backlog, a partition may only be waiting for its turn.
        if caught_up or self._consumer.is_poll_full or next_offset != place.next_offset:
            place.progress_at = time.monotonic()
        batch = Batch(partition, records, next_offset, caught_up, place.missed, place.cut_short)
        place.next_offset, place.missed, place.cut_short = next_offset, 0, False
        return batch

    def _refuse_to_stall(self) -> None:
        """A consumer that has lag and makes no progress is only cured by a new one."""
        now, throttled = time.monotonic(), self._consumer.is_throttled()
        seconds = self._settings.stretched(STALL_SECONDS)
        for partition, place in self._held.items():
            if throttled:
                place.progress_at = now
            elif now - place.progress_at > seconds:
                if place.next_offset < self._topic.readable_offsets().get(partition, 0):
                    raise UnavailableError(
                        f"{self._name(partition)} has unread events, but gave none "
                        f"for {seconds:g} seconds"
                    )
                place.progress_at = now  # a producer's open transaction is holding it back

    def _commit(self) -> None:
        """The commit is only for lag monitors, so nothing waits for the answer."""
        offsets = {
            self._where(partition): OffsetAndMetadata(offset)
            for partition, offset in self._acknowledged.items()
        }
        self._acknowledged = {}
        self._commit_at = time.monotonic() + COMMIT_SECONDS
        if offsets:
            with suppress(KafkaError):
                self._consumer.commit_async(offsets)

    def _where(self, partition: int) -> TopicPartition:
        return TopicPartition(self._topic.name, partition)

    def _name(self, partition: int) -> str:
        return f"Partition {partition} of the Kafka topic {self._topic.name}"
