"""Trends and seasons are followed, and what has stopped selling is held back."""

import random

import numpy as np
import pytest

from boughtwith.miner import Baskets
from boughtwith.miner.apriori.mining import mine_all
from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import Entry, Pin
from boughtwith.miner.catalog.view import CatalogView
from boughtwith.miner.evaluation import tune
from boughtwith.miner.ranking import Options, Recipe, Recommender, Request
from boughtwith.miner.ranking.explain import why_not
from boughtwith.miner.thresholds import Thresholds

DAY = 86_400


def shop(orders_on, days=365, entries=None, pick="evidence"):
    """`orders_on(day)` gives that day's orders, beside five of other things."""
    rng, lists, times = random.Random(0), [], []
    for day in range(days):
        orders = [*orders_on(day), *(rng.sample("abcdefgh", 2) for _ in range(5))]
        lists += rng.sample(orders, len(orders))
        times += [DAY * (day + number / len(orders)) for number in range(len(orders))]
    baskets, times = Baskets.from_lists(lists), np.array(times)
    recipe, thresholds = tune(baskets, times).recipe, Thresholds(per_product=True)
    table = mine_all(baskets, times, recipe, thresholds).table
    view = CatalogView().updated(Catalog().updated(entries or {}), table.vocabulary)
    return Recommender(table, view=view, pick=pick)


def shown(recommender, *cart, limit=10, **options):
    answer = recommender.answer(Request(list(cart), limit, options=Options(**options)))
    return [line.item for line in answer.lines]


def test_a_rising_product_overtakes_one_that_has_sold_more():
    def orders_on(day):
        return [["tea", "cup"]] * (day % 3 == 0) + [["tea", "mug"]] * 4 * (day >= 350)

    assert shown(shop(orders_on, days=355), "tea", limit=1) == ["cup"]
    assert shown(shop(orders_on), "tea", limit=1) == ["mug"]


@pytest.mark.parametrize(("today", "expected"), [(410, "ice"), (500, "honey")])
@pytest.mark.slow
def test_a_seasons_partner_is_shown_though_both_products_sell_steadily(today, expected):
    def orders_on(day):
        partner, other = ("ice", "honey") if day // 90 % 2 == 0 else ("honey", "ice")
        return [["tea", partner], ["bread", other]]

    assert shown(shop(orders_on, days=today), "tea", limit=1) == [expected]


def discontinued(day):
    return [["tea", "cup"]] + [["tea", "pot"]] * (day < 300)


def test_a_product_that_has_stopped_selling_is_held_back_everywhere_and_says_why():
    recommender = shop(discontinued)
    assert list(recommender.stopped) == ["pot"]
    assert shown(recommender, "tea") == ["cup"]
    assert "pot" not in shown(recommender, "tea", limit=50, fallback="popular")
    request = Request(["tea"])
    assert (
        why_not(recommender, request, recommender.answer(request), "pot").cause == "stopped_selling"
    )


@pytest.mark.parametrize(
    "overruled",
    [
        {"entries": {"pot": Entry(available=True)}},
        {"entries": {"red pot": Entry(parent="pot", available=True)}},
        {"entries": {"tea": Entry(pins=(Pin("pot"),))}},
        {"pick": "lift"},
        {"days": 329},
    ],
    ids=["available", "a variant is", "pinned", "the textbook", "under 30 days"],
)
def test_it_is_still_shown_if(overruled):
    assert "pot" in shown(shop(discontinued, **overruled), "tea")


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (Entry("Gift wrap"), "suggested"),
        (Entry("Gift wrap", available=False), "sold_out"),
        (Entry("Gift wrap", is_product=False), "not_a_product"),
    ],
)
def test_a_pin_overrules_our_guess_at_a_fee_but_not_the_catalogue(wrap, cause):
    entries = {"wrap": wrap, "tea": Entry(pins=(Pin("wrap"),))}
    recommender = shop(lambda day: [["tea", "wrap"], ["jam", "wrap"]], days=20, entries=entries)
    request = Request(["tea"])
    assert why_not(recommender, request, recommender.answer(request), "wrap").cause == cause
    assert shown(recommender, "tea") == ["wrap"] * (cause == "suggested")
    assert shown(recommender, "jam") == []


def test_a_slow_sellers_usual_pause_is_no_stop():
    assert shop(lambda day: [["tea", "urn"]] * (day % 70 == 0), days=345).stopped == {}


def test_one_order_long_after_all_others_stops_nothing():
    lists, times = [["tea", "cup"]] * 500 + [["jam"]], np.append(np.arange(500.0), 200 * DAY)
    assert recommender_for(lists, times).stopped == {}


def recommender_for(lists, times):
    mined = mine_all(
        Baskets.from_lists(lists), np.array(times, float), Recipe(), Thresholds(per_product=True)
    )
    return Recommender(mined.table)


def test_days_without_any_order_neither_stop_a_product_nor_bring_one_back():
    lists = [order for day in range(365) for order in discontinued(day)]
    times = np.linspace(0, 365 * DAY, len(lists))
    for gap, launch in [(35, 100), (400, 1)]:
        later = (365 + gap) * DAY + np.arange(launch)
        assert list(recommender_for(lists + [["new"]] * launch, [*times, *later]).stopped) == [
            "pot"
        ]


@pytest.mark.parametrize("bulk_orders", [3, 52])
def test_bulk_orders_start_no_trend_and_make_no_sense_of_noise(bulk_orders):
    rng = random.Random(0)
    lists = [rng.sample(range(100), rng.randint(1, 5)) for _ in range(12_000)]
    lists += [list(range(1000, 1300))] * bulk_orders
    totals = recommender_for(lists, range(len(lists))).table.totals
    assert totals.chance.is_noise
    assert totals.chance.crowding < 1.1
    assert totals.sales.mostly_bulk.sum() == 300
    assert not totals.sales.trends[:, totals.sales.mostly_bulk].any()
    assert abs(totals.sales.trends).max() < 8


def test_a_new_product_gets_what_is_bought_with_its_category():
    entries = {item: Entry(category="Teas") for item in ("tea", "green", "new")}
    entries["spoon"] = Entry(hidden=True)
    orders = [["tea", "cup", "green"], ["tea", "cup"], ["green", "spoon"]]
    recommender = shop(lambda day: orders, entries=entries)

    def fallbacks(*cart, exclude=(), **options):
        request = Request(list(cart), 10, list(exclude), Options(fallback="category", **options))
        return recommender.answer(request).fallbacks

    assert shown(recommender, "new") == []
    assert {line.item for line in fallbacks("new")} == {"cup", "green", "tea"}
    assert {(line.source, line.because) for line in fallbacks("new")} == {("category", ("new",))}
    assert [line.item for line in fallbacks("new", exclude_categories=["Teas"])] == ["cup"]
    assert len(fallbacks("new", max_per_category=1, exclude=["cup"])) == 1
    assert fallbacks("tea") == fallbacks("uncatalogued") == []
