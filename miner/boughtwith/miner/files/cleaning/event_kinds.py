"""Where a column says what kind of event each row is, only purchases count."""

import re
from dataclasses import replace

import polars as pl

from boughtwith.miner.errors import InputError
from boughtwith.miner.files.columns import advice, listing, plain
from boughtwith.miner.files.event_words import (
    are_events,
    is_other_event,
    is_reversal,
    purchases_among,
)
from boughtwith.miner.files.options import NO_COLUMN, FileOptions
from boughtwith.miner.files.reading import Reading
from boughtwith.miner.files.usual_names import CODED_EVENT, EVENT, LIKELY_EVENT
from boughtwith.miner.files.values import says_cancelled

_CODE = re.compile(r"[A-Za-z]{0,3}[-_]?\d{1,3}(\.0)?|[A-Za-z]{1,2}")
_MOST_CODES = 12
_FIRST_LINES = 1000


def with_purchases_marked(
    reading: Reading, options: FileOptions, in_file: frozenset[str] | None = None
) -> Reading:
    """Turn `event` into `skipped` and `cancelled`, judging by all the kinds that the file has.

    Where `reading` is of a slice of the file, those are `in_file`.
    """
    present = reading.lines.collect_schema()
    if "event" not in present or reading.columns.event is None:
        if options.purchase_events:
            raise InputError("`purchase_events` needs the `event_column` that holds them")
        return reading
    name, event = reading.header[reading.columns.event], pl.col("event").fill_null("")
    events = reading.lines if in_file is None else pl.LazyFrame({"event": list(in_file)})
    found = events.select(event.unique()).collect(engine="streaming").to_series()
    kinds = sorted(set(found) - {name})
    if not options.purchase_events and _are_codes(kinds, name, reading):
        raise _unclear(kinds, name)
    others = _other_kinds(kinds, name, options)
    cancels = found.to_frame().filter(says_cancelled(event)).to_series().to_list()
    if not (others or cancels):
        return reading.without("event")
    marks = {"skipped": event.is_in(others)} if others else {}
    if cancels and not options.status_column:
        marks["cancelled"] = event.is_in(cancels)
    marks = {role: mark | pl.col(role) if role in present else mark for role, mark in marks.items()}
    lines = reading.lines.with_columns(**marks).drop("event")
    return replace(reading, lines=lines, details=[*reading.details, f"event = {name}"])


def _are_codes(kinds: list[str], name: str, reading: Reading) -> bool:
    """Such as 1 and 4. A code that each order has on all its lines is a campaign's or a show's."""
    codes = [kind for kind in map(str.strip, kinds) if kind]
    if plain(name) not in CODED_EVENT or not 1 < len(codes) <= _MOST_CODES:
        return False
    if not all(map(_CODE.fullmatch, codes)):
        return False
    if "order" not in reading.lines.collect_schema():
        return True
    first = reading.lines.select("order", "event").head(_FIRST_LINES).collect()
    return first.unique()["order"].is_duplicated().any()


def _other_kinds(kinds: list[str], name: str, options: FileOptions) -> list[str]:
    if options.purchase_events:
        return [kind for kind in kinds if kind.strip() not in options.purchase_events]
    purchases = purchases_among(kinds)
    known = [kind for kind in kinds if is_other_event(kind)]
    is_named = bool(options.event_column) or plain(name) in EVENT
    if purchases and (is_named or plain(name) in LIKELY_EVENT or are_events(kinds)):
        return [kind for kind in kinds if kind not in purchases]
    reversals = [kind for kind in kinds if is_reversal(kind)]
    # Under a name such as `type`, "Cart" may be one kind of product among many.
    is_unknown = is_named and (known or len(kinds) > max(1, len(reversals)))
    if is_unknown or len(known) > (0 if purchases else len(kinds) / 2):
        raise _unclear(kinds, name)
    return reversals


def _unclear(kinds: list[str], name: str) -> InputError:
    cure = "name those with `purchase_events`, or set `event_column` to none"
    if 0 < len(codes := list(filter(_CODE.fullmatch, kinds))) <= _MOST_CODES:
        each = " or ".join(advice(purchase_events=[code]) for code in codes)
        cure = f"pass {each}, or {advice(event_column=NO_COLUMN)} if all are"
    return InputError(
        f"{name!r} seems to say what kind of event a row is, but not which of {listing(kinds)} are "
        f"purchases; {cure}"
    )
