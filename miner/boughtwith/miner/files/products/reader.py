"""From a catalogue file to one update for each item, with the fields that the file has."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, time
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.cleaning.times import parse_times
from boughtwith.miner.files.columns import listing
from boughtwith.miner.files.exports.products import PRODUCT_EXPORTS
from boughtwith.miner.files.exports.profiles import recognise
from boughtwith.miner.files.formats.detect import open_sources
from boughtwith.miner.files.opening import explained
from boughtwith.miner.files.options import FileOptions
from boughtwith.miner.files.products.columns import assign, meaning
from boughtwith.miner.files.products.details import settle_details
from boughtwith.miner.files.products.exports import translate
from boughtwith.miner.files.products.rows import Row, read_rows
from boughtwith.miner.files.report import counted
from boughtwith.miner.files.values import clean_item_ids

Fields = dict[str, Any]
_Placed = list[tuple[str, Fields]]
_DATES = [
    (prefix + key, field, key)
    for prefix, field in [("", "pins"), ("hidden_", "hidden"), ("ignored_", "ignored")]
    for key in ("from", "until")
]
"""Each column's role, the field that it dates, and at which end."""


@dataclass(frozen=True)
class CatalogFile:
    updates: list[Fields]
    """Each has `item`, and None for a field that the file leaves empty. Limits are unchecked."""
    places: list[str]
    """Where in the file each update's item first appears."""
    report: str
    """One line on how the file was read, and what was left out."""


def read_catalog(
    path: Path,
    options: FileOptions | None = None,
    *,
    ids_suffice: bool = False,
    today: date | None = None,
) -> CatalogFile:
    """Of the options, those for the item's column, sheet, separator, encoding and dates apply.

    A sale price with dates counts only if `today` is given, and is among them.
    """
    options = options or FileOptions()
    with explained(path), open_sources(path, options) as (source, *others):
        if others:
            raise InputError("a catalogue is read from one sheet")
        form, unread_rows = read_rows(source, options)
        form, rows = source.form or form, list(unread_rows)
        if export := recognise(rows[0].header if rows else (), PRODUCT_EXPORTS):
            form = f"{export.platform}'s product export"
            items_of_export, used = translate(export, rows, options.item_column)
            placed, _, _ = _interpret(items_of_export, replace(options, item_column=None))
            unread: list[str] = []
        else:
            placed, used, unread = _interpret(rows, options)
        _clean_ids(placed)
        _settle_dates(placed, options)
        faults = settle_details(placed, today)
        items = _one_for_each_item(placed, faults)
        if not items:
            raise InputError("the file holds no items")
        if set(used.values()) == {"item"} and not ids_suffice:
            raise InputError(
                f"there is nothing to set among {listing([*used, *unread])}; call a column "
                "name, category, parent, available, hidden, ignored, pins, price, image or url"
            )
    roles = ", ".join(f"{role} = {column}" for column, role in used.items())
    report = f"Read {path.name} as {form} ({roles}): {_count([fields for _, fields in items])}"
    if nameless := sum(fields["item"] is None for _, fields in placed):
        report += f"; left out {counted(nameless, 'row')} without an item"
    if faults:
        report += f"; left {counted(len(faults), 'unusable cell')} blank (the first: {faults[0]})"
    if unread:
        report += f"; did not use {listing(unread)}"
    return CatalogFile([fields for _, fields in items], [place for place, _ in items], f"{report}.")


def _count(items: list[Fields]) -> str:
    parents = [str(fields["parent"]) for fields in items if fields.get("parent")]
    text = counted(len(items), "item")
    if parents:
        products = {*parents, *(str(one["item"]) for one in items if not one.get("parent"))}
        text += f" ({counted(len(products), 'product')} with {counted(len(parents), 'variant')})"
    if unlisted := sum(bool(fields.get("unlisted")) for fields in items):
        text += f", {unlisted:,} unlisted"
    if sold_out := sum(one.get("available") is False and not one.get("unlisted") for one in items):
        text += f", {sold_out:,} sold out"
    return text


def _interpret(
    rows: Iterable[Row], options: FileOptions
) -> tuple[_Placed, dict[str, str], list[str]]:
    """Each row's fields, the role of each column that was used, and the other columns."""
    used: dict[str, str] = {}
    columns: dict[str, None] = {}

    @cache
    def roles_in(header: tuple[str, ...]) -> dict[int, str]:
        roles = assign(header, options.item_column)
        used.update((header[at], role) for at, role in roles.items())
        columns.update(dict.fromkeys(header))
        return roles

    placed = []
    for place, header, cells in rows:
        fields: Fields = {}
        roles = roles_in(header)
        try:
            for at, role in roles.items():
                value = meaning(role, header[at], cells[at])
                if role == "pins":
                    pins = [pin if isinstance(pin, dict) else {"item": pin} for pin in value or ()]
                    fields.setdefault(role, []).extend(pins)
                else:
                    fields[role] = value
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        placed.append((place, fields))
    return placed, used, [column for column in columns if column and column not in used]


def _id_slots(placed: _Placed) -> Iterator[tuple[Fields, str]]:
    for _, fields in placed:
        yield fields, "item"
        yield fields, "parent"
        yield from ((pin, "item") for pin in fields.get("pins", ()))


def _clean(slots: Iterable[tuple[Fields, str]]) -> None:
    filled = [(fields, key) for fields, key in slots if type(fields.get(key)) in (str, int)]
    ids = clean_item_ids(pl.Series([str(fields[key]) for fields, key in filled], dtype=pl.String))
    for (fields, key), cleaned in zip(filled, ids, strict=True):
        fields[key] = cleaned


def _clean_ids(placed: _Placed) -> None:
    """Make the ids the same as those read from an order file."""
    _clean(_id_slots(placed))
    _clean((fields, "category") for _, fields in placed)
    # Databases write 0 for "no parent", which would make the whole shop one product.
    zero_is_item = any(fields["item"] == "0" for _, fields in placed)
    for _, fields in placed:
        if fields.get("parent") == "0" and not zero_is_item:
            fields["parent"] = None


def _dated(fields: Fields, field: str) -> list[Fields]:
    """What takes the field's dates. They switch it on, unless the row says no."""
    if field == "pins":
        return list(fields[field])
    if fields.get(field) in (None, True):
        fields[field] = {}
    return [] if fields[field] is False else [fields[field]]


def _settle_dates(placed: _Placed, options: FileOptions) -> None:
    """Move a row's dates to what they are for. A bare date stays one: it means a whole day."""
    dates = [
        (_dated(fields, field), key, str(text))
        for _, fields in placed
        for role, field, key in _DATES
        if (text := fields.pop(role, None)) is not None
    ]
    if not dates:
        return
    moments = parse_times(pl.Series([text for *_, text in dates]), options)
    for (dated, key, text), moment in zip(dates, moments, strict=True):
        if moment is None:
            raise InputError(f"{text[:40]!r} is not a date")
        is_bare = ":" not in text and moment.time() == time()
        for one in dated:
            one.setdefault(key, (moment.date() if is_bare else moment).isoformat())


def _one_for_each_item(placed: _Placed, faults: list[str]) -> _Placed:
    """Rows of the same item add up their pins and stock, and the first link holds.

    A price that they differ on joins the `faults`. They must agree on everything else.
    """
    disputed: list[tuple[Fields, str]] = []
    items: dict[str, tuple[str, Fields]] = {}
    for place, fields in placed:
        if fields["item"] is None:
            continue
        first, known = items.setdefault(str(fields["item"]), (place, fields))
        if known is fields:
            continue
        for field, value in fields.items():
            if known.get(field) is None:
                known[field] = value
            elif field in ("pins", "never_with"):
                known[field] += value or []
            elif field == "available":
                known[field] = known[field] or bool(value)
            elif value not in (None, known[field]) and field not in ("image", "url"):
                clash = f"{place} gives {fields['item']!r}, first seen in {first}, another value"
                if field not in ("price", "currency", "margin"):
                    raise InputError(f"{clash} for {field}; keep one")
                faults.append(f"{clash} for {field}")
                disputed.append((known, field))
    for known, field in disputed:
        known[field] = None
    return list(items.values())
