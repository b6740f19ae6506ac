"""Whether an itemset can take one more item and stay in enough baskets.

The baskets answer this, not the longer itemsets, so no length limit or threshold hides an item.
"""

from itertools import pairwise

import numpy as np

from boughtwith.miner._runtime.arrays import Bools, Int32s, Int64s, UInt64s
from boughtwith.miner._runtime.intrinsics import bit_count, prefetch
from boughtwith.miner._runtime.jit import inner_kernel, int64, kernel
from boughtwith.miner._runtime.memory import check_fits
from boughtwith.miner._runtime.threads import in_parallel, share_out
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.baskets.inverted_index import inverted_index
from boughtwith.miner.errors import InputError
from boughtwith.miner.rule_table.levels import Levels

_PREFETCH_AHEAD = 6


def extensible(itemsets: Levels, positions: Int64s, needed: Int32s) -> Bools:
    """For the itemset at each position, whether another item is in `needed` of its baskets."""
    baskets, counts = itemsets.baskets, itemsets.counts[positions]
    if not isinstance(baskets, Baskets):
        raise InputError("closed and maximal itemsets need the baskets on this machine")
    starts, postings = inverted_index(baskets.offsets, baskets.items, len(baskets.ids))
    found = np.zeros(len(positions), np.bool_)

    def check(groups: list[tuple[Int32s, Int64s]]) -> None:
        tally = np.zeros(len(baskets.ids), np.int32)
        for rows, places in groups:
            own = postings[starts[rows[0, 0]] : starts[rows[0, 0] + 1]]
            least = int(needed[places].min())
            partners, shared = _frequent_partners(baskets.offsets, baskets.items, own, least, tally)
            if rows.shape[1] == 1:  # The item itself is one of them.
                found[places] = len(partners) > 1
                continue
            order = np.argsort(-shared)
            shape = len(partners), -(-len(own) // 64)
            what = "the search for closed or maximal itemsets"
            check_fits(8 * shape[0] * shape[1], itemsets.memory_limit_mb, what, "raise the count")
            found[places] = _extend(
                (baskets.offsets, baskets.items, own),
                (partners[order], shared[order], np.zeros(shape, np.uint64), tally),
                rows,
                counts[places],
                needed[places],
            )

    # Itemsets of one length and first item are checked together, from that item's baskets.
    groups = []
    for places, rows in itemsets.by_length(positions):
        order = np.flatnonzero(counts[places] >= needed[places])
        order = order[np.argsort(rows[order, 0], kind="stable")]
        places, rows = places[order], rows[order]
        cuts = np.flatnonzero(np.diff(rows[:, 0], prepend=-1, append=-1))
        groups += [(rows[start:end], places[start:end]) for start, end in pairwise(cuts)]
    steps = np.array([len(rows) * baskets.item_counts[rows[0, 0]] for rows, _ in groups], np.int64)
    in_parallel(check, [groups[start:end] for start, end in share_out(steps)])
    return found


@kernel
def _frequent_partners(
    offsets: Int64s, items: Int32s, own: Int32s, least: int, tally: Int32s
) -> tuple[Int32s, Int32s]:
    """The items in at least `least` of these baskets, and in how many. `tally` is left at 0."""
    seen, size = np.empty(len(tally) + 1, np.int32), 0
    for at in range(len(own)):
        start, end = _lines_of(offsets, items, own, at)
        for line in range(start, end):
            seen[np.uint64(size)] = code = np.uint32(items[line])
            size += tally[code] == 0
            tally[code] += 1
    shared, kept = np.empty(size, np.int32), 0
    for at in range(size):
        item = seen[at]
        seen[kept], shared[kept] = item, tally[item]
        kept += tally[item] >= least
        tally[item] = 0
    return seen[:kept], shared[:kept]


@kernel
def _extend(
    baskets: tuple[Int64s, Int32s, Int32s],
    candidates: tuple[Int32s, Int32s, UInt64s, Int32s],
    rows: Int32s,
    counts: Int32s,
    needed: Int32s,
) -> Bools:
    """Try the first item's partners, commonest first, each until it misses too many baskets."""
    offsets, items, own = baskets
    partners, shared, bits, numbers = candidates
    for at in range(len(partners)):
        numbers[partners[at]] = at + 1
    for at in range(len(own)):
        start, end = _lines_of(offsets, items, own, at)
        for line in range(start, end):
            number = numbers[np.uint32(items[line])]
            if number:
                bits[number - 1, at >> 6] |= np.uint64(1) << np.uint64(at & 63)

    found = np.zeros(len(rows), np.bool_)
    words, word_places = np.empty(bits.shape[1], np.uint64), np.empty(bits.shape[1], np.int64)
    for row in range(len(rows)):
        size = 0
        for place in range(bits.shape[1]):
            word = ~np.uint64(0)
            for column in range(rows.shape[1]):
                word &= bits[numbers[rows[row, column]] - 1, place]
            words[size], word_places[size] = word, place
            size += int64(word != 0)
        passed = 0  # The itemset's own items pass too.
        for other in range(len(partners)):
            if shared[other] < needed[row] or passed > rows.shape[1]:
                break
            spare = int64(counts[row] - needed[row])
            for at in range(size):
                spare -= bit_count(words[at] & ~bits[other, word_places[at]])
                if spare < 0:
                    break
            passed += spare >= 0
        found[row] = passed > rows.shape[1]
    for item in partners:
        numbers[item] = 0
    return found


@inner_kernel
def _lines_of(offsets: Int64s, items: Int32s, own: Int32s, at: int) -> tuple[np.uint64, np.uint64]:
    """Where basket `own[at]` starts and ends. Baskets lie far apart, so later ones are fetched."""
    prefetch(offsets, own[min(at + 2 * _PREFETCH_AHEAD, len(own) - 1)])
    ahead = own[min(at + _PREFETCH_AHEAD, len(own) - 1)]
    prefetch(items, offsets[ahead])
    prefetch(items, offsets[ahead + 1] - 1)
    return np.uint64(offsets[own[at]]), np.uint64(offsets[own[at] + 1])
