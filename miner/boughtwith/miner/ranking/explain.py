"""Every rule that matches a cart, and why an item is not in its answer."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from boughtwith.miner.catalog.state import Cause, State, label, state_of
from boughtwith.miner.catalog.view import STOPPED
from boughtwith.miner.ranking.answer import Answer, Suggestion
from boughtwith.miner.ranking.filters import (
    CART_CATEGORY,
    GROUP_FILTERS,
    ID_FILTERS,
    NEVER_WITH,
    PASSED,
    RULE_FILTERS,
    Verdict,
    cart_categories,
)
from boughtwith.miner.ranking.matching import best_rules
from boughtwith.miner.ranking.outranking import Lead, leads_over, place_of
from boughtwith.miner.ranking.pages import counts_of, rows_of, rules_in
from boughtwith.miner.ranking.pipeline import Recommender
from boughtwith.miner.ranking.request import Request

SUGGESTED = Verdict("suggested", "It is suggested.")
NO_RULES_YET = Verdict("no_rules_yet", "No orders have been counted yet.")
UNKNOWN = Verdict("unknown_item", "It has not been sold in the orders that count.")
BOUGHT_ONCE = Verdict("bought_once", "The customer has it, and people buy it only once.")
CATEGORY_FULL = Verdict("category_full", "Its category has reached the request's cap.")
OUTRANKED = Verdict("outranked", "Other items are picked before it, and the list is full.")
VERDICTS = (
    SUGGESTED,
    *ID_FILTERS,
    *GROUP_FILTERS,
    CART_CATEGORY,
    NO_RULES_YET,
    UNKNOWN,
    BOUGHT_ONCE,
    *RULE_FILTERS,
    CATEGORY_FULL,
    OUTRANKED,
)


_TOLD_LEADS = 3


class WhyNot(NamedTuple):
    cause: str
    detail: str
    place: int | None = None
    """For an outranked item, the shortest list that would hold it."""
    leads: Sequence[Lead] = ()
    state: State | None = None
    """If that is the cause."""


def why_not(recommender: Recommender, request: Request, answer: Answer, asked: str) -> WhyNot:
    """The first filter that an item fails or, if none does, what took its place."""
    view, verdict = recommender.view, _verdict(recommender, request, answer, asked)
    product = view.catalog.product_of(asked)
    if verdict == OUTRANKED:
        return _outranked(recommender, request, answer, product)
    if verdict == NEVER_WITH:
        other = next(one for one in request.items if product in view.never_with([one]))
        detail = f"You have said never to suggest it with {label(view.catalog, other)}."
        return WhyNot(verdict.cause, detail)
    if verdict.cause in get_args(Cause):
        barred = product if view.catalog.is_shown(asked) else asked
        state = state_of(view.catalog, barred, recommender.stopped)
        return WhyNot(verdict.cause, state.detail, state=state)
    return WhyNot(*verdict)


def _outranked(recommender: Recommender, request: Request, answer: Answer, product: str) -> WhyNot:
    place, pins = place_of(recommender, request, product), len(answer.pins)
    if place is None:  # In any longer list, others of its category would come first.
        return WhyNot(*CATEGORY_FULL)
    has_rivals = answer.rules or answer.history
    leads = leads_over(recommender, request, answer, product) if has_rivals else []
    sentences = [f"It is number {place:,} in line, and the list has room for {request.limit:,}."]
    if pins:
        sentences.append(f"Your pins take {pins} of the places.")
    if len(leads) == 1 and len(leads[0].items) > 1:
        sentences.append(f"Those picked before it have {leads[0].text}.")
    elif leads:
        clauses = (
            f"{len(its)} {'have' if its[1:] else 'has'} {text}"
            for _, text, its in leads[:_TOLD_LEADS]
        )
        sentences.append(f"Of those picked before it, {'; '.join(clauses)}.")
    return WhyNot(OUTRANKED.cause, " ".join(sentences), place, leads)


def _verdict(recommender: Recommender, request: Request, answer: Answer, asked: str) -> Verdict:
    view = recommender.view
    item, listed = view.catalog.product_of(asked), [line.item for line in answer.lines]
    is_pinned = item in view.with_products([pin.item for pin in recommender.pinned(request)])
    if is_shown := not view.catalog.why_not_shown(asked, is_pinned):
        if item in view.with_products(listed):
            return SUGGESTED
        for verdict, barred_ids in ID_FILTERS.items():
            if item in barred_ids(view, request):
                return verdict
    group = view.group_of(item if is_shown else asked, is_pinned)
    if is_shown and not is_pinned and item in recommender.stopped:
        group = STOPPED
    for verdict, barred_groups in GROUP_FILTERS.items():
        if group in barred_groups(view, request.options):
            return verdict
    if not is_pinned:
        if group in cart_categories(view, request):
            return CART_CATEGORY
        if not recommender.sold([item]):
            return UNKNOWN
        if refusal := _refusal(recommender, request, item):
            return refusal
    elif len(listed) == request.limit:
        return OUTRANKED
    taken = sum(view.group_of(other, pinned=True) == group for other in listed)
    is_full = recommender.quotas(request.options)[group] <= taken < request.limit
    return CATEGORY_FULL if is_full else OUTRANKED


def _refusal(recommender: Recommender, request: Request, item: str) -> Verdict | None:
    """Why a sold item that passes the catalogue's filters can't be picked, if it can't."""
    if request.history and (regulars := recommender.regulars):
        history, [code] = regulars.coded(request.history), recommender.known([item])
        if item in regulars.one_offs_in(history):
            return BOUGHT_ONCE
        if code in regulars.needing_no_rule(history, request.options):
            return None
    failed = _failed_rule_filter(recommender, request, item)
    return None if failed == PASSED else RULE_FILTERS[failed]


def _failed_rule_filter(recommender: Recommender, request: Request, item: str) -> int:
    table, codes = recommender.table, np.array(recommender.known([item]))
    rows = recommender.matching_rows(recommender.view.with_products(request.items))
    [criteria] = recommender.criteria.for_options(request.options)
    # A loaded table's counts are read-only, for which Numba would compile the kernel again.
    counts, marks = table.totals.item_counts.copy(), np.zeros(len(table.totals.ids), np.int64)
    [reached], *_ = best_rules(
        table.words, rows, codes, counts, recommender.text_ranks, criteria, marks
    )
    return int(reached)


def matching_rules(
    recommender: Recommender, items: list[str], limit: int, consequent: str | None = None
) -> tuple[int, list[Suggestion]]:
    """How many stored rules lead from the cart to another item, and those of highest lift.

    No threshold or filter applies. With a `consequent`, only rules for that item count.
    """
    table, ranks = recommender.table, recommender.text_ranks
    wanted = np.full(len(ranks), consequent is None, np.int32)
    wanted[recommender.known([consequent or ""])] = True
    wanted[recommender.known(items)] = False
    rules = rules_in(table, recommender.matching_rows(items), wanted, 1)
    rows, (item, counts) = rows_of(rules), counts_of(table, rules)
    highest = np.lexsort((-counts.both, table.words[rows], ranks[item], -counts.lift()))[:limit]
    lines = np.column_stack([item, rows, counts.both, counts.x, counts.y])[highest]
    return len(rules), recommender.describe(lines.tolist())
