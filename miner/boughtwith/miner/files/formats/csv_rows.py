"""The rows under a header, as Polars scans them."""

from collections.abc import Callable

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.formats.csv import Grid
from boughtwith.miner.files.formats.source import Source

TOO_LONG = {
    "too_long": "has more cells than the header; put a cell that holds the separator in quotes, "
    "with no space before the opening one"
}


def cell(at: int) -> pl.Expr:
    return pl.col(str(at))


def scan_cells(source: Source, table: Grid) -> pl.LazyFrame:
    """`row`, `too_long`, and a text column for each position. Only those used are read."""
    width, header_end = len(table.header), table.spans[0].last
    if source.columns is not None and len(source.columns.collect_schema()) == width > 1:
        cells = source.columns.select(pl.nth(at).alias(str(at)) for at in range(width))
        return cells.with_row_index("row", header_end + 1).with_columns(too_long=False)
    rows = pl.scan_csv(
        source.data,
        has_header=False,
        separator=table.separator,
        skip_lines=header_end,
        # One spare column shows a row whose cells have shifted, which Polars would cut short.
        schema={str(at): pl.String for at in range(width + 1)},
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        row_index_name="row",
        row_index_offset=header_end + 1,
        glob=False,
    )
    return rows.with_columns(too_long=cell(width).str.contains(r"\S"))


def unquoted(cell: pl.Expr) -> pl.Expr:
    """A cell without the spaces and CSV quotes around it."""
    cell = cell.str.strip_chars()
    inside = cell.str.extract(r'(?s)^"(.*)"$').str.replace_all('""', '"', literal=True)
    return pl.coalesce(inside, cell)


def cell_reader(source: Source, table: Grid) -> Callable[[int], pl.Expr]:
    """`cell`, unquoted if the file has a space before a quote, which Polars takes for text."""
    is_spaced = any(f'{table.separator} "' in line for line in source.head)
    return (lambda at: unquoted(cell(at))) if is_spaced else cell


def check_quotes(source: Source) -> None:
    """Name the first line with a stray quote mark. Polars says only that there is one."""
    line = pl.col("line")
    inside_cell = line.str.contains(r'[^",;|\t]"[^",;|\t]')
    unpaired = line.str.count_matches('"', literal=True) % 2 == 1
    for is_stray in (inside_cell, unpaired):  # a cell of several lines is unpaired, and valid
        if len(rows := source.scan_lines().filter(is_stray).head(1).collect()):
            raise InputError(
                f"a quote mark is out of place, probably on line {rows['row'][0]}; "
                'write a cell such as 12" pan as "12"" pan"'
            )
