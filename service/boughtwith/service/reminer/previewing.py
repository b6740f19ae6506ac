"""Questions that an import asks of the stored orders. Each reads them once and stores nothing."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import polars as pl

from boughtwith.service.domain import orders
from boughtwith.service.domain.events import Event
from boughtwith.service.domain.imports import Preview, Standing
from boughtwith.service.domain.made_up_ids import IS_MADE_UP, comparable
from boughtwith.service.reminer.namesakes import told_apart
from boughtwith.service.reminer.window import CHUNKS_AT_ONCE, Window, is_undone, rows_of
from boughtwith.service.settings import Settings
from boughtwith.service.store.chunks import Chunk, ChunkStreams
from boughtwith.service.store.connection import Store
from boughtwith.service.store.imports import read_imports, read_standing

_NEXT_IMPORT = 2**32 - 1


def preview(settings: Settings, store: Store, events: Sequence[Event]) -> Preview:
    """What these checkouts and cancellations would do as an import, by the re-miner's own merge."""
    rows = orders.to_frame([orders.imported(_NEXT_IMPORT, event) for event in events])
    standing, window = read_standing(store), Window(settings)
    window.follow(standing)
    window.merge(_rows_where(store, standing, _is_among(rows["order"])))
    before = _staged(window, "before")
    window.add([Chunk(0, 0, orders.pack(rows))])
    alone = Window(settings)
    alone.add([Chunk(0, 0, orders.pack(rows))])
    staged = told_apart(pl.concat([before, _staged(window, "after"), _staged(alone, "asked")]))
    known = staged.filter(stage="before")["order"].implode()
    table = staged.filter(stage="asked").select("order").unique()
    for stage in ("before", "after", "asked"):
        table = table.join(_baskets(staged, stage), "order", how="left")
    was, will, asked = pl.col("before"), pl.col("after"), pl.col("asked")
    table = table.filter(pl.any_horizontal(it.is_not_null() for it in (was, will, asked)))
    outcome = (
        pl.when(will.ne_missing(asked))
        .then(pl.lit("outdated"))
        .when(will.eq_missing(was))
        .then(pl.lit("same"))
        .when(will.is_null())
        .then(pl.lit("cancelled"))
        .when(pl.col("order").is_in(known))
        .then(pl.lit("changed"))
        .otherwise(pl.lit("new"))
    )
    return Preview(**dict(table.select(outcome).to_series().value_counts().iter_rows()))


def stored_among(store: Store, order_ids: Sequence[str]) -> set[str]:
    is_named = _is_among(pl.Series(order_ids, dtype=pl.String))
    parts = _rows_where(store, read_standing(store), is_named)
    return {order for part in parts for order in part["order"]}


def made_up_orders(store: Store, *, only_some: bool) -> pl.DataFrame:
    """Each order from a file without ids, as its latest import has it, with that one's `source`."""
    cancelled = pl.col("source") == orders.CANCELLED
    time = (pl.col("time") * 1000).round().cast(pl.Int64, strict=False)
    parts = filter(len, _rows_where(store, read_standing(store), IS_MADE_UP))
    rows = pl.concat(
        comparable(part.select("order", "time", "items", "import_id", cancelled=cancelled), time)
        for part in chain([orders.SCHEMA.to_frame()], islice(parts, 1 if only_some else None))
    )
    rows = rows.sort("cancelled", "import_id", "time").unique("order", keep="last")
    sources = {one.id: one.source for one in read_imports(store)}
    source = pl.col("import_id").replace_strict(sources, default="", return_dtype=pl.String)
    return rows.with_columns(source=source)


def sold_items(store: Store) -> set[str]:
    stands = ~is_undone(read_standing(store))
    parts = (rows_of(chunks).filter(stands)["items"] for chunks in _stored_chunks(store))
    return {item for part in parts for item in part.explode(empty_as_null=False).unique()}


def _is_among(ids: pl.Series) -> pl.Expr:
    return pl.col("order").is_in(ids.implode())


def _rows_where(store: Store, standing: Standing, is_named: pl.Expr) -> Iterator[pl.DataFrame]:
    """Only the chunks that hold one of these orders are unpacked."""
    for chunks in _stored_chunks(store):
        listed = pl.concat(
            orders.order_ids(chunk.packed).to_frame().with_columns(at=at)
            for at, chunk in enumerate(chunks)
        )
        if holding := [chunks[at] for at in listed.filter(is_named)["at"].unique()]:
            yield rows_of(holding).filter(is_named, ~is_undone(standing))


def _stored_chunks(store: Store) -> Iterator[list[Chunk]]:
    chunks = ChunkStreams(store).read_new()
    return iter(lambda: list(islice(chunks, CHUNKS_AT_ONCE)), [])


def _staged(window: Window, stage: str) -> pl.DataFrame:
    items = pl.col("items").cast(orders.SCHEMA["items"])
    return window.rows.with_columns(items, stage=pl.lit(stage))


def _baskets(staged: pl.DataFrame, stage: str) -> pl.DataFrame:
    """An undated order's time only stands in for one, so it is not compared."""
    is_undated = (pl.col("updated") == 0) & (pl.col("as_of") == 0)
    basket = pl.struct(pl.when(~is_undated).then("time"), "items").hash()
    return staged.filter("current", "has_id", stage=stage).select("order", basket.alias(stage))
