"""Whether a shop's customers come back for the same things, and for which.

Someone with n > 1 orders, k > 0 of which hold an item, repeats it at the rate (k − 1) / (n − 1).
Each buyer counts once. Chance is what that rate would be if orders were dealt to customers at
random, which holds whatever the seasons and the sizes of baskets.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from boughtwith.miner._runtime.arrays import Bools, Floats, Int32s, Int64s
from boughtwith.miner._runtime.jit import kernel
from boughtwith.miner.baskets.baskets import GUEST, Baskets
from boughtwith.miner.baskets.customers import customers_of, joined, lots
from boughtwith.miner.baskets.distributed import PartitionedBaskets, sum_over_parts

_MOST_LINES = 2_000_000
"""Beyond these, a sample of the customers is looked at."""
_LEAST_BUYERS = 3
"""With fewer, an item takes the shop's rate: its own would tell of one person."""
_FIRST_GUESS = 0.25
_PRIOR_BUYERS = 5
_MARGIN, _STANDARD_ERRORS = 1.25, 3
"""How far repeats must exceed chance to be habits."""
_RARELY = 0.1
"""A one-off has under this share of the repeats that were due."""
_DUE_BY_HABIT, _DUE_BY_CHANCE = 2, 6
"""So many must have been due. To fall short of chance is the stronger claim."""
_NEXT_TO_NEVER = 0.005
"""Above this rate, an item that is repeated about as often as by chance is no one-off."""
_UNIT = 1 / 16
"""Of a stored logarithm."""


class Habits(NamedTuple):
    strength: float
    """The share of all repeats that chance can't explain. 0 in a shop without habits."""
    repeat_rates: Floats
    one_offs: Bools
    """The items that people buy only once."""
    is_learnt: bool = True

    @classmethod
    def from_bytes(cls, stored: bytes, item_count: int) -> "Habits":
        """Without any bytes, nothing is known."""
        if not stored:
            rates = np.full(item_count, _FIRST_GUESS)
            return cls(0.0, rates, np.zeros(item_count, bool), is_learnt=False)
        logarithms, one_offs = np.frombuffer(stored, np.uint8, offset=1).reshape(2, item_count)
        return cls(stored[0] / 255, np.exp(logarithms * -_UNIT), one_offs != 0)

    def to_bytes(self) -> bytes:
        logarithms = (np.log(self.repeat_rates) / -_UNIT).round().clip(0, 255).astype(np.uint8)
        return bytes([round(self.strength * 255)]) + logarithms.tobytes() + self.one_offs.tobytes()


def learn_habits(baskets: Baskets | PartitionedBaskets, counts: Int32s) -> Habits | None:
    """None if no customer has come back."""
    if not (lines := known_lines(baskets)):
        return None
    sample = partial(_sample, math.ceil(lines / _MOST_LINES))
    buyers, repeats, by_chance = _repeats(joined(sum_over_parts(baskets, None, sample)), counts)
    if not (all_buyers := buyers.sum()):
        return None
    # Sorted, so that the rounding can't depend on item codes.
    all_repeats, all_by_chance = np.sort(repeats).sum(), np.sort(by_chance).sum()
    excess = all_repeats - _MARGIN * all_by_chance - _STANDARD_ERRORS * math.sqrt(all_by_chance)
    strength = excess / all_repeats if excess > 0 else 0.0
    usual_rate = (all_repeats + _FIRST_GUESS * _PRIOR_BUYERS) / (all_buyers + _PRIOR_BUYERS)

    buyers, repeats, by_chance = np.array([buyers, repeats, by_chance]) * (buyers >= _LEAST_BUYERS)
    rates = (repeats + usual_rate * _PRIOR_BUYERS) / (buyers + _PRIOR_BUYERS)
    by_habit = buyers * strength * usual_rate
    one_offs = repeats <= _RARELY * np.maximum(by_habit - _DUE_BY_HABIT, by_chance - _DUE_BY_CHANCE)
    one_offs &= repeats <= np.maximum(by_chance / 2, _NEXT_TO_NEVER * buyers)
    if all_repeats <= (all_by_chance - _DUE_BY_CHANCE) / 2:
        one_offs |= repeats <= by_chance / 2  # As in a bookshop, where no one title could show it.
    return Habits(strength, rates, one_offs)


def known_lines(baskets: Baskets | PartitionedBaskets) -> int:
    """How many lines are in baskets whose customer is known."""
    return sum_over_parts(baskets, None, _known_lines)


def _known_lines(baskets: Baskets, _: Floats | None) -> int:
    if baskets.customers is None:
        return 0
    return int(np.diff(baskets.offsets)[baskets.customers != GUEST].sum())


def _sample(stride: int, baskets: Baskets, _: Floats | None) -> list[Baskets]:
    is_taken = (customers_of(baskets) != GUEST) & (lots(baskets, stride) == 0)
    return [baskets.take(np.flatnonzero(is_taken))]


def _repeats(baskets: Baskets, counts: Int32s) -> Floats:
    """Rows by item: its buyers with several orders, and the sums of their rates and chances."""
    customers = customers_of(baskets)
    order = customers.argsort()
    _, orders = np.unique(customers, return_counts=True)
    sums = np.zeros((len(counts), 3))
    if len(returning := order[np.repeat(orders > 1, orders)]):
        # Regulars may fill larger baskets than guests do.
        size = np.diff(baskets.offsets)[returning].mean()
        shares = (counts * (size / counts.sum())).clip(max=1)
        ends = orders[orders > 1].cumsum()
        _add_repeats(baskets.offsets, baskets.items, returning, ends, shares, sums)
    return sums.T


@kernel
def _add_repeats(
    offsets: Int64s, items: Int32s, baskets: Int64s, ends: Int64s, shares: Floats, sums: Floats
) -> None:
    """`baskets` has one buyer's after another, and `ends` says where each buyer's end."""
    times, start = np.zeros(len(shares), np.int32), 0
    for end in ends:
        orders = end - start
        for basket in baskets[start:end]:
            for at in range(offsets[basket], offsets[basket + 1]):
                times[items[at]] += 1
        for basket in baskets[start:end]:
            for at in range(offsets[basket], offsets[basket + 1]):
                item = items[at]
                if times[item]:
                    expected_times = orders * shares[item] / (1 - (1 - shares[item]) ** orders)
                    sums[item, 0] += 1
                    sums[item, 1] += (times[item] - 1) / (orders - 1)
                    sums[item, 2] += max(0, expected_times - 1) / (orders - 1)
                    times[item] = 0
        start = end
