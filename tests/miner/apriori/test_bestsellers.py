"""Running tallies give, byte for byte, the rows of a full count."""

import random
from collections import Counter

import numpy as np
import pytest

from boughtwith.miner import Baskets
from boughtwith.miner.apriori import bestsellers
from boughtwith.miner.apriori.mining import mine_all, mine_changes
from boughtwith.miner.ranking import Recipe
from boughtwith.miner.thresholds import Thresholds

RECIPE, PER_PRODUCT = Recipe(half_life=300, anchor=1_500), Thresholds(per_product=True)
IDS = [f"item {code}" for code in range(400)]
POPULARITY = [1 / (rank + 2) for rank in range(len(IDS))]


@pytest.fixture
def outcomes(monkeypatch):
    """Makes bestsellers of a small shop's products, and counts how their updates end."""
    found, update = Counter(), bestsellers.updated

    def noted(*arguments):
        result = update(*arguments)
        found["updated" if result else "counted again"] += 1
        return result

    monkeypatch.setattr(bestsellers, "_LEAST_BASKETS", 90)
    monkeypatch.setattr(bestsellers, "updated", noted)
    return found


class Window:
    """An order is its time, its customer and its items."""

    def __init__(self, orders):
        self.orders = orders
        self.mined = mine_all(*self._arrays(), RECIPE, PER_PRODUCT)

    def change(self, added, went=()):
        self.orders = [it for place, it in enumerate(self.orders) if place not in went] + added
        came = np.arange(len(self.orders) - len(added), len(self.orders))
        changes = {"came": came, "went": np.array(went, int)}
        self.mined = mine_changes(self.mined, *self._arrays(), PER_PRODUCT, **changes)
        whole = mine_all(*self._arrays(), RECIPE, PER_PRODUCT)
        assert dict(self.mined.table.rows()) == dict(whole.table.rows())

    def _arrays(self):
        times, customers, lists = zip(*self.orders, strict=True)
        offsets, items = np.cumsum([0, *map(len, lists)]), np.concatenate(lists)
        return Baskets(offsets, items, IDS, np.array(customers, np.uint64)), np.array(times, float)


def order(rng, time, customers=0):
    items = rng.choices(range(len(IDS)), POPULARITY, k=rng.randint(1, 8))
    return time, rng.randint(0, customers), list(set(items))


@pytest.mark.slow
@pytest.mark.parametrize("customers", [0, 40, 400])
def test_a_sliding_window_keeps_the_rows_of_a_full_count(outcomes, customers):
    rng = random.Random(customers)
    window = Window([order(rng, time, customers) for time in range(1_500)])
    for turn in range(40):
        added = [order(rng, 1_500 + turn, customers) for _ in range(rng.randint(0, 15))]
        window.change(added, went=rng.sample(range(len(window.orders)), rng.randint(0, 15)))
    assert outcomes["updated"] > outcomes["counted again"] > 0


def test_an_item_that_was_too_rare_for_the_tally_earns_its_rule_order_by_order(outcomes):
    window = Window([(0, 0, [0, 1])] * 500 + [(0, 0, [0, 2])] * 4)
    for _ in range(7):
        window.change([(1, 0, [0, 2])])
    assert outcomes == {"updated": 5, "counted again": 1}
    assert window.mined.closest[0, :3].tolist() == [1, 2, -1]


def test_a_rare_item_earns_its_rule_when_the_bestseller_loses_orders(outcomes):
    window = Window([(0, 0, [0, 1])] * 500 + [(0, 0, [0, 2])] * 4)
    window.change([(1, 0, [0, 1])])
    window.change([], went=range(410))
    assert window.mined.closest[0, :3].tolist() == [1, 2, -1]
    assert outcomes == {"counted again": 2}
