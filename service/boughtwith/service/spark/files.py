"""Order files, read by the executors. Each must find them at the same path."""

import math
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count, pairwise
from operator import add, attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from pyspark import SparkContext

from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.errors import InputError
from boughtwith.miner.files.formats.detect import format_of
from boughtwith.miner.files.formats.parquet import count_rows
from boughtwith.miner.files.formats.source import HEAD_LINES, Source
from boughtwith.miner.files.large.buckets import split, unpacked
from boughtwith.miner.files.large.partition import FileFacts, Partitioner, join_bucket
from boughtwith.miner.files.opening import explained, stream_each
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.reading import Reading
from boughtwith.miner.files.report import Report
from boughtwith.service.spark import connection
from boughtwith.service.spark.baskets import Part, SparkBaskets, Tally
from boughtwith.service.spark.jobs import NOTE, add_up, keep, regroup

# What one task reads. Parquet takes about three bytes a line.
_TASK_BYTES, _TASK_ROWS = 2**24, 2**23
_FEWEST_ROWS = 2**16
_BATCH_LINES = 2**21


class _Slice(NamedTuple):
    """A file, or some rows of a Parquet file."""

    file: int
    path: Path
    rows: range | None


class _Sheet(NamedTuple):
    """A file's position, and a sheet's within it. Only a workbook has several."""

    file: int
    number: int


class _Note(NamedTuple):
    """What a task tells the driver of the lines that it read."""

    sheet: _Sheet
    first_row: int
    facts: FileFacts


class _Joined(NamedTuple):
    baskets: Baskets
    report: Report


def check_paths(paths: Sequence[Path]) -> None:
    """Starting Spark takes seconds, so this comes first."""
    for path in paths:
        with explained(path):
            if path == Path("-"):
                raise InputError("Spark's executors need a file, not standard input")
            if not stat.S_ISREG(path.stat().st_mode):
                raise InputError("Spark's executors need a file; for a folder, name its files")


@connection.explained()
def read_files(
    spark: SparkContext, paths: Sequence[Path], options: FileOptions, *, names: bool
) -> tuple[SparkBaskets, Report]:
    """The baskets and the report that `read_orders` would give."""
    tasks = math.ceil(spark.defaultParallelism / len(paths))
    cut = partial(_cut, options=options, tasks=tasks, is_alone=len(paths) == 1)
    slices = [one for at, path in enumerate(paths) for one in cut(at, path)]
    sized = math.ceil(sum(path.stat().st_size for path in paths) / _TASK_BYTES)
    buckets = max(spark.defaultParallelism, sized, sum(one.rows is not None for one in slices))
    unread = ["name"] * (not names)
    shuffled, notes = regroup(spark, slices, partial(_partition, options, unread, buckets), buckets)

    facts: dict[_Sheet, FileFacts] = {}
    for sheet, _, found in sorted(notes, key=attrgetter("sheet", "first_row")):
        facts[sheet] = facts[sheet] + found if sheet in facts else found
    joined = keep(shuffled.values().filter(bool).map(partial(_join, paths, facts)))
    tally, report = add_up(
        joined,
        lambda part: (Tally.of(part.baskets), part.report),
        lambda a, b: tuple(map(add, a, b)),
    )
    for found in facts.values():
        report.note_layout(found.reading, found.numbers_rows)
    report.refuse_misreading()
    return SparkBaskets(joined.map(lambda part: Part(part.baskets)), tally), report


def _cut(file: int, path: Path, options: FileOptions, tasks: int, is_alone: bool) -> list[_Slice]:
    with explained(path):
        path, size = path.absolute(), path.stat().st_size
        rows = count_rows(path) if format_of(path) == "parquet" else 0
    tasks = max(min(tasks, rows // _FEWEST_ROWS), math.ceil(rows / _TASK_ROWS))
    tasks = min(rows, max(tasks, math.ceil(size / _TASK_BYTES)))
    if tasks < 2 or _needs_one_pass(path, options, is_alone):
        return [_Slice(file, path, None)]
    cuts = [rows * task // tasks for task in range(tasks + 1)]
    return [_Slice(file, path, range(*ends)) for ends in pairwise(cuts)]


def _needs_one_pass(path: Path, options: FileOptions, is_alone: bool) -> bool:
    """Ids are filled down, and judged to only count the rows, in one pass over them.

    So are made-up ids, where they must show which rows another file repeats.
    """

    def judge(_: Source, reading: Reading) -> list[bool]:
        numbers_rows = reading.may_number_rows and not options.basket_columns
        has_ids = "order" in reading.lines.collect_schema()
        return [reading.fills_down or numbers_rows or not (has_ids or is_alone)]

    return any(list(stream_each(path, options, judge, range(HEAD_LINES))))


def _partition(
    options: FileOptions, unread: list[str], buckets: int, part: _Slice
) -> Iterator[tuple[int, Any]]:
    sheets = count()

    def partition(source: Source, reading: Reading) -> Iterator[tuple[int, Any]]:
        sheet = _Sheet(part.file, next(sheets))
        reading = reading.without_times().without(*unread)
        partitioner = Partitioner(part.path, source, reading, options)
        for batch, numbers in partitioner.batches(_BATCH_LINES, buckets):
            for bucket, lines in split(batch, numbers):
                yield bucket, (sheet, lines)
        yield NOTE, _Note(sheet, part.rows.start if part.rows else 0, partitioner.facts())

    return stream_each(part.path, options, partition, part.rows)


def _join(
    paths: Sequence[Path], facts: dict[_Sheet, FileFacts], pieces: list[tuple[_Sheet, bytes]]
) -> _Joined:
    frames = defaultdict[_Sheet, list[pl.DataFrame]](list)
    for sheet, packed in pieces:
        frames[sheet].append(unpacked(packed))
    lines = {at: pl.concat(frames[s], how="diagonal") for at, s in enumerate(facts) if s in frames}
    report = Report(paths)
    baskets, _ = join_bucket(list(facts.values()), lines, report)
    return _Joined(baskets, report)
