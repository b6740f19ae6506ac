"""The heartbeat of a role's loop, which tells probes whether it is stuck."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence

from prometheus_client.core import Metric

from boughtwith.service.status.metrics.exposition import gauges, labelled

logger = logging.getLogger(__name__)

SILENT_SECONDS = 120
"""This is far longer than any call to Redis or Kafka may take."""
COMPUTING_SECONDS = 3_600
"""A kernel can't report, so using the processor counts as progress, but only for so long."""
_BUSY_SHARE = 0.05
"""The share is of one core. The threads that renew leases and answer probes use far less."""


class Heartbeat:
    """The loop writes, and probes read."""

    def __init__(
        self, clock: Callable[[], float] = time.monotonic, silent_seconds: float | None = None
    ) -> None:
        self.active = False
        """It holds a partition or the re-miner's lease, and is not standing by."""
        self.computes_elsewhere = False
        """Spark does the computing, so an idle processor says nothing."""
        self._clock, self._silent_seconds = clock, silent_seconds or SILENT_SECONDS
        self._beat = clock(), "starting", False
        self._seconds: dict[str, float] = {}
        self._busy_at, self._processor_seconds = clock(), time.process_time()
        self._setback: str | None = None
        self._waiting = False
        self._setbacks = dict.fromkeys(("unavailable", "fenced", "permanent"), 0.0)
        self._failure, self._fails_until = "", 0.0

    def beat(self, step: str, *, computing: bool = False) -> None:
        """The loop has reached this step."""
        now, (then, last_step, _) = self._clock(), self._beat
        self._seconds[last_step] = self._seconds.get(last_step, 0) + now - then
        self._beat = now, step, computing

    def note_retry(self, cause: str, remedy: str, *, waiting: bool) -> None:
        """Logs a cause once, however often it comes before the loop gets going again."""
        self.beat("retrying")
        self._waiting = waiting
        self._setbacks["unavailable" if waiting else "fenced"] += 1
        if (cause := cause.rstrip(".")) != self._setback:
            logger.warning("%s. %s.", cause, remedy, extra={"cause": cause})
        self._setback = cause

    def fail(self, cause: str, seconds: float) -> None:
        """Show a permanent error for this long, since some passes of the loop may not meet it."""
        self.beat("retrying")
        self._waiting = False
        self._setbacks["permanent"] += 1
        if cause != self.why_failing():
            logger.error("%s", cause, extra={"cause": cause})
        self._failure, self._fails_until = cause, self._clock() + seconds

    def follow(self, loops: Sequence["Heartbeat"]) -> None:
        """Stand for several loops in one process. It is stuck or failing if any of them is."""
        self._beat = min(loop._beat for loop in loops)
        self.active = any(loop.active for loop in loops)
        self._waiting = any(loop._waiting for loop in loops)
        self._fails_until, self._failure = max((loop._fails_until, loop._failure) for loop in loops)
        self._seconds = _summed(loop._seconds.copy() for loop in loops)
        self._setbacks = _summed(loop._setbacks for loop in loops)

    def why_failing(self) -> str | None:
        return self._failure if self._clock() < self._fails_until else None

    def note_success(self) -> None:
        if self._waiting:
            logger.info("Working again")
        self._setback, self._waiting = None, False

    def why_stuck(self) -> str | None:
        beat_at, step, computing = self._beat
        now, used = self._clock(), time.process_time()
        if used - self._processor_seconds >= _BUSY_SHARE * SILENT_SECONDS:
            self._busy_at, self._processor_seconds = now, used
        is_busy = computing and (self.computes_elsewhere or now - self._busy_at < SILENT_SECONDS)
        if now - beat_at < max(self._silent_seconds, COMPUTING_SECONDS if is_busy else 0):
            return None
        return f"No progress for {now - beat_at:.0f} s, while {step}."

    def collect(self) -> list[Metric]:
        states = gauges(
            ("boughtwith_loop_stuck", "It makes no progress.", self.why_stuck() is not None),
            ("boughtwith_loop_failing", "It has a permanent error.", bool(self.why_failing())),
            ("boughtwith_loop_waiting", "It is waiting for Redis or Kafka.", self._waiting),
            ("boughtwith_loop_active", "It is not standing by.", self.active),
        )
        seconds, retried = self._seconds.copy(), "Attempts that had to be made again."
        return [
            *states,
            labelled(
                "boughtwith_loop_seconds_total", "The time spent in each step.", "step", seconds
            ),
            labelled("boughtwith_loop_setbacks_total", retried, "cause", self._setbacks),
        ]


def _summed(counts: Iterable[dict[str, float]]) -> dict[str, float]:
    total: dict[str, float] = {}
    for some in counts:
        total |= {name: total.get(name, 0) + count for name, count in some.items()}
    return total
