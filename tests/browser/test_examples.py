"""The files in examples/. The platforms' scripts run against imitations of their cart calls."""

import re
from pathlib import Path
from urllib.parse import parse_qs

from playwright.sync_api import expect

from tests.browser.console import button
from tests.browser.widget import TEA_BRINGS, names

EXAMPLES = Path(__file__).parents[2] / "examples"
SHOPIFY_VARIANTS = {
    "tea": [{"id": 1, "sku": "tea"}],
    "cup": [{"id": 2, "sku": "cup"}],
    "pot": [{"id": 3, "sku": "", "name": "pot"}],
    "cosy": [{"id": 4, "sku": "cosy-blue"}, {"id": 5, "sku": "cosy-red"}],
}


def asking(page):
    return page.expect_request("**/v1/recommendations")


def test_the_plain_page_adds_a_suggestion_and_asks_again(page, site):
    text = (EXAMPLES / "cart.html").read_text().replace("http://127.0.0.1:8000", site.api)
    page.goto(site.publish(text.replace("spaghetti", "tea")))
    button(page, "Add: Teacup").click()
    expect(page.locator("#cart li")).to_have_text(["tea", "pancetta", "cup"])
    expect(names(page)).to_have_text(TEA_BRINGS[1:])


def open_shopify(page, site, cart, attributes=""):
    def update(route):
        cart.update(route.request.post_data_json, token="stored?key=secret")
        route.fulfill(json=cart)

    def product(route):
        route.fulfill(json={"variants": SHOPIFY_VARIANTS[Path(route.request.url).stem]})

    page.route("**/de/cart.js", lambda route: route.fulfill(json=cart))
    page.route("**/de/cart/update.js", update)
    page.route("**/de/cart/add.js", lambda route: route.fulfill(json={}))
    page.route("**/de/products/*.js", product)
    script = (EXAMPLES / "shopify.liquid").read_text().partition("</div>")[2]
    theme = '<script>Shopify = { routes: { root: "/de/" } }</script>'
    return site.open(page, f'id="bought-with" {attributes}', theme + script)


def test_shopifys_cart_page_follows_the_cart_and_keeps_its_key_secret(page, site):
    cart = {"token": "t1?key=secret", "attributes": {}, "items": [{"sku": "tea"}]}
    with asking(page) as call:
        widget = open_shopify(page, site, cart)
    assert call.value.post_data_json["cart_id"] == "t1"
    expect(names(widget)).to_have_text(TEA_BRINGS)
    page.evaluate(
        "body => fetch('/de/cart/update.js', { method: 'POST', body }).then(it => it.json())",
        '{"items": [{"title": "rye"}]}',
    )
    expect(names(widget)).to_have_text(["Plum jam"])


def test_shopifys_product_page_adds_a_bundle_by_the_variants_numbers(page, site):
    cart = {"token": "fleeting", "attributes": {}, "items": []}
    bundle = 'layout="bundle" limit="3" data-handle="tea" data-variant="1"'
    with asking(page) as call:
        open_shopify(page, site, cart, bundle)
    assert call.value.post_data_json["cart_id"] == "stored"
    with page.expect_request("**/cart/add.js") as adding:
        button(page, "Add all to cart").click()
    assert [line["id"] for line in adding.value.post_data_json["items"]] == [1, 2, 3, 5]
    page.wait_for_url("**/de/cart")


def test_woocommerces_script_asks_with_the_sessions_cart_and_adds_by_sku(page, site):
    added = []

    def cart(route):
        added.extend(parse_qs(route.request.post_data or "").get("add[]", []))
        route.fulfill(json={"id": "w1", "items": ["tea"]})

    page.route("**/wc-ajax", cart)
    site.open(page, 'data-call="/wc-ajax" data-cart-page="/cart"')
    script = re.search(r"<<<'JS'(.*)JS\);", (EXAMPLES / "woocommerce.php").read_text(), re.DOTALL)
    with asking(page) as call:
        page.add_script_tag(content=f"jQuery = () => ({{ on() {{}} }}); {script[1]}")
    assert call.value.post_data_json["cart_id"] == "w1"
    button(page, "Add: Cosy").click()
    page.wait_for_url("**/cart")
    assert added == ["cosy-red"]
