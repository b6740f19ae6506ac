"""Boosts by product, category and margin. They multiply, and add their logarithm to a score.

A score is the logarithm of an item's chance to be bought, so a boost of 2 picks it as if it were
twice as likely. The figures and the order by lift know nothing of boosts.
"""

import numpy as np

from boughtwith.miner._runtime.arrays import Floats, Int32s
from boughtwith.miner.catalog.entry import LEAST_BOOST, MOST_BOOST, subject_of
from boughtwith.miner.catalog.view import CatalogView

NO_BOOSTS: Floats = np.empty(0)


def log_boosts(view: CatalogView, item_counts: Int32s) -> Floats:
    """One for each item code, or `NO_BOOSTS`."""
    catalog, of_categories = view.catalog, category_boosts(view)
    if not (catalog.boosts or of_categories or catalog.shop.margin_boost):
        return NO_BOOSTS
    by_group = np.ones(view.group_count)
    for name in of_categories.keys() & view.categories.keys():
        by_group[view.categories[name]] = of_categories[name]
    boosts = by_group[view.groups] * view.boosts
    if power := catalog.shop.margin_boost:
        boosts *= _relative_margins(view, item_counts) ** power
    return np.log(boosts)


def category_boosts(view: CatalogView) -> dict[str, float]:
    settings = sorted(view.catalog.settings.items())
    return {subject_of(key)[1]: entry.boost for key, entry in settings if entry.boost}


def _relative_margins(view: CatalogView, item_counts: Int32s) -> Floats:
    """Against the median of the products that sell at a profit. An unknown one counts as that."""
    margins = view.margins
    profits = margins[(margins > 0) & (item_counts > 0)]
    median = np.median(profits) if len(profits) else 1
    relative: Floats = np.nan_to_num(margins / median, nan=1)
    return relative.clip(LEAST_BOOST, MOST_BOOST)
