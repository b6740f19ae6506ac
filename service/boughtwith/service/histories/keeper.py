"""Follows the stored chunks, and brings up to date the histories that each one touches.

An order's rows may be on any partition, and come in any order. So an index says which chunks hold
them, and they are merged afresh, just as the re-miner merges them, whenever one comes or goes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice

import polars as pl

from boughtwith.miner.ranking.history import MOST_LINES, MOST_ORDERS, PastOrder, bounded
from boughtwith.service.domain.customers import CustomerKey
from boughtwith.service.domain.errors import RedisFullError
from boughtwith.service.reminer.window import Window, is_among, is_undone, rows_of
from boughtwith.service.settings import Settings
from boughtwith.service.store.chunks import Chunk, ChunkStreams, Place
from boughtwith.service.store.connection import Store
from boughtwith.service.store.forgotten import ForgottenFollower
from boughtwith.service.store.histories import (
    Indexed,
    OwnedHistories,
    Purchase,
    erase_histories,
    history_of,
    purchases_in,
    read_histories,
)
from boughtwith.service.store.imports import read_standing
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.order_parts import erase_buyers
from boughtwith.service.store.partitions import partition_numbers

_STEP_BYTES = 2**16
"""A step ends with the chunk that takes it past this, so that no write holds Redis up for long."""
_STEP_ORDERS = 5_000
_CHUNKS_AT_ONCE = 20
_DIGEST = pl.struct("customer", "time", pl.col("items").hash()).hash().sum()
_UNKNOWN = -1


class Keeper:
    def __init__(self, settings: Settings, key: CustomerKey, store: Store, lease: Lease) -> None:
        self._settings, self._tag, self._store = settings, key.tag, store
        self._streams = ChunkStreams(store)
        self._stored = OwnedHistories(store, lease, key.fingerprint)
        self._follower = ForgottenFollower(store)
        self._forgotten: frozenset[int] = frozenset()
        self._indexed: defaultdict[int, set[int]] = defaultdict(set)
        """Each partition's entries. Chunks are taken in order, so any other is a later one."""
        for partition, entry in self._stored.indexed_chunks():
            self._indexed[partition].add(entry)
        self._gone: defaultdict[int, set[int]] = defaultdict(set)
        self._standing = read_standing(store)
        self._undoing = self._undo()

    def erase_forgotten(self) -> None:
        if (forgotten := self._follower.latest()) is not self._forgotten:
            erase_histories(self._store, new := list(forgotten - self._forgotten))
            erase_buyers(self._store, new)
            self._forgotten = forgotten

    def step(self) -> bool:
        """Do a little for each partition. Says whether there was anything to do."""
        self.erase_forgotten()
        before, self._standing = self._standing, read_standing(self._store)
        if self._standing.undone != before.undone:
            self._undoing = self._undo()
        is_busy = sum(map(self._follow, partition_numbers(self._store))) > 0
        return is_busy or next(self._undoing, False)

    def _undo(self) -> Iterator[bool]:
        """Take out the undone imports' orders, and then put back those that they had pushed out."""
        if (count := len(self._standing.undone)) == self._stored.undone_imports():
            return
        yield from self._merge_again(is_undone(self._standing))
        if shortened := self._stored.shortened():
            yield from self._merge_again(is_among(shortened))
            self._stored.write({}, {}, {}, dict.fromkeys(shortened, False), when_full=True)
        self._stored.note_undone_imports(count)

    def _merge_again(self, which: pl.Expr) -> Iterator[bool]:
        """Revise the orders of these rows. Every chunk is searched, one at each step."""
        for place in [(number, at) for number, its in self._indexed.items() for at in its]:
            chunk = self._streams.read_one(place)
            if chunk and len(orders := rows_of([chunk]).filter(which)["order"].unique()):
                index = self._stored.look_up(orders.to_list())
                for indexed in index.values():
                    indexed.digest = _UNKNOWN
                self._revise(index, self._read_rows(index), {}, when_full=True)
            yield True

    def _follow(self, partition: int) -> bool:
        indexed, gone = self._indexed[partition], self._gone[partition]
        new = _first_bytes(self._streams.read_after(partition, max(indexed, default=0)))
        is_full = False
        try:
            if new:
                self._take(new)
                indexed.update(chunk.entry for chunk in new)
        except RedisFullError:  # Deleted orders must still leave: that is what makes room.
            is_full = True
        if not is_full and sum(len(chunk.packed) for chunk in new) >= _STEP_BYTES:
            return True
        # A chunk is released only after a later read, which has found any that replaced it.
        if gone:
            released = self._release(partition, gone)
            gone -= released
            indexed -= released
            return True
        if is_full or self._streams.count(partition) < len(indexed):
            gone |= indexed - self._streams.entries(partition)
        return bool(gone or (new and not is_full))

    def _take(self, chunks: list[Chunk]) -> None:
        rows = rows_of(chunks)
        index = self._stored.look_up(rows["order"].unique().to_list())
        earlier = self._read_rows(index)
        listed: dict[Place, Collection[str]] = {}
        by_chunk = rows.group_by("partition", "entry").agg(pl.col("order").unique().sort())
        for partition, entry, orders in by_chunk.iter_rows():
            listed[partition, entry] = orders
            for order in orders:
                index[order].places.add((partition, entry))
        self._revise(index, [rows, *earlier], listed, when_full=False)

    def _release(self, partition: int, entries: Iterable[int]) -> set[int]:
        """Deal with some of the chunks that are gone, and say which."""
        places: set[Place] = set()
        orders: set[str] = set()
        for entry in entries:
            places.add((partition, entry))
            orders.update(self._stored.orders_in((partition, entry)))
            if len(orders) >= _STEP_ORDERS:
                break
        found = self._stored.look_up(list(orders))
        index = {order: it for order, it in found.items() if not places.isdisjoint(it.places)}
        self._revise(index, self._read_rows(index), dict.fromkeys(places, ()), when_full=True)
        return {entry for _, entry in places}

    def _read_rows(self, index: Mapping[str, Indexed]) -> list[pl.DataFrame]:
        """The stored rows of these orders. Chunks that are gone are taken out of their places."""
        is_wanted = _is_one_of(index)
        places = {place for indexed in index.values() for place in indexed.places}
        chunks = filter(None, map(self._streams.read_one, places))
        frames: list[pl.DataFrame] = []
        present: set[Place] = set()
        while some := list(islice(chunks, _CHUNKS_AT_ONCE)):
            frames.append(rows_of(some).filter(is_wanted))
            present.update((chunk.partition, chunk.entry) for chunk in some)
        if missing := places - present:
            for indexed in index.values():
                indexed.places.difference_update(indexed.places & missing)
        return frames

    def _revise(
        self,
        index: Mapping[str, Indexed],
        rows: list[pl.DataFrame],
        chunks: Mapping[Place, Collection[str]],
        *,
        when_full: bool,
    ) -> None:
        """Store the histories that these orders change, with the index and the chunks' orders."""
        window = Window(self._settings, self._tag)
        window.forget(self._forgotten)
        window.follow(self._standing)
        window.merge(rows)
        purchases = window.purchases()
        digests = dict(purchases.group_by("order").agg(_DIGEST).iter_rows())
        # Most orders of a rewritten chunk or a repeated import are as they were.
        revised = {order: it for order, it in index.items() if it.digest != digests.get(order, 0)}
        bought: dict[int, list[Purchase]] = {}
        for order, indexed in revised.items():
            bought.update((customer, []) for customer in indexed.customers)
            indexed.customers, indexed.digest = set(), digests.get(order, 0)
        for customer, time, order, items in purchases.filter(_is_one_of(revised)).iter_rows():
            bought.setdefault(customer, []).append((time, order, items))
            index[order].customers.add(customer)
        changed, shortened = {}, {}
        # One at a time, since thousands of parsed histories would keep the garbage collector busy.
        for customer, stored in zip(bought, read_histories(self._store, list(bought)), strict=True):
            before = [(time, order, items) for time, order, items in purchases_in(stored)]
            others = [purchase for purchase in before if purchase[1] not in revised]
            if (after := _newest(others + bought[customer])) != before:
                changed[customer] = history_of(after)
                if len(others) < len(before) and _is_full(before):
                    shortened[customer] = True
        self._stored.write(changed, index, chunks, shortened, when_full=when_full)


def _is_one_of(orders: Iterable[str]) -> pl.Expr:
    return pl.col("order").is_in(pl.Series(list(orders), dtype=pl.String).implode())


def _is_full(history: list[Purchase]) -> bool:
    return len(history) >= MOST_ORDERS or sum(len(items) for _, _, items in history) >= MOST_LINES


def _newest(purchases: list[Purchase]) -> list[Purchase]:
    purchases.sort(reverse=True)
    if not _is_full(purchases):
        return purchases
    kept = bounded(PastOrder(time, tuple(items)) for time, _, items in purchases)
    return [
        (time, order, list(past.items))
        for (time, order, _), past in zip(purchases, kept, strict=False)
    ]


def _first_bytes(chunks: Iterator[Chunk]) -> list[Chunk]:
    taken, size = [], 0
    for chunk in chunks:
        taken.append(chunk)
        if (size := size + len(chunk.packed)) >= _STEP_BYTES:
            break
    return taken
