"""Each option is held to filtering and cutting the full answer by hand."""

import random
from fractions import Fraction

import pytest

from boughtwith.miner import Baskets, association_rules, frequent_itemsets
from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import Entry
from boughtwith.miner.catalog.view import CatalogView
from boughtwith.miner.ranking import Options, Recommender, RuleTable
from boughtwith.miner.ranking.explain import matching_rules

rng = random.Random(3)
BASKETS = Baskets.from_lists(
    [int(rng.paretovariate(0.4)) % 150 for _ in range(rng.randint(1, 12))] for _ in range(1_500)
)


@pytest.fixture(scope="module")
def itemsets():
    return frequent_itemsets(BASKETS, min_count=2)


@pytest.mark.parametrize("pick", ["evidence", "lift"])
def test_filters_and_caps_apply_before_the_cut(itemsets, pick):
    rng, table = random.Random(4), RuleTable.from_itemsets(itemsets)
    groups = {item: str(rng.randrange(6)) for item in BASKETS.ids}
    entries = {item: Entry(category=group, hidden=group == "0") for item, group in groups.items()}
    view = CatalogView().updated(Catalog().updated(entries), table.vocabulary)
    recommender = Recommender(table, pick=pick, view=view)
    answered = 0
    for _ in range(150):
        cart, limit = rng.sample(BASKETS.ids, rng.randint(1, 5)), rng.randint(1, 12)
        cap, unwanted = rng.choice([None, 1, 2]), rng.sample("12345", rng.randrange(3))
        quotas = {group: 0 if group in ("0", *unwanted) else cap or 999 for group in "012345"}
        min_lift, min_confidence = rng.choice([0, 2, 5]), rng.choice([0, Fraction(1, 10)])
        options = Options(
            min_confidence, min_lift, exclude_categories=unwanted, max_per_category=cap
        )

        passing = set()
        for best in Recommender(table, pick="lift").recommend(cart, 999):
            confidence = Fraction(best.together_count, best.antecedent_count)
            lift = confidence * len(BASKETS) / best.item_count
            if lift >= min_lift and confidence >= min_confidence and (lift > 1 or pick == "lift"):
                passing.add(best.item)
        uncut = Recommender(table, pick=pick).recommend(
            cart, 999, (), Options(min_confidence, min_lift, order=pick)
        )
        assert {found.item for found in uncut} == passing

        expected = []
        for found in uncut:
            lift = Fraction(found.together_count, found.antecedent_count * found.item_count)
            if quotas[groups[found.item]]:
                quotas[groups[found.item]] -= 1
                expected.append((-lift, found.item, found))
        by_lift = [found for *_, found in sorted(expected[:limit])]
        assert recommender.recommend(cart, limit, (), options) == by_lift
        assert all(groups[found.item] != "0" for found in recommender.recommend(cart, limit))
        answered += bool(by_lift)
    assert answered > 75


def test_by_evidence_a_shorter_answer_is_the_start_of_a_longer_one(itemsets):
    recommender, options = Recommender(RuleTable.from_itemsets(itemsets)), Options(order="evidence")
    longer = recommender.recommend(["3", "7"], 10, (), options)
    assert longer != recommender.recommend(["3", "7"], 10)
    for limit in range(1, 11):
        assert set(recommender.recommend(["3", "7"], limit)) == set(longer[:limit])


def test_explaining_lists_every_matching_rule(itemsets):
    cart, recommender = ["3", "7", "9"], Recommender(RuleTable.from_itemsets(itemsets))
    expected = {
        (tuple(antecedent), item, count)
        for antecedent, [item], count, *_ in association_rules(itemsets).to_polars().iter_rows()
        if set(antecedent) <= set(cart) and item not in cart
    }
    total, rules = matching_rules(recommender, cart, 10_000)
    assert {(rule.because, rule.item, rule.together_count) for rule in rules} == expected
    assert total == len(expected) > 100
    assert [rule.lift for rule in rules] == sorted((rule.lift for rule in rules), reverse=True)
    assert matching_rules(recommender, cart, 5, "2")[1] == [r for r in rules if r.item == "2"][:5]
