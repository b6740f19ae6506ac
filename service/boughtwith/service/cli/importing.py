"""`boughtwith import` and `imports`: send order files to a running service, and take them back."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.options import FileOptions
from boughtwith.service.cli import terminal
from boughtwith.service.cli.file_options import FilesArgument, cleanup_on_signal, with_file_options
from boughtwith.service.cli.held_back import show_held
from boughtwith.service.cli.options import DataDirOption, FormatOption, as_flags, command_for
from boughtwith.service.importing.client import connect
from boughtwith.service.importing.recorded import list_imports, undo_import


@partial(with_file_options, customers=True, needs_files=False)
def import_files(
    files: FilesArgument,
    options: FileOptions,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and store nothing.")
    ] = False,
    undo: Annotated[
        str | None,
        typer.Option(metavar="ID|last", help="Take back an import of orders or of a catalogue."),
    ] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Send past orders to the running service, oldest first, or take an import back.

    The files are checked before anything is sent. A later import of an order replaces an earlier
    one, so an interrupted import can simply be repeated. An order that the files call cancelled is
    removed. Items without a name take one from a description column. Says how many orders are too
    old for the window, and which items are held back as not being products. Customers' ids go with
    the orders, unless the service has no BOUGHTWITH_CUSTOMER_SECRET.

    Example: boughtwith import orders.csv && boughtwith remine
    """
    if undo is None and not files:
        raise typer.BadParameter("Give the files to import, or --undo.")
    if undo is not None and (files or dry_run):
        raise InputError("--undo goes with neither a file nor --dry-run. Nothing was changed.")
    if undo is not None:
        _undo(undo, data_dir)
    elif dry_run:
        _preview(files, options, data_dir)
    else:
        _send(files, options, data_dir)


def imports(
    output: FormatOption = "table",
    data_dir: DataDirOption = None,
) -> None:
    """List the latest imports of orders and catalogues, newest first.

    To take one back, run: boughtwith import --undo ID
    """
    with connect(data_dir) as client:
        found = list_imports(client)
    if output == "json":
        print(f"[{','.join(one.model_dump_json() for one in found)}]")
        return
    for one in found:
        state = one.state if one.can_undo or one.state == "undone" else f"{one.state}, final"
        began = f"{datetime.fromtimestamp(one.id, UTC):%Y-%m-%d %H:%M} UTC"
        print(f"{one.id}  {began}  {one.size:>17}  {state:<11}  {terminal.printable(one.source)}")
    if not found:
        print("Nothing has been imported.")


def _undo(which: str, data_dir: Path | None) -> None:
    with connect(data_dir) as client:
        undone = undo_import(client, which, terminal)
    remine = f" To serve that at once, run: {command_for(data_dir, 'remine')}"
    what = f"Undid import {undone.id}, of {terminal.printable(undone.source)}."
    print(what + remine * (undone.kind == "orders"))


def _preview(files: list[Path], options: FileOptions, data_dir: Path | None) -> None:
    from boughtwith.service.importing import summaries
    from boughtwith.service.importing.orders import preview_orders

    with cleanup_on_signal(), connect(data_dir) as client:
        previewed = preview_orders(client, files, options, terminal)
    print(*summaries.of_preview(previewed), "This was a dry run: nothing was stored.", sep="\n")


def _send(files: list[Path], options: FileOptions, data_dir: Path | None) -> None:
    from boughtwith.service.importing import summaries
    from boughtwith.service.importing.orders import import_orders

    with cleanup_on_signal(), connect(data_dir) as client:
        imported = import_orders(client, files, options, terminal)
    sent, *notes = summaries.of_orders(imported, options)
    print(f"{sent} To serve them at once, run: {command_for(data_dir, 'remine')}")
    undo = command_for(data_dir, "import", "--undo", str(imported.import_id))
    terminal.tell(f"To take it back, run: {undo}")
    for note in notes:
        print(as_flags(note))
    show_held(imported.held_back, len(imported.held_back))
