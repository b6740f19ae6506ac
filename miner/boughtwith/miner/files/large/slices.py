"""A part of a file, which one task reads to the same lines as a reading of the whole gives.

The task writes a small file of its own: the real file's head, from which the layout is worked out,
and then its rows. What the head gives is dropped, and the rows get their numbers in the real file.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import polars as pl

from boughtwith.miner.files.cleaning.event_kinds import with_purchases_marked
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.large.remote import File, RemoteFile, named_as
from boughtwith.miner.files.opening import explained, stream_each
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.reading import Reading

T = TypeVar("T")
Use = Callable[[Source, Reading], Iterable[T]]

_ROW = pl.col("row")


class CannotSliceError(Exception):
    """The slice can't be understood without the rest of the file."""


class _Local(NamedTuple):
    """What a task opens."""

    path: Path
    rows: range | None = None
    """Those of a Parquet file."""
    last_dropped: int = 0
    shift: int = 0
    """What is added to the rows' numbers."""


@dataclass(frozen=True)
class Slice:
    """This one is the whole file."""

    file: File

    def read(self, options: FileOptions, use: Use[T]) -> Iterator[T]:
        """As `stream_each` does for a file."""
        with self._opened(options) as local:
            yield from stream_each(local.path, options, use)

    @contextmanager
    def _opened(self, options: FileOptions) -> Iterator[_Local]:
        with (
            tempfile.TemporaryDirectory(prefix="boughtwith-") as name,
            named_as(self.file, Path(name, self.file.name)),
        ):
            yield self._fetch(Path(name), options)

    def _fetch(self, folder: Path, options: FileOptions) -> _Local:
        file = self.file
        return _Local(file.download(folder) if isinstance(file, RemoteFile) else file)


@dataclass(frozen=True, kw_only=True)
class Part(Slice):
    event_kinds: frozenset[str] | None = None
    """All that the whole file's event column holds."""

    def read(self, options: FileOptions, use: Use[T]) -> Iterator[T]:
        def mark(reading: Reading, options: FileOptions) -> Reading:
            return with_purchases_marked(reading, options, self.event_kinds)

        def in_file(source: Source, reading: Reading) -> Iterable[T]:
            lines = reading.lines.filter(local.last_dropped < _ROW)
            lines = lines.with_columns(_ROW.cast(pl.Int64) + local.shift)
            return use(source, replace(reading, lines=lines, digest=""))

        with self._opened(options) as local:
            yield from stream_each(local.path, options, in_file, local.rows, mark)

    def find_event_kinds(self, options: FileOptions) -> frozenset[str]:
        def kinds(_: Source, reading: Reading) -> frozenset[str]:
            events = reading.lines.select(pl.col("event").fill_null("").unique())
            return frozenset(events.collect(engine="streaming").to_series())

        with self._opened(options) as local:
            return peek(local.path, options, kinds, local.rows)


@dataclass(frozen=True)
class CsvBytes(Part):
    head: range
    lead_in: range
    """Where an id stands only on an order's first row, some rows just before the slice's own."""
    own: range
    """The first slice's start with the head's end, and it keeps the head's rows."""
    rows_skipped: int
    """Those between the head and the rest."""

    def _fetch(self, folder: Path, options: FileOptions) -> _Local:
        path = folder / self.file.name

        def append(span: range) -> None:
            with explained(path), path.open("ab") as copy:
                copy.write(read_bytes(self.file, span))

        def so_far(*columns: str) -> pl.DataFrame:
            return peek(path, options, lambda _, it: it.lines.select("row", *columns).collect())

        append(self.head)
        last_dropped = 0
        if self.lead_in:
            head_lines = len(so_far())
            append(self.lead_in)
            lines = so_far("order")
            if self.rows_skipped and lines["order"][head_lines - 1 :].n_unique() == 1:
                raise CannotSliceError  # The id above the slice would be the head's last.
            last_dropped = lines["row"][-1]
        elif self.own.start != self.head.stop:
            last_dropped = so_far()["row"][-1]
        append(self.own)
        return _Local(path, None, last_dropped, self.rows_skipped)


@dataclass(frozen=True)
class ParquetRows(Part):
    """Of a file that the task can open where it is."""

    rows: range

    def _fetch(self, folder: Path, options: FileOptions) -> _Local:
        return _Local(Path(str(self.file)), self.rows, shift=self.rows.start)


@dataclass(frozen=True)
class ParquetGroups(Part):
    """Row groups are the least that can be fetched of a remote file."""

    head: Any
    """The first rows, as an Arrow table."""
    groups: range
    rows: range

    def _fetch(self, folder: Path, options: FileOptions) -> _Local:
        from pyarrow import parquet

        path = folder / self.file.name
        with (
            self.file.open("rb") as stream,
            parquet.ParquetWriter(path, self.head.schema, compression="lz4") as copy,
        ):
            copy.write_table(self.head)
            whole = parquet.ParquetFile(stream, pre_buffer=True)
            for batch in whole.iter_batches(row_groups=self.groups):
                copy.write_batch(batch)
        own = range(len(self.head), len(self.head) + len(self.rows))
        return _Local(path, own, shift=self.rows.start)


def read_bytes(file: File, span: range) -> bytes:
    with file.open("rb") as stream:
        stream.seek(span.start)
        return stream.read(len(span))


def peek(
    path: Path,
    options: FileOptions,
    look: Callable[[Source, Reading], T],
    rows: range | None = None,
) -> T:
    """Look at a CSV or Parquet file's lines, without judging its kinds of events."""

    def use(source: Source, reading: Reading) -> list[T]:
        return [look(source, reading)]

    [seen] = stream_each(path, options, use, rows, lambda reading, _: reading)
    return seen
