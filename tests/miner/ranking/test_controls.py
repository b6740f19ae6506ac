"""What a merchandiser's controls do to an answer, and what "why not" says of them."""

import cProfile
import random
from unittest.mock import patch

import numpy as np
import pytest

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import SHOP, Entry, Period, Pin, category_key
from boughtwith.miner.catalog.view import CatalogView
from boughtwith.miner.ranking import Options, Recommender, Request
from boughtwith.miner.ranking.explain import why_not
from boughtwith.miner.ranking.outranking import PARTS, score_parts
from tests.miner.ranking.test_history import CART, OWN, REGULAR, items_of, mined, with_catalog
from tests.miner.regulars import as_baskets, orders_of_regulars

BY_EVIDENCE = Options(order="evidence")


@pytest.fixture(scope="module")
def table():
    return mined(as_baskets(orders_of_regulars()))


@pytest.fixture(scope="module")
def in_line(table):
    return [rule.item for rule in Recommender(table).recommend(CART, 99, (), BY_EVIDENCE)]


def asked(recommender, request, item):
    return why_not(recommender, request, recommender.answer(request), item)


def test_dates_take_effect_without_a_change(table, in_line):
    item = in_line[0]
    entries = {item: Entry(hidden=Period(10, 20)), "fee": Entry(ignored=Period(None, 15))}
    view = CatalogView().updated(Catalog().updated(entries, 5), table.vocabulary)
    assert view.catalog.updated({}, 9.9) is view.catalog
    for now, is_shown, is_ignored in [(10, 0, 1), (15, 0, 0), (20, 1, 0), (12, 0, 1), (0, 1, 1)]:
        view = view.updated(view.catalog.updated({}, now), table.vocabulary)
        assert (item in items_of(Recommender(table, view=view).answer(Request(CART)))) == is_shown
        assert ("fee" in view.catalog.mined_as) == is_ignored


@pytest.mark.parametrize("owner_in_cart", [True, False])
def test_never_with_holds_both_ways_for_every_source_and_variant(table, in_line, owner_in_cart):
    shunned = [in_line[0], OWN, "pinned"]
    entries = {f"{item} red": Entry(parent=item) for item in [*CART, *shunned]}
    entries[CART[0]] = Entry(pins=(Pin("pinned"),))
    request = REGULAR._replace(limit=999, options=Options(fallback="popular"))
    assert set(shunned) <= set(items_of(with_catalog(table, entries).answer(request)))
    for item in shunned:
        owner, other = [f"{CART[0]} red", f"{item} red"][:: 1 if owner_in_cart else -1]
        entries[owner] = entries[owner]._replace(never_with=(*entries[owner].never_with, other))
    recommender = with_catalog(table, entries)
    assert not set(shunned) & set(items_of(recommender.answer(request)))
    assert {asked(recommender, request, item).cause for item in shunned} == {"never_with"}
    assert in_line[0] in items_of(recommender.answer(request._replace(items=["other"])))


def test_a_cart_costs_the_same_however_many_variants_its_products_have(table, in_line):
    def calls(count):
        products = CART[0], in_line[0], in_line[1], "Gift wrap"
        entries = {f"{one} {n}": Entry(parent=one) for one in products for n in range(count)}
        entries[CART[0]] = Entry(pins=(Pin("Gift wrap"),), never_with=(f"{in_line[0]} 1",))
        recommender = with_catalog(table, entries)
        request = REGULAR._replace(exclude=[in_line[1]], options=Options(fallback="popular"))
        assert items_of(recommender.answer(request))[0] == "Gift wrap"
        with cProfile.Profile() as profile:
            recommender.answer(request)
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(500) == calls(2)


@pytest.mark.parametrize("fallback", ["popular", "category"])
def test_a_variant_that_was_mined_apart_is_barred_with_its_product(table, in_line, fallback):
    entries = dict.fromkeys([CART[0], in_line[0], "pin"], Entry(category="c", parent="product"))
    entries["product"] = Entry(pins=(Pin("pin"),))
    request = Request(CART, 999, options=Options(fallback=fallback))
    shown = items_of(with_catalog(table, entries).answer(request))
    assert in_line[1] in shown
    assert entries.keys().isdisjoint(shown)


@pytest.mark.parametrize(
    ("shop", "option", "left_out"),
    [(True, None, True), (True, False, False), (False, True, True), (False, None, False)],
)
def test_the_carts_categories_are_left_out_but_for_pins(table, in_line, shop, option, left_out):
    first, second, third, *_ = in_line
    entries = dict.fromkeys([first, "pinned"], Entry(category="tea"))
    entries[CART[0]] = Entry(category="tea", pins=(Pin("pinned"),))
    recommender = with_catalog(table, entries | {SHOP: Entry(exclude_cart_categories=shop)})
    request = Request(CART, 3, options=Options(exclude_cart_categories=option))
    assert set(items_of(recommender.answer(request))) == {
        "pinned",
        second,
        third if left_out else first,
    }
    assert asked(recommender, request, first).cause == (
        "cart_category" if left_out else "suggested"
    )


def test_a_large_carts_pins_are_read_only_until_the_answer_is_full(table):
    entries = {f"item {number}": Entry(pins=(Pin(f"pin {number}"),)) for number in range(500)}
    recommender = with_catalog(table, entries)
    with patch.object(Catalog, "pins_for", autospec=True, side_effect=Catalog.pins_for) as read:
        assert items_of(recommender.answer(Request(list(entries), 2))) == ["pin 0", "pin 1"]
    assert read.call_count <= 3


@pytest.mark.parametrize("by", ["product", "variant", "category", "margin"])
def test_a_boost_changes_what_is_picked_and_no_figure(table, in_line, by):
    item, plain = in_line[3], Recommender(table).recommend(CART, 99)
    entries = {
        "product": {item: Entry(boost=10)},
        "variant": {"red": Entry(parent=item, boost=10)},
        "category": {item: Entry(category="tea"), category_key("tea"): Entry(boost=10)},
        "margin": dict.fromkeys(in_line, Entry(margin=2))
        | {"red": Entry(parent=item, margin=20), SHOP: Entry(margin_boost=1)},
    }[by]
    recommender = with_catalog(table, entries)
    picked = {item, *in_line[:2]}
    assert recommender.recommend(CART, 3) == [rule for rule in plain if rule.item in picked]
    leads = asked(recommender, Request(CART, 3), in_line[2]).leads
    assert [lead.items for lead in leads if lead.signal == "boost"] == [[item]]
    textbook = Recommender(table, pick="lift", view=recommender.view)
    assert textbook.recommend(CART, 3) == Recommender(table, pick="lift").recommend(CART, 3)


def test_burying_holds_for_a_customers_own_items_and_for_bestsellers(table):
    for request in (
        REGULAR._replace(items=[], limit=1),
        Request(["new"], 1, options=Options(fallback="popular")),
    ):
        [first] = items_of(Recommender(table).answer(request))
        [then] = items_of(with_catalog(table, {first: Entry(boost=0.1)}).answer(request))
        assert then != first


def test_an_outranked_item_is_told_its_place_and_the_parts_add_up_to_the_pick(table):
    rng, recommender, checked = random.Random(1), Recommender(table), 0
    for _ in range(30):
        request = Request(rng.sample(table.totals.ids, rng.randint(1, 3)), 3)
        order = [rule.item for rule in recommender.recommend(request.items, 99, (), BY_EVIDENCE)]
        if len(order) <= 3:
            continue
        parts, _ = score_parts(recommender, request, order)
        assert (np.diff(parts.sum(axis=1)) < 1e-9).all()
        if len(request.items) == 1:
            assert np.ptp(parts[:, PARTS.index("links")]) < 0.01
        place = rng.randrange(3, len(order)) + 1
        told = asked(recommender, request, order[place - 1])
        assert (told.cause, told.place) == ("outranked", place)
        assert sorted(item for lead in told.leads for item in lead.items) == sorted(order[:3])
        assert told.leads[0].text in told.detail
        checked += 1
    assert checked > 15


def test_an_item_that_a_habit_outranks_is_told_so(table, in_line):
    told = asked(Recommender(table), REGULAR._replace(limit=1), in_line[0])
    assert (told.place, told.leads[0].signal, told.leads[0].items) == (2, "habit", [OWN])


@pytest.mark.parametrize(
    ("fields", "lifted"),
    [
        ({"hidden": True}, {"hidden": False}),
        ({"unlisted": True}, {"unlisted": False}),
        ({"ignored": Period(None, 99)}, {"ignored": False}),
        ({"available": False}, {"available": True}),
        ({"is_product": False}, {"is_product": True}),
    ],
)
def test_why_not_names_the_member_of_the_family_to_change(table, in_line, fields, lifted):
    product = in_line[0]
    of_parent = with_catalog(table, {product: Entry(**fields), "red": Entry(parent=product)})
    assert asked(of_parent, Request(CART), "red").state.remedy == {"item": product, **lifted}
    of_variant = with_catalog(table, {"red": Entry(parent=product, **fields)})
    assert asked(of_variant, Request(CART), product).state.remedy == {"item": "red", **lifted}
