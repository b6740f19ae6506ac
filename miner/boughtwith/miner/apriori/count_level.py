"""Running the counting kernels over one level, on every core."""

from itertools import accumulate

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s
from boughtwith.miner._runtime.jit import kernel
from boughtwith.miner._runtime.threads import STEPS_PER_TASK, in_parallel, share_out
from boughtwith.miner.apriori.count_kernels import (
    Frontier,
    count_longer,
    count_pairs,
    estimate_steps,
)
from boughtwith.miner.apriori.index import MOST_LINES, Index
from boughtwith.miner.apriori.level_buffer import COUNT, ITEM, PARENT, LevelBuffer

_BATCH_LINES = 2**18


def extend(
    index: Index, frontier: Frontier, buffer: LevelBuffer, rows: range | None = None
) -> None:
    """Add the frontier's frequent extensions to `buffer`. `rows` must not split a first item."""
    count = count_pairs if frontier.items.shape[1] == 1 else count_longer

    def extend_span(span: tuple[int, int]) -> None:
        row, stop = span
        found = np.empty((_BATCH_LINES + len(index.codes), 3), np.int32)
        # No itemset reaches such a count, and it may not fit a kernel's integers.
        while row < stop and buffer.min_count <= MOST_LINES:
            row, size = count(index, frontier, row, stop, buffer.min_count, found)
            buffer.add(found[:size].copy())

    # Spans take about equally long, and each needs only its first items' baskets.
    cuts, steps = estimate_steps(index, frontier)
    if rows is not None:
        first, last = cuts.searchsorted([rows.start, rows.stop])
        cuts, steps = cuts[first : last + 1], steps[first:last]
    spans = [(int(cuts[start]), int(cuts[end])) for start, end in share_out(steps)]
    # The commonest items go first: their high counts raise an automatic threshold soonest.
    in_parallel(extend_span, spans[::-1])


def assemble(shorter: Frontier, batches: list[Int32s]) -> Frontier:
    """The next level, from a buffer's batches."""
    starts = list(accumulate(map(len, batches), initial=0))
    items = np.empty((starts[-1], shorter.items.shape[1] + 1), np.int32)
    level = Frontier(items, *(np.empty(len(items), kind) for kind in (np.int32, np.int32, bool)))

    def write(numbers: range) -> None:
        for number in numbers:
            _write_batch(shorter, batches[number], starts[number], level)

    tasks = 1 + items.size // STEPS_PER_TASK
    in_parallel(write, [range(task, len(batches), tasks) for task in range(tasks)])
    return level


@kernel
def _write_batch(shorter: Frontier, batch: Int32s, start: int, level: Frontier) -> None:
    last = shorter.items.shape[1]
    for line in range(len(batch)):
        row, parent = np.uint64(start + line), np.uint64(batch[line, PARENT])
        for column in range(last):
            level.items[row, column] = shorter.items[parent, column]
        level.items[row, last] = batch[line, ITEM]
        level.counts[row] = batch[line, COUNT]
        level.parents[row] = parent
        level.implied[row] = batch[line, COUNT] == shorter.counts[parent]
