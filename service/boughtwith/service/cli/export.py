"""`boughtwith export`: what a running service suggests for every product, as a file."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from boughtwith.miner.errors import InputError
from boughtwith.service.cli import terminal
from boughtwith.service.cli.destination import destination
from boughtwith.service.cli.options import DataDirOption
from boughtwith.service.domain import limits
from boughtwith.service.importing.client import EXPORT_PATH, connect


def export(
    *,
    form: Annotated[
        Literal["csv", "jsonl", "parquet"] | None,
        typer.Option("--format", help="By default the output's ending, or else csv."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PATH", help="By default, standard output."),
    ] = None,
    limit: Annotated[
        int, typer.Option(min=1, max=limits.SUGGESTIONS, help="Suggestions for each product.")
    ] = 10,
    fallback: Annotated[
        Literal["none", "popular", "category"], typer.Option(help="What fills a short list.")
    ] = "none",
    variants: Annotated[
        bool, typer.Option("--variants", help="List each variant as well as its product.")
    ] = False,
    cross_sells: Annotated[
        bool,
        typer.Option("--cross-sells", help="One row a product, with the suggested ids in a cell."),
    ] = False,
    data_dir: DataDirOption = None,
) -> None:
    """Write what is suggested for every product, for e-mail tools or a shop's cross-sell field.

    CSV and Parquet have a row for each suggestion, and JSON Lines a line for each product.

    Example: boughtwith export --output suggestions.csv
    """
    from boughtwith.miner.files.report import counted
    from boughtwith.miner.results.writers import format_of
    from boughtwith.service.importing.answers import write_answers

    chosen = form or (format_of(output) if output else "csv")
    if chosen == "parquet" and not output and terminal.out.is_terminal:
        raise InputError("Parquet is not text. Name a file with --output.")
    asked = {"limit": limit, "fallback": fallback, "variants": variants}
    with connect(data_dir) as client, destination(output) as stream:
        parts = client.download(EXPORT_PATH, asked)
        count = write_answers(parts, chosen, stream, cross_sells=cross_sells)
        terminal.tell(f"Exported the answers for {counted(count, 'product')}.")
