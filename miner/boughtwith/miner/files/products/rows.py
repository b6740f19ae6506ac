"""The rows of a catalogue file, whether it is a table, a JSON document or JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import plain
from boughtwith.miner.files.exports.products import PRODUCT_EXPORTS
from boughtwith.miner.files.exports.profiles import recognise
from boughtwith.miner.files.formats.csv import SEPARATORS, Grid, read_grid
from boughtwith.miner.files.formats.csv_rows import TOO_LONG, cell_reader, check_quotes, scan_cells
from boughtwith.miner.files.formats.json import is_json, parse_line, without_type_wrappers
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.products.columns import knows, usual_item
from boughtwith.miner.files.values import CELL_ERROR, TOTALS

MOST_ROWS = 4_000_000
"""Twice the items of a catalogue, since exports have further rows for pictures."""
_SUM = re.compile(rf"(\W|[A-Z]{{3}})*\d[\d\W]*(E\+\d+)?[^\W\d]*\.?|\W+|=.*|{CELL_ERROR}")
"""An amount with any unit, a dash, a formula or its error."""


class Row(NamedTuple):
    place: str
    """Such as "row 7", for messages."""
    header: tuple[str, ...]
    cells: tuple[Any, ...]


def read_rows(source: Source, options: FileOptions) -> tuple[str, Iterator[Row]]:
    """The file's format, in words, and its rows."""
    opening = "".join(source.head).lstrip()
    if not (is_json(source) or opening.removeprefix("[").lstrip().startswith("{")):
        table = _table(source, options)
        return f"{table.separated} rows", _table_rows(source, table)
    texts = source.scan_lines().with_columns(without_type_wrappers(pl.col("line")))
    _check_length(texts.select(pl.col("line").str.count_matches("{", literal=True).sum()))
    lines = texts.collect()
    if opening.startswith("{") and lines["line"][0].rstrip().endswith("}") and len(lines) > 1:
        return "JSON Lines", (
            _object(f"line {row}", parse_line(row, line))
            for row, line in lines.select("row", "line").iter_rows()
        )
    try:
        document = json.loads("\n".join(lines["line"]))
    except json.JSONDecodeError as error:
        row = lines["row"][error.lineno - 1]
        raise InputError(f"line {row} is not valid JSON ({error.msg})") from None
    except (ValueError, RecursionError):
        raise InputError("the JSON is too deep, or holds too long a number") from None
    objects = document if isinstance(document, list) else [document]
    return "JSON", (_object(f"entry {number}", one) for number, one in enumerate(objects, 1))


def _check_length(count: pl.LazyFrame) -> None:
    """Before each row becomes Python objects, which take a hundred times the room."""
    if count.collect(engine="streaming").item() > MOST_ROWS:
        raise InputError(f"a file of products may have {MOST_ROWS:,} rows or JSON objects")


def _object(place: str, value: object) -> Row:
    if not isinstance(value, dict):
        raise InputError(f'{place} should be an object, such as {{"item": "tea", "hidden": true}}')
    return Row(place, tuple(value), tuple(value.values()))


def _table(source: Source, options: FileOptions) -> Grid:
    """From the header down, with the separator that brings out the most column names."""
    given = {plain(options.item_column)} if options.item_column else set()
    marks = [options.separator] if options.separator else [None, *SEPARATORS.keys() - {" "}]
    return max(
        (start for mark in marks for start in read_grid(source, mark).starts()),
        key=lambda start: (
            len(given.intersection(map(plain, start.header))),
            recognise(start.header, PRODUCT_EXPORTS) is not None,
            knows(start.header),
        ),
    )


def _table_rows(source: Source, table: Grid) -> Iterator[Row]:
    header = tuple(table.header)
    cells = map(cell_reader(source, table), range(len(header)))
    try:
        _check_length(scan_cells(source, table).select(pl.len()))
        rows = scan_cells(source, table).select("row", *TOO_LONG, *cells).collect()
    except pl.exceptions.PolarsError:
        check_quotes(source)
        raise
    if rows["too_long"].any():
        raise InputError(f"row {rows.filter('too_long')['row'][0]} {TOO_LONG['too_long']}")
    trimmed = (
        Row(f"row {row}", header, tuple(value.strip() if value else "" for value in values))
        for row, _, *values in rows.iter_rows()
    )
    # Files joined end to end repeat the header.
    filled = [row for row in trimmed if any(row.cells) and row.cells != header]
    item = usual_item(header) or 0
    for at, row in enumerate(filled):
        beside = filled[at - 1 if at else min(1, len(filled) - 1)]
        is_sum = _holds_sums(row, beside, item, is_last=0 < at == len(filled) - 1)
        yield row._replace(cells=("",) * len(header)) if is_sum else row


def _holds_sums(row: Row, beside: Row, item: int, *, is_last: bool) -> bool:
    """A product may be called Total too. It has words in other cells, or is like its neighbours."""
    caption, *others = filter(None, (row.cells[item], *row.cells[:item], *row.cells[item + 1 :]))
    caption = caption.partition(":")[0].partition("(")[0]  # as in "Total (12 items)"
    if not (re.match(TOTALS, caption) and all(map(_SUM.fullmatch, others))):
        return False
    lacks_cells = any(
        theirs and not own for own, theirs in zip(row.cells, beside.cells, strict=True)
    )
    return lacks_cells or (is_last and bool(others))
