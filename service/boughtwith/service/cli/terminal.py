"""Output in which text from a user or a server stays text."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial

from rich.console import Console

from boughtwith.service.cli.options import as_flags

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def printable(value: object) -> str:
    r"""The value on one line, with control characters spelt out, such as `\x1b`."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def say(line: str) -> None:
    out.print(printable(line), soft_wrap=True)


def tell(line: object) -> None:
    """Write one line to stderr, with any file option that it names as a flag."""
    err.print(printable(as_flags(str(line))), soft_wrap=True)


def show_table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    """The first column and those of words align left, and the figures right."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, heading in enumerate(headings):
        is_text = at == 0 or heading in ("Name", "Because of", "")
        table.add_column(heading, justify="left" if is_text else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    out.print(table)


def spinner(label: str) -> AbstractContextManager[object]:
    return err.status(label) if err.is_terminal else nullcontext()


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar on stderr if that is a terminal. Gives the function that moves it on."""
    if not err.is_terminal:
        yield lambda steps: None
        return
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = label, BarColumn(), "{task.completed:,.0f}", TimeElapsedColumn()
    with Progress(*columns, console=err, transient=True) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total))
