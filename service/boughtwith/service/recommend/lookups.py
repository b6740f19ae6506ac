"""Fetches customers' histories for a worker, which holds none. No cart waits long for one."""

import asyncio
import threading
from contextlib import suppress
from operator import itemgetter
from queue import SimpleQueue

from boughtwith.miner.ranking.history import History
from boughtwith.service.domain import limits
from boughtwith.service.domain.errors import UnavailableError
from boughtwith.service.store.connection import Store
from boughtwith.service.store.histories import purchases_in, read_histories

_Waiting = list[tuple[int, asyncio.Future[bytes | None]]]
_TIME_AND_ITEMS = itemgetter(0, 2)


class HistoryLookups:
    """One call to Redis is under way at a time, and the lookups that arrive share the next.

    Make it on the event loop that will use it.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loop = asyncio.get_running_loop()
        self._waiting: _Waiting = []
        self._is_busy = False
        self._called_at = 0.0
        self._calls: SimpleQueue[_Waiting] = SimpleQueue()
        threading.Thread(target=self._call_redis, name="histories", daemon=True).start()

    async def find(self, customer: int) -> History | None:
        """It is empty for a stranger, and None if Redis has not answered in time."""
        loop, deadline = self._loop, limits.HISTORY_MILLISECONDS / 1000
        if not self._is_busy:
            self._is_busy, self._called_at = True, loop.time()
            loop.call_soon(self._call_next)
        elif loop.time() - self._called_at > deadline:
            return None  # The call under way hangs, so there is no use in waiting for the next.
        if not self._waiting:
            loop.call_later(deadline, _give_up, self._waiting)
        self._waiting.append((customer, found := loop.create_future()))
        if (stored := await found) is None:
            return None
        return list(map(_TIME_AND_ITEMS, purchases_in(stored)))

    def close(self) -> None:
        self._calls.put([])

    def _call_next(self) -> None:
        waiting, self._waiting = self._waiting, []
        self._is_busy, self._called_at = bool(waiting), self._loop.time()
        if waiting:
            self._calls.put(waiting)

    def _call_redis(self) -> None:
        while waiting := self._calls.get():
            histories: list[bytes | None] = []
            with suppress(UnavailableError):
                histories = read_histories(self._store, [customer for customer, _ in waiting])
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._hand_out, waiting, histories)

    def _hand_out(self, waiting: _Waiting, histories: list[bytes | None]) -> None:
        for (_, found), history in zip(waiting, histories, strict=False):
            if not found.done():
                found.set_result(history or b"")
        _give_up(waiting)
        waiting.clear()  # Its timer would keep the histories in memory.
        self._call_next()


def _give_up(waiting: _Waiting) -> None:
    for _, found in waiting:
        if not found.done():
            found.set_result(None)
