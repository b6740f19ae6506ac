"""Notes what each cart was shown, and stores that in batches. No request waits for Redis."""

import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import repeat

import polars as pl
import zstandard
from pydantic_core import to_json

from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.domain.visits import DRAWS, draw_of, is_held_out, visit_of
from boughtwith.service.store.connection import Store
from boughtwith.service.store.proof import REPORT_SECONDS, add_answers, report_share

ANSWER = pl.Schema(
    {
        "cart": pl.Int64(),
        "shopper": pl.Int64(),
        "held_out": pl.Boolean(),
        "time": pl.Float64(),
        "items": pl.List(pl.String),
    }
)
"""A batch is JSON in Zstandard, with a list under each of these names."""

_FLUSH_SECONDS = 0.5
_BATCH_ANSWERS = 5_000
_DROPPED_BYTES = 2**22
_DROPPED_SECONDS = 3_600


class _Dropped:
    """The shoppers who have lost a record, as one bit each. A few others share their bits.

    They must stay out. Those who see suggestions ask again more often, and would fill one group.
    """

    def __init__(self) -> None:
        self._bits = bytearray(_DROPPED_BYTES)
        self.until = time.monotonic() + _DROPPED_SECONDS

    def add(self, draw: int) -> None:
        self._bits[(draw >> 3) % _DROPPED_BYTES] |= 1 << (draw & 7)

    def __contains__(self, draw: int) -> bool:
        return bool(self._bits[(draw >> 3) % _DROPPED_BYTES] >> (draw & 7) & 1)


class Recorder:
    def __init__(self, holdout: float, store: Store) -> None:
        self._holdout, self._store = holdout, store
        self._waiting: deque[tuple[str, int, float, tuple[str, ...]]] = deque()
        self._batch = b""
        self._out: _Dropped | None = None
        self._dropped = self._reported = 0
        self._test, self._report_at = 0, 0.0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def holds_out(self, cart_id: str, customer: int) -> bool:
        """`customer` is the digest of one whom the caller may name."""
        return self._holdout > 0 and is_held_out(cart_id, customer, self._holdout)

    def note(self, cart_id: str, customer: int, shown: Iterable[str]) -> None:
        """Once half the room is taken, ever fewer shoppers are recorded.

        The ids are hashed in the flush, where one loop does it faster than each request could.
        """
        if self._out or 2 * len(self._waiting) > limits.WAITING_ANSWERS:
            room = 2 - 2 * len(self._waiting) / limits.WAITING_ANSWERS
            _, shopper, _ = visit_of(cart_id, customer, self._holdout)
            draw, out = draw_of(shopper), self._out or _Dropped()
            if draw >= room * DRAWS or draw in out:
                out.add(draw)
                self._out = out
                self._dropped += 1
                return
        # The garbage collector soon stops looking at tuples, and would go through lists each time.
        items = tuple(shown)[: limits.RECORDED_SUGGESTIONS]
        self._waiting.append((cart_id, customer, time.time(), items))

    def flush(self) -> None:
        """What Redis doesn't take goes on waiting. A batch that is stored twice counts once."""
        now, dropped = time.monotonic(), self._dropped
        if self._out and now > self._out.until:
            self._out = None
        if self._waiting or dropped > self._reported or now >= self._report_at:
            new = dropped - self._reported
            self._test = report_share(self._store, self._holdout, self._test, new)
            self._reported, self._report_at = dropped, now + REPORT_SECONDS
        for _ in range(1 + len(self._waiting) // _BATCH_ANSWERS):
            self._batch = self._batch or self._take_batch()
            if not (self._batch and add_answers(self._store, self._test, self._batch)):
                return
            self._batch = b""

    def close(self) -> None:
        self._stop.set()
        self._thread.join(timeout=2)

    def _take_batch(self) -> bytes:
        count = min(len(self._waiting), _BATCH_ANSWERS)
        if not (answers := [self._waiting.popleft() for _ in range(count)]):
            return b""
        cart_ids, customers, times, items = zip(*answers, strict=True)
        visits = map(visit_of, cart_ids, customers, repeat(self._holdout))
        columns = dict(zip(ANSWER, (*zip(*visits, strict=True), times, items), strict=True))
        return zstandard.compress(to_json(columns), 1)

    def _run(self) -> None:
        while True:
            is_last = self._stop.is_set()
            with suppress(UnavailableError):
                self.flush()
            if is_last:
                return
            self._stop.wait(_FLUSH_SECONDS)
