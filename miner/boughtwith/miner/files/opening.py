"""From a path to its readings, with whatever goes wrong put in a user's words."""

import csv
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.cleaning.event_kinds import with_purchases_marked
from boughtwith.miner.files.formats.csv_rows import check_quotes
from boughtwith.miner.files.formats.detect import open_sources
from boughtwith.miner.files.formats.events import replayed
from boughtwith.miner.files.formats.json import check_syntax, is_json, one_document_a_line
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.layouts.detect import read_table
from boughtwith.miner.files.layouts.documents import read_documents
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.reading import Reading

T = TypeVar("T")


def read_each(path: Path, options: FileOptions, use: Callable[[Source, Reading], T]) -> list[T]:
    """What `use` makes of the file, or of each chosen sheet, while it is open."""
    return list(stream_each(path, options, lambda source, reading: [use(source, reading)]))


def stream_each(
    path: Path,
    options: FileOptions,
    use: Callable[[Source, Reading], Iterable[T]],
    rows: range | None = None,
    mark: Callable[[Reading, FileOptions], Reading] = with_purchases_marked,
) -> Iterator[T]:
    """Like `read_each`, but lazily. `rows` limits the reading of a Parquet file."""
    with explained(path), open_sources(path, options, rows) as sources:
        for source in (replayed(one_document_a_line(one), options) for one in sources):
            reading = (read_documents if is_json(source) else read_table)(source, options)
            if source.form:
                reading = replace(reading, details=[source.form, *reading.details[1:]])
            try:
                if reading.may_number_rows or "order" not in reading.lines.collect_schema():
                    reading = replace(reading, digest=source.digest())
                yield from use(source, mark(reading, options))
            except pl.exceptions.PolarsError as error:
                if not _is_encoding_fault(error):
                    (check_syntax if is_json(source) else check_quotes)(source)
                raise


@contextmanager
def explained(path: object) -> Iterator[None]:
    """Put the file's name, and the cause in a user's words, on whatever goes wrong."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}", row=error.row, file=path) from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(f"{path}: {cause}", file=path) from None
    except (UnicodeError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0][:200]
        if _is_encoding_fault(error):
            cause = (
                "not text in the expected encoding; save it as CSV in UTF-8, "
                "or name the one that it was saved in with `encoding`"
            )
        elif "JSON" in cause or "Series" in cause:
            cause = f"a field changes its kind from line to line, or holds no id ({cause})"
        raise InputError(f"{path}: {cause}", file=path) from None


def _is_encoding_fault(error: Exception) -> bool:
    return isinstance(error, UnicodeError) or "utf8" in str(error).lower().replace("-", "")
