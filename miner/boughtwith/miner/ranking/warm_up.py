"""Compile or load every kernel that a request may need. Compiling would hold up the others."""

import numpy as np

from boughtwith.miner.ranking.explain import matching_rules, why_not
from boughtwith.miner.ranking.history import PastOrder
from boughtwith.miner.ranking.neighbours import neighbours_of
from boughtwith.miner.ranking.outranking import score_parts
from boughtwith.miner.ranking.pages import page_of_rules, rules_into
from boughtwith.miner.ranking.pipeline import Recommender
from boughtwith.miner.ranking.request import Request
from boughtwith.miner.rule_table.recipe import Recipe
from boughtwith.miner.rule_table.rows import WORD
from boughtwith.miner.rule_table.table import RuleTable
from boughtwith.miner.rule_table.totals import Totals


def warm_up_carts() -> Recommender:
    """Only what loading rules and answering an anonymous cart need."""
    rule_from_a_to_b = np.array([1, 0, 1, 1, 1, 1, 0, 0, 0, 0], WORD).tobytes()
    totals = Totals(["a", "b"], np.ones(2, np.int32), 1, Recipe())
    recommender = Recommender(RuleTable.empty().patched(totals, [rule_from_a_to_b], ()))
    recommender.answer(Request(["a"]))
    return recommender


def warm_up() -> None:
    recommender, request = warm_up_carts(), Request(["a"])
    known = Request([], 0, history=[PastOrder(0.0, ("b",))])
    why_not(recommender, known, recommender.answer(known), "b")
    why_not(recommender, request, recommender.answer(request), "b")
    score_parts(recommender, request._replace(history=known.history), ["b"])
    rules_into(recommender.table, 1)
    matching_rules(recommender, request.items, 1)
    page_of_rules(recommender.table, 0, 1)
    neighbours_of(recommender, "a", 1)
