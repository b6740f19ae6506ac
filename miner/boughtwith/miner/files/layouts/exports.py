"""A known platform's order export, read as its profile says. The user's options come first."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile

import polars as pl

from boughtwith.miner.files.columns import Columns, assign, customer_in, find, plain
from boughtwith.miner.files.exports.orders import ORDER_EXPORTS
from boughtwith.miner.files.exports.profiles import (
    ESCAPED,
    Entries,
    Label,
    Numbered,
    OrderExport,
    parts_of,
    recognise,
)
from boughtwith.miner.files.formats.csv import Grid
from boughtwith.miner.files.formats.csv_rows import TOO_LONG, cell_reader, scan_cells
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.layouts.lines import order_ids
from boughtwith.miner.files.layouts.list_cells import one_line_each
from boughtwith.miner.files.layouts.platforms import holds_in, zoned
from boughtwith.miner.files.options import NO_COLUMN, FileOptions
from boughtwith.miner.files.reading import Reading, first_filled, roles

_ENTRY = pl.col("entry")
"""One of the lines that a row holds."""
_BREAK = "\x1f"


@dataclass(frozen=True)
class _Table:
    """The file's columns, followed by the fields of the lines that a row holds."""

    export: OrderExport
    header: list[str]
    cells: list[pl.Expr]

    def position(self, column: str) -> int | None:
        return self.export.position(self.header, column)

    def cell(self, column: str) -> pl.Expr | None:
        return None if (at := self.position(column)) is None else self.cells[at]

    def usable(self, label: Label) -> list[list[str]]:
        """The parts of each template whose columns the file has."""
        templates = map(parts_of, label)
        return [parts for parts in templates if None not in map(self.position, parts[1::2])]

    def first_position(self, label: Label) -> int | None:
        return next((self.position(parts[1]) for parts in self.usable(label)), None)

    def text(self, label: Label, empty: Sequence[str] = ()) -> pl.Expr:
        def part(at: int, text: str) -> pl.Expr:
            if at % 2 == 0 or (cell := self.cell(text)) is None:
                return pl.lit(text)
            return zoned(text, first_filled(pl.when(~cell.is_in(empty)).then(cell)))

        return pl.coalesce(
            pl.concat_str(part(at, text) for at, text in enumerate(parts) if text)
            for parts in self.usable(label)
        )


def find_export(grid: Grid) -> tuple[OrderExport, Grid] | None:
    """The known export whose header is one of the first rows, and the grid from there."""
    for start in grid.starts():
        export = recognise(start.header, ORDER_EXPORTS)
        if export and _is_as_described(export, start):
            return export, start
    return None


def _is_as_described(export: OrderExport, grid: Grid) -> bool:
    """Another file may well have a column called `Product Details`, with other text in it."""
    if not isinstance(entries := export.lines, Entries):
        return True
    cells = [cell for at in _holding(entries, grid.header) for cell in grid.column(at) if cell]
    patterns = entries.fields.values()
    return not cells or any(
        sum(bool(re.search(pattern, cell)) for pattern in patterns) >= min(2, len(patterns) - 1)
        for cell in cells
    )


def read_export(source: Source, grid: Grid, export: OrderExport, options: FileOptions) -> Reading:
    cell = cell_reader(source, grid)
    rows, fields = _with_entries(scan_cells(source, grid), export.lines, grid.header, cell)
    # A field hides a column of its name, such as the buyer's `name`.
    header = ["" if plain(name) in map(plain, fields) else name for name in grid.header]
    table = _Table(export, [*header, *fields], [*map(cell, range(len(header))), *fields.values()])
    if _names_the_lines(options.item_column, export, grid.header):
        options = replace(options, item_column=None)
    columns = _columns(table, grid, options)
    found = roles(columns, table.cells.__getitem__)
    found |= _said_by_profile(table, found, options)
    key = columns.order[0]
    found["order"] = order_ids(
        found["order"], table.cells[key], table.header[key], fills_down=export.id_on_first_row
    )

    # A row of totals may have its caption in a cell beyond the header.
    rows = rows.with_columns(pl.col(*TOO_LONG) & first_filled(table.cells[key]).is_not_null())

    unique_id = table.cell(export.unique_id) if export.unique_id else None
    if export.unique_id and not options.basket_columns:
        found["unique_id"] = pl.lit(None, pl.Int64) if unique_id is None else unique_id
    lines = rows.select("row", *TOO_LONG, **found)
    if unique_id is not None and "unique_id" in found:
        lines = tell_apart(lines)
    details = [grid.separated, *columns.describe(table.header)]
    if not (options.item_column or columns.or_name) and (others := table.usable(export.item)[1:]):
        details.append(f"a blank item goes by {''.join(others[0])}")
    layout = f"{export.platform}'s order export"
    return Reading(
        lines,
        layout,
        details,
        table.header,
        columns,
        row_is_order=False,
        faults=TOO_LONG,
        fills_down=export.id_on_first_row,
        needs_whole_file=unique_id is not None,
    )


def _columns(table: _Table, grid: Grid, options: FileOptions) -> Columns:
    """The profile's columns stand in for the options that are not given."""
    export = table.export

    def number(label: Label) -> str | None:
        return None if (at := table.first_position(label)) is None else str(at + 1)

    customer = options.customer_column or (export.customer and number([export.customer]))
    filled = replace(
        options,
        basket_columns=options.basket_columns or [number(export.order) or ""],
        item_column=options.item_column or number(export.item),
        time_column=options.time_column or number(export.time),
        quantity_column=options.quantity_column or number(export.quantity) or NO_COLUMN,
        customer_column=customer,
        status_column=options.status_column or (None if export.usual_statuses else NO_COLUMN),
    )
    columns = assign(table.header, filled)
    name = table.first_position(export.name)
    is_ours = columns.item == table.first_position(export.item)
    return replace(
        columns,
        name=None if name == columns.item else name,
        customer=customer_in(table.header, filled, grid.column),
        or_name=export.has_webhooks and is_ours and name not in (None, columns.item),
    )


def _said_by_profile(
    table: _Table, usual: dict[str, pl.Expr], options: FileOptions
) -> dict[str, pl.Expr]:
    export, found = table.export, {}
    labels = {
        "order": () if options.basket_columns else export.order,
        "item": () if options.item_column else export.item,
        "name": export.name if "name" in usual else (),
        "time": () if options.time_column else export.time,
        "updated": () if options.time_column else export.updated,
    }
    for role, label in labels.items():
        if table.usable(label):
            found[role] = table.text(label, export.placeholders)
    found["item"] = found.get("item", usual["item"]).str.replace(ESCAPED, "$1")
    if export.month_first and "time" in found and not options.date_order:
        for year, century in ((r"\d{4}", ""), (r"\d\d", "20")):
            date = rf"^(\d\d?)/(\d\d?)/({year})\b"
            found["time"] = found["time"].str.replace(date, f"{century}$3-$1-$2")
    if options.status_column is None:
        for role, condition in (("cancelled", export.cancelled), ("unpaid", export.unpaid)):
            if condition:
                found[role] = holds_in(condition, table.cell) | usual.get(role, False)
        if export.not_bought:
            none = pl.when(holds_in(export.not_bought, table.cell)).then(pl.lit("0"))
            found["quantity"] = none.otherwise(usual.get("quantity", pl.lit("1")))
    return found


def tell_apart(lines: pl.LazyFrame) -> pl.LazyFrame:
    """Of orders that share a name, the newest keeps it, and the others gain their `unique_id`.

    That may stand only on an order's first row. It stays as a number, for the service to go by.
    """
    unique_id = first_filled(pl.col("unique_id")).str.strip_chars().str.strip_suffix(".0")
    time = pl.col("time") if "time" in lines.collect_schema() else pl.lit("")
    orders = lines.select("order", unique_id=unique_id, time=time).drop_nulls(
        ["order", "unique_id"]
    )
    older = (
        orders.unique(["order", "unique_id"])
        .sort("time", "unique_id")
        .filter(~pl.col("order").is_last_distinct())
        .select(pl.concat_str("order", "unique_id", separator="|"))
        .collect(engine="streaming")
        .to_series()
    )
    if len(older):
        both = pl.concat_str("order", unique_id.forward_fill(), separator="|")
        lines = lines.with_columns(
            order=pl.when(both.is_in(older.implode())).then(both).otherwise("order")
        )
    number = unique_id.cast(pl.Int64, strict=False)
    # A spreadsheet rounds such an id to six digits, and it would then pass for another order's.
    return lines.with_columns(unique_id=pl.when(number % 10**6 > 0).then(number))


def _holding(entries: Entries, header: Sequence[str]) -> list[int]:
    return [at for at, name in enumerate(header) if re.fullmatch(entries.columns, plain(name))]


def _names_the_lines(column: str | None, export: OrderExport, header: Sequence[str]) -> bool:
    """Whether the user's item column is the one whose cells hold whole lines."""
    if column is None or not isinstance(export.lines, Entries):
        return False
    return any(
        plain(column) in (plain(header[at]), str(at + 1)) for at in _holding(export.lines, header)
    )


def _with_entries(
    rows: pl.LazyFrame,
    lines: Entries | Numbered | None,
    header: Sequence[str],
    cell: Callable[[int], pl.Expr],
) -> tuple[pl.LazyFrame, dict[str, pl.Expr]]:
    """A row for each line, and the line's fields."""
    if isinstance(lines, Numbered):
        numbered = (
            {
                field: first_filled(pl.lit("") if at is None else cell(at))
                for field, name in lines.fields.items()
                for at in [find(header, [plain(name.format(number))])]
            }
            for number in takewhile(lambda number: _has_line(lines, header, number), count(1))
        )
        entries = pl.concat_list(
            pl.when(pl.coalesce(one.values()).is_not_null()).then(
                pl.struct(text.alias(field) for field, text in one.items())
            )
            for one in numbered
        ).list.drop_nulls()
        fields = {field: _ENTRY.struct.field(field) for field in lines.fields}
    elif lines and (holding := _holding(lines, header)):
        cells = (first_filled(cell(at)) for at in holding)
        text = pl.concat_str(cells, separator=_BREAK, ignore_nulls=True)
        if lines.start:
            text = text.str.replace_all(lines.start, f"{_BREAK}$1")
        entries, entry = text.str.split(_BREAK), _ENTRY.str.strip_chars()
        fields = {key: entry.str.extract(f"(?s){form}") for key, form in lines.fields.items()}
    else:
        return rows, {}
    return one_line_each(rows, entry=entries), fields


def _has_line(lines: Numbered, header: Sequence[str], number: int) -> bool:
    return any(plain(name.format(number)) in map(plain, header) for name in lines.fields.values())
