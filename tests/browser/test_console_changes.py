"""Hiding and pinning from a cart change what shoppers get."""

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.console import button, choose, go, region, shop, suggested, toast, visit
from tests.waiting import eventually

MISSING = "Why is something missing?"


@pytest.fixture
def service(redis_url):
    with shop(redis_url) as started:
        yield started


def pins_of(service, item):
    return service.admin("GET", f"catalog/{item}")["pins"]


def test_hiding_changes_the_answer_and_can_be_undone_at_once_or_later(page, service):
    visit(page, service, "cart?item=tea", user="ana")
    button(page, "Hide Teacup").dblclick()
    expect(suggested(page)).to_have_text(["Teapot"])
    eventually(lambda: service.suggested("tea") == ["pot"])
    button(page, "Undo").click()
    expect(suggested(page)).to_have_text(["Teacup", "Teapot"])
    eventually(lambda: service.suggested("tea") == ["cup", "pot"])

    for name in ("Teacup", "Teapot"):
        button(page, f"Hide {name}").press("Enter")
    expect(page.get_by_text("is hidden, sold out or held back")).to_be_visible()
    choose(page, "Ask about a product", "cup", "Teacup")
    button(region(page, MISSING), "Unhide Teacup").click()
    expect(suggested(page)).to_have_text(["Teacup"])
    go(page, service, "controls")
    button(page, "Unhide Teapot").click()
    expect(page.get_by_text("No product has this control")).to_be_visible()
    eventually(lambda: service.suggested("tea") == ["cup", "pot"])


def test_unhiding_a_variant_unhides_its_parent_and_says_if_the_shop_has_unlisted_it(page, service):
    updates = [
        {"item": "red", "name": "Red cup", "parent": "cup"},
        {"item": "cup", "hidden": True},
        {"item": "pot", "hidden": True, "unlisted": True},
    ]
    service.admin("POST", "catalog", json=updates)
    visit(page, service, "cart?item=tea&why=red", user="ana")
    expect(region(page, MISSING)).to_contain_text("a variant of Teacup (cup), which is hidden")
    button(page, "Unhide Teacup").click()
    expect(suggested(page)).to_have_text(["Teacup"])

    go(page, service, "cart?item=tea&why=pot")
    button(page, "Unhide Teapot").click()
    expect(toast(page)).to_contain_text("but is still not shown. It is not listed in your shop.")
    expect(region(page, MISSING)).to_contain_text("It is not listed in your shop.")
    expect(region(page, MISSING).get_by_role("button")).to_have_text(["Close"])


def test_pinning_changes_the_answer_of_the_chosen_product_and_can_be_undone(page, service):
    visit(page, service, "cart?item=cup&item=tea&why=jam")
    button(page, "Pin Plum jam").click()
    assert_accessible(page)
    button(page.get_by_role("dialog"), "Earl Grey tea").click()
    expect(suggested(page)).to_have_text(["Plum jam", "Teapot"])
    eventually(lambda: service.suggested("tea") == ["jam", "cup", "pot"])
    assert "jam" not in service.suggested("cup")
    button(page, "Undo").click()
    expect(suggested(page)).to_have_text(["Teapot"])
    eventually(lambda: service.suggested("tea") == ["cup", "pot"])


def test_two_peoples_pins_each_have_their_place_and_their_own_undo(page, other_page, service):
    visit(page, service, "cart?item=tea&why=jam", user="ana")
    visit(other_page, service, "cart?item=tea&why=rye", user="ben")
    button(page, "Pin Plum jam").click()
    expect(toast(page)).to_contain_text("as its 1st pin")
    button(other_page, "Pin Rye loaf").click()
    expect(toast(other_page)).to_contain_text("as its 2nd pin")
    expect(region(other_page, "Suggestions").get_by_text("it is pinned")).to_have_text(
        [f"Shown {place}, because it is pinned to Earl Grey." for place in ("1st", "2nd")]
    )
    button(page, "Undo").click()
    expect(suggested(other_page)).to_have_text(["Rye loaf", "Teacup", "Teapot"])
    assert [pin["item"] for pin in pins_of(service, "tea")] == ["rye"]


def test_pinning_what_has_a_dated_pin_warns_and_keeps_the_dates_unless_they_are_cleared(
    page, service
):
    pins = [{"item": "jam", "from": "2098-12-01", "until": "2098-12-24"}]
    service.admin("POST", "catalog", json={"item": "tea", "pins": pins})
    before, dialog = pins_of(service, "tea"), page.get_by_role("dialog")
    visit(page, service, "cart?item=tea&why=jam", user="ana")
    button(page, "Pin Plum jam").click()
    expect(dialog).to_contain_text("It is already pinned")
    expect(dialog.get_by_label("Last day")).to_have_value("2098-12-24")
    button(dialog, "Save").click()
    expect(toast(page)).to_contain_text("Nothing needed to change")
    assert pins_of(service, "tea") == before

    button(page, "Pin Plum jam").click()
    dialog.get_by_label("First day").clear()
    button(dialog, "Save").click()
    expect(suggested(page).first).to_have_text("Plum jam")
    assert pins_of(service, "tea") == [before[0] | {"from": None}]


def test_undoing_an_unpin_brings_back_its_place_and_dates(page, service):
    pins = [{"item": "jam", "until": "2099-01-01"}, "rye"]
    service.admin("POST", "catalog", json={"item": "tea", "pins": pins})
    before = service.admin("GET", "catalog/tea")
    visit(page, service, "cart?item=tea")
    button(region(page, "Suggestions"), "Unpin Plum jam").click()
    expect(suggested(page)).to_have_text(["Rye loaf", "Teacup", "Teapot"])
    button(page, "Undo").click()
    expect(suggested(page)).to_have_text(["Plum jam", "Rye loaf", "Teacup", "Teapot"])
    assert service.admin("GET", "catalog/tea") == before


def test_focus_stays_on_its_product_while_the_list_changes(page, service):
    visit(page, service, "cart?item=tea")
    button(page, "Hide Teapot").focus()
    service.admin("POST", "catalog", json={"item": "tea", "pins": ["pot"]})
    expect(suggested(page)).to_have_text(["Teapot", "Teacup"])
    expect(button(page, "Hide Teapot")).to_be_focused()


def is_uncovered(control):
    return control.evaluate(
        """control => {
            const {x, y, width, height} = control.getBoundingClientRect();
            return control.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )


@pytest.mark.parametrize("width", [375, 1_280])
def test_focus_stays_in_place_and_in_view_after_hiding_or_pinning_by_keyboard(page, service, width):
    page.set_viewport_size({"width": width, "height": 600})
    visit(page, service, "cart?item=nail", user="ana")
    expect(suggested(page)).to_have_text(["bolt", "hook", "screw"])
    for pressed, focused in [("Pin screw", "Unpin screw"), ("Hide bolt", "Hide hook")]:
        button(page, pressed).press("Enter")
        expect(button(page, focused)).to_be_focused()
        expect(button(page, "Undo")).to_be_visible()
        assert is_uncovered(button(page, focused))
    page.keyboard.press("Control+z")
    expect(suggested(page)).to_have_text(["screw", "bolt", "hook"])
    expect(button(page, "Hide hook")).to_be_focused()
    assert is_uncovered(button(page, "Hide hook"))
