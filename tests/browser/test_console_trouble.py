"""The console with a service that is slow, away or refusing, and with awkward text."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.browser.console import (
    BASKETS,
    FAR_FUTURE,
    NAMES,
    VIEWS,
    address,
    button,
    choose,
    heading,
    loaded,
    overflow,
    region,
    rows,
    shop,
    suggested,
    visit,
)
from tests.servers.redis import RedisServer
from tests.waiting import eventually

ADMIN_API = "**/v1/admin/**"
ODD_ID = '<u>a/b?c=1&d#e%+"'
ODD_NAME = '<img src=x onerror="alert(1)"> &amp; <u>co</u>'
LONG_ID, LONG_NAME = "L" * 256, "W" * 300


@pytest.fixture(scope="module")
def service(redis_url):
    baskets = BASKETS + [[ODD_ID, LONG_ID, "salt"]] * 20
    with shop(redis_url, baskets, NAMES | {ODD_ID: ODD_NAME, LONG_ID: LONG_NAME}) as started:
        added = {"type": "item_added", "item": "tea", "time": FAR_FUTURE}
        started.send(added | {"cart_id": ODD_ID}, added | {"cart_id": LONG_ID})
        eventually(lambda: started.status()["events"]["rejected"] == 2)
        yield started


def test_markup_in_names_and_ids_stays_text(page, service):
    def shows(scope, text):
        expect(scope).to_contain_text(text)
        expect(page.locator("u, img[src=x]")).to_have_count(0)

    visit(page, service, "cart")
    page.get_by_role("combobox", name="Add").fill("<img")
    shows(page.get_by_role("option"), ODD_NAME + ODD_ID)
    page.get_by_role("option").click()
    page.reload()
    shows(region(page, "Cart"), ODD_NAME + ODD_ID)
    shows(region(page, "Suggestions"), f"baskets with {ODD_NAME} also")
    button(page, "Pin salt").click()
    shows(page.locator("#toasts"), f"salt is pinned to {ODD_NAME},")
    eventually(lambda: service.suggested(ODD_ID) == ["salt", LONG_ID])
    button(page, "Undo").click()
    expect(suggested(page)).to_have_text([LONG_NAME, "salt"])
    choose(page, "Ask about a product", "<img", ODD_NAME)
    shows(region(page, "Why is something missing?"), f"{ODD_ID}It is in the cart")

    page.goto(address(service, "rules?item=salt"))
    shows(page.get_by_role("table"), ODD_NAME)
    page.goto(address(service, "product?item=salt"))
    shows(page.get_by_role("group"), ODD_NAME)
    page.get_by_role("group").get_by_role("link", name=ODD_NAME).click()
    shows(region(page, "Summary"), f"{ODD_NAME}{ODD_ID} · Sold in 20 baskets")
    page.goto(address(service, "rejected"))
    shows(page.get_by_role("table"), ODD_ID)


def test_markup_in_a_rejected_events_detail_stays_text(page, service):
    # The service keeps an event's content out of the detail, and the console must not rely on it.
    letters = [letter | {"detail": ODD_NAME} for letter in service.admin("GET", "dead-letters")]
    page.route("**/dead-letters*", lambda route: route.fulfill(json=letters))
    visit(page, service, "rejected")
    expect(rows(page)).to_contain_text([ODD_NAME, ODD_NAME])


@pytest.mark.parametrize("width", [375, 800, 1_120])
def test_nothing_scrolls_sideways_even_with_very_long_names(page, service, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(address(service))
    expect(page.get_by_label("Token")).to_be_visible()
    assert overflow(page) <= 0
    visit(page, service)
    cart = urlencode({"item": [LONG_ID, "tea"], "why": LONG_ID}, doseq=True)
    for fragment in (f"cart?{cart}", f"rules?item={LONG_ID}", *VIEWS):
        page.goto(address(service, fragment))
        expect(heading(page)).to_have_text(VIEWS[fragment.partition("?")[0]])
        loaded(page)
        assert overflow(page) <= 0, fragment


def test_a_late_answer_does_not_replace_a_newer_one(page, service):
    held = []
    page.route(lambda url: "/rules?q=tea" in url, lambda route: held.append(route))
    visit(page, service, "rules?q=tea")
    expect(page.get_by_text("Loading")).to_be_attached()
    eventually(lambda: page.title() and held)  # Playwright only runs handlers when it is called.
    with page.expect_event("requestfailed", lambda request: request == held[0].request):
        page.get_by_label("Search").fill("plum")
    expect(rows(page)).to_have_count(2)
    held[0].fulfill(json=service.admin("GET", "rules?q=tea"))
    expect(rows(page)).to_have_count(2)


def test_while_the_service_is_away_the_console_says_so_and_then_recovers(page, service):
    visit(page, service, "cart?item=tea")
    expect(suggested(page)).to_have_count(2)
    page.route(ADMIN_API, lambda route: route.abort())
    button(page, "Hide Teacup").click()
    expect(page.locator("#toasts")).to_contain_text("was not confirmed. The service does not")
    page.get_by_role("combobox", name="Add").fill("jam")
    expect(region(page, "Cart")).to_contain_text("does not answer")
    expect(region(page, "Suggestions").get_by_role("alert")).to_contain_text("out of date")
    expect(suggested(page)).to_have_count(2)

    page.goto(address(service, "rules"))
    expect(page.get_by_role("alert")).to_contain_text("could not be loaded")
    page.route(ADMIN_API, lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"))
    button(page, "Try again").click()
    expect(page.get_by_role("alert")).to_contain_text("status 502")
    page.unroute(ADMIN_API)
    expect(rows(page)).to_have_count(25)


def test_a_stalled_save_is_busy_and_then_fails_and_a_frozen_service_is_not_healthy(
    page, other_page, service
):
    visit(page, service, "cart?item=tea", user="ana")
    visit(other_page, service)
    expect(other_page.get_by_text("The service is healthy")).to_be_visible()
    held = []
    page.route("**/v1/admin/catalog?*", lambda route: held.append(route))
    other_page.route(ADMIN_API, lambda route: held.append(route))
    for _ in range(2):
        button(page, "Hide Teacup").press("Enter")
    expect(page.locator("#toasts")).to_have_text("Hiding Teacup…")
    expect(other_page.get_by_role("alert")).to_contain_text("has not answered for some seconds")
    expect(other_page.get_by_text("The service is healthy")).to_be_hidden()
    expect(page.locator("#toasts")).to_contain_text("The service does not answer within 8 s")
    assert sum(route.request.method == "POST" for route in held) == 1
    other_page.unroute(ADMIN_API)
    expect(other_page.get_by_text("The service is healthy")).to_be_visible()


def test_while_redis_is_away_the_overview_gives_the_services_reason(page, tmp_path):
    with RedisServer(tmp_path) as redis, shop(redis.url) as service:
        visit(page, service)
        expect(page.get_by_text("The service is healthy")).to_be_visible()
        redis.kill()
        outdated = page.get_by_role("alert").filter(has_text="out of date")
        expect(outdated).to_contain_text("Redis")
        expect(page.get_by_text("The service is healthy")).to_be_hidden()
        redis.start()
        expect(outdated).to_have_count(0)


def test_a_token_that_stops_working_leads_to_sign_in_and_back_to_the_same_cart(page, service):
    visit(page, service, "cart?item=tea")
    page.evaluate("sessionStorage.setItem('boughtwith.token', 'rotated-away')")
    expect(page.get_by_role("alert")).to_contain_text("no longer accepts your token")
    expect(page.get_by_text("Teacup")).to_have_count(0)
    page.keyboard.type("admin-token\n")
    expect(suggested(page)).to_have_text(["Teacup", "Teapot"])
