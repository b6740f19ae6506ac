"""The rules and catalogue that this worker answers from, kept fresh off the request path."""

import contextlib
import gc
import logging
import secrets
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from boughtwith.miner._runtime.pausing import Pause, no_pause
from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.view import CatalogView
from boughtwith.miner.errors import BoughtwithError
from boughtwith.miner.ranking import Answer, Recommender, Request, RuleTable
from boughtwith.miner.ranking.warm_up import warm_up, warm_up_carts
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.recommend.pacing import Pace
from boughtwith.service.settings import Settings
from boughtwith.service.store.catalog import CatalogFollower
from boughtwith.service.store.connection import Store
from boughtwith.service.store.rules import workers
from boughtwith.service.store.rules.loading import Loaded, load_version
from boughtwith.service.store.rules.retention import RECENT_VERSIONS
from boughtwith.service.store.rules.versions import VersionFollower, VersionInfo, kept_versions

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_CATCH_UP_SECONDS = 1
_ENTRIES_A_FREEZE = 10_000


class Served(NamedTuple):
    """One version and one catalogue. A worker replaces it whole, and never changes it."""

    info: VersionInfo | None
    """None until the first re-mine."""
    recommender: Recommender

    @property
    def version(self) -> str | None:
        return self.info.version if self.info else None

    def answer(self, request: Request) -> Answer:
        answer = self.recommender.answer(request)
        return answer._replace(reason="no_rules_yet") if answer.reason and not self.info else answer


class LiveRules:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._follower = CatalogFollower(store)
        self._versions = VersionFollower(store)
        self._loaded: Loaded | None = None
        self._version_read = ""
        self._view = CatalogView()
        self._served: Served | None = None
        self._swapping = threading.Lock()
        self._catalog_read = threading.Condition()
        self._catalog_as_of = 0.0
        self._frozen_entries = 0
        self._pace = Pace()
        self._worker = secrets.token_hex(8)
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []

    def live(self) -> Served:
        if self._served is None:
            raise UnavailableError("The rules have not been loaded yet.")
        self._pace.requested = True
        return self._served

    def caught_up(self) -> Served:
        """With every catalogue change made before the call, unless Redis is slow or away."""
        asked_at = time.monotonic()
        with self._catalog_read:
            self._catalog_read.wait_for(lambda: self._catalog_as_of >= asked_at, _CATCH_UP_SECONDS)
        return self.live()

    def start(self) -> None:
        """Returns after the first try, so that no request meets a worker that is still loading."""
        # A thread each, so that a long load delays neither a hidden item nor the worker's report.
        self._repeat(self._report, workers.REPORT_SECONDS)
        warm_up_carts()
        self._repeat(self._refresh_rules, _POLL_SECONDS)
        self._repeat(self._refresh_catalog, _POLL_SECONDS)
        if self._loaded:
            warm_up()
        else:  # A new shop's first orders need not wait for the other kernels.
            threading.Thread(target=warm_up, name="warm-up").start()

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(timeout=5)
        with contextlib.suppress(UnavailableError):
            workers.forget_worker(self._store, self._worker)

    def all_serve(self, version: str) -> bool:
        """Whether every worker, here or elsewhere, answers from this version or a later one."""
        kept = kept_versions(self._store)
        recent = kept[: kept.index(version) + 1] if version in kept else kept[:RECENT_VERSIONS]
        return {self._version, *workers.served_versions(self._store)}.issubset(recent)

    @property
    def _version(self) -> str:
        return self._loaded.info.version if self._loaded else ""

    def _refresh_rules(self) -> None:
        if self._served is None:
            self._store.check()
        loaded = self._loaded
        if (version := self._versions.latest()) and version != self._version:
            self._pace.start()
            loaded = load_version(self._store, version, loaded, self._pace.pause, self._note_read)
        elif self._served:
            return
        with self._swapping:
            catalog = self._view.catalog if self._served else self._follower.latest()
            self._swap(loaded, catalog, self._pace.pause)
        self._report()

    def _refresh_catalog(self) -> None:
        started_at = time.monotonic()
        if self._served:
            try:
                self._serve(self._follower.latest())
            except UnavailableError:
                self._serve(self._follower.known())  # Dates pass while Redis is away, too.
                raise
        with self._catalog_read:
            self._catalog_as_of = started_at
            self._catalog_read.notify_all()
        if (entries := len(self._view.catalog.entries)) >= self._frozen_entries + _ENTRIES_A_FREEZE:
            gc.freeze()  # A full collection would stop all requests while it walks the entries.
            self._frozen_entries = entries

    def _serve(self, catalog: Catalog) -> None:
        if catalog is not self._view.catalog:
            with self._swapping:
                self._swap(self._loaded, catalog)

    def _swap(self, loaded: Loaded | None, catalog: Catalog, pause: Pause = no_pause) -> None:
        info, table = loaded or (None, RuleTable.empty())
        view = self._view.updated(catalog, table.vocabulary, pause)
        pick, least = self._settings.pick, info.min_confidence if info else 0
        recommender = Recommender(table, pick=pick, min_confidence=least, view=view, pause=pause)
        pause()  # Freeing the old version is a long step too.
        self._view, self._served, self._loaded = view, Served(info, recommender), loaded

    def _note_read(self, version: str) -> None:
        self._version_read = version
        self._report()

    def _report(self) -> None:
        workers.report_worker(self._store, self._worker, self._version, self._version_read)

    def _repeat(self, work: Callable[[], None], seconds: float) -> None:
        def attempt(last_cause: str | None) -> str | None:
            try:
                work()
            except Exception as error:  # If the thread ended, the rules would go stale unnoticed.
                if (cause := str(error) or repr(error)) != last_cause:
                    unforeseen = not isinstance(error, BoughtwithError)
                    logger.warning("Can't keep up with Redis: %s", cause, exc_info=unforeseen)
                return cause
            return None

        def go_on(cause: str | None) -> None:
            while not self._stop.wait(1 if cause else seconds):
                cause = attempt(cause)

        self._threads.append(threading.Thread(target=go_on, args=[attempt(None)], daemon=True))
        self._threads[-1].start()
