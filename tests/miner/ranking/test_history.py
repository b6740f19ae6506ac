"""Answers for a customer whose earlier orders are known."""

import random

import pytest

from boughtwith.miner.apriori.mining import mine_all
from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import Entry, Pin
from boughtwith.miner.catalog.view import CatalogView
from boughtwith.miner.ranking import Options, Recipe, Recommender, Request
from boughtwith.miner.ranking.explain import why_not
from boughtwith.miner.ranking.history import MOST_LINES, MOST_ORDERS, PastOrder, bounded
from boughtwith.miner.thresholds import Thresholds
from tests.miner.regulars import as_baskets, orders_of_regulars, shuffled

CART = ["theme 0-1"]
OWN = "theme 3-3"
"""Never bought with the cart."""


def mined(baskets):
    return mine_all(baskets, None, Recipe(), Thresholds(per_product=True)).table


@pytest.fixture(scope="module")
def table():
    return mined(as_baskets(orders_of_regulars()))


def having(*baskets):
    return [PastOrder(-age, tuple(items)) for age, items in enumerate(baskets)]


def with_catalog(table, entries):
    view = CatalogView().updated(Catalog().updated(entries), table.vocabulary)
    return Recommender(table, view=view)


def items_of(answer):
    return [line.item for line in answer.lines]


def verdict(recommender, request, item):
    return why_not(recommender, request, recommender.answer(request), item).cause


REGULAR = Request(CART, history=having(*[[OWN, *CART]] * 4))


def test_an_own_item_without_a_rule_follows_the_rules_within_the_limit(table):
    answer = Recommender(table).answer(REGULAR)
    assert len(answer.lines) == 10
    assert answer.lines[-1] == (OWN, "history", ())
    lifts = [rule.lift for rule in answer.rules]
    assert lifts == sorted(lifts, reverse=True)


def test_an_own_item_with_a_rule_gets_in_with_its_plain_figures(table):
    recommender = Recommender(table)
    rules = recommender.recommend(CART, 100, options=Options(order="evidence"))
    weakest = [rule for rule in rules if rule.item.startswith("theme")][-1]
    answer = recommender.answer(Request(CART, 1, history=having(*[[weakest.item, *CART]] * 4)))
    assert answer.lines == [weakest]


def test_a_history_of_nothing_that_is_known_changes_nothing(table):
    recommender = Recommender(table)
    for history in (having(["new"]), having([]), having(CART)):
        assert items_of(recommender.answer(Request(CART, history=history))) == items_of(
            recommender.answer(Request(CART))
        )


@pytest.mark.parametrize("cart", [[], ["new"]])
def test_a_cart_without_rules_gets_their_usual_items_first_and_then_the_fallback(table, cart):
    history = having(["staple 1", "staple 2"], ["staple 2"], ["staple 2"])
    request = Request(cart, 4, options=Options(fallback="popular"), history=history)
    lines = Recommender(table).answer(request).lines
    assert [line.item for line in lines[:2]] == ["staple 2", "staple 1"]
    assert [line.source for line in lines] == ["history", "history", "popular", "popular"]


@pytest.mark.parametrize(
    ("entry", "changes", "cause"),
    [
        (Entry(hidden=True), {}, "hidden"),
        (Entry(available=False), {}, "sold_out"),
        (Entry(), {"exclude": [OWN]}, "excluded"),
        (Entry(), {"items": [*CART, OWN]}, "in_cart"),
        (Entry(category="a"), {"options": Options(exclude_categories=["a"])}, "category_filtered"),
        (Entry(), {"options": Options(min_lift=1.1)}, "no_rule"),
        (Entry(), {"options": Options(min_confidence=0.01)}, "no_rule"),
        (Entry(), {"options": Options(significant=True)}, "no_rule"),
        (Entry(), {"limit": 0}, "outranked"),
    ],
)
def test_filters_hold_for_own_items_and_why_not_names_them(table, entry, changes, cause):
    recommender, request = with_catalog(table, {OWN: entry}), REGULAR._replace(**changes)
    assert OWN not in items_of(recommender.answer(request))
    assert verdict(recommender, request, OWN) == cause


def test_own_items_count_towards_a_categorys_cap(table):
    recommender = with_catalog(table, dict.fromkeys([OWN, "theme 4-4"], Entry(category="a")))
    history = having([OWN, "theme 4-4"], [OWN, "theme 4-4"], [OWN], [OWN])
    request = Request([], options=Options(max_per_category=1), history=history)
    assert items_of(recommender.answer(request)) == [OWN]
    assert verdict(recommender, request, "theme 4-4") == "category_full"


def test_variants_in_a_history_count_as_their_product(table):
    recommender = with_catalog(table, dict.fromkeys(["red", "blue"], Entry(parent=OWN)))
    by_variants = REGULAR._replace(history=having(*[["red", "blue", *CART]] * 4))
    assert recommender.answer(by_variants) == recommender.answer(REGULAR)
    assert OWN not in items_of(recommender.answer(by_variants._replace(items=["red"])))


def test_what_people_buy_once_is_not_offered_again_unless_it_is_pinned(table):
    recommender = Recommender(table)
    stranger = Request(["cushion"], 500, options=Options(fallback="popular"))
    owner = stranger._replace(history=having(["sofa", "staple 1"]))
    assert "sofa" in items_of(recommender.answer(stranger._replace(limit=1)))
    assert "sofa" not in items_of(recommender.answer(owner))
    assert verdict(recommender, owner, "sofa") == "bought_once"
    assert "sofa" in items_of(recommender.answer(owner._replace(history=having(*[["sofa"]] * 2))))
    pinning = with_catalog(table, {"cushion": Entry(pins=(Pin("sofa"),))})
    assert pinning.answer(owner).lines[0].item == "sofa"


def test_picking_by_lift_stays_the_textbook(table):
    recommender = Recommender(table, pick="lift")
    assert recommender.answer(REGULAR) == recommender.answer(Request(CART))
    assert verdict(recommender, REGULAR, OWN) == "no_rule"


@pytest.mark.parametrize("count", [100, 400, 2_000])
def test_where_customers_have_no_habits_their_items_take_only_spare_places(count):
    orders = orders_of_regulars(count, customers=count // 6)
    orders = [(customer, sorted(set(items) - {"sofa"})) for customer, items in orders]
    recommender, rng = Recommender(mined(shuffled(as_baskets(orders)))), random.Random(0)
    for _ in range(100):
        cart, *past = (items for _, items in rng.sample(orders, 6))
        known = recommender.answer(Request(cart, history=having(*past)))
        assert known.rules == recommender.answer(Request(cart)).rules


def test_where_customers_have_no_habits_a_fallback_beats_an_item_bought_once():
    recommender = Recommender(mined(shuffled(as_baskets(orders_of_regulars(300, customers=50)))))
    request = Request([], 1, history=having(["cushion"]))
    assert recommender.answer(request).history
    request = request._replace(options=Options(fallback="popular"))
    assert recommender.answer(request) == recommender.answer(request._replace(history=()))


def test_one_customers_plain_habit_counts_even_in_a_shop_without_any():
    recommender = Recommender(mined(shuffled(as_baskets(orders_of_regulars()))))
    request = Request(CART, history=having(*[[OWN, *CART]] * 8))
    assert OWN in items_of(recommender.answer(request))


def test_a_history_is_cut_to_its_newest_orders_and_lines():
    assert bounded(having(*[["a"]] * 99)) == having(*[["a"]] * MOST_ORDERS)
    large = [str(item) for item in range(MOST_LINES - 1)]
    assert bounded(having(large, ["a", "b"], ["c"])) == having(large, ["a"])
