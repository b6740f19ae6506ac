import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from boughtwith.miner import Baskets, association_rules, frequent_itemsets
from boughtwith.service.domain import limits
from boughtwith.service.settings import Settings
from tests.service.running import running

ODD = "../a/b?c=<i>&d#%2F"
SHOP = [["tea", "cup", "pot"]] * 20 + [["tea", "cup"]] * 10 + [["cup", ODD]] * 4
SHOP += [["teapot"]] * 200 + [["shirt-red", "tie"]] * 15
NAMES = {
    "tea": "Earl Grey",
    "cup": "Große Tasse (tea) .*",
    "pot": "Grey pot",
    "new": "Grey kettle",
    "shirt-red": "Crimson shirt",
    ODD: "<b>Odd</b>",
}


@pytest.fixture(scope="module")
def shop(redis_url):
    settings = Settings(redis_url=redis_url, namespace=f"test-{uuid.uuid4().hex}")
    with running(settings, min_confidence=0.5) as service:
        entries = [{"item": item, "name": name} for item, name in NAMES.items()]
        service.admin("POST", "catalog", json=[*entries, {"item": "shirt-red", "parent": "shirt"}])
        service.sell(SHOP)
        service.remine()
        yield service


def products(service, **query):
    return service.admin("GET", "products", params=query)["products"]


def found(service, **query):
    return [product["item"] for product in products(service, **query)]


def rules(service, **query):
    return [
        (*(one["item"] for one in rule["antecedent"]), rule["consequent"]["item"])
        for rule in service.admin("GET", "rules", params=query)["rules"]
    ]


@pytest.mark.parametrize(
    ("words", "items"),
    [
        ("", ["teapot", "cup", "tea", "pot", "shirt", "tie", ODD, "new", "shirt-red"]),
        (" TEA ", ["tea", "teapot", "cup"]),
        ("grey", ["tea", "pot", "new"]),
        ("grey  earl", ["tea"]),
        ("crimson", ["shirt", "shirt-red"]),
        ("GROSSE", ["cup"]),
        (".*", ["cup"]),
        ("(", ["cup"]),
        (ODD, [ODD]),
        ("grey nothing", []),
    ],
)
def test_a_search_gives_an_exact_id_and_then_bestsellers(shop, words, items):
    assert found(shop, q=words) == items


def test_products_come_in_pages_with_their_counts(shop):
    page = shop.admin("GET", "products", params={"offset": 1, "limit": 2})
    assert page["total"] == 9
    assert [(one["item"], one["baskets"]) for one in page["products"]] == [("cup", 34), ("tea", 30)]
    assert found(shop, offset=10**30) == []


def test_the_listed_rules_are_those_of_the_library(shop):
    baskets = Baskets.from_lists([[item.removesuffix("-red") for item in one] for one in SHOP])
    expected = association_rules(frequent_itemsets(baskets), min_confidence=0.5)
    page, status = shop.admin("GET", "rules"), shop.status()
    assert (page["version"], page["total"]) == (status["version"], status["rules"])
    figures = ("count", "support", "confidence", "lift")
    listed = zip(rules(shop), page["rules"], strict=True)
    assert {items: [rule[name] for name in figures] for items, rule in listed} == {
        (*sorted(x), *y): numbers for x, y, *numbers in expected.to_polars().rows()
    }
    for rule in page["rules"]:
        for one in [*rule["antecedent"], rule["consequent"]]:
            assert one["name"] == (NAMES | {"shirt": NAMES["shirt-red"]}).get(one["item"])


def test_rules_are_searched_sorted_and_paged(shop):
    assert rules(shop, q="<B>odd") == rules(shop, item=ODD) == [(ODD, "cup")]
    assert (
        rules(shop, q="crimson") == rules(shop, item="shirt-red") == rules(shop, item="tie") != []
    )
    assert rules(shop, q="earl", item="tie") == rules(shop, item="unknown") == []
    assert rules(shop, sort="count", descending=False, limit=1) == [(ODD, "cup")]
    assert rules(shop, offset=2, limit=3) == rules(shop)[2:5]
    assert rules(shop, offset=10**30) == []


def test_a_graph_has_the_ties_among_the_neighbours(shop):
    graph = shop.admin("GET", "neighbours", params={"item": "tea"})
    assert [(node["name"], node["baskets"]) for node in graph["nodes"]] == [
        (NAMES[item], count) for item, count in {"tea": 30, "cup": 34, "pot": 20}.items()
    ]
    edges = {(edge["source"], edge["target"]): edge["confidence"] for edge in graph["edges"]}
    assert edges == {("tea", "cup"): 1, ("tea", "pot"): 20 / 30, ("cup", "pot"): 20 / 34}
    alone = shop.admin("GET", "neighbours", params={"item": "new"})
    assert (alone["nodes"], alone["edges"]) == (
        [{"item": "new", "name": "Grey kettle", "why_not_shown": None, "baskets": 0}],
        [],
    )


def test_an_explanation_names_every_item_that_it_mentions(shop):
    told = shop.admin("POST", "explain", json={"items": ["tea", "new"], "why_not": ODD})
    assert told["names"] == {item: NAMES[item] for item in ("tea", "new", "cup", "pot", ODD)}


@pytest.mark.parametrize(
    ("path", "query"),
    [
        ("products", {"q": "a" * (limits.SEARCH_LENGTH + 1)}),
        ("rules", {"limit": limits.PAGE_ROWS + 1}),
        ("rules", {"sort": "name"}),
        ("neighbours", {"limit": limits.NEIGHBOURS + 1, "item": "tea"}),
    ],
)
def test_a_bad_parameter_is_named(shop, path, query):
    assert shop.admin("GET", path, 422, params=query)["detail"].startswith(next(iter(query)))


def test_the_search_follows_the_catalogue_and_new_versions_from_an_empty_start(service):
    assert found(service) == rules(service, q="a") == []
    assert service.admin("GET", "neighbours", params={"item": "a"})["edges"] == []
    service.admin("POST", "catalog", json={"item": ODD, "name": "Red", "parent": "shirt"})
    assert found(service, q="red") == [ODD]
    service.sell([["shirt", "tie"]] * 3)
    service.remine()
    assert len(rules(service, q="red")) == 2

    service.admin("POST", "catalog", json={"item": "shirt", "hidden": True})
    assert found(service, only="hidden") == ["shirt"]
    parent, variant = products(service, q="red")
    assert (parent["item"], parent["name"]) == ("shirt", "Red")
    assert (variant["hidden"], variant["why_not_shown"]) == (False, "hidden")
    service.admin("POST", "catalog", json={"item": "shirt", "hidden": False})
    assert found(service, only="hidden") == []
    service.admin("POST", "catalog", json={"item": ODD, "parent": None})
    assert found(service, q="red") == [ODD]
    assert rules(service, q="red") == []
    service.admin("POST", "catalog", json={"item": ODD, "name": None})
    assert found(service) == ["shirt", "tie"]


def test_one_pin_is_added_and_removed_and_the_others_stay(service):
    def change(method, pin, expect=200):
        return service.admin(method, "pins", expect, params={"item": ODD, "pin": pin})

    def pins():
        [product] = products(service, only="pinned")
        return [(pin["item"], pin["active"]) for pin in product["pins"]]

    dated = [{"item": item, "until": "2001-01-01"} for item in ("old", "older")]
    entries = [{"item": ODD, "pins": dated}, {"item": "variant", "parent": ODD}]
    service.admin("POST", "catalog", json=entries)
    assert [change("PUT", pin)["updated"] for pin in ("a/b", "a/b", "old")] == [1, 0, 0]
    assert pins() == [("old", False), ("older", False), ("a/b", True)]
    told = service.admin("POST", "explain", json={"items": ["variant"]})
    assert told["pin_owners"] == {"a/b": ODD}
    assert [change("DELETE", "old")["updated"] for _ in range(2)] == [1, 0]
    assert pins() == [("older", False), ("a/b", True)]
    assert "itself" in change("PUT", ODD, 422)["detail"]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: change("PUT", number), range(limits.PINS - 2)))
        assert len(pins()) == limits.PINS
        assert "100 pins" in change("PUT", "one more", 422)["detail"]
        list(pool.map(lambda pin: change("DELETE", pin[0]), pins()))
    assert found(service, only="pinned") == []
