"""Reading in two steps, for files larger than memory.

1. Lines are partitioned into buckets by a hash of their order id, so that no order is split.
2. A bucket's lines are joined into orders, knowing what could only be judged from whole files.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.files.cleaning.join import join_purchases
from boughtwith.miner.files.cleaning.order_status import RowNumbers, identified, only_sales
from boughtwith.miner.files.cleaning.purchases import Purchases, collect_purchases
from boughtwith.miner.files.cleaning.reused_ids import told_apart
from boughtwith.miner.files.cleaning.times import dates_in, read_dates
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.large.remote import File
from boughtwith.miner.files.opening import explained
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.reading import Reading
from boughtwith.miner.files.report import Report
from boughtwith.miner.files.values import NO_ORDER_ID, NO_VALUE, are_whole_numbers, trimmed

_FILE_ROWS = 2**40
"""More than any file has."""


@dataclass(frozen=True)
class FileFacts:
    """What could only be judged from all of a file's lines."""

    path: File
    reading: Reading
    """It has the schema but no lines."""
    numbers_rows: bool
    origin: str
    options: FileOptions

    @property
    def has_ids(self) -> bool:
        return "order" in self.reading.lines.collect_schema() and not self.numbers_rows

    def __add__(self, later: "FileFacts") -> "FileFacts":
        """Merge two slices of a file, whose times are unread and whose ids don't number rows."""
        non_numeric = self.reading.non_numeric | later.reading.non_numeric
        return replace(self, reading=replace(self.reading, non_numeric=non_numeric))


class Partitioner:
    """Step 1, for one file or sheet."""

    def __init__(self, path: File, source: Source, reading: Reading, options: FileOptions) -> None:
        self._path, self._source, self._reading, self._options = path, source, reading, options
        self._present = reading.lines.collect_schema()
        self._non_numeric: set[str] = set()
        self._numbers = RowNumbers(reading, options)
        self._dates = pl.Series(dtype=pl.String)

    def batches(self, size: int, buckets: int) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        """Lines, and the bucket of each."""
        reading, key = self._reading, pl.col("row")
        if "order" in self._present:
            # Ids that cleaning may make one must share a bucket. Rows without any are spread out.
            order = pl.col("order").str.strip_chars().replace(NO_ORDER_ID, None)
            key = pl.coalesce(order.str.strip_suffix(".0"), key.cast(pl.String))
        for batch in reading.batches(reading.lines, size):
            self._see(batch)
            yield batch.drop(reading.faults), batch.select(key.hash() % buckets).to_series()

    def facts(self) -> FileFacts:
        """Call this after the last batch."""
        options, numbers_rows = self._options, self._numbers.found
        if len(self._dates):
            date_order, _ = read_dates(self._dates, options)
            options = replace(options, date_order=date_order)
        no_lines, non_numeric = pl.LazyFrame(schema=self._present), frozenset(self._non_numeric)
        reading = replace(self._reading, lines=no_lines, faults={}, non_numeric=non_numeric)
        origin = self._source.origin(self._path)
        return FileFacts(self._path, reading, numbers_rows, origin, options)

    def _see(self, batch: pl.DataFrame) -> None:
        self._numbers.see(batch)
        for role in {"order", "item"}.intersection(self._present) - self._non_numeric:
            ids = trimmed(batch[role], NO_ORDER_ID if role == "order" else NO_VALUE)
            if not are_whole_numbers(ids):
                self._non_numeric.add(role)
        if "time" in self._present:
            dates = pl.concat([self._dates, dates_in(batch["time"])])
            self._dates = dates.unique(maintain_order=True)


def join_bucket(
    files: Sequence[FileFacts],
    lines: dict[int, pl.DataFrame],
    report: Report,
    cancel: Callable[[pl.DataFrame], object] = lambda rows: None,
) -> tuple[Baskets, pl.DataFrame]:
    """Step 2: `join_purchases` for one bucket, whose `lines` are keyed by position in `files`.

    `cancel` is given the cancelled groups that have an `order` of the file's own.
    """
    found = [_purchases(files[at], at, lines[at]) for at in sorted(lines)]
    found = told_apart(found, files[0].options, report.reuse)
    for at, part in zip(sorted(lines), found, strict=True):
        if files[at].has_ids:
            cancel(part.groups.filter("cancelled").drop_nulls("order"))
    parts = only_sales(found)
    baskets, orders = join_purchases(parts)
    report.add(parts, baskets)
    return baskets, orders


def _purchases(file: FileFacts, at: int, lines: pl.DataFrame) -> Purchases:
    reading = replace(file.reading, lines=lines.sort("row", maintain_order=True).lazy())
    with explained(file.path):
        found = collect_purchases(reading, lambda lines: None)
        found = identified(found, reading, file.options, file.origin, has_ids=file.has_ids)
    return replace(found, groups=found.groups.with_columns(pl.col("row") + at * _FILE_ROWS))
