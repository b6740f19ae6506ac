"""What every format is turned into: text that Polars can scan, with its first lines at hand."""

import codecs
import gzip
import hashlib
import io
import shutil
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from boughtwith.miner.errors import InputError

HEAD_CHARACTERS = 2**17
HEAD_LINES = 300
PARQUET = "Parquet"
_LINE_CHARACTERS = 2**22
"""Where the head's last line is cut. A JSON array may be one line as long as the file."""
GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class Source:
    text: Path
    suffix: str
    head: list[str]
    """The first lines, from which the layout is worked out."""
    scratch: Path
    """A folder that lasts as long as the source."""
    form: str | None = None
    """What the text was made from, such as "Parquet". A table made so is comma-separated."""
    columns: pl.LazyFrame | None = None
    """A Parquet file's values as text. A layout that reads these skips writing and parsing."""

    @property
    def data(self) -> Path:
        """UTF-8 text, which may be gzipped. That of `columns` is written when first asked for."""
        if self.columns is not None and not self.text.exists():
            write_text(self.columns, self.text)
        return self.text

    def scan_lines(self) -> pl.LazyFrame:
        """Each line that is not blank, as `row` (from 1) and `line`."""
        lines = pl.scan_lines(self.data, row_index_name="row", row_index_offset=1, glob=False)
        trimmed = pl.col("line").str.strip_prefix("\ufeff").str.strip_chars(" ")
        return lines.with_columns(trimmed).filter(pl.col("line").str.strip_chars() != "")

    def open(self) -> gzip.GzipFile | io.BufferedReader:
        return _open(self.data)

    def origin(self, path: object) -> str:
        """What tells this file, or this sheet, from the others that are read with it."""
        return f"{path} {self.form}" if self.form and self.form.startswith("sheet") else str(path)

    def digest(self) -> str:
        """The same for the same content, whatever the file's name, gzipped or not."""
        if self.columns is not None:  # Its text may never be needed.
            rows = self.columns.select(pl.struct(pl.all()).hash()).collect(engine="streaming")
            return hashlib.sha256(rows.to_series().to_numpy().tobytes()).hexdigest()[:16]
        with self.open() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


def write_text(columns: pl.LazyFrame, text: Path) -> str:
    """Write JSON Lines if a column is nested, or else CSV, and return the suffix for it."""
    if any(kind.is_nested() for kind in columns.collect_schema().values()):
        columns.sink_ndjson(text)
        return ".jsonl"
    columns.sink_csv(text)
    return ".csv"


def text_source(data: Path, suffix: str, scratch: Path, encoding: str = "utf-8") -> Source:
    try:
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
    except LookupError:
        raise InputError(f"`encoding` {encoding!r} is not a known encoding") from None

    with io.TextIOWrapper(_open(data), encoding) as text:
        head = text.read(HEAD_CHARACTERS) + text.readline(_LINE_CHARACTERS)
        # Polars reads neither other encodings nor bare CRs.
        if not is_utf8 or ("\r" in (text.newlines or ()) and text.newlines != "\r\n"):
            data = scratch / f"{data.stem[:20]}.utf8"
            with data.open("w", encoding="utf-8", newline="") as copy:
                copy.write(head)
                shutil.copyfileobj(text, copy)
    if _is_blank(head):
        raise InputError("the file is empty")
    lines = head.removeprefix("\ufeff").removesuffix("\n").split("\n")[:HEAD_LINES]
    if all(map(_is_blank, lines)):
        raise InputError(f"the first {HEAD_LINES} lines are blank; remove them")
    if "\0" in lines[0]:
        raise UnicodeError
    if lines[0].startswith("```"):
        raise InputError("line 1 is a Markdown code fence; remove it and the closing one")
    return Source(data, suffix, lines, scratch)


def _is_blank(text: str) -> bool:
    return not text.replace("\ufeff", "").strip()


def _open(data: Path) -> gzip.GzipFile | io.BufferedReader:
    with data.open("rb") as stream:
        is_gzipped = stream.read(len(GZIP_MAGIC)) == GZIP_MAGIC
    return gzip.open(data) if is_gzipped else data.open("rb")
