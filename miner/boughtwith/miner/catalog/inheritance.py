"""What the members of a family, a product and its variants, take from one another."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from boughtwith.miner.catalog.entry import BLANK, Doubt, Entry, Reason, is_on
from boughtwith.miner.catalog.names import is_listed, is_non_product

Links = list[tuple[str, str]]
"""Each (variant, parent) of a family, with parents before their variants."""

_STRONGEST_FIRST: tuple[Reason, ...] = ("ignored", "hidden", "sold_out", "not_a_product")


@dataclass
class Inherited:
    """What holds at `now` for the members of the families that have been added."""

    entries: Mapping[str, Entry]
    now: float
    members: set[str] = field(default_factory=set)
    products: dict[str, str] = field(default_factory=dict)
    mined_as: dict[str, str | None] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    offered: dict[str, str] = field(default_factory=dict)
    categories: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, Reason] = field(default_factory=dict)
    doubts: dict[str, Doubt] = field(default_factory=dict)
    boosts: dict[str, float] = field(default_factory=dict)
    margins: dict[str, float] = field(default_factory=dict)

    def add_family(self, top: str, links: Links) -> None:
        entries, categories, reasons = self.entries, self.categories, self.reasons
        if links or top in entries:
            _doubt(top, links, entries, self.doubts)
        boost = None
        for member, parent in [(top, ""), *links]:
            self.members.add(member)
            entry = entries.get(member, BLANK)
            boost = boost or entry.boost
            if category := entry.category or categories.get(parent):
                categories[member] = category
            margin = self.margins.get(parent) if entry.margin is None else entry.margin
            if margin is not None:
                self.margins[member] = margin
            if reason := _reason(entry, reasons.get(parent), member in self.doubts, self.now):
                reasons[member] = reason
            if parent:
                self.products[member] = self.mined_as[member] = top
            if reason == "ignored":
                self.mined_as[member] = None
        if boost:
            self.boosts.update(dict.fromkeys([top, *dict(links)], boost))
        if links:
            _share_categories(links, categories)
            _withdraw_parents(links, reasons)
            _represent_parents(links, entries, reasons, self.offered, self.names)
            if self.offered[top] in self.margins:
                self.margins[top] = self.margins[self.offered[top]]


def _doubt(top: str, links: Links, entries: Mapping[str, Entry], doubts: dict[str, Doubt]) -> None:
    """Only the product's name is judged, since a grinder's variant may well be called "Manual"."""
    own, variants = entries.get(top, BLANK), [entries[variant] for variant, _ in links]
    names = [own.name] if own.name else [one.name for one in variants if one.name] or [top]
    by_name = all(map(is_non_product, names)) and not any(one.is_product for one in variants)
    if by_name and is_listed([top, *dict(links)], (one.category for one in (own, *variants))):
        by_name = all(is_non_product(name, surely=True) for name in names)
    said: dict[str | None, bool | None] = {}
    for member, parent in [(top, None), *links]:
        entry = entries.get(member, BLANK)
        said[member] = said.get(parent) if entry.is_product is None else entry.is_product
        if said[member] is False:
            doubts[member] = "catalog"
        elif not said[member] and (entry.suspected or by_name):
            doubts[member] = entry.suspected or "name"


def _reason(entry: Entry, inherited: Reason | None, is_doubted: bool, now: float) -> Reason | None:
    if is_on(entry.ignored, now) or inherited == "ignored":
        return "ignored"
    if is_on(entry.hidden, now) or entry.unlisted or inherited == "hidden":
        return "hidden"
    if entry.available is False or inherited == "sold_out":
        return "sold_out"
    return "not_a_product" if is_doubted else inherited


def _by_parent(links: Links) -> Iterator[tuple[str, list[str]]]:
    """Each parent with its variants, after any parents among those."""
    variants = defaultdict(list)
    for variant, parent in links:
        variants[parent].append(variant)
    return reversed(variants.items())


def _represent_parents(
    links: Links,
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


def _share_categories(links: Links, categories: dict[str, str]) -> None:
    without = {parent for _, parent in links if parent not in categories}
    for variant, parent in reversed(links):  # so the first variant has the last word
        if parent in without and variant in categories:
            categories[parent] = categories[variant]
    for variant, parent in links:
        if parent in categories:
            categories.setdefault(variant, categories[parent])


def _withdraw_parents(links: Links, reasons: dict[str, Reason]) -> None:
    """A parent with no variant to show takes the mildest of their reasons."""
    for parent, variants in _by_parent(links):
        if parent not in reasons and all(variant in reasons for variant in variants):
            theirs = [reasons[variant] for variant in variants]
            reasons[parent] = max(theirs, key=_STRONGEST_FIRST.index)
