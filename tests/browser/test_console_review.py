"""The review list: what is held back, and likely variants."""

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.console import NAMES, button, choose, region, shop, visit
from tests.waiting import eventually


def test_one_click_overrules_what_is_held_back_either_way(page, redis_url):
    with shop(redis_url, names=NAMES | {"cup": "Gift wrap"}) as service:
        visit(page, service, "review", user="ana")
        held = region(page, "Held back")
        expect(held).to_contain_text("Its name is that of a charge")
        assert service.suggested("tea") == ["pot"]

        button(held, "Release Gift wrap").click()
        eventually(lambda: service.suggested("tea") == ["cup", "pot"])
        button(page, "Undo").click()
        expect(button(held, "Release Gift wrap")).to_be_visible()
        eventually(lambda: service.admin("GET", "catalog/cup")["is_product"] is None)

        choose(page, "Hold back what is not a product", "pot", "Teapot")
        expect(button(held, "Release Teapot")).to_be_visible()
        eventually(lambda: service.suggested("tea") == [])


def test_likely_variants_are_grouped_or_kept_separate(page, redis_url):
    alike = {"cup": "Red Mug", "pot": "Blue Mug", "nail": "Small Peg", "bolt": "Large Peg"}
    with shop(redis_url, names=NAMES | alike | {"jam": "Green Mug"}) as service:
        visit(page, service, "review", user="ana")
        groups = region(page, "Likely variants").get_by_role("listitem")
        expect(groups).to_contain_text(["Red Mug", "Large Peg"])
        assert_accessible(page)
        button(page, "Keep separate Peg").click()
        expect(groups).to_have_count(1)
        button(page, "Group Mug").click()
        page.get_by_label("Green Mug").uncheck()
        assert_accessible(page)
        button(page, "Group").click()
        expect(groups).to_have_count(0)
        service.remine()
        eventually(lambda: service.suggested("cup") == ["tea"])
        assert service.suggested("rye") == ["jam"]
        assert "bolt" in service.suggested("nail")
