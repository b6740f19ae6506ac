"""What is done in the console changes what shoppers get."""

import pytest
from playwright.sync_api import expect

from tests.browser.console import (
    button,
    choose,
    region,
    shop,
    suggested,
    visit,
)
from tests.waiting import eventually


@pytest.fixture
def service(redis_url):
    with shop(redis_url) as started:
        yield started


def test_hiding_changes_the_answer_and_can_be_undone_at_once_or_later(page, service):
    visit(page, service, "cart?item=tea")
    button(page, "Hide Teacup").dblclick()
    expect(suggested(page)).to_have_text(["Teapot"])
    eventually(lambda: service.suggested("tea") == ["pot"])
    button(page, "Undo").click()
    expect(suggested(page)).to_have_text(["Teacup", "Teapot"])
    eventually(lambda: service.suggested("tea") == ["cup", "pot"])

    for name in ("Teacup", "Teapot"):
        button(page, f"Hide {name}").press("Enter")
    expect(page.get_by_text("is hidden, sold out or held back")).to_be_visible()
    page.reload()
    button(region(page, "Hidden and pinned"), "Unhide Teapot").click()
    choose(page, "Ask about a product", "cup", "Teacup")
    button(region(page, "Why is something missing?"), "Unhide Teacup").click()
    expect(page.get_by_text("Nothing is hidden or pinned")).to_be_visible()
    eventually(lambda: service.suggested("tea") == ["cup", "pot"])


def test_pinning_changes_the_answer_of_the_chosen_product_and_can_be_undone(page, service):
    visit(page, service, "cart?item=cup&item=tea&why=jam")
    button(page, "Pin Plum jam").click()
    button(page.get_by_role("dialog"), "Earl Grey").click()
    expect(suggested(page)).to_have_text(["Plum jam", "Teapot"])
    expect(region(page, "Hidden and pinned")).to_contain_text("Pinned to Earl Grey")
    eventually(lambda: service.suggested("tea") == ["jam", "cup", "pot"])
    assert "jam" not in service.suggested("cup")
    button(page, "Undo").click()
    expect(suggested(page)).to_have_text(["Teapot"])
    eventually(lambda: service.suggested("tea") == ["cup", "pot"])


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
