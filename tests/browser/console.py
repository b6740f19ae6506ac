"""A small shop on the real service, and the console as its user finds things in it."""

import uuid
from contextlib import contextmanager

from playwright.sync_api import expect

from boughtwith.service.settings import Settings
from tests.service.running import running

VIEWS = {
    "overview": "Overview",
    "cart": "Try a cart",
    "controls": "Controls",
    "review": "Review",
    "rules": "Rules",
    "results": "Results",
    "changes": "Changes",
    "uploads": "Uploads",
    "versions": "Versions",
    "rejected": "Rejected events",
}
NAMES = {"tea": "Earl Grey", "cup": "Teacup", "pot": "Teapot", "jam": "Plum jam", "rye": "Rye loaf"}
# 200 baskets. Of the 40 with tea, 36 hold a cup, and no other does: 90%, against 18% of all.
BASKETS = (
    [["tea", "cup", "pot"]] * 20
    + [["tea", "cup"]] * 16
    + [["tea"]] * 4
    + [["pot"]] * 10
    + [["rye", "jam"]] * 50
    + [["rye"]] * 80
    + [["nail", "screw", "bolt", "hook"]] * 20
)
MERCHANDISERS = "ana:ana-token,ben:ben-token"
FAR_FUTURE = "2099-01-01T00:00:00Z"


@contextmanager
def shop(redis_url, baskets=BASKETS, names=NAMES, **changes):
    settings = Settings(redis_url=redis_url, namespace=f"test-{uuid.uuid4().hex}")
    with running(settings, merchandiser_token=MERCHANDISERS, **changes) as service:
        service.sell(baskets)
        service.admin("POST", "catalog", json=[{"item": i, "name": n} for i, n in names.items()])
        service.remine()
        yield service


def address(service, fragment=""):
    return f"{service.http.base_url.join('/console')}{fragment and '#'}{fragment}"


def visit(page, service, fragment="overview", user="admin"):
    page.goto(address(service, f"token={user}-token"))
    expect(page.get_by_text(f"Signed in as {user}")).to_be_visible()
    go(page, service, fragment)


def go(page, service, fragment):
    page.goto(address(service, fragment))
    if title := VIEWS.get(fragment.partition("?")[0]):
        expect(heading(page)).to_have_text(title)


def loaded(page):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def heading(page):
    return page.get_by_role("heading", level=1)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def toast(page):
    return page.locator("#toasts")


def suggested(page):
    return region(page, "Suggestions").get_by_role("listitem").get_by_role("heading")


def rows(page):
    return page.locator("tbody tr")


def choose(page, label, typed, name):
    page.get_by_role("combobox", name=label).fill(typed)
    page.get_by_role("option", name=name).click()


def upload(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("File", exact=True).set_input_files(file)


def orders_file(baskets=BASKETS, day="2026-03-25"):
    lines = [f"o{n},{item},{day}" for n, basket in enumerate(baskets) for item in basket]
    return "\n".join(["order_id,sku,date", *lines])


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")
