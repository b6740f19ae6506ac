"""`boughtwith inspect`: a first look at order files or a Kafka topic, with no server."""

import functools
import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.options import FileOptions
from boughtwith.service.cli.file_options import FilesArgument, read_files, with_file_options
from boughtwith.service.cli.options import Command, FormatOption, with_signature
from boughtwith.service.cli.terminal import out, printable, show_table

if TYPE_CHECKING:
    from boughtwith.miner.summary import ItemCount, Sizes, SlowMovers, Summary

BAR_WIDTH = 30
ITEMS_SHOWN_OF_A_BASKET = 8
_KAFKA = "kafka://"
_MAPPING = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="With a topic: try this mapping, and propose none."),
]
_FOR_TOPICS = ("context", "files", "sample", "format")


def _topic_in(source: str) -> str | None:
    """A bare name is a topic if brokers are set, and no file has that name."""
    if source.startswith(_KAFKA):
        return source.removeprefix(_KAFKA)
    is_name = re.fullmatch(r"\w[\w.-]*", source) and not Path(source).exists()
    return source if is_name and os.environ.get("BOUGHTWITH_KAFKA_BROKERS") else None


def _with_topics(command: Command) -> Command:
    own = signature(command).parameters

    @functools.wraps(command)
    def either(mapping: Path | None, **arguments: Any) -> None:
        first, *others = arguments["files"]
        if (topic := _topic_in(first)) is None:
            if mapping:
                raise InputError("--mapping goes with a topic: kafka://HOST:PORT/TOPIC.")
            return command(**arguments)
        of_files = (name for name in own if name not in _FOR_TOPICS)
        if others or any(arguments[name] not in (own[name].default, []) for name in of_files):
            raise InputError(
                f"{first} is no file, and a topic goes with only --mapping, --sample and --format."
            )
        from boughtwith.service.cli.inspect_topic import inspect_topic

        is_json = arguments["format"] == "json"
        return inspect_topic(topic, mapping, arguments["sample"], as_json=is_json)

    mapping = Parameter("mapping", Parameter.KEYWORD_ONLY, default=None, annotation=_MAPPING)
    return with_signature(either, [*own.values(), mapping])


@_with_topics
@with_file_options
def inspect(
    files: FilesArgument,
    options: FileOptions,
    top: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many common and slow items to list.")
    ] = 10,
    sample: Annotated[int, typer.Option(metavar="N", min=0, help="How many baskets to show.")] = 5,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Show random baskets, not the first.")
    ] = None,
    format: FormatOption = "table",
) -> None:
    """Describe order files: basket sizes, common items and slow movers. Needs no server.

    Example: boughtwith inspect orders.csv

    For kafka://HOST:PORT/TOPIC, propose a mapping and show its events. Nothing is stored.
    """
    from boughtwith.miner.summary import summarise

    orders = read_files(files, options, times=False, names=True)
    summary = summarise(orders.baskets, orders.names, top=top, sample=sample, seed=seed)
    if format == "json":
        print(json.dumps(asdict(summary), indent=2))
    else:
        _show(summary, "First baskets" if seed is None else "Random baskets")


def _show(summary: "Summary", sample_title: str) -> None:
    from boughtwith.miner.files.report import counted

    out.print(
        f"{counted(summary.baskets, 'basket')} of {counted(summary.items, 'item')}, "
        f"density {_percent(summary.density)}"
    )
    _show_sizes(summary.sizes, summary.baskets)
    _heading("Commonest items")
    _show_items(summary.commonest, {"Share": [_percent(one.support) for one in summary.commonest]})
    _show_slow_movers(summary.slow_movers)
    if summary.sample:
        _heading(sample_title)
    for items in summary.sample:
        more = len(items) - ITEMS_SHOWN_OF_A_BASKET
        shown = ", ".join(items[:ITEMS_SHOWN_OF_A_BASKET]) + f" and {more:,} more" * (more > 0)
        out.print(f"• {printable(shown)}")


def _show_sizes(sizes: "Sizes", baskets: int) -> None:
    _heading("Basket sizes")
    out.print(
        f"From {sizes.smallest:,} to {sizes.largest:,}, "
        f"median {sizes.median:g}, mean {sizes.mean:.1f}"
    )
    bands = Counter[str]()
    for size, count in sizes.counts.items():
        bands[_band(size)] += count
    tallest = max(bands.values())
    rows = (
        (band, f"{count:,}", _percent(count / baskets), "█" * round(BAR_WIDTH * count / tallest))
        for band, count in bands.items()
    )
    show_table(["Items", "Baskets", "Share", ""], rows)


def _band(size: int) -> str:
    """Sizes up to 4 stand alone. From there each band is twice as wide as the last."""
    end = 1 << (size - 1).bit_length()
    return str(size) if size <= 4 else f"{end // 2 + 1:,}-{end:,}"


def _show_slow_movers(slow: "SlowMovers") -> None:
    _heading("Slow movers")
    if not slow.items:
        out.print("No item is bought much less than the rest.")
        return
    out.print(
        f"Rarely bought: {slow.items:,}. Pulling more than the usual "
        f"{slow.usual_others:.1f} other items along: {slow.pulling:,}."
    )
    columns = {
        "Other items": [f"{one.others:,.1f}" for one in slow.rarest],
        "Pulls": ["yes" if one.pulls else "no" for one in slow.rarest],
    }
    _show_items(slow.rarest, columns)


def _show_items(items: Sequence["ItemCount"], more: dict[str, list[str]]) -> None:
    columns = {"Item": [one.item for one in items]}
    if any(one.name for one in items):
        columns["Name"] = [one.name or "" for one in items]
    columns |= {"Baskets": [f"{one.count:,}" for one in items], **more}
    show_table(columns, zip(*columns.values(), strict=True))


def _heading(title: str) -> None:
    out.print(f"\n{title}", style="bold")


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%" if 0 < share < 0.01 else f"{share:.1%}"
