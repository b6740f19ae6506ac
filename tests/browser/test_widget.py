"""<bought-with> on a shop's own origin."""

import gzip
import hmac

import pytest
from playwright.sync_api import expect

from tests.browser.console import button, link, overflow, region
from tests.browser.widget import SECRET, TEA_BRINGS, names, static_site

CALL = "**/v1/recommendations"
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script> $& {count}"


def listen(page):
    page.evaluate(
        "added = [], addEventListener('bought-with:add', e => added.push(e.detail.items))"
    )


def reply(route, *recommendations):
    answer = {"recommendations": recommendations, "reason": None}
    route.fulfill(json=answer, headers={"Access-Control-Allow-Origin": "*"})


def giving_up(page):
    return page.expect_console_message(lambda message: "stays hidden" in message.text)


def test_the_script_is_small_and_may_be_cached(site):
    response = site.service.http.get("/widget.js")
    assert len(gzip.compress(response.content)) < 10_000
    assert response.headers["Content-Encoding"] == "gzip"
    assert "max-age=3600" in response.headers["Cache-Control"]
    again = site.service.http.get("/widget.js", headers={"If-None-Match": response.headers["ETag"]})
    assert (again.status_code, again.content) == (304, b"")
    plain = site.service.http.get("/widget.js", headers={"Accept-Encoding": "identity"})
    assert "Content-Encoding" not in plain.headers
    assert plain.text == response.text


def test_as_a_module_it_calls_its_own_service_and_not_that_of_another_widget(page, site):
    (site.folder / "reviews-widget.js").write_text("")
    other = '<script src="reviews-widget.js"></script>'
    ours = f'<script type="module" src="{site.api}/widget.js"></script>'
    page.goto(site.publish(f'<bought-with items="tea"></bought-with>{other}{ours}'))
    expect(names(page.locator("bought-with"))).to_have_text(TEA_BRINGS)


def test_cards_take_one_call_and_name_the_variant_to_add(page, site):
    calls = []
    page.on("request", lambda call: "/v1/" in call.url and calls.append(call.post_data_json))
    widget = site.open(page, 'items="tea, unknown" cart-id="c1" limit="3"')
    expect(names(region(page, "Frequently bought together"))).to_have_text(TEA_BRINGS)
    expect(link(widget, "Teacup")).to_have_attribute("href", f"{site.origin}/products/cup")
    expect(widget.locator("img")).to_have_attribute("src", f"{site.origin}/cup.svg")
    listen(page)
    button(widget, "Add: Cosy").click()
    assert page.evaluate("added") == [["cosy-red"]]
    expect(widget.get_by_role("status")).to_have_text("Adding Cosy to the cart")
    assert calls == [{"items": ["tea", "unknown"], "cart_id": "c1", "limit": 3}]
    assert page.context.storage_state(indexed_db=True) == {"cookies": [], "origins": []}
    assert page.evaluate("sessionStorage.length") == 0


def test_ids_may_hold_commas(page, site):
    expect(names(site.open(page, """items='["nuts, salted"]'"""))).to_have_text(["beer"])


def test_items_may_be_set_before_the_script_has_loaded(page, site):
    early = '<bought-with id="w"></bought-with><script>w.items = ["nuts, salted"]</script>'
    page.goto(site.publish(f'{early}<script src="{site.api}/widget.js"></script>'))
    expect(names(page)).to_have_text(["beer"])


def test_a_bundle_adds_up_what_is_ticked_but_never_two_currencies(page, site):
    widget = site.open(page, 'items="tea" layout="bundle" limit="3" lang="en"')
    expect(names(widget)).to_have_text(["Earl Grey", *TEA_BRINGS])
    total = widget.locator("[part=total]")
    expect(total).to_have_text("")
    listen(page)
    button(widget, "Add all to cart").click()
    widget.get_by_role("checkbox", name="Cosy").uncheck()
    expect(total).to_have_text("Total €1,207.30")
    widget.get_by_role("checkbox", name="Teapot").press("Space")
    expect(total).to_have_text("Total €7.30")
    button(widget, "Add 2 to cart").click()
    assert page.evaluate("added") == [["tea", "cup", "pot", "cosy-red"], ["tea", "cup"]]
    for name in ("Earl Grey", "Teacup"):
        widget.get_by_role("checkbox", name=name).uncheck()
    expect(widget.get_by_role("button")).to_be_disabled()


def test_a_bundle_with_an_unpriced_product_has_no_total(page, site):
    page.route(CALL, lambda route: reply(route, {"item": "a", "price": 1}, {"item": "b"}))
    widget = site.open(page, 'items="tea" layout="bundle"')
    expect(names(widget)).to_have_text(["a", "b"])
    expect(widget.locator("[part=total]")).to_have_text("")


def test_it_speaks_the_pages_language_and_takes_its_look(page, site):
    style = """<html lang="de"><style>
        body { font-family: monospace; color: rgb(1, 2, 3); --bought-with-accent: rgb(4, 5, 6) }
        bought-with { --line: rgb(9, 9, 9); --bought-with-border: var(--line) }
        bought-with::part(price) { color: rgb(7, 8, 9) }</style>"""
    labels = 'heading="Dazu passt" label-add="Kaufen"'
    widget = site.open(page, f'items="rye" currency="EUR" {labels}', style)
    add = button(region(page, "Dazu passt"), "Kaufen: Plum jam")
    expect(add).to_have_css("font-family", "monospace")
    expect(add).to_have_css("background-color", "rgb(4, 5, 6)")
    expect(widget.get_by_role("listitem")).to_have_css("border-top-color", "rgb(9, 9, 9)")
    expect(names(widget)).to_have_css("color", "rgb(1, 2, 3)")
    expect(widget.get_by_text("2,00 €")).to_have_css("color", "rgb(7, 8, 9)")


def test_focus_survives_a_change_of_cart(page, site):
    widget = site.open(page, 'items="tea"')
    expect(names(widget)).to_have_text(TEA_BRINGS)
    widget.evaluate(
        "w => w.addEventListener('bought-with:add', e => w.items = [...w.items, ...e.detail.items])"
    )
    for _ in range(4):
        page.keyboard.press("Tab")
    expect(button(widget, "Add: Teapot")).to_be_focused()
    widget.evaluate("w => w.setAttribute('exclude', 'cup')")
    expect(names(widget)).to_have_text(["Teapot", "Cosy"])
    expect(button(widget, "Add: Teapot")).to_be_focused()
    page.keyboard.press("Enter")
    expect(button(widget, "Add: Cosy")).to_be_focused()


@pytest.mark.parametrize("layout", ["row", "bundle"])
def test_it_fits_a_phone(page, site, layout):
    page.set_viewport_size({"width": 320, "height": 600})
    page.route(CALL, lambda route: reply(route, *({"item": c * 200, "price": 1} for c in "abcd")))
    widget = site.open(page, f'items="tea" layout="{layout}"')
    expect(names(widget)).to_have_count(4)
    widget.get_by_role("button").last.click()
    assert overflow(page) <= 0
    assert widget.get_by_role("button").last.bounding_box()["height"] >= 44


def test_a_late_answer_for_an_earlier_cart_is_not_shown(page, site):
    # This fetch can't be aborted, and answers when it is told to.
    held = """<script>held = []; fetch = () => new Promise(give => held.push(item =>
        give({ ok: true, json: async () => ({ recommendations: [{ item }] }) })))</script>"""
    widget = site.open(page, 'items="tea"', held)
    widget.evaluate("w => w.items = ['rye']")
    page.evaluate("held[1]('new')")
    expect(names(widget)).to_have_text(["new"])
    page.evaluate("held[0]('old'), new Promise(done => setTimeout(done))")
    assert names(widget).all_inner_texts() == ["new"]


@pytest.mark.parametrize("items", ["", "unknown"])
def test_it_takes_no_room_when_there_is_nothing_to_show(page, site, items):
    widget = site.open(page, 'items="tea" style="display: block; padding: 9px"')
    expect(widget).to_be_visible()
    widget.evaluate("(w, items) => w.setAttribute('items', items)", items)
    expect(widget).to_be_hidden()


def test_it_hides_when_the_service_goes_away_and_returns_with_it(page, site):
    widget = site.open(page, 'items="tea"')
    expect(widget).to_be_visible()
    page.route(CALL, lambda route: route.abort(), times=1)
    with giving_up(page):
        widget.evaluate("w => w.refresh()")
    expect(widget).to_be_hidden()
    widget.evaluate("w => w.refresh()")
    expect(names(widget)).to_have_text(TEA_BRINGS)


def test_it_gives_up_on_a_slow_service(page, site):
    waiting = []
    page.route(CALL, lambda route: waiting.append(route))
    with giving_up(page) as warning:
        widget = site.open(page, 'items="tea" timeout="50"')
    assert "in time" in warning.value.text
    expect(widget).to_be_hidden()
    for route in waiting:
        route.abort()


def test_an_origin_that_is_not_allowed_is_told_what_to_set(page, site):
    address = site.publish(f'<script src="{site.api}/widget.js"></script><bought-with items="tea">')
    with static_site(site.folder) as other, giving_up(page) as warning:
        page.goto(address.replace(site.origin, other))
    assert f"BOUGHTWITH_CORS_ORIGINS={other}" in warning.value.text


def test_a_customer_needs_the_right_signature(page, site):
    with giving_up(page) as warning:
        widget = site.open(page, 'items="tea" customer-id="7" customer-signature="wrong"')
    assert "403" in warning.value.text
    expect(widget).to_be_hidden()
    signature = hmac.new(SECRET.encode(), b"7", "sha256").hexdigest()
    widget.evaluate("(w, it) => w.setAttribute('customer-signature', it)", signature)
    expect(names(widget)).to_have_text(TEA_BRINGS)


def test_it_finds_a_service_behind_a_prefix(page, site):
    def proxy(route):
        url = route.request.url.replace(f"{site.origin}/a/b", site.api)
        route.fulfill(response=route.fetch(url=url))

    page.route("**/a/b/**", proxy)
    expect(names(site.open(page, 'items="tea"', api="/a/b"))).to_have_text(TEA_BRINGS)


def test_it_works_under_a_strict_policy(page, site):
    policy = (
        f"default-src 'none'; script-src {site.api}; connect-src {site.api}; img-src 'self'; "
        "require-trusted-types-for 'script'"
    )
    meta = f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
    widget = site.open(page, 'items="tea"', meta)
    expect(names(widget)).to_have_text(TEA_BRINGS)
    expect(widget.get_by_role("list")).to_have_css("display", "flex")


def test_markup_in_the_catalogue_stays_text(page, site):
    site.service.admin("POST", "catalog", json=[{"item": "nuts, salted", "name": MARKUP}])
    site.service.remine()
    widget = site.open(page, 'items="beer"')
    expect(names(widget)).to_have_text([MARKUP])
    widget.get_by_role("button").click()
    expect(widget.get_by_role("status")).to_have_text(f"Adding {MARKUP} to the cart")
    expect(widget.locator("img, script")).to_have_count(0)


@pytest.mark.parametrize("layout", ["row", "bundle"])
def test_what_the_server_should_have_refused_is_harmless_too(page, site, layout):
    links = ["javascript:alert(1)", " JaVa\tScript:alert(1)", "data:text/html,x", "http://["]
    products = [
        {"item": f'"><b id={n}>', "url": it, "image": it, "price": 1, "currency": MARKUP}
        for n, it in enumerate(links)
    ]
    page.route(CALL, lambda route: reply(route, *products))
    widget = site.open(page, f'items="tea" layout="{layout}"')
    expect(names(widget)).to_have_text([product["item"] for product in products])
    expect(widget.locator("a, img, script, b[id]")).to_have_count(0)
