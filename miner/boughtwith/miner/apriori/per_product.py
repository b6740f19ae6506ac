"""Apriori within each product's own baskets, keeping that product's best rules.

One threshold for the whole shop would let bulk orders of some products crowd out the rules of all
others. Here a product keeps its strongest partners, and only its closest are extended to triples.
Counts are exact, and a product's rows depend only on the baskets that hold it.
"""

import threading
from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s, Int64s
from boughtwith.miner._runtime.heap import replace_top
from boughtwith.miner._runtime.jit import int64, kernel
from boughtwith.miner._runtime.threads import in_parallel, share_out
from boughtwith.miner.apriori.weighted_tally import (
    BUYERS,
    COUNT,
    ITEM,
    NONE,
    RECENT,
    WEIGHT,
    Scratch,
    Shop,
    needed_count,
    new_scratch,
    tally,
)
from boughtwith.miner.rule_table.rows import consequents_at, row_size, weights_at
from boughtwith.miner.rule_table.weights import WEIGHT_UNIT

PARTNERS = 200
"""The rules that a product keeps."""
CLOSEST = 10
"""With this many of its partners it also forms an antecedent of two items."""
PARTNERS_OF_PAIRS = 20
"""The rules that such an antecedent keeps."""
_MOST_WORDS = 6 + 4 * PARTNERS + CLOSEST * (5 + 2 * PARTNERS_OF_PAIRS)
_RECENT_BONUS = 8
"""In choosing partners, recent weights count extra, so that a new habit makes the cut."""
_LOW_BITS = 2**32 - 1


class ProductRows(NamedTuple):
    products: Int64s
    closest: Int32s
    """For each product, the codes of its `CLOSEST` partners, or NONE where it has fewer."""
    words: Int32s
    rows: Int64s

    @classmethod
    def join(cls, parts: list["ProductRows"]) -> "ProductRows":
        """This empties the list, so that the words are never held twice."""
        starts = np.cumsum([0, *(len(part.words) for part in parts)])
        products = np.concatenate([part.products for part in parts])
        closest = np.concatenate([part.closest for part in parts])
        rows = np.concatenate([part.rows + at for part, at in zip(parts, starts, strict=False)])
        words = np.empty(starts[-1], np.int32)
        while parts:
            start, end = starts[len(parts) - 1 : len(parts) + 1]
            words[start:end] = parts.pop().words
        return cls(products, closest, words, rows)


class Choice(NamedTuple):
    """How a row's rules are chosen from its tally."""

    by_text: Int32s
    text_ranks: Int32s
    """Ties go by the items' text."""
    closest: int
    """How many partners form pairs: `CLOSEST`, or 0 if rules may have only two items."""


def rows_of_products(shop: Shop, products: Int64s, choice: Choice) -> ProductRows:
    """The shop must include all the baskets that hold these products."""
    steps = np.diff(shop.starts)[products] * (3 * len(shop.items) // max(1, len(shop.weights)))
    tasks = [products[start:end] for start, end in share_out(steps)] or [products]
    thread = threading.local()

    def mine(task: Int64s) -> ProductRows:
        if not hasattr(thread, "scratch"):
            thread.scratch = new_scratch(shop)
        return ProductRows(task, *_mine(shop, task, choice, thread.scratch))

    return ProductRows.join(in_parallel(mine, tasks))


@kernel
def _mine(
    shop: Shop, products: Int64s, choice: Choice, scratch: Scratch
) -> tuple[Int32s, Int32s, Int64s]:
    # Memory that is never written to costs nothing.
    words = np.empty(len(products) * _MOST_WORDS, np.int32)
    rows = np.empty(len(products) * (1 + CLOSEST), np.int64)
    closest = np.empty((len(products), CLOSEST), np.int32)
    end = row_count = int64(0)
    for number, product in enumerate(products):
        own = shop.postings[shop.starts[product] : shop.starts[product + 1]]
        lines = tally(shop, own, 0, scratch)
        row, partners = row_of(lines, product, NONE, choice)
        shared, sizes = _shared_baskets(shop, own, partners, scratch.repeats)
        for place in range(CLOSEST):
            closest[number, place] = partners[place] if place < len(partners) else NONE
        for place in range(-1, len(partners)):
            if place >= 0:
                lines = tally(shop, shared[place * len(own) :][: sizes[place]], 0, scratch)
                row, _ = row_of(lines, product, partners[place], choice)
            if len(row):
                rows[row_count] = end
                row_count += 1
            for word in row:
                words[end] = word
                end += 1
    return closest, words[:end], rows[:row_count]


@kernel
def _shared_baskets(
    shop: Shop, own: Int32s, partners: Int64s, places: Int32s
) -> tuple[Int32s, Int64s]:
    """For each partner, a stretch as long as `own` that starts with the baskets that hold it.

    `places` is zero for every item, before and after.
    """
    offsets, items = shop.offsets, shop.items
    shared, sizes = np.empty(len(partners) * len(own), np.int32), np.empty_like(partners)
    for place, partner in enumerate(partners):
        places[partner, 0], sizes[place] = place + 1, 0
    if not len(partners):
        return shared, sizes
    for basket in own:
        for at in range(offsets[basket], offsets[basket + 1]):
            place = places[np.uint32(items[np.uint64(at)]), 0]
            if place:
                shared[(place - 1) * len(own) + sizes[place - 1]] = basket
                sizes[place - 1] = sizes[place - 1] + 1
    for partner in partners:
        places[partner, 0] = 0
    return shared, sizes


@kernel
def row_of(lines: Int64s, product: int, partner: int, choice: Choice) -> tuple[Int32s, Int64s]:
    """A tally's row, which is empty if it has no rule, and its closest consequents.

    The antecedent is the product with the partner, or alone if that is NONE.
    """
    # A key orders by weight and then by text, since positive floats are in the order of their bits.
    keys, own, needed = np.empty(len(lines), np.int64), 0, needed_count(lines[0, BUYERS])
    for line in range(len(lines)):
        item, keys[line] = lines[line, ITEM], NONE
        if item == product:
            own = line
        elif line and item != partner and lines[line, BUYERS] >= needed:
            strength = np.float32(lines[line, WEIGHT] + _RECENT_BONUS * float(lines[line, RECENT]))
            bits = np.int64(strength.view(np.int32))
            keys[line] = bits << 32 | (_LOW_BITS - choice.text_ranks[item])
    length = 1 if partner == NONE else 2
    best = _largest(keys, PARTNERS if length == 1 else PARTNERS_OF_PAIRS)
    rules = len(best)
    closest = np.empty(min(rules, choice.closest), np.int64)
    for place in range(len(closest)):
        closest[place] = choice.by_text[_LOW_BITS - (best[place] & _LOW_BITS)]
    row = np.empty(row_size(length, rules) if rules else 0, np.int32)
    if not rules:
        return row, closest

    row[0], row[1] = length, product
    if length == 2:
        row[1], row[2] = min(product, partner), max(product, partner)
    row[length + 1], row[length + 2] = lines[0, COUNT], rules
    first, weights, first_weight = (
        consequents_at(row, 0)[0],
        row.view(np.float32),
        weights_at(row, 0),
    )
    if length == 1:
        weights[first_weight] = lines[0, WEIGHT] / WEIGHT_UNIT
        weights[first_weight + 1 + rules] = lines[0, RECENT] / WEIGHT_UNIT
    scale = lines[0, WEIGHT] / lines[own, WEIGHT] / WEIGHT_UNIT
    recent_scale = lines[0, RECENT] / max(lines[own, RECENT], 1) / WEIGHT_UNIT

    # The rules are written in the order of their codes.
    least, found = best[-1], 0
    for line in range(len(lines)):
        if keys[line] >= least:
            best[found] = lines[line, ITEM] << 32 | line
            found += 1
    by_code = _largest(best, rules)
    for place in range(rules):
        line = by_code[rules - 1 - place] & _LOW_BITS
        row[first + place], row[first + rules + place] = lines[line, ITEM], lines[line, COUNT]
        if length == 1:
            weights[first_weight + 1 + place] = lines[line, WEIGHT] * scale
            weights[first_weight + 2 + rules + place] = lines[line, RECENT] * recent_scale
    return row, closest


@kernel
def _largest(keys: Int64s, most: int) -> Int64s:
    """The largest keys but NONE, in descending order, by a heap that has the least on top."""
    size = int64(0)
    for key in keys:
        size += key != NONE
    heap = np.full(min(most, size), NONE, np.int64)
    for key in keys:
        if key != NONE and key > heap[0]:
            replace_top(heap, len(heap), key)
    for size in range(len(heap) - 1, 0, -1):
        last, heap[size] = heap[size], heap[0]
        replace_top(heap, size, last)
    return heap
