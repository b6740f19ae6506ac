"""What shoppers see, why something is missing, and finding a product."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.console import (
    BASKETS,
    NAMES,
    button,
    go,
    link,
    loaded,
    region,
    rows,
    shop,
    suggested,
    visit,
)

HEARTS = {f"h{number}": f"Heart no. {number}" for number in range(70)}
# On another host than the console's. The test answers in its place.
PICTURE = "https://pictures.example/cup.svg"
SQUARE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'


@pytest.fixture(scope="module")
def service(redis_url):
    """No test changes it."""
    names = NAMES | HEARTS | {"nail": "Fixing", "bolt": "Fixing", "sign": "Café sign"}
    with shop(redis_url, BASKETS, names) as started:
        updates = [
            {"item": "jam", "price": 4.5, "currency": "EUR", "image": PICTURE},
            {"item": "hook", "hidden": True},
        ]
        started.admin("POST", "catalog", json=updates)
        yield started


def tiles(page):
    return region(page, "What shoppers see").get_by_role("listitem")


def test_the_page_is_asked_for_with_its_own_limit_which_is_remembered(page, service):
    visit(page, service, "cart?item=tea", user="ana")
    expect(page.get_by_label("Your page shows")).to_have_value("4")
    expect(tiles(page)).to_have_count(2)
    with page.expect_request(
        lambda call: "/explain" in call.url and '"limit":1,' in call.post_data
    ):
        page.get_by_label("Your page shows").select_option("1")
    shown = [NAMES[item] for item in service.suggested("tea", limit=1)]
    expect(tiles(page)).to_have_text(shown)
    page.reload()
    expect(suggested(page)).to_have_text(shown)
    go(page, service, "product?item=tea")
    expect(tiles(page)).to_have_text(shown)


def test_a_picture_comes_from_the_shops_host_without_a_referrer(page, service):
    page.route(PICTURE, lambda route: route.fulfill(body=SQUARE, content_type="image/svg+xml"))
    with page.expect_request(PICTURE) as asked:
        visit(page, service, "cart?item=rye", user="ana")
    assert not asked.value.headers.get("referer")
    expect(tiles(page)).to_have_text(["Plum jam4.50 EUR"])
    expect(tiles(page).locator("img")).to_have_js_property("naturalWidth", 9)


def test_a_product_that_misses_the_list_is_given_its_place_and_what_it_lacks(page, service):
    visit(page, service, "cart?item=tea&why=pot", user="ana")
    page.get_by_label("Your page shows").select_option("1")
    expect(region(page, "Why is something missing?")).to_contain_text(
        re.compile("It is number 2 in line, and the list has room for 1.*picked before it")
    )
    assert_accessible(page)


def test_a_double_click_removes_one_line_and_the_cart_outlasts_a_visit_to_rules(page, service):
    visit(page, service, "cart?item=tea&item=cup&item=pot", user="ana")
    lines = region(page, "Cart").locator("strong")
    button(page, "Remove Earl Grey").dblclick(delay=100)
    loaded(page)
    expect(lines).to_have_text(["Teacup", "Teapot"])
    link(page, "Rules").click()
    expect(rows(page).first).to_be_visible()
    link(page, "Try a cart").click()
    expect(lines).to_have_text(["Teacup", "Teapot"])


def test_a_search_forgives_plurals_and_accents_and_reaches_every_match(page, service):
    visit(page, service, "cart", user="ana")
    search, options = page.get_by_role("combobox", name="Add"), page.get_by_role("option")
    for typed, name in [("teacups", "Teacup"), ("cafe", "Café sign")]:
        search.fill(typed)
        expect(options).to_contain_text([name])
    search.fill("heart")
    expect(region(page, "Cart")).to_contain_text("30 of 70 matches")
    assert_accessible(page)
    options.last.scroll_into_view_if_needed()
    expect(options).to_have_count(60)
    for _ in range(60):
        page.keyboard.press("ArrowDown")
    expect(options).to_have_count(70)
    assert len(set(options.all_inner_texts())) == len(HEARTS)


def test_namesakes_show_their_ids_and_rules_mark_what_is_hidden(page, service):
    visit(page, service, "cart?item=nail&item=tea", user="ana")
    expect(region(page, "Suggestions")).to_contain_text("of baskets with Fixing (nail) also")
    go(page, service, "rules?item=hook")
    for text in ("Fixing nail", "Fixing bolt", "hook Hidden"):
        expect(page.get_by_role("cell", name=text, exact=True).first).to_be_visible()


def test_the_screens_use_a_merchandisers_words(page, service):
    for view in ("cart?item=new&why=sign", "product?item=tea", "rules", "controls", "review"):
        visit(page, service, view, user="ana")
        loaded(page)
        expect(page.locator("#view")).not_to_contain_text(re.compile("mined|catalog", re.I))
