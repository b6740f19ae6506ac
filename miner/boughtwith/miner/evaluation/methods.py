"""Ways to answer a cart. Each gives item codes in the order in which they would be shown."""

from functools import cache, partial
from itertools import chain
from typing import Protocol

import numpy as np

from boughtwith.miner._runtime.arrays import Bools
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.ranking import Recommender, RuleTable
from boughtwith.miner.ranking.history import History
from boughtwith.miner.ranking.request import DEFAULTS, Options, Request
from boughtwith.miner.ranking.scoring import LARGEST_CART
from boughtwith.miner.rule_table.rows import antecedent_count, consequents_at

LIMIT = 10
SHORT_LIMIT = 4
"""What a cart page usually has room for."""


class Method(Protocol):
    def __call__(self, cart: list[int], limit: int = LIMIT) -> list[int]: ...


def served(recommender: Recommender, options: Options = DEFAULTS) -> Method:
    """What the API would answer."""
    return partial(served_to, recommender, (), options=options)


def served_to(
    recommender: Recommender,
    history: History,
    cart: list[int],
    limit: int = LIMIT,
    options: Options = DEFAULTS,
) -> list[int]:
    """What the API would answer a customer with this history."""
    ids, codes = recommender.table.vocabulary.ids, recommender.table.vocabulary.codes
    request = Request([ids[code] for code in cart], limit, options=options, history=history)
    return [codes[line.item] for line in recommender.answer(request).lines]


def highest_confidence(table: RuleTable, is_shown: Bools) -> Method:
    """Each item counts with its most confident rule. Equal ones are in order of id."""
    recommender, ids, words = Recommender(table, pick="lift"), table.vocabulary.ids, table.words

    @cache
    def leaders(row: int, most: int) -> list[tuple[float, str, int]]:
        """Only the first few of a row's rules can reach an answer."""
        first, rules = consequents_at(words, row)
        codes, counts = words[first : first + 2 * rules].reshape(2, rules)
        codes, counts = codes[is_shown[codes]], counts[is_shown[codes]]
        best = np.lexsort((recommender.text_ranks[codes], -counts))[:most]
        keys = (-counts[best] / antecedent_count(words, row)).tolist()
        return [
            (key, ids[code], code) for key, code in zip(keys, codes[best].tolist(), strict=True)
        ]

    def answer(cart: list[int], limit: int = LIMIT) -> list[int]:
        rows = recommender.matching_rows([ids[code] for code in cart]).tolist()
        most = limit + max(len(cart), LARGEST_CART)
        rules = sorted(chain.from_iterable(leaders(row, most) for row in rows))
        return list(dict.fromkeys(code for _, _, code in rules if code not in cart))[:limit]

    return answer


def bestsellers(baskets: Baskets, is_shown: Bools) -> Method:
    counts = baskets.item_counts
    sold = np.flatnonzero(counts * is_shown).tolist()
    sold.sort(key=lambda code: (-counts[code], baskets.ids[code]))

    def answer(cart: list[int], limit: int = LIMIT) -> list[int]:
        return [code for code in sold[: limit + len(cart)] if code not in cart][:limit]

    return answer
