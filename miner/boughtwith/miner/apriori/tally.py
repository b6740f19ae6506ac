"""Counting all of an itemset's partners at once, and writing out the frequent ones.

Partners are known by rank or slot, and come after `item`, the itemset's last. Each function that
writes lines to `found` starts at line `size`, and returns the next free one.
"""

from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s, UInt32s, UInt64s
from boughtwith.miner._runtime.intrinsics import lowest_bit, reaching
from boughtwith.miner._runtime.jit import inner_kernel, int64, kernel
from boughtwith.miner.apriori.level_buffer import COUNT, ITEM, PARENT

_COUNTS_SCANNED_PER_LINE = 16
"""So many counts are compared and cleared in the time that one line takes."""


class Tally(NamedTuple):
    counts: UInt32s
    """All zero between uses."""
    marks: UInt64s
    """A bit for each count, likewise."""
    min_count: int
    found: Int32s


@kernel
def new_tally(items: int, min_count: int, found: Int32s) -> Tally:
    words = (items + 63) >> 6
    return Tally(np.zeros(64 * words, np.uint32), np.zeros(words, np.uint64), min_count, found)


@inner_kernel
def write(tally: Tally, size: int, parent: int, code: int, count: int) -> int:
    """The line is written either way, which is quicker than a branch."""
    found, line = tally.found, np.uint64(size)
    found[line, PARENT], found[line, ITEM], found[line, COUNT] = parent, code, count
    return size + (count >= tally.min_count)


@inner_kernel
def count_lines(
    tally: Tally, size: int, parent: int, item: int, codes: Int32s, lines: UInt32s, length: int
) -> int:
    """Count and write the partners in the first `length` of `lines`."""
    counts, marks = tally.counts, tally.marks
    for at in range(length):
        counts[lines[at]] += 1
    if len(codes) - item < _COUNTS_SCANNED_PER_LINE * length:
        return write_counted(tally, size, parent, item, codes)
    # Most counts are untouched, so go by the lines instead.
    counts[item] = 0
    for at in range(length):
        if counts[lines[at]] >= tally.min_count:
            marks[lines[at] >> 6] |= 1 << (lines[at] & 63)
    for word in range(item >> 6, (len(codes) + 63) >> 6):
        if marks[np.uint64(word)]:
            size = _write_marked(tally, size, parent, codes, word, marks[word])
            marks[word] = 0
    for at in range(length):
        counts[lines[at]] = 0
    return size


@inner_kernel
def write_counted(tally: Tally, size: int, parent: int, item: int, codes: Int32s) -> int:
    """Write the partners whose counts are in the tally, and clear it from `item`'s word on."""
    later = ~np.uint64(1) << np.uint64(item & 63)
    for word in range(item >> 6, (len(codes) + 63) >> 6):
        marked = reaching(tally.counts, 64 * word, tally.min_count) & later
        size, later = _write_marked(tally, size, parent, codes, word, marked), ~np.uint64(0)
        for bit in range(64):
            tally.counts[np.uint64(64 * word + bit)] = 0
    return size


@inner_kernel
def _write_marked(
    tally: Tally, size: int, parent: int, codes: Int32s, word: int, marked: np.uint64
) -> int:
    while marked:
        partner = np.uint64(64 * word + lowest_bit(marked))
        write(tally, size, parent, int64(codes[partner]), int64(tally.counts[partner]))
        size += 1
        marked &= marked - np.uint64(1)
    return size
