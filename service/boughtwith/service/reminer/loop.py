"""The re-miner's schedule: hold the lease, and have a run made when it is time or when asked."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from boughtwith.service.event_log.interface import EventLog
from boughtwith.service.mapping.topics import mapped_topics
from boughtwith.service.reminer.engines import LocalEngine, OpenEngine
from boughtwith.service.reminer.runner import Runner
from boughtwith.service.reminer.schedule import Schedule
from boughtwith.service.settings import LONGEST_REMINE_WAIT, Settings
from boughtwith.service.status.heartbeat import Heartbeat
from boughtwith.service.status.topics import topic_status
from boughtwith.service.store.connection import Store
from boughtwith.service.store.histories import drop_histories
from boughtwith.service.store.imports import import_activity, read_imports
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.partitions import read_progress, unread
from boughtwith.service.store.rules import versions
from boughtwith.service.store.rules.jobs import (
    OVERRULED,
    Job,
    Stage,
    overruled_jobs,
    update_job,
    waiting_jobs,
)

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.05
_STANDBY_SECONDS = 0.5
_CLEAN_UP_SECONDS = 10
_JOB_TIMEOUT_SECONDS = 3_600


def run_reminer(
    settings: Settings,
    store: Store,
    log: EventLog,
    stop: threading.Event,
    heartbeat: Heartbeat,
    open_engine: OpenEngine,
) -> None:
    """Stand by until the lease is free, then lead until stopped."""
    while not (lease := Lease.take_for_miner(store)):
        heartbeat.beat("standing by")
        heartbeat.note_success()
        if stop.wait(_STANDBY_SECONDS):
            return
    try:
        if not settings.customer_secret:
            drop_histories(store)
        leader = Leader(settings, store, lease, log.end_offsets, heartbeat, open_engine)
        logger.info("Holding the re-miner's lease")
        heartbeat.active = True
        with closing(leader):
            while not stop.wait(_TICK_SECONDS):
                leader.tick()
                heartbeat.beat("idle")
                heartbeat.note_success()
    finally:
        lease.release()


class Leader:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        lease: Lease,
        end_offsets: Callable[[], dict[int, int]],
        heartbeat: Heartbeat | None = None,
        open_engine: OpenEngine = LocalEngine,
    ) -> None:
        self._end_offsets, self._topics = end_offsets, mapped_topics(settings)
        self._awaited_imports: tuple[bytes | None, int] | None = import_activity(store)
        self._backlog = end_offsets()
        """What the log held at the start, as in a replay, or when the last import had been sent."""
        self._heartbeat = heartbeat or Heartbeat()
        self._interval, self._store, self._lease = settings.longest_remine_wait, store, lease
        self._runner = Runner(settings, store, lease, self._heartbeat, open_engine(settings, store))
        self._confirmed_at = self._cleaned_at = time.monotonic()
        self._schedule = Schedule(settings.remine_interval, time.monotonic())

    def tick(self) -> None:
        self._lease.check()
        now = time.monotonic()
        if jobs := self._ready_jobs():
            self._update(jobs, state="running", stage="reading")
            self._runner.read()
            before = versions.live_version(self._store)
            if error := self._remine(jobs):
                self._update(jobs, state="failed", error=error)
            else:
                live = versions.live_version(self._store)
                self._update(jobs, state="done", version=live, changed=live != before)
        elif now >= self._schedule.due_at and not self._must_wait():
            self._runner.read()
            if self._runner.has_work:
                if not self._must_wait():  # What it has just read may be the start of an import.
                    self._remine([])
            elif now - self._confirmed_at >= self._interval:
                self._confirmed_at = now
                self._runner.confirm()
        if now - self._cleaned_at >= _CLEAN_UP_SECONDS:
            self.clean_up()

    def clean_up(self) -> None:
        self._runner.clean_up()
        self._cleaned_at = time.monotonic()

    def close(self) -> None:
        self._runner.close()

    def _must_wait(self) -> bool:
        """Work waits after a rollback, and while only part of the orders are stored."""
        return self._runner.has_work and (versions.is_paused(self._store) or self._is_filling())

    def _is_filling(self) -> bool:
        """Rules from half of an import, a replay or a first read of a topic would mislead."""
        imports = import_activity(self._store)
        if self._is_importing():
            self._awaited_imports = None
            return True
        if imports != self._awaited_imports:
            self._awaited_imports, self._backlog = imports, self._end_offsets()
        if self._backlog and unread(read_progress(self._store), self._backlog):
            return True
        self._backlog = {}
        topics = (topic_status(self._store, name) for name in self._topics)
        is_reading = any(topic.lag and topic.state == "reading" for topic in topics)
        return is_reading and not versions.live_version(self._store)

    def _is_importing(self) -> bool:
        """The wait is short, since the import may have broken off."""
        return any(
            one.state == "incomplete" and time.time() - one.id < LONGEST_REMINE_WAIT
            for one in read_imports(self._store)
        )

    def _ready_jobs(self) -> list[Job]:
        """A job is ready once the consumer has stored every event from before its request."""
        if not (jobs := waiting_jobs(self._store)):
            return []
        progress, ready = read_progress(self._store), []
        overruled = overruled_jobs(self._store)
        for job in jobs:
            if job.id in overruled:
                self._update([job], state="failed", error=OVERRULED)
            elif not (behind := unread(progress, job.end_offsets)):
                ready.append(job)
            elif time.time() - job.requested_at > _JOB_TIMEOUT_SECONDS:
                error = f"No consumer read the last {behind} events within an hour."
                self._update([job], state="failed", error=error)
        return ready

    def _update(self, jobs: list[Job], **fields: str | bool | None) -> None:
        jobs[:] = [job.model_copy(update=fields) for job in jobs]
        for job in jobs:
            update_job(self._store, self._lease, job)

    def _remine(self, jobs: list[Job]) -> str | None:
        """Without jobs, this is a scheduled run. Returns the cause if it fails."""

        def begin(stage: Stage) -> None:
            self._heartbeat.beat(stage, computing=True)
            self._update(jobs, stage=stage)

        started, used = time.monotonic(), time.process_time()
        cause = self._runner.remine(begin, [job.id for job in jobs])
        # Threads use more processor time than passes, and Spark's work shows only as waiting.
        cost = max(time.monotonic() - started, time.process_time() - used)
        self._schedule.note_run(started, cost, failed=cause is not None)
        return cause
