"""The pipeline's steps from finding candidates to ordering them, fused into one kernel."""

import numpy as np

from boughtwith.miner._runtime.arrays import Bools, Floats, Int32s, Int64s
from boughtwith.miner._runtime.jit import kernel, shared_kernel
from boughtwith.miner.ranking.criteria import FIELDS, Criteria
from boughtwith.miner.ranking.filters import PASSED
from boughtwith.miner.ranking.history_scoring import with_history
from boughtwith.miner.ranking.matching import best_rules, matching_rows
from boughtwith.miner.ranking.scoring import Signals, candidates, score
from boughtwith.miner.ranking.top_k import leaders, sort_descending

NO_ROW = -1

Customer = tuple[Int64s, Floats, tuple[Signals, float, Floats, bool], Floats]
"""The two parts of a `CodedHistory`, what `Regulars.habits` gives, and the boosts."""


@kernel
def pick_rules(
    words: Int32s,
    slots: Int64s,
    least_counts: Int64s,
    item_facts: Int32s,
    item_scores: Signals,
    criteria_array: Criteria,
    quotas: Int64s,
    scratch: Int64s,
    codes: Int64s,
    cart_size: int,
    limit: int,
    customer: Customer | None,
) -> Int64s:
    """A line for each suggestion to the cart `codes[:cart_size]`. The other codes are barred.

    A line holds the item, its rule's row, and the counts of the rule, its antecedent and the item.
    `item_facts` has a row each for the items' counts, ranks by text and groups. `quotas` says how
    many items each group may give.

    A customer's own items without a rule come last, with `NO_ROW`. With a customer, `item_scores`
    must lack the boosts, which have to hold for habits too.
    """
    criteria, cart, barred = criteria_array[0], codes[:cart_size], codes[cart_size:]
    rows = matching_rows(words, slots, least_counts, cart, scratch)
    found, signals, cart_term = candidates(words, rows, barred, scratch)
    evidence = score(found, signals, cart_term, criteria.pair_weights, item_scores)
    own = np.empty(0, np.bool_)
    if customer is not None:  # Numba compiles the kernel once with this part, and once without.
        lines, orders, habits, boosts = customer
        found, evidence, own = with_history(
            found, evidence, lines, orders, cart, barred, *habits, scratch
        )
        for place in range(len(found) if len(boosts) else 0):
            evidence[place] = max(evidence[place] + boosts[found[place]], 1.0)
        own = own[: 0 if criteria.rules_only else len(own)]
    return _pick(words, rows, item_facts, criteria, quotas, scratch, found, evidence, own, limit)


@shared_kernel
def _pick(
    words: Int32s,
    rows: Int64s,
    item_facts: Int32s,
    criteria: Criteria,
    quotas: Int64s,
    scratch: Int64s,
    found: Int32s,
    evidence: Floats,
    needs_no_rule: Bools,
    limit: int,
) -> Int64s:
    """`needs_no_rule` is empty, or has an entry for each item `found`."""
    # Unpacked rows would be typed as strided, for which `best_rules` would be compiled again.
    item_counts, text_ranks, groups = item_facts[0], item_facts[1], item_facts[2]
    evidence_bits = evidence.view(np.int64)  # Positive floats are in the same order as their bits.

    # Best rules are costly to find, so start with the likely winners and widen if too few pass.
    wanted = limit + 1 if criteria.by_evidence else len(found)
    while True:
        shortlist, allowed = leaders(evidence, wanted), 0
        is_last, wanted = len(shortlist) == len(found), 8 * wanted
        for position in shortlist:
            shortlist[allowed] = position
            allowed += quotas[groups[found[position]]] > 0
        if allowed < limit and not is_last:
            continue
        shortlist = shortlist[:allowed]
        # Sorting compares fractions: lift is observed / expected, and evidence is strengths / ones.
        items, columns = np.empty(allowed, np.int64), np.ones((6, allowed), np.int64)
        ranks, strengths, ones, observed, expected, chosen = columns
        for i, position in enumerate(shortlist):
            items[i], strengths[i] = found[position], evidence_bits[position]
        reached, best_rows, counts, antecedent_counts = best_rules(
            words, rows, items, item_counts, text_ranks, criteria, scratch
        )
        passed = 0
        for i, item in enumerate(items):
            observed[i] = counts[i] * criteria.baskets
            expected[i] = antecedent_counts[i] * item_counts[item]
            ranks[i] = text_ranks[item]
            chosen[passed] = i
            is_own = len(needs_no_rule) > 0 and needs_no_rule[shortlist[i]]
            passed += reached[i] == PASSED or is_own
        chosen = chosen[:passed]

        if criteria.by_evidence:
            sort_descending(chosen, strengths, ones, ranks)
        else:
            if not criteria.has_caps:
                chosen = _likely_highest(chosen, observed, expected, limit)
            sort_descending(chosen, observed, expected, ranks)
        if criteria.has_caps:
            chosen = _within_quotas(chosen, items, groups, quotas.copy())
        if len(chosen) >= limit or is_last:
            break

    lines, ruled = np.full((min(limit, len(chosen)), 5), NO_ROW, np.int64), 0
    for i in chosen[:limit]:
        ruled += reached[i] == PASSED
    kept, last = 0, ruled
    for i in chosen[:limit]:
        if reached[i] == PASSED:
            chosen[kept] = i
            kept += 1
        else:
            lines[last, 0] = items[i]
            last += 1

    chosen = chosen[:ruled]
    if criteria.sort_by_evidence:
        sort_descending(chosen, strengths, ones, ranks)
    else:
        sort_descending(chosen, observed, expected, ranks)
    for line, i in enumerate(chosen):
        lines[line, 0], lines[line, 1], lines[line, 2] = items[i], best_rows[i], counts[i]
        lines[line, 3], lines[line, 4] = antecedent_counts[i], item_counts[items[i]]
    return lines


def warm_up_picking() -> None:
    """Compile or load the largest part of `pick_rules`, which needs no other kernel first."""
    codes, numbers = np.empty(0, np.int32), np.empty(0, np.int64)
    facts, criteria, own = codes.reshape(3, 0), np.zeros(1, FIELDS)[0], np.empty(0, np.bool_)
    _pick(codes, numbers, facts, criteria, numbers, numbers, codes, np.empty(0), own, 0)


@kernel
def _within_quotas(ordered: Int64s, items: Int64s, groups: Int32s, left: Int64s) -> Int64s:
    kept = 0
    for i in ordered:
        if left[groups[items[i]]] > 0:
            left[groups[items[i]]] -= 1
            ordered[kept] = i
            kept += 1
    return ordered[:kept]


@kernel
def _likely_highest(passing: Int64s, observed: Int64s, expected: Int64s, limit: int) -> Int64s:
    """Floats narrow the field, so that few lifts need comparing exactly."""
    lifts = np.empty(len(passing))
    for place, i in enumerate(passing):
        lifts[place] = observed[i] / expected[i]
    highest = leaders(lifts, limit)
    for place, i in enumerate(highest):
        highest[place] = passing[i]
    return highest
