"""When the next scheduled re-mine may start. All times are seconds on one clock."""

from collections import deque

from boughtwith.service.settings import LONGEST_REMINE_WAIT

SHARE_OF_A_CORE = 0.25
BURST_SECONDS = 2
"""Time that was left unused is saved up to this much work, so that a lone order needn't wait."""
LEAST_GAP = 0.5
"""Every version costs Redis and the API's workers something too."""
_REMEMBERED_RUNS = 3


class Schedule:
    """Without a fixed `interval`, runs follow each other as closely as their share allows."""

    def __init__(self, interval: float | None, now: float) -> None:
        self._interval = interval
        self.due_at = now + (interval or 0)
        self._paid_at = 0.0
        self._recent_costs = deque([0.0], _REMEMBERED_RUNS)

    def note_run(self, started: float, cost: float, *, failed: bool = False) -> None:
        if self._interval or failed:
            self.due_at = started + (self._interval or LONGEST_REMINE_WAIT)
            return
        # A lone long run, such as a first one or one that tunes, says nothing of the next.
        charged = min(cost, max(self._recent_costs))
        self._recent_costs.append(cost)
        paid_at = max(self._paid_at, started - BURST_SECONDS / SHARE_OF_A_CORE)
        self._paid_at = min(paid_at + charged / SHARE_OF_A_CORE, started + LONGEST_REMINE_WAIT)
        self.due_at = max(self._paid_at, started + LEAST_GAP)
