"""One column for each item, and in each row a yes, a no or a quantity."""

import re
from dataclasses import replace

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import (
    assign,
    attributes_in,
    customer_in,
    listing,
    plain,
)
from boughtwith.miner.files.formats.csv import Grid, counts_up
from boughtwith.miner.files.formats.csv_rows import TOO_LONG, cell, scan_cells
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.options import NO_COLUMN, FileOptions
from boughtwith.miner.files.reading import Reading, roles
from boughtwith.miner.files.usual_names import CANCELLED, KNOWN, ROW_ID
from boughtwith.miner.files.values import TOTALS

_YES = ["1", "1.0", "true", "t", "yes", "y", "x"]
_NO = ["0", "0.0", "false", "f", "no", "n", "", "?", "-", "na", "n/a", "nan", "null"]
_FLAGS = frozenset(_YES + _NO)
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_FACT = re.compile(
    r"(grand|sub|row|net|gross|order|basket|customer|items?|line|invoice|sales?)?"
    r"(totals?|sum|all|age|year|month|week|day|hour|count|size|value|amount|price"
    r"|tax|vat|discount|shipping)"
    r"|total(items|amount|price|quantity|qty|sales|spend|spent|value)"
)
"""Names, as `plain` leaves them, of numbers that describe an order."""
_TOTALS = rf"{TOTALS}|^\s*all\s*:?\s*$"
_FEW_ROWS = 3
"""This many rows are too few to infer a column's type."""


def has_header(table: Grid, options: FileOptions) -> bool:
    """Whether the first row names items, and the rows below it mark them."""
    facts = set(map(plain, options.attribute_columns))
    if (customer := customer_in(table.header, options, table.column)) is not None:
        facts.add(plain(table.header[customer]))
    positions = [at for at in _item_columns(table) if plain(table.header[at]) not in facts]
    names = [table.header[at] for at in positions]
    if len(names) < max(2, (sum(map(bool, table.header)) - len(facts)) / 2) or _FLAGS.issuperset(
        name.lower() for name in names
    ):
        return False
    if any(any(row[len(table.header) :]) or len(row) <= positions[-1] for row in table.rows[:3]):
        return False
    cells = [cell.lower() for at in positions for cell in table.column(at)]
    marks = [cell for cell in cells if cell]
    others = [cell for cell in marks if cell not in _FLAGS]
    if not marks or not all(names) or not table.body.isdisjoint(set(names) - _FLAGS):
        return False
    if len(others) <= len(marks) / 10:  # the reading names any cell that is out of place
        return len(set(cells) & set(_YES)) == 1 or not set(cells).isdisjoint(_NO)
    # Quantities are told from numeric item ids by their many zeros, or by names above them.
    empty = marks if table.numbered_columns() or any(map(_NUMBER.fullmatch, names)) else cells
    zeros = sum(cell in _NO for cell in empty)
    return all(map(_NUMBER.fullmatch, others)) and zeros >= len(empty) / 5


def read(source: Source, table: Grid, options: FileOptions) -> Reading:
    header = table.header
    positions = _item_columns(table)
    # An item may be called "date" or "basket".
    others = ["" if at in positions else name for at, name in enumerate(header)]
    is_named = options.basket_columns or options.time_column or options.status_column
    columns = assign(
        header if is_named else others,
        replace(options, attribute_columns=(), quantity_column=NO_COLUMN),
    )
    customer = customer_in(header, options, table.column)
    columns = replace(columns, customer=customer, attributes=attributes_in(header, options))
    columns = replace(columns, item=None, name=None, stores=(), line_status=None)
    if columns.event in positions and not options.event_column:
        columns = replace(columns, event=None)
    if not columns.order and _is_row_id(table):
        columns = replace(columns, order=(0,))
    positions = [at for at in positions if at not in columns.facts]
    if not positions:
        raise InputError("no column holds an item's 0 or 1; choose another `layout`")
    if unnamed := [at for at in positions if not header[at]]:
        raise InputError(f"column {unnamed[0] + 1} has no item's name in the header")

    if not options.layout:
        _refuse_numbers_in_every_row(table, positions)

    found = roles(columns, cell)
    labels = [cell(at).str.contains(_TOTALS) for at in {0, *columns.order}.difference(positions)]
    is_sale = ~pl.any_horizontal(False, *labels).fill_null(False)
    if columns.order:
        found["order"] = pl.when(is_sale).then(found["order"])
    table_rows = scan_cells(source, table).with_columns(**found)
    mark = pl.col("quantity").str.strip_chars().str.to_lowercase()

    def unfold(rows: pl.LazyFrame) -> pl.LazyFrame:
        marked = (
            rows.filter(is_sale)
            .unpivot(list(map(str, positions)), index="row", value_name="quantity")
            .filter(~pl.col("quantity").is_in(["0", "False", "FALSE"]))  # most cells, cheaply
            .filter(~mark.is_in(_NO))
            .select(
                "row",
                item=pl.col("variable").replace_strict({str(at): header[at] for at in positions}),
                quantity=pl.when(mark.is_in(_YES)).then(pl.lit("1")).otherwise("quantity"),
            )
        )
        return rows.select("row", *TOO_LONG, *found).join(
            marked, on="row", how="left", maintain_order="left"
        )

    # Batch by batch, since a join of the whole file would hold it in memory.
    lines = table_rows.map_batches(
        lambda batch: unfold(batch.lazy()).collect(engine="in-memory"),
        schema=unfold(table_rows).collect_schema(),
        streamable=True,
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
    )
    details = [table.separated, *columns.describe(header)]
    used = {*positions, *columns.facts}
    if unused := [name for at, name in enumerate(header) if name and at not in used]:
        details.append(f"ignoring {listing(unused)}")
    numbered = columns.may_number_rows(header)
    layout = "one column an item"
    return Reading(
        lines, layout, details, header, columns, faults=TOO_LONG, may_number_rows=numbered
    )


def _refuse_numbers_in_every_row(table: Grid, positions: list[int]) -> None:
    """An item is absent from some basket, unlike an id or a measure."""
    for at in positions:
        cells = [cell.lower() for cell in table.column(at)]
        amounts = sum(cell not in _FLAGS for cell in cells)
        if len(cells) > _FEW_ROWS and amounts > len(cells) / 2 and set(cells).isdisjoint(_NO):
            raise InputError(
                f'{table.header[at]!r} has a number in every row; pass `layout="onehot"` if it is '
                "an item, name it with `basket_columns` if it is the order's id, or else remove it"
            )


def _item_columns(table: Grid) -> list[int]:
    """All but an index, empty columns without a name, and facts of the order such as its total."""
    return [
        at
        for at, name in enumerate(table.header)
        if (name or any(table.column(at)))
        and not _holds_words(table, at)
        and plain(name) not in CANCELLED
        and not (at == 0 and _is_row_id(table))
        and not (
            (plain(name) in KNOWN or _FACT.fullmatch(plain(name))) and not _holds_flags(table, at)
        )
    ]


def _holds_words(table: Grid, at: int) -> bool:
    cells = [cell.lower() for cell in table.column(at) if cell]
    return bool(cells) and not any(cell in _FLAGS or _NUMBER.fullmatch(cell) for cell in cells)


def _holds_flags(table: Grid, at: int) -> bool:
    cells = table.column(at)
    return len(cells) > 1 and _FLAGS.issuperset(cell.lower() for cell in cells)


def _is_row_id(table: Grid) -> bool:
    if plain(table.header[0]) in ROW_ID:
        return any(table.column(0))
    cells = table.column(0)
    distinct = len(set(cells)) == len(cells) > _FEW_ROWS and _NO[0] not in cells[1:] and all(cells)
    # A few small numbers may differ by chance, and be quantities.
    small = all(_NUMBER.fullmatch(cell) and len(cell) < 3 for cell in cells) and len(cells) < 20
    name = plain(table.header[0])
    is_named = name in KNOWN or _FACT.fullmatch(name)
    return distinct and not is_named and (not small or counts_up(cells))
