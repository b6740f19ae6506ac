"""Ids for the rows of a file that has none.

An id is a digest of the file's first baskets, the row's place, and a checksum of the items up to
it. So it stays the same when rows are added below or the file is saved another way, while equal
rows, and the rows of another file, get other ids. A row with a time of day goes by that and its
own items, so that rows may also be added above it.
"""

import zlib
from dataclasses import replace
from hashlib import sha256

import numpy as np
import polars as pl

from boughtwith.miner.files.cleaning.purchases import Purchases
from boughtwith.miner.files.cleaning.times import rough_times
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.reading import Reading

_FIRST_BASKETS = 3
"""With fewer, two files could start alike by chance. With more, a short file could not grow."""
_FIRST_LINES = 1000
_CHECK_BITS = 24
_CLOCK, _MIDNIGHT = r"\d:\d\d|^\s*\d{9}", r"[T ]0?0:00(:00)?([^:]|$)"


def with_places(reading: Reading, options: FileOptions, sliced: Source | None) -> Reading:
    """Add `place` and `digest` if they may be needed. A `sliced` file's ids need only differ."""
    if "order" in reading.lines.collect_schema() and not reading.may_number_rows:
        return reading
    if sliced:
        lines = reading.lines.with_columns(place=pl.col("row").cast(pl.UInt64))
        return replace(reading, lines=lines, digest=sliced.digest())
    item = pl.col("item").str.strip_chars().str.strip_suffix(".0").fill_null("")
    is_item = (item != "").cast(pl.UInt64)
    checks = item.map_batches(_checksums, pl.UInt64, is_elementwise=True).cum_sum()
    place = (is_item.cum_sum() - is_item) * 2**_CHECK_BITS + checks % 2**_CHECK_BITS
    place = pl.when(pl.col("row").ne_missing(pl.col("row").shift())).then(place).forward_fill()
    first = reading.lines.head(_FIRST_LINES).with_columns(item).filter(item != "").collect()
    first = first.filter(pl.col("row").rle_id() < _FIRST_BASKETS)
    start = first.select(pl.col("row").rle_id(), "item")
    if "time" in first.columns:
        start = start.with_columns(rough_times(first["time"], options).dt.date().cast(pl.Int32))
    digest = sha256(repr(start.rows()).encode()).hexdigest()[:16]
    return replace(reading, lines=reading.lines.with_columns(place=place), digest=digest)


def made_up_id(digest: str) -> pl.Expr:
    """They sort as the rows do."""
    return f"{digest}-" + pl.col("place").cast(pl.String).str.zfill(18)


def by_time_of_day(groups: pl.DataFrame, purchases: Purchases) -> pl.Series:
    """Ids for all of the `purchases`' groups that have a time of day. The others keep theirs."""
    checks = _checksums(purchases.item_ids.fill_null("")).to_numpy()[purchases.items]
    running = np.append(np.uint64(0), checks.cumsum())
    ends = groups["size"].to_numpy().cumsum()
    sums = running[ends] - running[ends - groups["size"].to_numpy()]
    time, items = pl.col("time"), pl.col("items")
    rows = groups.with_columns(items=sums).with_columns(items.sum().over("row"))
    repeat = pl.col("row").rank("dense").over("time", "items")
    ids = pl.format("{}-{}-{}", time.dt.epoch("ms"), items, repeat)
    written = pl.col("written_time").str
    has_clock = written.contains(_CLOCK) & ~written.contains(_MIDNIGHT)
    return rows.select(pl.when(has_clock).then(ids).otherwise("order")).to_series()


def _checksums(items: pl.Series) -> pl.Series:
    """Polars' own hashes may change with its version."""
    distinct = items.unique()
    sums = pl.Series([zlib.crc32(item.encode()) for item in distinct], dtype=pl.UInt64)
    return items.replace_strict(distinct, sums, return_dtype=pl.UInt64)
