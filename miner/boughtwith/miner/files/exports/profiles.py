"""What can be said of an export. Columns match whatever their case, spaces and punctuation."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from boughtwith.miner.files.columns import plain
from boughtwith.miner.files.platforms import Condition

Label = Sequence[str]
"""Columns, or templates such as `{Title} - {Size}`. The first that is all filled gives the text."""

ESCAPED = r"^'([-+=@\d])"
"""Platforms put an apostrophe before such a cell, so that a spreadsheet leaves it as text."""


@dataclass(frozen=True, kw_only=True)
class Profile:
    platform: str
    signature: Sequence[str]
    """Only this export has all of these columns."""
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """A column's other names, in other versions or languages."""
    placeholders: Sequence[str] = ()
    """The platform writes these where there is nothing to say."""

    def position(self, header: Sequence[str], column: str) -> int | None:
        spelt = [plain(cell) for cell in header]
        names = map(plain, (column, *self.aliases.get(column, ())))
        return next((spelt.index(name) for name in names if name in spelt), None)


@dataclass(frozen=True)
class Entries:
    """An order's lines as text, in cells of the order's one row. Each field becomes a column."""

    columns: str
    """A pattern for the plain names of the columns that hold them."""
    fields: Mapping[str, str]
    """For each field, a pattern whose group is its text."""
    start: str | None = None
    """Where a cell holds several: a pattern for a separator, whose group opens the next."""


@dataclass(frozen=True)
class Numbered:
    """An order's lines side by side, in numbered columns. Each field becomes a column."""

    fields: Mapping[str, str]
    """For each field, the name of its columns, with `{}` for the line's number."""


@dataclass(frozen=True, kw_only=True)
class OrderExport(Profile):
    order: Label
    item: Label
    """The same ids as in the platform's product export."""
    has_webhooks: bool = False
    """Its items are then those of the webhooks only if these go by SKU too."""
    name: Label = ()
    quantity: Label = ()
    time: Label = ()
    """It is in the shop's zone, unless it gives its own or its column's name ends in GMT."""
    month_first: bool = False
    updated: Label = ()
    """When the order last changed."""
    customer: str | None = None
    lines: Entries | Numbered | None = None
    id_on_first_row: bool = False
    unique_id: str | None = None
    """This column tells apart orders that share a name."""
    usual_statuses: bool = True
    """Whether words such as "pending" in a status column mean what they do in any other file."""
    cancelled: Condition = ()
    unpaid: Condition = ()
    not_bought: Condition = ()
    """Such a row is no purchase, though its order stands."""


@dataclass(frozen=True, kw_only=True)
class ProductExport(Profile):
    item: Label
    """The same ids as in the platform's order export."""
    fields: Mapping[str, Label]
    """Fields of the catalogue, and where their text is."""
    lists: Mapping[str, str] = field(default_factory=dict)
    """These columns hold lists, with a pattern whose group is an entry. A field takes the first."""
    stock: str | None = None
    """A pattern for the plain names of the columns that say yes, no or how many. One is enough."""
    endless: Condition = ()
    """It sells whatever its stock."""
    unlisted: Condition = ()
    """It is a draft, archived or switched off."""
    invisible: Condition = ()
    """It has no page of its own, which is as it should be for a variant."""
    not_an_item: Condition = ()
    """Such a row adds an image, a translation or the like."""

    # Each platform has one of these ways to say which product a variant belongs to.
    group: Label = ()
    """A product's rows have this in common, and it becomes the product's id."""
    parent: Label = ()
    """This names the product, as its own row's `known_as` does, if the profile has that."""
    known_as: Label = ()
    variants: str | None = None
    """This one of the `lists` has the product's variants."""
    follows_product: Condition = ()
    """Such a row is a variant of the nearest product above."""
    shared: Sequence[str] = ()
    """These columns may be filled only on a product's first row."""
    gallery: str | None = None
    """This column has one of a product's pictures on each row. The first stands for them all."""
    one_page: bool = False
    """A variant has no page of its own, so it takes its parent's link."""


_Kind = TypeVar("_Kind", bound=Profile)


def recognise(header: Sequence[str], profiles: Iterable[_Kind]) -> _Kind | None:
    spelt = set(map(plain, header))
    for one in profiles:
        names = ((column, *one.aliases.get(column, ())) for column in one.signature)
        if all(spelt.intersection(map(plain, either)) for either in names):
            return one
    return None


def parts_of(template: str) -> list[str]:
    """Text and columns' names in turn.

    >>> parts_of("{Title} - {Size}"), parts_of("SKU")
    (['', 'Title', ' - ', 'Size', ''], ['', 'SKU', ''])
    """
    return re.split("[{}]", template) if "{" in template else ["", template, ""]
