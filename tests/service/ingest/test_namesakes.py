"""Shopify orders that share a name, as webhooks, exports and the first release give them."""

import json
import random
from functools import partial
from itertools import permutations

import pytest

from boughtwith.miner.files import FileOptions
from boughtwith.miner.files.large.external_sort import sort_on_disk
from boughtwith.service.domain import orders
from boughtwith.service.importing import checkouts
from boughtwith.service.ingest.webhooks import shopify
from boughtwith.service.reminer.window import Window
from boughtwith.service.settings import Settings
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


@pytest.mark.parametrize("shift", [-200 * DAY, 3 * DAY], ids=["day and month swapped", "when paid"])
def test_an_order_that_another_source_dates_otherwise_is_still_one(export, shift):
    stored = released(orders.listed("#1001", START + shift, "c"))
    assert outcomes(hook(NEW, "x", 40 * DAY), stored=stored) == {"x"}
    assert outcomes(*export((NEW, "c", "voided")), stored=stored) == {""}


def test_an_undated_order_that_seems_older_than_its_webhook_is_still_one():
    stored = released(orders.listed("#1001", START - 5 * HOUR + 0.123, "c"))
    assert outcomes(hook(NEW, "x"), stored=stored) == {"x"}


@pytest.mark.parametrize("stored_as", [OLD, NEW], ids=["as processed", "as created"])
def test_a_back_dated_order_is_met_by_either_of_its_times(stored_as):
    stored = released(orders.listed("#1001", START + stored_as, "c"))
    migrated = partial(hook, NEW, "x", DAY, processed_at=local(OLD))
    assert outcomes(migrated(), stored=stored) == {"x"}
    assert outcomes(migrated(topic="orders/cancelled"), stored=stored) == {""}


def test_an_order_is_met_by_an_item_however_far_apart_its_times_are():
    stored = released(orders.listed("#1001", START + OLD, "cd"))
    assert outcomes(hook(NEW, "cx"), stored=stored) == {"cx"}


def test_an_order_that_moves_to_another_store_is_still_one(export):
    """It keeps its name and its date there, and gets a new id."""
    moved = partial(hook, NEW, "ax", DAY, id=7, processed_at=local(OLD))
    assert outcomes(hook(OLD, "ab"), moved(), hook(NEW, "cd")) == {"ax cd"}
    assert outcomes(hook(OLD, "ab"), moved(), moved(topic="orders/cancelled")) == {""}
    assert outcomes(hook(OLD, "ab"), *export((OLD, "ax", "paid"), ids={OLD: 7})) == {"ax"}


def test_an_unusable_processed_at_costs_no_order():
    assert outcomes(hook(NEW, "ab", processed_at="0001-01-01")) == {"ab"}


def random_rows(rng, name, placings):
    """Every kind of row, for orders with this name that were placed at these times."""

    def row(placed, import_id):
        at, unique = START + placed, rng.choice([0, placed % 997 + 1])
        changed, items = START + rng.randrange(5 * DAY), rng.choice(["a", "ab", "c"])
        one = rng.choice(
            [
                orders.listed(name, at, items, changed),
                orders.listed(name, at, items, at)._replace(
                    import_id=import_id, as_of=changed, revision=changed
                ),
                orders.cancellation(name, changed)._replace(placed=at),
            ]
        )
        return one._replace(unique_id=unique)

    if len(placings) > 1:  # Without their ids, namesakes pass for one order until those come.
        return [row(at, n)._replace(unique_id=at % 997 + 1) for at in placings for n in (1, 2, 3)]
    later = START + rng.randrange(5) * DAY
    others = [
        orders.listed(name, later, "d"),
        orders.listed(name, later, "e")._replace(source=orders.EDITED),
        orders.listed(name, later + 0.123, "f", 0)._replace(import_id=4),
        orders.cancellation(name, later),
    ]
    return [row(*placings, n) for n in (1, 2, 3)] + rng.sample(others, 2)


def merged(rows, steps=1, *, rewrite=False):
    window = Window(Settings())
    for step in range(steps):
        window.add([Chunk(0, step, orders.pack(orders.to_frame(rows[step::steps])))])
        if rewrite:
            kept, window = orders.pack(window.rows), Window(Settings())
            window.add([Chunk(0, step, kept)])
    return sorted(window.rows.filter("current").select("order", "time", "items").rows())


def test_ids_change_nothing_where_each_order_has_its_own_name():
    rng = random.Random(0)
    rows = [row for name in range(2_000) for row in random_rows(rng, str(name), [NEW])]
    assert merged(rows) == merged([row._replace(unique_id=0, placed=0) for row in rows])


def test_the_merge_is_the_same_in_any_order_with_repeats_and_rewrites():
    rng = random.Random(0)
    shops = [rng.choice([[NEW], [OLD, NEW]]) for _ in range(2_000)]
    rows = [row for name, its in enumerate(shops) for row in random_rows(rng, str(name), its)]
    whole = merged(rows)
    for rewrite in (False, True):
        again = rows + rng.sample(rows, len(rows) // 2)
        rng.shuffle(again)
        assert merged(again, 6, rewrite=rewrite) == whole
