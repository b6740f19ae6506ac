"""Ids for the rows of a file that has none.

An id is a digest of the file's oldest baskets, the row's place, and a checksum of the items up to
it. So it stays the same when rows are added below or the file is saved another way, while equal
rows, and the rows of another file, get other ids. A dated row goes by its date and its own items in
place of the rows above it, so rows may be added anywhere. One with a time of day needs no digest.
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
    oldest = _oldest_baskets(reading.lines.with_columns(item), options)
    digest = sha256(repr(oldest).encode()).hexdigest()[:16]
    return replace(reading, lines=reading.lines.with_columns(place=place), digest=digest)


def _oldest_baskets(lines: pl.LazyFrame, options: FileOptions) -> list[tuple[object, ...]]:
    """The first ones, or the last of a file that is sorted with the newest first."""
    has_item, basket = pl.col("item") != "", pl.col("row").rle_id()
    start = lines.head(_FIRST_LINES).collect().filter(has_item)
    if "time" not in start.columns:
        return start.filter(basket < _FIRST_BASKETS).select(basket, "item").rows()

    def days(rows: pl.DataFrame) -> pl.Series:
        return rough_times(rows["time"], options).dt.date().cast(pl.Int32)

    if days(start).drop_nulls().is_sorted(descending=True):
        end = lines.tail(_FIRST_LINES).collect(engine="streaming").filter(has_item)
        ends = days(pl.concat([start.head(1), end])).drop_nulls()
        if ends.is_sorted(descending=True) and ends.n_unique() > 1:
            start = end.sort("row", descending=True, maintain_order=True)
    start = start.filter(basket < _FIRST_BASKETS)
    return start.select(basket, "item", days(start)).rows()


def made_up_id(digest: str) -> pl.Expr:
    """They sort as the rows do."""
    return f"{digest}-" + pl.col("place").cast(pl.String).str.zfill(18)


def by_time(groups: pl.DataFrame, purchases: Purchases, digest: str, zone: str) -> pl.Series:
    """Ids for all of the `purchases`' groups that have a time. The others keep theirs."""
    checks = _checksums(purchases.item_ids.fill_null("")).to_numpy()[purchases.items]
    running = np.append(np.uint64(0), checks.cumsum())
    ends = groups["size"].to_numpy().cumsum()
    sums = running[ends] - running[ends - groups["size"].to_numpy()]
    # As the file's clock shows it, so that correcting the time zone makes no new orders.
    time = pl.col("time").dt.convert_time_zone(zone).dt.replace_time_zone(None)
    items = pl.col("items")
    rows = groups.with_columns(items=sums).with_columns(items.sum().over("row"))
    repeat = pl.col("row").rank("dense").over("time", "items")
    ids = pl.format("{}-{}-{}", time.dt.epoch("ms"), items, repeat)
    written = pl.col("written_time").str
    has_clock = written.contains(_CLOCK) & ~written.contains(_MIDNIGHT)
    day = time.dt.to_string("%Y%m%d")
    by_day = pl.format("{}-{}-{}-{}", pl.lit(digest), day, items, repeat)
    return rows.select(pl.coalesce(pl.when(has_clock).then(ids), by_day, "order")).to_series()


def _checksums(items: pl.Series) -> pl.Series:
    """Polars' own hashes may change with its version."""
    distinct = items.unique()
    sums = pl.Series([zlib.crc32(item.encode()) for item in distinct], dtype=pl.UInt64)
    return items.replace_strict(distinct, sums, return_dtype=pl.UInt64)
