"""Kernels that count one level: every way to extend each itemset by a commoner item.

`count_pairs` and `count_longer` extend the itemsets in rows `row` to `stop` of the previous level.
For each extension in at least `min_count` baskets they write a line to `found`: the row, the added
item's code and the count. They pause when `found` has no room for a line for every item, and return
the next row to extend and the number of lines written.

An itemset's extensions are counted by reading its baskets, or by intersecting bitsets one by one or
many at once, whichever takes fewest steps. Where one of the two items is implied, the count is
inferred. The result is the same.
"""

from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Bools, Int32s, Int64s, UInt64s
from boughtwith.miner._runtime.intrinsics import LANES, common_bits, common_bits_across, intersect
from boughtwith.miner._runtime.jit import inner_kernel, int64, kernel
from boughtwith.miner.apriori.basket_scan import SPARE, gather, take_bits
from boughtwith.miner.apriori.index import Index, aligned_zeros
from boughtwith.miner.apriori.projection import ABSENT, Projection, no_slots, project, unprojected
from boughtwith.miner.apriori.tally import Tally, count_lines, new_tally, write, write_counted

_PAIR = int64(2)
"""A basket with fewer lines up to an item holds no partner of it."""
_ROWS_PER_JOB = 4096
"""Fewer rows of one first item are never divided among threads."""

# Costs, in 64-bit words intersected.
_COST_OF_CANDIDATE = 32
_COST_OF_BASKET = 60
_COST_OF_LINE = 8
_COST_OF_SCAN = 32
"""Of listing the baskets in one word of a bitset."""
_COST_OF_ITEMSET = 100
_COST_OF_STEP = 16
_IMPOSSIBLE = 2**60


class Frontier(NamedTuple):
    """A level's itemsets, sorted by their items' ranks."""

    items: Int32s
    counts: Int32s
    parents: Int32s
    """The row one level down that each extends. Siblings differ in their last item only."""
    implied: Bools
    """Whether its last item is in every basket of its parent, and so changes no count."""


@kernel
def estimate_steps(index: Index, frontier: Frontier) -> tuple[Int64s, Int64s]:
    """The rows at which a thread may start, and the work between each and the next.

    They are where the first item changes, and within one that is far more work than its projection.
    """
    items, _, parents, _ = frontier
    cuts = np.zeros(len(index.codes) + len(items) // _ROWS_PER_JOB + 1, np.int64)
    steps = np.empty(len(cuts), np.int64)
    size = row = 0
    while row < len(items):
        rank = int64(index.ranks[items[row, 0]])
        cost = _cost_of_reading_item(index, rank)
        most = _ROWS_PER_JOB + (8 * cost // _COST_OF_ITEMSET if len(index.lines) else 0)
        end = _end_of_first_item(items, row, min(row + most, len(items)))
        candidates = len(items) - end
        if items.shape[1] > 1:
            while end < len(items) and parents[end] == parents[end - 1]:
                end += 1
            candidates, cost = _candidates(frontier, row, end), 2 * cost
        if rank >= len(index.codes) - len(index.bitsets):
            cost = min(cost, _cost_of_intersecting(candidates, index.bitsets.shape[1]))
        steps[size] = (cost + (end - row) * _COST_OF_ITEMSET) // _COST_OF_STEP
        size += 1
        cuts[size] = row = end
    return cuts[: size + 1], steps[:size]


@kernel
def count_pairs(
    index: Index, frontier: Frontier, row: int, stop: int, min_count: int, found: Int32s
) -> tuple[int, int]:
    """The row of a single item is its rank, and every later row is its sibling."""
    codes, _, lines, postings, starts, partner_lines, bitsets = index
    without_bitset = len(codes) - len(bitsets)
    tally, gathered = new_tally(len(codes), min_count, found), np.empty(0, np.uint32)
    size = 0
    for rank in range(row, stop):
        if size + len(codes) > len(found):
            return rank, size
        if frontier.counts[rank] < min_count:
            continue
        to_intersect = _cost_of_intersecting(len(codes) - rank, bitsets.shape[1])
        if rank >= without_bitset and to_intersect < _cost_of_reading_item(index, rank):
            for other in range(rank + 1, len(codes)):
                count = common_bits(bitsets, rank - without_bitset, bitsets, other - without_bitset)
                size = write(tally, size, rank, int64(codes[other]), count)
        else:
            own, most = range(starts[rank], starts[rank + 1]), partner_lines[rank]
            if len(gathered) < most + SPARE:
                gathered = np.empty(most + SPARE, np.uint32)
            length = gather(lines, postings, own, most, rank, _PAIR, gathered)
            size = count_lines(tally, size, rank, rank, codes, gathered, length)
    return stop, size


@kernel
def count_longer(
    index: Index, frontier: Frontier, row: int, stop: int, min_count: int, found: Int32s
) -> tuple[int, int]:
    """Take one first item at a time. Unless it is very common, look only at its baskets."""
    items, whole, slots = frontier.items, unprojected(index), no_slots(index)
    tally, members = new_tally(len(slots), min_count, found), np.empty(len(slots), np.uint32)
    prefixes = aligned_zeros(items.shape[1] + 1, whole.bitsets.shape[1])
    for word in range(prefixes.shape[1]):
        prefixes[0, word] = ~np.uint64(0)
    size = int64(0)
    while row < stop and size + len(slots) <= len(found):
        first, end = int64(index.ranks[items[row, 0]]), _end_of_first_item(items, row, stop)
        candidates = _candidates(frontier, row, end)
        baskets = index.posting_starts[first + 1] - index.posting_starts[first]
        intersections = candidates + min(candidates, end - row)
        words_saved = intersections * (whole.bitsets.shape[1] - baskets // 64)
        projection, member_count = whole, 0
        if candidates and (
            whole.slots[first] == ABSENT or words_saved > 2 * _cost_of_reading_item(index, first)
        ):
            _mark_members(frontier, row, end, index.ranks, tally)
            member_count = take_bits(tally.marks, first, members)
            if member_count:
                projection = project(index, members[:member_count], items.shape[1] + 1, slots)
        row, size = _extend(index, projection, frontier, range(row, end), prefixes, tally, size)
        for at in range(member_count):
            slots[members[at]] = ABSENT
    return row, size


@inner_kernel
def _extend(
    index: Index,
    projection: Projection,
    frontier: Frontier,
    rows: range,
    prefixes: UInt64s,
    tally: Tally,
    size: int,
) -> tuple[int, int]:
    """Join each row with its later siblings. Returns the next row and the lines written by now.

    `prefixes[n]` is for the baskets that hold an itemset's first n items, so the first is all ones.
    """
    slots, codes, lines, starts, bitsets, transposed, some_starts, some_lines = projection
    items, counts, parents, _ = frontier
    ranks, last, words = index.ranks, np.uint64(items.shape[1] - 1), bitsets.shape[1]
    length, end, lines_per_basket = items.shape[1], rows.stop, len(lines) // max(1, len(starts))
    siblings_end, candidates, held = rows.start, 0, -1  # `prefixes` are those of row `held`.
    for row in range(np.uint64(rows.start), np.uint64(end)):
        while siblings_end < end and parents[np.uint64(siblings_end)] == parents[row]:
            candidates += _needs_counting(frontier, np.uint64(siblings_end), tally)
            siblings_end += 1
        if counts[row] < tally.min_count:
            continue
        if size + len(index.codes) > len(tally.found):
            return int64(row), size
        siblings, parent = range(row + np.uint64(1), np.uint64(siblings_end)), int64(row)
        needs_counting = _needs_counting(frontier, row, tally)
        candidates -= needs_counting
        if not (needs_counting and candidates):
            for sibling in siblings:
                count = int64(min(counts[row], counts[sibling]))
                size = write(tally, size, parent, int64(items[sibling, last]), count)
            continue

        shared = 0
        while held >= 0 and items[row, shared] == items[held, shared]:
            shared += 1
        for column in range(np.uint64(shared), np.uint64(items.shape[1])):
            slot = slots[np.uint32(ranks[np.uint32(items[row, column])])]
            intersect(prefixes, column, bitsets, slot)
        held, item = parent, int64(slot)

        one_by_one = candidates * words + _cost_of_intersecting(siblings_end - parent - 1, 0)
        across = reading = _IMPOSSIBLE
        if len(starts):  # Only a true projection has lines and columns.
            across = (len(codes) - item + 2 * LANES) * (len(transposed) + 1)
            baskets = int64(counts[row])
            reading = _cost_of_reading(baskets, baskets * lines_per_basket) + words * _COST_OF_SCAN
        if one_by_one <= min(across, reading):
            for sibling in siblings:
                code, count = items[sibling, last], int64(min(counts[row], counts[sibling]))
                if _needs_counting(frontier, sibling, tally):
                    other = slots[np.uint32(ranks[np.uint32(code)])]
                    count = common_bits(prefixes, length, bitsets, other)
                size = write(tally, size, parent, int64(code), count)
        elif across <= reading:
            for at in range((item + 1) & -LANES, len(codes), LANES):
                common_bits_across(prefixes, length, transposed, at, tally.counts)
            size = write_counted(tally, size, parent, item, codes)
        else:
            own = range(take_bits(prefixes[length, :words], 0, some_starts))
            for at in own:
                some_starts[at] = starts[some_starts[at]]
            expected = own.stop * lines_per_basket // 2
            gathered = gather(
                lines, some_starts[: own.stop], own, expected, item, _PAIR, some_lines
            )
            size = count_lines(tally, size, parent, item, codes, some_lines, gathered)
    return end, size


@inner_kernel
def _needs_counting(frontier: Frontier, row: int | np.uint64, tally: Tally) -> bool:
    """Otherwise, joined with a sibling, it has the lower of their counts or is too rare anyway."""
    return bool((frontier.counts[row] >= tally.min_count) & ~frontier.implied[row])


@inner_kernel
def _end_of_first_item(items: Int32s, row: int, stop: int) -> int:
    """The next row with another first item, found in doubling and then halving steps."""
    first, step = items[row, 0], 1
    while row + step < stop and items[row + step, 0] == first:
        row, step = row + step, 2 * step
    while step > 1:
        step //= 2
        row += step * (items[min(row + step, stop - 1), 0] == first)
    return min(row + 1, stop)


@inner_kernel
def _candidates(frontier: Frontier, start: int, end: int) -> int:
    """How many pairs of siblings there are in which neither is implied."""
    pairs, earlier, last_parent = 0, 0, -1
    for row in range(np.uint64(start), np.uint64(end)):
        earlier &= -int64(frontier.parents[row] == last_parent)
        pairs += earlier * (not frontier.implied[row])
        earlier += not frontier.implied[row]
        last_parent = frontier.parents[row]
    return pairs


@inner_kernel
def _mark_members(frontier: Frontier, start: int, end: int, ranks: Int32s, tally: Tally) -> None:
    """Mark the items of the rows that are frequent enough and have a sibling."""
    items, counts, parents, _ = frontier
    last, last_parent = items.shape[1] - 1, -1
    for row in range(start, end):
        parent = parents[row]
        has_sibling = parent == last_parent or (row + 1 < end and parents[row + 1] == parent)
        if has_sibling and counts[row] >= tally.min_count:
            for column in range(np.uint64(last * (parent == last_parent)), np.uint64(last + 1)):
                rank = np.uint32(ranks[np.uint32(items[row, column])])
                tally.marks[rank >> 6] |= 1 << (rank & 63)
            last_parent = parent


@inner_kernel
def _cost_of_reading_item(index: Index, rank: int) -> int:
    baskets = index.posting_starts[rank + 1] - index.posting_starts[rank]
    return _cost_of_reading(baskets, index.partner_lines[rank]) if len(index.lines) else _IMPOSSIBLE


@inner_kernel
def _cost_of_reading(baskets: int, lines: int) -> int:
    return baskets * _COST_OF_BASKET + lines * _COST_OF_LINE


@inner_kernel
def _cost_of_intersecting(candidates: int, words: int) -> int:
    return candidates * (_COST_OF_CANDIDATE + words)
