"""Items as integers: each distinct text gets a code, and tables are then looked up by code."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Codes = NDArray[np.unsignedinteger[Any]]

BLOCK_LINES = 2**16
"""So many lines fit a core's cache. NumPy also widens all the codes that it is given at once."""
_SLOT_BITS = 20


class ItemCoder:
    """Gives each text its position in `texts`, where 0 stands for an empty cell.

    Polars' categories do that, but wait for memory at every line of a large catalogue. So a hash
    of the text first guesses its code, and only lines whose guess is wrong are looked up there.
    """

    def __init__(self) -> None:
        self.texts = pl.Series([""])
        # Categories last only as long as a column has them.
        self._known = self.texts.cast(pl.Categorical(pl.Categories.random()))
        self._guesses = np.zeros(2**_SLOT_BITS, np.uint32)

    def of(self, items: pl.Series) -> NDArray[np.uint32]:
        items = items.fill_null("")
        slots = (items.hash().to_numpy() >> (64 - _SLOT_BITS)).view(np.int64)
        codes: NDArray[np.uint32] = self._guesses.take(slots)
        wrong = np.flatnonzero((self.texts.gather(codes) != items).to_numpy())
        missed = items.gather(wrong).cast(self._known.dtype)
        found = missed.to_physical().to_numpy()
        codes[wrong] = self._guesses[slots[wrong]] = found
        distinct, first = np.unique(found, return_index=True)
        if len(new := first[distinct >= len(self.texts)]):
            self.texts = self.texts.append(missed.gather(new).cast(pl.String)).rechunk()
        return codes


def blocks(lines: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK_LINES) for start in range(0, lines, BLOCK_LINES))


def look_up(table: NDArray[Any], codes: Codes) -> NDArray[Any]:
    """`table[codes]`, in a third of the time."""
    found = np.empty(len(codes), table.dtype)
    for block in blocks(len(codes)):
        table.take(codes[block], out=found[block], mode="clip")
    return found
