"""A customer's history in the terms of one rule table and catalogue."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Floats, Int32s, Int64s
from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.ranking.history import History
from boughtwith.miner.ranking.history_scoring import habit_facts, with_history
from boughtwith.miner.ranking.request import Options
from boughtwith.miner.ranking.scoring import Signals
from boughtwith.miner.rule_table.table import RuleTable
from boughtwith.miner.rule_table.vocabulary import UNKNOWN


class CodedHistory(NamedTuple):
    lines: Int64s
    """The code of each line's product, or UNKNOWN."""
    orders: Floats
    """A row of the orders' sizes, and one of their ages in half-lives."""

    def times_bought(self, code: int) -> int:
        """In how many orders."""
        ends = self.orders[0].cumsum()
        return len(set(ends.searchsorted(np.flatnonzero(self.lines == code), "right").tolist()))


class Regulars:
    def __init__(self, table: RuleTable, catalog: Catalog) -> None:
        habits, self._recipe = table.totals.habits, table.totals.recipe
        self._ids = table.vocabulary.ids
        self._codes: Mapping[Any, int] = table.vocabulary.codes
        self._mined_as = catalog.mined_as
        self._one_offs = np.append(habits.one_offs, False)  # The last is for UNKNOWN.
        self._lacks_habits = habits.is_learnt and not habits.strength
        self.facts, self.strength = habit_facts(table.totals), habits.strength
        self.weights = np.array(self._recipe.history_weights, float)

    def coded(self, history: History) -> CodedHistory:
        times, baskets = zip(*history, strict=True)
        sizes = list(map(len, baskets))
        items: Iterable[str | None] = chain.from_iterable(baskets)
        if self._mined_as:
            items = map(self._mined_as.get, chain.from_iterable(baskets), items)
        lines = np.fromiter(map(self._codes.get, items, repeat(UNKNOWN)), np.int64, sum(sizes))
        anchor, half_life = self._recipe.anchor, self._recipe.half_life or np.inf
        ages = [(anchor - time) / half_life if time < anchor else 0.0 for time in times]
        return CodedHistory(lines, np.array([sizes, ages], float))

    def one_offs_in(self, history: CodedHistory) -> list[str]:
        """What people buy only once, and this customer has bought just once."""
        if not (codes := history.lines[self._one_offs.take(history.lines)].tolist()):
            return []
        return [
            self._ids[code]
            for code, lines in Counter(codes).items()
            if lines == 1 or history.times_bought(code) == 1
        ]

    def habits(self, options: Options) -> tuple[Signals, float, Floats, bool]:
        """What `with_history` takes. In a shop that has shown none, a fallback guesses better."""
        only_habits = self._lacks_habits and options.fallback != "none"
        return self.facts, self.strength, self.weights, only_habits

    def needing_no_rule(self, history: CodedHistory, options: Options) -> Int32s:
        """The codes of the customer's items that can be suggested without one."""
        nothing, scratch = np.empty(0, np.int64), np.zeros(len(self._ids), np.int64)
        no_cart = np.empty(0, np.int32), np.empty(0), *history, nothing, nothing
        items, _, needs_no_rule = with_history(*no_cart, *self.habits(options), scratch)
        return items[needs_no_rule & (not options.has_thresholds)]
