"""Follows the recorded answers and the checkouts, and publishes each test's result.

It works in memory. Now and then it saves what it holds, and only then deletes what it has read.
"""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

import polars as pl

from boughtwith.service.domain import limits, orders, sales
from boughtwith.service.domain.visits import shopper_of
from boughtwith.service.proof.carts import DAY, Carts, read_batch
from boughtwith.service.proof.joining import EARLY_SECONDS, join, records_of
from boughtwith.service.proof.orders import SALE, Orders
from boughtwith.service.results.report import summarise
from boughtwith.service.settings import Settings
from boughtwith.service.store.catalog import CatalogFollower
from boughtwith.service.store.connection import Store
from boughtwith.service.store.forgotten import ForgottenFollower
from boughtwith.service.store.lease import Lease
from boughtwith.service.store.proof import OwnedProof, Test, read_tests

_PIECE_ROWS = 20_000
_SAVE_SHARE = 0.5
"""Of the room for waiting answers. Saving more often would only fill the append-only file."""
_REFRESH_SECONDS = 60
"""A result's words depend on the time, and its names on the catalogue."""
_REST = 4
"""After publishing or saving, it leaves that for this many times as long as it took."""


class Joiner:
    def __init__(self, settings: Settings, store: Store, lease: Lease) -> None:
        self._store, self._stored = store, OwnedProof(store, lease)
        self._carts, self._orders = Carts(), Orders(settings)
        self._catalog, self._follower = CatalogFollower(store), ForgottenFollower(store)
        self._forgotten: frozenset[int] = frozenset()
        self._forgotten_shoppers = pl.Series(dtype=pl.Int64)
        self._tests: list[Test] = []
        self._is_stale = self._names_forgotten = False
        self._published_at = self._rest_until = 0.0
        for piece in self._stored.saved():
            name, _, rows = piece.partition(b":")
            self._load(name.decode(), pl.read_ipc_stream(rows))

    def step(self, now: float) -> bool:
        """Says whether there was anything to read."""
        batches = self._stored.new_answers()
        # A test is stored before its first answers, and so is read after them.
        tests, self._tests = self._tests, read_tests(self._store)
        is_idle = not (batches or self._carts.first_times())
        if is_idle:
            self._stored.drop_sales(EARLY_SECONDS)
        else:
            self._forget()
        chunks = [] if is_idle else self._stored.new_sales()
        self._take(batches, chunks, now)
        self._is_stale |= bool(batches or chunks) or tests != self._tests
        is_full = self._stored.unsaved_bytes >= limits.WAITING_ANSWER_BYTES * _SAVE_SHARE
        # A result from part of a backlog would be older than the one that is published.
        if is_full or (self._stored.is_caught_up and time.monotonic() >= self._rest_until):
            began = time.monotonic()
            self._write(now, must_save=is_full)
            self._rest_until = time.monotonic() + _REST * (time.monotonic() - began)
        return not (is_idle or self._stored.is_caught_up)

    def _forget(self) -> None:
        if (forgotten := self._follower.latest()) is not self._forgotten:
            new = pl.Series(list(map(shopper_of, forgotten - self._forgotten)), dtype=pl.Int64)
            self._forgotten = forgotten
            self._forgotten_shoppers = pl.concat([self._forgotten_shoppers, new], rechunk=True)
            self._names_forgotten |= self._carts.forget(new)

    def _take(self, batches: list[tuple[int, bytes]], chunks: list[bytes], now: float) -> None:
        if chunks:
            rows, receipts = zip(*map(sales.unpack, chunks), strict=True)
            self._orders.add_rows(pl.concat(rows))
            self._orders.add_receipts(pl.concat(receipts))
        if not batches:
            return
        new = pl.concat(read_batch(*batch) for batch in batches)
        is_forgotten = pl.col("shopper").is_in(self._forgotten_shoppers.implode())
        self._names_forgotten |= new.select(is_forgotten.any()).item()
        new = new.filter(pl.col("test").is_in([test.started for test in self._tests]))
        new = new.with_columns(shopper=pl.when(is_forgotten).then("cart").otherwise("shopper"))
        checkouts = self._orders.receipts.select("cart", "time")
        self._carts.add(new, checkouts)
        self._carts.evict(checkouts["cart"], now)

    def _write(self, now: float, *, must_save: bool) -> None:
        finished = self._finished_tests(now)
        if finished or self._is_stale or now >= self._published_at + _REFRESH_SECONDS:
            self._publish(now)
        if must_save or finished or self._names_forgotten:
            self._drop(finished)
            self._stored.save(self._pieces(), finished)
            self._names_forgotten = False

    def _finished_tests(self, now: float) -> list[int]:
        """Those that take no more orders. For want of room, the oldest is finished early."""
        ended = [test for test in self._tests if test.ended]
        since = (now - limits.ENDED_TEST_DAYS * DAY) * 1000
        finished = [test.started for test in ended if (test.ended or 0) < since]
        if self._has_no_room:  # Edits of older orders take room too, until they are dropped.
            self._drop([])
        if finished or not self._has_no_room:
            return finished
        if self._tests and not ended:
            self._stored.renew_test(self._tests[-1].started)
        return [test.started for test in ended[:1]]

    @property
    def _has_no_room(self) -> bool:
        entries = len(self._orders.receipts) + len(self._carts.tables["customers"])
        return entries > limits.TEST_ENTRIES

    def _publish(self, now: float) -> None:
        if self._carts.first_times():
            catalog, moment = self._catalog.latest(), datetime.fromtimestamp(now, UTC)
            tests = records_of(self._tests, self._carts, self._orders.standing(), catalog)
            results = {
                test: summarise(records, moment, catalog.name_of).model_dump_json()
                for test, records in tests
            }
            self._stored.publish(results, int(self._carts.tables["visits"]["evicted"].sum()))
        self._is_stale, self._published_at = False, now

    def _drop(self, finished: list[int]) -> None:
        """Drop the finished tests' carts and orders, and the orders from before every other."""
        receipts = self._orders.receipts
        theirs = join(receipts, self._carts.answers_of(receipts["cart"].drop_nulls()))
        remaining = [test.started for test in self._tests if test.started not in finished]
        self._carts.keep_only(remaining)
        start = min(remaining, default=0) / 1000
        is_old = pl.col("test").is_in(finished) | (
            pl.col("test").is_null() & (pl.col("time") < start)
        )
        self._orders.drop(theirs.filter(is_old).select(SALE), start - EARLY_SECONDS)

    def _pieces(self) -> Iterator[bytes]:
        tables = self._carts.tables | {"rows": self._orders.rows, "receipts": self._orders.receipts}
        for name, table in tables.items():
            # Even an empty table has a piece, since Redis has no empty lists.
            for start in range(0, max(len(table), 1), _PIECE_ROWS):
                rows = table.slice(start, _PIECE_ROWS)
                if "items" in rows.columns:
                    rows = rows.cast({"items": orders.SCHEMA["items"]})
                yield f"{name}:".encode() + orders.arrow_of(rows)

    def _load(self, name: str, rows: pl.DataFrame) -> None:
        if name == "rows":
            self._orders.add_rows(rows)
        elif name == "receipts":
            self._orders.add_receipts(rows)
        else:
            self._carts.extend(name, rows)
