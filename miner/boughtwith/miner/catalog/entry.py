"""What can be said of one item, one category or the whole shop."""

from typing import Literal, NamedTuple

Reason = Literal["hidden", "sold_out", "ignored", "not_a_product"]

Suspicion = Literal["prices", "platform"]
Doubt = Literal["catalog", "name", Suspicion]
DOUBTS: dict[Doubt, str] = {
    "catalog": "You have said that it is not a product.",
    "name": "Its name is that of a charge or a placeholder.",
    "prices": "Its price differs from order to order.",
    "platform": "The shop's platform says that it is not a product.",
}

LEAST_BOOST, MOST_BOOST = 0.1, 10

SHOP = " shop"
"""The key of the shop's own entry. No id starts with a space, so no item has such a key."""
_CATEGORY = " category "


def category_key(name: str) -> str:
    return _CATEGORY + name


def subject_of(key: str) -> tuple[Literal["shop", "category", "item"], str]:
    """
    >>> subject_of(SHOP), subject_of(category_key("Mugs")), subject_of("tea")
    (('shop', ''), ('category', 'Mugs'), ('item', 'tea'))
    """
    if key == SHOP:
        return "shop", ""
    return ("category", key.removeprefix(_CATEGORY)) if key.startswith(_CATEGORY) else ("item", key)


class Period(NamedTuple):
    """From `start` up to, but not at, `end`. Both are epoch seconds."""

    start: float | None = None
    end: float | None = None

    def holds_at(self, now: float) -> bool:
        return (self.start is None or self.start <= now) and (self.end is None or now < self.end)


def is_on(switch: bool | Period, now: float) -> bool:
    return switch if isinstance(switch, bool) else switch.holds_at(now)


class Pin(NamedTuple):
    item: str
    start: float | None = None
    end: float | None = None

    def holds_at(self, now: float) -> bool:
        return Period(self.start, self.end).holds_at(now)


class Entry(NamedTuple):
    """An item's own fields, before anything is inherited."""

    name: str | None = None
    category: str | None = None
    parent: str | None = None
    available: bool | None = None
    """False is sold out. True, unlike None, says that it sells even if nobody has bought it."""
    hidden: bool | Period = False
    ignored: bool | Period = False
    pins: tuple[Pin, ...] = ()
    is_product: bool | None = None
    suspected: Suspicion | None = None
    """Our guess that it is no product. It is kept apart from `is_product`, which overrules it."""
    unlisted: bool = False
    """The shop doesn't offer it. It is kept apart from `hidden`, which no export may undo."""
    price: float | None = None
    currency: str | None = None
    image: str | None = None
    url: str | None = None
    margin: float | None = None
    """The profit on one unit. It is the shop's secret, so no answer may carry it."""
    never_with: tuple[str, ...] = ()
    """Neither side is suggested to a cart that holds the other."""
    boost: float | None = None
    """It is picked as if it were so many times as likely to be bought. A category has one too."""
    standalone: bool = False
    """Someone has looked, and it is no variant of the products that it resembles."""
    exclude_cart_categories: bool = False
    """The shop's only."""
    margin_boost: float = 0
    """The shop's only: a product's boost is its margin over the median one, to this power."""


BLANK = Entry()
"""The entry of every item that the catalogue doesn't hold."""
