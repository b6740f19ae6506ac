"""Where an item that lost comes, and what the picked ones have more of.

The model's signals overlap, and some weigh against others, so one alone says little. Here they are
rewritten, exactly, as traits that a person can picture, which add up to the same score. With the
logarithms of `scoring.py`:

    together       confidence
    small_orders   the mean weight of the baskets that it shares with the cart's items
    lately         recent_cosine - cosine
    sales          sales
    sold_alone     weighted_sales - sales

The trends stay as they are. What is left, `links`, depends on which of the cart's items lead to it,
so in a cart of one it is the same for all. A boost and a customer's habit each add a part too.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Floats, Int32s, Int64s
from boughtwith.miner.ranking.answer import Answer
from boughtwith.miner.ranking.history_scoring import with_history
from boughtwith.miner.ranking.pipeline import Recommender
from boughtwith.miner.ranking.request import Request
from boughtwith.miner.ranking.scoring import SCORE_OFFSET, Signals, candidates, item_signals, score
from boughtwith.miner.rule_table.recipe import DEFAULT_WEIGHTS, PAIR_SIGNALS
from boughtwith.miner.rule_table.rows import consequents_at, weights_at
from boughtwith.miner.rule_table.table import RuleTable


class _Trait(NamedTuple):
    signals: dict[str, float]
    """What its weight in the model is made of."""
    more: str
    less: str
    """For a model that weighs the trait against an item."""


_TRAITS = {
    "together": _Trait(
        {"breadth": 0.5, "cosine": 1, "recent_cosine": 1, "confidence": 1},
        "a larger share of the orders that hold an item of this cart",
        "a smaller share of the orders that hold an item of this cart",
    ),
    "small_orders": _Trait(
        {"breadth": 0.5, "cosine": 1, "recent_cosine": 1},
        "smaller orders in common with this cart (a big order, or one buyer's repeats, "
        "counts for less)",
        "bigger orders in common with this cart",
    ),
    "lately": _Trait(
        {"recent_cosine": 1},
        "newer orders in common with this cart",
        "older orders in common with this cart",
    ),
    "sales": _Trait(
        {"sales": 1, "weighted_sales": 1},
        "higher sales overall",
        "lower sales overall, which makes the link to this cart more telling",
    ),
    "sold_alone": _Trait(
        {"weighted_sales": 1},
        "a larger share of sales in small orders, which count for more",
        "a larger share of sales in big orders",
    ),
    **{
        name: _Trait({name: 1}, f"a better sales trend {when}", f"a lower sales trend {when}")
        for name, when in [
            ("fast_trend", "in your very latest orders"),
            ("trend", "in your recent orders"),
            ("slow_trend", "over a longer stretch"),
        ]
    },
}
_OTHER_PARTS = {
    "links": "links to more of the cart's items, or to those that count for more",
    "boost": "a higher boost from you, by product, category or margin",
    "habit": "a stronger place in this customer's own orders",
}
PARTS = (*_TRAITS, *_OTHER_PARTS)
_TIE = 1e-3
_GROWTH = 16


class Lead(NamedTuple):
    signal: str
    text: str
    items: list[str]
    """The picked items whose largest lead this is."""


def place_of(recommender: Recommender, request: Request, product: str) -> int | None:
    """The shortest list that would hold it, which is longer than the request's.

    A long list in the order of picking shows that, but for a customer's own items, which come last.
    """
    options = request.options._replace(
        order="evidence" if recommender.regulars else "lift", fallback="none"
    )

    def picked(limit: int) -> tuple[list[str], int]:
        """The products, and how many of them are the customer's own."""
        answer = recommender.answer(request._replace(limit=limit, options=options))
        lines = (line.item for line in answer.lines)
        return list(map(recommender.view.catalog.product_of, lines)), len(answer.history)

    limit, found, own = request.limit, list[str](), 0
    while product not in found:
        found, own = picked(limit := _GROWTH * (limit + 1))
        if len(found) < limit and product not in found:
            return None
    at = found.index(product) + 1
    last = min(at + own, len(found))
    first = max(at if at <= len(found) - own else 0, request.limit)
    return bisect_left(range(last), True, first, key=lambda n: product in picked(n)[0])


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
    cart, rows = np.array(recommender.known(in_cart), np.int64), recommender.matching_rows(in_cart)
    scratch = np.zeros(len(table.totals.ids), np.int64)
    found, pair_signals, cart_term = candidates(table.words, rows, cart, scratch)
    recipe = np.array(table.totals.recipe.weights, float)
    scores = score(found, pair_signals, cart_term, recipe[:PAIR_SIGNALS], recommender.item_scores)
    of_signal = dict(zip(DEFAULT_WEIGHTS, recipe @ [1, cart_term], strict=True))
    weights = [
        sum(share * of_signal[signal] for signal, share in trait.signals.items())
        for trait in _TRAITS.values()
    ]

    # Each step says what it adds to the score so far. An item that no rule leads to has none.
    parts = np.zeros((len(table.totals.ids), len(PARTS)))
    together, links, boost, habit = map(PARTS.index, ["together", *_OTHER_PARTS])
    parts[:, together] = -SCORE_OFFSET
    parts[found, : len(_TRAITS)] = _traits(table, rows, found, pair_signals).T * weights
    parts[found, links] = scores - SCORE_OFFSET - parts[found].sum(axis=1)
    if request.history and regulars:
        (lines, orders), habits = regulars.coded(request.history), regulars.habits(request.options)
        own, evidence, _ = with_history(found, scores, lines, orders, cart, cart, *habits, scratch)
        parts[own, habit] = evidence - SCORE_OFFSET - parts[own].sum(axis=1)
    if len(recommender.boosts):
        parts[:, boost] = recommender.boosts

    words = zip(_TRAITS.values(), weights, strict=True)
    texts = [trait.more if weight > 0 else trait.less for trait, weight in words]
    return parts[[table.vocabulary.codes[item] for item in items]], [*texts, *_OTHER_PARTS.values()]


def _traits(table: RuleTable, rows: Int64s, found: Int32s, pair_signals: Signals) -> Floats:
    """A row for each of `_TRAITS`, and a column for each item `found`."""
    words, (weights, counts) = table.words, np.zeros((2, len(table.totals.ids)))
    for row in rows[words[rows] == 1].tolist():
        first, size = consequents_at(words, row)
        items = words[first : first + size]
        counts[items] += words[first + size :][:size]
        weights[items] += words.view(np.float32)[weights_at(words, row) + 1 :][:size]
    _, cosine, recent_cosine, confidence = pair_signals
    sales, weighted_sales, *trends = item_signals(table)[:, found]
    smallness = np.log(np.maximum(weights[found], np.finfo(np.float32).tiny) / counts[found])
    return np.array(
        [confidence, smallness, recent_cosine - cosine, sales, weighted_sales - sales, *trends]
    )
