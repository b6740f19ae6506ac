"""Reading many short baskets without a mispredicted branch at the end of each."""

import numpy as np

from boughtwith.miner._runtime.arrays import UInt32s, UInt64s
from boughtwith.miner._runtime.intrinsics import LANES, copy_lanes, lowest_bit, prefetch
from boughtwith.miner._runtime.jit import inner_kernel, int64

SPARE = 4 * LANES
"""`gather` may read and write so many entries past the last line."""
_PREFETCH_AHEAD = 24


@inner_kernel
def gather(
    lines: UInt32s, starts: UInt32s, some: range, expected: int, item: int, fewest: int, to: UInt32s
) -> int:
    """Copy each basket's lines up to and including `item`, if they are at least `fewest`.

    `some` of `starts` say where the baskets start in `lines`. Returns the number of lines copied,
    of which `expected` is a rough guess.
    """
    size, are_long = 0, expected > (some.stop - some.start) * (LANES + LANES // 4)
    step = SPARE if are_long else LANES
    for i in some:
        # Those past the last are the next call's. One copy usually spans two cache lines.
        ahead = int64(starts[np.uint64(min(i + _PREFETCH_AHEAD, len(starts) - 1))])
        prefetch(lines, ahead)
        prefetch(lines, ahead + LANES - 1)
        if are_long:
            for lane in range(2 * LANES, SPARE + 1, LANES):
                prefetch(lines, ahead + lane - 1)
        start, length, matches = int64(starts[np.uint64(i)]), -step, np.uint64(0)
        while not matches:
            length += step
            matches = copy_lanes(lines, start + length, to, size + length, item)
            if are_long:
                for lane in range(LANES, SPARE, LANES):
                    at = length + lane
                    matches |= copy_lanes(lines, start + at, to, size + at, item) << np.uint64(lane)
        length += lowest_bit(matches) + 1
        size += length * (length >= fewest)
    return size


@inner_kernel
def take_bits(bitset: UInt64s, first: int, positions: UInt32s) -> int:
    """Clear the bits, none of which is below `first`, list their positions, and return how many."""
    size = 0
    for i in range(np.uint64(first >> 6), np.uint64(len(bitset))):
        word = bitset[i]
        while word:
            positions[np.uint64(size)] = 64 * int64(i) + lowest_bit(word)
            size += 1
            word &= word - np.uint64(1)
            bitset[i] = 0
    return size
