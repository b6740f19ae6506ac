"""Which layout a delimited file has. Where it could have two, the user is asked."""

from dataclasses import replace
from itertools import zip_longest

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import advice, assign, listing, plain
from boughtwith.miner.files.formats.csv import Grid, has_digit, read_grid
from boughtwith.miner.files.formats.source import PARQUET, Source
from boughtwith.miner.files.layouts import baskets, lines, one_hot
from boughtwith.miner.files.layouts.evidence import likely_columns
from boughtwith.miner.files.layouts.exports import find_export, read_export
from boughtwith.miner.files.layouts.list_cells import are_printed_lists
from boughtwith.miner.files.layouts.spmf import read_spmf
from boughtwith.miner.files.options import NO_COLUMN, FileOptions
from boughtwith.miner.files.reading import Reading

_READERS = {"lines": lines.read, "baskets": baskets.read, "onehot": one_hot.read}


def read_table(source: Source, options: FileOptions) -> Reading:
    if options.layout in (None, "baskets") and not (options.item_column or options.basket_columns):
        if are_printed_lists(source.head):
            return baskets.read_printed(source)
        if spmf := read_spmf(source):
            return spmf
    grid = read_grid(source, options.separator)
    if known := find_export(grid):
        export, table = known
        reading = read_export(source, table, export, options)
    else:
        headed = grid if source.form == PARQUET else _from_header(grid, options)
        layout = options.layout or _layout(grid, headed, options)
        table = headed or (grid if layout == "onehot" else grid.without_header())
        reading = _READERS[layout](source, table, options)
    if table.spans[0].first > grid.spans[0].first:
        reading.details.append(f"header on line {table.spans[0].first}")
    return reading


def _from_header(grid: Grid, options: FileOptions) -> Grid | None:
    """The grid from its header down, or None if no row looks like a header."""
    single = options.item_column, options.time_column, options.quantity_column
    of_order = options.status_column, options.customer_column, *options.attribute_columns
    names = *options.basket_columns, *single, *of_order
    given = [name for name in names if name not in (None, NO_COLUMN)]
    wanted = {plain(name) for name in given if name and not name.isdecimal()}
    starts = list(grid.starts())
    if wanted:
        return max(
            starts,
            key=lambda start: (len(wanted & set(map(plain, start.header))), start.known_names()),
        )
    if grid.separator == " " and not (options.layout or grid.known_names() > 1):
        return None

    named = max(starts, key=Grid.known_names)
    if named.known_names() > 1:
        return named
    if options.layout != "lines":
        for at, start in enumerate(starts):
            if any(_filled(row) >= _filled(start.header) for row in grid.rows[:at]):
                continue  # a title is narrower than the header under it
            if baskets.has_header(start):
                return start
            if options.layout != "baskets" and one_hot.has_header(start, options):
                return start
    if grid.known_names() and grid.first_row_is_unique() and len(grid.rows) > 1:
        return grid
    # Columns given by number may still have names, which stand out from numbered orders.
    if given and not any(map(has_digit, grid.header)) and any(map(has_digit, grid.body)):
        return grid
    return None


def _layout(grid: Grid, table: Grid | None, options: FileOptions) -> str:
    if table is None:
        if not (options.item_column or options.basket_columns):
            _require_plain_baskets(grid)
        return "lines" if options.item_column else "baskets"
    if assign(
        table.header, replace(options, quantity_column=NO_COLUMN)
    ).item is None and one_hot.has_header(table, options):
        return "onehot"
    return "baskets" if baskets.has_header(table, options.item_column) else "lines"


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _heads_its_columns(grid: Grid) -> bool:
    """Whether the first row alone is full, and each cell below is empty or repeats its top."""
    top, *below = grid.rows
    width = _filled(top)
    return (
        all(top[:width])
        and any("" in row[:width] for row in below)
        and all(_filled(row) < width for row in below)
        and all(
            cell in ("", name)
            for row in below
            for cell, name in zip_longest(row, top, fillvalue="")
        )
    )


def _columns_share_words(grid: Grid) -> bool:
    """As baskets do, whose items may stand anywhere, and a table's columns don't."""
    first, *others = grid.columns()
    return any(not has_digit(cell) for its in others for cell in set(its) & set(first) if cell)


def _require_plain_baskets(grid: Grid) -> None:
    """Refuse to take column names, order ids or a title for items."""
    otherwise = "or set `layout` to baskets if every cell is an item"
    if _heads_its_columns(grid):
        raise InputError(
            f"line {grid.spans[0].first} may be a header ({listing(grid.header)}), since each "
            f"item stands under its own name; remove it, {otherwise}"
        )
    if grid.separator != " ":
        for start in grid.starts():
            if len(start.header) == 1 < len(start.rows) and start.first_row_is_unique():
                continue  # perhaps a title above the header
            if len(start.header) > 1 and start.is_rectangular() and start.first_row_is_unique():
                cause = f"line {start.spans[0].first} may be a header ({listing(start.header)})"
                if likely := likely_columns(start.header, start.columns()):
                    raise InputError(f"{cause}; pass {likely}")
                if _columns_share_words(start):
                    otherwise = f"or pass {advice(layout='baskets')} if every cell is an item"
                raise InputError(
                    f"{cause}; name its columns with `basket_columns` and `item_column`, "
                    + otherwise
                )
            break
        for table in (grid.without_header(), grid):
            if not table.starts_with_ids():
                continue
            ids = table.column(0)
            options = f"pass {advice(basket_columns=['1'])}"
            if len(set(ids)) < len(ids):  # a row is an order line
                likely = likely_columns([""] * len(table.header), table.columns(), order=(0,))
                options = f"pass {likely}" if likely else "use `basket_columns` and `item_column`"
            raise InputError(
                f"the first column looks like order ids; {options} "
                "(`layout` can also make every cell an item)"
            )
    spans = grid.spans
    gaps = [at for at in range(1, len(spans)) if spans[at].first > spans[at - 1].last + 1]
    if len(gaps) == 1 and gaps[0] < len(grid.rows) / 2:
        above = {cell for row in grid.rows[: gaps[0]] for cell in row if cell}
        below = {cell for row in grid.rows[gaps[0] :] for cell in row}
        if above.isdisjoint(below):
            raise InputError(
                f"what stands above the empty line {spans[gaps[0]].first - 1} looks like a title; "
                "remove it, or else the empty line"
            )
