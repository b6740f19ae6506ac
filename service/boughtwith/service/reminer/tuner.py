"""Fits the picker to the shop now and then, beside the ordinary re-mines."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict

from boughtwith.miner.evaluation import tune
from boughtwith.service.reminer.snapshot import AnySnapshot
from boughtwith.service.settings import Settings
from boughtwith.service.store.rules.versions import Tuned

# The share of the window that must be new. Whoever asks for a re-mine expects a settled result.
_NEW_TO_WAIT, _NEW_TO_WAIT_ON_REQUEST = 0.5, 0.01
_NEW_TO_START = 0.1
_MOST_BASKETS = 500_000
"""Tuning thins out a large window anyway, so there is no need to copy all of it."""


class Tuner:
    def __init__(self, settings: Settings, earlier: Tuned) -> None:
        self._settings = settings
        self._tuned = earlier
        self._thread = ThreadPoolExecutor(1, "tuner")
        self._running: Future[Tuned] | None = None

    def tuned_for(self, snapshot: AnySnapshot, *, requested: bool, afresh: bool = False) -> Tuned:
        """Tunes in the background for a later re-mine, unless so much is new that it must wait."""
        if self._running and (requested or self._running.done()):
            running, self._running = self._running, None
            self._tuned = running.result()
        if self._running is None and self._settings.pick == "evidence":
            share = _NEW_TO_WAIT_ON_REQUEST if requested else _NEW_TO_WAIT
            if (afresh and len(snapshot.baskets)) or self._is_stale(snapshot, share):
                self._tuned = self._tune(snapshot)
            elif self._is_stale(snapshot, _NEW_TO_START):
                self._running = self._thread.submit(self._tune, snapshot)
        return self._tuned

    def _is_stale(self, snapshot: AnySnapshot, share: float) -> bool:
        baskets = len(snapshot.baskets)
        newer = snapshot.count_after(self._tuned.until)
        return baskets > 0 and max(newer, abs(baskets - self._tuned.baskets)) > share * baskets

    def _tune(self, snapshot: AnySnapshot) -> Tuned:
        baskets = len(snapshot.baskets)
        tuning = snapshot.on_sample(-(-baskets // _MOST_BASKETS), tune)
        return Tuned(baskets=baskets, until=snapshot.extent.newest, **asdict(tuning))
