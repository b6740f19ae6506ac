"""The arguments of every command that reads order files."""

import functools
import inspect
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.large.remote import find_files, is_remote
from boughtwith.miner.files.options import NO_COLUMN, DateOrder, FileOptions, Layout, ReusedIds
from boughtwith.service.cli.options import Command, flag_of, with_signature
from boughtwith.service.cli.suggestions import with_commands
from boughtwith.service.cli.terminal import progress, tell
from boughtwith.service.importing import mongodb

if TYPE_CHECKING:
    from boughtwith.miner.files import Orders

FilesArgument = list[Path]
"""What a command is given. Typer is shown `_SOURCES`, since a path would spoil a URL."""
_SOURCES = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE",
        help="Orders as CSV, TSV, text or JSON, plain or gzipped, or as Parquet or xlsx. "
        "- is standard input, and mongodb://HOST/DATABASE is a database.",
    ),
]


def _option(name: str, kind: Any, metavar: str | None, help: str) -> inspect.Parameter:
    panel = "Reading the files (needed only where a file leaves it open)"
    option = typer.Option(flag_of(name), metavar=metavar, help=help, rich_help_panel=panel)
    annotation, default = Annotated[kind, option], getattr(FileOptions, name, None)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


_OR_NONE = f"or '{NO_COLUMN}'"
_OPTIONS = [
    _option(
        "layout",
        Layout | None,
        None,
        "A row for each order line or basket, or a column for each item.",
    ),
    _option(
        "basket_columns",
        list[str],
        "COLUMN",
        "The order's id, by name or by number from 1. Repeat it for a key of several columns.",
    ),
    _option("item_column", str | None, "COLUMN", "The item's id."),
    _option("time_column", str | None, "COLUMN", f"The order's time, {_OR_NONE}."),
    _option(
        "quantity_column",
        str | None,
        "COLUMN",
        f"The quantity, {_OR_NONE}. Lines with 0 or less are left out.",
    ),
    _option(
        "status_column",
        str | None,
        "COLUMN",
        f"What marks a cancelled or unpaid order, {_OR_NONE}.",
    ),
    _option("event_column", str | None, "COLUMN", f"What kind of event a row is, {_OR_NONE}."),
    _option("purchase_events", list[str], "KIND", "A kind that is a purchase. Repeat it."),
    _option(
        "reused_ids",
        ReusedIds | None,
        None,
        "Whether an id used on several days, or in several stores or files, is several orders. "
        "For an import without ids, whether rows that repeat an earlier file's are.",
    ),
    _option("sheets", list[str], "NAME", "A workbook's sheet. Repeat it for several."),
    _option("separator", str | None, "CHAR", "One character, or 'tab' or 'space'."),
    _option("encoding", str, "NAME", "The one that the file was saved in."),
    _option("date_order", DateOrder | None, None, "How to read a date such as 01/02/2024."),
    _option("time_zone", str, "ZONE", "Of times without an offset, such as Europe/Paris."),
]
_CUSTOMER = _option("customer_column", str | None, "COLUMN", f"The customer's id, {_OR_NONE}.")
_COLLECTION = _option("collection", str | None, "NAME", "The collection of a mongodb:// source.")


def with_file_options(
    command: Command,
    attributes: Callable[[dict[str, Any]], Sequence[str]] = lambda arguments: (),
    *,
    customers: bool = False,
    needs_files: bool = True,
) -> Command:
    """Show Typer one option for each field of the command's `options: FileOptions`.

    A MongoDB source reaches the command as a file that holds only the fields in use, so
    `attributes` must say beforehand which further columns the command's own arguments name.
    Customers' ids are read only for a command that asks for `customers`.
    """
    offered = [*_OPTIONS, _CUSTOMER] if customers else _OPTIONS

    @functools.wraps(command)
    def gathered(
        context: typer.Context, files: list[str], collection: str | None, **arguments: Any
    ) -> None:
        given = {option.name: arguments.pop(option.name) for option in offered}
        given.setdefault("customer_column", NO_COLUMN)
        options = FileOptions(**given, attribute_columns=attributes(arguments))
        try:
            if any(map(mongodb.is_url, files)):
                with _fetched(files, collection, options) as (path, chosen):
                    command(files=[path], options=chosen, **arguments)
            elif collection is not None:
                raise InputError("--collection goes with a mongodb:// source.")
            elif any(map(is_remote, files)) and "engine" not in arguments:
                raise InputError("Only `mine` reads s3://, gs:// and hdfs:// paths.")
            else:
                found = (find_files(it) if is_remote(it) else [Path(it)] for it in files)
                command(files=[file for its in found for file in its], options=options, **arguments)
        except InputError as error:
            with cleanup_on_signal():  # the commands that read customers also read times
                raise with_commands(error, context, options, times=customers) from None

    own = dict(inspect.signature(command).parameters)
    own["files"] = own["files"].replace(annotation=_SOURCES)
    if not needs_files:
        own["files"] = own["files"].replace(default=[])
    del own["options"]
    context = inspect.Parameter("context", own["files"].kind, annotation=typer.Context)
    return with_signature(gathered, [context, *own.values(), *offered, _COLLECTION])


@contextmanager
def _fetched(
    sources: list[str], collection: str | None, options: FileOptions
) -> Iterator[tuple[Path, FileOptions]]:
    """The collection's order lines in a temporary file, which only this user can read."""
    if len(sources) > 1:
        raise InputError("Give a MongoDB source alone, with no other source.")
    if not find_spec("pymongo"):
        raise InputError("A MongoDB source needs pymongo: pip install 'boughtwith[mongodb]'")
    from boughtwith.service.importing.mongodb.export import export

    with cleanup_on_signal(), TemporaryDirectory(prefix="boughtwith-") as folder:
        with progress("Fetching lines") as advance:
            path, chosen = export(sources[0], collection, options, Path(folder), advance)
        try:
            yield path, replace(chosen, layout=options.layout)
        except InputError as error:
            raise InputError(str(error).replace(str(path), path.stem)) from None


def read_files(
    files: list[Path], options: FileOptions, *, times: bool, names: bool = False
) -> "Orders":
    """Read the orders, and say on stderr how."""
    from boughtwith.miner.files import read_orders

    with cleanup_on_signal(), progress("Reading lines") as advance:
        orders = read_orders(files, options, times=times, names=names, progress=advance)
    tell(orders.report)
    return orders


@contextmanager
def cleanup_on_signal() -> Iterator[None]:
    """On SIGTERM or SIGHUP, leave the block first, which removes its temporary files."""
    received: list[int] = []

    def leave(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second signal must not interrupt the cleanup.
            raise SystemExit

    # An ignored signal, as under nohup, stays so. Only the main thread may handle any.
    fatal = [
        number
        for number in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) == signal.SIG_DFL
        and threading.current_thread() is threading.main_thread()
    ]
    try:
        for number in fatal:
            signal.signal(number, leave)
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
