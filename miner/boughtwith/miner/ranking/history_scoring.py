"""The picker's signals for a customer's own items.

An item can be bought because of the cart, with the chance that `scoring.py` gives it, or out of
habit, with odds that are log-linear in these signals. The two add up. The odds are multiplied by
the strength of the shop's habits, so where there are none the cart alone decides.

    times       the orders that hold y
    lately      the same, each fading with the number of later orders
    focus       the same, each counting 1 / its size
    with_cart   the same, each by how much of it is in the cart
    age         the time since the last of them, in half-lives
    orders      the customer's orders
    lines       and their lines
    familiar    the share of the cart that they have bought before
    cart_size
    by_cart     the chance that the cart gives y
    repeat_rate, popularity, trend      y's own, in the whole shop
"""

import math

import numpy as np

from boughtwith.miner._runtime.arrays import Bools, Floats, Int32s, Int64s
from boughtwith.miner._runtime.jit import int64, kernel, shared_kernel
from boughtwith.miner.ranking.scoring import LARGEST_CART, SCORE_OFFSET, Signals, write_logarithms
from boughtwith.miner.rule_table.chance import surprise
from boughtwith.miner.rule_table.recipe import DEFAULT_HISTORY_WEIGHTS
from boughtwith.miner.rule_table.sales import TREND_UNIT
from boughtwith.miner.rule_table.totals import Totals
from boughtwith.miner.rule_table.vocabulary import UNKNOWN

NO_CANDIDATE = -1

_SIGNALS = len(DEFAULT_HISTORY_WEIGHTS)
_FADING = 0.7
_LEAST_OVERLAP, _LEAST_CHANCE = 0.02, 0.0003
"""These keep logarithms finite."""
_NO_HABITS = 1e-30
"""As a strength, it changes no rule's score and puts the other items last, still in order."""
_PLAIN_HABIT = 12.0
"""With such a surprise, one customer's repeats are a habit whatever the rest of the shop does."""
_LEAST_REPEAT_RATE = 0.02
"""For an item that the customer has bought just once to be suggested without a rule."""
_NEGLIGIBLE = -12.0


def habit_facts(totals: Totals) -> Signals:
    """A line for each item: its repeat rate, its share of the baskets, and its trend."""
    shares = totals.item_counts / max(1, totals.basket_count)
    trends = np.exp(totals.sales.trends[1] * TREND_UNIT)
    return np.column_stack([totals.habits.repeat_rates, shares, trends]).astype(np.float32)


@kernel
def log_total(scores: Floats) -> float:
    """ln Σ exp(score), which turns the cart's scores into chances. Positive even without any."""
    top, total = SCORE_OFFSET / 2, 0.0
    for score in scores:
        top = max(top, score)
    for score in scores:
        if score - top > _NEGLIGIBLE:
            total += math.exp(np.float32(score - top))
    return top + math.log(max(total, 1.0))


@shared_kernel
def own_items(
    lines: Int64s,
    orders: Floats,
    cart: Int64s,
    barred: Int64s,
    found: Int32s,
    log_chances: Floats,
    facts: Signals,
    strength: float,
    places: Int64s,
) -> tuple[Int32s, Int64s, Signals, Floats]:
    """The customer's items but for the `barred`, their places in `found`, signals and ln(strength).

    `lines` has the history's codes. `orders` has a row of its orders' sizes and one of their ages.
    `places` has an entry for each item, and is all zero between calls.
    """
    items, values = np.empty(len(lines), np.int32), np.zeros((_SIGNALS, len(lines)), np.float32)
    times, lately, focus, with_cart, age = values[1], values[2], values[3], values[4], values[5]
    last_order, is_familiar = np.empty(len(lines), np.int64), np.zeros(len(cart), np.bool_)
    for item in barred:
        places[item] = -1
    for at, item in enumerate(cart):
        places[item] = -2 - at

    own = end = 0
    fading, order_count = 1.0, orders.shape[1]
    for order in range(order_count):
        size = int(orders[0, order])
        start, end, shared = end, end + size, 0
        for item in lines[start:end]:
            if item != UNKNOWN and places[item] < -1:
                is_familiar[-2 - places[item]] = True
                shared += 1
        overlap = shared / math.sqrt(size * max(1, len(cart)))
        for item in lines[start:end]:
            if item == UNKNOWN or places[item] < 0 or facts[item, 1] == 0:
                continue
            if places[item] == 0:
                items[own], last_order[own], age[own] = item, -1, 1 + orders[1, order]
                own += 1
                places[item] = own
            at = places[item] - 1
            if last_order[at] != order:  # Two variants are one product.
                last_order[at] = order
                times[at] += 1
                lately[at] += fading
                focus[at] += 1 / size
                with_cart[at] += overlap
        fading *= _FADING

    among_found = np.full(own, NO_CANDIDATE, np.int64)
    for place, item in enumerate(found):
        if places[item] > 0:
            among_found[places[item] - 1] = place
    for item in barred:
        places[item] = 0
    for item in cart:
        places[item] = 0

    familiar = 1.0
    for is_known in is_familiar:
        familiar += 2 * is_known
    log_strengths = np.full(own, math.log(max(strength, _NO_HABITS)))
    for at in range(own):
        item, place = items[at], among_found[at]
        places[item] = 0
        with_cart[at] += _LEAST_OVERLAP
        values[0, at], values[6, at], values[7, at] = math.e, order_count, len(lines)
        values[8, at] = familiar / (2 + 2 * len(cart))
        values[9, at], values[10, at] = min(max(len(cart), 1), LARGEST_CART), _LEAST_CHANCE
        if place != NO_CANDIDATE:
            values[10, at] += math.exp(np.float32(log_chances[place]))
        for fact in range(3):
            values[11 + fact, at] = facts[item, fact]
        if strength < 0.5 and times[at] > 2:
            expected = (order_count - 1) * float(facts[item, 1])
            if surprise(int64(times[at]) - 1, expected) > _PLAIN_HABIT:
                log_strengths[at] = 0

    signals = np.empty((_SIGNALS, own), np.float32)
    for signal in range(_SIGNALS):
        write_logarithms(values[signal, :own], signals[signal])
    return items[:own], among_found, signals, log_strengths


@shared_kernel
def with_history(
    found: Int32s,
    scores: Floats,
    lines: Int64s,
    orders: Floats,
    cart: Int64s,
    barred: Int64s,
    facts: Signals,
    strength: float,
    weights: Floats,
    only_habits: bool,
    places: Int64s,
) -> tuple[Int32s, Floats, Bools]:
    """The cart's candidates and then the customer's, their scores, and which need no rule.

    With `only_habits`, an item needs one unless its habit has some strength.
    """
    total, log_chances = log_total(scores), np.empty(len(scores))
    for place, score in enumerate(scores):
        log_chances[place] = score - total
    own, among_found, signals, log_strengths = own_items(
        lines, orders, cart, barred, found, log_chances, facts, strength, places
    )
    by_habit = log_strengths.copy()
    for signal in range(_SIGNALS):
        for at in range(len(own)):
            by_habit[at] += weights[signal] * signals[signal, at]

    room, used = len(found) + len(own), len(found)
    items, evidence = np.empty(room, np.int32), np.empty(room)
    needs_no_rule = np.zeros(room, np.bool_)
    for place in range(used):
        items[place], evidence[place] = found[place], scores[place]
    for at, place in enumerate(among_found):
        if place == NO_CANDIDATE:
            place, used = used, used + 1
            items[place], evidence[place] = own[at], max(total + by_habit[at], 1.0)
        else:
            lead = np.float32(min(by_habit[at] - log_chances[place], 80.0))
            evidence[place] += math.log(np.float32(1) + math.exp(lead))
        if not only_habits or log_strengths[at] > math.log(2 * _NO_HABITS):
            is_repeated = signals[1, at] > 0.5  # ln(times)
            needs_no_rule[place] = is_repeated or facts[own[at], 0] >= _LEAST_REPEAT_RATE
    return items[:used], evidence[:used], needs_no_rule[:used]
