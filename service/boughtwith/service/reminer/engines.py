"""Where the window is held and mined: in this process, or on Spark."""

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from boughtwith.service.reminer import retention
from boughtwith.service.reminer.compaction import compact
from boughtwith.service.reminer.snapshot import AnySnapshot, Snapshot
from boughtwith.service.reminer.window import Window
from boughtwith.service.settings import Settings
from boughtwith.service.store.chunks import Chunk, ChunkStreams
from boughtwith.service.store.connection import Store
from boughtwith.service.store.forgotten import ForgottenFollower
from boughtwith.service.store.health.order_counts import OrderCounts
from boughtwith.service.store.imports import read_standing


class Engine(Protocol):
    def read(self, mined_as: Mapping[str, str | None], beat: Callable[[], None]) -> bool:
        """Catch up with the stored baskets and the catalogue. Says whether there was news."""

    def snapshot(self) -> AnySnapshot: ...

    def order_counts(self) -> OrderCounts | None:
        """None until the orders have been read."""

    def clean_up(self) -> bool:
        """Compact the stored baskets. Says whether items will have new codes."""

    def close(self) -> None: ...


OpenEngine = Callable[[Settings, Store], Engine]


class LocalEngine:
    """Keeps the stored orders in memory, and reads only what is new."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._streams, self._window = ChunkStreams(store), Window(settings, settings.customer_tag())
        self._store, self._forgotten = store, ForgottenFollower(store)

    def read(self, mined_as: Mapping[str, str | None], beat: Callable[[], None]) -> bool:
        def chunks() -> Iterator[Chunk]:
            for chunk in self._streams.read_new():
                beat()
                yield chunk

        window = self._window
        has_news = window.follow(read_standing(self._store))
        has_news |= window.add(chunks()) | window.forget(self._forgotten.latest())
        return has_news | window.mine_as(mined_as)

    def snapshot(self) -> Snapshot:
        return self._window.snapshot()

    def order_counts(self) -> OrderCounts:
        times, settings = self._window.times(), self._window.settings
        start = retention.window_start(times, settings)
        counts = retention.count_orders(times, start, retention.recent_from(times, settings))
        return OrderCounts.of(settings, *counts.tolist())

    def clean_up(self) -> bool:
        compact(self._window, self._streams)
        return self._window.forget_items()

    def close(self) -> None:
        pass
