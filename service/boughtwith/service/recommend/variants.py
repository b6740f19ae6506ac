"""The products that may be variants of one another, among those that nobody has judged yet."""

import threading
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import polars as pl

from boughtwith.miner.catalog.likely_variants import likely_variants
from boughtwith.miner.catalog.view import NO_CATEGORY
from boughtwith.miner.ranking import Recommender
from boughtwith.service.domain import limits
from boughtwith.service.recommend.doubts import is_known


class Group(NamedTuple):
    parent: str
    """An id that is still free."""
    name: str | None
    items: list[str]


class VariantFinder:
    """Comparing names is slow, so it is done again only if the sold items or their names differ."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._names = self._members = pl.DataFrame()

    def page(
        self, recommender: Recommender, rows: pl.DataFrame, offset: int, limit: int
    ) -> tuple[int, list[Group]]:
        """How many groups the `ItemRows` have, and some, bestsellers first."""
        sold = rows.filter(pl.col("baskets") > 0).sort("code")
        is_shown = pl.Series(recommender.view.groups >= NO_CATEGORY).gather(sold["code"])
        unjudged = sold.filter(is_shown, "unjudged").select("item", "baskets")
        members = self._alike(sold.select("item", "name"))
        members = members.join(unjudged, "item", maintain_order="left")
        groups = members.group_by("group").agg(pl.first("stem", "name"), "item", pl.sum("baskets"))
        groups = groups.filter(pl.col("item").list.len() > 1)
        groups = groups.sort(-pl.col("baskets"), pl.col("item").list.first())
        start = min(offset, len(groups))
        found = _with_parents(recommender, groups.select("stem", "name", "item").iter_rows())
        return len(groups), list(islice(found, start, start + limit))

    def _alike(self, names: pl.DataFrame) -> pl.DataFrame:
        """A row for each `item` that is in a `group`."""
        with self._lock:
            if not names.equals(self._names):
                groups = likely_variants(names).with_row_index("group").rename({"items": "item"})
                self._members, self._names = groups.explode("item", empty_as_null=False), names
            return self._members


def _with_parents(
    recommender: Recommender, groups: Iterable[tuple[str, str | None, list[str]]]
) -> Iterator[Group]:
    taken = set()
    for shared, name, items in groups:
        parent = stem = shared[: limits.ID_LENGTH // 2].strip()
        number = 1
        while not parent or parent in taken or is_known(recommender, parent):
            number += 1
            parent = f"{stem}-{number}"
        taken.add(parent)
        yield Group(parent, name, items)
