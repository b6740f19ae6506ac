"""One row for each basket: ragged, padded, under `Item 1, Item 2, …`, or listed in one cell."""

import csv
import re
from dataclasses import replace

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import (
    assign,
    customer_in,
    find,
    find_all,
    named,
    plain,
)
from boughtwith.miner.files.formats.csv import COMMENT, Grid, has_comments
from boughtwith.miner.files.formats.csv_rows import TOO_LONG, cell, scan_cells, unquoted
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.layouts.evidence import with_event, with_unnamed_roles
from boughtwith.miner.files.layouts.list_cells import (
    ListSyntax,
    are_lists,
    escaped,
    hint_of_syntax,
    list_mark,
)
from boughtwith.miner.files.options import NO_COLUMN, FileOptions
from boughtwith.miner.files.reading import Reading, roles
from boughtwith.miner.files.usual_names import ITEM, ITEM_LIST, NAME, QUANTITY, ROW_ID

_LATER_LINES = 300
_OPEN_QUOTE = {"open_quote": "opens a quote that it does not close; keep each basket on one line"}


def has_header(table: Grid, item_column: str | None = None) -> bool:
    """Whether the first row names columns of items, or one column that lists them."""
    if item_column:
        at = named(table.header, item_column, "`item_column`")
        is_named = plain(table.header[at]) in ITEM_LIST
        return are_lists(table.column(at)) or (is_named and _holds_lists(table, at))
    if table.numbered_columns():
        return True
    if any(are_lists(table.column(at)) for at in find_all(table.header, ITEM + NAME)[:1]):
        return True
    listed = find(table.header, ITEM_LIST)
    return listed is not None and _holds_lists(table, listed)


def read(source: Source, table: Grid, options: FileOptions) -> Reading:
    header = table.header
    columns = assign(header, replace(options, quantity_column=NO_COLUMN))
    columns = replace(columns, name=None, line_status=None, reversal=None)
    if not columns.order and any(header) and (at := find(header[:1], ROW_ID)) is not None:
        columns = replace(columns, order=(at,))
    listed = columns.item if columns.item is not None else find(header, ITEM_LIST)
    columns = replace(columns, item=None, customer=customer_in(header, options, table.column))

    cells = pl.col("cells")
    # A spreadsheet pads the header to the longest row.
    width = max((at + 1 for at, name in enumerate(header) if name), default=len(header))
    longest = max(map(len, table.rows))
    counts: dict[str, pl.Expr] = {}
    if not options.item_column and (numbered := table.numbered_columns()):
        positions, listed = [*numbered, *range(width, longest)], None
        items = cells.list.gather(numbered, null_on_oob=True)
        if options.quantity_column is None and (paired := _quantities(header, len(numbered))):
            counts = {"quantity": cells.list.gather(paired, null_on_oob=True)}
        else:
            items = items.list.concat(cells.list.slice(width))
    elif listed is not None:
        positions = list(range(listed, longest if listed == width - 1 else listed + 1))
        items = cells.list.slice(listed, None if listed == width - 1 else 1)
    else:
        positions = [at for at in range(longest) if at not in columns.facts]
        items = cells
        for at in sorted(columns.facts, reverse=True):
            items = items.list.head(at).list.concat(items.list.slice(at + 1))
        listed = 0 if len(header) == 1 else None

    facts = [[] if at in positions else its for at, its in enumerate(table.columns())]
    columns = with_event(columns, facts, options)
    columns = with_unnamed_roles(
        columns, header, facts, replace(options, quantity_column=NO_COLUMN)
    )
    found = roles(columns, lambda at: cells.list.get(at, null_on_oob=True))
    syntax = _syntax(source, table, positions, may_split=listed is not None)
    # NumPy wraps a long list over several lines.
    wraps = syntax.mark == " " or any(span.last > span.first for span in table.spans)
    if syntax.splits and wraps and longest == len(header):
        faults, rows = TOO_LONG, scan_cells(source, table)
        rows = rows.with_columns(cells=pl.concat_list(map(cell, range(longest))))
    else:
        faults, rows = _OPEN_QUOTE, _ragged_rows(source, table)
    lines = rows.select("row", *faults, item=items, **counts, **found)
    lines = syntax.entries(lines.explode("item", *counts, empty_as_null=True))
    details = [table.separated, *columns.describe(header), *syntax.details]
    is_unsettled = listed is not None and not (syntax.splits or options.layout)
    single_items = header[listed or 0] if is_unsettled else None
    layout = "one basket a row" if any(header) else "one basket a row, no header"
    return Reading(
        lines,
        layout,
        details,
        header,
        columns,
        faults=faults,
        single_items=single_items,
        may_number_rows=columns.may_number_rows(header),
    )


def read_printed(source: Source) -> Reading:
    """Each line is a list in brackets, such as `('tea', 'cup')`."""
    syntax = ListSyntax.of([line.strip().removesuffix(",")] for line in source.head)
    item = pl.col("line").str.strip_chars().str.strip_suffix(",")
    syntax = replace(syntax, mark=syntax.mark or ",")
    lines = syntax.entries(source.scan_lines().select("row", item=item))
    return Reading(lines, "one basket a row", ["in brackets", *syntax.details])


def _syntax(source: Source, table: Grid, positions: list[int], *, may_split: bool) -> ListSyntax:
    """If the first rows show none, later ones that hint at some are judged with them."""

    def judged(rows: list[list[str]]) -> ListSyntax:
        cells = ([row[at].strip() for at in positions if at < len(row)] for row in rows)
        return ListSyntax.of(cells, may_split=may_split)

    syntax = judged(table.rows[1:])
    if syntax != ListSyntax() or any(span.last > span.first for span in table.spans):
        return syntax
    hints = pl.col("line").str.contains(hint_of_syntax(table.separator, may_split=may_split))
    later = source.scan_lines().filter(pl.col("row") > table.spans[-1].last, hints)
    lines = later.head(_LATER_LINES).collect(engine="streaming")["line"]
    rows = [
        row
        for line in lines.str.head(csv.field_size_limit())
        for row in csv.reader(line.splitlines(), delimiter=table.separator, skipinitialspace=True)
    ]
    return judged(table.rows[1:] + rows) if rows else syntax


def _ragged_rows(source: Source, table: Grid) -> pl.LazyFrame:
    line = pl.col("line")
    rows = source.scan_lines().filter(pl.col("row") > table.spans[0].last)
    if has_comments(source.head):
        rows = rows.filter(~line.str.contains(f"^(?:{COMMENT})"))
    return rows.with_columns(
        cells=_split(line, table.separator), open_quote=_opens_quote(table.separator)
    )


def _holds_lists(table: Grid, at: int) -> bool:
    """A column called `items` has one item a row, or a count, in a file of order lines."""
    columns = assign(table.header, FileOptions(quantity_column=NO_COLUMN))
    if columns.item is not None or not columns.order:
        return columns.item is None
    rows = set(zip(table.column(columns.order[0]), table.column(at), strict=True))
    if len({order for order, _ in rows}) == len(rows):
        return True
    if mark := list_mark(table.column(at)):
        raise InputError(
            f"an order has several rows, and cells under {table.header[at]!r} hold {mark!r}; pass "
            '`layout="baskets"` if they list items, or `layout="lines"` if each is one item'
        )
    return False


def _quantities(header: list[str], count: int) -> list[int]:
    """The columns `Qty 1`, `Qty 2` and so on, if each of `count` items has one."""
    names = (re.fullmatch(r"(?:item|product)?(\D*)(\d+)(\D*)", plain(name)) for name in header)
    found = {at: it[2].zfill(20) for at, it in enumerate(names) if it and it[1] + it[3] in QUANTITY}
    return sorted(found, key=found.__getitem__) if len(found) == count else []


def _split(line: pl.Expr, separator: str) -> pl.Expr:
    """A line's cells. Polars' CSV reader needs to know the longest row beforehand."""
    mark = escaped(separator)
    quoted = pl.when(line.str.contains('"', literal=True)).then(pl.lit(separator) + line)
    with_quotes = quoted.str.extract_all(rf'{mark}(?: *"(?:[^"]|"")*")?[^{mark}]*')
    cells = with_quotes.list.eval(unquoted(pl.element().str.slice(1)))
    return pl.coalesce(cells, line.str.split(separator))


def _opens_quote(separator: str) -> pl.Expr:
    line, mark = pl.col("line"), escaped(separator)
    closed = rf' *"(?:[^"]|"")*"[^{mark}]*| *(?:[^"{mark} ][^{mark}]*)?'
    quoted = pl.when(line.str.contains('"', literal=True)).then(line)
    return ~quoted.str.contains(rf"^(?:{closed})(?:{mark}(?:{closed}))*$")
