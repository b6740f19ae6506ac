"""Whether an item can be shown and, if not, whose field decides that and what would lift it."""

from collections.abc import Callable, Container
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import BLANK, DOUBTS, Entry, Period, Reason, is_on

Cause = Literal["shown", "unlisted", "stopped_selling", Reason]


class State(NamedTuple):
    cause: Cause
    item: str
    """The one to change: the item itself, a parent or a variant."""
    detail: str
    remedy: dict[str, str | bool] | None = None
    """The update that lifts the cause."""


class _Bar(NamedTuple):
    reason: Reason
    cause: Cause
    applies: Callable[[Entry, float], bool]
    words: str
    field: str
    lifted_by: bool


_BARS = (
    _Bar(
        "ignored",
        "ignored",
        lambda entry, now: is_on(entry.ignored, now),
        "is ignored",
        "ignored",
        False,
    ),
    _Bar(
        "hidden",
        "hidden",
        lambda entry, now: is_on(entry.hidden, now),
        "is hidden",
        "hidden",
        False,
    ),
    _Bar(
        "hidden",
        "unlisted",
        lambda entry, _: entry.unlisted,
        "is not listed in your shop",
        "unlisted",
        False,
    ),
    _Bar(
        "sold_out",
        "sold_out",
        lambda entry, _: entry.available is False,
        "is sold out",
        "available",
        True,
    ),
)


def state_of(catalog: Catalog, item: str, stopped: Container[str] = ()) -> State:
    """`stopped` has the products that are held back because they have stopped selling.

    >>> catalog = Catalog().updated({"red": Entry(parent="shirt"), "shirt": Entry(hidden=True)})
    >>> state_of(catalog, "red")[2:]
    ('It is a variant of shirt, which is hidden.', {'item': 'shirt', 'hidden': False})
    """
    if doubt := catalog.why_not_a_product(item):
        detail = f"It is held back. {DOUBTS[doubt]}"
        denied = (one for one, entry in _deciders(catalog, item) if entry.is_product is False)
        owner = next(denied, catalog.product_of(item))
        return State("not_a_product", owner, detail, {"item": owner, "is_product": True})
    reason = catalog.why_not_shown(item)
    for owner, entry in _deciders(catalog, item) if reason else ():
        for bar in _BARS:
            if bar.reason == reason and bar.applies(entry, catalog.now):
                words = bar.words + _until(getattr(entry, bar.field))
                detail = f"{_subject(catalog, item, owner)} {words}."
                return State(bar.cause, owner, detail, {"item": owner, bar.field: bar.lifted_by})
    if (product := catalog.product_of(item)) in stopped:
        detail = "It is held back because it has stopped selling."
        return State("stopped_selling", product, detail, {"item": product, "available": True})
    return State("shown", item, "It can be suggested.")


def label(catalog: Catalog, item: str) -> str:
    """With its id, since two products may share a name."""
    return f"{name} ({item})" if (name := catalog.name_of(item)) else item


def in_words(period: Period) -> str:
    """Its first and last days.

    >>> in_words(Period(0, 86_400))
    'from 1 January 1970 until 1 January 1970'
    """
    ends = ("from", period.start, 0), ("until", period.end, 1)
    days = [
        (word, datetime.fromtimestamp(at - less, UTC)) for word, at, less in ends if at is not None
    ]
    return " ".join(f"{word} {day.day} {day:%B %Y}" for word, day in days)


def _deciders(catalog: Catalog, item: str) -> list[tuple[str, Entry]]:
    """The item and its parents, and then the variant that is nearest to being shown."""
    owners = [*catalog.lineage(item), *catalog.lineage(catalog.offered_for(item))]
    return [(owner, catalog.entries.get(owner, BLANK)) for owner in owners]


def _subject(catalog: Catalog, item: str, owner: str) -> str:
    if owner == item:
        return "It"
    if owner in catalog.lineage(item):
        return f"It is a variant of {label(catalog, owner)}, which"
    return f"None of its variants can be shown: {label(catalog, owner)}"


def _until(switch: object) -> str:
    if not isinstance(switch, Period) or switch.end is None:
        return ""
    return f" {in_words(Period(end=switch.end))}"
