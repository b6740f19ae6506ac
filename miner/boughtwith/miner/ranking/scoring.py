"""The picker: a linear model over a few signals for each candidate y, most of them logarithms.

Pair signals come from the rules a ⇒ y of the cart's items. w sums the weights of the baskets that
hold the items, and r their recent weights. Each a counts for `voice(a)`, less if the rest of the
cart predicts it.

    breadth        Σ voice(a) √w(a, y)                    many weak votes against one strong one
    cosine         Σ voice(a) w(a, y) / √(w(a) + 1)
    recent_cosine  Σ voice(a) (r(a, y) + w(a, y) / 50) / √(r(a) + 1)
    confidence     the largest count(a, y) / count(a)

Item signals are count(y), w(y) and three trends (rule_table/sales.py).
"""

import math

import numpy as np
from numpy.typing import NDArray

from boughtwith.miner._runtime.arrays import Floats, Int32s, Int64s
from boughtwith.miner._runtime.jit import inner_kernel, kernel, shared_kernel
from boughtwith.miner._runtime.pausing import Pause, in_steps, no_pause
from boughtwith.miner.ranking.matching import find_marked
from boughtwith.miner.rule_table.index import EMPTY
from boughtwith.miner.rule_table.recipe import PAIR_SIGNALS
from boughtwith.miner.rule_table.rows import antecedent_count, consequents_at, weights_at
from boughtwith.miner.rule_table.sales import TREND_UNIT
from boughtwith.miner.rule_table.table import RuleTable

Signals = NDArray[np.float32]
"""A row for each signal, and a column for each item."""

LARGEST_CART = 5
"""The model is fitted to carts up to this size, so a larger one counts as this."""

_SLOTS_AT_ONCE = 30_000
_REDUNDANCY = 3.0
_OLD_WEIGHT = np.float32(1 / 50)
"""Keeps the recent signal's logarithm finite for a pair that has not sold lately."""
SCORE_OFFSET = 1_000.0
"""Makes every score positive, which picking relies on."""


def item_signals(table: RuleTable, pause: Pause = no_pause) -> Signals:
    counts = np.maximum(table.totals.item_counts, 1)
    weights = np.zeros(len(counts))
    for step in in_steps(0, len(table.slots), _SLOTS_AT_ONCE, pause):
        _note_weights(table.words, table.slots[step], weights)
    # Only an item with a row has a stored weight. The others take the usual weight of a basket.
    with_row = np.flatnonzero(weights > 0)
    usual = math.fsum(weights[with_row].data) / max(1, counts[with_row].sum()) or 1
    pause()
    weights = np.where(weights > 0, weights, counts * usual)
    pause()
    trends = table.totals.sales.trends * np.float32(TREND_UNIT)
    return np.array([np.log(counts), np.log(weights), *trends], np.float32)


def item_scores(table: RuleTable, pause: Pause = no_pause) -> Signals:
    """For each item, its signals' part of the score, and what ln(cart size) adds to that."""
    signals = item_signals(table, pause)
    pause()
    weights = np.array(table.totals.recipe.weights[PAIR_SIGNALS:], np.float32)
    # Not a matrix product, whose rounding may depend on an item's position.
    return np.column_stack([sum(map(np.multiply, signals, column)) for column in weights.T])


@kernel
def _note_weights(words: Int32s, slots: Int64s, found: Floats) -> None:
    weights = words.view(np.float32)
    for row in slots:
        if row != EMPTY and words[row] == 1:
            found[words[row + 1]] = weights[weights_at(words, row)]


@kernel
def score(
    items: Int32s, signals: Signals, cart_term: float, weights: Floats, of_items: Signals
) -> Floats:
    """The arguments are what `candidates` gives, the pair signals' weights, and `item_scores`."""
    scores = np.empty(len(items))
    for i, item in enumerate(items):
        base, by_size = of_items[np.uint32(item), 0], of_items[np.uint32(item), 1]
        scores[i] = SCORE_OFFSET + base + cart_term * by_size
    for signal in range(PAIR_SIGNALS):
        weight = weights[signal, 0] + cart_term * weights[signal, 1]
        for i in range(len(items)):
            scores[i] += weight * signals[signal, i]
    return scores


@shared_kernel
def candidates(
    words: Int32s, rows: Int64s, barred: Int64s, places: Int64s
) -> tuple[Int32s, Signals, float]:
    """The consequents of the one-item rows but for the `barred`, their pair signals, and ln(cart).

    `places` has an entry for each item, and is all zero between calls.
    """
    weights, single_rows, rule_count = words.view(np.float32), 0, 0
    while single_rows < len(rows) and words[rows[single_rows]] == 1:
        rule_count += consequents_at(words, rows[single_rows])[1]
        single_rows += 1
    rows = rows[:single_rows]
    implied = _implied_by_others(words, rows, places)

    # The barred items share place 1, which is cut off at the end. Place 0 means none yet.
    room = min(rule_count, len(places)) + 3
    items, signals, used = np.empty(room, np.int32), np.zeros((PAIR_SIGNALS, room), np.float32), 2
    breadth, cosine, recent_cosine, confidence = signals[0], signals[1], signals[2], signals[3]
    for item in barred:
        places[item] = 1
    for number, row in enumerate(rows):
        first, rules = consequents_at(words, row)
        weight_at = weights_at(words, row)
        recent_at = weight_at + 1 + rules
        voice = np.float32(1 / (1 + _REDUNDANCY * implied[number]))
        scale = np.float32(voice / math.sqrt(weights[weight_at] + 1))
        recent_scale = np.float32(voice / math.sqrt(weights[recent_at] + 1))
        per_basket = np.float32(1 / antecedent_count(words, row))
        # The hottest loop of a request. Unsigned positions skip Numba's test for negatives.
        for i in range(rules):
            item = np.uint32(words[np.uint64(first + i)])
            items[np.uint64(used)], is_new = item, places[item] == 0
            places[item] += is_new * used
            used += is_new
            at, weight = np.uint64(places[item]), weights[np.uint64(weight_at + 1 + i)]
            breadth[at] += voice * np.sqrt(weight)
            cosine[at] += scale * weight
            recent = weights[np.uint64(recent_at + 1 + i)]
            recent_cosine[at] += recent_scale * (recent + _OLD_WEIGHT * weight)
            count = np.float32(words[np.uint64(first + rules + i)])
            confidence[at] = max(confidence[at], per_basket * count)
    for item in barred:
        places[item] = 0
    for item in items[2:used]:
        places[item] = 0

    logarithms = np.empty((PAIR_SIGNALS, used - 2), np.float32)
    for signal in range(PAIR_SIGNALS):
        write_logarithms(signals[signal, 2:used], logarithms[signal])
    return items[2:used], logarithms, math.log(min(max(single_rows, 1), LARGEST_CART))


@kernel
def _implied_by_others(words: Int32s, rows: Int64s, marks: Int64s) -> Floats:
    """For each row's item a, Σ w(b, a) / (w(b) + 1) over the other rows' items b."""
    weights, implied = words.view(np.float32), np.zeros(len(rows))
    cart, found = np.empty(len(rows), np.int64), np.empty(len(rows) + 1, np.int64)
    for place, row in enumerate(rows):
        cart[place] = words[row + 1]
        marks[cart[place]] = place + 1
    for row in rows:
        first, rules = consequents_at(words, row)
        total_at = weights_at(words, row)
        for hit in range(find_marked(words, first, first + rules, cart, marks, found)):
            weight = weights[total_at + 1 + found[hit] - first]
            implied[marks[words[found[hit]]] - 1] += weight / (weights[total_at] + 1)
    for item in cart:
        marks[item] = 0
    return implied


@inner_kernel
def write_logarithms(values: Signals, logarithms: Signals) -> None:
    """To within 0.0002, from a float's exponent and a series. Unlike `log`, it is vectorised."""
    one, third, fifth = np.float32(1), np.float32(1 / 3), np.float32(1 / 5)
    for i in range(len(values)):
        bits = np.float32(values[i]).view(np.int32)
        mantissa = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32)
        t = (mantissa - one) / (mantissa + one)
        exponent = np.float32(np.int32((bits >> 23) - 127)) * np.float32(math.log(2))
        logarithms[i] = exponent + (t + t) * (one + t * t * (third + t * t * fifth))
