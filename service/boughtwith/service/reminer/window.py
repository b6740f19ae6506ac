"""The stored orders in memory, one basket for each, and the window of them that is mined."""

from collections.abc import Iterable, Mapping
from itertools import accumulate, count, islice, pairwise, takewhile
from typing import NamedTuple

import numpy as np
import polars as pl

from boughtwith.miner._runtime.arrays import Floats
from boughtwith.service.domain import orders
from boughtwith.service.domain.customers import NOBODY, TAG_BITS
from boughtwith.service.domain.imports import Standing
from boughtwith.service.reminer.merging import resolve
from boughtwith.service.reminer.mined_baskets import MinedBaskets
from boughtwith.service.reminer.products import Products
from boughtwith.service.reminer.retention import order_bytes, window_start
from boughtwith.service.reminer.snapshot import Snapshot
from boughtwith.service.settings import Settings
from boughtwith.service.store.chunks import Chunk, Place

CHUNKS_AT_ONCE = 50
_BLOCK_ROWS, _SMALL_BLOCKS = 100_000, 20
"""The rows lie in blocks, so that dropping a row copies only its block. Small ones are joined."""

_TIME, _CUSTOMER, _BUYER = pl.col("time"), pl.col("customer"), pl.col("buyer")
_IMPORT = pl.col("import_id")
_NOBODY = pl.lit(NOBODY, orders.SCHEMA["customer"])


class ChunkSize(NamedTuple):
    """It covers all the rows in a stored chunk, including those no longer needed."""

    rows: int
    oldest: float
    names_forgotten: bool
    """It holds the digest of a customer who has been forgotten."""
    imports: list[int]


class Window:
    def __init__(self, settings: Settings, tag: int | None = None) -> None:
        """Only the digests with this tag count as customers. Those of other secrets lie unused."""
        self.settings = settings
        is_ours = pl.lit(False) if tag is None else _CUSTOMER.mod(2**TAG_BITS).eq(tag)
        self._customer = (_CUSTOMER * is_ours.cast(pl.UInt64)).alias("customer")
        self._forgotten: frozenset[int] = frozenset()
        self._is_forgotten = is_among(self._forgotten)
        self.standing = Standing()
        self._chunk_customers: dict[Place, pl.Series] = {}
        """Who each stored chunk names, even in rows that are no longer held here."""
        self._categories = pl.Categories.random()
        self._ids: list[str] = []
        self._mined = MinedBaskets()
        self._items_stored = 0
        self._products = Products({}, self._categories)
        self.chunk_sizes: dict[Place, ChunkSize] = {}
        no_rows = orders.SCHEMA.to_frame().with_columns(
            partition=pl.lit(0, pl.Int32), entry=pl.lit(0, pl.Int64)
        )
        self.rows = self._resolve(self._encode(no_rows))

    @property
    def rows(self) -> pl.DataFrame:
        return self._rows

    @rows.setter
    def rows(self, rows: pl.DataFrame) -> None:
        self._rows = _in_blocks(rows)

    def add(self, chunks: Iterable[Chunk]) -> bool:
        """Merge chunks in, in any order and any number of times. Says whether there were any."""
        chunks = iter(chunks)
        groups = iter(lambda: list(islice(chunks, CHUNKS_AT_ONCE)), [])
        return self.merge(map(self._unpack, groups))

    def merge(self, rows: Iterable[pl.DataFrame]) -> bool:
        """Do as `add` does, given `rows_of` the chunks."""
        if not (frames := list(map(self._encode, rows))):
            return False
        new = pl.concat(frames)
        kept = self.rows
        if (seen := kept["order"].is_in(new["order"].implode())).any():
            kept, new = kept.filter(~seen), pl.concat([kept.filter(seen).select(new.columns), new])
        self.rows = pl.concat([kept, self._resolve(new)])
        return True

    def follow(self, standing: Standing) -> bool:
        """Drop the undone imports, now and in later merges. Says whether any are new."""
        before, self.standing = self.standing, standing
        if standing != before:
            rows = self.rows.filter(~is_undone(standing))
            held = rows.filter("held").drop("current", "dates", "buyer", "cancelled", "held")
            self.rows = pl.concat([rows.filter(~pl.col("held")), self._resolve(held)])
        return standing.undone != before.undone

    def mine_as(self, mined_as: Mapping[str, str | None]) -> bool:
        """Take the catalogue's parents and ignored items. Says whether they have changed."""
        if mined_as is self._products.mined_as:
            return False
        self._products = Products(mined_as, self._categories)
        return True

    def forget(self, customers: frozenset[int]) -> bool:
        """Make their orders anonymous, now and in later merges. Says whether any are new."""
        if customers == self._forgotten:
            return False
        self._forgotten, self._is_forgotten = customers, is_among(customers)
        self.rows = self.rows.with_columns(self._remembered, _BUYER * ~is_among(customers, _BUYER))
        if named := self._chunk_customers:
            rows = pl.concat(named.values()).to_frame("customer")
            chunks = np.repeat(np.arange(len(named)), [len(it) for it in named.values()])
            places = list(named)
            for chunk in np.unique(chunks[rows.select(self._is_forgotten).to_series().to_numpy()]):
                size = self.chunk_sizes[places[chunk]]
                self.chunk_sizes[places[chunk]] = size._replace(names_forgotten=True)
        return True

    def drop_chunks(self, partition: int, entries: Iterable[int]) -> None:
        for entry in entries:
            del self.chunk_sizes[partition, entry]
            self._chunk_customers.pop((partition, entry), None)

    def forget_items(self) -> bool:
        """Number the items afresh once most have left the window. Says whether it did."""
        in_use = self._mined.items_in_use
        if not self._forget_deleted_items(in_use) and len(self._mined.ids) <= 2 * in_use:
            return False
        self._mined = MinedBaskets()
        return True

    def snapshot(self) -> Snapshot:
        start = window_start(self.times(), self.settings)
        is_mined = self.rows.select(self._minable & (start <= _TIME)).to_series()
        if new_ids := self._new_ids():
            self._ids = self._ids + new_ids
        return self._mined.snapshot(self.rows, is_mined.to_numpy(), self._ids, self._products)

    def purchases(self) -> pl.DataFrame:
        """The `customer`, `time`, `order` and `items` of each basket whose buyer is known."""
        items = pl.col("items").cast(orders.SCHEMA["items"])
        known = self.rows.filter("current", _BUYER != NOBODY)
        return known.select(_BUYER.alias("customer"), "time", "order", items)

    def times(self) -> Floats:
        """Give the times of the baskets that could be mined."""
        return self.rows.select(_TIME.filter(self._minable)).to_series().to_numpy()

    def places(self) -> pl.DataFrame:
        """Where each row is stored, and what else compaction needs to know of it."""
        size = order_bytes(pl.col("order"), pl.col("size"))
        return self.rows.select(
            *("partition", "entry", "time", "has_id", "import_id"),
            *("current", "dates", "cancelled", "held"),
            minable=self._minable,
            bytes=size,
        )

    def _resolve(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self.standing.undone:
            rows = rows.filter(~is_undone(self.standing))
        return resolve(rows, self._customer, self.standing.final_until)

    @property
    def _minable(self) -> pl.Expr:
        wanted = (pl.col("source") != orders.ABANDONED) | self.settings.count_abandoned
        return pl.col("current") & wanted

    @property
    def _remembered(self) -> pl.Expr:
        return pl.when(self._is_forgotten).then(_NOBODY).otherwise(_CUSTOMER).alias("customer")

    def _new_ids(self) -> list[str]:
        """The items that have been given a code since `_ids` was extended."""
        codes = takewhile(self._categories.__contains__, count(len(self._ids)))
        return [str(self._categories[code]) for code in codes]

    def _forget_deleted_items(self, in_use: int) -> bool:
        known = len(self._ids) + len(self._new_ids())
        if known <= 2 * max(in_use, self._items_stored):  # Counting takes a pass over every line.
            return False
        in_rows = self.rows["items"].explode(empty_as_null=False)
        self._items_stored = pl.concat([in_rows, self._products.items]).n_unique()
        if known <= 2 * self._items_stored:
            return False
        self._categories, self._ids = pl.Categories.random(), []
        text = pl.col("items").cast(orders.SCHEMA["items"])
        self.rows = self.rows.with_columns(text.cast(pl.List(pl.Categorical(self._categories))))
        self._products = Products(self._products.mined_as, self._categories)
        return True

    def _unpack(self, chunks: list[Chunk]) -> pl.DataFrame:
        rows = rows_of(chunks)
        self.chunk_sizes.update(chunk_sizes(rows, self._is_forgotten))
        named = rows.select("partition", "entry", "customer").filter(_CUSTOMER != NOBODY)
        for (partition, entry), its in named.group_by("partition", "entry"):
            self._chunk_customers[partition, entry] = its["customer"].unique()
        return rows

    def _encode(self, rows: pl.DataFrame) -> pl.DataFrame:
        items = pl.col("items")
        return rows.with_columns(
            items.cast(pl.List(pl.Categorical(self._categories))),
            self._remembered,
            size=items.list.len(),
            digest=pl.struct("order", orders.OWN_TIME, items.hash()).hash(),
        )


def _in_blocks(rows: pl.DataFrame) -> pl.DataFrame:
    """Cut all columns at the same places, or Polars would copy every one of them for each query."""
    sizes, cuts = rows["items"].chunk_lengths(), [0]
    least = _BLOCK_ROWS if sum(size < _BLOCK_ROWS for size in sizes) > _SMALL_BLOCKS else 1
    for end in accumulate(sizes):
        if end - cuts[-1] >= least and end < len(rows):
            cuts.append(end)
    return pl.concat([rows[start:end].rechunk() for start, end in pairwise([*cuts, len(rows)])])


def is_among(customers: frozenset[int], column: pl.Expr = _CUSTOMER) -> pl.Expr:
    return column.is_in(pl.Series(list(customers), dtype=pl.UInt64).implode())


def is_undone(standing: Standing) -> pl.Expr:
    return _IMPORT.is_in(pl.Series(list(standing.undone), dtype=pl.UInt32).implode())


def chunk_sizes(rows: pl.DataFrame, is_forgotten: pl.Expr) -> dict[Place, ChunkSize]:
    by_chunk = rows.with_columns(forgotten=is_forgotten).group_by("partition", "entry")
    sizes = by_chunk.agg(
        pl.len(), _TIME.min(), pl.col("forgotten").any(), _IMPORT.unique()
    ).iter_rows()
    return {(partition, entry): ChunkSize(*size) for partition, entry, *size in sizes}


def rows_of(chunks: list[Chunk]) -> pl.DataFrame:
    """Their rows, each with its chunk's `partition` and `entry`."""
    frames = [orders.unpack(chunk.packed, chunk.stored_at) for chunk in chunks]
    sizes = [len(frame) for frame in frames]
    return pl.concat(frames, rechunk=True).with_columns(
        partition=np.repeat(np.array([chunk.partition for chunk in chunks], np.int32), sizes),
        entry=np.repeat(np.array([chunk.entry for chunk in chunks], np.int64), sizes),
    )
