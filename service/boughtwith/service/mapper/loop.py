"""One topic's loop: read a batch, map it, pass that on, and only then store the offset."""

import logging
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass

from boughtwith.service.consumer.loop import collect_garbage_seldom
from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import OverLimitError, PermanentError, UnavailableError
from boughtwith.service.event_log.interface import Batch, EventLog
from boughtwith.service.event_log.kafka.reader import KafkaReader
from boughtwith.service.event_log.kafka.topic import Topic
from boughtwith.service.mapper.partition import MappedPartition
from boughtwith.service.mapping.translator import Translator
from boughtwith.service.settings import Settings
from boughtwith.service.status.consumed import note_unmappable
from boughtwith.service.status.heartbeat import Heartbeat
from boughtwith.service.store.connection import Store
from boughtwith.service.store.mapped_catalog import apply_mapped, truncate_mapped
from boughtwith.service.store.mapped_topics import OwnedOffsets, note_ends, note_problem
from boughtwith.service.store.order_parts import join, keep_within_limit

logger = logging.getLogger(__name__)

_TICK_SECONDS = 1
"""How often a quiet partition is written, the topic's end is noted, and a pause is tried."""


@dataclass
class _Held:
    stored: OwnedOffsets
    state: MappedPartition
    written_at: float = 0.0


class Mapper:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        log: EventLog,
        topic: Topic,
        translator: Translator,
        heartbeat: Heartbeat,
    ) -> None:
        self._store, self._log, self._topic, self._heartbeat = store, log, topic, heartbeat
        self._settings, self._translator, self._key = settings, translator, settings.customer_key()
        self._held: dict[int, _Held] = {}
        self._topic_id, self._ends_due = "", 0.0
        self._may_show_problem = True

    def run(self, stop: threading.Event) -> None:
        """Map until stopped. After an error, running again starts from what is stored."""
        collect_garbage_seldom()
        # Each topic has its own group, so that one topic's trouble never holds up another.
        group = f"{self._settings.namespace}.mapper.{self._topic.name}"
        try:
            self._topic_id = self._topic.describe().id
            self._note_ends()
            with closing(KafkaReader(self._settings, self._topic, self._claim, group)) as reader:
                while not stop.is_set():
                    self._heartbeat.beat("polling")
                    batches = reader.poll()
                    # A fetch doesn't say which topic of that name it came from.
                    if self._topic.describe().id != self._topic_id:
                        raise UnavailableError(f"The topic {self._topic.name} was recreated")
                    self._held = {batch.partition: self._held[batch.partition] for batch in batches}
                    self._heartbeat.active = bool(batches)
                    for batch in batches:
                        if not self._map(batch, stop):
                            return
                        reader.acknowledge(batch.partition, batch.next_offset)
                    self._note_ends()
                    self._note_working()
        except UnavailableError as error:
            self._note_problem(error)
            raise

    def _claim(self, number: int) -> int | None:
        name = self._topic.name
        stored = OwnedOffsets(self._store, name, number)
        state = MappedPartition(name, self._topic_id, stored.progress, stored.rereads, self._key)
        self._held[number] = _Held(stored, state)
        fields = {"topic": name, "partition": number, "offset": state.progress.next_offset or 0}
        logger.info("Mapping %s, partition %d, from offset %d", *fields.values(), extra=fields)
        return state.progress.next_offset

    def _map(self, batch: Batch, stop: threading.Event) -> bool:
        """False if it was stopped in a pause, with the batch not stored."""
        held, now = self._held[batch.partition], time.time()
        state = held.state
        moved = batch.next_offset != state.progress.next_offset or batch.replaced
        # A quiet partition is written too: that is how we notice a reread, or a Redis that lost it.
        if not moved and now - held.written_at < _TICK_SECONDS:
            return True
        self._heartbeat.beat("mapping")
        for record in batch.records:
            while True:
                try:
                    state.take(record, self._translator, now)
                    break
                except PermanentError:
                    raise
                except UnavailableError as error:  # Leaving the group would not help the registry.
                    self._heartbeat.note_retry(str(error), "Reading is paused", waiting=True)
                    self._note_problem(error)
                    self._note_ends()
                    if stop.wait(_TICK_SECONDS):
                        return False
        self._heartbeat.beat("storing")
        self._pass_on(state, f"{self._topic_id}:{batch.partition}", now)
        has_parts, letters = bool(state.output.parts), state.finish(batch, now)
        held.stored.write(state.progress, letters)
        held.written_at = now
        note_unmappable(self._store, batch.records, letters)
        if has_parts and (dropped := keep_within_limit(self._store)):
            state.progress.unjoined += dropped
            held.stored.write(state.progress, [])
        return True

    def _pass_on(self, state: MappedPartition, source: str, now: float) -> None:
        """Each step is safe to repeat, since a kill may come before the offset is stored."""
        output = state.output
        if output.parts:
            joined = join(self._store, output.parts, self._key)
            for event in joined.events:
                state.add_joined(event, now)
            for fault in joined.faults:
                state.reject(now, "unmappable", fault)
        for start in range(0, len(output.records), limits.BATCH_EVENTS):
            self._log.append(output.records[start : start + limits.BATCH_EVENTS])
        for table, updates in output.updates.items():
            for start in range(0, len(updates), limits.CATALOG_UPDATES):
                some = updates[start : start + limits.CATALOG_UPDATES]
                try:
                    apply_mapped(self._store, self._topic.name, source, some, table)
                except OverLimitError as error:
                    for _, offset, _ in some:
                        state.reject(now, "over_limit", str(error), offset)
        for table, cut in output.truncations.items():
            try:
                truncate_mapped(self._store, self._topic.name, source, cut, table)
            except OverLimitError as error:
                state.reject(now, "over_limit", str(error), cut.offset)

    def _note_ends(self) -> None:
        if time.monotonic() >= self._ends_due:
            note_ends(self._store, self._topic.name, self._topic_id, self._topic.end_offsets())
            self._ends_due = time.monotonic() + _TICK_SECONDS

    def _note_problem(self, error: UnavailableError) -> None:
        self._may_show_problem = True
        with suppress(UnavailableError):
            note_problem(self._store, self._topic.name, str(error))

    def _note_working(self) -> None:
        self._heartbeat.note_success()
        if self._may_show_problem and self._held:
            note_problem(self._store, self._topic.name, None)
            self._may_show_problem = False
