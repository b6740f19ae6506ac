"""`boughtwith catalog`: send what a file says about items to a running service."""

from pathlib import Path
from typing import Annotated

import typer

from boughtwith.miner.files.options import DateOrder, FileOptions
from boughtwith.service.cli import terminal
from boughtwith.service.cli.options import DataDirOption, command_for, flags_in_errors
from boughtwith.service.importing.client import connect


def catalog(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="CSV, TSV, xlsx, Parquet or JSON. - is standard input."
        ),
    ],
    *,
    sync: Annotated[
        bool, typer.Option("--sync", help="The file is the whole range: stop showing the rest.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
    ] = False,
    item_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The item's id, as in the orders.")
    ] = None,
    currency: Annotated[
        str | None, typer.Option(metavar="CODE", help="Such as EUR, where the file gives none.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet.")] = None,
    separator: Annotated[
        str | None, typer.Option(metavar="CHAR", help="One character, or 'tab'.")
    ] = None,
    encoding: Annotated[
        str, typer.Option(metavar="NAME", help="Such as cp1252 or utf-16.")
    ] = FileOptions.encoding,
    date_order: Annotated[
        DateOrder | None, typer.Option(help="How to read a pin's date such as 01/02/2027.")
    ] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Set items' names, prices, links, categories, parents, stock and pins, or hide them.

    A platform's product export is read as that platform means it. A missing column changes
    nothing, nor does a missing item without --sync, and an empty cell clears its field. The whole
    file is checked before anything is sent.

    Example: boughtwith catalog products.csv
    """
    from boughtwith.service.importing import summaries
    from boughtwith.service.importing.catalog import import_catalog

    options = FileOptions(
        item_column=item_column,
        sheets=[sheet] if sheet else [],
        separator=separator,
        encoding=encoding,
        date_order=date_order,
    )
    with flags_in_errors(), connect(data_dir) as client:
        done = import_catalog(
            client, file, options, terminal, dry_run=dry_run, full_sync=sync, currency=currency
        )
    print(*summaries.of_items(done, full_sync=sync), sep="\n")
    undo = command_for(data_dir, "import", "--undo", str(done.import_id))
    terminal.tell("Nothing was sent." if dry_run else f"To take it back, run: {undo}")
