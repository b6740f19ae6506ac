"""From a snapshot of the window to a version of the rules."""

import hashlib
import secrets
import time
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from boughtwith.miner.apriori.mining import Mined, mine_all, mine_changes
from boughtwith.miner.ranking import Recipe, RuleTable
from boughtwith.miner.thresholds import Thresholds
from boughtwith.service.reminer.snapshot import AnySnapshot, Snapshot
from boughtwith.service.settings import Settings
from boughtwith.service.store.rules.versions import Tuned, VersionInfo


class Miner:
    """Remembers its last run, so that the next counts only what has changed."""

    def __init__(self, settings: Settings) -> None:
        self._min_confidence = settings.min_confidence
        self._thresholds = Thresholds(
            settings.min_count,
            settings.min_support,
            settings.max_length,
            settings.rule_budget_mb or Thresholds.budget_mb,
            settings.mining_memory_mb,
            per_product=settings.keeps_rules_per_product,
        )
        self._last: tuple[Snapshot, Mined] | None = None

    def fingerprint(self, snapshot: AnySnapshot) -> str:
        window = snapshot.extent.digest, snapshot.catalog_digest
        inputs = repr((window, self._thresholds, float(self._min_confidence)))
        return hashlib.sha256(inputs.encode()).hexdigest()[:16]

    def note_unchanged(self, snapshot: AnySnapshot) -> None:
        """The window keeps its latest snapshot, so an equal older one would be a second copy."""
        if self._last and isinstance(snapshot, Snapshot):
            older, mined = self._last
            if self.fingerprint(older) == self.fingerprint(snapshot):
                self._last = (
                    snapshot,
                    replace(mined, baskets=snapshot.baskets, times=snapshot.times),
                )

    def mine(self, snapshot: AnySnapshot, tuning: Tuned) -> tuple[VersionInfo, RuleTable]:
        started, times = time.monotonic(), snapshot.times
        patched = self._mine_changes(snapshot, tuning.recipe)
        self._last = None  # This frees the old baskets before a full run.
        mined = patched or mine_all(snapshot.baskets, times, tuning.recipe, self._thresholds)
        if isinstance(snapshot, Snapshot):
            self._last = snapshot, mined

        now, table = datetime.now(UTC), mined.table
        baskets, extent = len(snapshot.baskets), snapshot.extent
        info = VersionInfo(
            version=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}",
            mined_at=now,
            mining_seconds=round(time.monotonic() - started, 3),
            incremental=patched is not None,
            baskets=baskets,
            items=int(np.count_nonzero(table.totals.item_counts)),
            rules=table.count_rules(self._min_confidence),
            min_counts=mined.min_counts,
            min_confidence=self._min_confidence,
            oldest_basket=datetime.fromtimestamp(extent.oldest, UTC) if baskets else None,
            newest_basket=datetime.fromtimestamp(extent.newest, UTC) if baskets else None,
            tuning=tuning,
            chance=table.totals.chance,
            fingerprint=self.fingerprint(snapshot),
        )
        return info, table

    def _mine_changes(self, snapshot: AnySnapshot, recipe: Recipe) -> Mined | None:
        if self._last is None or not isinstance(snapshot, Snapshot):
            return None
        older, before = self._last
        if recipe != before.table.totals.recipe or not (changes := snapshot.changes_since(older)):
            return None
        came, went = changes
        baskets, times = snapshot.baskets, snapshot.times
        return mine_changes(before, baskets, times, self._thresholds, came=came, went=went)
