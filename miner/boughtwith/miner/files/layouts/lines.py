"""One row for each item of an order."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from boughtwith.miner.files.columns import assign, customer_in
from boughtwith.miner.files.formats.csv import Grid
from boughtwith.miner.files.formats.csv_rows import TOO_LONG, cell_reader, scan_cells
from boughtwith.miner.files.formats.source import Source
from boughtwith.miner.files.layouts.evidence import Judgement, judged
from boughtwith.miner.files.layouts.list_cells import ListSyntax
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.reading import Reading, first_filled, roles


def read(source: Source, table: Grid, options: FileOptions) -> Reading:
    header = table.header
    columns = replace(assign(header, options), customer=customer_in(header, options, table.column))
    judgement = judged(columns, header, table.columns(), options)
    columns = judgement.columns
    found = line_roles(judgement, header, cell_reader(source, table))
    lines = scan_cells(source, table).select("row", *TOO_LONG, **found)
    details = [table.separated, *columns.describe(header)]
    if columns.quantity is None and not options.quantity_column:
        syntax = ListSyntax.of_lines(table.column(columns.item or 0))
        lines, details = syntax.entries(lines), details + syntax.details
    return order_lines(lines, details, judgement, header, options, TOO_LONG)


def line_roles(
    judgement: Judgement, header: list[str], cell: Callable[[int], pl.Expr]
) -> dict[str, pl.Expr]:
    found, key = roles(judgement.columns, cell), judgement.columns.order[0]
    ids = order_ids(found["order"], cell(key), header[key], fills_down=judgement.fills_down)
    return found | {"order": ids}


def order_ids(ids: pl.Expr, key: pl.Expr, key_name: str, *, fills_down: bool) -> pl.Expr:
    """Null where the `key` column repeats its name, as files that are joined end to end do."""
    ids = first_filled(ids).forward_fill() if fills_down else ids
    return pl.when(key.ne_missing(key_name)).then(ids)


def order_lines(
    lines: pl.LazyFrame,
    details: list[str],
    judgement: Judgement,
    header: list[str],
    options: FileOptions,
    faults: dict[str, str],
) -> Reading:
    columns = judgement.columns
    details = details + ["ids filled down"] * judgement.fills_down
    is_settled = options.layout or columns.or_name
    return Reading(
        lines,
        "order lines",
        details,
        header,
        columns,
        row_is_order=False,
        faults=faults,
        fills_down=judgement.fills_down,
        spare=judgement.spare,
        single_items=None if is_settled or columns.item is None else header[columns.item],
    )
