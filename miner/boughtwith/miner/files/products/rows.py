"""The rows of a catalogue file, whether it is a table, a JSON document or JSON Lines."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import plain
from boughtwith.miner.files.exports.products import PRODUCT_EXPORTS
from boughtwith.miner.files.exports.profiles import recognise
from boughtwith.miner.files.formats.csv import SEPARATORS, Grid, read_grid
from boughtwith.miner.files.formats.csv_rows import TOO_LONG, cell_reader, check_quotes, scan_cells
from boughtwith.miner.files.formats.json import check_syntax, is_json, without_type_wrappers
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.products.columns import knows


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
    lines = source.scan_lines().with_columns(without_type_wrappers(pl.col("line"))).collect()
    if opening.startswith("{") and lines["line"][0].rstrip().endswith("}") and len(lines) > 1:
        check_syntax(source)
        return "JSON Lines", (
            _object(f"line {row}", json.loads(line))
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
        rows = scan_cells(source, table).select("row", *TOO_LONG, *cells).collect()
    except pl.exceptions.PolarsError:
        check_quotes(source)
        raise
    for row, too_long, *values in rows.iter_rows():
        if too_long:
            raise InputError(f"row {row} {TOO_LONG['too_long']}")
        texts = tuple(value.strip() if value else "" for value in values)
        if any(texts) and texts != header:  # Files joined end to end repeat the header.
            yield Row(f"row {row}", header, texts)
