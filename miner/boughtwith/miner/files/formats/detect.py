"""Which format a file has, judged by its first bytes."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path

from boughtwith.miner.files.formats.arff import as_table
from boughtwith.miner.files.formats.source import Source, text_source
from boughtwith.miner.files.options import FileOptions

FORMATS = {
    b"PAR1\x15": "parquet",
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xlsx",
}
"""A file's first bytes, and the module here whose `sources` function turns it into CSV or JSON
Lines. A module is imported only when a file needs it. Any other file is read as text."""


def format_of(path: Path) -> str | None:
    with path.open("rb") as stream:
        start = stream.read(max(map(len, FORMATS)))
    return next((name for magic, name in FORMATS.items() if start.startswith(magic)), None)


@contextmanager
def open_sources(
    path: Path, options: FileOptions, rows: range | None = None
) -> Iterator[list[Source]]:
    """The file's text, or that of each chosen sheet, or that of some `rows` of a Parquet file."""
    with tempfile.TemporaryDirectory(prefix="boughtwith-") as folder:
        scratch, data = Path(folder), path.absolute()
        if path == Path("-") or not path.is_file():  # A pipe can be read only once.
            pipe = nullcontext(sys.stdin.buffer) if path == Path("-") else path.open("rb")
            with pipe as stream, (data := scratch / "piped").open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        if name := format_of(data):
            yield import_module(f"{__package__}.{name}").sources(data, options, scratch, rows)
        else:
            suffix = Path(path.name.lower().removesuffix(".gz")).suffix
            yield [as_table(text_source(data, suffix, scratch, options.encoding))]
