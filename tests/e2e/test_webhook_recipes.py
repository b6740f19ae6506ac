"""Follows docs/webhooks.md, with the variables, addresses and topics that it names."""

import re
from pathlib import Path

import httpx
import pytest

from tests.e2e.processes import User
from tests.service.platforms import (
    SECRET,
    WEEKS,
    gmt,
    lines,
    local,
    shopify_cart,
    shopify_order,
    signed,
    track,
    woo_order,
)

PAGE = (Path(__file__).parents[2] / "docs" / "webhooks.md").read_text()
# Each leaves one order of two items.
DELIVERIES = {
    "Shopify": {
        "carts/update": shopify_cart("abc", -5),
        "orders/create": shopify_order("abc"),
        "orders/cancelled": shopify_order("abc", 5, cancelled_at=local(5)),
        "orders/updated": shopify_order("ab", 5, name="#1002"),
    },
    "WooCommerce": {
        "order.created": woo_order("abc"),
        "order.deleted": {"id": 727},
        "order.updated": woo_order("ab", id=728),
    },
    "Segment": {
        "Product Added": track("Product Added", 1, sku="c"),
        "Product Removed": track("Product Removed", 2, sku="c"),
        "Order Completed": [
            track("Order Completed", at, order_id=at, products=lines("ab")) for at in (3, 4)
        ],
        "Order Cancelled": track("Order Cancelled", 5, order_id=3),
    },
}


def deliver(up, request):
    with httpx.Client(base_url=up.url, trust_env=False, timeout=120) as http:
        assert http.post(**request).raise_for_status().json()["accepted"]


def mined(user):
    user.run("remine")
    status = user.json("status")
    return status["baskets"], status["items"]


@pytest.mark.parametrize("platform", DELIVERIES)
def test_a_platform_is_connected_by_its_recipe(tmp_path, platform):
    recipe = PAGE.split(f"## {platform}\n")[1].split("\n## ")[0]
    name, secret = re.search(r"^(\w+)=(\S+) boughtwith up$", recipe, re.MULTILINE).groups()
    path = re.search(r"`https://[^/]+(\S+)`", recipe)[1]
    user = User(tmp_path)
    with user.up(**{name: secret}) as up:
        for topic, payload in DELIVERIES[platform].items():
            assert f"`{topic}`" in recipe
            deliver(up, signed(platform.lower(), topic, payload, secret) | {"url": path})
        assert mined(user) == (1, 2)
    assert secret not in up.output


def test_an_order_in_an_export_and_a_webhook_is_one_order_with_the_same_items(tmp_path):
    mug = "Cafe\u0301\u00a0mug - Red"
    edited = shopify_order(["007", {"sku": "", "name": mug}], WEEKS)
    (tmp_path / "shopify.csv").write_text(
        "Name,Email,Created at,Lineitem quantity,Lineitem name,Lineitem sku,Cancelled at,Id\n"
        f"#1001,,2023-11-14 17:13:20 -0500,1,Tea,007,,{edited['id']}\n#1001,,,2,{mug},,,\n"
        f"#1002,,2023-11-14 17:13:20 -0500,1,Tea,007,,56\n#1002,,,2,{mug},,,\n"
        "#1001,,,1,Jam,jam,,\n",
        encoding="utf-8",
    )
    (tmp_path / "woo.csv").write_text(f"Order ID,Order Date,SKU\n727,{gmt(0)},007\n")
    user = User(tmp_path)
    with user.up(BOUGHTWITH_SHOPIFY_SECRET=SECRET, BOUGHTWITH_WOOCOMMERCE_SECRET=SECRET) as up:
        deliver(up, signed("shopify", "orders/updated", edited))
        deliver(up, signed("woocommerce", "order.created", woo_order(["007"])))
        for export in ("shopify.csv", "woo.csv"):
            user.run("import", export)
        assert mined(user) == (3, 2)  # The edit has removed the jam.
