"""The products that may be variants of one another, among those that nobody has judged yet."""

import threading
from collections.abc import Iterator
from itertools import compress, islice

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import BLANK
from boughtwith.miner.catalog.likely_variants import Group, likely_variants
from boughtwith.miner.ranking import Recommender
from boughtwith.service.domain import limits
from boughtwith.service.recommend.doubts import is_known


class VariantFinder:
    """Comparing names is slow, so it is done again only if the sold items or their names differ."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._names: dict[str, str | None] = {}
        self._groups: list[Group] = []

    def page(self, recommender: Recommender, offset: int, limit: int) -> tuple[int, list[Group]]:
        """How many there are, and some, bestsellers first. Each `stem` is free for a parent."""
        catalog, totals = recommender.view.catalog, recommender.table.totals
        counts = totals.item_counts.tolist()
        sales = dict(compress(zip(totals.ids, counts, strict=True), counts))
        groups = [
            Group(stem, name, items)
            for stem, name, alike in self._alike({item: catalog.name_of(item) for item in sales})
            if len(items := [item for item in alike if _is_unjudged(catalog, item)]) > 1
        ]
        groups.sort(key=lambda group: (-sum(map(sales.__getitem__, group.items)), group.items))
        start = min(offset, len(groups))
        return len(groups), list(islice(_with_parents(recommender, groups), start, start + limit))

    def _alike(self, names: dict[str, str | None]) -> list[Group]:
        with self._lock:
            if names != self._names:
                self._groups, self._names = likely_variants(names), names
            return self._groups


def _is_unjudged(catalog: Catalog, item: str) -> bool:
    return (
        not catalog.entries.get(item, BLANK).standalone
        and catalog.family_of(item) == [item]
        and catalog.is_shown(item)
    )


def _with_parents(recommender: Recommender, groups: list[Group]) -> Iterator[Group]:
    taken = set()
    for group in groups:
        parent = stem = group.stem[: limits.ID_LENGTH // 2].strip()
        number = 1
        while not parent or parent in taken or is_known(recommender, parent):
            number += 1
            parent = f"{stem}-{number}"
        taken.add(parent)
        yield group._replace(stem=parent)
