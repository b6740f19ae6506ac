"""The demo's storefront, as `up --demo` runs it."""

import re
import socket
from typing import NamedTuple

import httpx
import pytest
from playwright.sync_api import expect

from boughtwith.service.importing.target import Target
from boughtwith.service.storefront.server import serving_storefront
from boughtwith.service.up.demo_catalog import products
from tests.browser.console import address, button, heading, link, overflow, region
from tests.browser.widget import names
from tests.e2e.processes import User
from tests.servers.process import HOST
from tests.service.running import running
from tests.waiting import eventually

SYNTHETIC = "These results are synthetic"
ORDER = {"cart_id": "c", "quantities": {"tea": 1}}


class Demo(NamedTuple):
    storefront: str
    console: str
    api: str
    tokens: list[str]

    def results(self):
        headers = {"Authorization": f"Bearer {self.tokens[0]}"}
        return httpx.get(f"{self.api}/v1/admin/results", headers=headers, trust_env=False).json()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with User(home).up("--demo", "--data-dir", "demo") as up:
        storefront, console = re.findall(r"(?:Storefront|Console) +(\S+)", up.output)
        tokens = [path.read_text().strip() for path in home.glob("demo/*_token")]
        yield Demo(storefront, console, up.url, [console.partition("=")[2], *tokens])


@pytest.fixture
def quiet_shop(settings):
    """The storefront without the synthetic shoppers, so that the figures are one visitor's."""
    with socket.create_server((HOST, 0)) as listener:
        storefront = f"http://{HOST}:{listener.getsockname()[1]}"
        with running(settings, cors_origins=storefront) as service:
            service.admin("POST", "catalog", json=products())
            service.sell([["matcha", "mochi"]] * 20 + [["tea"]] * 20)
            service.remine()
            with serving_storefront(listener, Target(str(service.http.base_url), "ingest-token")):
                yield service, storefront


def visit(page, storefront):
    page.goto(storefront)
    expect(heading(page)).to_have_text("What goes with what?")
    page.locator("bought-with").evaluate_all(  # A busy machine must not decide the result.
        "all => all.forEach(widget => widget.setAttribute('timeout', 60000))"
    )


def open_cart(page):
    page.get_by_role("link", name="Cart").click()
    expect(heading(page)).to_have_text("Your cart")


def test_a_suggestion_that_is_bought_is_found_under_results(page, quiet_shop):
    service, storefront = quiet_shop
    visit(page, storefront)
    button(page, "Add: Matcha").click()
    open_cart(page)
    button(region(page, "Goes well with your cart"), "Add: Mochi").click()
    expect(page.locator("#total")).to_have_text("€12.10")
    button(page, "Check out").click()
    expect(heading(page)).to_have_text("Thank you")

    eventually(lambda: service.admin("GET", "results")["totals"]["suggestions_bought"])
    page.goto(address(service, "token=admin-token"))
    link(page, "Results").click()
    figures = {"carts": "1", "orders": "1", "suggestions_bought": "1"}
    for name, value in figures.items():
        expect(page.locator(f"[data-figure={name}]")).to_have_text(value)
    expect(page.locator("[data-figure=attributed_revenue]")).to_contain_text("4.20")
    expect(page.get_by_role("table", name="Best products")).to_contain_text("Mochi")
    expect(page.get_by_text(SYNTHETIC)).to_have_count(0)


def test_a_visitors_order_soon_changes_the_suggestions(page, demo):
    visit(page, demo.storefront)
    button(page, "Add: Matcha").click()
    button(page, "Add: Mochi").click()
    open_cart(page)
    button(page, "Check out").click()
    expect(names(region(page, "Bought with Matcha, right now"))).to_have_text(["Mochi"])
    expect(page.get_by_text("has learnt that Mochi goes with Matcha")).to_be_visible()


def test_a_product_page_on_a_phone_has_a_bundle_that_fills_the_cart(page, demo):
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, demo.storefront)
    assert overflow(page) <= 0
    link(page, "Gin").click()
    bundle = region(page, "Frequently bought together")
    expect(names(bundle)).to_contain_text(["Gin", "Tonic water"])
    expect(bundle.locator("img").first).not_to_have_js_property("naturalWidth", 0)
    total = bundle.locator("[part=total] b").inner_text()
    assert overflow(page) <= 0
    button(bundle, "Add all to cart").click()
    expect(page.locator("#lines li")).to_have_count(3)
    expect(page.locator("#total")).to_have_text(total)
    assert overflow(page) <= 0


def test_synthetic_shoppers_buy_suggestions_and_their_results_say_what_they_are(page, demo):
    eventually(lambda: demo.results()["totals"]["attributed_revenue"])
    page.goto(demo.console)
    link(page, "Results").click()
    expect(page.get_by_text(SYNTHETIC)).to_be_visible()


def test_the_storefront_gives_no_token_away_and_takes_only_its_own_orders(demo):
    with httpx.Client(base_url=demo.storefront, trust_env=False) as http:
        answers = [http.get(path) for path in ("/", "/shop.js", "/shop.json")]
        answers += [http.get(f"/pictures/{it['item']}.svg") for it in answers[2].json()["products"]]
        answers.append(http.post("/checkout", json=ORDER))
        assert all(answer.is_success for answer in answers)
        refused = [
            http.post("/checkout", json=ORDER, headers={"Content-Type": "text/plain"}),
            http.post("/checkout", json=ORDER | {"quantities": {"gold": 1}}),
            http.post("/checkout", json=ORDER | {"quantities": {"tea": -1}}),
            http.post("/checkout", json=ORDER | {"cart_id": "c" * 1_000}),
            http.get("/pictures/gold.svg"),
        ]
    assert [answer.status_code for answer in refused] == [415, 422, 422, 422, 404]
    said = "".join(f"{answer.headers}{answer.text}" for answer in answers + refused)
    assert not [token for token in demo.tokens if token in said]
