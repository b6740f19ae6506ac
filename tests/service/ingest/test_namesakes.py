"""Shopify orders that share a name, as webhooks, exports and the first release give them."""

import json
from itertools import permutations

import pytest

from boughtwith.miner.files import FileOptions
from boughtwith.miner.files.large.external_sort import sort_on_disk
from boughtwith.service.domain import orders
from boughtwith.service.importing import checkouts
from boughtwith.service.ingest.webhooks import shopify
from boughtwith.service.store.chunks import _SEQUENCES, Chunk
from tests.service.pipeline import DAY, HOUR, NOW, Pipeline
from tests.service.platforms import START, local, shopify_order

OLD, NEW = -900 * DAY, 0
"""When each of the two orders called #1001 was placed."""
IDS = {OLD: 5_234_567_890_123, NEW: 5_123_456_789_012}


def hook(placed, items, edited=None, topic="orders/updated", **fields):
    order = shopify_order(items, edited or placed, id=IDS[placed], created_at=local(placed))
    return shopify.translate(topic, order | fields, "sku")


def cancelled(placed):
    return hook(placed, "z", DAY, "orders/cancelled")


def outcomes(*events, stored=()):
    """The baskets after each order of arrival, and after a restart."""
    found = set()
    for order in permutations(events):
        live, restarted = Pipeline(), Pipeline()
        live.chunks += stored
        live.window.add(stored)
        restarted.window.add(live.send_singly(*order).chunks)
        found |= {" ".join(live.baskets), " ".join(restarted.baskets)}
    return found


def released(*rows):
    """As format 1 stored them."""
    frame = orders.to_frame(rows).select("order", "time", "source", "items", "revision")
    entry = (START + 2 * DAY) * 1000 * _SEQUENCES  # when it was stored
    return [Chunk(0, entry, orders.arrow_of(frame))]


@pytest.fixture
def export(tmp_path):
    def events(*sales, without=(), ids=IDS):
        rows = [
            {"Name": "#1001", "Created at": local(placed), "Lineitem name": item}
            | {"Id": "" if at else str(ids[placed]), "Financial Status": "" if at else status}
            for placed, items, status in sales
            for at, item in enumerate(items)
        ]
        header = [name for name in rows[0] if name not in without]
        lines = [header, *([row[name] for name in header] for row in rows)]
        (path := tmp_path / "orders.csv").write_text("\n".join(map(",".join, lines)))
        with sort_on_disk([path], FileOptions()) as found:
            span = checkouts.check_limits(found, NOW)
            sending = checkouts.Sending(NOW, span, import_id=NOW)
            return list(map(json.loads, checkouts.event_lines(found, sending)))

    return events


def test_each_has_its_own_edits_and_cancellations():
    old, new = hook(OLD, "ab"), hook(NEW, "cd", topic="orders/create")
    assert outcomes(old, new, hook(OLD, "ax", DAY)) == {"ax cd"}
    assert outcomes(old, new, cancelled(OLD)) == {"cd"}
    assert outcomes(old, new, hook(NEW, [], DAY)) == {"ab"}


def test_they_may_be_placed_in_the_same_second():
    first = hook(NEW, "ab", topic="orders/create")
    second = hook(NEW, "cde", topic="orders/create", id=7, cart_token="c2")
    assert outcomes(first, second) == {"ab cde"}


def test_a_cancellation_by_name_takes_the_latest():
    by_name = {"type": "order_cancelled", "order_id": "#1001"}
    assert outcomes(hook(OLD, "ab"), hook(NEW, "cd"), by_name) == {"ab"}


def test_an_export_and_webhooks_mean_the_same_orders(export):
    both = export((NEW, "cd", "paid"), (OLD, "ab", "paid"))
    assert outcomes(*both, hook(OLD, "ax")) == {"ab cd"}
    assert outcomes(*both, cancelled(OLD)) == {"cd"}
    assert outcomes(*export((NEW, "cd", "paid"), (OLD, "ab", "voided")), hook(OLD, "ab")) == {"cd"}


@pytest.mark.parametrize(
    "form",
    [{}, {"without": ["Id"]}, {"ids": {OLD: "5.23457E+12"}}, {"ids": {OLD: 5_234_570_000_000}}],
    ids=["whole", "trimmed", "in scientific notation", "rounded"],
)
def test_an_export_of_one_meets_that_one(export, form):
    live = hook(OLD, "ab"), hook(NEW, "cd")
    assert outcomes(*live, *export((OLD, "ax", "paid"), **form)) == {"ax cd"}
    assert outcomes(*live, *export((OLD, "ab", "voided"), **form)) == {"cd"}


@pytest.mark.parametrize("without", [["Created at"], ["Created at", "Id"]])
def test_an_undated_export_doubles_no_order(export, without):
    undated = export((NEW, "cx", "paid"), without=without)
    assert outcomes(hook(NEW, "cd"), *undated) == {"cx"}
    assert outcomes(*undated, stored=released(orders.listed("#1001", START, "cd"))) == {"cx"}


@pytest.mark.parametrize(
    "shift",
    [0, 5e-6, -5 * HOUR, 30 * DAY + 0.123],
    ids=["as placed", "edited", "in the wrong zone", "from an undated file"],
)
def test_an_order_that_the_release_stored_is_met_again(export, shift):
    stored = released(orders.listed("#1001", START + shift, "cd"))
    assert outcomes(hook(NEW, "cx", 40 * DAY), stored=stored) == {"cx"}
    reaches = shift < 1  # A later time may be an edit's, of which the export knows nothing.
    assert outcomes(*export((NEW, "cx", "paid")), stored=stored) == {"cx" if reaches else "cd"}
    assert outcomes(hook(NEW, "cd", 40 * DAY, "orders/cancelled"), stored=stored) == {""}


@pytest.mark.parametrize(("placed", "other"), [(OLD, NEW), (NEW, OLD)])
def test_an_order_that_the_release_stored_is_not_taken_for_its_namesake(export, placed, other):
    stored = released(orders.listed("#1001", START + placed, "ab"))
    assert outcomes(hook(other, "cd"), stored=stored) == {"ab cd"}
    assert outcomes(cancelled(other), stored=stored) == {"ab"}
    assert outcomes(*export((other, "cd", "voided")), stored=stored) == {"ab"}


def test_a_cancellation_that_the_release_stored_stays_with_its_order():
    stored = released(orders.listed("#1001", START, "cd"), orders.cancellation("#1001"))
    assert outcomes(hook(OLD, "ab"), hook(NEW, "cd"), stored=stored) == {"ab"}
