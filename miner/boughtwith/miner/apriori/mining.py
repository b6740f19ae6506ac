"""From baskets to a rule table, and again after some have changed, with exactly the same result.

Each product keeps its own best rules (`per_product.py`), unless the thresholds ask for all rules
that reach one count (`search.py`, and `splicing.py` for changes).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from boughtwith.miner._runtime.arrays import Floats, Int32s, Int64s
from boughtwith.miner._runtime.memory import check_fits
from boughtwith.miner.apriori.bestsellers import Tallies
from boughtwith.miner.apriori.per_product import CLOSEST, Choice, ProductRows
from boughtwith.miner.apriori.recounting import Recount, Side
from boughtwith.miner.apriori.search import frequent_itemsets
from boughtwith.miner.apriori.sharding import DistributedBaskets
from boughtwith.miner.apriori.splicing import spliced_table
from boughtwith.miner.apriori.weighted_tally import NONE
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.baskets.customers import shared_ids
from boughtwith.miner.rule_table.recipe import Recipe
from boughtwith.miner.rule_table.rows import WORD
from boughtwith.miner.rule_table.table import RuleTable
from boughtwith.miner.rule_table.totals import Totals
from boughtwith.miner.rule_table.vocabulary import Vocabulary
from boughtwith.miner.thresholds import LOWEST_AUTOMATIC_COUNT, Thresholds


@dataclass(frozen=True)
class Mined:
    """A table, and what the next re-mine needs in order to count only the changes."""

    table: RuleTable
    min_counts: list[int]
    baskets: Baskets | DistributedBaskets
    times: Floats | None
    closest: Int32s = field(default_factory=lambda: np.empty((0, CLOSEST), np.int32))
    """Each item's closest partners, if each product has kept its own rules."""
    shared_ids: frozenset[int] = frozenset()
    tallies: Mapping[int, Tallies] = field(default_factory=dict)


def mine_all(
    baskets: Baskets | DistributedBaskets,
    times: Floats | None,
    recipe: Recipe,
    thresholds: Thresholds,
) -> Mined:
    if not thresholds.per_product:
        options = {name: value for name, value in vars(thresholds).items() if name != "per_product"}
        itemsets = frequent_itemsets(baskets, **options)
        table = RuleTable.from_itemsets(itemsets, recipe, times)
        return Mined(table, itemsets.min_counts, baskets, times)
    totals = Totals.of(baskets, times, recipe)
    vocabulary, everything = Vocabulary().updated(totals.ids), np.arange(len(totals.ids))
    recount = Recount(_choice(vocabulary, thresholds), recipe, shared_ids(baskets))
    found = recount.in_full(_with_rules(everything, totals), baskets, times)
    nothing = Mined(RuleTable.empty(), [], baskets, times, shared_ids=recount.shared_ids)
    return _with_rows(nothing, found, everything, totals, vocabulary, thresholds)


def mine_changes(
    before: Mined,
    baskets: Baskets,
    times: Floats,
    thresholds: Thresholds,
    *,
    came: Int64s,
    went: Int64s,
) -> Mined | None:
    """`came` has the positions of the new baskets, and `went` those of `before`'s that are gone.
    A basket whose customer has changed counts as both.

    Returns None if a shop-wide count may have moved, or too much has changed: use `mine_all` then.
    """
    assert isinstance(before.baskets, Baskets)
    old, new = Side(before.baskets, before.times, went), Side(baskets, times, came)
    changed = np.union1d(*(it.baskets.take(it.changed).items for it in (old, new))).astype(np.int64)
    recipe = before.table.totals.recipe
    if thresholds.per_product:
        if shared_ids(baskets) != before.shared_ids:
            return None
        totals = Totals.of(baskets, times, recipe)
        vocabulary = before.table.vocabulary.updated(totals.ids)
        recount = Recount(_choice(vocabulary, thresholds), recipe, before.shared_ids)
        found, tallies = recount.of_changes(_with_rules(changed, totals), old, new, before.tallies)
        for product in set(before.tallies).difference(changed.tolist()):
            tallies[product] = before.tallies[product]
        now = replace(before, baskets=baskets, times=times, tallies=tallies)
        return _with_rows(now, found, changed, totals, vocabulary, thresholds)

    # One more order of a customer's changes every weight in its items' rows.
    if baskets.customers is not None or before.baskets.customers is not None:
        return None
    # The budget has raised a count, and with fewer baskets a lower one might fit.
    if (
        not (thresholds.min_count or thresholds.min_support)
        and len(went)
        and before.min_counts[-1] > LOWEST_AUTOMATIC_COUNT
    ):
        return None
    totals = Totals.of(baskets, times, recipe)
    spliced = spliced_table(
        before.table, before.min_counts, baskets, times, totals, thresholds, changed
    )
    return Mined(*spliced, baskets, times) if spliced else None


def _choice(vocabulary: Vocabulary, thresholds: Thresholds) -> Choice:
    closest = CLOSEST if thresholds.max_length > 2 else 0
    return Choice(vocabulary.by_text, vocabulary.text_ranks(), closest)


def _with_rules(products: Int64s, totals: Totals) -> Int64s:
    """Those that are in enough baskets to have any."""
    return products[totals.item_counts[products] >= LOWEST_AUTOMATIC_COUNT]


def _with_rows(
    before: Mined,
    found: ProductRows,
    changed: Int64s,
    totals: Totals,
    vocabulary: Vocabulary,
    thresholds: Thresholds,
) -> Mined:
    """Replace the changed products' rows."""
    closest = np.full((len(totals.ids), CLOSEST), NONE, np.int32)
    closest[: len(before.closest)] = before.closest
    formerly = closest[changed]
    closest[changed], closest[found.products] = NONE, found.closest
    # A pair's row stays if an unchanged product has the other among its closest.
    one, other = np.repeat(changed, CLOSEST)[formerly.ravel() != NONE], formerly[formerly != NONE]
    is_gone = (closest[other] != one[:, None]).all(axis=1) | np.isin(other, changed)
    pairs = np.sort(np.column_stack([one, other])[is_gone], axis=1)
    gone = [
        np.insert(codes, 0, codes.shape[1], axis=1).ravel() for codes in (changed[:, None], pairs)
    ]

    table = before.table.replacing(
        totals, np.concatenate(gone).astype(WORD), found.words, found.rows
    )
    table.vocabulary = vocabulary
    size = 2 * WORD.itemsize * table.count_rules()
    check_fits(size, thresholds.memory_limit_mb, "the rule table", "lower the maximum length")
    min_counts = [LOWEST_AUTOMATIC_COUNT] * thresholds.max_length
    table = table.assessed(before.baskets.size_counts, min_counts)
    return replace(before, table=table, min_counts=min_counts, closest=closest)
