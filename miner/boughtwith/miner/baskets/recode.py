"""Baskets with items merged or left out."""

from collections.abc import Sequence

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s, Int64s
from boughtwith.miner._runtime.jit import kernel
from boughtwith.miner.baskets.baskets import Baskets

LEFT_OUT = -1


def recode(
    baskets: Baskets, new_codes: Int32s, ids: Sequence[str] | None = None
) -> tuple[Baskets, Int64s]:
    """Each item becomes `new_codes[item]`. The array lists the baskets that are not empty."""
    ids = baskets.ids if ids is None else ids
    # NumPy asks for huge pages, and so its arrays fill much faster than a kernel's own.
    offsets, items, kept = map(np.empty_like, (baskets.offsets, baskets.items, baskets.offsets))
    counts = np.zeros((len(ids), 2), np.int32)
    size = _recode(baskets.offsets, baskets.items, new_codes, offsets, items, kept, counts)
    offsets, items, kept = offsets[: size + 1], items[: offsets[size]], kept[:size]
    recoded = Baskets(offsets, items, ids, baskets.customers_at(kept))
    recoded.item_counts = counts[:, 0].astype(np.int64)  # This spares a pass over the lines.
    return recoded, kept


@kernel
def _recode(
    offsets: Int64s,
    items: Int32s,
    new_codes: Int32s,
    new_offsets: Int64s,
    new_items: Int32s,
    kept: Int64s,
    counts: Int32s,
) -> int:
    """`counts` gets each new code's baskets, and one more than the number of its last."""
    new_offsets[0] = lines = baskets = 0
    for basket in range(len(offsets) - 1):
        for at in range(offsets[basket], offsets[basket + 1]):
            code = new_codes[np.uint32(items[np.uint64(at)])]
            if code != LEFT_OUT and counts[np.uint32(code), 1] <= basket:
                counts[np.uint32(code), 0] += 1
                counts[np.uint32(code), 1] = basket + 1
                new_items[np.uint64(lines)] = code
                lines += 1
        if lines > new_offsets[baskets]:
            kept[baskets] = basket
            baskets += 1
            new_offsets[baskets] = lines
    return baskets
