import math
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cached_property
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boughtwith.miner import Baskets, frequent_itemsets
from boughtwith.miner.errors import InputError
from boughtwith.miner.files import read_orders
from boughtwith.miner.ranking import Recipe, Recommender, Request, RuleTable, Suggestion
from tests.miner.rule_table.test_rule_table import baskets_with_ids
from tests.shared_data import data_set

seeded = settings(derandomize=True, deadline=None, max_examples=250)
IDS = ["b", "a", "10", "9", "é", "Z", "aa", "c"]
some_ids = st.lists(st.sampled_from(IDS), min_size=1, max_size=7)
shops = st.lists(some_ids, min_size=1, max_size=25)
requests = st.fixed_dictionaries(
    {
        "items": st.lists(st.sampled_from([*IDS, "unknown"]), min_size=1, max_size=6),
        "limit": st.integers(0, 6),
        "exclude": st.lists(st.sampled_from([*IDS, "unknown"]), max_size=2),
    }
)
minings = st.fixed_dictionaries({"min_count": st.integers(1, 3), "max_length": st.integers(1, 5)})
thresholds = st.fixed_dictionaries(
    {
        "min_confidence": st.sampled_from([0, 0, Fraction(1, 3), Fraction(3, 5), 1]),
        "min_lift": st.sampled_from([0, 0, 1, Fraction(6, 5), 2]),
    }
)
recipes = st.builds(
    Recipe,
    half_life=st.sampled_from([0, 4]),
    anchor=st.sampled_from([5, 25]),
    weights=st.tuples(*[st.tuples(st.integers(-2, 2), st.integers(-1, 1))] * len(Recipe().weights)),
)


def table_of(shop, recipe=None, *, min_count=1, max_length=3):
    itemsets = frequent_itemsets(
        Baskets.from_lists(shop), min_count=min_count, max_length=max_length
    )
    return RuleTable.from_itemsets(itemsets, recipe or Recipe())


def items_of(suggestions):
    return [suggestion.item for suggestion in suggestions]


class Oracle:
    """The definitions, on sets and exact fractions."""

    def __init__(self, shop, min_count, max_length):
        self.baskets = [set(basket) for basket in shop]
        self.min_count, self.max_length = min_count, max_length

    def holding(self, *items):
        return [basket for basket in self.baskets if basket.issuperset(items)]

    def rules_for(self, cart, item):
        total, item_count = len(self.baskets), len(self.holding(item))
        for length in range(1, self.max_length):
            for because in combinations(sorted(set(cart)), length):
                count, base = len(self.holding(item, *because)), len(self.holding(*because))
                if count >= self.min_count:
                    confidence, support = Fraction(count, base), Fraction(count, total)
                    lift = confidence * total / item_count
                    yield Suggestion(
                        item, lift, confidence, support, because, count, base, item_count
                    )

    def passing(self, cart, exclude, min_confidence=0, min_lift=0, by_evidence=False):
        """Each allowed item's best rule, in the order of an answer."""

        def passes(rule):
            reaches = rule.confidence >= min_confidence and rule.lift >= min_lift
            return reaches and (rule.lift > 1 or not by_evidence)

        def rank(rule):
            return (
                -(wilson_low(rule) if by_evidence else rule.lift),
                len(rule.because),
                rule.because,
            )

        allowed = set().union(*self.baskets) - set(cart) - set(exclude)
        best = (
            min(filter(passes, self.rules_for(cart, y)), key=rank, default=None) for y in allowed
        )
        return sorted(filter(None, best), key=lambda rule: (-rule.lift, rule.item))

    def evidence(self, cart, item, recipe, trends):
        def weight(*items, half_life=0):
            return sum(
                (0.5 ** (max(recipe.anchor - time, 0) / half_life) if half_life else 1)
                / len(basket)
                for time, basket in enumerate(self.baskets)
                if basket.issuperset(items)
            )

        def recent(*items):
            return weight(*items, half_life=recipe.half_life)

        def frequent(a, y):
            return a != y and len(self.holding(a, y)) >= self.min_count

        known = self.paired & set(cart)
        voice = {
            a: 1 / (1 + 3 * sum(weight(b, a) / (weight(b) + 1) for b in known if frequent(b, a)))
            for a in known
            if frequent(a, item)
        }
        signals = [
            sum(voice[a] * weight(a, item) ** 0.5 for a in voice),
            sum(voice[a] * weight(a, item) / (weight(a) + 1) ** 0.5 for a in voice),
            sum(
                voice[a] * (recent(a, item) + weight(a, item) / 50) / (recent(a) + 1) ** 0.5
                for a in voice
            ),
            max(len(self.holding(a, item)) / len(self.holding(a)) for a in voice),
            len(self.holding(item)),
            weight(item),
        ]
        log_size = math.log(min(len(known), 5))
        weighted = zip([*map(math.log, signals), *trends], recipe.weights, strict=True)
        return sum(signal * (alone + log_size * by_size) for signal, (alone, by_size) in weighted)

    @cached_property
    def paired(self):
        """The items that are in a frequent pair."""
        pairs = Counter(pair for basket in self.baskets for pair in combinations(sorted(basket), 2))
        return {item for pair, count in pairs.items() if count >= self.min_count for item in pair}


def wilson_low(rule):
    n, share = rule.antecedent_count, float(rule.confidence)
    return (share + 4.5 / n - 3 * math.sqrt(share * (1 - share) / n + 2.25 / n**2)) / (1 + 9 / n)


def rounded(rules):
    return [
        r._replace(lift=float(r.lift), confidence=float(r.confidence), support=float(r.support))
        for r in rules
    ]


def assert_highest_lifts(shop, mining, bars, request):
    answer = Recommender(table_of(shop, **mining), pick="lift", **bars).recommend(**request)
    passing = Oracle(shop, **mining).passing(request["items"], request["exclude"], **bars)
    assert answer == rounded(passing[: request["limit"]])


def assert_most_evident(shop, mining, bars, request, recipe):
    table = table_of(shop, recipe, **mining)
    answer = Recommender(table, **bars).recommend(**request)
    oracle, cart = Oracle(shop, **mining), request["items"]
    candidates = oracle.passing(cart, request["exclude"], **bars, by_evidence=True)
    picked = set(items_of(answer))
    assert len(answer) == min(request["limit"], len(candidates))
    assert answer == rounded(rule for rule in candidates if rule.item in picked)
    trends = dict(zip(table.totals.ids, table.totals.sales.trends.T / 32, strict=True))
    evidence = {
        rule.item: oracle.evidence(cart, rule.item, recipe, trends[rule.item])
        for rule in candidates
    }
    best_left_out = max((evidence[item] for item in evidence.keys() - picked), default=-math.inf)
    assert all(evidence[item] >= best_left_out - 0.002 for item in picked)  # Quick logarithms


@seeded
@given(shops, minings, thresholds, requests)
def test_picking_by_lift_gives_exactly_the_highest_lifts(shop, mining, bars, asked):
    assert_highest_lifts(shop, mining, bars, asked)


@seeded
@given(shops, minings, thresholds, requests, recipes)
def test_picking_by_evidence_gives_the_most_evident_items_by_lift(
    shop, mining, bars, asked, recipe
):
    assert_most_evident(shop, mining, bars, asked, recipe)


def wide_shop(seed):
    """Long rows, so that kernels search where small shops make them scan."""
    rng = random.Random(seed)
    ids = [f"item{number}" for number in rng.sample(range(1000), 120)]
    popularity = [1 / (place + 5) for place in range(len(ids))]
    return ids, [rng.choices(ids, popularity, k=rng.randint(1, 25)) for _ in range(200)]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_both_picks_agree_with_the_definitions_on_a_wide_shop(seed):
    ids, shop = wide_shop(seed)
    mining = {"min_count": 2, "max_length": 3 + seed % 2}
    bars = {"min_lift": [0, 3, 10][seed % 3]}
    cart = random.Random(seed).sample(ids[:40], [1, 3, 5, 7][seed % 4])
    request = {"items": cart, "limit": [1, 3, 10, 40, 1000][seed % 5], "exclude": ids[3:6]}
    assert_highest_lifts(shop, mining, bars, request)
    assert_most_evident(shop, mining, bars, request, Recipe())


@seeded
@given(shops, requests, st.sampled_from(["evidence", "lift"]), st.integers())
@pytest.mark.slow
def test_no_answer_depends_on_item_codes_or_on_the_order_of_anything(shop, asked, pick, seed):
    rng = random.Random(seed)
    times = np.array(rng.sample(range(len(shop)), len(shop)))
    shuffled = [rng.sample(shop[time], len(shop[time])) for time in times]
    baskets = Baskets.from_lists(shuffled)
    ids = rng.sample([*baskets.ids, "never sold"], len(baskets.ids) + 1)
    recoded = baskets_with_ids(shuffled, ids)
    table = RuleTable.from_itemsets(frequent_itemsets(recoded, min_count=1), times=times * 1.0)
    reordered = asked | {"items": asked["items"][::-1] * 2}
    expected = Recommender(table_of(shop), pick=pick).recommend(**asked)
    assert Recommender(table, pick=pick).recommend(**reordered) == expected


@pytest.mark.parametrize("pick", ["evidence", "lift"])
def test_ties_break_by_the_text_of_the_ids(pick):
    table = table_of([["z", "y", "9", "10", "b", "a"], ["other"]])
    answer = Recommender(table, pick=pick).recommend(["z", "y"], limit=3)
    assert [(s.item, s.because) for s in answer] == [("10", ("y",)), ("9", ("y",)), ("a", ("y",))]


def test_a_planted_pattern_is_found_in_noise_with_the_pair_that_causes_it():
    rng = random.Random(1)
    noise = [f"noise{number}" for number in range(60)]
    shop = [rng.sample([*noise, "pasta", "basil"], 5) for _ in range(3000)]
    shop += [["pasta", "basil", "pine nuts", rng.choice(noise)] for _ in range(60)]
    first = Recommender(table_of(shop, min_count=8)).recommend(["pasta", "basil", "noise7"])[0]
    assert (first.item, first.because, first.together_count) == (
        "pine nuts",
        ("basil", "pasta"),
        60,
    )


@pytest.mark.slow
def test_two_teacups_of_a_real_shop_suggest_the_third_on_default_settings():
    table = RuleTable.from_itemsets(
        frequent_itemsets(read_orders(data_set("online_retail.csv.gz")).baskets)
    )
    top_three = Recommender(table).recommend(["22698", "22699"])[:3]
    assert ("22697", 542, 18.478) in [
        (s.item, s.together_count, round(s.lift, 3)) for s in top_three
    ]


def test_evidence_prefers_a_steady_companion_to_a_coincidence():
    shop = [["tea", "cup"]] * 30 + [["cup"]] * 10 + [["tea", "oddity"]] + [["bread"]] * 60
    table = table_of(shop)
    assert items_of(Recommender(table).recommend(["tea"], limit=1)) == ["cup"]
    assert items_of(Recommender(table, pick="lift").recommend(["tea"], limit=1)) == ["oddity"]
    assert items_of(Recommender(table).recommend(["tea"])) == ["oddity", "cup"]


@pytest.mark.parametrize(
    ("bars", "passes"),
    [
        ({"min_confidence": 0.1}, True),
        ({"min_confidence": 0.10000000000000002}, False),
        ({"min_confidence": Fraction(1, 10) + Fraction(1, 10**40)}, False),
        ({"min_confidence": Fraction(1, 10) - Fraction(1, 10**40)}, True),
        ({"min_confidence": 1e-300}, True),
        ({"min_lift": 1.1}, True),
        ({"min_lift": 1.1000000000000003}, False),
        ({"min_lift": Fraction(11, 10) + Fraction(1, 10**40)}, False),
        ({"min_lift": Fraction(11, 10) - Fraction(1, 10**40)}, True),
        ({"min_lift": 1e300}, False),
    ],
)
def test_thresholds_are_inclusive_and_exact(bars, passes):
    table = table_of([["tea", "cup"]] + [["tea"]] * 9 + [["bread"]])
    assert items_of(Recommender(table, **bars).recommend(["tea"])) == ["cup"] * passes


def test_an_empty_answer_has_a_reason():
    shop = [["tea", "cup"], ["tea", "cup"], ["bread"]]
    baskets = baskets_with_ids(shop, ["tea", "cup", "bread", "never sold"])
    recommender = Recommender(RuleTable.from_itemsets(frequent_itemsets(baskets, min_count=2)))
    assert recommender.answer(Request([])).reason == "unknown_items"
    assert recommender.answer(Request(["what", "never sold"])).reason == "unknown_items"
    assert recommender.answer(Request(["what", "bread"])).reason == "too_little_evidence"
    assert recommender.answer(Request(["tea", "cup"])).reason == "too_little_evidence"
    assert recommender.recommend(["tea"], exclude=["cup"]) == []
    assert recommender.answer(Request(["tea"], exclude=["cup"])).reason == "all_filtered_out"


def test_a_suggestion_holds_its_rules_counts():
    table = table_of([["b", "a", "c"]] * 2 + [["a"]] * 3 + [["b"]] * 4 + [["c"]])
    assert Recommender(table, pick="lift").recommend(["b", "a"]) == [
        Suggestion("c", 10 / 3, 1.0, 0.2, ("a", "b"), 2, 2, 3)
    ]


def test_the_rule_shown_is_the_best_supported_and_not_the_luckiest():
    shop = [["tea", "cup"]] * 60 + [["tea"]] * 40 + [["card", "cup"]] * 3 + [["bread"]] * 200
    [by_evidence] = Recommender(table_of(shop)).recommend(["tea", "card"])
    [by_lift] = Recommender(table_of(shop), pick="lift").recommend(["tea", "card"])
    assert (by_evidence.because, by_lift.because) == (("tea",), ("card",))
    assert Recommender(table_of(shop), min_confidence=0.9).recommend(["tea", "card"]) == [by_lift]


def test_an_integer_in_a_cart_means_its_digits():
    assert items_of(Recommender(table_of([[7, 8], [9]])).recommend([7])) == ["8"]


def test_a_huge_cart_is_matched_without_trying_its_subsets():
    shop = [[f"{group}-{member}" for member in range(6)] for group in range(500)]
    cart = [item for basket in shop for item in basket[1:]]
    answer = Recommender(table_of(shop, max_length=6)).recommend(cart, limit=1000)
    assert items_of(answer) == sorted(basket[0] for basket in shop)


def test_threads_that_share_a_recommender_get_their_own_answers():
    ids, shop = wide_shop(0)
    recommender = Recommender(table_of(shop))
    rng = random.Random(0)
    carts = [rng.sample(ids, 30) for _ in range(1000)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(recommender.recommend, carts))
    assert answers == [recommender.recommend(cart) for cart in carts]


def test_a_limit_may_be_as_large_as_one_likes():
    recommender = Recommender(table_of([["tea", "cup"], ["bread"]]))
    assert items_of(recommender.recommend(["tea"], limit=sys.maxsize * 2)) == ["cup"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda table: Recommender(table, pick="best"), "pick must be evidence or lift"),
        (lambda table: Recommender(table, min_lift=-1), "min_lift"),
        (lambda table: Recommender(table, min_confidence=50), "min_confidence"),
        (lambda table: Recommender(table, min_lift=float("nan")), "min_lift"),
        (lambda table: Recommender(table).recommend(["tea"], limit=-1), "limit"),
        (lambda table: Recommender(table).recommend("tea"), "list of item ids"),
        (lambda table: Recipe(weights=((1, 1),)), "weights"),
        (lambda table: Recipe(half_life=float("nan")), "half_life"),
    ],
)
def test_bad_options_are_refused_by_name(call, cause):
    with pytest.raises(InputError, match=cause):
        call(table_of([["tea", "cup"]]))


@pytest.mark.slow
def test_each_shared_kernel_is_called_with_one_set_of_types():
    script = """
import gc
from boughtwith.miner._runtime.compiler import SharedKernel
from boughtwith.miner.ranking.picking import warm_up_picking
from boughtwith.miner.ranking.warm_up import warm_up

warm_up_picking()
warm_up()
assert {len(it.signatures) for it in gc.get_objects() if type(it) is SharedKernel} == {1}
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
def test_after_warming_up_serving_needs_no_further_kernel():
    script = """
import numpy as np
from numba.core.event import install_recorder
from boughtwith.miner.ranking import *
from boughtwith.miner.ranking.warm_up import warm_up
from boughtwith.miner.rule_table.totals import Totals
from tests.shared_data import data_set

warm_up()
totals = Totals(["tea", "cup"], np.array([1, 1], np.int32), 2, Recipe())
row = np.array([1, 0, 1, 1, 1, 1, 0, 0, 0, 0], "<i4").tobytes()
with install_recorder("numba:compiler_lock") as compiling_or_loading:
    table = RuleTable.from_rows(totals, [row]).patched(totals, [row], [(1,)])
    assert Recommender(table, pick="lift", min_lift=1.5).recommend(["tea"])
assert not compiling_or_loading.buffer
"""
    subprocess.run([sys.executable, "-c", script], check=True)
