import tomllib

import pytest

from boughtwith.miner.errors import InputError
from boughtwith.service.mapping.proposal import propose
from tests.service.mapping.mapped import mapped

AT = "2023-11-14T22:13:20Z"


@pytest.mark.parametrize(
    "record",
    [
        {"number": 7, "placed_at": AT, "lines": [{"id": 1, "sku": "tea"}, {"id": 2, "sku": "cup"}]},
        {"id": "e1", "orderId": 7, "createdAt": AT, "items": ["tea", "cup"]},
        {"Order #": 7, "Date": AT, "Line Items": [{"Stock Code": "tea"}, {"Stock Code": "cup"}]},
        {"Bestellnummer": 7, "Datum": AT, "Pos": [{"Artikelnr": "tea"}, {"Artikelnr": "cup"}]},
        {
            "id": "e1",
            "time": AT,
            "data": {
                "id": 7,
                "customer": {"id": "u", "created_at": 5},
                "payments": [{"id": "p"}],
                "line_items": [{"product": {"sku": sku}, "qty": 1} for sku in ("tea", "cup")],
            },
        },
    ],
)
def test_the_proposed_mapping_gives_the_order(record):
    [event] = mapped(propose("orders", [record]), record).events
    assert (event["order_id"], event["items"]) == ("7", ["tea", "cup"])
    assert event["time"] == 1_700_000_000


@pytest.mark.parametrize("spelt", ["{}", "ORDER_STATUS_{}", "order.{}"])
def test_statuses_are_judged_as_in_files(spelt):
    statuses = [*map(spelt.format, ["PAID", "PENDING", "CANCELLED"]), 'it\'s `"sent"`\n']
    records = [{"id": 1, "status": status, "items": ["tea"]} for status in statuses]
    mapping = propose("orders", records)
    made = [[event["type"] for event in mapped(mapping, one).events] for one in records]
    assert made == [["checkout"], [], ["order_cancelled"], ["checkout"]]


def test_the_key_stands_in_for_a_missing_id():
    mapping = propose("orders", [{"items": ["tea"], "_key": "7"}])
    assert mapped(mapping, {"items": ["tea"]}, b"7").events[0]["order_id"] == "7"


def test_products_go_to_the_catalogue():
    record = {"sku": "tea", "title": "Tea", "on_hand": 0}
    [update] = mapped(propose("orders", [record]), record).updates
    assert update == {"item": "tea", "name": "Tea", "available": False}


def test_a_record_for_each_line_is_read_as_rows():
    record = {"InvoiceNo": 7, "StockCode": "tea", "Quantity": 1}
    [table] = tomllib.loads(mapping := propose("orders", [record]))["source"]
    assert (table["order_id"], table["item"]) == ("InvoiceNo", "StockCode")
    assert mapped(mapping, record, b"1").parts


def test_an_unknown_shape_lists_its_fields():
    with pytest.raises(InputError, match=r"'celsius', 'place\.room'.*--mapping"):
        propose("orders", [{"celsius": 3, "place": {"room": "a"}}])


def test_a_changed_row_with_a_status_that_the_sample_lacks_stays_an_order():
    rows = [{"id": 1, "status": status, "items": ["tea"]} for status in ("paid", "pending")]
    [table] = tomllib.loads(propose("orders", rows, are_changes=True))["source"]
    assert table["where"] == "status != 'cancelled' && status != 'pending'"
