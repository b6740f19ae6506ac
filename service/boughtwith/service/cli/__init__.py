"""The `boughtwith` command. Each subcommand imports its heavy libraries only when it runs."""

import signal
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.cli.terminal import tell

INTERRUPTED = 128 + signal.SIGINT

PANELS = {
    "Run the service": {"up": "serving.up", "run": "serving.run"},
    "Use a running service": {
        "import": "importing.import_files",
        "imports": "importing.imports",
        "catalog": "catalog.catalog",
        "held-back": "held_back.held_back",
        "overrule": "held_back.overrule",
        "remine": "operating.remine",
        "reread": "operating.reread",
        "versions": "operating.versions",
        "rollback": "operating.rollback",
        "status": "operating.status",
        "results": "results.results",
        "recommend": "operating.recommend",
        "explain": "operating.explain",
        "export": "export.export",
        "forget": "customers.forget",
    },
    "Work on files": {
        "inspect": "inspect.inspect",
        "mine": "mine.mine",
        "plot": "plot.plot",
        "segments": "segments.segments",
        "evaluate": "evaluate.evaluate",
    },
}
"""Each command's module and function."""


def make_app(wanted: str | None = None) -> typer.Typer:
    """With the wanted command alone, if it is one. The others' imports would take 0.1 s."""
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    commands = {
        name: (panel, place) for panel, its in PANELS.items() for name, place in its.items()
    }
    for name in [wanted] if wanted in commands else commands:
        panel, place = commands[name]
        module, function = place.split(".")
        command = getattr(import_module(f"{__name__}.{module}"), function)
        app.command(name, rich_help_panel=panel)(command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"boughtwith {version('boughtwith')}")
        raise typer.Exit


def _options(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn from a shop's orders what is frequently bought with what.

    To see it work, run `boughtwith up --demo`.
    """


def main() -> None:
    try:
        make_app(*sys.argv[1:2])(prog_name="boughtwith")
    except BoughtwithError as error:
        cause, *commands = getattr(error, "lines", [error])
        for line in (f"Error: {cause}", *commands):
            tell(line)
        sys.exit(1)
    except OSError as error:
        tell(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
        sys.exit(1)
    except SystemExit as leaving:
        if leaving.code == INTERRUPTED:  # what Typer makes of Ctrl-C
            tell("Interrupted.")
        raise
