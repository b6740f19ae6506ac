"""Ids for the rows of a file that has none.

An id is a digest of the file's oldest baskets, the basket's number, and a checksum of the items up
to it. So it stays the same when rows are added below or the file is saved another way, while equal
rows, and the rows of another file, get other ids. The checksum stops once it leaves no doubt which
file this is: from there on, a row that has changed replaces the order with its number.

A dated row goes by its date and its own items in place of the rows above it, so rows may be added
anywhere. One with a time of day needs no digest.
"""

import zlib
from dataclasses import replace
from hashlib import sha256

import numpy as np
import polars as pl

from boughtwith.miner.files.cleaning.purchases import Purchases
from boughtwith.miner.files.cleaning.times import rough_times
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.reading import NO_SALE, Reading
from boughtwith.miner.files.values import CLOCK, MIDNIGHT

_FIRST_BASKETS = 3
"""With fewer, two files could start alike by chance. With more, a short file could not grow."""
_TELLING_BASKETS = 20
_FIRST_LINES = 5000
_CHECK_BITS = 24


def with_places(reading: Reading, options: FileOptions) -> Reading:
    """Add `place` and `digest` if they may be needed."""
    if "order" in reading.lines.collect_schema() and not reading.may_number_rows:
        return reading
    item = pl.col("item").str.strip_chars().str.strip_suffix(".0").fill_null("")
    first = reading.lines.with_columns(item).head(_FIRST_LINES).collect()
    row = pl.col("row")
    summed = pl.when(row <= _row_that_settles(first)).then(item).otherwise(pl.lit(""))
    checks = summed.map_batches(_checksums, pl.UInt64, is_elementwise=True).cum_sum()
    flags = (name for name in NO_SALE if name in first.columns)
    counted = pl.when(pl.any_horizontal(item != "", *flags)).then(row).forward_fill()
    starts = counted.ne_missing(counted.shift()).cast(pl.UInt64)
    place = (starts.cum_sum() - starts) * 2**_CHECK_BITS + checks % 2**_CHECK_BITS
    place = pl.when(row.ne_missing(row.shift())).then(place).forward_fill()
    oldest = _oldest_baskets(first, reading.lines.with_columns(item), options)
    digest = sha256(repr(oldest).encode()).hexdigest()[:16]
    return replace(reading, lines=reading.lines.with_columns(place=place), digest=digest)


def _row_that_settles(first: pl.DataFrame) -> int:
    """No two files agree by chance up to here. A basket that only repeats proves nothing."""
    baskets = first.filter(pl.col("item") != "").group_by("row", maintain_order=True).agg("item")
    rows = baskets.filter(pl.col("item").is_first_distinct())["row"]
    return int(rows[_TELLING_BASKETS - 1]) if len(rows) >= _TELLING_BASKETS else 2**62


def _oldest_baskets(
    first: pl.DataFrame, lines: pl.LazyFrame, options: FileOptions
) -> list[tuple[object, ...]]:
    """The first ones, or the last of a file that is sorted with the newest first."""
    has_item, basket = pl.col("item") != "", pl.col("row").rle_id()
    start = first.filter(has_item)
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


def without_replaced(parts: list[Purchases]) -> list[Purchases]:
    """Where several files make up one id, they are versions of one file, and the last holds."""
    parts, later = parts.copy(), pl.Series(dtype=pl.String)
    for at, part in reversed(list(enumerate(parts))):
        if part.has_made_up_ids:
            ids, sizes = part.groups["order"], part.groups["size"].to_numpy()
            if len(later):
                stays = ~ids.is_in(later.implode()).to_numpy()
                groups = part.groups.with_columns(size=sizes * stays)
                parts[at] = replace(part, groups=groups, items=part.items[np.repeat(stays, sizes)])
            later = pl.concat([later, ids.filter(sizes > 0)])
    return parts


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
    has_clock = written.contains(CLOCK) & ~written.contains(MIDNIGHT)
    day = time.dt.to_string("%Y%m%d")
    by_day = pl.format("{}-{}-{}-{}", pl.lit(digest), day, items, repeat)
    return rows.select(pl.coalesce(pl.when(has_clock).then(ids), by_day, "order")).to_series()


def _checksums(items: pl.Series) -> pl.Series:
    """Polars' own hashes may change with its version."""
    distinct = items.unique()
    sums = pl.Series([zlib.crc32(item.encode()) for item in distinct], dtype=pl.UInt64)
    return items.replace_strict(distinct, sums, return_dtype=pl.UInt64)
