"""The pages as production serves them: on Kafka, behind nginx, under a path prefix."""

import pytest
from playwright.sync_api import expect

from tests.browser.console import (
    FAR_FUTURE,
    MERCHANDISERS,
    VIEWS,
    button,
    heading,
    link,
    loaded,
    orders_file,
    region,
    rows,
    suggested,
    upload,
)
from tests.browser.widget import Site, names, static_site
from tests.servers.nginx import NginxServer
from tests.service.running import running
from tests.waiting import eventually


@pytest.fixture
def site(kafka_settings, tmp_path):
    with (
        static_site(tmp_path) as origin,
        running(kafka_settings, cors_origins=origin, merchandiser_token=MERCHANDISERS) as service,
    ):
        yield Site(tmp_path, origin, service)


@pytest.fixture
def root(site, tmp_path):
    with NginxServer(tmp_path / "nginx", site.api, "/shop/suggestions") as proxy:
        yield proxy.url


def test_the_console_the_widget_and_the_docs_work(page, site, root):
    service, missing = site.service, []
    page.on("response", lambda answer: answer.status == 404 and missing.append(answer.url))
    page.goto(f"{root}/console#token=admin-token")
    link(page, "Upload orders").click()
    upload(page, "orders.csv", orders_file())
    button(page, "Import").click()
    expect(link(page, "See what is suggested")).to_be_visible()

    page.goto(f"{root}/console#cart?item=tea")
    button(page, "Hide cup").click()
    expect(suggested(page)).to_have_text(["pot"])
    eventually(lambda: service.suggested("tea") == ["pot"])
    service.send({"type": "item_added", "cart_id": "fast", "item": "tea", "time": FAR_FUTURE})
    for title in VIEWS.values():
        link(page.get_by_role("navigation", name="Views"), title).click()
        expect(heading(page)).to_have_text(title)
        loaded(page)
        expect(page.get_by_text("could not be loaded")).to_have_count(0)
    link(page, "Rejected events").click()
    expect(rows(page)).to_contain_text(["fast"])
    link(page, "Overview").click()
    expect(region(page, "Consumer lag").locator(".value")).to_have_text("0")
    expect(region(page, "Baskets in the window").locator(".value")).to_have_text("200")

    link(page, "API reference").click()
    page.get_by_role("button", name="POST /v1/recommendations Recommend", exact=True).click()
    button(page, "Try it out").click()
    button(page, "Execute").click()
    expect(page.locator(".request-url")).to_contain_text(f"{root}/v1/recommendations")
    expect(page.locator(".live-responses-table")).to_contain_text('"recommendations"')

    expect(names(site.open(page, 'items="tea"', api=root))).to_have_text(["pot"])
    assert not missing
    page.close()
