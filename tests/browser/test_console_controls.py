"""A product's page, and each control from the screen to the shopper's answer."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.console import (
    button,
    choose,
    go,
    link,
    loaded,
    overflow,
    region,
    shop,
    suggested,
    toast,
    visit,
)
from tests.waiting import eventually


@pytest.fixture
def service(redis_url):
    with shop(redis_url) as started:
        yield started


def entry(service, item):
    return service.admin("GET", f"catalog/{item}")


def listed(page, name):
    return region(page, name).get_by_role("listitem")


def save_strength(page, label):
    page.get_by_label("Strength").select_option(label=label)
    button(page.get_by_role("dialog"), "Save").click()


def test_a_name_leads_to_its_products_page_where_it_can_be_hidden(page, service):
    visit(page, service, "rules?q=pot", user="ana")
    link(page, "Teapot").first.click()
    expect(region(page, "Summary")).to_contain_text("pot · Sold in 30 baskets")
    expect(suggested(page)).to_have_text(["Teacup", "Earl Grey"])
    expect(listed(page, "Where it is suggested").filter(has_text="Earl Grey")).to_contain_text(
        "Shown 2nd of 4, at 3.3× lift"
    )
    button(page, "Hide Teapot").click()
    assert_accessible(page)
    button(page.get_by_role("dialog"), "Hide").click()
    expect(region(page, "Summary")).to_contain_text("It is hidden. Set by ana, ")
    expect(region(page, "Where it is suggested")).to_contain_text("No product's page suggests it")
    eventually(lambda: service.suggested("tea") == ["cup"])
    assert_accessible(page)
    button(region(page, "Summary"), "Unhide Teapot").click()
    expect(region(page, "Summary")).to_contain_text("Shoppers can be shown")

    go(page, service, "product?item=nothing")
    expect(page.get_by_text("There is no such product")).to_be_visible()
    expect(region(page, "Pins")).to_be_hidden()


@pytest.mark.parametrize(("verb", "field"), [("Hide", "hidden"), ("Ignore", "ignored")])
def test_hiding_and_ignoring_hold_only_on_their_days(page, service, verb, field):
    visit(page, service, "product?item=cup", user="ana")
    dialog = page.get_by_role("dialog")
    button(page, f"{verb} Teacup").click()
    dialog.get_by_label("First day").fill("2098-12-01")
    dialog.get_by_label("Last day").fill("2098-11-01")
    button(dialog, verb).click()
    expect(dialog.get_by_label("Last day")).to_be_focused()  # It is before the first.
    dialog.get_by_label("Last day").fill("2098-12-24")
    button(dialog, verb).click()
    expect(region(page, "Controls")).to_contain_text(
        "from 1 Dec 2098 until 24 Dec 2098 (not yet begun)"
    )
    assert service.suggested("tea") == ["cup", "pot"]

    go(page, service, f"controls?only={field}")
    page.get_by_role("button", name="Dates for").click()
    dialog.get_by_label("First day").clear()
    button(dialog, verb).click()
    eventually(lambda: service.suggested("tea") == ["pot"])
    assert entry(service, "cup")[field]["until"].startswith("2098-12-25T00:00:00")
    page.get_by_role("button", name=re.compile("Unhide|Stop ignoring")).click()
    eventually(lambda: service.suggested("tea") == ["cup", "pot"])


def test_pins_have_an_order_and_dates(page, service):
    visit(page, service, "product?item=tea", user="ana")
    for typed, name in [("jam", "Plum jam"), ("rye", "Rye loaf")]:
        choose(page, "Pin a product", typed, name)
        expect(region(page, "Pins").get_by_role("link", name=name)).to_be_visible()
    button(page, "Move Rye loaf up").press("Enter")
    expect(suggested(page)).to_have_text(["Rye loaf", "Plum jam", "Teacup", "Teapot"])
    expect(button(page, "Move Rye loaf up")).to_be_focused()
    button(page, "Dates for Rye loaf").click()
    page.get_by_label("Last day").fill("2020-01-31")
    page.keyboard.press("Enter")
    expect(listed(page, "Pins").first).to_contain_text("1st pin, until 31 Jan 2020 (ended)")
    eventually(lambda: service.suggested("tea") == ["jam", "cup", "pot"])

    go(page, service, "controls?only=pinned")
    expect(listed(page, "Products")).to_contain_text(["1st pin of Earl", "2nd pin of Earl"])
    assert_accessible(page)
    button(page, "Unpin Plum jam").click()
    eventually(lambda: service.suggested("tea") == ["cup", "pot"])


def test_pinning_an_unknown_id_is_questioned(page, service):
    visit(page, service, "product?item=tea", user="ana")
    dialog = page.get_by_role("dialog")
    for answer, pins in [("Cancel", 0), ("Pin anyway", 1)]:
        choose(page, "Pin a product", "X-17", "Use this as an id")
        expect(dialog).to_contain_text("No product with the id X-17")
        assert not entry(service, "tea")["pins"]
        button(dialog, answer).click()
        expect(listed(page, "Pins")).to_have_count(pins)


def test_two_products_are_kept_apart_both_ways_until_either_page_allows_them(
    page, other_page, service
):
    visit(page, service, "cart?item=tea", user="ana")
    button(page, "Not with this Teacup").click()
    expect(suggested(page)).to_have_text(["Teapot"])
    visit(other_page, service, "product?item=cup", user="ben")
    expect(suggested(other_page)).to_have_text(["Teapot"])
    choose(other_page, "Never suggest with", "pot", "Teapot")
    eventually(lambda: service.suggested("pot") == ["tea"])
    button(other_page, "Allow Earl Grey").click()
    expect(suggested(page)).to_have_text(["Teacup", "Teapot"])
    go(page, service, "controls?only=never_with")
    expect(listed(page, "Products")).to_contain_text(["Teapot potNever with Teacup"])


def test_the_carts_own_categories_can_be_left_out(page, service):
    service.admin(
        "POST", "catalog", json=[{"item": i, "category": "China"} for i in ("cup", "pot")]
    )
    visit(page, service, "controls", user="ana")
    switch = page.get_by_role("switch", name="Leave out the cart's own categories")
    switch.click()
    expect(switch).to_be_checked()
    eventually(lambda: service.suggested("cup") == ["tea"])
    button(page, "Undo").click()
    expect(switch).not_to_be_checked()
    eventually(lambda: service.suggested("cup") == ["tea", "pot"])


def test_a_boost_by_product_category_or_margin_changes_the_pick_and_not_the_figures(page, service):
    updates = [{"item": "cup", "category": "Cups", "margin": 1}, {"item": "pot", "margin": 20}]
    service.admin("POST", "catalog", json=updates)
    [_, teapot] = service.answer("tea")["recommendations"]

    def picks_the_teapot_until_undone():
        eventually(lambda: service.answer("tea", limit=1)["recommendations"] == [teapot])
        button(toast(page), "Undo").click()
        expect(toast(page)).to_contain_text("Undone")
        eventually(lambda: service.suggested("tea", limit=1) == ["cup"])

    visit(page, service, "product?item=pot", user="ana")
    button(page, "Change the boost of Teapot").click()
    save_strength(page, "Boosted, as if 4 times as likely")
    expect(region(page, "Controls")).to_contain_text("Boosted, as if 4 times")
    picks_the_teapot_until_undone()

    go(page, service, "controls")
    button(page, "Boost or bury Cups").click()
    assert_accessible(page)
    save_strength(page, "Buried, as if 0.25 times as likely")
    picks_the_teapot_until_undone()

    button(page, "Change how margin counts").click()
    save_strength(page, "Margin counts, at 100% strength")
    picks_the_teapot_until_undone()


def test_a_very_long_name_does_not_widen_a_phones_page(page, service):
    name = "W" * 300
    update = {"item": "cup", "name": name, "pins": ["tea", "pot"], "category": "C" * 200}
    service.admin("POST", "catalog", json=update)
    page.set_viewport_size({"width": 375, "height": 700})
    for view in ("controls?only=pinned", "product?item=tea", "product?item=cup"):
        visit(page, service, view, user="ana")
        expect(page.get_by_text(name).first).to_be_visible()
        loaded(page)
        assert overflow(page) <= 0, view
