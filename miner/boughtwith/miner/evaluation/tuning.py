"""Fit the picker's weights to a shop, and keep them only if they do better on its newest orders."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Floats, Int64s
from boughtwith.miner.apriori.mining import mine_all
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.baskets.customers import thinned
from boughtwith.miner.evaluation.histories import histories, of_returning_customers
from boughtwith.miner.evaluation.history_tuning import OwnChoice, fit_history_weights, own_choices
from boughtwith.miner.evaluation.methods import served, served_to
from boughtwith.miner.evaluation.newton import PULL_TO_DEFAULTS, likeliest
from boughtwith.miner.evaluation.periods import Period, held_out, periods
from boughtwith.miner.evaluation.trials import Trials
from boughtwith.miner.ranking import Options, Recipe, Recommender, RuleTable
from boughtwith.miner.ranking.history import History
from boughtwith.miner.ranking.scoring import Signals, candidates, item_signals
from boughtwith.miner.rule_table.habits import learn_habits
from boughtwith.miner.rule_table.recipe import Weights
from boughtwith.miner.rule_table.weights import times_or_positions
from boughtwith.miner.thresholds import Thresholds

_TRIALS = 9_000
_PERIODS, _TEST_PERIODS = 9, 3
"""The weights are fitted to the earlier periods, and tried on the last few."""
_LEAST_BASKETS = 500
"""Of those held out, with two items or more."""
_LEAST_RETURNING = 200
"""Of those, from customers with an earlier order."""
_MOST_LINES, _MOST_PAIRS = 1_000_000, 100_000_000
"""A larger window is thinned evenly, which bounds the time taken."""
_RIVALS = 100
"""A trial's hidden item is compared with this many of the candidates that lead by default."""
_NEWTON_STEPS = 6
_STANDARD_ERRORS = 1.5
"""By so much new weights must win, or luck would often let worse ones in."""


@dataclass(frozen=True)
class Tuning:
    recipe: Recipe
    """Anchored to the times of all the baskets."""
    hit_rate: float | None
    """On the held-out baskets, with pair rules. None if there were too few to tell."""
    default_hit_rate: float | None
    trials: int


class Choice(NamedTuple):
    """One trial as the model sees it."""

    signals: Signals
    """A row for each candidate, with each signal alone and then times ln(cart size)."""
    bought: int


def tune(baskets: Baskets, times: Floats | None) -> Tuning:
    """The recipe for these baskets, which come oldest first. Build with the same kind of times."""
    times = times_or_positions(times, len(baskets))
    default = Recipe().anchored(times)
    pairs = np.square(np.diff(baskets.offsets)).sum()
    stride = math.ceil(max(1, len(baskets.items) / _MOST_LINES, pairs / _MOST_PAIRS))
    kept = thinned(baskets, stride)
    baskets, times = baskets.take(kept), times[kept]
    trials = Trials.draw(held_out(baskets), _TRIALS)
    if trials.basket_count < _LEAST_BASKETS:
        return Tuning(default, None, None, 0)
    tuning = _tune_for_carts(baskets, times, trials, default)
    return replace(tuning, recipe=_tune_for_customers(baskets, times, trials, tuning.recipe))


def _tune_for_carts(baskets: Baskets, times: Floats, trials: Trials, default: Recipe) -> Tuning:
    steps = periods(baskets, times, trials, _PERIODS)
    choices = [
        one for period in islice(steps, _PERIODS - _TEST_PERIODS) for one in choices_in(period)
    ]
    fitted = fit_weights(choices)
    if not (tested := [_scores(period, default.weights, fitted) for period in steps]):
        return Tuning(default, None, None, 0)
    usual, scores = np.hstack(tested)
    usual_rate, rate = float(np.mean(usual > 0)), float(np.mean(scores > 0))
    # In a small catalogue every answer is a hit, and only the places tell the weights apart.
    gain, error = trials.mean_and_error(scores - usual)
    if rate < usual_rate or not gain > _STANDARD_ERRORS * error:
        return Tuning(default, usual_rate, usual_rate, len(usual))
    return Tuning(replace(default, weights=fitted), rate, usual_rate, len(usual))


def _tune_for_customers(baskets: Baskets, times: Floats, trials: Trials, recipe: Recipe) -> Recipe:
    habits = learn_habits(baskets, baskets.item_counts.astype(np.int32))
    trials = of_returning_customers(baskets, times, trials)
    if not (habits and habits.strength) or trials.basket_count < _LEAST_RETURNING:
        return recipe
    steps, choices = list(periods(baskets, times, trials, _PERIODS)), list[OwnChoice]()
    for period in steps[:-_TEST_PERIODS]:
        recommender = Recommender(pair_rules(period, recipe))
        choices += own_choices(recommender, period.trials, histories(baskets, times, period.trials))
    fitted = replace(recipe, history_weights=fit_history_weights(choices))

    usual, hits = np.hstack(
        [
            _hits(period, histories(baskets, times, period.trials), recipe, fitted)
            for period in steps[-_TEST_PERIODS:]
        ]
    )
    # These defaults come from one shop, so another's own weights need only do better.
    return fitted if hits.sum() > usual.sum() else recipe


def choices_in(period: Period) -> list[Choice]:
    """The trials whose hidden item is among the leading candidates."""
    recommender, choices = Recommender(table := pair_rules(period, Recipe())), []
    of_items, weights = item_signals(table), np.array(Recipe().weights).ravel("F")
    ids, places = table.vocabulary.ids, np.zeros(len(table.totals.ids), np.int64)
    for cart, hidden in zip(period.trials.carts(), period.trials.hidden, strict=True):
        rows = recommender.matching_rows([ids[code] for code in cart])
        items, of_pairs, cart_term = candidates(table.words, rows, np.array(cart), places)
        if hidden in items:
            signals = np.vstack([of_pairs, of_items[:, items]]).T
            signals = np.hstack([signals, signals * np.float32(cart_term)])
            leading = np.lexsort((recommender.text_ranks[items], -(signals * weights).sum(axis=1)))[
                :_RIVALS
            ]
            choices += [
                Choice(signals[leading], int(at)) for at in np.flatnonzero(items[leading] == hidden)
            ]
    return choices


def fit_weights(choices: list[Choice], pull: float = PULL_TO_DEFAULTS) -> Weights:
    """A softmax over each trial's candidates, by Newton's method, pulled towards the defaults."""
    if not choices:
        return Recipe().weights
    signals = np.vstack([choice.signals for choice in choices], dtype=float)
    sizes = np.array([len(choice.signals) for choice in choices])
    starts: Int64s = sizes.cumsum() - sizes
    bought = starts + np.array([choice.bought for choice in choices], np.int64)

    def chances(weights: Floats) -> Floats:
        scores = signals @ weights
        odds = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
        return np.asarray(odds / np.add.reduceat(odds, starts).repeat(sizes))

    def surprise(weights: Floats) -> float:
        return float(-np.log(chances(weights)[bought] + 1e-300).sum())

    def derivatives(weights: Floats) -> tuple[Floats, Floats]:
        weighted = signals * chances(weights)[:, None]
        expected = np.add.reduceat(weighted, starts)
        slope = (expected - signals[bought]).sum(axis=0)
        return slope, weighted.T @ signals - expected.T @ expected

    defaults = np.array(Recipe().weights).ravel("F")
    weights = likeliest(surprise, derivatives, defaults, pull, _NEWTON_STEPS)
    return tuple(zip(*weights.reshape(2, -1).tolist(), strict=True))


def pair_rules(period: Period, recipe: Recipe) -> RuleTable:
    recipe = recipe.anchored(period.earlier_times)
    thresholds = Thresholds(max_length=2, per_product=True)
    return mine_all(period.earlier, period.earlier_times, recipe, thresholds).table


def _scores(period: Period, *weights: Weights) -> Floats:
    """A row for each set of weights: 1 / the place of each trial's hidden item, or 0 for a miss."""
    table, carts, places = pair_rules(period, Recipe()), period.trials.carts(), []
    for one in weights:
        totals = replace(table.totals, recipe=replace(table.totals.recipe, weights=one))
        method = served(Recommender(table.with_totals(totals)), Options(order="evidence"))
        places.append(period.trials.places(map(method, carts)))
    return np.asarray(np.sign(places) / np.maximum(places, 1))


def _hits(period: Period, known: list[History], *recipes: Recipe) -> Floats:
    """A row for each recipe: whether each trial's customer was shown the hidden item."""
    table, carts, places = pair_rules(period, recipes[0]), period.trials.carts(), []
    for recipe in recipes:
        totals = replace(table.totals, recipe=recipe.anchored(period.earlier_times))
        method = partial(served_to, Recommender(table.with_totals(totals)))
        places.append(period.trials.places(map(method, known, carts)))
    return np.asarray(np.sign(places), float)
