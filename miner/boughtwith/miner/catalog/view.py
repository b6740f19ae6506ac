"""The catalogue as ranking sees it: a group for each item code, by category and visibility."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from boughtwith.miner._runtime.arrays import Int32s
from boughtwith.miner._runtime.pausing import Pause, no_pause
from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import BLANK, Reason
from boughtwith.miner.rule_table.vocabulary import UNKNOWN, Vocabulary

NOT_SHOWN = {reason: group for group, reason in enumerate(get_args(Reason))}
"""The groups of the items that are never suggested."""
STOPPED = len(NOT_SHOWN)
"""A recommender moves the items that have stopped selling here."""
NO_CATEGORY = STOPPED + 1
FIRST_CATEGORY = NO_CATEGORY + 1


@dataclass(frozen=True, eq=False)
class CatalogView:
    catalog: Catalog = field(default_factory=Catalog)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    groups: Int32s = field(default_factory=lambda: np.empty(0, np.int32))
    categories: dict[str, int] = field(default_factory=dict)
    """Each category's group."""
    with_pins: frozenset[str] = frozenset()

    @classmethod
    def without_catalog(cls, vocabulary: Vocabulary) -> "CatalogView":
        return cls()._with(vocabulary, Catalog(), set())

    @property
    def group_count(self) -> int:
        return FIRST_CATEGORY + len(self.categories)

    def updated(
        self, catalog: Catalog, vocabulary: Vocabulary, pause: Pause = no_pause
    ) -> "CatalogView":
        """Looks only at the items that have changed, where that is known."""
        ids = vocabulary.ids
        if (affected := catalog.affected_since(self.catalog)) is None:
            return CatalogView(catalog)._with(vocabulary, catalog, _mentioned(catalog).union(ids))
        ours = self.vocabulary.codes_of(ids, pause)
        affected.update(ids[code] for code in np.flatnonzero(ours == UNKNOWN).tolist())
        recoded = replace(self, groups=np.append(self.groups, NO_CATEGORY)[ours])
        return recoded._with(vocabulary, catalog, affected)

    def group_of(self, item: str, pinned: bool = False) -> int:
        if reason := self.catalog.why_not_shown(item, pinned):
            return NOT_SHOWN[reason]
        category = self.catalog.category_of(item)
        return self.categories[category] if category else NO_CATEGORY

    def unconfirmed(self, marked: NDArray[np.bool_]) -> dict[str, int]:
        """The code of each marked item that is shown, unless the catalogue calls it available."""
        codes = np.flatnonzero(marked & (self.groups >= NO_CATEGORY)).tolist()
        ids = self.vocabulary.ids
        confirmed = self.catalog.is_confirmed_available
        return {ids[code]: code for code in codes if not confirmed(ids[code])}

    def groups_of(self, categories: Iterable[str]) -> set[int]:
        return {self.categories[name] for name in categories if name in self.categories}

    def with_products(self, items: list[str]) -> list[str]:
        """Variants stay too: until the next re-mine, the rules may know only them."""
        return items + list(map(self.catalog.product_of, items)) if self.catalog.mined_as else items

    def with_families(self, items: list[str]) -> list[str]:
        """Each item's product and all its variants, which older rules may still know."""
        if not self.catalog.mined_as:
            return items
        products = set(map(self.catalog.product_of, items))
        return [member for product in products for member in self.catalog.family_of(product)]

    def never_with(self, items: list[str]) -> list[str]:
        """The whole families on both sides of the items' `never_with` links."""
        products = set(map(self.catalog.product_of, items))
        links = (link for product in products for link in self.catalog.never_with(product))
        return self.with_families([side for link in links for side in link])

    def _with(self, vocabulary: Vocabulary, catalog: Catalog, items: set[str]) -> "CatalogView":
        groups = np.full(len(vocabulary.ids), NO_CATEGORY, np.int32)
        groups[: len(self.groups)] = self.groups
        pinning = (item for item in items if catalog.entries.get(item, BLANK).pins)
        with_pins = self.with_pins.difference(items).union(pinning)
        view = CatalogView(catalog, vocabulary, groups, self.categories.copy(), with_pins)
        for item in items:
            if category := catalog.category_of(item):
                view.categories.setdefault(category, view.group_count)
            if (code := vocabulary.codes.get(item)) is not None:
                groups[code] = view.group_of(item)
        return view


def _mentioned(catalog: Catalog) -> set[str]:
    """A parent needs no entry of its own."""
    parents: Iterable[str] = filter(None, (entry.parent for entry in catalog.entries.values()))
    return {*catalog.entries, *parents}
