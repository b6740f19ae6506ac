"""The demo's synthetic shop, and the walls between it and real data."""

from collections import Counter
from itertools import islice
from pathlib import Path

import pytest

from boughtwith.miner.errors import BoughtwithError
from boughtwith.service.domain import limits
from boughtwith.service.settings import load_settings
from boughtwith.service.up.demo_catalog import NEW_AISLE, products
from boughtwith.service.up.demo_shop import PRODUCTS, SHOWCASE_CUSTOMER, history, visits
from boughtwith.service.up.folder import DataFolder
from boughtwith.service.up.service import role_environment

NOW = 1_800_000_000

pytestmark = pytest.mark.slow


def test_every_start_sends_the_same_past_orders_in_one_request():
    first, later = history(NOW), history(NOW + 3_600)
    assert [(o["order_id"], o["items"]) for o in first] == [
        (o["order_id"], o["items"]) for o in later
    ]
    assert len({order["order_id"] for order in first}) == len(first) <= limits.BATCH_EVENTS
    assert all(order["items"] and order["time"] < NOW for order in first)
    assert {item for order in first for item in order["items"]} == set(PRODUCTS)


def test_shoppers_buy_every_product_but_the_new_ones():
    known = [product["item"] for product in products() if product["category"] != NEW_AISLE]
    assert sorted(known) == PRODUCTS


def test_things_for_one_errand_sell_together_and_others_do_not():
    baskets = [set(order["items"]) for order in history(NOW)]

    def support(*items: str) -> float:
        return sum(basket.issuperset(items) for basket in baskets) / len(baskets)

    def lift(a: str, b: str) -> float:
        return support(a, b) / support(a) / support(b)

    assert lift("gin", "tonic-water") > 5
    assert lift("spaghetti", "parmesan") > 3
    assert lift("spaghetti", "dog-food") < 1


def test_shoppers_fill_carts_change_their_minds_and_mostly_check_out():
    shoppers = list(islice(visits("run"), 500))
    kinds = Counter(event["type"] for events in shoppers for event in events)
    assert kinds["item_removed"] > 0
    assert 400 < kinds["checkout"] < 500
    for events in shoppers:
        kinds = Counter(event["type"] for event in events)
        assert kinds["item_added"] > kinds["item_removed"]


def test_regulars_come_back_for_their_favourites_among_guests():
    orders = history(NOW)
    own = [order for order in orders if order["customer_id"] == SHOWCASE_CUSTOMER]
    assert sum("dog-food" in order["items"] for order in own) > len(own) / 2 > 2
    assert sum(order["customer_id"] is None for order in orders) > len(orders) / 2


def test_each_demo_has_a_customer_secret_that_outlasts_a_restart_and_a_shop_has_none(tmp_path):
    def secret(name: str, demo: bool) -> str | None:
        with (folder := DataFolder.at(tmp_path / name)).claim(demo=demo):
            return role_environment(load_settings(), folder, None).get("BOUGHTWITH_CUSTOMER_SECRET")

    assert secret("one", demo=True) == secret("one", demo=True) != secret("two", demo=True)
    assert secret("shop", demo=False) is None


def test_a_later_start_does_not_reuse_cart_ids():
    assert next(visits("one"))[0]["cart_id"] != next(visits("two"))[0]["cart_id"]


def test_the_demo_has_a_folder_of_its_own():
    assert DataFolder.at(None, demo=True) != DataFolder.at(None)


@pytest.mark.parametrize(("demo", "contents"), [(True, "demo orders"), (False, "real data")])
def test_a_folder_opens_only_in_the_mode_that_made_it(tmp_path: Path, demo: bool, contents: str):
    folder = DataFolder.at(tmp_path)
    with folder.claim(demo=demo):
        pass
    with pytest.raises(BoughtwithError, match=f"holds {contents}"), folder.claim(demo=not demo):
        pass
    with folder.claim(demo=demo):
        assert folder.is_demo == demo


def test_the_demos_roles_never_hear_of_the_operators_servers(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
):
    monkeypatch.setenv("boughtwith_redis_url", "redis://operators-redis.invalid")
    monkeypatch.setenv("BOUGHTWITH_KAFKA_BROKERS", "operators-kafka.invalid:9092")
    monkeypatch.setenv("BOUGHTWITH_PICK", "lift")
    folder = DataFolder.at(tmp_path)
    with folder.claim(demo=True):
        environment = role_environment(load_settings(), folder, "unix:///private")
    assert not [value for value in environment.values() if "operators-" in value]
    assert environment["BOUGHTWITH_REDIS_URL"] == "unix:///private"
    assert environment["BOUGHTWITH_PICK"] == "lift"
