"""Re-mining and rolling back in the console."""

import pytest
from playwright.sync_api import expect

from boughtwith.service import wiring
from boughtwith.service.store.rules.retention import RECENT_VERSIONS
from tests.browser.accessibility import assert_accessible
from tests.browser.console import (
    BASKETS,
    address,
    button,
    link,
    rows,
    shop,
    visit,
)
from tests.service.running import in_thread, running
from tests.waiting import eventually


@pytest.fixture
def service(redis_url):
    with shop(redis_url) as started:
        yield started


def test_a_remine_makes_a_version_and_a_confirmed_rollback_discards_it(page, service):
    first = service.status()["version"]
    service.sell([["tea", "honey"]] * 30, prefix="later")
    visit(page, service, "versions")
    expect(rows(page)).to_have_count(1)
    expect(button(page, "Roll back")).to_be_disabled()
    asked = []
    page.on("request", lambda request: request.method == "POST" and asked.append(request.url))
    button(page, "Re-mine now").dblclick(delay=100)
    expect(page.get_by_text("The re-mine is done")).to_be_visible()
    assert len(asked) == 1
    second = service.status()["version"]
    expect(rows(page)).to_contain_text([f"Live{second}", first])
    eventually(lambda: "honey" in service.suggested("tea"))

    button(page, "Roll back").press("Enter")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(f"{second}, is discarded for good.")
    assert_accessible(page)
    expect(button(dialog, "Cancel")).to_be_focused()
    page.keyboard.press("Escape")
    expect(button(page, "Roll back")).to_be_focused()
    assert service.status()["version"] == second

    button(page, "Roll back").click()
    button(dialog, "Discard and roll back").click()
    expect(page.get_by_text(f"Version {first} is live again")).to_be_visible()
    expect(rows(page)).to_contain_text([f"Live{first}"])
    expect(page.get_by_role("status").filter(has_text="mining is paused")).to_be_visible()
    expect(page.get_by_text("The re-mine is done")).to_have_count(0)
    assert "honey" not in service.suggested("tea")

    button(page, "Re-mine now").click()
    expect(rows(page)).to_have_count(2)
    expect(page.get_by_text("The re-mine is done")).to_be_visible()
    expect(page.get_by_text("is live again")).to_have_count(0)
    button(page, "Re-mine now").click()
    expect(page.get_by_text("There was nothing new to mine")).to_be_visible()
    expect(rows(page)).to_have_count(2)


def test_a_rollback_keeps_its_target_while_a_version_is_published(page, service):
    first = service.status()["version"]
    service.sell([["tea", "honey"]] * 30, prefix="honey")
    service.remine()
    visit(page, service, "versions")
    button(page, "Roll back").click()
    service.sell([["tea", "lemon"]] * 30, prefix="lemon")
    service.remine()
    expect(rows(page)).to_have_count(3)
    expect(page.get_by_role("dialog")).to_contain_text(f"Shoppers get version {first}")
    button(page, "Discard and roll back").click()
    expect(rows(page)).to_have_count(1)
    assert service.status()["version"] == first

    link(page, "Overview").click()
    button(page.get_by_role("status").filter(has_text="Paused"), "Re-mine now").click()
    expect(page.get_by_text("The re-mine is done")).to_be_visible()
    assert not service.status()["paused"]


def test_with_versions_coming_fast_a_remine_is_reported_and_a_lasting_one_offered(page, service):
    first = service.status()["version"]
    service.sell([["tea", "honey"]] * 30, prefix="honey")
    visit(page, service, "versions")
    button(page, "Re-mine now").click()
    expect(page.get_by_text("The re-mine is done")).to_be_visible()
    for number in range(RECENT_VERSIONS + 1):
        service.sell([["tea", "cup"]], prefix=f"next-{number}")
        service.remine()
    status = service.status()
    live, *_ = kept = [run["version"] for run in status["versions"]]
    expect(page.get_by_text(f"Version {live} covers the orders up to")).to_be_visible()
    button(page, "Roll back").click()
    assert kept[-1] == first
    assert status["rollback_offer"] in kept[RECENT_VERSIONS:]
    expect(page.get_by_role("dialog")).to_contain_text(f"get version {status['rollback_offer']}")


def test_any_kept_version_can_be_restored(page, service):
    first = service.status()["version"]
    for partner in ("honey", "lemon"):
        service.sell([["tea", partner]] * 30, prefix=partner)
        live = service.remine()
    visit(page, service, "versions")
    expect(rows(page)).to_have_count(3)
    expect(button(page, f"Restore version {live}")).to_have_count(0)
    button(page, f"Restore version {first}").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(f"Shoppers get version {first}")
    expect(dialog).to_contain_text("That also goes for 1 version in between")
    button(dialog, "Discard and roll back").click()
    expect(page.get_by_text(f"Version {first} is live again")).to_be_visible()
    expect(rows(page)).to_have_count(1)
    assert service.suggested("tea") == ["cup", "pot"]


def test_a_new_service_says_why_it_has_no_rules_and_follows_its_first_remine(page, settings):
    with running(settings, workers=[wiring.consume]) as service:
        visit(page, service, "rejected")
        expect(page.get_by_text("No event has been rejected")).to_be_visible()
        for view in ("cart", "cart?item=tea", "rules", "versions"):
            page.goto(address(service, view))
            link(page, "Go to the overview").click()
            expect(page.get_by_text("No event has arrived yet")).to_be_visible()
        expect(page.get_by_role("heading", name="There are no rules yet")).to_be_visible()
        expect(page.get_by_role("code").filter(has_text="boughtwith import")).to_be_visible()

        service.sell(BASKETS)
        expect(page.get_by_role("alert")).to_contain_text("no re-miner is running")
        page.goto(address(service, "versions"))
        button(page, "Re-mine now").click()
        expect(page.get_by_text("Re-mining: waiting")).to_be_visible()
        page.reload()
        expect(page.get_by_text("It will start when there is one")).to_be_visible()
        with in_thread(wiring.remine, service.settings):
            expect(page.get_by_text("The re-mine is done")).to_be_visible()
        expect(rows(page)).to_contain_text(["200"])


def test_a_remine_that_fails_says_why(page, settings):
    with running(settings, min_count=1, mining_memory_mb=1) as service:
        service.sell([map(str, range(300))])
        visit(page, service, "versions")
        button(page, "Re-mine now").click()
        expect(page.get_by_role("alert")).to_contain_text("The re-mine failed")
        expect(page.get_by_role("alert")).to_contain_text(service.status()["last_error"])
