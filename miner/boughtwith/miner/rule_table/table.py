"""Every single-consequent rule, grouped by antecedent."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from boughtwith.miner._runtime.arrays import Floats, Int32s, Int64s
from boughtwith.miner._runtime.jit import kernel
from boughtwith.miner._runtime.pausing import Pause, no_pause
from boughtwith.miner.errors import InputError
from boughtwith.miner.rule_table import index
from boughtwith.miner.rule_table.arena import Arena
from boughtwith.miner.rule_table.build import build_rows
from boughtwith.miner.rule_table.chance import assess_chance
from boughtwith.miner.rule_table.levels import Levels
from boughtwith.miner.rule_table.patch import heads_of, rows_within, splice_rows
from boughtwith.miner.rule_table.recipe import Recipe
from boughtwith.miner.rule_table.rows import (
    WORD,
    antecedent_count,
    antecedent_counts,
    are_valid,
    consequents_at,
    copy_rows,
    sizes_of,
)
from boughtwith.miner.rule_table.totals import Totals
from boughtwith.miner.rule_table.vocabulary import Vocabulary
from boughtwith.miner.rule_table.weights import weigh_baskets
from boughtwith.miner.thresholds import Number, compare, threshold_terms

Antecedent = tuple[int, ...]
"""Item codes, ascending."""

_NO_ROWS = np.empty(0, np.int64)
_DEFAULT_RECIPE = Recipe()


class RuleTable:
    """Rules as raw counts. A table never changes, so threads may share it.

    A row depends only on the baskets that hold its antecedent, so one more order changes few.
    What depends on all baskets is in `totals`, and is applied when a cart is answered.
    """

    def __init__(self, totals: Totals, arena: Arena, slots: Int64s, least_counts: Int64s) -> None:
        self.totals = totals
        self.words = arena.words
        self.slots = slots
        self.least_counts = least_counts
        """For each antecedent length, up to the longest, a floor under every row's count(X)."""
        self._arena = arena

    @classmethod
    def from_itemsets(
        cls, itemsets: Levels, recipe: Recipe = _DEFAULT_RECIPE, times: Floats | None = None
    ) -> "RuleTable":
        """`times` has each basket's time, for a recipe that favours recent baskets."""
        baskets = itemsets.baskets
        arena, rows = build_rows(itemsets, partial(weigh_baskets, baskets, times, recipe))
        totals = Totals.of(baskets, times, recipe)
        slots = index.new_index(arena.words, rows)
        table = cls(totals, arena, slots, _least_counts(_NO_ROWS, arena.words, rows))
        return table.assessed(baskets.size_counts, itemsets.min_counts)

    @classmethod
    def from_rows(cls, totals: Totals, rows: Iterable[bytes]) -> "RuleTable":
        """The inverse of `rows`. They may come in any order, and more than once."""
        return cls.from_pages(totals, [list(rows)], no_pause)

    @classmethod
    def from_pages(cls, totals: Totals, pages: list[list[bytes]], pause: Pause) -> "RuleTable":
        """Load in short steps, calling `pause` between them. This empties `pages`."""
        size = 0
        for page in pages:
            size += sum(map(len, page))
            pause()
        arena, end = Arena(size // WORD.itemsize), 0
        least_counts = _NO_ROWS
        slots = index.new_index(arena.words, _NO_ROWS, spare=sum(map(len, pages)))
        while pages:
            pause()
            words, rows = _checked(pages.pop(), len(totals.ids))
            arena.words[end : end + len(words)] = words
            rows += end
            end += len(words)
            index.insert(arena.words, slots, rows)
            least_counts = _least_counts(least_counts, arena.words, rows)
        return cls(totals, arena, slots, least_counts)

    @classmethod
    def empty(cls) -> "RuleTable":
        return cls.from_rows(Totals([], np.empty(0, np.int32), 0, _DEFAULT_RECIPE), [])

    def __len__(self) -> int:
        """The number of antecedents."""
        return len(self._rows)

    @cached_property
    def _rows(self) -> Int64s:
        """In the order of memory, which is the quickest to read."""
        return np.sort(index.indexed_rows(self.slots))

    @cached_property
    def _all_rules(self) -> int:
        return _count_rules(self.words, self._rows, 0, 1)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary().updated(self.totals.ids)

    def count_rules(self, min_confidence: Number = 0, antecedent_length: int | None = None) -> int:
        if not (min_confidence or antecedent_length):
            return self._all_rules
        rows = self._rows
        if antecedent_length:
            rows = rows[self.words[rows] == antecedent_length]
        return _count_rules(self.words, rows, *threshold_terms(min_confidence))

    def assessed(self, size_counts: Int64s, min_counts: list[int]) -> "RuleTable":
        """The same rows, with `totals.chance` worked out for them."""
        counts = self.totals.item_counts * ~self.totals.sales.mostly_bulk
        chance = assess_chance(self.words, self._rows, counts, size_counts, min_counts[:2][-1])
        return self.with_totals(replace(self.totals, chance=chance))

    def with_totals(self, totals: Totals) -> "RuleTable":
        """The same rows. The ids must be the same too."""
        table = copy(self)
        table.totals = totals
        return table

    def rows(self) -> Iterator[tuple[Antecedent, bytes]]:
        """Each antecedent with its row, in no particular order."""
        return self._export(self._rows)

    def changes_since(
        self, older: "RuleTable"
    ) -> tuple[list[tuple[Antecedent, bytes]], list[Antecedent]]:
        """The rows that are new or differ, and the antecedents that are gone.

        Codes must mean the same in both tables.
        """
        ours, theirs = self.slots, older.slots
        if self.words is older.words and len(ours) == len(theirs):  # They share the unchanged rows.
            differs = ours != theirs
            ours, theirs = ours[differs], theirs[differs]
        added, changed = index.compare_rows(
            self.words, index.indexed_rows(ours), older.words, older.slots
        )
        gone, _ = index.compare_rows(
            older.words, index.indexed_rows(theirs), self.words, self.slots
        )
        rows = self._export(np.concatenate((added, changed)))
        return list(rows), [antecedent for antecedent, _ in older._export(gone)]

    def patched(
        self,
        totals: Totals,
        rows: Iterable[bytes],
        removed: Iterable[Antecedent],
        pause: Pause = no_pause,
    ) -> "RuleTable":
        """A new table without the `removed` antecedents, and with `rows` added or replaced."""
        if len(totals.ids) < len(self.totals.item_counts):
            raise InputError("a patch can add item ids, but not take any away")
        new_words, new_rows = _checked(list(rows), len(totals.ids))
        heads = [word for antecedent in removed for word in (len(antecedent), *antecedent)]
        pause()
        table = self.replacing(totals, np.array(heads, WORD), new_words, new_rows)
        table.vocabulary = self.vocabulary.updated(totals.ids, pause)
        return table

    def spliced(
        self, totals: Totals, fresh: Int32s, fresh_rows: Int64s, recounted: Int64s
    ) -> "RuleTable":
        """A new table whose rules among the `recounted` items are those of the fresh rows."""
        stale = rows_within(self.words, self._rows, recounted)
        spliced = splice_rows(fresh, fresh_rows, self.words, self.slots, recounted)
        return self.replacing(totals, heads_of(self.words, stale), *spliced)

    def replacing(
        self, totals: Totals, removed_heads: Int32s, new_words: Int32s, new_rows: Int64s
    ) -> "RuleTable":
        """A new table without the rows of those heads, and then with the new rows."""
        arena, slots = self._arena, self.slots.copy()
        index.remove(arena.words, slots, removed_heads)
        start = arena.reserve(len(new_words))
        if start is None:  # Move to a new arena, and leave the dead rows behind.
            live = index.indexed_rows(slots)
            start = int(sizes_of(arena.words, live).sum())
            arena = Arena(start + len(new_words))
            slots[slots != index.EMPTY] = copy_rows(self.words, live, arena.words)
        arena.words[start : start + len(new_words)] = new_words
        new_rows += start
        slots = index.with_room(arena.words, slots, len(new_rows))
        index.insert(arena.words, slots, new_rows)

        least_counts = _least_counts(self.least_counts, arena.words, new_rows)
        return RuleTable(totals, arena, slots, least_counts)

    def _export(self, rows: Int64s) -> Iterator[tuple[Antecedent, bytes]]:
        words = self.words.data
        for row, size in zip(rows.data, sizes_of(self.words, rows).data, strict=True):
            yield tuple(words[row + 1 : row + 1 + words[row]]), words[row : row + size].tobytes()


def _checked(rows: list[bytes], item_count: int) -> tuple[Int32s, Int64s]:
    """The rows' words, and where each row starts."""
    sizes, odd_bytes = np.divmod(np.fromiter(map(len, rows), np.int64, len(rows)), WORD.itemsize)
    starts = sizes.cumsum() - sizes
    words = np.frombuffer(bytearray().join(rows), WORD, sizes.sum())
    if odd_bytes.any() or not are_valid(words, starts, sizes, item_count):
        raise InputError("a row of the rule table is damaged, or names an unknown item")
    return words, starts


def _least_counts(so_far: Int64s, words: Int32s, rows: Int64s) -> Int64s:
    lengths = words[rows]
    least = np.full(max(len(so_far), lengths.max(initial=0) + 1), np.iinfo(WORD).max, WORD)
    least[: len(so_far)] = so_far
    np.minimum.at(least, lengths, antecedent_counts(words, rows))
    return least.astype(np.int64)


@kernel
def _count_rules(words: Int32s, rows: Int64s, numerator: int, denominator: int) -> int:
    passing = 0
    for row in rows:
        baskets = antecedent_count(words, row)
        first, rules = consequents_at(words, row)
        if numerator == 0:
            passing += rules
            continue
        for at in range(first + rules, first + 2 * rules):
            passing += compare(int(words[at]), baskets, numerator, denominator) >= 0
    return passing
