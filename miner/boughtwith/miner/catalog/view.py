"""The catalogue as ranking sees it: what holds for each item code, as arrays.

Versions may come several times a second, so none may have to look at every item's entry.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from boughtwith.miner._runtime.arrays import Bools, Floats, Int32s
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
    """By category and visibility."""
    boosts: Floats = field(default_factory=lambda: np.empty(0))
    """The item's own, or 1."""
    margins: Floats = field(default_factory=lambda: np.empty(0))
    """NaN where it is unknown."""
    confirmed: Bools = field(default_factory=lambda: np.empty(0, np.bool_))
    """The catalogue says outright that it is available."""
    is_variant: Bools = field(default_factory=lambda: np.empty(0, np.bool_))
    categories: dict[str, int] = field(default_factory=dict)
    """Each category's group."""
    with_pins: frozenset[str] = frozenset()

    @classmethod
    def without_catalog(cls, vocabulary: Vocabulary) -> "CatalogView":
        return cls._afresh(vocabulary, Catalog(), set())

    @property
    def group_count(self) -> int:
        return FIRST_CATEGORY + len(self.categories)

    def updated(
        self, catalog: Catalog, vocabulary: Vocabulary, pause: Pause = no_pause
    ) -> "CatalogView":
        """Looks only at the items that have changed, where that is known."""
        ids = vocabulary.ids
        if (affected := catalog.affected_since(self.catalog)) is None:
            return self._afresh(vocabulary, catalog, _mentioned(catalog).union(ids))
        ours = self.vocabulary.codes_of(ids, pause)
        affected.update(ids[code] for code in np.flatnonzero(ours == UNKNOWN).tolist())
        return self._with(vocabulary, ours, catalog, affected, pause)

    def group_of(self, item: str, pinned: bool = False) -> int:
        if reason := self.catalog.why_not_shown(item, pinned):
            return NOT_SHOWN[reason]
        category = self.catalog.category_of(item)
        return self.categories[category] if category else NO_CATEGORY

    def unconfirmed(self, marked: Bools) -> dict[str, int]:
        """The code of each marked item that is shown, unless the catalogue calls it available."""
        codes = np.flatnonzero(marked & (self.groups >= NO_CATEGORY) & ~self.confirmed).tolist()
        ids = self.vocabulary.ids
        return {ids[code]: code for code in codes}

    def groups_of(self, categories: Iterable[str]) -> set[int]:
        return {self.categories[name] for name in categories if name in self.categories}

    def with_products(self, items: list[str]) -> list[str]:
        """Variants stay too: until the next re-mine, the rules may know only them."""
        return items + list(map(self.catalog.product_of, items)) if self.catalog.mined_as else items

    def products_of(self, items: list[str]) -> list[str]:
        return list(map(self.catalog.product_of, items)) if self.catalog.mined_as else items

    def variants_among(self, marked: Bools) -> dict[str, list[int]]:
        """For each product, the codes of its marked variants."""
        found: dict[str, list[int]] = {}
        for code in np.flatnonzero(marked & self.is_variant).tolist():
            found.setdefault(self.catalog.product_of(self.vocabulary.ids[code]), []).append(code)
        return found

    def never_with(self, items: list[str]) -> list[str]:
        """The products on both sides of the items' `never_with` links."""
        products = set(map(self.catalog.product_of, items))
        links = (link for product in products for link in self.catalog.never_with(product))
        return self.products_of([side for link in links for side in link])

    @classmethod
    def _afresh(cls, vocabulary: Vocabulary, catalog: Catalog, items: set[str]) -> "CatalogView":
        unknown = np.full(len(vocabulary.ids), UNKNOWN, np.int32)
        return cls()._with(vocabulary, unknown, catalog, items, no_pause)

    def _with(
        self, vocabulary: Vocabulary, ours: Int32s, catalog: Catalog, items: set[str], pause: Pause
    ) -> "CatalogView":
        """`ours` has each item's code here. `UNKNOWN`, which is -1, gets the blank at the end."""

        def carried(values: NDArray[Any], blank: float) -> NDArray[Any]:
            pause()
            return np.append(values, values.dtype.type(blank)).take(ours)

        pinning = (item for item in items if catalog.entries.get(item, BLANK).pins)
        view = CatalogView(
            catalog,
            vocabulary,
            groups=carried(self.groups, NO_CATEGORY),
            boosts=carried(self.boosts, 1),
            margins=carried(self.margins, np.nan),
            confirmed=carried(self.confirmed, False),
            is_variant=carried(self.is_variant, False),
            categories=self.categories.copy(),
            with_pins=self.with_pins.difference(items).union(pinning),
        )
        for item in items:
            if (category := catalog.category_of(item)) and category not in view.categories:
                view.categories[category] = view.group_count
            if (code := vocabulary.codes.get(item)) is not None:
                view.groups[code] = view.group_of(item)
                view.boosts[code] = catalog.boosts.get(item, 1)
                view.margins[code] = catalog.margins.get(item, np.nan)
                view.confirmed[code] = catalog.is_confirmed_available(item)
                view.is_variant[code] = catalog.product_of(item) != item
        return view


def _mentioned(catalog: Catalog) -> set[str]:
    """A parent needs no entry of its own."""
    parents: Iterable[str] = filter(None, (entry.parent for entry in catalog.entries.values()))
    return {*catalog.entries, *parents}
