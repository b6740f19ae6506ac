"""Signing in to the console, its views, and using it by keyboard and in the dark."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.console import (
    FAR_FUTURE,
    VIEWS,
    address,
    button,
    choose,
    heading,
    link,
    region,
    rows,
    shop,
    suggested,
    visit,
)
from tests.waiting import eventually


@pytest.fixture(scope="module")
def service(redis_url):
    """No test changes it."""
    with shop(redis_url) as started:
        started.send(
            *[{"type": "item_added", "cart_id": f"open-{n}", "item": "tea"} for n in range(3)],
            {"type": "checkout", "order_id": "empty"},
            {"type": "item_added", "cart_id": "fast", "item": "tea", "time": FAR_FUTURE},
        )
        eventually(lambda: started.status()["events"]["rejected"] == 2)
        yield started


def test_each_refusal_to_sign_in_says_why(page, service):
    page.goto(address(service, "versions"))
    for token, why in [
        ("guess", "That token is wrong"),
        ("ingest-token", "That token is for a shop's servers"),
        ("admin\N{EN DASH}token", "That token is wrong"),
    ]:
        page.get_by_label("Token").fill(token)
        button(page, "Sign in").click()
        expect(page.get_by_role("alert")).to_contain_text(why)
    page.get_by_label("Token").fill(" admin-token ")
    page.keyboard.press("Enter")
    expect(heading(page)).to_have_text("Versions")


def test_a_link_signs_in_until_signing_out_and_leaves_no_token_behind(page, service):
    page.goto(address(service, "token=admin-token"))
    expect(heading(page)).to_have_text("Overview")
    assert page.evaluate("navigation.entries().map(entry => entry.url)") == [page.url]
    assert page.url == address(service, "overview")
    assert page.evaluate("localStorage.length") == 0
    page.reload()
    button(page, "Sign out").click()
    expect(page.get_by_label("Token")).to_be_empty()
    assert page.evaluate("sessionStorage.length") == 0
    page.reload()
    expect(heading(page)).to_have_text("Sign in to the console")


def test_a_link_with_a_wrong_token_says_so(page, service):
    page.goto(address(service, "token=old"))
    expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
    expect(page).to_have_url(address(service))


def test_the_overview_shows_health_figures_and_their_course(page, service):
    visit(page, service)
    expect(page.get_by_text("The service is healthy")).to_be_visible()
    for name, value in {"Consumer lag": "0", "Open carts": "3", "Hit rate": "\N{EN DASH}"}.items():
        expect(region(page, name).locator(".value")).to_have_text(value)
    window = region(page, "Baskets in the window")
    expect(window.locator(".value")).to_have_text("200")
    expect(window).to_contain_text("Peak 200")
    window.locator("figure").hover()
    expect(window.locator("figcaption")).to_have_text(re.compile(r"\d\d:\d\d:\d\d(0|200)$"))


def test_a_chart_covers_the_chosen_period_with_a_gap_where_no_reading_was_taken(page, service):
    times = ["00:00", "20:00", "20:05", "25:00", "25:05"]
    samples = [{"at": f"2030-01-01T00:{at}Z", "lag": 1_500} for at in times]
    history = {"step_seconds": 5, "samples": samples}
    page.route("**/v1/admin/history*", lambda route: route.fulfill(json=history))
    visit(page, service)
    expect(region(page, "Consumer lag")).to_contain_text("Last 5 minPeak 1,500")
    assert region(page, "Consumer lag").locator(".line").get_attribute("d").count("M") == 2
    link(page, "1 hour").click()
    expect(region(page, "Consumer lag")).to_contain_text("Last 25 min")


def test_a_cart_gets_what_shoppers_get_with_its_figures_in_plain_words(page, service):
    visit(page, service, "cart")
    choose(page, "Add a product", "earl", "Earl Grey")
    assert service.suggested("tea") == ["cup", "pot"]
    expect(suggested(page)).to_have_text(["Teacup", "Teapot"])
    expect(region(page, "Suggestions")).to_contain_text(
        "90% of baskets with Earl Grey also hold this, 5.0 times the rate across all baskets."
    )
    choose(page, "Add a product", "pot", "Teapot")
    expect(region(page, "Suggestions")).to_contain_text("100% of baskets with both products")
    page.reload()
    expect(suggested(page)).to_have_text(["Teacup"])
    page.go_back()
    expect(suggested(page)).to_have_text(["Teacup", "Teapot"])
    button(page, "Remove Earl Grey").click()
    button(page, "Rye loaf").click()  # An empty cart offers the bestsellers.
    expect(suggested(page)).to_have_text(["Plum jam"])


def test_a_cart_says_why_a_product_or_every_product_is_missing(page, service):
    visit(page, service, "cart?item=tea")
    choose(page, "Ask about a product", "jam", "Plum jam")
    expect(region(page, "Why is something missing?")).to_contain_text("most often bought with")
    page.goto(address(service, "cart?item=constructor"))
    expect(region(page, "Cart")).to_contain_text("constructorNot sold yet")
    expect(region(page, "Suggestions")).to_contain_text("Nothing in this cart has been sold")


def test_rules_are_paged_searched_and_sorted_and_the_address_remembers_it(page, service):
    total = service.status()["rules"]
    visit(page, service, "rules")
    expect(page.get_by_text(f"1\N{EN DASH}25 of {total} rules")).to_be_visible()
    link(page, "Next").click()
    expect(rows(page)).to_have_count(total - 25)
    page.get_by_label("Search").fill("plum")
    page.get_by_label("Sort by").select_option(label="Lowest confidence")
    found = ["Rye loaf ryePlum jam jam5038.5%1.5×", "Plum jam jamRye loaf rye50100%1.5×"]
    expect(rows(page)).to_have_text(found)
    page.get_by_label("Sort by").select_option(label="Highest confidence")
    page.reload()
    expect(rows(page)).to_have_text(found[::-1])
    page.go_back()
    expect(rows(page)).to_have_text(found)
    expect(page.get_by_label("Search")).to_have_value("plum")
    page.get_by_label("Search").fill("anvil")
    expect(page.get_by_text("No rule matches")).to_be_visible()


def test_a_page_past_the_last_rule_leads_back(page, service):
    visit(page, service, "rules?page=99&sort=nonsense")
    expect(page.get_by_text("past the last rule")).to_be_visible()
    link(page, "Previous").click()
    expect(page.get_by_text("26\N{EN DASH}")).to_be_visible()


def test_a_product_in_a_rule_leads_to_its_neighbours_and_on_to_a_cart(page, service):
    visit(page, service, "rules")
    link(page, "Earl Grey").first.click()
    graph = page.get_by_role("group", name="Neighbours of Earl Grey")
    expect(graph.get_by_role("link")).to_have_text(
        ["Teacup 5.0× lift · cup", "Teapot 3.3× lift · pot"]
    )
    graph.get_by_role("link", name="Teacup").click()
    expect(page.get_by_role("group", name="Neighbours of Teacup")).to_be_visible()
    link(page, "Its rules").click()
    expect(rows(page).first).to_be_visible()
    expect(rows(page).filter(has_not_text="Teacup")).to_have_count(0)
    page.go_back()
    link(page, "Try in a cart").click()
    expect(suggested(page)).to_have_text(["Earl Grey", "Teapot"])


def test_a_cart_can_be_built_with_the_keyboard_alone(page, service):
    page.goto(address(service))
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type("admin-token\n")
    expect(heading(page)).to_be_focused()
    for _ in range(3 + len(VIEWS) - 1):  # Back through the tools and views.
        page.keyboard.press("Shift+Tab")
    expect(link(page, "Try a cart")).to_be_focused()
    expect(link(page, "Try a cart")).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    expect(heading(page)).to_have_text("Try a cart")
    page.keyboard.press("Tab")
    search, options = page.get_by_role("combobox", name="Add"), page.get_by_role("option")
    page.keyboard.type("tea")
    expect(options).to_contain_text(["Earl Grey", "Teacup", "Teapot"])
    page.keyboard.press("Escape")
    expect(search).to_have_attribute("aria-expanded", "false")
    page.keyboard.press("ArrowDown")
    expect(search).to_have_attribute("aria-expanded", "true")
    page.keyboard.press("ArrowUp")
    expect(search).to_have_attribute("aria-activedescendant", options.last.get_attribute("id"))
    page.keyboard.press("Enter")
    page.keyboard.type("earl\n")  # Enter waits for the search.
    expect(region(page, "Cart").locator("strong")).to_have_text(["Teapot", "Earl Grey"])
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")  # Past the link to its page.
    page.keyboard.press("Enter")
    expect(region(page, "Cart").locator("strong")).to_have_text(["Earl Grey"])
    expect(search).to_be_focused()


def test_the_colours_follow_the_system_until_the_switch_says_otherwise(page, service):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour))) < 64

    visit(page, service)
    switch = page.get_by_role("switch", name="Dark mode")
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    expect(switch).to_be_checked()
    assert is_dark()
    switch.click()
    page.reload()
    expect(switch).not_to_be_checked()
    assert not is_dark()
