"""Fit the weights of a customer's own items, given those of the cart."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Floats
from boughtwith.miner.evaluation.newton import PULL_TO_DEFAULTS, likeliest
from boughtwith.miner.evaluation.trials import Trials
from boughtwith.miner.ranking import Options, Recipe, Recommender
from boughtwith.miner.ranking.history import History
from boughtwith.miner.ranking.history_scoring import log_total, own_items
from boughtwith.miner.ranking.scoring import Signals, candidates, item_scores, score

_STEPS = 12


class OwnChoice(NamedTuple):
    """One trial of a returning customer, as the model sees it."""

    signals: Signals
    """A row for each of their items."""
    log_strengths: Floats
    is_bought: Floats
    by_cart: float
    """The chance that the cart alone gave the item that was bought."""


def own_choices(
    recommender: Recommender, trials: Trials, histories: list[History]
) -> Iterator[OwnChoice]:
    """The trials whose hidden item is a candidate, by the cart or by the history."""
    table, regulars = recommender.table, recommender.regulars
    assert regulars
    [criteria], of_items = recommender.criteria.for_options(Options()), item_scores(table)
    ids, places = table.vocabulary.ids, np.zeros(len(table.totals.ids), np.int64)
    habits = regulars.facts, regulars.strength
    for codes, hidden, history in zip(trials.carts(), trials.hidden, histories, strict=True):
        if not history:
            continue
        cart, coded = np.array(codes), regulars.coded(history)
        barred = np.array(codes + recommender.known(regulars.one_offs_in(coded)))
        rows = recommender.matching_rows([ids[code] for code in codes])
        found, of_pairs, cart_term = candidates(table.words, rows, barred, places)
        scores = score(found, of_pairs, cart_term, criteria["pair_weights"], of_items)
        scores -= log_total(scores)
        own, _, signals, strengths = own_items(*coded, cart, barred, found, scores, *habits, places)
        by_cart = float(np.exp(scores[found == hidden]).sum())
        if len(own) and (by_cart or hidden in own):
            yield OwnChoice(signals.T, strengths, (own == hidden).astype(float), by_cart)


def fit_history_weights(
    choices: list[OwnChoice], pull: float = PULL_TO_DEFAULTS
) -> tuple[float, ...]:
    """The likeliest weights, pulled towards the defaults.

    Each step credits a purchase to the cart and to habit in proportion to their chances, and then
    takes a Newton step for the softmax over the cart as a whole and each own item.
    """
    if not choices:
        return Recipe().history_weights
    signals = np.vstack([choice.signals for choice in choices], dtype=float)
    log_strengths = np.concatenate([choice.log_strengths for choice in choices])
    is_bought = np.concatenate([choice.is_bought for choice in choices])
    by_cart = np.array([choice.by_cart for choice in choices]) + 1e-300
    sizes = np.array([len(choice.signals) for choice in choices])
    starts = sizes.cumsum() - sizes

    def odds_of(weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Of each own item and, for each trial, of what was bought and of anything."""
        odds = np.exp((signals @ weights + log_strengths).clip(max=100))
        bought = by_cart + np.add.reduceat(odds * is_bought, starts)
        return odds, bought, 1 + np.add.reduceat(odds, starts)

    def surprise(weights: Floats) -> float:
        _, bought, anything = odds_of(weights)
        return float((np.log(anything) - np.log(bought)).sum())

    def derivatives(weights: Floats) -> tuple[Floats, Floats]:
        odds, bought, anything = odds_of(weights)
        weighted = signals * (odds / anything.repeat(sizes))[:, None]
        expected = np.add.reduceat(weighted, starts)
        credited = (odds * is_bought / bought.repeat(sizes)) @ signals
        return expected.sum(axis=0) - credited, weighted.T @ signals - expected.T @ expected

    defaults = np.array(Recipe().history_weights)
    return tuple(likeliest(surprise, derivatives, defaults, pull, _STEPS).tolist())
