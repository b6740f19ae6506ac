"""The inverted index: from a frequent item to the commoner items that share its baskets."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s, Int64s, UInt32s, UInt64s
from boughtwith.miner._runtime.intrinsics import VECTOR_WORDS, bit_count
from boughtwith.miner._runtime.jit import kernel
from boughtwith.miner._runtime.threads import core_count, in_parallel
from boughtwith.miner.apriori.basket_scan import SPARE
from boughtwith.miner.baskets.baskets import Baskets
from boughtwith.miner.errors import InputError, TooLargeError

MOST_LINES = 2**31 - 1
_BLOCK_LINES = 2**17
"""Baskets are indexed in blocks that fit a core's cache."""
_BLOCK_LINES_PER_ID = 8
"""But a block has a counter for each id, and those must stay small beside its lines."""
_BITSET_BITS_PER_LINE = 16


class Index(NamedTuple):
    """Frequent items are known here by rank, from 0 for the rarest."""

    codes: Int32s
    """The code of each rank."""
    ranks: Int32s
    """The rank of each code, or -1."""
    lines: UInt32s
    """Each basket's ranks, descending. So an item's commoner partners come before it.
    Dense baskets have only bitsets, and no lines or postings."""
    postings: UInt32s
    """Where baskets start in `lines`: those that hold rank 0, then rank 1, and so on."""
    posting_starts: Int64s
    """Where each rank starts in `postings`."""
    partner_lines: Int64s
    """For each rank, how many lines its baskets have in all, up to and including its own."""
    bitsets: UInt64s
    """A bit for every basket, for as many of the highest ranks as fit in two bytes a line."""


def ranks_of(codes: Int32s, item_count: int) -> Int32s:
    """Each code's position in `codes`, or -1."""
    ranks = np.full(item_count, -1, np.int32)
    ranks[codes] = np.arange(len(codes))
    return ranks


class Blocks:
    """The baskets cut into runs that threads count and index independently."""

    def __init__(self, baskets: Baskets) -> None:
        lines = len(baskets.items)
        if lines > MOST_LINES:
            raise TooLargeError(f"one run can mine {MOST_LINES:,} lines, not {lines:,}")
        blocks = max(1, lines // max(_BLOCK_LINES, _BLOCK_LINES_PER_ID * len(baskets.ids)))
        if blocks > core_count():  # Otherwise some cores would idle through the last round.
            blocks += -blocks % core_count()
        cuts = baskets.offsets.searchsorted(np.arange(blocks + 1) * lines // blocks)
        cuts[:-1] -= cuts[:-1] % 64  # So that no two threads write one word of a bitset.
        self._baskets = baskets
        self._first_baskets = cuts
        self._offsets = [baskets.offsets[start : end + 1] for start, end in pairwise(cuts.tolist())]
        self._counts = np.zeros((blocks, len(baskets.ids)), np.int32)
        in_parallel(self._count, range(blocks))
        self.item_counts: Int32s = self._counts.sum(axis=0, dtype=np.int32)

    def _count(self, block: int) -> None:
        offsets = self._offsets[block]
        _count_items(self._baskets.items[offsets[0] : offsets[-1]], self._counts[block])

    def index(self, codes: Int32s, min_count: int = 1) -> Index:
        """Index the items with these codes, given rarest first, for itemsets of `min_count`."""
        items, basket_count = self._baskets.items, len(self._baskets)
        posting_starts = np.zeros(len(codes) + 1, np.int64)
        self.item_counts[codes].cumsum(out=posting_starts[1:])
        counts = self._counts.take(codes, axis=1)
        block_starts = posting_starts[:-1] + counts.cumsum(axis=0) - counts
        partner_lines = np.zeros_like(block_starts)
        with_bitset = min(len(codes), _BITSET_BITS_PER_LINE * len(items) // basket_count)
        # If every itemset is this common, no basket is worth reading. But in a shard, which lacks
        # some of the items, they may not all have a bitset.
        is_dense = min_count * _BITSET_BITS_PER_LINE >= basket_count and with_bitset == len(codes)
        lines, postings = (0, 0) if is_dense else (len(items) + SPARE, posting_starts[-1])
        # NumPy asks for huge pages for a large array, so one takes fewer page faults than two.
        memory = np.empty(lines + postings, np.uint32)
        index = Index(
            codes,
            ranks_of(codes, len(self.item_counts)),
            memory[:lines],
            memory[lines:],
            posting_starts,
            np.empty(len(codes), np.int64),
            aligned_zeros(with_bitset, -(-basket_count // 64)),
        )

        def fill(block: int) -> int:
            first, offsets = self._first_baskets[block], self._offsets[block]
            if is_dense:
                return _fill_bitsets(index, first, offsets, items, counts[block])
            return _fill(index, first, offsets, items, block_starts[block], partner_lines[block])

        if (repeated := max(in_parallel(fill, range(len(counts))))) >= 0:
            raise InputError(f"a basket holds {self._baskets.ids[codes[repeated]]!r} twice")
        partner_lines.sum(axis=0, out=index.partner_lines)
        return index


@kernel
def aligned_zeros(rows: int, words: int) -> UInt64s:
    """Rows of whole vectors that start on a cache line, which halves the time to intersect them."""
    words = -(-words // VECTOR_WORDS) * VECTOR_WORDS
    memory = np.zeros(rows * words + VECTOR_WORDS, np.uint64)
    start = -np.int64(memory.ctypes.data // 8) % VECTOR_WORDS
    return memory[start : start + rows * words].reshape(rows, words)


@kernel
def _count_items(items: Int32s, counts: Int32s) -> None:
    for code in items:
        counts[np.uint32(code)] += 1


@kernel
def _fill_bitsets(
    index: Index, first_basket: int, offsets: Int64s, items: Int32s, counts: Int32s
) -> int:
    """Index one block of dense baskets, using up its `counts`. Returns what `_fill` does."""
    codes, bitsets, words = index.codes, index.bitsets, np.zeros(len(index.ranks), np.uint64)
    for start in range(0, len(offsets) - 1, 64):
        for basket in range(start, min(start + 64, len(offsets) - 1)):
            for at in range(np.uint64(offsets[basket]), np.uint64(offsets[basket + 1])):
                words[np.uint32(items[at])] |= 1 << (basket & 63)
        for rank in range(len(codes)):
            bitsets[rank, (first_basket + start) >> 6] = word = words[codes[rank]]
            counts[rank] -= bit_count(word)
            words[codes[rank]] = 0
    for rank in range(len(codes)):
        if counts[rank]:
            return rank
    return -1


@kernel
def _fill(
    index: Index,
    first_basket: int,
    offsets: Int64s,
    items: Int32s,
    starts: Int64s,
    partner_lines: Int64s,
) -> int:
    """Index one block. Returns a rank that some basket repeats, or -1.

    Transposing twice, from baskets to items and back again, sorts every basket without
    a comparison. Unsigned positions, here and in other kernels, skip Numba's test for negatives.
    """
    _, ranks, lines, postings, _, _, bitsets = index
    posting_ends = np.empty(len(starts), np.uint32)
    for rank in range(len(starts)):
        posting_ends[rank] = starts[rank]
    # One loop over all lines has no branch to mispredict at each basket's end. Until `lines` is
    # filled, it holds each basket's number at that basket's first line.
    first_line, last_line = np.uint64(offsets[0]), np.uint64(offsets[-1])
    for at in range(first_line, last_line):
        lines[at] = 0
    line_ends = np.empty(len(offsets), np.uint32)
    for basket in range(len(offsets) - 1):
        line_ends[basket], lines[np.uint64(offsets[basket])] = offsets[basket], basket
    owner = np.uint32(0)
    for at in range(first_line, last_line):
        owner, rank = max(owner, lines[at]), ranks[np.uint32(items[at])]
        if rank >= 0:
            free = posting_ends[np.uint32(rank)]
            postings[free], posting_ends[np.uint32(rank)] = owner, free + 1

    for rank in range(len(starts) - 1, -1, -1):
        partners, previous = 0, -1
        bitset = rank - (len(starts) - len(bitsets))
        for at in range(np.uint64(starts[rank]), np.uint64(posting_ends[rank])):
            posting = postings[at]
            start, end = offsets[posting], line_ends[posting]
            if start == previous:
                return rank
            lines[end] = rank
            line_ends[posting] = end + 1
            postings[at] = previous = start
            partners += end + 1 - start
            if bitset >= 0:
                word = np.uint64(first_basket + posting) >> 6
                bitsets[np.uint64(bitset), word] |= 1 << (posting & 63)
        partner_lines[rank] = partners
    return -1
