"""Order files, read by the executors."""

import math
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import count
from operator import add, attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from pyspark import SparkContext

from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.errors import InputError
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.large.buckets import split, unpacked
from boughtwith.miner.files.large.cutting import PARQUET_TASK_BYTES, cut
from boughtwith.miner.files.large.partition import FileFacts, Partitioner, join_bucket
from boughtwith.miner.files.large.remote import File, size_of
from boughtwith.miner.files.large.slices import CannotSliceError, Slice
from boughtwith.miner.files.opening import explained
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.reading import Reading
from boughtwith.miner.files.report import Report
from boughtwith.service.spark import connection
from boughtwith.service.spark.baskets import Part, SparkBaskets, Tally
from boughtwith.service.spark.jobs import NOTE, add_up, keep, regroup, run_each

_BATCH_LINES = 2**21


class _Sheet(NamedTuple):
    """A file's position, and a sheet's within it. Only a workbook has several."""

    file: int
    number: int


class _Note(NamedTuple):
    """What a task tells the driver of the lines that it read."""

    sheet: _Sheet
    facts: FileFacts | None
    """None if its slice can't be read by itself."""


class _BadRow(NamedTuple):
    """Tasks end in any order, so they report a bad row, and the driver names the first."""

    file: int
    row: int
    message: str

    @classmethod
    def of(cls, error: InputError, file: int) -> "_BadRow":
        """Any other error is raised, and Spark tries the task again."""
        if error.row is None:
            raise error
        return cls(file, error.row, str(error))


class _Joined(NamedTuple):
    baskets: Baskets
    report: Report


def check_paths(files: Sequence[File]) -> None:
    """Starting Spark takes seconds, so this comes first."""
    for path in (file for file in files if isinstance(file, Path)):
        with explained(path):
            if path == Path("-"):
                raise InputError("Spark's executors need a file, not standard input")
            if not stat.S_ISREG(path.stat().st_mode):
                raise InputError("Spark's executors need a file; for a folder, name its files")


@connection.explained()
def read_files(
    spark: SparkContext, files: Sequence[File], options: FileOptions, *, names: bool
) -> tuple[SparkBaskets, Report]:
    """The baskets and the report that `read_orders` would give."""
    files = [file.absolute() if isinstance(file, Path) else file for file in files]
    slices = cut(files, options, spark.defaultParallelism, partial(run_each, spark))
    sized = math.ceil(sum(map(size_of, files)) / PARQUET_TASK_BYTES)
    buckets = max(spark.defaultParallelism, sized, sum(len(its) for its in slices if len(its) > 1))
    partition = partial(_partition, options, ["name"] * (not names), buckets)
    while True:
        tasks = [(at, one) for at, its in enumerate(slices) for one in its]
        shuffled, notes = regroup(spark, tasks, partition, buckets)
        if bad_rows := [note for note in notes if isinstance(note, _BadRow)]:
            raise InputError(min(bad_rows).message)
        by_sheet = defaultdict(list)
        for sheet, found in sorted(notes, key=attrgetter("sheet")):
            by_sheet[sheet].append(found)
        if not (misread := [sheet.file for sheet, its in by_sheet.items() if not _agree(its)]):
            break
        for at in misread:
            slices[at] = [Slice(files[at])]

    facts = {sheet: reduce(add, its) for sheet, its in by_sheet.items()}
    joined = keep(shuffled.values().filter(bool).map(partial(_join, files, facts)))
    totals = add_up(joined, _totals, _add_totals)
    if isinstance(totals, _BadRow):
        raise InputError(totals.message)
    tally, report = totals
    for found in facts.values():
        report.note_layout(found.reading, found.numbers_rows)
    report.refuse_misreading()
    return SparkBaskets(joined.map(lambda part: Part(part.baskets)), tally), report


def _agree(slices: list[FileFacts | None]) -> bool:
    """Late rows can show that cells are lists, and a slice sees only its own."""
    layouts = {facts and (facts.reading.layout, *facts.reading.details) for facts in slices}
    return len(layouts) == 1 and None not in layouts


def _partition(
    options: FileOptions, unread: list[str], buckets: int, task: tuple[int, Slice]
) -> Iterator[tuple[int, Any]]:
    (at, part), sheets = task, count()

    def partition(source: Source, reading: Reading) -> Iterator[tuple[int, Any]]:
        sheet = _Sheet(at, next(sheets))
        reading = reading.without_times().without(*unread)
        partitioner = Partitioner(part.file, source, reading, options)
        for batch, numbers in partitioner.batches(_BATCH_LINES, buckets):
            for bucket, lines in split(batch, numbers):
                yield bucket, (sheet, lines)
        yield NOTE, _Note(sheet, partitioner.facts())

    try:
        yield from part.read(options, partition)
    except CannotSliceError:
        yield NOTE, _Note(_Sheet(at, 0), None)
    except InputError as error:
        yield NOTE, _BadRow.of(error, at)


def _join(
    files: Sequence[File], facts: dict[_Sheet, FileFacts], pieces: list[tuple[_Sheet, bytes]]
) -> Any:
    """A `_Joined`, or else a `_BadRow`."""
    frames = defaultdict[_Sheet, list[pl.DataFrame]](list)
    for sheet, packed in pieces:
        frames[sheet].append(unpacked(packed))
    lines = {at: pl.concat(frames[s], how="diagonal") for at, s in enumerate(facts) if s in frames}
    report = Report(files)
    try:
        baskets, _ = join_bucket(list(facts.values()), lines, report)
    except InputError as error:
        return _BadRow.of(error, files.index(error.file))
    return _Joined(baskets, report)


def _totals(part: _Joined | _BadRow) -> tuple[Tally, Report] | _BadRow:
    return part if isinstance(part, _BadRow) else (Tally.of(part.baskets), part.report)


def _add_totals(first: Any, second: Any) -> Any:
    bad = [it for it in (first, second) if isinstance(it, _BadRow)]
    return min(bad) if bad else tuple(map(add, first, second))
