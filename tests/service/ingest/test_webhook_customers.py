"""Whose order a platform's delivery is, as the log gets it."""

import json

import pytest

from boughtwith.service.domain.customers import CustomerKey, customer_of, forgetting
from boughtwith.service.ingest.batches import parse_webhook
from boughtwith.service.ingest.webhooks import segment, shopify, woocommerce
from tests.service.platforms import EMAIL, lines, shopify_order, track, woo_order

KEY = CustomerKey("a secret of some length")
ID = 706405506930370084


def logged(translate, payload, *topic):
    body = json.dumps(payload).encode()
    records, _, faults = parse_webhook(body, lambda *rest: translate(*topic, *rest), "sku", KEY)
    assert not faults
    return [json.loads(value) for (_, value), *_ in records]


def orders_of(customer):
    from_shopify = shopify_order(["tea"], user_id=5, customer={"id": customer})
    from_segment = track("Order Completed", order_id="A", products=lines(["tea"]))
    return [
        *logged(shopify.translate, from_shopify, "orders/updated"),
        *logged(woocommerce.translate, woo_order(["tea"], customer_id=customer), "order.updated"),
        *logged(segment.translate, from_segment | {"userId": customer, "anonymousId": "device"}),
    ]


@pytest.mark.parametrize("customer", [ID, str(ID)])
def test_each_platform_names_the_customer_as_a_theme_does(customer):
    orders = orders_of(customer)
    assert list(map(customer_of, orders)) == [KEY.digest(str(ID))] * 3
    assert str(ID) not in str(orders)


@pytest.mark.parametrize("customer", [None, 0, "0", "", "undefined", "x" * 1000])
def test_a_guest_or_an_unusable_id_is_nobody_and_the_order_counts(customer):
    assert list(map(customer_of, orders_of(customer))) == [0] * 3


def test_segments_anonymous_id_is_no_customer_in_either_field():
    order = track("Order Completed", order_id="A") | {"userId": "device", "anonymousId": "device"}
    assert list(map(customer_of, logged(segment.translate, order))) == [0]


def test_segments_cart_id_can_not_be_worked_out_without_the_secret():
    order = track("Order Completed", order_id="A")
    assert len({segment.translate(order, "sku", key)["cart_id"] for key in (b"", b"a", b"b")}) == 3


def test_shopifys_requests_to_erase_forget_the_customer():
    customer = {"id": ID, "email": EMAIL}
    redact = {"shop_id": 954889, "customer": customer, "orders_to_redact": [299938]}
    expected = [json.loads(forgetting(KEY.digest(str(ID)))[1])]
    assert logged(shopify.translate, redact, "customers/redact") == expected
    assert logged(shopify.translate, customer, "customers/delete") == expected
    assert logged(shopify.translate, {"customer": {"email": EMAIL}}, "customers/redact") == []
