"""From an empty shop to suggestions, with files and no terminal."""

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.console import (
    NAMES,
    button,
    go,
    link,
    orders_file,
    region,
    rows,
    shop,
    toast,
    upload,
    visit,
)
from tests.service.running import running
from tests.waiting import eventually


def products_file(items):
    return "\n".join(["sku,name,price", *(f"{item},{NAMES[item]},2.50" for item in items)])


def test_an_empty_shop_is_led_to_upload_its_orders_and_can_take_them_back(page, settings):
    with running(settings) as service:
        visit(page, service)
        link(page, "Upload orders").click()
        upload(page, "empty.csv", "\n")
        expect(page.get_by_role("alert")).to_contain_text("empty.csv could not be read")

        upload(page, "odd.csv", "order_id,sku,style\n1,tea,green\n1,cup,blue\n")
        page.get_by_text("If the file is read wrongly").click()
        page.get_by_label("Item column").fill("colour")
        page.keyboard.press("Tab")
        expect(region(page, "Upload orders")).to_contain_text("colour")
        page.get_by_label("Item column").fill("")
        page.keyboard.press("Tab")

        upload(page, "orders.csv", orders_file(day="03/04/2026"))
        stop = page.get_by_role("status").filter(has_text="needs your choice")
        expect(stop.get_by_role("button")).to_have_count(2)
        assert_accessible(page)
        stop.get_by_role("button", name="dmy").click()
        expect(region(page, "Upload orders")).to_contain_text("200 new")
        assert_accessible(page)
        assert service.admin("GET", "imports") == []

        button(page, "Import").dblclick()
        expect(link(page, "See what is suggested")).to_be_visible()
        expect(rows(page)).to_contain_text(["200 ordersImported"])
        expect(rows(page)).to_have_count(1)
        assert service.status()["window"]["newest_basket"].startswith("2026-04-03")
        eventually(lambda: service.suggested("tea") == ["cup", "pot"])

        button(page, "Undo orders.csv").click()
        assert_accessible(page)
        button(page, "Undo the import").click()
        expect(rows(page)).to_contain_text(["Undone"])
        service.remine()
        assert service.suggested("tea") == []


def test_a_shop_that_was_emptied_says_when_orders_have_arrived(page, settings):
    with running(settings) as service:
        service.sell([["tea", "cup"]])
        service.remine()
        service.send({"type": "order_cancelled", "order_id": "o0"})
        service.remine()
        visit(page, service)
        expect(link(page, "Upload orders")).to_be_visible()
        service.sell([["tea", "cup"]], prefix="new")
        expect(page.get_by_text("Orders have arrived")).to_be_visible()
        expect(link(page, "Upload orders")).to_have_count(0)


def test_a_merchandiser_uploads_products_with_a_full_sync_and_undoes_it(page, redis_url):
    with shop(redis_url) as service:
        visit(page, service, "uploads", user="ana")
        page.get_by_label("Currency").fill("EUR")
        page.route("**/uploads/products?*", lambda route: route.fulfill(status=429), times=1)
        upload(page, "products.csv", products_file(NAMES.keys() - {"pot"}))
        expect(button(page, "Import")).to_be_visible()
        with page.expect_response(lambda response: "sync=true" in response.url):
            page.get_by_label("Full sync").check()
        button(page, "Import").click()
        expect(toast(page)).to_contain_text("products.csv is imported")
        eventually(lambda: service.suggested("tea") == ["cup"])
        assert service.admin("GET", "catalog/cup")["currency"] == "EUR"

        go(page, service, "changes")
        expect(rows(page).first).to_contain_text("products.csv")
        expect(rows(page).first).to_contain_text("ana")
        rows(page).first.get_by_role("button").click()
        button(page, "Undo the import").click()
        expect(rows(page).filter(has_text="Undone")).to_have_count(1)
        eventually(lambda: service.suggested("tea") == ["cup", "pot"])
