"""One re-mine: read the new baskets, tune, mine and publish. `loop.py` says when."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial

from boughtwith.miner.errors import TooLargeError
from boughtwith.service.domain.errors import ClusterError, RedisFullError
from boughtwith.service.reminer.engines import Engine
from boughtwith.service.reminer.mining import Miner
from boughtwith.service.reminer.tuner import Tuner
from boughtwith.service.settings import Settings
from boughtwith.service.status.heartbeat import Heartbeat
from boughtwith.service.store.catalog import CatalogFollower
from boughtwith.service.store.connection import Store
from boughtwith.service.store.health.order_counts import note_order_counts
from boughtwith.service.store.health.runs import Outcome, note_run
from boughtwith.service.store.imports import import_activity, settle_imports
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.rules import retention, versions
from boughtwith.service.store.rules.jobs import Stage
from boughtwith.service.store.rules.publishing import Publisher
from boughtwith.service.store.rules.versions import Tuned

logger = logging.getLogger(__name__)


class Runner:
    def __init__(
        self, settings: Settings, store: Store, lease: Lease, heartbeat: Heartbeat, engine: Engine
    ) -> None:
        self._settings, self._store, self._lease, self._heartbeat = (
            settings,
            store,
            lease,
            heartbeat,
        )
        self._engine = engine
        self._miner = Miner(settings)
        self._publisher = Publisher(store, lease)
        self._catalog = CatalogFollower(store)
        live = versions.live_info(store)
        self._tuner = Tuner(settings, live.tuning if live else Tuned())
        self._imports_tuned = import_activity(store)
        self.has_work = True
        """Something is new since the last re-mine, or that one failed."""
        self._up_to_date: str | None = None
        """The version that the last re-mine left live."""

    def read(self) -> None:
        beat = partial(self._heartbeat.beat, "reading", computing=True)
        self.has_work |= self._engine.read(self._catalog.latest().mined_as, beat)

    def remine(self, begin: Callable[[Stage], None], jobs: Sequence[str]) -> str | None:
        """Mine what has been read, for the jobs with these ids or else on schedule.

        Returns the cause if it fails, which changes no rule.
        """
        started, cause = time.monotonic(), None
        try:
            published = self._publish_if_changed(begin, jobs)
            outcome: Outcome = "published" if published else "unchanged"
        except (TooLargeError, RedisFullError, ClusterError, MemoryError) as error:
            outcome, cause = "failed", str(error) or "The re-miner ran out of memory."
            logger.error("Mining failed: %s", cause, extra={"cause": cause})
        finally:
            retention.thin_out(self._store, self._lease)
        self.has_work = cause is not None
        note_run(self._store, self._lease, outcome, time.monotonic() - started, cause)
        return cause

    def confirm(self) -> None:
        """Note that nothing is new, so that an idle shop's rules don't look stale."""
        if self._up_to_date and self._up_to_date == versions.live_version(self._store):
            self._publisher.confirm()

    def clean_up(self) -> None:
        settle_imports(self._store)
        self.read()
        self._heartbeat.beat("cleaning up", computing=True)
        if self._engine.clean_up():  # Both remember their last run by its item codes.
            self._miner = Miner(self._settings)
            self._publisher = Publisher(self._store, self._lease)
        note_order_counts(self._store, self._lease, self._engine.order_counts())
        retention.thin_out(self._store, self._lease)
        retention.make_room(self._store, self._lease)

    def close(self) -> None:
        self._engine.close()

    def _publish_if_changed(self, begin: Callable[[Stage], None], jobs: Sequence[str]) -> bool:
        requested = bool(jobs)
        begin("tuning")
        snapshot = self._engine.snapshot()
        note_order_counts(self._store, self._lease, self._engine.order_counts())
        # An import or an undo may change every basket, and leave their number and times alone.
        imports = import_activity(self._store) if requested else self._imports_tuned
        afresh = imports != self._imports_tuned
        tuning = self._tuner.tuned_for(snapshot, requested=requested, afresh=afresh)
        self._imports_tuned = imports
        if live := versions.live_info(self._store):
            retuned = requested and tuning.trials > 0 and tuning.recipe != live.tuning.recipe
            changed = retuned or live.fingerprint != self._miner.fingerprint(snapshot)
        else:
            changed = len(snapshot.baskets) > 0
        if not changed:
            self._miner.note_unchanged(snapshot)
            self._publisher.confirm(jobs)
            self._up_to_date = live.version if live else None
            return False
        begin("mining")
        info, table = self._miner.mine(snapshot, tuning)
        begin("publishing")
        if published := self._publisher.publish(info, table, jobs):
            self._up_to_date = info.version
            logger.log(
                logging.INFO if requested else logging.DEBUG,
                "Version %s is live: %d rules from %d baskets",
                *(info.version, info.rules, info.baskets),
                extra=info.model_dump(include={"version", "rules", "baskets", "mining_seconds"}),
            )
        return published
