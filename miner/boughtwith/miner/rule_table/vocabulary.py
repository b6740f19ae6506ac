"""Item ids as text, as codes, and in the order that breaks ties."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, repeat

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s
from boughtwith.miner._runtime.pausing import Pause, in_steps, no_pause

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
        if (ids := tuple(ids)) is self.ids:
            return self
        ours, size = self.codes_of(ids, pause), len(self.ids)
        if not np.array_equal(ours[:size], np.arange(size, dtype=np.int32)):
            recoded = np.full(size + 1, UNKNOWN, np.int32)  # The last is for UNKNOWN.
            recoded[ours] = np.arange(len(ids))
            old, codes = recoded[self.by_text], {}
            old = old[old != UNKNOWN]
        elif len(ids) > size:
            old, codes = self.by_text, self.codes.copy()
        else:
            return self
        for step in in_steps(len(codes), len(ids), _AT_ONCE, pause):
            codes.update(zip(ids[step], count(step.start)))
        new, known = sorted(np.flatnonzero(ours == UNKNOWN).tolist(), key=ids.__getitem__), old.data
        places = [bisect_left(known, ids[code], key=ids.__getitem__) for code in new]
        return Vocabulary(ids, codes, np.insert(old, places, new))

    def codes_of(self, ids: tuple[str, ...], pause: Pause = no_pause) -> Int32s:
        """Our code for each, or UNKNOWN. Most often it is the id's own position."""
        codes = np.arange(len(ids), dtype=np.int32)
        if ids is not self.ids:
            for step in in_steps(0, len(ids), _AT_ONCE, pause):
                if (some := ids[step]) != self.ids[step]:
                    codes[step] = list(map(self.codes.get, some, repeat(UNKNOWN)))
        return codes

    def text_ranks(self) -> Int32s:
        """Each code's place among the sorted ids."""
        ranks = np.empty_like(self.by_text)
        ranks[self.by_text] = np.arange(len(ranks))
        return ranks
