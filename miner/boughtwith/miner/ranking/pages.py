"""One page of a table's rules in a total order, found by selection, with no sort and no index.

Ties go to the higher count, then the higher lift, then the first consequent by text, and then
the shorter antecedent and the first by text. Ascending order is the exact reverse.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Floats, Int32s, Int64s
from boughtwith.miner._runtime.jit import inner_kernel, kernel
from boughtwith.miner.measures import Counts
from boughtwith.miner.ranking.matching import find_marked, next_by_text
from boughtwith.miner.ranking.pipeline import antecedent_ids
from boughtwith.miner.rule_table.index import EMPTY, indexed_rows, slot_of
from boughtwith.miner.rule_table.rows import antecedent_count, consequents_at
from boughtwith.miner.rule_table.table import RuleTable
from boughtwith.miner.thresholds import Number, compare, threshold_terms

Sort = Literal["lift", "confidence", "count"]
_Key = Callable[[Int64s], Floats | Int64s]
"""From rules to numbers. The lowest comes first."""

_PLACE_BITS = 28
"""A rule is one integer: its row, and in these low bits its place among the row's rules."""
_AT_ONCE = 2**16
_FEW = 2_000


class Listed(NamedTuple):
    antecedent: tuple[str, ...]
    consequent: str
    together_count: int
    support: float
    confidence: float
    lift: float


def page_of_rules(
    table: RuleTable,
    offset: int,
    limit: int,
    *,
    sort: Sort = "lift",
    descending: bool = True,
    min_confidence: Number = 0,
    mentioning: Sequence[Iterable[int]] = (),
) -> tuple[int, list[Listed]]:
    """How many rules have an item code from each group in `mentioning`, and a page of them."""
    groups = np.zeros(len(table.totals.ids), np.int32)
    for bit, codes in enumerate(mentioning):
        groups[np.asarray(codes, np.int64)] |= 1 << bit
    rows = np.sort(indexed_rows(table.slots))  # So that memory is read in order.
    rules = rules_in(table, rows, groups, (1 << len(mentioning)) - 1, min_confidence)
    total = len(rules)

    start, end = min(offset, total), min(offset + limit, total)
    if not descending:
        start, end = total - end, total - start
    page = _select(rules, start, end, _keys(table, sort))
    return total, describe_rules(table, page if descending else page[::-1].copy())


def rules_in(
    table: RuleTable, rows: Int64s, groups: Int32s, wanted: int, min_confidence: Number = 0
) -> Int64s:
    """The rules of these rows whose items' `groups`, as bits, add up to `wanted`."""
    rules = np.empty(table.count_rules(), np.int64)  # Only the part that is written takes memory.
    least = threshold_terms(min_confidence)
    return rules[: _find_rules(table.words, rows, groups, wanted, *least, rules)]


def rows_of(rules: Int64s) -> Int64s:
    return rules >> _PLACE_BITS


def rules_into(table: RuleTable, item: int) -> Int64s:
    """The codes of the items that lead to it by themselves, most shared baskets first."""
    shared = _shared_baskets(table.words, table.slots, len(table.totals.ids), item)
    codes = np.flatnonzero(shared)
    return codes[np.argsort(-shared[codes], kind="stable")]


def rules_of_row(table: RuleTable, row: int) -> Int64s:
    return (row << _PLACE_BITS) + np.arange(consequents_at(table.words, row)[1])


def counts_of(table: RuleTable, rules: Int64s) -> tuple[Int64s, Counts]:
    """Each rule's consequent, and its counts."""
    items, both, x = _read_rules(table.words, rules)
    y = table.totals.item_counts.take(items).astype(np.int64)
    return items, Counts(both, x, y, table.totals.basket_count)


def describe_rules(table: RuleTable, rules: Int64s) -> list[Listed]:
    ids = table.totals.ids
    items, counts = counts_of(table, rules)
    figures = counts.both, counts.support(), counts.confidence(), counts.lift()
    columns = (column.tolist() for column in (rows_of(rules), items, *figures))
    return [
        Listed(antecedent_ids(table, row), ids[item], *rest)
        for row, item, *rest in zip(*columns, strict=True)
    ]


def _keys(table: RuleTable, sort: Sort) -> list[_Key]:
    words, ranks = table.words, table.vocabulary.text_ranks()

    def highest(measure: str, rules: Int64s) -> Floats | Int64s:
        counts = counts_of(table, rules)[1]
        return -(counts.both if measure == "count" else getattr(counts, measure)())

    return [
        *(partial(highest, measure) for measure in dict.fromkeys([sort, "count", "lift"])),
        lambda rules: ranks[counts_of(table, rules)[0]].astype(np.int64),
        lambda rules: words[rows_of(rules)].astype(np.int64),
        *(partial(_text_ranks_at, words, ranks, nth) for nth in range(len(table.least_counts) - 1)),
    ]


def _select(rules: Int64s, start: int, end: int, keys: list[_Key]) -> Int64s:
    """What sorting by the keys would put at `start:end`. Later keys see only the ties."""
    if start >= end:
        return rules[:0]
    if len(rules) <= _FEW or end - start == len(rules):
        return rules[np.lexsort([key(rules) for key in reversed(keys)])[start:end]]
    values = np.empty(len(rules))
    for at in range(0, len(rules), _AT_ONCE):
        values[at : at + _AT_ONCE] = keys[0](rules[at : at + _AT_ONCE])
    low, high = _values_at(values, start, end - 1)
    passed = int(np.count_nonzero(values < low))
    parts = [(rules[values == low], keys[1:])]
    if high > low:
        parts += [
            (rules[(values > low) & (values < high)], keys),
            (rules[values == high], keys[1:]),
        ]
    del values
    found = []
    for part, rest in parts:
        found.append(_select(part, max(start - passed, 0), min(end - passed, len(part)), rest))
        passed += len(part)
    return np.concatenate(found)


def _values_at(values: Floats, first: int, last: int) -> tuple[float, float]:
    """One place at a time: only then does NumPy use vector instructions."""
    head = np.partition(values, last)[: last + 1]
    high = head[last]
    head.partition(first)
    return head[first], high


@inner_kernel
def _row_and_place(rule: int) -> tuple[int, int]:
    return rule >> _PLACE_BITS, rule & ((1 << _PLACE_BITS) - 1)


@kernel
def _find_rules(
    words: Int32s,
    rows: Int64s,
    groups: Int32s,
    wanted: int,
    numerator: int,
    denominator: int,
    found: Int64s,
) -> int:
    total = 0
    for row in rows:
        baskets, mentioned = antecedent_count(words, row), 0
        for at in range(row + 1, row + 1 + words[row]):
            mentioned |= groups[words[at]]
        first, rules = consequents_at(words, row)
        for place in range(rules):
            if mentioned != wanted and mentioned | groups[words[first + place]] != wanted:
                continue
            count = int(words[first + rules + place])
            if numerator == 0 or compare(count, baskets, numerator, denominator) >= 0:
                found[total] = (row << _PLACE_BITS) + place
                total += 1
    return total


@kernel
def _shared_baskets(words: Int32s, slots: Int64s, item_count: int, item: int) -> Int64s:
    counts, key = np.zeros(item_count, np.int64), np.ones(2, np.int32)
    marks, wanted, found = counts.copy(), np.full(1, item), np.empty(2, np.int64)
    marks[item] = 1
    for code in range(item_count):
        key[1] = code
        row = slots[slot_of(words, slots, key, 0)]
        if row != EMPTY:
            first, rules = consequents_at(words, row)
            if find_marked(words, first, first + rules, wanted, marks, found):
                counts[code] = words[found[0] + rules]
    return counts


@kernel
def _read_rules(words: Int32s, rules: Int64s) -> Int64s:
    columns = np.empty((3, len(rules)), np.int64)
    for i, rule in enumerate(rules):
        row, place = _row_and_place(rule)
        first, size = consequents_at(words, row)
        columns[0, i] = words[first + place]
        columns[1, i] = words[first + size + place]
        columns[2, i] = antecedent_count(words, row)
    return columns


@kernel
def _text_ranks_at(words: Int32s, text_ranks: Int32s, nth: int, rules: Int64s) -> Int64s:
    """The rank of each antecedent's nth item by text, or of its last."""
    found = np.empty(len(rules), np.int64)
    for i, rule in enumerate(rules):
        row = _row_and_place(rule)[0]
        found[i] = -1
        for _ in range(min(nth + 1, words[row])):
            found[i] = text_ranks[next_by_text(words, row, found[i], text_ranks)]
    return found
