"""Item ids as text, as codes, and in the order that breaks ties."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, repeat

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s
from boughtwith.miner._runtime.pausing import Pause, no_pause

UNKNOWN = -1
_AT_ONCE = 1_000


@dataclass(frozen=True, eq=False)
class Vocabulary:
    ids: tuple[str, ...] = ()
    codes: dict[str, int] = field(default_factory=dict)
    by_text: Int32s = field(default_factory=lambda: np.empty(0, np.int32))
    """The codes, sorted by their text."""

    def updated(self, ids: Sequence[str], pause: Pause = no_pause) -> "Vocabulary":
        """The vocabulary of `ids`. Only those that are new to us are sorted."""
        ids = tuple(ids)
        if not self.is_start_of(ids):
            ours, codes = self.codes_of(ids, pause), {}
            recoded = np.full(len(self.ids) + 1, UNKNOWN, np.int32)  # The last is for UNKNOWN.
            recoded[ours] = np.arange(len(ids))
            old, new = recoded[self.by_text], np.flatnonzero(ours == UNKNOWN).tolist()
            old = old[old != UNKNOWN]
        elif len(ids) > len(self.ids):
            old, new, codes = self.by_text, list(range(len(self.ids), len(ids))), self.codes.copy()
        else:
            return self
        for start in range(len(codes), len(ids), _AT_ONCE):
            pause()
            codes.update(zip(ids[start : start + _AT_ONCE], count(start)))
        new.sort(key=ids.__getitem__)
        known = old.data
        places = [bisect_left(known, ids[code], key=ids.__getitem__) for code in new]
        return Vocabulary(ids, codes, np.insert(old, places, new))

    def codes_of(self, ids: tuple[str, ...], pause: Pause = no_pause) -> Int32s:
        """Our code for each, or UNKNOWN."""
        codes = np.arange(len(ids), dtype=np.int32)
        for start in range(len(self.ids) if self.is_start_of(ids) else 0, len(ids), _AT_ONCE):
            pause()
            some = ids[start : start + _AT_ONCE]
            codes[start : start + _AT_ONCE] = list(map(self.codes.get, some, repeat(UNKNOWN)))
        return codes

    def is_start_of(self, ids: tuple[str, ...]) -> bool:
        """Whether each of our codes means the same in `ids`."""
        return ids is self.ids or ids[: len(self.ids)] == self.ids

    def text_ranks(self) -> Int32s:
        """Each code's place among the sorted ids."""
        ranks = np.empty_like(self.by_text)
        ranks[self.by_text] = np.arange(len(ranks))
        return ranks
