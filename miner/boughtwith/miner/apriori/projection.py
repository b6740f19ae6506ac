"""The baskets and items over which the itemsets of one first item are counted."""

from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s, UInt32s, UInt64s
from boughtwith.miner._runtime.intrinsics import LANES
from boughtwith.miner._runtime.jit import int64, kernel
from boughtwith.miner.apriori.basket_scan import SPARE, gather
from boughtwith.miner.apriori.index import Index, aligned_zeros

ABSENT = 2**32 - 1


class Projection(NamedTuple):
    """Its items are renumbered as slots, in order of rank."""

    slots: UInt32s
    """The slot of each rank, or `ABSENT`."""
    codes: Int32s
    """The code of each slot."""
    lines: UInt32s
    """Each basket's slots, descending."""
    starts: UInt32s
    """Where each basket starts in `lines`."""
    bitsets: UInt64s
    """For each slot, a bit for each basket."""
    transposed: UInt64s
    """The same words with a column for each slot, to count many slots at once."""
    some_starts: UInt32s
    some_lines: UInt32s
    """Room for those of one itemset's baskets."""


@kernel
def no_slots(index: Index) -> UInt32s:
    slots = np.empty(len(index.codes), np.uint32)
    for rank in range(len(slots)):
        slots[rank] = ABSENT
    return slots


@kernel
def unprojected(index: Index) -> Projection:
    """All baskets and the commonest items, as the index's own bitsets. It has nothing else."""
    slots = no_slots(index)
    lowest = len(slots) - len(index.bitsets)
    for slot in range(len(index.bitsets)):
        slots[lowest + slot] = slot
    codes, bitsets, nothing = index.codes[lowest:], index.bitsets, slots[:0]
    return Projection(slots, codes, nothing, nothing, bitsets, bitsets[:0], nothing, nothing)


@kernel
def project(index: Index, members: UInt32s, length: int, slots: UInt32s) -> Projection:
    """The baskets of the first of `members` that may hold an itemset of `length`, cut down to
    the members. Fills in their `slots`.

    Every member is in at least as many baskets as the first, so the bitsets never come to much
    more than two bits for each line of the input.
    """
    first = int64(members[0])
    codes = np.empty(len(members), np.int32)
    for slot in range(len(members)):
        slots[members[slot]], codes[slot] = slot, index.codes[members[slot]]
    start, stop = index.posting_starts[first], index.posting_starts[first + 1]
    own, most = range(start, stop), index.partner_lines[first]
    lines, size = np.empty(most + SPARE, np.uint32), 0
    for at in range(gather(index.lines, index.postings, own, most, first, length, lines)):
        lines[np.uint64(size)] = kept = slots[lines[at]]
        size += kept != ABSENT

    transposed = aligned_zeros(-((start - stop) // 64), -(-len(members) // LANES) * LANES)
    starts = np.empty(stop - start + 1, np.uint32)
    starts[0] = basket = np.uint64(0)
    for at in range(size):
        slot = lines[at]
        transposed[basket >> 6, slot] |= 1 << (basket & 63)
        starts[basket + np.uint64(1)] = at + 1
        basket += np.uint64(slot == 0)  # The first item ends each basket.

    words = (int64(basket) + 63) >> 6
    bitsets = aligned_zeros(len(members), words)
    for row in range(len(members)):
        for word in range(words):
            bitsets[row, word] = transposed[word, row]
    lines, starts = lines[: size + SPARE], starts[:basket]
    room = np.empty(len(starts), np.uint32), np.empty(len(lines), np.uint32)
    return Projection(slots, codes, lines, starts, bitsets, transposed[:words], room[0], room[1])
