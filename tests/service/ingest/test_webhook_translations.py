"""What a platform's deliveries come to, through the real consumer and window."""

import json
from functools import partial
from itertools import permutations, product

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boughtwith.miner.files import FileOptions
from boughtwith.miner.files.large.external_sort import sort_on_disk
from boughtwith.miner.files.values import clean_item_ids
from boughtwith.service.domain.orders import pack
from boughtwith.service.ingest.batches import parse_webhook
from boughtwith.service.ingest.webhooks import segment, shopify, woocommerce
from boughtwith.service.ingest.webhooks.common import item_of
from boughtwith.service.store.chunks import Chunk
from tests.service.pipeline import Pipeline, traffic_at
from tests.service.platforms import (
    START,
    WEEKS,
    lines,
    local,
    shopify_cart,
    shopify_order,
    track,
    woo_order,
)


def from_shopify(topic, payload, item_id="sku"):
    return shopify.translate(topic, payload, item_id)


def from_woo(payload, topic="order.updated", item_id="sku"):
    return woocommerce.translate(topic, payload, item_id)


def from_segment(event, at=0, item_id="sku", **properties):
    return segment.translate(track(event, at, **properties), item_id)


def played(*events):
    return Pipeline().send_singly(*filter(None, events))


def outcomes(*events):
    """The baskets after each order of arrival, with everything delivered twice."""
    return {tuple(played(*order, *order).baskets) for order in permutations(events)}


def test_a_shopify_order_is_its_last_edit_and_keeps_its_age():
    removed = {"sku": "c", "quantity": 1, "current_quantity": 0}
    events = [
        from_shopify("orders/create", shopify_order("abc")),
        from_shopify("orders/updated", shopify_order("abcd", WEEKS)),
        from_shopify("orders/updated", shopify_order([*"ab", removed], WEEKS + 1)),
    ]
    assert outcomes(*events) == {("ab",)}
    assert played(*events).window.snapshot().times == pytest.approx([START], abs=2)


def test_a_return_does_not_undo_a_shopify_purchase():
    returned = {"sku": "b", "current_quantity": 0, "fulfillment_status": "fulfilled"}
    assert from_shopify("orders/updated", shopify_order(["a", returned]))["items"] == ["a", "b"]


def test_a_shopify_order_closes_its_cart_and_later_deliveries_leave_the_next_alone():
    created = from_shopify("orders/create", shopify_order("ab"))
    pipeline = played(from_shopify("carts/update", shopify_cart("ab", -5)), created)
    assert pipeline.progress.open_carts == 0
    pipeline.send(from_shopify("carts/update", shopify_cart("xy", WEEKS)))
    pipeline.send(from_shopify("orders/updated", shopify_order("abc", WEEKS + 5)), created)
    assert (pipeline.progress.open_carts, pipeline.baskets, pipeline.reasons) == (1, ["abc"], [])


def test_a_shopify_order_that_loses_every_line_goes_until_it_gains_one():
    created = from_shopify("orders/create", shopify_order("ab"))
    emptied = from_shopify("orders/updated", shopify_order([], 5))
    assert outcomes(created, emptied) == {()}
    assert outcomes(created, emptied, from_shopify("orders/updated", shopify_order("c", 6))) == {
        ("c",)
    }


@pytest.mark.parametrize("topic", ["orders/cancelled", "orders/updated"])
def test_a_cancelled_shopify_order_stays_away(topic):
    cancelled = from_shopify(topic, shopify_order("ab", 9, cancelled_at=local(9)))
    assert outcomes(from_shopify("orders/create", shopify_order("ab")), cancelled) == {()}


def test_shopify_test_orders_are_skipped():
    assert from_shopify("orders/create", shopify_order("ab", test=True)) is None


@pytest.mark.parametrize(
    ("item_id", "in_shopify", "in_woocommerce", "in_segment"),
    [
        ("sku", ["007", "Mug - Red", "Tip"], ["007", "Mug - Red", "Tip"], ["007", "2"]),
        ("product", ["1", "2"], ["1", "2"], ["1", "2"]),
        ("variant", ["9007199254740993", "21"], ["11", "2"], ["007", "2"]),
    ],
)
def test_one_setting_picks_the_item_id(item_id, in_shopify, in_woocommerce, in_segment):
    bought = [
        {"sku": "007", "product_id": 1, "variant_id": 2**53 + 1, "variation_id": 11},
        {"sku": " ", "name": "Mug - Red", "product_id": 2, "variant_id": 21, "variation_id": 0},
        {"sku": None, "name": "Tip", "product_id": None},
        {"sku": "none", "product_id": 3, "variant_id": 31, "quantity": 0},
    ]
    assert from_shopify("orders/create", shopify_order(bought), item_id)["items"] == in_shopify
    assert from_woo(woo_order(bought), item_id=item_id)["items"] == in_woocommerce
    assert from_segment("Order Completed", 0, item_id, products=bought)["items"] == in_segment


@given(st.lists(st.text("ae\u0301 \t\x1c\x85\u00a0\u2003\ufeff\u200b\0\ufb01\\N", max_size=4)))
def test_item_ids_are_spelt_as_the_file_reader_spells_them(skus):
    items = [item_of(shopify.Line(sku=sku), "sku") for sku in skus]
    assert items == clean_item_ids(pl.Series(skus, dtype=pl.String)).to_list()


def assert_file_agrees(path, orders, drafts, **options):
    """A file of the orders gives the sales and cancellations that their webhooks do."""
    path.write_text(orders if isinstance(orders, str) else json.dumps(orders))
    with sort_on_disk([path], FileOptions(**options)) as found:
        sales = {order: items for frame in found.frames() for order, _, items in frame.rows()}
    events = list(filter(None, drafts))
    assert sales == {one["order_id"]: sorted(one["items"]) for one in events if "items" in one}
    assert list(found.cancelled["order_id"]) == sorted(
        one["order_id"] for one in events if "items" not in one
    )
    assert sales


def every(**choices):
    return [dict(zip(choices, one, strict=True)) for one in product(*choices.values())]


@pytest.mark.parametrize(
    ("item_id", "column"), [("sku", None), ("product", "line_items.product_id")]
)
def test_shopify_json_agrees_with_its_webhooks(tmp_path, item_id, column):
    bought = every(
        sku=["a", "\u200b", None],
        name=["Tea", None],
        title=["Tin"],
        product_id=[7, 0],
        quantity=[1, 0],
        current_quantity=[None, 0, 2],
        fulfillment_status=[None, "fulfilled", "partial"],
    )
    facts = every(
        line_items=[[line] for line in bought], test=[False, True], cancelled_at=[None, local(9)]
    )
    orders = [
        shopify_order([], name=f"#{at}", order_number=at) | one for at, one in enumerate(facts)
    ]
    drafts = [from_shopify("orders/updated", order, item_id) for order in orders]
    # A file just leaves out an order whose lines were bought but have no usable id.
    drafts = [
        draft
        for draft, order in zip(drafts, orders, strict=True)
        if order["cancelled_at"]
        or "items" in (draft or ())
        or not shopify.Line(**order["line_items"][0]).is_bought
    ]
    assert_file_agrees(tmp_path / "orders", orders, drafts, item_column=column)


@pytest.mark.parametrize(
    ("item_id", "column"), [("sku", None), ("variant", "line_items.variation_id")]
)
def test_woocommerce_json_agrees_with_its_webhooks(tmp_path, item_id, column):
    bought = [{"sku": "a", "product_id": 1, "variation_id": 0}, {"name": "Cup", "variation_id": 5}]
    statuses = "pending on-hold failed processing completed refunded cancelled trash shipped"
    facts = every(
        status=statuses.split(), paid=[True, False], payment_method=["stripe", "cod", "", None]
    )
    orders = [woo_order(bought, id=at, order_key="k", **one) for at, one in enumerate(facts, 1)]
    orders.append(woo_order([], id=999, order_key="k"))
    drafts = [from_woo(order, item_id=item_id) for order in orders]
    assert_file_agrees(tmp_path / "orders", orders, drafts, item_column=column)


@pytest.mark.parametrize("before", ["pending", "on-hold", "failed", "cancelled"])
def test_a_woocommerce_order_counts_only_once_it_is_paid(before):
    unpaid = from_woo(woo_order("ab", before, paid=False))
    assert played(unpaid).baskets == []
    assert outcomes(unpaid, from_woo(woo_order("ab", updated=WEEKS))) == {("ab",)}


def test_cash_on_delivery_counts_once_completed():
    cash = {"paid": False, "payment_method": "cod"}
    assert from_woo(woo_order("ab", **cash)) is None
    assert played(from_woo(woo_order("ab", "completed", **cash))).baskets == ["ab"]


@pytest.mark.parametrize(
    ("later", "baskets"),
    [
        (from_woo(woo_order("ab", "shipped", WEEKS)), ("ab",)),
        (from_woo(woo_order("abc", "refunded", WEEKS)), ("abc",)),
        (from_woo(woo_order("abc", "cancelled", WEEKS)), ()),
        (from_woo(woo_order("abc", "trash", WEEKS)), ()),
        (from_woo(woo_order([], updated=1)), ()),
        (from_woo(woo_order([]), "order.created"), ("abc",)),
        (from_woo({"id": 727}, "order.deleted"), ()),
        (from_woo({"id": 727}, "product.deleted"), ("abc",)),
    ],
)
def test_what_becomes_of_a_paid_woocommerce_order(later, baskets):
    assert outcomes(from_woo(woo_order("abc"), "order.created"), later) == {baskets}


def test_a_woocommerce_order_that_is_restored_counts_again_and_keeps_its_age():
    events = [
        from_woo(woo_order("ab"), "order.created"),
        from_woo(woo_order("ab", "cancelled", WEEKS)),
        from_woo(woo_order("ab", updated=WEEKS + 1)),
    ]
    assert outcomes(*events) == {("ab",)}
    assert played(*events).window.snapshot().times.tolist() == [START]


def test_a_woocommerce_order_comes_back_from_the_trash():
    deleted = from_woo({"id": 727}, "order.deleted")
    assert outcomes(deleted, from_woo(woo_order("ab"), "order.restored")) == {("ab",)}


def test_woocommerce_times_are_utc():
    assert from_woo(woo_order("ab"))["time"] == START


def test_a_segment_order_closes_the_shoppers_cart_without_naming_it():
    pipeline = played(
        from_segment("Product Added", 1, cart_id="c1", sku="a"),
        from_segment("Order Completed", 2, order_id="o1", products=lines("ab")),
    )
    assert (pipeline.baskets, pipeline.progress.open_carts) == (["ab"], 0)
    assert pipeline.send(from_segment("Order Cancelled", 3, order_id="o1")).baskets == []


def test_a_segment_order_without_products_takes_the_cart():
    assert outcomes(
        from_segment("Product Added", 1, sku="a", quantity=2),
        from_segment("Product Added", 2, sku="b"),
        from_segment("Product Removed", 3, sku="b", quantity=1),
        from_segment("Order Completed", 4, order_id="o1"),
    ) == {("a",)}


def test_a_shoppers_segment_orders_without_ids_stay_apart():
    orders = [from_segment("Order Completed", at, products=lines("ab")) for at in (1, 2)]
    assert outcomes(*orders) == {("ab", "ab")}


def test_a_segment_order_is_taken_whatever_its_unused_fields_hold():
    order = from_segment("Order Completed", order_id="o", quantity=0, products=None)
    assert (order["type"], order["order_id"]) == ("checkout", "o")


@pytest.mark.parametrize("event", ["Completed Order", "order completed", "ORDER_COMPLETED"])
def test_segments_other_spellings_are_the_same_order(event):
    usual = from_segment("Order Completed", 1, order_id="o", products=[{"product_id": "a"}])
    other = from_segment(event, 2, orderId="o", products=[{"productId": "a"}, {"id": "b"}])
    assert outcomes(usual, other) == {("ab",)}
    assert outcomes(other, from_segment("Order Canceled", 3, orderId="o")) == {()}


def test_a_segment_update_replaces_the_items_and_a_refund_does_not():
    events = [
        from_segment("Order Completed", 1, order_id="o", products=lines("ab")),
        from_segment("Order Updated", 2, order_id="o", products=lines("ac")),
        from_segment("Order Updated", 3, order_id="o", total=5),
        from_segment("Order Refunded", 4, order_id="o", products=lines("a")),
    ]
    assert outcomes(*events) == {("ac",)}
    pipeline = played(events[0], from_segment("Product Added", 2, sku="x"), events[1])
    assert pipeline.progress.open_carts == 1


@pytest.mark.parametrize("products", [None, lines("ab")])
@pytest.mark.parametrize(
    ("adding", "ordering"),
    [
        ({"anonymousId": "device"}, {}),
        ({"anonymousId": "device", "userId": None}, {"anonymousId": "device"}),
    ],
    ids=["a server sends the order", "the shopper signs in to pay"],
)
def test_a_segment_order_closes_the_cart_under_either_id(adding, ordering, products):
    tracks = [
        track("Product Added", 1, sku="a") | adding,
        track("Product Added", 2, sku="b") | adding,
        track("Order Completed", 3, order_id="o", products=products) | ordering,
    ]
    records, _, faults = parse_webhook(json.dumps(tracks).encode(), segment.translate, "sku")
    pipeline = played(*(json.loads(event) for its in records for _, event in its))
    assert (pipeline.baskets, pipeline.progress.open_carts, faults) == (["ab"], 0, [])


def segment_events(*tracks):
    records, _, _ = parse_webhook(json.dumps(tracks).encode(), segment.translate, "sku")
    return [json.loads(event) for its in records for _, event in its]


DEVICE = {"anonymousId": "device"}
SIGNS_IN_MIDWAY = [
    track("Product Added", 1, sku="a") | DEVICE | {"userId": None},
    track("Product Added", 2, sku="b") | DEVICE,
]


def test_a_segment_order_takes_what_was_added_before_and_after_signing_in():
    order = track("Order Completed", 3, order_id="o") | DEVICE
    assert played(*segment_events(*SIGNS_IN_MIDWAY, order)).baskets == ["ab"]


@pytest.mark.parametrize("is_ordered", [True, False])
def test_a_segment_shoppers_second_cart_is_never_abandoned_and_still_goes(is_ordered):
    by_server = [track("Order Completed", 3, order_id="o", products=lines("ab"))] * is_ordered
    pipeline = Pipeline(count_abandoned=True).send(*segment_events(*SIGNS_IN_MIDWAY, *by_server))
    pipeline.restart()
    pipeline.send(*traffic_at(0))
    assert pipeline.baskets == ["ab" if is_ordered else "b", "z"]
    progress = pipeline.progress
    assert (progress.open_carts, progress.abandoned_carts) == (0, 0 if is_ordered else 1)
    assert (pipeline.carts, pipeline.reasons) == ([], [])


@pytest.mark.parametrize("at", [1, WEEKS])
def test_a_segment_order_keeps_its_time_whenever_its_updates_arrive(at):
    events = [
        from_segment("Order Completed", 1, order_id="o", products=lines("ab")),
        from_segment("Order Updated", at, order_id="o", products=lines("acd")),
        from_segment("Order Updated", at + 1, order_id="o", products=lines("ad")),
    ]
    for order in permutations(events):
        pipeline = played(*order)
        assert (pipeline.baskets, pipeline.window.times().tolist()) == (["ad"], [START + 1])


def test_a_segment_update_is_the_same_row_once_its_chunk_is_rewritten():
    updates = [
        from_segment("Order Updated", at, order_id="o", products=lines(items))
        for at, items in ((WEEKS, "ac"), (WEEKS - 1, "ad"))
    ]
    completed = from_segment("Order Completed", order_id="o", products=lines("ab"))
    pipeline = played(completed, updates[0])
    window = pipeline.window
    window.add([Chunk(0, 9, pack(window.rows))])
    pipeline.send(updates[1])
    assert (pipeline.baskets, window.times().tolist()) == (["ac"], [START])
    assert window.rows["entry"].to_list() == [9, 9]


def test_a_segment_update_restores_no_cancelled_order():
    assert outcomes(
        from_segment("Order Completed", 1, order_id="o", products=lines("ab")),
        from_segment("Order Cancelled", 2, order_id="o"),
        from_segment("Order Updated", 4, order_id="o", products=lines("ac")),
    ) == {()}


def test_a_segment_update_leaves_a_restored_order_standing():
    assert outcomes(
        from_segment("Order Cancelled", 2, order_id="o"),
        from_segment("Order Completed", 3, order_id="o", products=lines("ab")),
        from_segment("Order Updated", 4, order_id="o", products=lines("ac")),
        from_segment("Order Updated", 5, order_id="o", products=lines("ad")),
    ) == {("ad",)}


def test_shopifys_csv_agrees_with_its_webhooks_on_payment(tmp_path):
    paid = "paid authorized partially_paid pending expired voided partially_refunded refunded"
    rows, drafts = ["Name,Financial Status,Fulfillment Status,Created at,Lineitem name"], []
    for at, (status, shipped) in enumerate(product(paid.split(), [None, "fulfilled"])):
        rows.append(f"#{at},{status},{shipped or 'unfulfilled'},{local(0)},Tea")
        line = {"name": "Tea", "fulfillment_status": shipped}
        line["current_quantity"] = int(status != "refunded")
        facts = {"name": f"#{at}", "financial_status": status, "fulfillment_status": shipped}
        drafts.append(from_shopify("orders/updated", shopify_order([line], **facts)))
    assert_file_agrees(tmp_path / "orders", "\n".join(rows), drafts)
    assert [one and one["type"] for one in drafts[6:12:2]] == [None, None, "order_cancelled"]


def test_a_woocommerce_order_paid_by_hand_without_a_date_can_be_cancelled():
    by_cheque = {"payment_method": "cheque", "date_paid_gmt": None}
    paid, cancelled = (
        woo_order("ab") | by_cheque | {"status": s} for s in ("processing", "cancelled")
    )
    assert (from_woo(paid)["type"], from_woo(cancelled)["type"]) == ("checkout", "order_cancelled")


@pytest.mark.parametrize(
    ("translate", "order"),
    [
        (partial(shopify.translate, "orders/create"), shopify_order),
        (partial(woocommerce.translate, "order.created"), woo_order),
        (segment.translate, lambda items: track("Order Completed", products=lines(items))),
    ],
    ids=["shopify", "woocommerce", "segment"],
)
def test_an_order_with_too_many_lines_is_unreadable(translate, order):
    delivery = parse_webhook(json.dumps(order("a" * 10_001)).encode(), translate, "sku")
    [fault] = delivery.faults
    assert (delivery.payloads, "at most 10000 items" in fault) == ([], True)
