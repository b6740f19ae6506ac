"""A file of our own events gives the orders that the service would hold."""

import json

import pytest

from boughtwith.miner.errors import InputError
from boughtwith.miner.files import FileOptions
from boughtwith.miner.files.large.external_sort import sort_on_disk

NOON = 1_714_564_800


def event(kind, cart="c", **fields):
    return {"type": kind, "cart_id": cart, **fields}


def test_a_checkout_without_items_takes_what_its_cart_held(read):
    events = [
        event("item_added", item="fig", quantity=2),
        event("item_added", "other", item="saw"),
        event("item_added", item="saw", quantity=3),
        event("item_removed", item="fig", quantity=1),
        event("item_removed", item="saw"),
        event("checkout"),
        event("item_added", item="saw"),
        event("cart_updated", items=["nut", {"item": "oil", "quantity": 2}]),
        event("checkout"),
    ]
    assert list(read(events).values()) == [["fig"], ["nut", "oil"]]


def test_events_apply_in_time_order_and_once(read):
    added = event("item_added", item="saw", time=NOON)
    events = [
        event("checkout", order_id="o", time=NOON + 9),
        event("item_removed", item="saw", quantity=1, time="2024-05-01T12:00:05Z"),
        *(added, added),
        event("item_added", item="fig", time=NOON * 1000),
    ]
    assert read(events) == {"o": ["fig"]}


def test_an_order_is_its_latest_version_unless_it_stays_cancelled(read, tmp_path):
    events = [
        event("order_cancelled", order_id="gone"),
        event("checkout", order_id="gone", items=["saw"]),
        event("checkout", order_id="edited", items=["fig"], time=NOON, updated_at=NOON + 5),
        event("checkout", order_id="edited", items=["saw", "fig"], time=NOON),
        event("order_cancelled", order_id="back", time=NOON + 5),
        event("checkout", order_id="back", items=["oil"], time=NOON + 1, updated_at=NOON + 9),
        event("checkout", "unnamed", items=["saw"]),
        event("order_cancelled", "unnamed"),
    ]
    assert read(events) == {"edited": ["fig"], "back": ["oil"]}
    (path := tmp_path / "one").write_text(json.dumps(events[0]))
    with sort_on_disk([path], FileOptions()) as orders:
        assert orders.cancelled["order_id"].to_list() == ["gone"]


def test_a_line_that_is_no_event_is_named(read):
    with pytest.raises(InputError, match="line 2 is not a valid event"):
        read([event("checkout", items=["fig"]), event("item_viewed", item="saw")])
