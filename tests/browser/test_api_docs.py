from playwright.sync_api import expect

from tests.service.running import running


def test_the_docs_page_makes_a_call_with_nothing_from_other_hosts(page, settings):
    with running(settings) as service:
        service.sell([["tea", "cup", "saucer"]] * 10 + [["soap"]] * 10)
        service.remine()
        page.goto(str(service.http.base_url.join("/docs")))
        page.get_by_role("button", name="POST /v1/recommendations Recommend", exact=True).click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"saucer"')
        page.close()
