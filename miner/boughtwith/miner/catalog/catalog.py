"""What the merchandiser has said about items, and what follows from it at one moment."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from typing import TypeVar

from boughtwith.miner.catalog.entry import (
    BLANK,
    SHOP,
    Doubt,
    Entry,
    Period,
    Reason,
    Suspicion,
    subject_of,
)
from boughtwith.miner.catalog.inheritance import Inherited, Links
from boughtwith.miner.catalog.names import is_non_product

_DETAILS = "price", "currency", "image", "url"

_Value = TypeVar("_Value")
_Referrers = Mapping[str, tuple[str, ...]]
"""For each id, the items whose entries name it in some field, by id."""


class Catalog:
    """Immutable. Inheritance is worked out on update, so that a question is one lookup.

    >>> catalog = Catalog().updated({"red": Entry(parent="shirt", available=False)})
    >>> catalog.product_of("red"), catalog.why_not_shown("shirt")
    ('shirt', 'sold_out')
    """

    def __init__(self) -> None:
        self.entries: Mapping[str, Entry] = {}
        self.settings: Mapping[str, Entry] = {}
        """The entries of the shop and of categories."""
        self.shop = BLANK
        self.now = 0.0
        """A moment at which the dates of hidden and ignored items stand as they do here."""
        self.mined_as: Mapping[str, str | None] = {}
        """Variants to their product, and ignored items to None. Kept as it is until it changes."""
        self.shunned_by: _Referrers = {}
        self._parted: _Referrers = {}
        """For a product, the members of its family that are on a side of a `never_with`."""
        self.boosts: Mapping[str, float] = {}
        """A family has one: its product's, else that of its first variant that has one."""
        self.margins: Mapping[str, float] = {}
        """As with prices, a product has that of the variant that it offers."""
        self._dates: Mapping[str, list[float]] = {}
        self._steady = Period()
        self._variants: _Referrers = {}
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

    def has_family(self, item: str) -> bool:
        return item in self._products or item in self._variants

    def name_of(self, item: str) -> str | None:
        """Its own, else one made from its variants'."""
        return self.entries.get(item, BLANK).name or self._lent_names.get(item)

    def offered_for(self, item: str) -> str:
        """For a parent, the variant to add to a cart. Otherwise the item itself."""
        return self._offered.get(item, item)

    def details_of(self, item: str) -> dict[str, str | float]:
        """What a page needs to draw it, as far as that is known.

        A parent has the details of the `variant` to add to a cart, and a variant takes what it
        lacks from its parent.
        """
        variant = self._offered.get(item)
        details: dict[str, str | float] = {"item": item}
        if name := self.name_of(item):
            details["name"] = name
        for owner in self.lineage(variant or item):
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
        doubts = map(self.doubted.get, [*self.lineage(item), *self.lineage(self.offered_for(item))])
        return next(filter(None, doubts), "name")

    def is_confirmed_available(self, item: str) -> bool:
        """Whether the catalogue says outright that it, or a variant of it, is available."""
        if item not in self._variants:
            return bool(self.entries.get(item, BLANK).available)
        variants = (variant for variant, _ in self._links_below(item))
        return any(self.entries.get(one, BLANK).available for one in (item, *variants))

    def pins_for(self, item: str, now: float) -> list[str]:
        """Its own pins and then its parents', each once, whether or not they can be shown."""
        return list(self.pin_owners(item, now))

    def pin_owners(self, item: str, now: float) -> dict[str, str]:
        """The same, each with the nearest item that has it as its own."""
        owners: dict[str, str] = {}
        for owner in self.lineage(item):
            for pin in self.entries.get(owner, BLANK).pins:
                if pin.holds_at(now):
                    owners.setdefault(pin.item, owner)
        return owners

    def never_with(self, item: str) -> list[tuple[str, str]]:
        """Each (owner, other) of a `never_with` that has a member of its family on a side."""
        links = []
        for member in self._parted.get(self.product_of(item), ()):
            links += [(member, other) for other in self.entries.get(member, BLANK).never_with]
            links += [(owner, member) for owner in self.shunned_by.get(member, ())]
        return links

    def affected_since(self, older: "Catalog") -> set[str] | None:
        """The ids that may differ from `older`. None unless this was made directly from it."""
        if older is self:
            return set()
        return set(self._affected) if older._token is self._older_token else None

    def updated(self, changes: Mapping[str, Entry], now: float | None = None) -> "Catalog":
        """With these entries in place of the old, as of `now`. `BLANK` removes one.

        It gives `self` if nothing has changed and no date has passed.
        """
        now = self.now if now is None else now
        changes = {
            key: entry
            for key, entry in changes.items()
            if entry != (self.entries.get(key) or self.settings.get(key, BLANK))
        }
        if not changes and self._steady.holds_at(now):
            return self
        newer = copy(self)
        newer._token, newer._older_token, newer.now = object(), self._token, now
        settings = {key: changes.pop(key) for key in list(changes) if subject_of(key)[0] != "item"}
        newer.settings = _with_filled(self.settings, settings, BLANK)
        newer.entries = _with_filled(self.entries, changes, BLANK)
        newer.shop = newer.settings.get(SHOP, BLANK)
        regrouped = self._relinked(self._variants, changes, lambda entry: (entry.parent,))
        newer._variants = _with_filled(self._variants, regrouped, ())
        parted = self._relinked(self.shunned_by, changes, lambda entry: entry.never_with)
        newer.shunned_by = _with_filled(self.shunned_by, parted, ())
        due = newer._follow_dates(changes, since=self.now)
        newer._work_out([*changes, *regrouped, *parted, *due])
        return newer

    def _relinked(
        self,
        referrers: _Referrers,
        changes: Mapping[str, Entry],
        named_by: Callable[[Entry], tuple[str | None, ...]],
    ) -> _Referrers:
        """The new referrers of each id that gains or loses one."""
        moved: defaultdict[str, set[str]] = defaultdict(set)
        for item, entry in changes.items():
            if (before := named_by(self.entries.get(item, BLANK))) != (after := named_by(entry)):
                for other in filter(None, set(before) ^ set(after)):
                    moved[other].add(item)
        return {
            other: tuple(sorted(items.symmetric_difference(referrers.get(other, ()))))
            for other, items in moved.items()
        }

    def _follow_dates(self, changes: Mapping[str, Entry], since: float) -> list[str]:
        """Note when the next date comes, and list the items with one that has passed since."""
        dates = {
            item: [time for one in switches if isinstance(one, Period) for time in one if time]
            for item, entry in changes.items()
            if any(switches := (entry.hidden, entry.ignored))
        }
        self._dates = _patched(self._dates, changes, {i: d for i, d in dates.items() if d})
        times = [time for some in self._dates.values() for time in some]
        self._steady = Period(
            max((time for time in times if time <= self.now), default=-math.inf),
            min((time for time in times if time > self.now), default=math.inf),
        )
        return [
            item
            for item, some in self._dates.items()
            if any((time <= since) != (time <= self.now) for time in some)
        ]

    def _work_out(self, touched: Iterable[str]) -> None:
        """Settle the whole family of each of these items."""
        found = Inherited(self.entries, self.now)
        self._affected = affected = found.members
        for item in touched:
            if item not in affected:
                top = self._top_of(item) if self.entries.get(item, BLANK).parent else item
                found.add_family(top, self._links_below(top) if top in self._variants else [])
        self._products = _patched(self._products, affected, found.products)
        self.mined_as = _patched(self.mined_as, affected, found.mined_as)
        self._lent_names = _patched(self._lent_names, affected, found.names)
        self._offered = _patched(self._offered, affected, found.offered)
        self._categories = _patched(self._categories, affected, found.categories)
        self._reasons = _patched(self._reasons, affected, found.reasons)
        self.doubted = _patched(self.doubted, affected, found.doubts)
        self.boosts = _patched(self.boosts, affected, found.boosts)
        self.margins = _patched(self.margins, affected, found.margins)
        self._parted = _patched(self._parted, affected, self._parted_among(affected))

    def _parted_among(self, members: set[str]) -> _Referrers:
        found: defaultdict[str, list[str]] = defaultdict(list)
        for member in members if self.shunned_by else ():
            if member in self.shunned_by or self.entries.get(member, BLANK).never_with:
                found[self.product_of(member)].append(member)
        return {product: tuple(sorted(its)) for product, its in found.items()}

    def lineage(self, item: str | None) -> Iterator[str]:
        """The item, its parent and so on, each once."""
        seen = set()
        while item is not None and item not in seen:
            seen.add(item)
            yield item
            item = self.entries.get(item, BLANK).parent

    def _top_of(self, item: str) -> str:
        *_, last = self.lineage(item)
        return min(self.lineage(last)) if self.entries.get(last, BLANK).parent else last

    def _links_below(self, top: str) -> Links:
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


def _with_filled(
    old: Mapping[str, _Value], changes: Mapping[str, _Value], blank: _Value
) -> Mapping[str, _Value]:
    return _patched(old, changes, {key: new for key, new in changes.items() if new != blank})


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
