"""Move forward through a shop's newest baskets, and see how well each method foresees them."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import compress, product

import numpy as np

from boughtwith.miner._runtime.arrays import Floats, Int32s
from boughtwith.miner.apriori.mining import mine_all
from boughtwith.miner.apriori.search import frequent_itemsets
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.baskets.recode import LEFT_OUT, recode
from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.view import NO_CATEGORY, CatalogView
from boughtwith.miner.errors import InputError
from boughtwith.miner.evaluation.histories import histories
from boughtwith.miner.evaluation.measures import Measures
from boughtwith.miner.evaluation.methods import (
    LIMIT,
    SHORT_LIMIT,
    bestsellers,
    highest_confidence,
    served,
    served_to,
)
from boughtwith.miner.evaluation.periods import Period, first_held_out, held_out, periods
from boughtwith.miner.evaluation.trials import Trials
from boughtwith.miner.evaluation.tuning import Tuning, tune
from boughtwith.miner.ranking import Recommender, RuleTable
from boughtwith.miner.ranking.request import Options
from boughtwith.miner.rule_table.vocabulary import Vocabulary
from boughtwith.miner.rule_table.weights import times_or_positions
from boughtwith.miner.thresholds import Thresholds

TRIALS = 20_000
PERIODS = 10
_LEAST_BASKETS = 10
_LIMITS = LIMIT, SHORT_LIMIT


@dataclass(frozen=True)
class Returning:
    """The trials of customers who had ordered before, answered without and with their history."""

    trials: int
    anonymous: Measures
    known: Measures


@dataclass(frozen=True)
class Evaluation:
    training_baskets: int
    test_baskets: int
    """Those that trials were drawn from."""
    trials: int
    looks_like_noise: bool
    """If so, the default suggests only what stands out from chance."""
    tuning: Tuning
    methods: dict[str, Measures]
    returning_customers: Returning | None = None
    """None if the baskets name too few."""


def evaluate(
    baskets: Baskets, times: Floats | None = None, catalog: Catalog | None = None
) -> Evaluation:
    """Back-test on baskets that come oldest first, with the service's default settings.

    What the catalogue keeps from being shown is neither suggested nor hidden in a trial.
    """
    times, first = times_or_positions(times, len(baskets)), first_held_out(len(baskets))
    view = CatalogView().updated(catalog or Catalog(), Vocabulary().updated(baskets.ids))
    trials = draw_trials(baskets, view)
    if trials.basket_count < _LEAST_BASKETS:
        raise InputError(
            f"too few orders to evaluate: the newest fifth has {trials.basket_count} "
            f"with two items or more, and needs {_LEAST_BASKETS}"
        )
    tuning = tune(baskets.take(np.arange(first)), times[:first])
    answers: defaultdict[tuple[str, int], list[list[int]]] = defaultdict(list)
    known: defaultdict[int, list[list[int]]] = defaultdict(list)
    is_returning: list[bool] = []
    is_shown = shown_codes(view) != LEFT_OUT
    for period in periods(baskets, times, trials, PERIODS):
        default = default_recommender(period, tuning, view)
        textbook = RuleTable.from_itemsets(frequent_itemsets(period.earlier))
        methods = {
            "default": served(default),
            "order=evidence": served(default, Options(order="evidence")),
            "PICK=lift": served(Recommender(textbook, pick="lift", view=view)),
            "highest confidence": highest_confidence(textbook, is_shown),
            "bestsellers": bestsellers(period.earlier, is_shown),
        }
        carts = period.trials.carts()
        for name, method in methods.items():
            long = list(map(method, carts))
            answers[name, LIMIT] += long
            # The default picks by evidence but orders by lift. The others show their best first.
            answers[name, SHORT_LIMIT] += [
                method(cart, SHORT_LIMIT) if name == "default" else answer[:SHORT_LIMIT]
                for cart, answer in zip(carts, long, strict=True)
            ]
        pasts = histories(baskets, times, period.trials)
        is_returning += map(bool, pasts)
        for (past, cart), limit in product(
            compress(zip(pasts, carts, strict=True), pasts), _LIMITS
        ):
            known[limit].append(served_to(default, past, cart, limit))

    sold = int(np.count_nonzero(period.earlier.item_counts))
    measures = {
        name: Measures.of(answers[name, LIMIT], answers[name, SHORT_LIMIT], trials, sold)
        for name in methods
    }
    returning, theirs = None, trials.only(np.array(is_returning))
    if theirs.basket_count >= _LEAST_BASKETS:
        long, short = (list(compress(answers["default", limit], is_returning)) for limit in _LIMITS)
        returning = Returning(
            len(theirs),
            Measures.of(long, short, theirs, sold),
            Measures.of(known[LIMIT], known[SHORT_LIMIT], theirs, sold),
        )
    is_noise = bool(default.table.totals.chance.is_noise)
    return Evaluation(
        first, trials.basket_count, len(trials), is_noise, tuning, measures, returning
    )


def draw_trials(baskets: Baskets, view: CatalogView) -> Trials:
    """From the held-out baskets, without the items that are never shown."""
    later, kept = recode(held_out(baskets), shown_codes(view))
    trials = Trials.draw(later, TRIALS)
    return replace(trials, sources=kept[trials.sources])


def shown_codes(view: CatalogView) -> Int32s:
    codes = np.arange(len(view.groups), dtype=np.int32)
    return np.where(view.groups >= NO_CATEGORY, codes, LEFT_OUT)


def default_recommender(period: Period, tuning: Tuning, view: CatalogView) -> Recommender:
    recipe = tuning.recipe.anchored(period.earlier_times)
    mined = mine_all(period.earlier, period.earlier_times, recipe, Thresholds(per_product=True))
    return Recommender(mined.table, view=view)
