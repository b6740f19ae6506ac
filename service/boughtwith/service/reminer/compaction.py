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
    groups: list[tuple[int, dict[int, int]]]
    """A partition and its entries that become one chunk, each with the orders deleted from it."""
    is_kept: pl.Expr


def compact(window: Window, streams: ChunkStreams) -> None:
    """The window must have read every chunk that an earlier call wrote."""
    places = window.places()
    groups, is_kept = plan(
        window.settings,
        window.standing,
        window.chunk_sizes,
        window.times(),
        lambda query: query(places),
    )
    for partition, entries in groups:
        kept = window.rows.filter(
            is_kept, pl.col("entry").is_in(list(entries)), partition=partition
        )
        streams.replace(partition, entries, orders.pack(kept) if len(kept) else None)
        for entry in entries:
            window.drop_chunk((partition, entry))
    if groups:
        window.rows = window.rows.filter(is_kept)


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
    expiring = {place for place, size in sizes.items() if size.oldest < latest}

    # An order's other rows go first. One that outlived it would be counted as deleted again.
    is_kept = ~is_expired | pl.col("current")
    needed, deleted = _count(gather, is_kept), Counter[Place]()
    urgent = {place for place in expiring if needed[place] < sizes[place].rows}
    if expiring and not urgent:
        is_kept = ~is_expired
        needed, deleted = _count(gather, is_kept), _count(gather, is_expired & pl.col("minable"))
        urgent = {place for place in expiring if needed[place] < sizes[place].rows}
    for place, size in sizes.items():
        if size.names_forgotten or not standing.undone.isdisjoint(size.imports):
            urgent.add(place)
    groups = [
        (partition, {entry: deleted[partition, entry] for entry in entries})
        for partition, entries in _groups_to_rewrite(sizes, needed, urgent)
    ]
    return Plan(groups, is_kept)


def _expiry(
    settings: Settings, undoable: list[int], times: Floats, gather: Gather
) -> tuple[float, pl.Expr]:
    """A time from which no row is deleted, and which rows are.

    An import that can be undone has a budget of its own, so that it costs no other order its place.
    """
    kept_from = _kept_from(settings, pl.lit(True), times, gather)
    if kept_from == -math.inf or not undoable:
        return kept_from, pl.col("time") < kept_from
    import_id, is_expired = pl.col("import_id"), pl.lit(False)
    for which in (import_id < min(undoable), *(import_id == number for number in undoable)):
        newest = gather(partial(_newest, which, settings.window_min_baskets + 1))["time"]
        its_own = _kept_from(settings, which, newest.to_numpy(), gather)
        is_expired |= which & (pl.col("time") < min(its_own, kept_from))
    return kept_from, is_expired & ~pl.col("held")


def _kept_from(settings: Settings, which: pl.Expr, times: Floats, gather: Gather) -> float:
    start = retention.window_start(times, settings)
    older = gather(lambda places: retention.older_bytes(places.lazy().filter(which), start))
    return retention.kept_from(older, times, settings)


def _newest(which: pl.Expr, count: int, places: pl.DataFrame) -> pl.DataFrame:
    return places.select(pl.col("time").filter(which, pl.col("minable")).top_k(count))


def _count(gather: Gather, which: pl.Expr) -> Counter[Place]:
    def by_chunk(places: pl.DataFrame) -> pl.DataFrame:
        return places.lazy().filter(which).group_by("partition", "entry").len().collect()

    counts = gather(by_chunk).group_by("partition", "entry").sum().iter_rows()
    return Counter({(partition, entry): count for partition, entry, count in counts})


def _groups_to_rewrite(
    sizes: Mapping[Place, ChunkSize], needed: Counter[Place], urgent: Collection[Place]
) -> list[tuple[int, list[int]]]:
    wasteful, small = defaultdict(list), defaultdict(list)
    for (partition, entry), size in sizes.items():
        rows = needed[partition, entry]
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
