"""What the ranking kernel is told of a request, as one record: each argument slows the call."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from boughtwith.miner.ranking.request import Options, Pick
from boughtwith.miner.rule_table.recipe import PAIR_SIGNALS
from boughtwith.miner.rule_table.totals import Totals
from boughtwith.miner.thresholds import Number, exact, threshold_terms

Criteria = Any
"""A record of `FIELDS`. The kernel is passed an array that holds one."""

_FRACTION = np.int64, 2
FIELDS = np.dtype(
    [
        ("baskets", np.int64),
        ("shop_confidence", *_FRACTION),
        ("confidence", *_FRACTION),
        ("lift", *_FRACTION),
        ("chance_rate", float),  # Times count(X) and count(y): the baskets shared by chance.
        ("needed_surprise", float),  # What makes a pair significant.
        ("further_surprise", float),  # What each further item of a rule adds to that.
        ("pair_weights", float, (PAIR_SIGNALS, 2)),
        ("significant", bool),
        ("by_evidence", bool),
        ("sort_by_evidence", bool),
        ("has_caps", bool),
        ("rules_only", bool),
    ],
    align=True,
)


class CriteriaMaker:
    def __init__(
        self, totals: Totals, pick: Pick, min_confidence: Number, min_lift: Number
    ) -> None:
        self._totals, self._pick, self._min_lift = totals, pick, min_lift
        self._shop_confidence = _fraction("min_confidence", 1, min_confidence)
        # Each further item multiplies the number of rules that could have been tested.
        self._further_surprise = math.log(int(np.count_nonzero(totals.item_counts)) or 1)

    def for_options(self, options: Options) -> Any:
        baskets, chance = self._totals.basket_count, self._totals.chance
        by_evidence = self._pick == "evidence"
        record = (
            baskets,
            self._shop_confidence,
            _fraction("min_confidence", 1, options.min_confidence),
            _fraction("min_lift", math.inf, options.min_lift, self._min_lift),
            chance.crowding / max(1, baskets),
            chance.needed_surprise,
            self._further_surprise,
            self._totals.recipe.weights[:PAIR_SIGNALS],
            options.significant or (chance.is_noise and by_evidence),
            by_evidence,
            options.order == "evidence",
            options.max_per_category is not None,
            options.has_thresholds,
        )
        return np.array([record], FIELDS)


@lru_cache(typed=True)  # Exact fractions take longer to make than an answer.
def _fraction(name: str, at_most: float, *thresholds: Number) -> tuple[int, int]:
    """The numerator and denominator of the strictest."""
    return threshold_terms(max(exact(one, name, at_most) for one in thresholds))
