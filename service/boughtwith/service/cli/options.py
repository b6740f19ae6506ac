"""Options that several commands share, and how Typer is shown a dataclass as a group of them."""

import functools
import inspect
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from boughtwith.miner.errors import InputError
from boughtwith.service.importing.choices import KEYWORDS, assigned

Command = Callable[..., None]

DataDirOption = Annotated[
    Path | None,
    typer.Option(
        "--data-dir",
        metavar="DIR",
        help="The data folder of the `up` to call. Needed only when several are running.",
    ),
]

FormatOption = Annotated[
    Literal["table", "json"], typer.Option("--format", help="How to print the result.")
]


def option_group(name: str, group: type) -> Callable[[Command], Command]:
    """Show Typer the fields of the dataclass `group` in place of the parameter `name`."""
    fields = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**arguments: Any) -> None:
            arguments[name] = group(**{field: arguments.pop(field) for field in fields})
            command(**arguments)

        own = inspect.signature(command).parameters.values()
        shown = (fields.values() if one.name == name else [one] for one in own)
        return with_signature(gathered, (one for some in shown for one in some))

    return decorate


def with_signature(command: Command, parameters: Iterable[inspect.Parameter]) -> Command:
    keywords = [one.replace(kind=one.KEYWORD_ONLY) for one in parameters]
    command.__dict__["__signature__"] = inspect.Signature(keywords)
    command.__annotations__ = {one.name: one.annotation for one in keywords}
    return command


def command_for(data_dir: Path | None, *words: str) -> str:
    return shlex.join(["boughtwith", *words, *(["--data-dir", str(data_dir)] if data_dir else [])])


def flag_of(keyword: str) -> str:
    """The flag for a field of `FileOptions`. A list's flag is singular, and is repeated."""
    return "--" + keyword.removesuffix("s").replace("_", "-")


def as_flags(message: str) -> str:
    """Rewrite a keyword, such as `layout="lines"`, as its flag: --layout lines."""

    def flags(match: re.Match[str]) -> str:
        if match[1]:
            return flag_of(match[1])
        return shlex.join(
            word
            for name, value in assigned(match[0]).items()
            for one in (value if isinstance(value, list) else [value])
            for word in (flag_of(name), one)
        )

    return KEYWORDS.sub(flags, message)


@contextmanager
def flags_in_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(as_flags(str(error))) from None


def flags_given(group: Any, names: Iterable[str]) -> list[str]:
    """The flags of those fields of an option group that differ from their defaults."""
    changed = (name for name in names if getattr(group, name) != getattr(type(group), name))
    return ["--" + name.replace("_", "-") for name in changed]
