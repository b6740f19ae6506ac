"""Cutting files into slices. One that only a whole reading is sure to get right stays whole."""

import io
import math
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.formats.csv import read_grid
from boughtwith.miner.files.formats.detect import format_of
from boughtwith.miner.files.formats.json import is_json
from boughtwith.miner.files.formats.parquet import count_rows
from boughtwith.miner.files.formats.source import (
    GZIP_MAGIC,
    HEAD_CHARACTERS,
    HEAD_LINES,
    PARQUET,
    Source,
)
from boughtwith.miner.files.large.remote import File, RemoteFile, size_of
from boughtwith.miner.files.large.row_ends import Block, RowEnd, chained, read_block
from boughtwith.miner.files.large.slices import (
    CannotSliceError,
    CsvBytes,
    ParquetGroups,
    ParquetRows,
    Part,
    Slice,
    peek,
    read_bytes,
)
from boughtwith.miner.files.opening import explained
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.reading import Reading

Run = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
"""Like `map`, on whichever machines can reach the files."""

PARQUET_TASK_BYTES = 2**24
"""What one task reads. Parquet takes about three bytes a line, and CSV ten times that."""
_TASK_ROWS, _FEWEST_ROWS = 2**23, 2**16
_CSV_TASK_BYTES, _FEWEST_BLOCKS = 2**26, 4
_BLOCK_BYTES = 2**20
_HEAD_BYTES = 8 * HEAD_CHARACTERS
"""A CSV file's first block. Half of it holds all that a layout is worked out from."""


class _Plan(NamedTuple):
    """What a file's start shows."""

    parts: Sequence[Part] = ()
    has_events: bool = False
    fills_down: bool = False
    separator: str | None = None
    """That of a CSV file whose rows' ends are yet to be found."""


def cut(files: Sequence[File], options: FileOptions, tasks: int, run: Run) -> list[list[Slice]]:
    """Each file's slices, in order. Files that are large enough give `tasks` in all, or more."""
    tasks = math.ceil(tasks / len(files))
    plans: list[_Plan] = run(partial(_plan, options, tasks, _FEWEST_ROWS, len(files) == 1), files)

    spans = [
        (at, (files[at], plan.separator, span))
        for at, plan in enumerate(plans)
        if plan.separator
        for span in _shares(_blocks(files[at]), _csv_tasks(files[at], tasks))
    ]
    for at, found in _by_file(run, _read_blocks, spans).items():
        ends = chained(block for blocks in found for block in blocks)
        parts = _csv_parts(files[at], ends, _csv_tasks(files[at], tasks), plans[at].fills_down)
        plans[at] = plans[at]._replace(parts=parts)

    # Which kinds of events are purchases is judged from all the kinds that a file has.
    logs = [(at, part) for at, plan in enumerate(plans) if plan.has_events for part in plan.parts]
    for at, found in _by_file(run, partial(_event_kinds, options), logs).items():
        kinds = None if None in found else frozenset().union(*found)
        parts = [replace(part, event_kinds=kinds) for part in plans[at].parts] if kinds else []
        plans[at] = plans[at]._replace(parts=parts)
    return [[*plan.parts] or [Slice(file)] for file, plan in zip(files, plans, strict=True)]


def _by_file(
    run: Run, work: Callable[[Any], Any], tasks: list[tuple[int, Any]]
) -> dict[int, list[Any]]:
    results = defaultdict(list)
    for (at, _), result in zip(tasks, run(work, [task for _, task in tasks]), strict=True):
        results[at].append(result)
    return results


def _shares(things: Sequence[Any], count: int) -> list[Any]:
    cuts = sorted({len(things) * share // count for share in range(count + 1)})
    return [things[start:stop] for start, stop in pairwise(cuts)]


def _plan(options: FileOptions, tasks: int, fewest_rows: int, is_alone: bool, file: File) -> _Plan:
    def judge(source: Source, reading: Reading) -> _Plan:
        present, is_parquet = reading.lines.collect_schema(), source.form == PARQUET
        is_csv = source.text == head and not is_json(source)
        # Beside other files, made-up ids need a digest of the whole file.
        if (
            reading.needs_whole_file
            or (reading.may_number_rows and not options.basket_columns)
            or not ("order" in present or is_alone)
            or not (is_csv or (is_parquet and not reading.fills_down))
        ):
            return _Plan()
        separator = read_grid(source, options.separator).separator if is_csv else None
        return _Plan(parts, "event" in present, reading.fills_down, separator)

    if isinstance(file, RemoteFile) and file.size <= _HEAD_BYTES:
        return _Plan()
    # A fault is left for the task that reads the whole file to name.
    with suppress(InputError), explained(file), tempfile.TemporaryDirectory() as folder:
        start = read_bytes(file, range(_HEAD_BYTES))
        (head := Path(folder, file.name).absolute()).write_bytes(start)
        parts: Sequence[Part] = ()
        if (form := format_of(head)) == "parquet":
            parts = _parquet_parts(file, tasks, fewest_rows, head)
            readable = file if isinstance(file, Path) else head
            return peek(readable, options, judge, range(HEAD_LINES)) if len(parts) > 1 else _Plan()
        if not (form or start.startswith(GZIP_MAGIC)) and _csv_tasks(file, tasks) > 1:
            end = read_block(io.BytesIO(start), range(len(start)), ",").last_ends[0]
            if end and end.byte > len(start) * 0.6:
                head.write_bytes(start[: end.byte])
                return peek(head, options, judge)
    return _Plan()


def _parquet_parts(file: File, tasks: int, fewest_rows: int, head_copy: Path) -> Sequence[Part]:
    """A remote file's first rows are also written to `head_copy`."""

    def count(rows: int) -> int:
        by_size = math.ceil(max(rows / _TASK_ROWS, size_of(file) / PARQUET_TASK_BYTES))
        return max(min(tasks, rows // fewest_rows), by_size)

    if isinstance(file, Path):
        rows = count_rows(file)
        return [ParquetRows(file, span) for span in _shares(range(rows), count(rows))]

    import pyarrow
    from pyarrow import parquet

    with file.open("rb") as stream:
        whole = parquet.ParquetFile(stream, buffer_size=_BLOCK_BYTES // 16, pre_buffer=False)
        sizes = [whole.metadata.row_group(at).num_rows for at in range(whole.num_row_groups)]
        starts = [0, *accumulate(sizes)]
        shares = _shares(range(len(sizes)), count(starts[-1]))
        if len(shares) < 2 or starts[-1] <= HEAD_LINES:
            return []
        head = pyarrow.Table.from_batches([next(whole.iter_batches(HEAD_LINES))])
    parquet.write_table(head, head_copy)
    spans = [(its, range(starts[its.start], starts[its.stop])) for its in shares]
    return [ParquetGroups(file, head, groups, rows) for groups, rows in spans if rows]


def _csv_tasks(file: File, tasks: int) -> int:
    by_size = math.ceil(size_of(file) / _CSV_TASK_BYTES)
    return max(min(tasks, len(_blocks(file)) // _FEWEST_BLOCKS), by_size)


def _blocks(file: File) -> range:
    """Where those after the head start."""
    return range(_HEAD_BYTES, size_of(file), _BLOCK_BYTES)


def _read_blocks(task: tuple[File, str, range]) -> list[Block]:
    file, separator, starts = task
    size = size_of(file)
    spans = [range(start, min(start + starts.step, size)) for start in starts]
    with file.open("rb") as stream:
        head = [range(_HEAD_BYTES)] * (starts.start == _HEAD_BYTES)
        return [read_block(stream, span, separator) for span in head + spans]


def _csv_parts(file: File, ends: list[RowEnd], tasks: int, fills_down: bool) -> list[Part]:
    size, parts = size_of(file), list[Part]()
    ends = [end for end in ends if end.byte < size]
    shares = _shares(range(len(ends)), tasks)
    for share in shares if len(shares) > 1 else ():
        start = ends[share.start].byte
        stop = ends[share.stop].byte if share.stop < len(ends) else size
        above = ends[max(0, share.start - fills_down)]
        head, lead_in, own = range(ends[0].byte), range(above.byte, start), range(start, stop)
        parts.append(CsvBytes(file, head, lead_in, own, above.rows - ends[0].rows))
    return parts


def _event_kinds(options: FileOptions, part: Part) -> frozenset[str] | None:
    with suppress(CannotSliceError):
        return part.find_event_kinds(options)
    return None
