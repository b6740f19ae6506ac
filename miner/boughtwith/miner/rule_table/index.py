"""A hash index from antecedent to row: open addressing with linear probing.

A slot holds a row's position in `words`, or EMPTY. The key is the row's own head: the
antecedent's length and then its codes.
"""

import numpy as np

from boughtwith.miner._runtime.arrays import Int32s, Int64s
from boughtwith.miner._runtime.jit import inner_kernel, kernel
from boughtwith.miner.rule_table.rows import size_of

EMPTY = -1
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def new_index(words: Int32s, rows: Int64s, spare: int = 0) -> Int64s:
    """Index the rows, leaving half the slots empty even after `spare` more."""
    slots = np.full(1 << (2 * (len(rows) + spare)).bit_length(), EMPTY, np.int64)
    insert(words, slots, rows)
    return slots


def with_room(words: Int32s, slots: Int64s, spare: int) -> Int64s:
    """The same index, or a larger one if `spare` more rows would crowd it."""
    if 2 * (np.count_nonzero(slots != EMPTY) + spare) < len(slots):
        return slots
    return new_index(words, indexed_rows(slots), spare)


def indexed_rows(slots: Int64s) -> Int64s:
    return slots.compress(slots != EMPTY)


@inner_kernel
def _home_slot(keys: Int32s, key: int, mask: int) -> int:
    mixed = np.uint64(0)
    for at in range(key, key + 1 + keys[key]):
        mixed = (mixed + np.uint64(keys[at])) * _GOLDEN_RATIO
        mixed ^= mixed >> np.uint64(32)
    return int(np.int64(mixed) & mask)


@inner_kernel
def slot_of(words: Int32s, slots: Int64s, keys: Int32s, key: int) -> int:
    """The slot of the row whose head is at `keys[key]`, or the empty one where it would go."""
    mask = len(slots) - 1
    slot = _home_slot(keys, key, mask)
    length = keys[key]
    while slots[slot] != EMPTY:
        row = slots[slot]
        same = 0
        while same <= length and words[row + same] == keys[key + same]:
            same += 1
        if same > length:
            break
        slot = (slot + 1) & mask
    return slot


@kernel
def insert(words: Int32s, slots: Int64s, rows: Int64s) -> None:
    """Each row takes the place of any earlier one with its antecedent."""
    for row in rows:
        slots[slot_of(words, slots, words, row)] = row


@kernel
def remove(words: Int32s, slots: Int64s, keys: Int32s) -> None:
    """Forget the antecedents whose heads follow one another in `keys`."""
    mask = len(slots) - 1
    key = np.int64(0)
    while key < len(keys):
        slot = slot_of(words, slots, keys, int(key))
        key += 1 + keys[key]
        if slots[slot] == EMPTY:
            continue
        slots[slot] = EMPTY
        # Rows that had probed past this slot would now be out of reach.
        slot = (slot + 1) & mask
        while slots[slot] != EMPTY:
            row, slots[slot] = slots[slot], EMPTY
            slots[slot_of(words, slots, words, row)] = row
            slot = (slot + 1) & mask


@kernel
def compare_rows(
    words: Int32s, rows: Int64s, other_words: Int32s, other_slots: Int64s
) -> tuple[Int64s, Int64s]:
    """The rows that the other table lacks, and those that it has with other contents."""
    absent, different = np.empty_like(rows), np.empty_like(rows)
    absent_count = different_count = 0
    for row in rows:
        other = other_slots[slot_of(other_words, other_slots, words, row)]
        if other == EMPTY:
            absent[absent_count] = row
            absent_count += 1
            continue
        for at in range(size_of(words, row)):  # Rows of unequal size differ by the word n.
            if words[row + at] != other_words[other + at]:
                different[different_count] = row
                different_count += 1
                break
    return absent[:absent_count], different[:different_count]
