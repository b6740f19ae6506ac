import random
from collections import Counter
from itertools import combinations, compress

import numpy as np
import pytest

from boughtwith.miner import Baskets, frequent_itemsets
from boughtwith.miner.errors import InputError
from boughtwith.miner.evaluation import evaluate, tune, tuning
from boughtwith.miner.evaluation.measures import Measures
from boughtwith.miner.evaluation.methods import bestsellers, highest_confidence
from boughtwith.miner.evaluation.trials import Trials
from boughtwith.miner.files import read_orders
from boughtwith.miner.ranking import Recipe, RuleTable
from boughtwith.miner.rule_table.recipe import DEFAULT_WEIGHTS
from boughtwith.miner.rule_table.weights import basket_weights
from tests.shared_data import data_set


def shop(basket_count, *, change_at=1.0, seed=0):
    """Each basket is from one of five themes of twelve items. At `change_at` they regroup."""
    rng, baskets = random.Random(seed), []
    for position in range(basket_count):
        theme, is_old = rng.randrange(5), position < change_at * basket_count
        items = range(12 * theme, 12 * theme + 12) if is_old else range(theme, 60, 5)
        baskets.append(rng.sample(items, rng.randint(2, 4)))
    return baskets


def recent_weight(recipe):
    return sum(dict(zip(DEFAULT_WEIGHTS, recipe.weights, strict=True))["recent_cosine"])


def recoded(baskets):
    """The same baskets under other codes."""
    return Baskets(baskets.offsets, len(baskets.ids) - 1 - baskets.items, baskets.ids[::-1])


def named_trials(baskets):
    trials, ids = Trials.draw(baskets, 300), baskets.ids
    pairs = zip(trials.carts(), trials.hidden, strict=True)
    return [([ids[code] for code in cart], ids[hidden]) for cart, hidden in pairs]


def test_a_trial_hides_one_item_and_keeps_up_to_five_others_whatever_their_codes():
    baskets = Baskets.from_lists(map(list, ["a", "bc", "defghijk"]))
    trials = named_trials(baskets)
    assert trials == named_trials(recoded(baskets))
    assert Counter(len(cart) for cart, _ in trials) == {1: 10, 5: 10}
    for cart, hidden in trials:
        assert hidden not in cart
        assert {hidden, *cart} <= set("bc" if len(cart) == 1 else "defghijk")


def test_the_measures_follow_their_definitions():
    trials = Trials(np.arange(5), np.full(4, 9), np.array([0, 1, 2, 3]), per_basket=1)
    measures = Measures.of(
        [[0, 1], [0, 4, 5, 1], [0], []], [[0], [4], [], []], trials, catalogue_size=10
    )
    assert [estimate.value for estimate in vars(measures).values()] == [
        0.5,
        0.25,
        1.25 / 4,
        0.75,
        0.4,
    ]
    assert all(0 <= each.low < each.value < each.high <= 1 for each in vars(measures).values())


def test_repeating_a_baskets_trial_does_not_narrow_the_intervals():
    def measures(repeats):
        hidden = np.arange(40).repeat(repeats)
        trials = Trials(np.arange(len(hidden) + 1), hidden + 50, hidden, repeats)
        answers = [[item] if item % 4 else [] for item in hidden.tolist()]
        return Measures.of(answers, answers, trials, 100)

    assert measures(8) == measures(1)


def test_no_hit_in_a_few_trials_still_leaves_room_for_some():
    trials = Trials(np.arange(21), np.ones(20, int), np.zeros(20, int), per_basket=1)
    assert Measures.of([[]] * 20, [[]] * 20, trials, 5).hit_rate.high == pytest.approx(
        0.161, abs=0.001
    )


@pytest.mark.parametrize("held_back", [0, 2])
def test_the_simple_methods_agree_with_their_definitions(held_back):
    lists = [set(map(str, basket)) for basket in shop(600, change_at=0.7)]
    baskets = Baskets.from_lists(lists)
    counts = Counter(frozenset(s) for b in lists for n in (1, 2, 3) for s in combinations(b, n))
    is_shown = np.ones(len(baskets.ids), bool)
    is_shown[np.argsort(-baskets.item_counts)[:held_back]] = False
    table = RuleTable.from_itemsets(frequent_itemsets(baskets, min_count=1))
    confident = highest_confidence(table, is_shown)
    for codes in Trials.draw(baskets, 30).carts():
        cart = {baskets.ids[code] for code in codes}
        heads = [frozenset(head) for n in (1, 2) for head in combinations(cart, n)]
        others = sorted(set(compress(baskets.ids, is_shown)) - cart)
        best = {y: max(counts[head | {y}] / counts[head] for head in heads) for y in others}
        sales = {y: counts[frozenset([y])] for y in others}
        for method, scores in ((confident, best), (bestsellers(baskets, is_shown), sales)):
            expected = sorted(others, key=scores.get, reverse=True)[:10]
            assert [baskets.ids[code] for code in method(codes)] == expected


@pytest.mark.parametrize("basket_count", [0, 1, 2000])
def test_a_small_shop_keeps_the_defaults_without_a_hit_rate(basket_count):
    times = np.arange(basket_count, dtype=float)
    result = tune(Baskets.from_lists(shop(basket_count, change_at=0.6)), times)
    assert result == tuning.Tuning(Recipe().anchored(times), None, None, 0)


@pytest.mark.parametrize("seed", range(3))
def test_a_steady_shop_keeps_the_defaults(seed):
    result = tune(Baskets.from_lists(shop(4000, seed=seed)), None)
    assert result.recipe == Recipe().anchored(np.arange(4000.0))
    assert result.hit_rate == result.default_hit_rate > 0.8


def test_a_shop_whose_habits_changed_is_tuned_to_recent_baskets_whatever_the_codes():
    baskets = Baskets.from_lists(shop(6000, change_at=0.8))
    result = tune(baskets, None)
    assert recent_weight(result.recipe) > recent_weight(Recipe())
    assert result.hit_rate > result.default_hit_rate + 0.02
    assert tune(recoded(baskets), None) == result


def test_a_large_window_is_thinned_over_its_whole_span(monkeypatch):
    monkeypatch.setattr(tuning, "_MOST_LINES", 10_000)
    result = tune(Baskets.from_lists(shop(12_000, change_at=0.8)), None)
    assert result.trials == 2_000
    assert recent_weight(result.recipe) > recent_weight(Recipe())
    assert result.recipe.anchor > 11_000


@pytest.mark.slow
def test_the_test_baskets_play_no_part_in_tuning_or_in_their_own_answers():
    steady = shop(4000)
    usual = evaluate(Baskets.from_lists(steady))
    new = [[f"{period}-{item}" for item in basket] for period in range(10) for basket in shop(80)]
    changed = evaluate(Baskets.from_lists(steady[:3200] + new))
    assert usual.tuning.trials > 0
    assert changed.tuning == usual.tuning
    assert usual.methods["default"].hit_rate.low > 0.8
    assert changed.methods["default"].hit_rate.value == 0
    learnt = evaluate(Baskets.from_lists(steady[:3200] + [["new", "newer"]] * 800))
    assert learnt.methods["default"].hit_rate.value == pytest.approx(0.9)


def test_a_recent_weight_halves_each_half_life_and_stops_at_the_anchor():
    recipe = Recipe(half_life=10, anchor=100)
    times = np.array([100, 1e18, 90, -1e18, 100])
    weights = basket_weights(np.array([1, 1, 1, 1, 4]), times, recipe)
    assert (weights / weights[0]).T.tolist() == [[1, 1, 1, 1, 0.25], [1, 1, 0.5, 0, 0.25]]


def test_one_live_order_does_not_age_the_history_before_it():
    assert Recipe().anchored(np.append(np.arange(1000.0), 1e9)).anchor < 1000


@pytest.mark.parametrize("times", [np.zeros(1), np.array([0, np.nan])])
def test_missing_times_are_refused(times):
    with pytest.raises(InputError, match="one finite time"):
        tune(Baskets.from_lists(shop(2)), times)


@pytest.mark.parametrize("name", ["groceries.csv.gz", "store_data_ragged.csv.gz"])
@pytest.mark.slow
def test_the_default_beats_bestsellers_and_doubles_highest_lift_in_real_shops(name):
    methods = evaluate(read_orders(data_set(name)).baskets).methods
    rates = {method: measures.hit_rate.value for method, measures in methods.items()}
    assert rates["default"] > max(rates["bestsellers"], 2 * rates["PICK=lift"])
