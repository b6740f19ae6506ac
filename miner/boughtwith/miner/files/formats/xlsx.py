"""A workbook's sheets as CSV, so that each is read as the file that it could be saved as."""

import io
import re
import zipfile
from dataclasses import replace
from itertools import islice
from pathlib import Path

import fastexcel
import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import advice, find_all, listing
from boughtwith.miner.files.formats.csv import TITLE_ROWS
from boughtwith.miner.files.formats.source import Source, text_source
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.usual_names import ITEM, ITEM_LIST, NAME, NUMBERED, ORDER

_PAST_PRECISION = r"^\d{16,}$"
"""A spreadsheet keeps 15 digits of a number."""
MOST_UNPACKED_BYTES = 2**30
MOST_CELLS = 50_000_000
"""A sheet is held as one rectangle from A1 to its furthest filled cell, at 32 bytes a cell."""
_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^<>]*(?<!/)>')
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c\s(?:[^<>]*\s)?)t="e"')


def sources(data: Path, options: FileOptions, scratch: Path, rows: range | None) -> list[Source]:
    """The chosen sheets, or else the only one that is visible and filled, or holds orders."""
    try:
        book = fastexcel.read_excel(_prepared(data.read_bytes()))
        if missing := [name for name in options.sheets if name not in book.sheet_names]:
            raise InputError(
                f"`sheets` {missing[0]!r} is not among the sheets: {listing(book.sheet_names)}"
            )
        written = {}
        for at, name in enumerate(options.sheets or [_only_sheet(book)]):
            written[name] = scratch / f"sheet-{at}"
            _cells(book, name).write_csv(written[name], include_header=False)
    except InputError:
        raise
    except (fastexcel.FastExcelError, zipfile.BadZipFile, RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"not a workbook that can be read ({cause})") from None
    return [
        replace(text_source(text, ".csv", scratch), form=f"sheet {name!r}")
        for name, text in written.items()
    ]


def _prepared(workbook: bytes) -> bytes:
    """Check its size, and retype cells such as #N/A, which fastexcel can't tell from empty ones."""
    if not workbook.startswith(b"PK"):
        return workbook
    with zipfile.ZipFile(io.BytesIO(workbook)) as old:
        if sum(part.file_size for part in old.infolist()) > MOST_UNPACKED_BYTES:
            most = f"{MOST_UNPACKED_BYTES // 2**20:,} MiB"
            raise InputError(f"a workbook may have {most} once it is unpacked; save it as CSV")
        has_errors = False
        for part in old.infolist():
            with old.open(part) as stream:  # This fails if the part is larger than it says.
                content = stream.read(part.file_size + 1)
            if "sheets/" in part.filename:
                _check_extent(content)
                has_errors |= b't="e"' in content
        if not has_errors:
            return workbook
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
            for name in set(old.namelist()):
                new.writestr(name, _ERROR_CELL.sub(rb'\1t="str"', old.read(name)))
    return copy.getvalue()


def _check_extent(sheet: bytes) -> None:
    """The stated extent includes cells that are only formatted, so it can clear but not refuse."""
    for cells in (islice(_EXTENT.finditer(sheet, 0, 2**12), 1), _FILLED_CELL.finditer(sheet)):
        letters, rows = b"", 0
        for cell in cells:
            letters, rows = max(letters, cell[1].rjust(3)), max(rows, int(cell[2]))
        column = letters.decode().strip()
        columns = sum((ord(letter) - ord("@")) * 26**at for at, letter in enumerate(column[::-1]))
        if 1 < columns * rows <= MOST_CELLS:
            return
    if columns * rows > MOST_CELLS:
        raise InputError(
            f"a sheet reaches to column {column} and row {rows:,}, which is over {MOST_CELLS:,} "
            "cells; delete any stray cells, or save it as CSV"
        )


def _only_sheet(book: fastexcel.ExcelReader) -> str:
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names)
    filled = [sheet.name for sheet in sheets if sheet.visible == "visible" and sheet.height]
    if not filled:
        raise InputError("the file is empty")
    if len(filled) == 1:
        return filled[0]
    headers = {name: header for name in filled if (header := _orders_header(book, name))}
    if len(headers) == 1:
        return next(iter(headers))
    choice = "choose with `sheets`"
    if len(set(headers.values())) == 1:
        choice = f"to read all those with orders, pass {advice(sheets=list(headers))}"
    raise InputError(f"there are several sheets ({listing(filled)}); {choice}")


def _orders_header(book: fastexcel.ExcelReader, name: str) -> tuple[str, ...] | None:
    """The row that names both an order and its items, if the sheet has one."""
    top = book.load_sheet(name, header_row=None, n_rows=TITLE_ROWS, dtypes="string").to_polars()
    items = [*ITEM, *NAME, *ITEM_LIST, *(f"{stem}1" for stem in NUMBERED), "lineitemname"]
    for row in top.fill_null("").iter_rows():
        if find_all(row, items) and find_all(row, [*ORDER, "lineitemquantity"]):
            return row
    return None


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    long = [column.name for column in cells if column.str.contains(_PAST_PRECISION).any()]
    if not long:
        return cells
    # Only numeric cells can be read as true or false. Those have lost digits, and are written
    # as a spreadsheet shows them, which is refused in an id.
    truths = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
    for column in long:
        text = cells[column]
        rounded = truths[column].is_not_null() & text.str.contains(_PAST_PRECISION)
        shown = [f"{float(number):.5E}" for number in text.filter(rounded)]
        cells = cells.with_columns(
            text.scatter(rounded.arg_true(), pl.Series(shown, dtype=pl.String))
        )
    return cells
