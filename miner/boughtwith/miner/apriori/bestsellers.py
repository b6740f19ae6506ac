"""Running tallies of the bestsellers, so that a new order costs no pass over all their baskets.

Nearly every order holds a bestseller. Its tallies are kept from one re-mine to the next, and only
the baskets that came and went are added and taken away. The rows are exactly those of a full count.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Int64s
from boughtwith.miner.apriori.per_product import CLOSEST, Choice, ProductRows, row_of
from boughtwith.miner.apriori.weighted_tally import (
    BUYERS,
    COUNT,
    HIGHEST_NEEDED_COUNT,
    ITEM,
    NONE,
    Tallier,
    needed_count,
)

_MOST_BESTSELLERS = 300
_LEAST_BASKETS = 2_000
"""Fewer are counted again as quickly as a tally is updated."""
_SLACK = 5
"""Most items in a bestseller's baskets are rare. Those over this many buyers short of a rule are
left out of its tally, which is made anew if one of them may have caught up."""


class RunningTally(NamedTuple):
    lines: Int64s
    unlisted_buyers: int
    """The most buyers that an item without a line had when the baskets were counted."""
    gained: Counter[int]
    """The buyers that each such item has gained since."""


Tallies = Mapping[int, RunningTally]
"""One product's: under NONE its own, and under each closest partner that of the two together."""


def bestsellers(item_counts: Int64s) -> frozenset[int]:
    common = np.flatnonzero(item_counts >= _LEAST_BASKETS)
    return frozenset(common[item_counts[common].argsort()[-_MOST_BESTSELLERS:]].tolist())


def counted(product: int, shop: Tallier, choice: Choice) -> tuple[Tallies, ProductRows]:
    """A product's tallies and rows, from all the baskets that hold it."""

    def tally_with(partner: int) -> RunningTally:
        lines = shop.tally(_antecedent(product, partner), _SLACK)
        return RunningTally(lines, max(0, needed_count(lines[0, BUYERS]) - _SLACK - 1), Counter())

    return _tallies_and_rows(product, tally_with, choice)


def updated(
    product: int, before: Tallies, came: Tallier, went: Tallier, choice: Choice
) -> tuple[Tallies, ProductRows] | None:
    """`came` and `went` hold all the baskets, now and before, of each buyer who has a change.

    Returns None if the product must be counted again.
    """

    def tally_with(partner: int) -> RunningTally:
        antecedent, tally = _antecedent(product, partner), before[partner]
        for shop, sign in ((came, 1), (went, -1)):
            tally = _plus(tally, shop.tally(antecedent, HIGHEST_NEEDED_COUNT), sign)
        most_unlisted = tally.unlisted_buyers + max([0, *tally.gained.values()])
        if most_unlisted >= needed_count(tally.lines[0, BUYERS]):
            raise LookupError("an item without a line may have earned a rule")
        return tally

    try:
        return _tallies_and_rows(product, tally_with, choice)
    except LookupError:  # So does a new closest partner, which has no tally.
        return None


def _antecedent(product: int, partner: int) -> list[int]:
    return [product] if partner == NONE else [product, partner]


def _plus(tally: RunningTally, change: Int64s, sign: int) -> RunningTally:
    if not change[0, COUNT]:
        return tally
    lines, gained = tally.lines.copy(), tally.gained.copy()
    at = lines[:, ITEM].searchsorted(change[:, ITEM]).clip(max=len(lines) - 1)
    is_listed = lines[at, ITEM] == change[:, ITEM]
    lines[at[is_listed], COUNT:] += sign * change[is_listed, COUNT:]
    for item, buyers in change[~is_listed][:, [ITEM, BUYERS]].tolist():
        gained[item] += sign * buyers
    return tally._replace(lines=lines, gained=gained)


def _tallies_and_rows(
    product: int, tally_with: Callable[[int], RunningTally], choice: Choice
) -> tuple[Tallies, ProductRows]:
    tallies = {NONE: tally_with(NONE)}
    own_row, partners = row_of(tallies[NONE].lines, product, NONE, choice)
    rows = [own_row]
    for partner in partners.tolist():
        tallies[partner] = tally_with(partner)
        rows.append(row_of(tallies[partner].lines, product, partner, choice)[0])
    closest = np.full((1, CLOSEST), NONE, np.int32)
    closest[0, : len(partners)] = partners
    sizes = np.array([len(row) for row in rows if len(row)], np.int64)
    found = ProductRows(np.array([product]), closest, np.concatenate(rows), sizes.cumsum() - sizes)
    return tallies, found
