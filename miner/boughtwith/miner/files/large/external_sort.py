"""The orders that `read_orders` gives, kept on disk, for files larger than memory.

Lines are partitioned into buckets, and a few buckets at a time are joined into orders. Those go
into buckets by time, at boundaries taken from a sample, and each is sorted when read.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from boughtwith.miner.catalog.catalog import Catalog, guessed_catalog
from boughtwith.miner.catalog.entry import Suspicion
from boughtwith.miner.errors import InputError
from boughtwith.miner.files.cleaning.times import TIME
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.large.buckets import Buckets
from boughtwith.miner.files.large.partition import FileFacts, Partitioner, join_bucket
from boughtwith.miner.files.opening import read_each
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.orders import Orders
from boughtwith.miner.files.reading import Reading
from boughtwith.miner.files.report import Report

_BUCKETS = 256
_HELD_LINES = 2**18
"""How many lines are in memory at a time, unless one bucket has more."""
_SAMPLES = 256
"""This many keys are sampled for each time bucket."""
_CANCELLED = pl.Schema({"order": pl.String(), "time": TIME, "unique_id": pl.Int64()})


@dataclass(frozen=True)
class OrdersOnDisk:
    count: int
    names: dict[str, str]
    report: str
    platform_skus: bool
    """True if any file has `Reading.platform_skus`."""
    has_statuses: bool
    """True for a single export that marks its cancelled orders, so the others are known sales."""
    cancelled: pl.DataFrame
    """The `order_id`, `time` and `unique_id` of the orders that the files call cancelled, by id."""
    suspects: dict[str, Suspicion]
    ids_name_customers: bool
    """True if a customer's id is part of the orders' ids."""
    without_ids: dict[str, str]
    """For each file without order ids, the digest that its made-up ids begin with, and its name."""
    _items: set[str]
    _by_time: Buckets

    def __len__(self) -> int:
        return self.count

    def held_back(self) -> Catalog:
        return guessed_catalog(self._items.union(self.names), self.names, self.suspects)

    def count_customers(self) -> int:
        """By their hashes, since millions of ids would not fit where the orders don't."""
        hashes = pl.Series(dtype=pl.UInt64)
        for bucket in self._by_time.rows:
            hashes.append(self._by_time.read(bucket)["customer_id"].drop_nulls().hash().unique())
        return hashes.n_unique()

    def frames(self, *, customers: bool = False, whole: bool = False) -> Iterator[pl.DataFrame]:
        """`order_id`, `time`, `items` and, if asked, `customer_id`.

        `whole` adds `updated_at` and `unique_id`. The oldest come first, and the undated last.
        """
        unwanted = ["customer_id"] * (not customers) + ["updated_at", "unique_id"] * (not whole)
        for bucket in sorted(self._by_time.rows):
            yield self._by_time.read(bucket).sort("key").drop("key", *unwanted)


class _Spilled(NamedTuple):
    lines: Buckets
    facts: FileFacts


@contextmanager
def sort_on_disk(
    paths: Sequence[Path],
    options: FileOptions,
    progress: Callable[[int], object] = lambda lines: None,
) -> Iterator[OrdersOnDisk]:
    """Read and check every line. The temporary files last until the block ends."""
    report = Report(paths)

    def spill(path: Path, source: Source, reading: Reading) -> _Spilled:
        lines = Buckets(Path(tempfile.mkdtemp(dir=folder), "lines"))
        partitioner = Partitioner(path, source, reading, options)
        for batch, buckets in partitioner.batches(_HELD_LINES, _BUCKETS):
            lines.add(batch, buckets)
            progress(len(batch))
        facts = partitioner.facts()
        report.note_layout(reading, facts.numbers_rows)
        return _Spilled(lines, facts)

    with tempfile.TemporaryDirectory(prefix="boughtwith-") as folder:
        files = [one for path in paths for one in read_each(path, options, partial(spill, path))]
        cancelled = _CANCELLED.to_frame()
        try:
            by_time = _sort(
                _join(files, report, lambda rows: cancelled.extend(rows[_CANCELLED.names()])),
                Path(folder),
            )
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}; set TMPDIR to another folder") from None
        report.refuse_misreading(may_be_empty=len(cancelled) > 0)
        readings = [file.facts.reading for file in files]
        skus = any(reading.platform_skus for reading in readings)
        statuses = len(files) == 1 and "cancelled" in readings[0].lines.collect_schema()
        # In other files, a cancellation's row may be dated by the cancellation.
        is_placed = all("unique_id" in one.lines.collect_schema() for one in readings)
        placed = pl.when(is_placed).then(pl.min("time"))
        by_id = cancelled.group_by(order_id="order").agg(placed, pl.max("unique_id"))
        yield OrdersOnDisk(
            report.orders,
            names := report.names(),
            str(report),
            skus,
            statuses,
            by_id.sort("order_id"),
            report.suspects(names),
            any(one.columns.ids_name_customers(one.header) for one in readings),
            {it.reading.digest: it.path.name for _, it in files if not it.has_ids},
            report.items,
            by_time,
        )


def _join(
    files: Sequence[_Spilled], report: Report, cancel: Callable[[pl.DataFrame], object]
) -> Iterator[pl.DataFrame]:
    """Whole orders in no particular order, each with a `key` that sorts by time, file and row."""
    for group in _groups(sum((file.lines.rows for file in files), Counter[int]())):
        lines = {
            at: file.lines.read(*group)
            for at, file in enumerate(files)
            if not file.lines.rows.keys().isdisjoint(group)
        }
        baskets, orders = join_bucket([file.facts for file in files], lines, report, cancel)
        if len(orders):
            time = pl.col("time").dt.to_string("%Y%m%d%H%M%S%3f").fill_null("never")
            key = time + pl.col("row").cast(pl.String).str.zfill(19)
            more = orders.select("unique_id", customer_id="customer", updated_at="updated", key=key)
            yield Orders(baskets, orders["order"], orders["time"], {}, "").to_polars().hstack(more)


def _groups(rows: Counter[int]) -> Iterator[list[int]]:
    group: list[int] = []
    for bucket in sorted(rows):
        if group and sum(rows[one] for one in [*group, bucket]) > _HELD_LINES:
            yield group
            group = []
        group.append(bucket)
    yield group


def _sort(frames: Iterator[pl.DataFrame], folder: Path) -> Buckets:
    unsorted, by_time = Buckets(folder / "unsorted"), Buckets(folder / "by-time")
    samples: list[str] = []
    for at, orders in enumerate(frames):
        unsorted.add(orders, pl.repeat(at, len(orders), eager=True))
        samples += orders["key"].sample(_SAMPLES, with_replacement=True, seed=at).to_list()
    boundaries = pl.Series(sorted(samples)[_SAMPLES::_SAMPLES], dtype=pl.String)
    for at in unsorted.rows:
        orders = unsorted.read(at)
        by_time.add(orders, boundaries.search_sorted(orders["key"]))
    return by_time
