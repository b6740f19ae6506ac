"""Who sees what, finding one's way, the toast, the list of changes, and accessibility."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible, serious_faults
from tests.browser.console import (
    FAR_FUTURE,
    VIEWS,
    address,
    button,
    go,
    heading,
    link,
    loaded,
    rows,
    shop,
    suggested,
    toast,
    visit,
)
from tests.waiting import eventually

PHONE = {"width": 375, "height": 667}
ADMIN_ONLY = ("overview", "versions", "rejected")
IS_UNCOVERED = """control => {
    const { left, top, right, bottom } = control.getBoundingClientRect();
    const isOnTop = (y) => control.contains(document.elementFromPoint((left + right) / 2, y));
    return isOnTop(top + 2) && isOnTop(bottom - 2);
}"""


@pytest.fixture(scope="module")
def service(redis_url):
    """Each test leaves the suggestions as it found them."""
    with shop(redis_url) as started:
        started.send(
            {"type": "checkout", "cart_id": "fast", "order_id": "early", "time": FAR_FUTURE},
            *[{"type": "checkout", "order_id": f"empty-{n}"} for n in range(210)],
        )
        eventually(lambda: started.status()["events"]["rejected"] == 211)
        yield started


def navigation(page):
    return page.get_by_role("navigation", name="Views")


def test_a_merchandiser_sees_their_name_and_only_what_they_may_use(page, service):
    refused = []
    page.on("response", lambda answer: answer.status == 403 and refused.append(answer.url))
    page.goto(address(service, "versions"))
    page.get_by_label("Token").fill("ana-token")
    button(page, "Sign in").click()
    expect(heading(page)).to_have_text("Try a cart")
    expect(page.get_by_text("Signed in as ana")).to_be_visible()
    theirs = [title for name, title in VIEWS.items() if name not in ADMIN_ONLY]
    assert sorted(navigation(page).get_by_role("link").all_inner_texts()) == sorted(theirs)
    for title in theirs:
        link(navigation(page), title).click()
        expect(heading(page)).to_have_text(title)
        loaded(page)
        expect(page.get_by_role("main")).not_to_contain_text(re.compile("mined|catalogue"))
    assert not refused
    go(page, service, "uploads?kind=orders")
    expect(page.get_by_role("heading", name="Upload products")).to_be_visible()


def test_the_cart_is_found_as_it_was_left_but_not_by_the_next_user(page, service):
    visit(page, service, "cart?item=tea", user="ana")
    link(navigation(page), "Rules").click()
    expect(heading(page)).to_have_text("Rules")
    link(navigation(page), "Try a cart").click()
    expect(suggested(page)).to_have_text(["Teacup", "Teapot"])
    button(page, "Sign out").click()
    visit(page, service, "rules", user="ben")
    expect(navigation(page).locator("[href*=tea]")).to_have_count(0)


def test_on_a_phone_every_view_is_at_most_two_taps_away(page, service):
    page.set_viewport_size(PHONE)
    visit(page, service)
    expect(navigation(page).get_by_role("link")).to_have_count(4)
    for title in VIEWS.values():
        button(navigation(page), "More").click()
        expect(link(navigation(page), title)).to_be_in_viewport(ratio=1)
        link(navigation(page), title).click()
        expect(heading(page)).to_have_text(title)
        expect(navigation(page).get_by_role("link")).to_have_count(4)


@pytest.mark.parametrize("size", [PHONE, {"width": 1_280, "height": 500}])
def test_the_toast_keeps_clear_of_controls_and_answers_to_keys(page, service, size):
    page.set_viewport_size(size)
    visit(page, service, "cart?item=tea", user="ana")
    button(page, "Hide Teacup").press("Enter")
    expect(suggested(page)).to_have_text(["Teapot"])
    expect(button(page, "Hide Teapot")).to_be_focused()
    while not button(toast(page), "Undo").evaluate("undo => undo === document.activeElement"):
        assert page.locator(":focus").evaluate(IS_UNCOVERED), page.locator(":focus").inner_html()
        page.keyboard.press("Tab")
    assert_accessible(page)
    button(page, "Hide Teapot").focus()
    page.keyboard.press("Control+z")
    expect(suggested(page)).to_have_text(["Teacup", "Teapot"])
    expect(toast(page)).to_have_text("Undone.")
    page.keyboard.press("Escape")
    expect(toast(page)).to_be_empty()
    expect(button(page, "Hide Teapot")).to_be_focused()


def change(service, user, method, path, **options):
    headers = {"Authorization": f"Bearer {user}-token"}
    response = service.http.request(method, f"/v1/admin/{path}", headers=headers, **options)
    assert response.is_success, response.text
    return int(response.headers["X-Change-Id"])


def test_changes_say_who_did_what_and_each_is_undone_alone(page, other_page, service):
    first = change(service, "ana", "PUT", "pins?item=tea&pin=jam&until=2099-12-24")
    second = change(service, "ben", "PUT", "pins?item=tea&pin=rye")
    visit(page, service, "changes", user="ana")
    visit(other_page, service, "changes?who=ana&item=tea", user="ben")
    expect(rows(page).nth(0)).to_contain_text("Pinned Rye loaf rye to Earl Grey teaben")
    expect(rows(page).nth(1)).to_contain_text(
        "Pinned Plum jam jam to Earl Grey tea until 24 Dec 2099ana"
    )
    button(page, f"Undo change {first}").dblclick()
    expect(rows(page).first).to_contain_text("Unpinned Plum jam jam from Earl Grey teaana")
    expect(toast(page)).to_have_text("Undone.")
    eventually(lambda: service.suggested("tea") == ["rye", "cup", "pot"])
    expect(rows(other_page)).to_have_count(2)
    expect(rows(other_page).last).to_contain_text("Undone")
    link(other_page, "Show all").click()
    button(other_page, f"Undo change {second}").click()
    eventually(lambda: service.suggested("tea") == ["cup", "pot"])


def test_a_change_that_someone_has_overwritten_is_not_undone(page, service):
    first = change(service, "ana", "POST", "catalog", json={"item": "nail", "boost": 2})
    change(service, "ben", "POST", "catalog", json={"item": "nail", "boost": 0.5})
    visit(page, service, "changes", user="ana")
    button(page, f"Undo change {first}").click()
    expect(toast(page)).to_contain_text(re.compile("did not work.*ben"))
    assert service.admin("GET", "catalog/nail")["boost"] == 0.5


def test_every_kind_of_edit_is_put_in_words_and_older_changes_are_reached(page, service):
    edits = {
        "Hid bolt from 1 Jan 2099": {"hidden": {"from": "2099-01-01"}},
        "Stopped hiding bolt": {"hidden": False},
        "Ruled out hook with bolt": {"never_with": ["hook"]},
        "Pinned hook to boltPinned nail to bolt": {"pins": ["hook", "nail"]},
        "Reordered the pins of bolt": {"pins": ["nail", "hook"]},
        "Said that bolt is a product": {"is_product": True},
        "Buried bolt (×0.5)": {"boost": 0.5},
    }
    for fields in edits.values():
        change(service, "ben", "POST", "catalog", json={"item": "bolt", **fields})
    change(service, "ben", "POST", "controls", json={"category_boosts": {"<u>Mugs": 2}})
    for price in range(1, 53):
        change(service, "ben", "POST", "catalog", json={"item": "bolt", "price": price})
    visit(page, service, "changes?who=ben", user="ana")
    expect(rows(page)).to_contain_text(["Boosted the category <u>Mugs (×2)", *reversed(edits)])
    link(page, "Names, prices and stock").click()
    expect(rows(page).first).to_contain_text("Changed the price of bolt from 51 to 52")
    link(page, "Older").click()
    expect(rows(page)).to_have_count(2)


def test_rejected_events_give_dates_both_ids_and_a_remedy_and_all_are_searched(page, service):
    visit(page, service, "rejected")
    expect(rows(page)).to_have_count(200)
    expect(rows(page).filter(has_text="early")).to_have_count(0)
    [letter] = service.admin("GET", "dead-letters?reason=future_time")
    page.get_by_role("searchbox").fill("early")
    expect(rows(page)).to_have_text(
        [re.compile("Dated in the future.*2099.*60 minutes.*fastearly$")]
    )
    expect(rows(page)).to_contain_text([letter["remedy"].replace("`", "")])
    link(page, "Empty checkout").click()
    expect(page.get_by_text("No rejected event matches")).to_be_visible()
    page.get_by_role("searchbox").fill("")
    expect(rows(page)).to_have_count(200)
    link(page, "Dated in the future").click()
    expect(rows(page)).to_have_count(1)


def test_a_notice_leads_to_its_remedy(page, service):
    visit(page, service)
    link(page, "See the rejected events").click()
    expect(heading(page)).to_have_text("Rejected events")


@pytest.mark.parametrize("size", [PHONE, {"width": 1_280, "height": 800}])
def test_no_screen_has_a_serious_accessibility_fault(page, service, size):
    page.set_viewport_size(size)
    page.goto(address(service))
    assert_accessible(page)
    visit(page, service)
    filled = [
        "cart?item=tea&why=jam",
        "rules?item=tea",
        "product?item=tea",
        "uploads?kind=products",
    ]
    for fragment in [*VIEWS, *filled]:
        go(page, service, fragment.replace("rejected", "rejected?search=empty-20"))
        loaded(page)
        assert_accessible(page)
    page.evaluate("document.querySelector('#view').append(document.createElement('button'))")
    assert any(fault.startswith("button-name") for fault in serious_faults(page))
