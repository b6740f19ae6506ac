"""Mining only the changes gives, byte for byte, what mining everything gives."""

import random

import numpy as np
import pytest

from boughtwith.miner import Baskets
from boughtwith.miner.apriori.mining import mine_all, mine_changes
from boughtwith.miner.ranking import Recipe, Recommender
from boughtwith.miner.thresholds import Thresholds

RECIPE = Recipe(half_life=100, anchor=300)
IDS = [str(code) for code in range(120)]


def as_baskets(window, item_count):
    offsets = np.cumsum([0, *(len(items) for _, items in window)])
    times = np.array([time for time, _ in window], float)
    return Baskets(offsets, lines(window), IDS[:item_count]), times


def lines(window):
    return np.array([item for _, items in window for item in items], np.int32)


@pytest.mark.parametrize(
    ("thresholds", "removing", "always"),
    [
        (Thresholds(min_count=1), True, True),
        (Thresholds(min_count=4, max_length=5), True, True),
        (Thresholds(min_count=2, max_length=2), True, True),
        (Thresholds(), True, True),
        (Thresholds(per_product=True), True, True),
        (Thresholds(per_product=True, max_length=2), True, True),
        (Thresholds(min_support=0.01), True, False),
        (Thresholds(budget_mb=0.008), False, False),
        (Thresholds(budget_mb=0.008), True, False),
    ],
)
def test_every_patched_table_equals_a_full_mining(thresholds, removing, always):
    # Products with more partners than they keep as their closest.
    rng, spread = random.Random(6), 14 if thresholds.per_product else 8

    def basket(time, item_count):
        start = rng.randrange(item_count - spread + 1)
        return time, rng.sample(range(start, start + spread), rng.randint(1, spread - 2))

    window = [basket(time, 60) for time in range(300)]
    mined = mine_all(*as_baskets(window, 60), RECIPE, thresholds)
    patches = 0
    for turn in range(60):
        item_count = 61 + turn
        added = [basket(300 + turn, item_count)] * rng.randint(0, 3)
        went = rng.sample(range(len(window)), removing * (turn % 3))
        window = [basket for place, basket in enumerate(window) if place not in went] + added
        baskets, times = as_baskets(window, item_count)
        whole = mine_all(baskets, times, RECIPE, thresholds)
        came = np.arange(len(window) - len(added), len(window))
        patched = mine_changes(
            mined, baskets, times, thresholds, came=came, went=np.array(went, int)
        )
        mined = patched or whole
        patches += patched is not None
        assert dict(mined.table.rows()) == dict(whole.table.rows())
        assert mined.min_counts == whole.min_counts
        assert mined.table.totals.chance == whole.table.totals.chance
        assert mined.table.totals.item_counts.tolist() == baskets.item_counts.tolist()
        cart = [IDS[item] for item in rng.choice(window)[1]]
        assert Recommender(mined.table).recommend(cart) == Recommender(whole.table).recommend(cart)
    assert patches == 60 if always else 5 < patches < 60
