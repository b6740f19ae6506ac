"""When the reader stops and suggests options, the whole commands that would work."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.options import FileOptions
from boughtwith.service.cli.options import as_flags, flag_of
from boughtwith.service.importing.choices import find_choices


class UnclearFileError(InputError):
    def __init__(self, cause: str, commands: Sequence[str]) -> None:
        self.lines = [cause, "Run one of:" if len(commands) > 1 else "Run:"]
        self.lines += [f"  {command}" for command in commands]
        super().__init__("\n".join(self.lines))


def with_commands(
    error: InputError, context: typer.Context, options: FileOptions, *, times: bool
) -> InputError:
    """The error with flags for its keywords, and a command for each thing that it suggests."""
    files = list(map(Path, context.params["files"] or ()))

    def read(changes: dict[str, Any]) -> None:
        from boughtwith.miner.files import read_orders

        read_orders(files, replace(options, **changes), times=times, names=False)

    causes, choices = find_choices(error, files, read)
    commands, cause = [_command(context, changes) for changes in choices], as_flags(causes)
    return UnclearFileError(cause, list(dict.fromkeys(commands))) if commands else InputError(cause)


def _command(context: typer.Context, changes: dict[str, Any]) -> str:
    """The command as it was given, with some file options changed."""
    words = ["boughtwith", str(context.info_name)]
    for file in context.params["files"]:
        shown = re.sub(r"^(mongodb[^/]*//[^:/]*:).*@", r"\1PASSWORD@", file)
        words.append(f"./{shown}" if re.match("-.", shown) else shown)
    for option in context.command.params:
        source = context.get_parameter_source(name := str(option.name))
        if name in ("files", *changes) or source is None or source.name != "COMMANDLINE":
            continue
        if isinstance(value := context.params[name], bool):
            words.append((option.opts if value else option.secondary_opts)[0])
        else:
            words += _repeated(max(option.opts, key=len), value)
    for name, value in changes.items():
        words += _repeated(flag_of(name), value)
    return shlex.join(words)


def _repeated(flag: str, value: object) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [word for one in values for word in (flag, str(one))]
