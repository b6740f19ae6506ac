"""The rules that match a cart, and each item's best one.

`marks` is scratch with an entry for every item. It is all zero between calls.
"""

import math

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s, Int64s
from boughtwith.miner._runtime.intrinsics import prefetch
from boughtwith.miner._runtime.jit import inner_kernel, int64, kernel, shared_kernel
from boughtwith.miner.ranking.criteria import Criteria
from boughtwith.miner.ranking.filters import PASSED, failed_rule_filter
from boughtwith.miner.rule_table.chance import surprise
from boughtwith.miner.rule_table.index import EMPTY, slot_of
from boughtwith.miner.rule_table.rows import antecedent_count, consequents_at, size_of

_STANDARD_ERRORS = 3.0
"""A cart has many rules for an item, and the luckiest of them would clear a lower bar."""
_SEARCH_COST = 8
"""A binary search takes about as long as scanning this many consequents."""
_CACHE_LINE_WORDS, _FETCHED_WORDS = 16, 1_024
_FETCHED_ROWS = 32
"""More would be out of the cache again before they are used."""


@inner_kernel
def _fetch(words: Int32s, row: int) -> None:
    """Ask for a row's memory ahead of its use. Waiting for it line by line took half the time."""
    for at in range(row, row + min(size_of(words, row), _FETCHED_WORDS), _CACHE_LINE_WORDS):
        prefetch(words, np.uint64(at))


@inner_kernel
def _bisect(words: Int32s, start: int, end: int, items: Int64s, found: Int64s) -> None:
    """Where each item is in the sorted `words[start:end]`, if it is there at all.

    The searches take each step together, so that their waits for memory overlap.
    """
    for i in range(len(items)):
        found[i] = start
    span = end - start
    while span > 1:
        half = span >> 1
        for i in range(len(items)):
            gap = words[np.uint64(found[i] + half)] - items[i]
            found[i] += half & ((gap - 1) >> 63)  # `if gap <= 0`, without a branch
        span -= half


@inner_kernel
def find_marked(
    words: Int32s, start: int, end: int, items: Int64s, marks: Int64s, found: Int64s
) -> int:
    """Put in `found` where the marked `items` are in the sorted `words[start:end]`; count them."""
    hits = np.uint64(0)
    if len(items) * _SEARCH_COST < end - start:
        _bisect(words, start, end, items, found)
        for i in range(len(items)):
            found[hits] = at = found[i]
            hits += np.uint64(words[at] == items[i])
    else:
        for at in range(start, end):
            found[hits] = at
            hits += np.uint64(marks[np.uint32(words[np.uint64(at)])] != 0)
    return int(np.int64(hits))


@shared_kernel
def matching_rows(
    words: Int32s, slots: Int64s, least_counts: Int64s, cart: Int64s, marks: Int64s
) -> Int64s:
    """Every row whose antecedent is in the cart (distinct codes), shortest first.

    As in Apriori, X + z can have a row only if z is a consequent of X, with a count of at least
    `least_counts[len(X) + 1]`. So the work follows the rows there are, not the cart's subsets.
    """
    rows = np.empty(4 * len(cart), np.int64)
    found = np.empty(len(cart) + 1, np.int64)
    key = np.ones(len(least_counts) + 1, np.int32)
    matched = 0
    for item in cart:
        marks[item] = 1
        key[1] = item
        rows[matched] = slots[slot_of(words, slots, key, 0)]
        matched += rows[matched] != EMPTY
    for at in range(min(matched, _FETCHED_ROWS)):
        _fetch(words, rows[at])

    grown = 0
    while grown < matched and words[rows[grown]] + 1 < len(least_counts):
        row = rows[grown]
        grown += 1
        if matched + len(cart) > len(rows):
            rows = _doubled(rows)
        length = words[row]
        key[0] = length + 1
        for i in range(1, length + 1):
            key[i] = words[row + i]
        first, rules = consequents_at(words, row)
        for hit in range(find_marked(words, first, first + rules, cart, marks, found)):
            at = found[hit]
            if words[at + rules] < least_counts[length + 1]:
                continue
            if words[at] > words[row + length]:
                key[length], key[length + 1] = words[row + length], words[at]
            elif length == 1 and not _leads_to(words, slots, words[at], words[row + 1]):
                key[1], key[2] = words[at], words[row + 1]  # The other's row has been cut.
            else:
                continue
            rows[matched] = slots[slot_of(words, slots, key, 0)]
            if matched < _FETCHED_ROWS and rows[matched] != EMPTY:
                _fetch(words, rows[matched])
            matched += rows[matched] != EMPTY

    for item in cart:
        marks[item] = 0
    return rows[:matched]


@kernel
def _doubled(values: Int64s) -> Int64s:
    larger = np.empty(2 * len(values), np.int64)
    for i, value in enumerate(values):
        larger[i] = value
    return larger


@kernel
def _leads_to(words: Int32s, slots: Int64s, item: int, other: int) -> bool:
    key, wanted = np.ones(2, np.int32), np.empty(2, np.int64)
    key[1], wanted[0] = item, other
    row = slots[slot_of(words, slots, key, 0)]
    if row == EMPTY:
        return False
    first, rules = consequents_at(words, row)
    _bisect(words, first, first + rules, wanted[:1], wanted[1:])
    return bool(words[wanted[1]] == other)


@shared_kernel
def best_rules(
    words: Int32s,
    rows: Int64s,
    items: Int64s,
    item_counts: Int32s,
    text_ranks: Int32s,
    criteria: Criteria,
    marks: Int64s,
) -> Int64s:
    """Four lines with an entry for each item: how far through the rule filters any of its rules
    got and, if one PASSED, the row, count and antecedent count of the best that did.

    The best has the highest lift or, by evidence, the highest lower bound on it. For one
    consequent, lift and confidence are in the same order. On a tie the shorter antecedent wins,
    and then the first by text.
    """
    best = np.zeros((4, len(items)), np.int64)
    reached, best_rows, counts, antecedent_counts = best
    bounds, has_significant_pair = np.zeros(len(items)), np.zeros(len(items), np.bool_)
    found = np.empty(len(items) + 1, np.int64)
    for i, item in enumerate(items):
        marks[item] = i + 1
    for row in rows:
        baskets, length = antecedent_count(words, row), words[row]
        first, rules = consequents_at(words, row)
        for hit in range(find_marked(words, first, first + rules, items, marks, found)):
            i, count = marks[words[found[hit]]] - 1, int64(words[found[hit] + rules])
            item_count, significant = int64(item_counts[items[i]]), True
            if criteria.significant:
                # Large baskets bring three items together more often than the rate allows for.
                needed = criteria.needed_surprise + (length - 1) * criteria.further_surprise
                significant = surprise(count, baskets * item_count * criteria.chance_rate) >= needed
                has_significant_pair[i] |= significant and length == 1
                significant &= has_significant_pair[i]
            bound = _lower_bound(count, baskets) if criteria.by_evidence else 0.0
            if reached[i] == PASSED:
                lead = (
                    bound - bounds[i]
                    if criteria.by_evidence
                    else count * antecedent_counts[i] - counts[i] * baskets
                )
                if lead < 0 or (lead == 0 and not _precedes(words, row, best_rows[i], text_ranks)):
                    continue
            failed = failed_rule_filter(count, baskets, item_count, significant, criteria)
            reached[i] = max(reached[i], failed)
            if failed == PASSED:
                best_rows[i], bounds[i] = row, bound
                counts[i], antecedent_counts[i] = count, baskets
    for item in items:
        marks[item] = 0
    return best


@inner_kernel
def _lower_bound(count: int, baskets: int) -> float:
    """Of the confidence, by Wilson's interval."""
    spread = _STANDARD_ERRORS * math.sqrt(count * (1 - count / baskets) + _STANDARD_ERRORS**2 / 4)
    return (count + _STANDARD_ERRORS**2 / 2 - spread) / (baskets + _STANDARD_ERRORS**2)


@inner_kernel
def _precedes(words: Int32s, row: int, other: int, text_ranks: Int32s) -> bool:
    """Whether one antecedent is shorter than the other, or as long and earlier by text."""
    if words[row] != words[other]:
        return bool(words[row] < words[other])
    rank = other_rank = -1
    for _ in range(words[row]):
        rank = text_ranks[next_by_text(words, row, rank, text_ranks)]
        other_rank = text_ranks[next_by_text(words, other, other_rank, text_ranks)]
        if rank != other_rank:
            break
    return rank < other_rank


@inner_kernel
def next_by_text(words: Int32s, row: int, after_rank: int, text_ranks: Int32s) -> int:
    """The antecedent's item that comes next, by text, after the given rank."""
    item, least = -1, len(text_ranks)
    for at in range(row + 1, row + 1 + words[row]):
        if after_rank < text_ranks[words[at]] < least:
            item, least = words[at], text_ranks[words[at]]
    return item
