"""`held-back` and `overrule`: what is never suggested although nobody hid it."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

from boughtwith.miner.baskets.item_ids import clean_id
from boughtwith.miner.errors import InputError
from boughtwith.service.cli.options import DataDirOption, FormatOption
from boughtwith.service.cli.terminal import say
from boughtwith.service.domain import limits
from boughtwith.service.importing.client import CATALOG_PATH, HELD_BACK_PATH, connect
from boughtwith.service.importing.held_back import held_among

_IN_SUMMARY = 20
_NAME_LENGTH = 40


def held_back(
    offset: Annotated[int, typer.Option(min=0, help="Skip this many.")] = 0,
    output: FormatOption = "table",
    data_dir: DataDirOption = None,
) -> None:
    """List what is never suggested because it is not a product, or has stopped selling."""
    with connect(data_dir) as client:
        page = {"offset": offset, "limit": limits.PAGE_ROWS}
        found = client.call("GET", HELD_BACK_PATH, params=page)
    if output == "json":
        print(json.dumps(found, indent=2))
    elif found["total"]:
        show_held(found["items"], found["total"], offset=offset, most=limits.PAGE_ROWS)
    else:
        print("Nothing is held back.")


def overrule(
    items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="Their ids.")],
    not_a_product: Annotated[
        bool, typer.Option("--not-a-product", help="Hold them back instead.")
    ] = False,
    data_dir: DataDirOption = None,
) -> None:
    """Let items that are held back be suggested. No later import undoes it.

    Example: boughtwith overrule GIFT-WRAP
    """
    items = list(dict.fromkeys(map(clean_id, items)))
    with connect(data_dir) as client:
        if not_a_product:
            updates = [{"item": item, "is_product": False} for item in items]
        else:
            held = {one["item"]: one["overrule"] for one in held_among(client, items)}
            if others := [item for item in items if item not in held]:
                raise InputError(
                    f"{others[0]!r} is not held back, so nothing was changed. "
                    "`boughtwith held-back` lists the ids that are."
                )
            updates = list(held.values())
        client.call("POST", CATALOG_PATH, json=updates)
    for item in items:
        say(f"{item} is {'now' if not_a_product else 'no longer'} held back.")


def show_held(
    held: Sequence[Mapping[str, Any]], total: int, *, offset: int = 0, most: int = _IN_SUMMARY
) -> None:
    if not total:
        return
    say(f"Held back from suggestions, and still counted: {total:,}")
    labels = [(one["item"], (one["name"] or "")[:_NAME_LENGTH]) for one in held[:most]]
    id_width, name_width = (max((len(label[at]) for label in labels), default=0) for at in (0, 1))
    for (item, name), one in zip(labels, held, strict=False):
        say(f"  {item:<{id_width}}  {name:<{name_width}}  {one['detail']}")
    if (listed := offset + len(labels)) < total:
        further = f" --offset {listed}" * (most > _IN_SUMMARY)
        say(f"  and {total - listed:,} more: boughtwith held-back{further}")
    say("To have one suggested, run: boughtwith overrule ITEM")
