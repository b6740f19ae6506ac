"""Answers that a page can draw: their details, batches, caching, hold-outs and the export."""

import csv
import io
import json

import polars as pl
import pytest
from typer.testing import CliRunner

from boughtwith.service.api.schemas.carts import Answer
from boughtwith.service.cli import make_app
from boughtwith.service.domain import limits
from boughtwith.service.importing import answers
from tests.service.running import ADMIN, INGEST, running
from tests.waiting import eventually

PATH, BATCH, ORIGIN = "/v1/recommendations", "/v1/recommendations/batch", "https://shop.example"
TEA = {"item": "tea", "name": "=1+1", "price": 3.5, "currency": "EUR", "url": "/tea"}
CATALOG = [
    TEA | {"currency": "eur", "margin": 1.2345, "pins": ["jam"]},
    {"item": "blue", "name": "Blue cup", "parent": "cup", "price": 9, "available": False},
    {"item": "red", "name": "Red cup", "parent": "cup", "price": 8, "image": "//x.example/r.jpg"},
    {"item": "draft", "name": "Secret", "hidden": True},
]


@pytest.fixture
def shop(settings):
    with running(settings, cors_origins=ORIGIN, holdout=0.5) as service:
        service.admin("POST", "catalog", json=CATALOG)
        service.sell([["tea", "blue"]] * 30 + [["tea", "a,b"]] * 20 + [["soap"]] * 90)
        service.remine()
        eventually(lambda: service.suggested("tea")[:1] == ["jam"])
        yield service


def test_an_answer_has_what_a_card_needs_and_nothing_private(shop):
    answer = shop.answer("tea", "blue", "draft", "unheard of", "cup", details=True)
    cup = {"item": "cup", "name": "Red cup", "price": 8, "image": "https://x.example/r.jpg"}
    cup["variant"] = "red"
    assert answer["items"] == [TEA, cup]
    Answer.model_validate(answer)
    assert shop.answer("cup")["recommendations"][0].items() >= TEA.items()
    assert any(line.items() >= cup.items() for line in shop.answer("tea")["recommendations"])
    assert "margin" not in json.dumps(shop.answer("cup"))
    assert shop.admin("GET", "catalog/tea")["margin"] == 1.2345

    exact = {"item": "tea", "price": 0.1 + 0.2, "margin": 0}
    assert [shop.admin("POST", "catalog", json=exact)["updated"] for _ in "12"] == [1, 0]
    for bad in ({"url": "java\nscript:a"}, {"image": "data:,"}, {"price": -1}, {"currency": "€"}):
        refusal = shop.admin("POST", "catalog", 422, json={"item": "tea"} | bad)
        assert next(iter(bad)) in refusal["detail"]


def test_a_batch_gives_each_cart_its_own_answer_or_is_refused_whole(shop):
    carts = [{"items": ["tea"], "limit": 2}, {"items": ["new"]}, {"items": ["red"], "details": 1}]
    carts += [{"items": ["tea"], "cart_id": f"c{number}"} for number in range(20)]
    for headers in (ADMIN, {"Origin": ORIGIN}):
        batch = shop.http.post(BATCH, json={"carts": carts}, headers=headers)
        alone = [shop.http.post(PATH, json=cart, headers=headers).json() for cart in carts]
        assert batch.json() == {"answers": alone}
    assert batch.headers["Access-Control-Allow-Origin"] == ORIGIN

    largest = [{"items": [], "limit": limits.SUGGESTIONS}]
    for body, status, cause in [
        ({"carts": []}, 200, '{"answers":[]}'),
        ({"carts": carts[:1] * limits.BATCH_CARTS}, 200, "jam"),
        ({"carts": carts[:1] * (limits.BATCH_CARTS + 1)}, 413, "may have 100 carts"),
        ({"carts": largest * 11}, 413, "add up"),
        ({"carts": [carts[0], {"items": [], "limt": 1}]}, 422, "carts[1].limt"),
        (carts, 422, "should be"),
    ]:
        response = shop.http.post(BATCH, json=body)
        assert (response.status_code, cause in response.text) == (status, True)
    assert shop.http.get(BATCH).status_code == 405


def test_a_held_out_cart_gets_nothing_at_all_each_time(shop):
    def held_out():
        asked = {n: shop.answer("tea", cart_id=f"c{n}", fallback="popular") for n in range(40)}
        assert all(
            (one["reason"] == "held_out") == (not one["recommendations"]) for one in asked.values()
        )
        return [number for number, one in asked.items() if one["reason"]]

    assert 5 < len(first := held_out()) < 35
    assert held_out() == first
    assert shop.answer("tea", cart_id="") == shop.answer("tea")


def test_only_an_answer_that_is_the_same_for_everyone_may_be_cached(shop):
    def get(query="", **headers):
        return shop.http.get(f"{PATH}?item=tea{query}", headers=headers)

    first = get().headers
    assert first["Cache-Control"] == "public, max-age=10"
    assert first["Vary"] == "Authorization, Origin"
    known = {"If-None-Match": f'"other", W/{first["ETag"]}'}
    again = get(**known)
    assert (again.status_code, again.content, again.headers["ETag"]) == (304, b"", first["ETag"])
    for private in (
        get("&cart_id=c", **known),
        get("&customer_id=ada", **known),
        get(**known, **ADMIN),
        get(**known, **INGEST),
    ):
        assert (private.status_code, private.headers["Cache-Control"]) == (200, "no-store")
        assert "ETag" not in private.headers

    shop.admin("POST", "catalog", json={"item": "red", "available": False})
    eventually(lambda: get(**known).status_code == 200)
    assert "cup" not in get().text


def test_a_misspelt_parameter_is_refused_but_not_a_trackers(shop):
    added = "term callback utm_source utm_term fbclid gclid msclkid _ _ga mc_cid ref v t site time"
    query = "item=tea&" + "&".join(f"{name}=1" for name in added.split())
    assert shop.http.get(f"{PATH}?{query}").json() == shop.answer("tea", headers={})
    for wrong, right in {
        **dict.fromkeys(["items", "itme", "item[]", "item_ids"], "item"),
        **{"limt": "limit", "cartId": "cart_id", "category": "categories", "minlift": "min_lift"},
    }.items():
        response = shop.http.get(f"{PATH}?utm_id=1&fbclid=2&v=3&{wrong}=1")
        assert (response.status_code, response.json()["detail"]) == (
            422,
            f"{wrong}: there is no such option. Did you mean {right}?",
        )


def command(service, *arguments):
    variables = {"BOUGHTWITH_URL": str(service.http.base_url)}
    variables["BOUGHTWITH_ADMIN_TOKEN"] = "admin-token"
    return CliRunner().invoke(make_app(arguments[0]), list(map(str, arguments)), env=variables)


def test_the_export_is_what_is_served_in_every_format(shop, tmp_path, monkeypatch):
    def export(*options):
        result = command(shop, "export", *options)
        assert result.exit_code == 0, result.exception
        return result.stdout

    monkeypatch.setattr(answers, "_BATCH_BYTES", 1)
    lines = [json.loads(line) for line in export("--format", "jsonl").splitlines()]
    assert sorted(line["item"] for line in lines) == ["a,b", "cup", "draft", "soap", "tea"]
    assert all(line.items() >= shop.answer(line["item"]).items() for line in lines)
    assert len(export("--format", "jsonl", "--variants").splitlines()) == len(lines) + 2

    served = [
        (line["item"], rank, one["item"], one.get("price"), one["lift"])
        for line in lines
        for rank, one in enumerate(line["recommendations"], 1)
    ]
    export("--output", tmp_path / "all.parquet")
    text = export()
    for table in (pl.read_parquet(tmp_path / "all.parquet"), pl.read_csv(text.encode())):
        assert table.select("product", "rank", "item", "price", "lift").rows() == served
    assert text.count("=1+1") == text.count('"\'=1+1"') > 0
    assert "1.2345" not in text

    cells = dict(csv.reader(io.StringIO(export("--cross-sells"))))
    assert cells["tea"] == ",".join(shop.suggested("tea")).replace("a,b", "a\\,b")
    assert cells["soap"] == ""
    assert shop.http.get("/v1/admin/export", headers=INGEST).status_code == 403


def test_an_export_without_rules_leaves_the_last_file_alone(service, tmp_path):
    (path := tmp_path / "old.csv").write_text("old")
    assert "There are no rules yet" in str(command(service, "export", "-o", path).exception)
    assert path.read_text() == "old"


def test_a_product_export_is_sent_in_the_given_currency_and_counted_by_product(service, tmp_path):
    rows = "Handle,Title,Option1 Value,Price\ncup,Cup,Red,2\ncup,,Blue,3\ntea,Tea,Default Title,4"
    (path := tmp_path / "products.csv").write_text(rows)
    sent = command(service, "catalog", path, "--currency", "chf")
    assert sent.stdout.startswith("Sent 2 products and 3 variants")
    blue = service.admin("GET", "catalog/Cup - Blue")
    assert (blue["price"], blue["currency"]) == (3, "CHF")
