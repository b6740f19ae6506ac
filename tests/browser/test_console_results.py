"""The Results view, given the results of a test that has run for weeks."""

import pytest
from playwright.sync_api import expect

from boughtwith.service.results.figures import estimate, span
from tests.browser.accessibility import assert_accessible
from tests.browser.console import NAMES, link, overflow, region, shop, visit
from tests.service.results.shops import DAYS, NO_RESULTS, results

ODD_NAME = '<img src=x onerror="alert(1)"> <u>cup</u>'
RESULTS = results(NAMES | {"cup": ODD_NAME, "nail": "W" * 300})


@pytest.fixture(scope="module")
def service(redis_url):
    with shop(redis_url) as started:
        yield started


def show(page, service, answer):
    page.route(
        "**/admin/results?", lambda route: route.fulfill(json=answer.model_dump(mode="json"))
    )
    visit(page, service, "results")


def rows_of(page, name):
    return page.get_by_role("table", name=name).locator("tbody tr")


def test_the_view_gives_the_verdict_and_the_figures_behind_it(page, service):
    show(page, service, RESULTS)
    said = page.locator(".notice")
    expect(said).to_contain_text([RESULTS.verdict.detail, RESULTS.warnings[0].message])
    change = RESULTS.uplift.revenue_per_cart
    expect(region(page, "Uplift")).to_contain_text(estimate(change) + span(change))
    expect(region(page, "Carts")).to_contain_text("4,000")
    expect(page.locator("[data-figure=attributed_revenue] div")).to_contain_text(["EUR", "GBP"])
    expect(rows_of(page, "Best products").first).to_contain_text(ODD_NAME)
    expect(page.locator("u, img[src=x]")).to_have_count(0)

    link(page, f"All {DAYS} days").click()
    expect(rows_of(page, "By day")).to_have_count(DAYS)
    expect(rows_of(page, "By day").last).to_contain_text("1 Mar 2026")
    for width in (1200, 320):
        page.set_viewport_size({"width": width, "height": 800})
        assert overflow(page) <= 0
        assert_accessible(page)


def test_an_earlier_test_opens_in_full(page, service):
    show(page, service, RESULTS)
    rows_of(page, "Earlier tests").get_by_role("link").click()
    expect(page.locator(".notice")).to_contain_text([RESULTS.earlier[0].verdict.detail])
    link(page, "Back to the running one").click()
    expect(page.locator(".notice").first).to_contain_text(RESULTS.verdict.headline)


def test_without_data_the_view_says_what_to_send(page, service):
    show(page, service, NO_RESULTS)
    expect(page.locator(".empty")).to_contain_text("Send a cart_id with each request")
    expect(page.get_by_role("table")).to_have_count(0)
