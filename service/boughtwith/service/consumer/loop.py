"""The consumer: read a batch, apply it, store the result, and only then acknowledge it."""

import gc
import logging
import threading
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass

from boughtwith.service.consumer.partition import Partition, describe_loss
from boughtwith.service.domain.customers import forgetting
from boughtwith.service.domain.errors import PermanentError, UnavailableError
from boughtwith.service.domain.progress import GENERATION_OFFSETS, Changes
from boughtwith.service.event_log.interface import Batch, EventLog, Reader, Router
from boughtwith.service.settings import Settings
from boughtwith.service.status.consumed import note_batch
from boughtwith.service.status.heartbeat import Heartbeat
from boughtwith.service.store.connection import Store
from boughtwith.service.store.forgotten import ForgottenFollower
from boughtwith.service.store.imports import note_import
from boughtwith.service.store.partitions import OwnedPartition, carts_among
from boughtwith.service.store.proof import is_recording

logger = logging.getLogger(__name__)

# A quiet partition is still written now and then: that is how we notice that Redis has lost it.
_QUIET_WRITE_SECONDS = 5
_WRITE_ATTEMPTS = 30
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def collect_garbage_seldom() -> None:
    """The collector would go through a batch's records again and again, and find no cycle."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


@dataclass
class _Held:
    stored: OwnedPartition
    state: Partition
    written_at: float = 0.0


class Consumer:
    def __init__(
        self, settings: Settings, store: Store, log: EventLog, heartbeat: Heartbeat
    ) -> None:
        self._settings, self._store, self._log, self._heartbeat = settings, store, log, heartbeat
        self._held: dict[int, _Held] = {}
        self._forgotten = ForgottenFollower(store)

    def run(self, stop: threading.Event) -> None:
        """Consume until stopped. After an error, running again starts from what is stored."""
        collect_garbage_seldom()
        with closing(self._log.reader(self._claim)) as reader:
            while not stop.is_set():
                self._consume_a_poll(reader, stop)

    def _consume_a_poll(self, reader: Reader, stop: threading.Event) -> None:
        """Its records are freed on return, and so before the next are read."""
        self._heartbeat.beat("polling")
        batches = reader.poll()
        self._keep_only([batch.partition for batch in batches])
        forgotten = self._forgotten.latest()
        for batch in batches:
            if self._consume(batch, forgotten, stop):
                reader.acknowledge(batch.partition, batch.next_offset)
        self._heartbeat.note_success()

    def _keep_only(self, numbers: list[int]) -> None:
        for number in sorted(self._held.keys() - numbers):
            del self._held[number]
            logger.info("Gave up partition %d", number, extra={"partition": number})
        self._heartbeat.active = bool(numbers)

    def _claim(self, number: int) -> int | None:
        self._heartbeat.beat("loading", computing=True)
        stored = OwnedPartition(self._store, number, when_full=self._log.fills_redis)
        progress = stored.claimed_progress
        self._held[number] = _Held(stored, Partition(self._settings, progress, stored.read_carts()))
        offset = (progress.next_offset or 0) % GENERATION_OFFSETS  # This is the log's own offset.
        fields = {"partition": number, "offset": offset}
        logger.info("Reading partition %d from offset %d", number, offset, extra=fields)
        return progress.next_offset

    def _strays_in(self, batch: Batch, router: Router) -> frozenset[bytes]:
        by_home = defaultdict(list)
        for key in {record.key for record in batch.records}:
            if key and (home := router(key)) != batch.partition:
                by_home[home].append(key)
        away = [key for at, keys in by_home.items() for key in carts_among(self._store, at, keys)]
        return frozenset(away).difference(carts_among(self._store, batch.partition, away))

    def _consume(self, batch: Batch, forgotten: frozenset[int], stop: threading.Event) -> bool:
        self._heartbeat.beat("applying")
        held, now = self._held[batch.partition], time.time()
        moved = batch.next_offset != held.state.progress.next_offset
        if batch.records:
            held.state.is_recording = is_recording(self._store)
        if batch.router:
            batch = batch._replace(strays=self._strays_in(batch, batch.router))
        changes = held.state.apply(batch, now, forgotten)
        if not moved and changes == Changes() and now - held.written_at < _QUIET_WRITE_SECONDS:
            return False
        self._heartbeat.beat("storing")
        if changes.rerouted:
            self._log.append(changes.rerouted)
        if changes.returned and not self._log.fills_redis:
            # Kafka would else keep these orders for longer than the event that forgets their buyer.
            self._log.append(list(map(forgetting, changes.returned)))
        for attempt in range(1, _WRITE_ATTEMPTS + 1):
            try:
                for note in changes.imports:
                    note_import(self._store, note)
                held.stored.write(held.state.progress, changes)
                break
            except PermanentError:
                raise
            except UnavailableError as error:
                # Trying the same write again is far cheaper than loading every cart again.
                self._heartbeat.note_retry(str(error), "Trying again", waiting=True)
                if attempt == _WRITE_ATTEMPTS or stop.wait(0.5):
                    raise
        held.written_at = now
        note_batch(self._store, batch.records, changes.dead_letters)
        # This follows the write, since a fenced consumer sees what its successor read as missed.
        if batch.missed or batch.replaced:
            fields = {"partition": batch.partition, "missed": batch.missed}
            log = logger.error if batch.missed else logger.warning
            log("Partition %d: %s", batch.partition, describe_loss(batch), extra=fields)
        return True
