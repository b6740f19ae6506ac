"""What the merchandiser has said about items, and what follows from it for their families."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from typing import Literal, NamedTuple, TypeVar

from boughtwith.miner.catalog.names import is_non_product

Reason = Literal["hidden", "sold_out", "ignored", "not_a_product"]
_STRONGEST_FIRST: tuple[Reason, ...] = ("ignored", "hidden", "sold_out", "not_a_product")

Suspicion = Literal["prices", "platform"]
Doubt = Literal["catalog", "name", Suspicion]
DOUBTS: dict[Doubt, str] = {
    "catalog": "The catalogue says that it is not a product.",
    "name": "Its name is that of a charge or a placeholder.",
    "prices": "Its price differs from order to order.",
    "platform": "The shop's platform says that it is not a product.",
}

_DETAILS = "price", "currency", "image", "url"

_Value = TypeVar("_Value")


class Pin(NamedTuple):
    """Holds from `start` up to, but not at, `end`. Both are epoch seconds."""

    item: str
    start: float | None = None
    end: float | None = None

    def holds_at(self, now: float) -> bool:
        return (self.start is None or self.start <= now) and (self.end is None or now < self.end)


class Entry(NamedTuple):
    """An item's own fields, before anything is inherited."""

    name: str | None = None
    category: str | None = None
    parent: str | None = None
    available: bool | None = None
    """False is sold out. True, unlike None, says that it sells even if nobody has bought it."""
    hidden: bool = False
    ignored: bool = False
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
    """The profit on one unit. It is the shop's secret, so no answer may depend on it."""


BLANK = Entry()
"""The entry of every item that the catalogue doesn't hold."""


class Catalog:
    """Immutable. Inheritance is worked out on update, so that a question is one lookup.

    >>> catalog = Catalog().updated({"red": Entry(parent="shirt", available=False)})
    >>> catalog.product_of("red"), catalog.why_not_shown("shirt")
    ('shirt', 'sold_out')
    """

    def __init__(self) -> None:
        self.entries: Mapping[str, Entry] = {}
        self.mined_as: Mapping[str, str | None] = {}
        """Variants to their product, and ignored items to None. Kept as it is until it changes."""
        self._variants: Mapping[str, tuple[str, ...]] = {}
        self._products: Mapping[str, str] = {}
        self._lent_names: Mapping[str, str] = {}
        self._offered: Mapping[str, str] = {}
        self._categories: Mapping[str, str] = {}
        self._reasons: Mapping[str, Reason] = {}
        self.doubted: Mapping[str, Doubt] = {}
        """Why each item that it mentions is taken not to be a product, if it is."""
        # Tokens, since a reference to the older catalogue would keep every one of them alive.
        self._token = object()
        self._older_token: object = None
        self._affected: set[str] = set()

    def product_of(self, item: str) -> str:
        """The top of the item's chain of parents. In a cycle, that is the smallest id."""
        return self._products.get(item, item)

    def family_of(self, item: str) -> list[str]:
        """The item's product and all its variants."""
        product = self.product_of(item)
        if product not in self._variants:
            return [product]
        return [product, *(variant for variant, _ in self._links_below(product))]

    def name_of(self, item: str) -> str | None:
        """Its own, else one made from its variants'."""
        return self.entries.get(item, BLANK).name or self._lent_names.get(item)

    def details_of(self, item: str) -> dict[str, str | float]:
        """What a page needs to draw it, as far as that is known.

        A parent has the details of the `variant` to add to a cart, and a variant takes what it
        lacks from its parent.
        """
        variant = self._offered.get(item)
        details: dict[str, str | float] = {"item": item}
        if name := self.name_of(item):
            details["name"] = name
        for owner in self._lineage(variant or item):
            entry = self.entries.get(owner, BLANK)
            for field in _DETAILS:
                if (value := getattr(entry, field)) is not None:
                    details.setdefault(field, value)
        return details | {"variant": variant} if variant else details

    def mentions(self, item: str) -> bool:
        """A parent needs no entry of its own."""
        return item in self.entries or item in self._variants

    def category_of(self, item: str) -> str | None:
        """Its own, else its parent's, else that of its first variant by id that has one."""
        return self._categories.get(item)

    def is_shown(self, item: str) -> bool:
        return self.why_not_shown(item) is None

    def why_not_shown(self, item: str, pinned: bool = False) -> Reason | None:
        """Variants share their parent's reason, and a parent needs one variant that is shown.

        A pin overrules our guess that an item is not a product.
        """
        if pinned and self.why_not_a_product(item) not in (None, "catalog"):
            return None
        if self.mentions(item):
            return self._reasons.get(item)
        return "not_a_product" if is_non_product(item) else None

    def why_not_a_product(self, item: str) -> Doubt | None:
        """None unless that is why it is not shown."""
        if self.why_not_shown(item) != "not_a_product":
            return None
        doubts = map(self.doubted.get, [*self._lineage(item), *self.family_of(item)])
        return next(filter(None, doubts), "name")

    def is_confirmed_available(self, item: str) -> bool:
        """Whether the catalogue says outright that it, or a variant of it, is available."""
        variants = (variant for variant, _ in self._links_below(item))
        return any(self.entries.get(one, BLANK).available for one in (item, *variants))

    def pins_for(self, item: str, now: float) -> list[str]:
        """Its own pins and then its parents', each once, whether or not they can be shown."""
        return list(self.pin_owners(item, now))

    def pin_owners(self, item: str, now: float) -> dict[str, str]:
        """The same, each with the nearest item that has it as its own."""
        owners: dict[str, str] = {}
        for owner in self._lineage(item):
            for pin in self.entries.get(owner, BLANK).pins:
                if pin.holds_at(now):
                    owners.setdefault(pin.item, owner)
        return owners

    def affected_since(self, older: "Catalog") -> set[str] | None:
        """The ids that may differ from `older`. None unless this was made directly from it."""
        if older is self:
            return set()
        return set(self._affected) if older._token is self._older_token else None

    def updated(self, changes: Mapping[str, Entry]) -> "Catalog":
        """With these entries in place of the old. `BLANK` removes one. No change gives `self`."""
        changes = {
            item: entry for item, entry in changes.items() if entry != self.entries.get(item, BLANK)
        }
        if not changes:
            return self
        newer = copy(self)
        newer._token, newer._older_token = object(), self._token
        newer.entries = _patched(
            self.entries, changes, {item: e for item, e in changes.items() if e != BLANK}
        )
        regrouped = self._regrouped(changes)
        newer._variants = _patched(
            self._variants, regrouped, {parent: ids for parent, ids in regrouped.items() if ids}
        )
        newer._work_out([*changes, *regrouped])
        return newer

    def _regrouped(self, changes: Mapping[str, Entry]) -> dict[str, tuple[str, ...]]:
        """The variants, by id, of each parent that gains or loses one."""
        moved: defaultdict[str, set[str]] = defaultdict(set)
        for item, entry in changes.items():
            if (former := self.entries.get(item, BLANK).parent) != entry.parent:
                for parent in filter(None, (former, entry.parent)):
                    moved[parent].add(item)
        return {
            parent: tuple(sorted(items.symmetric_difference(self._variants.get(parent, ()))))
            for parent, items in moved.items()
        }

    def _work_out(self, touched: Iterable[str]) -> None:
        """Settle the whole family of each of these items."""
        self._affected = affected = set()
        products: dict[str, str] = {}
        mined_as: dict[str, str | None] = {}
        names: dict[str, str] = {}
        offered: dict[str, str] = {}
        categories: dict[str, str] = {}
        reasons: dict[str, Reason] = {}
        doubts: dict[str, Doubt] = {}
        for item in touched:
            if item in affected:
                continue
            top = self._top_of(item)
            links = self._links_below(top)
            if links or top in self.entries:
                _doubt(top, links, self.entries, doubts)
            for member, parent in [(top, None), *links]:
                affected.add(member)
                entry = self.entries.get(member, BLANK)
                if category := entry.category or (parent and categories.get(parent)):
                    categories[member] = category
                if reason := _reason(entry, reasons.get(parent or ""), member in doubts):
                    reasons[member] = reason
                if parent:
                    products[member] = mined_as[member] = top
                if reason == "ignored":
                    mined_as[member] = None
            if links:
                _share_categories(links, categories)
                _withdraw_parents(links, reasons)
                _represent_parents(links, self.entries, reasons, offered, names)
        self._products = _patched(self._products, affected, products)
        self.mined_as = _patched(self.mined_as, affected, mined_as)
        self._lent_names = _patched(self._lent_names, affected, names)
        self._offered = _patched(self._offered, affected, offered)
        self._categories = _patched(self._categories, affected, categories)
        self._reasons = _patched(self._reasons, affected, reasons)
        self.doubted = _patched(self.doubted, affected, doubts)

    def _lineage(self, item: str | None) -> Iterator[str]:
        """The item, its parent and so on, each once."""
        seen = set()
        while item is not None and item not in seen:
            seen.add(item)
            yield item
            item = self.entries.get(item, BLANK).parent

    def _top_of(self, item: str) -> str:
        *_, last = self._lineage(item)
        return min(self._lineage(last)) if self.entries.get(last, BLANK).parent else last

    def _links_below(self, top: str) -> list[tuple[str, str]]:
        """Each (variant, parent) of a family, with parents before their variants."""
        links, parents = [], [top]
        while parents:
            parent = parents.pop()
            variants = [variant for variant in self._variants.get(parent, ()) if variant != top]
            links += [(variant, parent) for variant in variants]
            parents += variants
        return links


def guessed_catalog(
    items: Iterable[str], names: Mapping[str, str], suspects: Mapping[str, Suspicion]
) -> Catalog:
    """A catalogue of an order file's items, whose `doubted` are those that are not products."""
    entries = {item: Entry(names.get(item, item), suspected=suspects.get(item)) for item in items}
    return Catalog().updated(entries)


def _doubt(
    top: str, links: list[tuple[str, str]], entries: Mapping[str, Entry], doubts: dict[str, Doubt]
) -> None:
    """Only the product's name is judged, since a grinder's variant may well be called "Manual"."""
    own, variants = entries.get(top, BLANK), [entries[variant] for variant, _ in links]
    names = [own.name] if own.name else [one.name for one in variants if one.name] or [top]
    by_name = all(map(is_non_product, names)) and not any(one.is_product for one in variants)
    said: dict[str | None, bool | None] = {}
    for member, parent in [(top, None), *links]:
        entry = entries.get(member, BLANK)
        said[member] = said.get(parent) if entry.is_product is None else entry.is_product
        if said[member] is False:
            doubts[member] = "catalog"
        elif not said[member] and (entry.suspected or by_name):
            doubts[member] = entry.suspected or "name"


def _reason(entry: Entry, inherited: Reason | None, is_doubted: bool) -> Reason | None:
    if entry.ignored or inherited == "ignored":
        return "ignored"
    if entry.hidden or entry.unlisted or inherited == "hidden":
        return "hidden"
    if entry.available is False or inherited == "sold_out":
        return "sold_out"
    return "not_a_product" if is_doubted else inherited


def _by_parent(links: list[tuple[str, str]]) -> Iterator[tuple[str, list[str]]]:
    """Each parent with its variants, after any parents among those."""
    variants = defaultdict(list)
    for variant, parent in links:
        variants[parent].append(variant)
    return reversed(variants.items())


def _represent_parents(
    links: list[tuple[str, str]],
    entries: Mapping[str, Entry],
    reasons: Mapping[str, Reason],
    offered: dict[str, str],
    names: dict[str, str],
) -> None:
    """Choose the variant that each parent offers, and name a parent that has no name.

    The name is "Shirt" from "Shirt - Blue" and "Shirt - Red", or else that variant's.
    """

    def name_of(variant: str) -> str | None:
        return entries[variant].name or names.get(variant)

    def fitness(variant: str) -> tuple[int, bool, bool]:
        mildness = (*_STRONGEST_FIRST, None).index(reasons.get(variant))
        return mildness, bool(entries[variant].available), bool(name_of(variant))

    for parent, variants in _by_parent(links):
        best = max(variants, key=fitness)
        offered[parent] = offered.get(best, best)
        theirs = set(filter(None, map(name_of, variants)))
        if theirs and not entries.get(parent, BLANK).name:
            stem, *others = {name.rpartition(" - ")[0] for name in theirs}
            if name := stem if stem and not others and len(theirs) > 1 else name_of(best):
                names[parent] = name


def _share_categories(links: list[tuple[str, str]], categories: dict[str, str]) -> None:
    without = {parent for _, parent in links if parent not in categories}
    for variant, parent in reversed(links):  # so the first variant has the last word
        if parent in without and variant in categories:
            categories[parent] = categories[variant]
    for variant, parent in links:
        if parent in categories:
            categories.setdefault(variant, categories[parent])


def _withdraw_parents(links: list[tuple[str, str]], reasons: dict[str, Reason]) -> None:
    """A parent with no variant to show takes the mildest of their reasons."""
    for parent, variants in _by_parent(links):
        if parent not in reasons and all(variant in reasons for variant in variants):
            theirs = [reasons[variant] for variant in variants]
            reasons[parent] = max(theirs, key=_STRONGEST_FIRST.index)


def _patched(
    old: Mapping[str, _Value], keys: Iterable[str], new: Mapping[str, _Value]
) -> Mapping[str, _Value]:
    """`old` with `keys` as they are in `new`, present or not. It is copied only if it differs."""
    gone = [key for key in keys if key in old and key not in new]
    if not gone and new.items() <= old.items():
        return old
    patched = {**old, **new}
    for key in gone:
        del patched[key]
    return patched
