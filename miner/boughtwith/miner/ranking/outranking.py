"""Where an item that lost comes, and what the picked ones have more of.

The model's signals overlap, and some weigh against others, so one alone says little. Here they are
rewritten, exactly, as traits that a person can picture, which add up to the same score. With the
logarithms of `scoring.py`:

    together       confidence
    small_orders   cosine - confidence
    lately         recent_cosine - cosine
    spread         breadth - cosine / 2
    sales          sales
    sold_alone     weighted_sales - sales

The trends stay as they are. A boost and a customer's habit each add a part of their own.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Floats
from boughtwith.miner.ranking.answer import Answer
from boughtwith.miner.ranking.history_scoring import with_history
from boughtwith.miner.ranking.pipeline import Recommender
from boughtwith.miner.ranking.request import Request
from boughtwith.miner.ranking.scoring import SCORE_OFFSET, candidates, item_signals, score
from boughtwith.miner.rule_table.recipe import DEFAULT_WEIGHTS, PAIR_SIGNALS


class _Trait(NamedTuple):
    signals: dict[str, float]
    more: str
    less: str
    """For a model that weighs the trait against an item."""


_TRAITS = {
    "together": _Trait(
        {"confidence": 1},
        "a larger share of the orders that hold an item of this cart",
        "a smaller share of the orders that hold an item of this cart",
    ),
    "small_orders": _Trait(
        {"cosine": 1, "confidence": -1},
        "smaller orders in common with this cart, or links to more of its items "
        "(a big order, or one buyer's repeats, counts for less)",
        "bigger orders in common with this cart, or links to fewer of its items",
    ),
    "lately": _Trait(
        {"recent_cosine": 1, "cosine": -1},
        "newer orders in common with this cart",
        "older orders in common with this cart",
    ),
    "spread": _Trait(
        {"breadth": 1, "cosine": -0.5},
        "links that are spread over more of the cart's items",
        "links that rest on fewer of the cart's items",
    ),
    "sales": _Trait(
        {"sales": 1},
        "higher sales overall",
        "lower sales overall, which makes their link to this cart more telling",
    ),
    "sold_alone": _Trait(
        {"weighted_sales": 1, "sales": -1},
        "more of their sales in small orders, which count for more",
        "more of their sales in big orders",
    ),
    **{
        name: _Trait({name: 1}, f"a better sales trend {when}", f"a calmer sales trend {when}")
        for name, when in [
            ("fast_trend", "in your very latest orders"),
            ("trend", "in your recent orders"),
            ("slow_trend", "over a longer stretch"),
        ]
    },
}
_FROM_SIGNALS = np.array(
    [[trait.signals.get(signal, 0) for signal in DEFAULT_WEIGHTS] for trait in _TRAITS.values()]
)
_OTHER_PARTS = {
    "boost": "a higher boost from you, by product, category or margin",
    "habit": "a stronger place in this customer's own orders",
}
PARTS = (*_TRAITS, *_OTHER_PARTS)
_TIE = 1e-3


class Lead(NamedTuple):
    signal: str
    text: str
    items: list[str]
    """The picked items whose largest lead this is."""


def place_of(recommender: Recommender, request: Request, product: str) -> int | None:
    """The shortest list that would hold it, which is longer than the request's."""

    def picked(limit: int) -> list[str]:
        answer = recommender.answer(request._replace(limit=limit))
        lines = answer.lines[: len(answer.lines) - len(answer.fallbacks)]
        return [recommender.view.catalog.product_of(line.item) for line in lines]

    limit = 2 * request.limit + 1
    while product not in (found := picked(limit)):
        if len(found) < limit:
            return None
        limit *= 2
    return bisect_left(range(limit), True, request.limit, key=lambda n: product in picked(n))


def leads_over(recommender: Recommender, request: Request, answer: Answer, item: str) -> list[Lead]:
    """Each picked item under the part of its score that most exceeds this item's."""
    rivals = [rule.item for rule in answer.rules] + [own.item for own in answer.history]
    if not recommender.regulars:  # It picks by lift.
        return [Lead("lift", "a higher lift, or the same and an earlier id", rivals)]
    parts, texts = score_parts(recommender, request, [item, *rivals])
    leads: dict[int | None, list[str]] = {}
    for rival, gaps in zip(rivals, parts[1:] - parts[0], strict=True):
        leads.setdefault(int(gaps.argmax()) if gaps.max() > _TIE else None, []).append(rival)
    return [
        Lead("tie", "as much evidence, and won the tie", items)
        if part is None
        else Lead(PARTS[part], texts[part], items)
        for part, items in sorted(leads.items(), key=lambda lead: -len(lead[1]))
    ]


def score_parts(
    recommender: Recommender, request: Request, items: list[str]
) -> tuple[Floats, list[str]]:
    """A row of `PARTS` for each item, and the words for a lead in each."""
    table, regulars = recommender.table, recommender.regulars
    in_cart = recommender.view.with_products(request.items)
    cart = np.array(recommender.known(in_cart), np.int64)
    scratch, codes = np.zeros(len(table.totals.ids), np.int64), table.vocabulary.codes
    rows = recommender.matching_rows(in_cart)
    found, pair_signals, cart_term = candidates(table.words, rows, cart, scratch)
    recipe = np.array(table.totals.recipe.weights, float)
    weights = np.linalg.solve(_FROM_SIGNALS.T, recipe @ [1, cart_term])
    signals = np.vstack([pair_signals, item_signals(table)[:, found]])
    by_cart = dict(zip(found.tolist(), (_FROM_SIGNALS @ signals).T * weights, strict=True))

    by_habit: dict[int, float] = {}
    if request.history and regulars:
        pair_weights = recipe[:PAIR_SIGNALS]
        scores = score(found, pair_signals, cart_term, pair_weights, recommender.item_scores)
        history, habits = regulars.coded(request.history), regulars.habits(request.options)
        own, evidence, _ = with_history(found, scores, *history, cart, cart, *habits, scratch)
        evidence[: len(scores)] -= scores
        by_habit = dict(zip(own.tolist(), evidence.tolist(), strict=True))

    parts = np.zeros((len(items), len(PARTS)))
    for row, code in zip(parts, map(codes.__getitem__, items), strict=True):
        if code in by_cart:
            row[: len(_TRAITS)] = by_cart[code]
        else:  # Only the customer's habit speaks for it, and nothing in the cart does.
            row[: len(_TRAITS)], row[0] = np.mean([*by_cart.values()] or [0], axis=0), -SCORE_OFFSET
        row[-2:] = recommender.boosts[code] if len(recommender.boosts) else 0, by_habit.get(code, 0)
    words = zip(_TRAITS.values(), weights, strict=True)
    texts = [trait.more if weight > 0 else trait.less for trait, weight in words]
    return parts, [*texts, *_OTHER_PARTS.values()]
