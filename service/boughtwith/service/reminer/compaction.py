"""Rewriting stored chunks: many small ones into one, and without the rows no longer needed.

It is also how a forgotten customer's digest and an undone import's rows leave them.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import polars as pl

from boughtwith.miner._runtime.arrays import Floats
from boughtwith.service.domain import limits, orders
from boughtwith.service.domain.imports import Standing
from boughtwith.service.reminer import retention
from boughtwith.service.reminer.window import ChunkSize, Window
from boughtwith.service.settings import Settings
from boughtwith.service.store.chunks import ChunkStreams, Place

Gather = Callable[[Callable[[pl.DataFrame], pl.DataFrame]], pl.DataFrame]
"""Runs a query on `Window.places` wherever they are held, and joins the results end to end."""

_FULL_ROWS = 10_000
_SMALL_ROWS = 2_000
_SMALL_CHUNKS = 50
_WASTE = 0.25


class Plan(NamedTuple):
    """Expired baskets first move to chunks of their own, which a later plan deletes.

    The deletions must follow the rewrites. Those drop an order's other rows, and one that outlived
    its basket would be counted as deleted again. An edit is among them: left alone, it would pass
    for a new order.
    """

    rewrites: list[tuple[int, list[int]]]
    """A partition, and its entries that are merged."""
    deletions: dict[int, dict[int, int]]
    """By partition, the entries that go whole, each with its number of orders."""
    is_expired: pl.Expr

    @property
    def is_kept(self) -> pl.Expr:
        return ~self.is_expired | pl.col("dates")

    def chunks_of(self, kept: pl.DataFrame) -> list[bytes]:
        parts = kept.with_columns(expired=self.is_expired).partition_by("expired")
        return list(map(orders.pack, parts))


def compact(window: Window, streams: ChunkStreams) -> None:
    """The window must have read every chunk that an earlier call wrote."""
    places = window.places()
    planned = plan(
        window.settings,
        window.standing,
        window.chunk_sizes,
        window.times(),
        lambda query: query(places),
    )
    stays = planned.is_kept
    for partition, entries in planned.rewrites:
        kept = window.rows.filter(stays, _is_in(partition, entries))
        streams.replace(partition, entries, planned.chunks_of(kept))
        window.drop_chunks(partition, entries)
    for partition, counts in planned.deletions.items():
        streams.delete(partition, counts)
        window.drop_chunks(partition, counts)
        stays &= ~_is_in(partition, counts)
    if planned.rewrites or planned.deletions:
        window.rows = window.rows.filter(stays)


def plan(
    settings: Settings,
    standing: Standing,
    sizes: Mapping[Place, ChunkSize],
    times: Floats,
    gather: Gather,
) -> Plan:
    """`times` are those of the newest baskets at least."""
    imports = {number for size in sizes.values() for number in size.imports} - standing.undone
    # Any sender can name an import, so only as many get a budget as can be undone.
    undoable = heapq.nlargest(limits.UNDO_IMPORTS, (n for n in imports if n > standing.final_until))
    latest, is_expired = _expiry(settings, undoable, times, gather)
    counts = _count(
        gather,
        needed=~is_expired,
        expired=is_expired & pl.col("current") & pl.col("dates"),
        edits=is_expired & pl.col("current") & ~pl.col("dates"),
        orders=is_expired & pl.col("minable"),
    )
    deletions: dict[int, dict[int, int]] = defaultdict(dict)
    staying, urgent = {}, set()
    for place, size in sizes.items():
        if counts["expired"][place] == size.rows:
            partition, entry = place
            deletions[partition][entry] = counts["orders"][place]
            continue
        staying[place] = size
        is_expiring = size.oldest < latest and counts["needed"][place] < size.rows
        is_expiring |= counts["edits"][place] > 0  # They are stored with their own times.
        if is_expiring or size.names_forgotten or not standing.undone.isdisjoint(size.imports):
            urgent.add(place)
    kept = counts["needed"] + counts["expired"]
    return Plan(_groups_to_rewrite(staying, kept, urgent), deletions, is_expired)


def _is_in(partition: int, entries: Collection[int]) -> pl.Expr:
    return pl.col("partition").eq(partition) & pl.col("entry").is_in(list(entries))


def _expiry(
    settings: Settings, undoable: list[int], times: Floats, gather: Gather
) -> tuple[float, pl.Expr]:
    """A time from which no row is deleted, and which rows are.

    An import that can be undone has a budget of its own, so that it costs no other order its place.
    A cart's cancelled sale stays, or its cancellation would come to mean another sale of that cart.
    """
    kept_from = _kept_from(settings, pl.lit(True), times, gather)
    may_go = pl.col("has_id") | ~pl.col("cancelled")
    if kept_from == -math.inf or not undoable:
        return kept_from, may_go & (pl.col("time") < kept_from)
    import_id, is_expired = pl.col("import_id"), pl.lit(False)
    for which in (import_id < min(undoable), *(import_id == number for number in undoable)):
        newest = gather(partial(_newest, which, settings.window_min_baskets + 1))["time"]
        its_own = _kept_from(settings, which, newest.to_numpy(), gather)
        is_expired |= which & (pl.col("time") < min(its_own, kept_from))
    return kept_from, may_go & is_expired & ~pl.col("held")


def _kept_from(settings: Settings, which: pl.Expr, times: Floats, gather: Gather) -> float:
    start = retention.window_start(times, settings)
    older = gather(lambda places: retention.older_bytes(places.lazy().filter(which), start))
    return retention.kept_from(older, times, settings)


def _newest(which: pl.Expr, count: int, places: pl.DataFrame) -> pl.DataFrame:
    return places.select(pl.col("time").filter(which, pl.col("minable")).top_k(count))


def _count(gather: Gather, **kinds: pl.Expr) -> dict[str, Counter[Place]]:
    """How many rows of each kind the chunks hold."""

    def by_chunk(places: pl.DataFrame) -> pl.DataFrame:
        sums = {name: which.sum() for name, which in kinds.items()}
        return places.lazy().group_by("partition", "entry").agg(**sums).collect()

    counts = gather(by_chunk).group_by("partition", "entry").sum()
    places = counts.select("partition", "entry").rows()
    return {name: Counter(dict(zip(places, counts[name], strict=True))) for name in kinds}


def _groups_to_rewrite(
    sizes: Mapping[Place, ChunkSize], kept: Counter[Place], urgent: Collection[Place]
) -> list[tuple[int, list[int]]]:
    wasteful, small = defaultdict(list), defaultdict(list)
    for (partition, entry), size in sizes.items():
        rows = kept[partition, entry]
        if (partition, entry) in urgent or rows <= size.rows * (1 - _WASTE):
            wasteful[partition].append((entry, rows))
        elif size.rows < _SMALL_ROWS:
            small[partition].append((entry, rows))
    for partition, chunks in small.items():
        if len(chunks) >= _SMALL_CHUNKS:
            wasteful[partition] += chunks
    return [
        (partition, entries)
        for partition, chunks in wasteful.items()
        for entries in _groups(sorted(chunks))
    ]


def _groups(chunks: list[tuple[int, int]]) -> Iterator[list[int]]:
    entries, total = [], 0
    for entry, rows in chunks:
        entries.append(entry)
        total += max(rows, 1)
        if total >= _FULL_ROWS:
            yield entries
            entries, total = [], 0
    if entries:
        yield entries
