"""Each platform's order export, in the shape that the platform writes it."""

import json
from datetime import UTC, datetime

import pytest

from boughtwith.miner.files import FileOptions
from boughtwith.miner.files.exports.orders import ORDER_EXPORTS
from boughtwith.miner.files.exports.profiles import recognise
from boughtwith.miner.files.large.external_sort import sort_on_disk
from tests.miner.files.platform_exports import ORDERS, SHOPIFY_ORDERS


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        """Each sale's day and items, and the cancelled orders."""
        (tmp_path / "orders").write_text(text)
        with sort_on_disk([tmp_path / "orders"], FileOptions(**options)) as found:
            rows = [row for f in found.frames() for row in f["order_id", "time", "items"].rows()]
            return {order: (time, items) for order, time, items in rows}, list(
                found.cancelled["order_id"]
            )

    return read


def items(sales):
    return {order: bought for order, (_, bought) in sales.items()}


@pytest.mark.parametrize("name", ORDERS)
def test_an_export_gives_its_sales_and_nothing_else(read, name):
    text, expected, cancelled = ORDERS[name]
    sales, gone = read(text)
    assert (items(sales), gone) == (expected, cancelled)
    assert {time.date().isoformat() for time, _ in sales.values()} == {"2024-03-05"}


def test_every_profile_has_an_example():
    rows = (row for text, _, _ in ORDERS.values() for row in text.splitlines())
    found = [
        recognise(row.replace("\t", ",").replace(";", ",").split(","), ORDER_EXPORTS)
        for row in rows
    ]
    assert [one.signature for one in ORDER_EXPORTS if one not in found] == []


def test_of_shopify_orders_with_one_name_the_newest_keeps_it(read):
    text = (
        "Name,Created at,Lineitem name,Lineitem sku,Id\n"
        "#1,2024-03-05 10:00:00 +0000,Tea,tea,7\n#1,2024-03-05 10:00:00 +0000,Cup,cup,\n"
        "#1,2021-01-01 10:00:00 +0000,Jam,jam,9\n#1,2021-01-01 10:00:00 +0000,Bun,bun,\n"
        "#2,2021-01-01 10:00:00 +0000,Jam,jam,8\n"
    )
    assert items(read(text)[0]) == {"#1": ["cup", "tea"], "#1|9": ["bun", "jam"], "#2": ["jam"]}


def test_shopifys_json_tells_orders_with_one_name_apart_in_the_same_way(read):
    order = {"name": "#1", "order_number": 1}
    orders = [
        order | {"id": id, "created_at": f"{year}-01-01T10:00:00Z", "line_items": [{"sku": sku}]}
        for id, year, sku in ((7, 2024, "tea"), (9, 2021, "jam"))
    ]
    assert items(read(json.dumps(orders))[0]) == {"#1": ["tea"], "#1|9": ["jam"]}


def test_woocommerces_json_is_dated_by_its_gmt_whatever_the_zone(read):
    order = {
        "id": 1,
        "order_key": "k",
        "status": "completed",
        "date_created": "2024-03-05T04:00:00",
        "date_created_gmt": "2024-03-05T12:00:00",
        "line_items": [{"sku": "tea"}],
    }
    for zone in ("UTC", "Asia/Tokyo"):
        sales, _ = read(json.dumps([order]), time_zone=zone)
        assert sales["1"][0] == datetime(2024, 3, 5, 12, tzinfo=UTC)


def test_the_users_options_come_before_the_profile(read):
    assert items(read(SHOPIFY_ORDERS, item_column="Lineitem name")[0])["#1"] == ["Cup - Red", "Tea"]
    assert len(read(SHOPIFY_ORDERS, status_column="none")[0]) == 7
    text, expected, _ = ORDERS["BigCommerce"]
    assert items(read(text, item_column="Product ID")[0]) == {"1": ["5", "6"]}
    assert items(read(text, item_column="Product Details", layout="baskets")[0]) == expected


def test_a_column_that_only_shares_a_platforms_name_is_not_read_as_the_platforms(read):
    text = "Order ID,SKU,Product Details\n1,tea,Black and loose\n1,cup,Red\n"
    assert items(read(text)[0]) == {"1": ["cup", "tea"]}
