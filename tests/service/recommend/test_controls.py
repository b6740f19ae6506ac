"""The controls, a product's page and the review list, through the API."""

import json
import time
from unittest.mock import Mock

import pytest

from boughtwith.service.domain import limits
from boughtwith.service.recommend import variants
from tests.service.recommend.test_merchandising import SHOP, cause, update
from tests.service.running import ADMIN, running
from tests.waiting import eventually


@pytest.fixture
def shop(service):
    service.sell(SHOP)
    service.remine()
    return service


def page(service, item, **options):
    return service.admin("GET", "product", params={"item": item, **options})


def test_hiding_and_ignoring_end_by_themselves(settings):
    with running(settings, remine_interval=0.1) as service:
        service.sell(SHOP)
        service.remine()
        dates = {"until": time.time() + 4}
        update(service, {"item": "a", "hidden": dates}, {"item": "x", "ignored": dates})
        assert "a" not in service.suggested("t")
        eventually(lambda: service.status()["baskets"] == len(SHOP) - 40)
        eventually(lambda: "a" in service.suggested("t"))
        eventually(lambda: service.status()["baskets"] == len(SHOP))


def test_dates_are_read_back_and_bad_ones_are_refused(shop):
    update(shop, {"item": "a", "hidden": {"from": "2020-01-01", "until": "2099-12-24"}})
    dates = {"from": "2020-01-01T00:00:00Z", "until": "2099-12-25T00:00:00Z"}
    entry, shown = shop.admin("GET", "catalog/a"), page(shop, "a")
    assert shown["hidden_dates"] == dates
    assert shown["state"]["detail"] == "It is hidden until 24 December 2099."
    assert shop.admin("POST", "catalog", json=entry)["updated"] == 0
    for fields, named in [
        ({"hidden": {"from": "2027-02-01", "until": "2027-01-01"}}, "hidden: "),
        ({"ignored": {"to": "2027-01-01"}}, "which are from, until"),
        ({"boost": 0}, "boost: "),
        ({"margin_boost": 1}, "is not one of the fields"),
    ]:
        assert named in shop.admin("POST", "catalog", 422, json={"item": "a", **fields})["detail"]


def test_answers_batches_exports_and_explanations_agree(shop):
    update(
        shop,
        {"item": "t", "category": "tea"},
        {"item": "a", "category": "tea"},
        {"item": "b", "never_with": ["t"]},
        {"item": "d", "category": "cups", "margin": 7.25},
    )
    given = {"exclude_cart_categories": True, "margin_boost": 0.5, "category_boosts": {"cups": 10}}
    shop.admin("POST", "controls", json=given)
    assert shop.admin("GET", "controls").items() >= given.items()
    answer, cart = shop.answer("t", limit=1), {"items": ["t"], "limit": 1}
    assert [line["item"] for line in answer["recommendations"]] == ["d"]
    batch = shop.http.post("/v1/recommendations/batch", json={"carts": [cart]}, headers=ADMIN)
    assert batch.json()["answers"] == [answer] == [page(shop, "t", limit=1)["answer"]]
    export = shop.http.get("/v1/admin/export?limit=1", headers=ADMIN).text
    assert {"item": "t", **answer} in map(json.loads, export.splitlines())
    assert "7.25" not in export
    causes = [cause(shop, item, "t", limit=1) for item in "abcd"]
    assert causes == ["cart_category", "never_with", "outranked", "suggested"]
    assert "a" in shop.suggested("t", exclude_cart_categories=False)
    assert shop.admin("GET", "products?q=shop")["total"] == 0

    shop.admin("POST", "controls", json={"category_boosts": {"cups": None}})
    assert page(shop, "t", limit=1)["answer"]["recommendations"][0]["item"] == "c"


def test_a_products_page_says_where_it_is_suggested_and_who_keeps_it_out(shop):
    update(shop, {"item": "x", "pins": ["c"]}, {"item": "c-red", "parent": "c"})
    update(shop, {"item": "y", "never_with": ["c-red"]})
    found = page(shop, "c")
    places = [(it["item"], it["place"], it["source"]) for it in found["suggested_with"]["products"]]
    assert places == [("x", 1, "pin"), ("t", 1, "rule")]
    assert [(it["item"], it["other"]) for it in found["never_with"]] == [("y", "c-red")]
    assert page(shop, "c", limit=2)["suggested_with"]["total"] == 1
    shop.admin("GET", "product?item=nothing", 404)

    update(shop, {"item": "c", "name": "Cup", "hidden": True})
    assert page(shop, "c")["suggested_with"]["total"] == 0
    rules = shop.admin("GET", "rules?item=c")["rules"]
    hidden = {rule["consequent"]["item"]: rule["consequent"]["why_not_shown"] for rule in rules}
    assert hidden == {"c": "hidden", "t": None}
    told = shop.admin("POST", "explain", json={"items": ["t"], "why_not": "c-red"})["why_not"]
    assert told["detail"] == "It is a variant of Cup (c), which is hidden."
    assert told["state"] == page(shop, "c-red")["state"]
    update(shop, told["state"]["remedy"])
    assert cause(shop, "c-red", "t") == "suggested"


def test_likely_variants_are_accepted_or_dismissed(shop):
    names = {"a": "Red mug", "b": "Blue mug", "c": "Small jug", "d": "Large jug", "x": "Postage"}
    update(shop, {"item": "mug", "name": "Tankard"})
    update(shop, *({"item": item, "name": name} for item, name in names.items()))
    review = shop.admin("GET", "review")
    assert [held["item"] for held in review["held_back"]["items"]] == ["x"]
    mugs, jugs = review["variants"]["groups"]
    update(shop, *mugs["accept"], *jugs["dismiss"])
    assert shop.admin("GET", "review")["variants"] == {"total": 0, "groups": []}
    shop.remine()
    assert sorted(shop.suggested("t")) == ["c", "d", "mug-2"]


def test_only_so_many_items_may_name_one_in_never_with(shop, monkeypatch):
    monkeypatch.setattr(limits, "NEVER_WITH_OWNERS", 2)
    pair = [{"item": item, "never_with": ["t"]} for item in "ab"]
    update(shop, *pair)
    update(shop, *pair)
    third, headers = {"item": "c", "never_with": ["t"]}, {"Authorization": "Bearer admin-token"}
    for refused in (
        shop.http.post("/v1/admin/catalog", json=[third], headers=headers),
        shop.http.put("/v1/admin/never-with?item=c&other=t", headers=headers),
    ):
        assert (refused.status_code, "2 items may name t" in refused.text) == (422, True)
    update(shop, third, {"item": "a", "never_with": None})
    assert [one["item"] for one in page(shop, "t")["never_with"]] == ["b", "c"]


def test_the_year_9999_lies_ahead(shop):
    end = {"until": "9999-12-31"}
    update(shop, {"item": "a", "hidden": end, "pins": [{"item": "b", **end}]})
    update(shop, {"item": "b", "ignored": {"from": "9999-12-31"}})
    hidden, later = page(shop, "a"), page(shop, "b")
    assert (hidden["state"]["cause"], later["state"]["cause"]) == ("hidden", "shown")
    assert hidden["pins"][0]["active"]


def test_names_are_compared_again_only_when_one_has_changed(shop, monkeypatch):
    compared = Mock(wraps=variants.likely_variants)
    monkeypatch.setattr(variants, "likely_variants", compared)

    def groups():
        listed = shop.admin("GET", "review")["variants"]["groups"]
        return [[one["item"] for one in group["items"]] for group in listed]

    names = {"a": "Red mug", "b": "Blue mug", "c": "Green mug"}
    update(shop, *({"item": item, "name": name} for item, name in names.items()))
    assert groups() == [["a", "b", "c"]]
    update(shop, {"item": "a", "standalone": True}, {"item": "b", "price": 3})
    assert (groups(), compared.call_count) == ([["b", "c"]], 1)
    update(shop, {"item": "d", "name": "Pink mug"})
    assert groups() == [["b", "c", "d"]]


def test_a_search_ignores_plurals_and_accents(service):
    names = ["Regency teacup", "Café sign", "CAFE mug", "Gift box", "Toy car", "Card", "Knives"]
    service.admin("POST", "catalog", json=[{"item": n, "name": it} for n, it in enumerate(names)])
    found = {"regency teacups": "0", "cafe": "12", "café": "12", "boxes": "3", "cars": "4"}
    for words, items in (found | {"knife": "6", "c++s": ""}).items():
        products = service.admin("GET", "products", params={"q": words})["products"]
        assert [product["item"] for product in products] == list(items), words


def test_a_shop_wide_control_or_dates_are_undone_alone(shop):
    shop.admin("POST", "controls", json={"category_boosts": {"cups": 2}, "margin_boost": 1})
    shop.admin("POST", "controls", json={"category_boosts": {"pots": 3}})
    shop.admin("POST", "catalog", json={"item": "a", "hidden": {"until": "2099-01-01"}})
    shop.admin("POST", "catalog", json={"item": "a", "hidden": {"from": "2098-01-01"}})
    redated, _, _, boosted, *_ = shop.admin("GET", "changes")["changes"]
    for made in (boosted, redated):
        shop.admin("POST", f"changes/{made['id']}/undo")
    controls = shop.admin("GET", "controls")
    assert (controls["category_boosts"], controls["margin_boost"]) == ({"pots": 3}, 0)
    assert page(shop, "a")["hidden_dates"] == {"from": None, "until": "2099-01-02T00:00:00Z"}
