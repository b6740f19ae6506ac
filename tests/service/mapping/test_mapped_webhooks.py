import time
from pathlib import Path

import pytest

from boughtwith.service.mapping.file import load_mapping
from boughtwith.service.mapping.translator import apply
from tests.service.running import running

EXAMPLES = Path(__file__).parents[3] / "examples" / "mappings"
INGEST = {"Authorization": "Bearer sender"}
PURCHASE = {
    "transaction_id": "T1",
    "value": 9.5,
    "currency": "eur",
    "items": [{"item_id": "tea", "quantity": 2, "price": 3.5}, {"item_name": "Cup"}],
}
SHOPPER = {"client_id": "1.2", "user_id": "u7", "timestamp_micros": "1700000000000000"}


@pytest.mark.parametrize(
    "payload",
    [
        {"event_name": "purchase", **PURCHASE, **SHOPPER},
        {"events": [{"name": "login"}, {"name": "purchase", "params": PURCHASE}], **SHOPPER},
    ],
)
def test_the_ga4_example_takes_purchases_and_nothing_else(payload):
    sources = load_mapping(EXAMPLES / "ga4.toml")
    assert apply(sources, payload, None, None).events == [
        {
            "type": "checkout",
            "order_id": "T1",
            "items": ["tea", "Cup"],
            "time": 1_700_000_000,
            "customer_id": "u7",
            "total": 9.5,
            "currency": "EUR",
            "_amounts": {"tea": 7},
        }
    ]
    for other in ({"event_name": "view_item"}, {"events": [{"name": "login"}]}):
        assert not any(apply(sources, other, None, None))


def cloud_event(kind, **data):
    return {"specversion": "1.0", "type": f"com.example.{kind}", "time": time.time(), "data": data}


def test_cloud_events_come_in_every_mode_with_the_ingest_token(settings):
    lines = [{"sku": "tea"}, {"sku": "cup"}]
    placed = [cloud_event("order.placed", order_id=number, lines=lines) for number in range(1, 5)]
    binary = {"ce-specversion": "1.0", "ce-type": placed[0]["type"]}
    mapping = {"kafka_mapping": EXAMPLES / "cloudevents.toml", "ingest_token": "sender"}
    with running(settings, **mapping) as shop:

        def post(body, headers=INGEST, name="cloudevents"):
            return shop.http.post(f"/v1/webhooks/mapped/{name}", json=body, headers=headers)

        assert post(placed[0], {"Authorization": "Bearer wrong"}).status_code == 401
        assert post(placed[0], name="other").status_code == 404
        assert post(placed[0]).json()["accepted"] == 1
        assert post(placed[1]["data"], INGEST | binary).json()["accepted"] == 1
        others = [
            cloud_event("order.cancelled", order_id=4),
            cloud_event("stock.changed", sku="cup", on_hand=0),
            cloud_event("order.placed", order_id=9),
            cloud_event("user.joined"),
        ]
        receipt = post(placed[2:] + others).json()
        assert (receipt["accepted"], receipt["unreadable"]) == (4, 1)
        assert receipt["detail"].startswith("source 1: items")
        shop.remine()
        assert shop.status()["baskets"] == 3
        assert shop.admin("GET", "catalog/cup")["available"] is False
