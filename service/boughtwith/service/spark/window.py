"""The re-miner's window on the executors, which read the stored chunks from Redis themselves."""

import gc
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import polars as pl
from pyspark import RDD, SparkContext

from boughtwith.miner._runtime.arrays import Floats, Int64s
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.files.large.buckets import split, unpacked
from boughtwith.service.domain import orders
from boughtwith.service.domain.errors import ClusterError
from boughtwith.service.domain.imports import Standing
from boughtwith.service.reminer import compaction, retention
from boughtwith.service.reminer.snapshot import Extent, Snapshot
from boughtwith.service.reminer.window import ChunkSize, Window, chunk_sizes, is_among, rows_of
from boughtwith.service.settings import Settings
from boughtwith.service.spark.baskets import Part, SparkBaskets, Tally
from boughtwith.service.spark.connection import connect, explained
from boughtwith.service.spark.jobs import NOTE, add_up, keep, regroup
from boughtwith.service.store.chunks import ChunkRange, ChunkStreams, Place
from boughtwith.service.store.connection import Store
from boughtwith.service.store.forgotten import ForgottenFollower
from boughtwith.service.store.health.order_counts import OrderCounts
from boughtwith.service.store.imports import read_standing

logger = logging.getLogger(__name__)

T = TypeVar("T")
_Totals = tuple[Tally, Extent, Int64s, int]
Bucket = tuple[int, list[bytes]]
"""A bucket's number, and its packed rows."""

_TASK_BYTES = 2**24
"""A task reads this much of the stored chunks, which is about half a million baskets."""
_SHARED_SETTINGS = (
    *("redis_url", "namespace", "count_abandoned"),
    *("window_days", "window_min_baskets", "order_budget_mb"),
)


class _Known(NamedTuple):
    """All that executors need to know of customers and imports, which spares them the secret."""

    tag: int | None
    forgotten: frozenset[int] = frozenset()
    standing: Standing = Standing()


class _Shard(NamedTuple):
    """A bucket's orders. The window may start later than they alone would have it."""

    snapshot: Snapshot
    newest: Floats
    """As many of its baskets' times as can decide where the window starts."""
    places: pl.DataFrame


@dataclass(frozen=True)
class SparkSnapshot:
    baskets: SparkBaskets
    extent: Extent
    catalog_digest: int
    _parts: "RDD[Snapshot]"
    times = None

    def count_after(self, time: float) -> int:
        return int(add_up(self._parts, lambda part: part.count_after(time)))

    def on_sample(self, step: int, work: Callable[[Baskets, Floats], T]) -> T:
        """One executor does the work."""

        def on_joined(bucket: tuple[int, list[Snapshot]]) -> T:
            return Snapshot.join(bucket[1]).on_sample(1, work)

        spark = self._parts.context
        samples, _ = regroup(spark, self._parts, lambda part: [(0, part.sample(step))], 1)
        return add_up(samples, on_joined)


class SparkEngine:
    """Has the window read whole for each re-mine, so nothing on the driver grows with it."""

    def __init__(self, settings: Settings, store: Store) -> None:
        # Executors need no token and nothing of Kafka.
        self._settings = Settings.model_construct(
            **{name: getattr(settings, name) for name in _SHARED_SETTINGS}
        )
        self._streams = ChunkStreams(store)
        self._store, self._follower = store, ForgottenFollower(store)
        self._known = _Known(settings.customer_tag())
        self._erasing = self._erased = self._known
        """What the next compaction will go by, and what the last one did."""
        self._spark: SparkContext | None = None
        self._ends: dict[int, int] = {}
        self._mined_as: Mapping[str, str | None] = {}
        self._ids: Sequence[str] = []
        self._items_in_use = 0
        self._shards: RDD[_Shard] | None = None
        self._compact: Callable[[], int] | None = None
        self._counts: OrderCounts | None = None

    def read(self, mined_as: Mapping[str, str | None], beat: Callable[[], None]) -> bool:
        ends, forgotten = self._streams.ends(), self._follower.latest()
        has_news = ends != self._ends or mined_as is not self._mined_as
        standing = read_standing(self._store)
        has_news |= forgotten != self._known.forgotten
        has_news |= standing.undone != self._known.standing.undone
        self._ends, self._mined_as = ends, mined_as
        self._known = self._known._replace(forgotten=forgotten, standing=standing)
        return has_news

    @explained()
    def snapshot(self) -> SparkSnapshot:
        if self._spark and self._spark._jsc.sc().isStopped():
            self.close()
        spark = self._spark = self._spark or connect()
        if self._shards:
            self._shards.unpersist()
        self._shards = self._compact = None
        gc.collect()  # Spark deletes an earlier run's files once nothing here refers to them.
        settings, known, mined_as = self._settings, self._known, self._mined_as
        ranges = self._streams.ranges(_TASK_BYTES, spark.defaultParallelism)
        count = max(spark.defaultParallelism, len(ranges))
        read = partial(_read_into_buckets, settings, known, count)
        buckets, sizes = regroup(spark, ranges, read, count)
        shards = self._shards = keep(buckets.map(partial(_shard, settings, known, dict(mined_as))))
        newest = add_up(shards, lambda it: it.newest, partial(retention.newest_times, settings))
        start = retention.window_start(newest, settings)
        parts = shards.map(lambda shard: shard.snapshot.since(start))
        totals = partial(_totals, start, retention.recent_from(newest, settings))
        item_counts, extent, counts, digest = add_up(shards, totals, _add_totals)
        self._counts = OrderCounts.of(settings, *counts.tolist())
        baskets = SparkBaskets(
            parts.map(lambda it: Part(it.baskets, it.times)), item_counts, self._ids
        )
        self._ids, self._items_in_use = baskets.ids, len(item_counts.items)
        self._compact = partial(_compact, settings, known, buckets, shards, dict(sizes), newest)
        self._erasing = known
        return SparkSnapshot(baskets, extent, digest, parts)

    def order_counts(self) -> OrderCounts | None:
        return self._counts

    def clean_up(self) -> bool:
        try:
            # Forgetting and undoing can't wait for a re-mine, which may be paused or far off.
            if self._known != (self._erasing if self._compact else self._erased):
                self.snapshot()
            compact, self._compact = self._compact, None
            if compact and self._counts:
                self._counts.outside_window -= compact()
                self._erased = self._erasing
        except ClusterError as error:  # It follows the next re-mine too.
            logger.warning("The stored baskets were not compacted: %s", error)
        if renumber := len(self._ids) > 2 * self._items_in_use:
            self._ids = []
        return renumber

    def close(self) -> None:
        if self._spark:
            self._spark.stop()
        self._spark = self._shards = self._compact = None


def _read_into_buckets(
    settings: Settings, known: _Known, buckets: int, chunk_range: ChunkRange
) -> Iterator[tuple[int, Any]]:
    with closing(Store(settings)) as store:
        chunks = list(ChunkStreams(store).read(chunk_range))
    if len(chunks) != chunk_range.chunks:
        raise ClusterError("Stored baskets were merged or lost while Spark was reading them.")
    rows = rows_of(chunks)
    yield from split(rows, rows["order"].hash() % buckets)
    sizes = chunk_sizes(rows, is_among(known.forgotten))
    yield from ((NOTE, size) for size in sizes.items())


def _window(settings: Settings, known: _Known, bucket: Bucket) -> Window:
    window = Window(settings, known.tag)
    window.forget(known.forgotten)
    window.follow(known.standing)
    window.merge(map(unpacked, bucket[1]))
    return window


def _shard(
    settings: Settings, known: _Known, mined_as: Mapping[str, str | None], bucket: Bucket
) -> _Shard:
    window = _window(settings, known, bucket)
    window.mine_as(mined_as)
    snapshot = window.snapshot()
    return _Shard(
        snapshot.take(snapshot.digests.argsort()),
        retention.newest_times(settings, window.times()),
        window.places(),
    )


def _totals(start: float, recent: float, shard: _Shard) -> _Totals:
    part, times = shard.snapshot.since(start), shard.places.filter("minable")["time"].to_numpy()
    counts = retention.count_orders(times, start, recent)
    return Tally.of(part.baskets), part.extent, counts, part.catalog_digest


def _add_totals(first: _Totals, second: _Totals) -> _Totals:
    items, extent, counts, catalog_digest = first
    more_items, more_extent, more_counts, _ = second
    return items + more_items, extent + more_extent, counts + more_counts, catalog_digest


def _compact(
    settings: Settings,
    known: _Known,
    buckets: "RDD[Bucket]",
    shards: "RDD[_Shard]",
    sizes: dict[Place, ChunkSize],
    newest: Floats,
) -> int:
    """Gives the number of orders that it deleted."""

    def gather(query: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        return add_up(shards, lambda shard: query(shard.places), pl.DataFrame.vstack)

    plan = compaction.plan(settings, known.standing, sizes, newest, gather)
    if plan.rewrites:
        with explained():
            _rewrite(settings, known, buckets, plan)
    with closing(Store(settings)) as store:
        for partition, counts in plan.deletions.items():
            ChunkStreams(store).delete(partition, counts)
    return sum(sum(counts.values()) for counts in plan.deletions.values())


def _rewrite(
    settings: Settings, known: _Known, buckets: "RDD[Bucket]", plan: compaction.Plan
) -> None:
    groups = plan.rewrites
    members = [(n, part, entry) for n, (part, entries) in enumerate(groups) for entry in entries]
    schema = {"group": pl.Int64, "partition": pl.Int32, "entry": pl.Int64}
    numbers = pl.DataFrame(members, schema, orient="row")
    tasks = min(len(groups), buckets.getNumPartitions())

    def split_by_task(bucket: Bucket) -> Iterator[tuple[int, bytes]]:
        rows = _window(settings, known, bucket).rows.filter(plan.is_kept)
        rows = rows.join(numbers, ["partition", "entry"]).cast(orders.SCHEMA)
        return split(rows, rows["group"] % tasks)

    def rewrite(bucket: Bucket) -> None:
        task, packed = bucket
        rows = pl.concat(map(unpacked, packed)) if packed else None
        by_group = {} if rows is None else rows.partition_by("group", as_dict=True)
        with closing(Store(settings)) as store:
            for number in range(task, len(groups), tasks):
                kept = by_group.get((number,))
                chunks = [] if kept is None else plan.chunks_of(kept)
                ChunkStreams(store).replace(*groups[number], chunks)

    regroup(buckets.context, buckets, split_by_task, tasks)[0].foreach(rewrite)
