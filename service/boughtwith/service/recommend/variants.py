"""The products that may be variants of one another, among those that nobody has judged yet."""

from itertools import compress

from boughtwith.miner.catalog.entry import BLANK
from boughtwith.miner.catalog.likely_variants import Group, likely_variants
from boughtwith.miner.ranking import Recommender
from boughtwith.service.domain import limits
from boughtwith.service.recommend.doubts import is_known


def groups_to_review(recommender: Recommender) -> list[Group]:
    """Bestsellers first. Each `stem` is an id that is free for the group's parent."""
    catalog, totals = recommender.view.catalog, recommender.table.totals
    counts = totals.item_counts.tolist()
    sales = dict(compress(zip(totals.ids, counts, strict=True), counts))
    names = {
        item: catalog.name_of(item)
        for item in sales
        if catalog.family_of(item) == [item]
        and not catalog.entries.get(item, BLANK).standalone
        and catalog.is_shown(item)
    }
    groups = likely_variants(names)
    groups.sort(key=lambda group: (-sum(map(sales.__getitem__, group.items)), group.items))
    parents: dict[str, Group] = {}
    for group in groups:
        parent = stem = group.stem[: limits.ID_LENGTH // 2].strip()
        number = 1
        while not parent or parent in parents or is_known(recommender, parent):
            number += 1
            parent = f"{stem}-{number}"
        parents[parent] = group._replace(stem=parent)
    return list(parents.values())
