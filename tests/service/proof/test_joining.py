"""What a cart's requests and its order's events come to."""

import json
import time
from functools import partial
from itertools import permutations

import pytest

from boughtwith.service.domain.errors import InvalidInputError
from boughtwith.service.domain.visits import digest, is_held_out, shopper_of
from boughtwith.service.ingest.batches import parse_records, parse_webhook
from boughtwith.service.ingest.webhooks import segment, shopify, woocommerce
from boughtwith.service.proof import joiner
from boughtwith.service.store.catalog import update_catalog
from tests.service import platforms
from tests.service.proof.shop import HELD, HOLDOUT, OTHER, SHOWN, money, order

CANCEL = {"type": "order_cancelled", "order_id": "o"}


def outcome(results):
    totals = results.totals
    revenue = money(results.shown.revenue)
    return totals.orders, revenue, totals.suggestions_bought, money(totals.attributed_revenue)


@pytest.mark.parametrize("steps", list(permutations(range(3))), ids=str)
def test_a_request_a_cart_and_a_checkout_without_items_join_in_any_order(shop, steps):
    now = time.time()
    filled = {"type": "cart_updated", "cart_id": SHOWN, "items": ["tea", "cup"], "time": now}
    actions = [
        partial(shop.ask, SHOWN),
        partial(shop.send, filled),
        partial(shop.send, order(items=None, time=now + 0.001)),
    ]
    for step in steps:
        actions[step]()
        results = shop.results()
    assert (outcome(results), results.unjoined) == ((1, {"EUR": 10}, 1, {}), 0)


def test_a_held_out_carts_order_counts_and_is_attributed_nothing(shop):
    shop.ask(SHOWN, SHOWN, OTHER, HELD)
    shop.send(order(), order("held", HELD, 7), order("unasked", "other"), order("cartless", None))
    results = shop.results()
    assert outcome(results) == (2, {"EUR": 10}, 1, {"EUR": 6})
    assert (results.shown.carts, results.held_out.carts, results.unjoined) == (2, 1, 2)
    assert money(results.held_out.revenue) == {"EUR": 7}
    assert [(one.item, one.shown, one.bought) for one in results.best_products] == [("cup", 2, 1)]


@pytest.mark.parametrize("steps", list(permutations(range(2))), ids=str)
def test_repeats_count_once_and_the_latest_edit_stands(shop, steps):
    shop.ask(SHOWN)
    now = time.time()
    edit = order(cart=None, total=4, items=[{"item": "pot", "price": 4}], updated_at=now + 5)
    for step in steps * 2:
        shop.send([order(), edit][step] | {"time": now})
        shop.save()
        shop.restart()
    assert outcome(shop.results()) == (1, {"EUR": 4}, 1, {"EUR": 4})


@pytest.mark.parametrize("is_early", [True, False])
def test_a_cancelled_order_leaves_until_it_is_restored(shop, is_early):
    shop.ask(SHOWN)
    now = time.time()
    for event in [order(time=now), CANCEL | {"time": now + 1}][:: -1 if is_early else 1]:
        shop.send(event)
        results = shop.save()
    assert (outcome(results), results.unjoined) == ((0, {}, 0, {}), 0)
    shop.send(order(time=now, updated_at=now + 2))
    assert shop.results().totals.orders == 1


def test_a_reused_cart_is_one_shopper_and_an_answer_counts_only_for_its_next_order(shop):
    for number, shown in enumerate([["cup"], ["pot"], ["cup"]]):
        shop.ask(SHOWN, shown=shown)
        shop.results()
        shop.send(order(None, id=f"event-{number}"))
    results = shop.results()
    assert outcome(results) == (3, {"EUR": 30}, 2, {"EUR": 12})
    assert (results.shown.carts, results.shown.shoppers) == (1, 1)


def test_imported_and_earlier_orders_never_count(shop):
    shop.ask(SHOWN)
    shop.send(order(time=time.time(), _import=5), order("old", time=time.time() - 3_600))
    results = shop.results()
    assert (results.totals.orders, results.unjoined) == (0, 0)


def test_currencies_stay_apart_and_a_missing_total_is_the_sum_of_the_lines(shop):
    shop.ask(SHOWN, OTHER)
    shop.send(order(total=None), order("yen", OTHER, 900, currency="JPY"))
    shop.send(order("unpriced", total=None, items=["tea"]))
    results = shop.results()
    assert (results.shown.orders, money(results.shown.revenue)) == (3, {"EUR": 6, "JPY": 900})


def test_a_variant_counts_for_the_product_that_was_suggested(shop):
    update_catalog(shop.store, [{"item": "cup", "parent": "cups"}, {"item": "cups", "name": "Cup"}])
    shop.ask(SHOWN, shown=["cups"])
    shop.send(order())
    [best] = shop.results().best_products
    assert (best.item, best.name, money(best.attributed_revenue)) == ("cups", "Cup", {"EUR": 6})


def test_a_line_without_a_price_takes_the_catalogues_in_the_same_currency(shop):
    update_catalog(shop.store, [{"item": "cup", "price": 4.5, "currency": "EUR"}])
    shop.ask(SHOWN, OTHER)
    shop.send(order(items=["cup"]), order("yen", OTHER, items=["cup"], currency="JPY"))
    assert outcome(shop.results())[2:] == (2, {"EUR": 4.5})


def test_a_cart_keeps_its_first_group_and_a_customers_carts_are_one_shopper(shop):
    named = (f"customer-{number}" for number in range(100))
    held = next(it for it in named if is_held_out("", shop.key.digest(it), HOLDOUT))
    shop.ask(SHOWN)
    shop.ask(SHOWN, OTHER, customer=held)
    shop.save()
    shop.restart()
    shop.ask(HELD, customer=held)
    shop.send(order(), order("p", OTHER))
    results = shop.results()
    groups = [(it.carts, it.shoppers, it.orders) for it in (results.shown, results.held_out)]
    assert groups == [(1, 1, 1), (2, 1, 1)]
    [warning] = results.warnings
    assert (warning.code, "1 of 2." in warning.message) == ("crossed_groups", True)


def test_a_held_out_cart_that_signs_in_and_sees_suggestions_is_warned_of(shop):
    named = (f"customer-{number}" for number in range(100))
    seeing = next(it for it in named if not is_held_out("", shop.key.digest(it), HOLDOUT))
    shop.ask(HELD)
    for _ in range(3):
        shop.ask(HELD, HELD, customer=seeing)
        shop.results()
    shop.send(order(cart=HELD))
    results = shop.results()
    assert (results.held_out.orders, results.totals.suggestions_bought) == (1, 0)
    assert [warning.code for warning in results.warnings] == ["crossed_groups"]
    assert len(shop.joiner._carts.answers) == 2


def test_each_cart_that_signs_in_or_out_is_counted_once_whichever_group_it_meets(shop):
    shop.ask(SHOWN, HELD, "guest")
    shop.ask("leaving", "staying", customer="ada")
    shop.send(order(), order("p", "staying"))
    for _ in range(2):
        shop.ask(SHOWN, HELD, HELD, "staying", customer="ada")
        shop.ask("leaving", "guest")
        results = shop.save()
        shop.restart()
        assert (results.totals.carts, results.switched_carts, results.switched_orders) == (5, 3, 1)


def test_no_id_is_stored_and_forgetting_leaves_no_link(shop):
    customer = shop.key.digest("ada")
    shop.ask(SHOWN, OTHER, customer="ada")
    shop.send(order(None, customer_id="ada"))
    waiting, before, saved = shop.stored(), shop.save(), shop.stored()
    for stored in (waiting, saved):
        assert str(shopper_of(customer)) in stored
        assert not any(name in stored for name in (SHOWN, OTHER, "ada", str(customer)))
    shop.send({"type": "customer_forgotten", "customer_id": "ada"})
    assert shop.results().totals == before.totals
    assert str(shopper_of(customer)) not in shop.stored()
    shop.ask(HELD, customer="ada")
    assert shop.results().totals.carts == 3
    assert str(shopper_of(customer)) not in shop.stored()


def test_sales_wait_only_so_long_for_a_cart_that_never_asks(shop, monkeypatch):
    shop.send(order())
    shop.results()
    assert "cup" in shop.stored()
    monkeypatch.setattr(joiner, "EARLY_SECONDS", -1)
    shop.results()
    assert shop.stored() == "[]"


def test_a_shop_that_names_no_cart_stores_nothing_for_the_results(shop):
    shop.send(order(cart=None))
    assert (shop.results().totals.orders, shop.stored()) == (0, "[]")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"items": ["a", {"item": "b", "price": -1}]}, r"items\[1\]\.price: "),
        ({"items": [{"price": 1}]}, r"items\[0\]\.item: "),
    ],
)
def test_an_unusable_line_is_refused_by_name(fields, cause):
    with pytest.raises(InvalidInputError, match=cause):
        parse_records(json.dumps(order() | fields).encode())


@pytest.mark.parametrize("total", ["Infinity", "12,50", -5, 1e13, {"amount": 5}, [5]])
@pytest.mark.parametrize("is_logged", [False, True], ids=["api", "own producer"])
def test_an_odd_total_or_currency_costs_no_order(shop, total, is_logged):
    shop.ask(SHOWN, OTHER)
    events = order(total=total, items=["cup"]), order("p", OTHER, currency=total)
    if is_logged:
        shop.consume([(None, json.dumps(event).encode()) for event in events])
    else:
        shop.send(*events)
    results = shop.results()
    assert outcome(results)[:2] == (2, {None: 10})
    assert [warning.code for warning in results.warnings] == ["missing_totals"]


def test_a_segment_edit_of_an_order_from_before_the_test_is_no_new_order(shop, monkeypatch):
    monkeypatch.setattr(platforms, "START", int(time.time()))
    shop.ask(SHOWN)
    edit = platforms.track("Order Updated", order_id="o", products=[{"sku": "cup"}], cart_id=SHOWN)
    [records], _, _ = parse_webhook(json.dumps(edit).encode(), segment.translate, "sku")
    shop.consume(records)
    assert shop.results().totals.orders == 0


def deliveries(cart, total):
    cup = {"sku": "cup", "quantity": 2, "price": "3.00"}
    in_shopify = {"current_total_price": total, "total_price": None, "currency": "EUR"}
    attribute = {
        "cart_token": "c",
        "note_attributes": [{"name": "_boughtwith_cart", "value": cart}],
    }
    meta = [{"key": "other", "value": {"a": 1}}, 5, {"key": "boughtwith_cart", "value": cart}]
    paid_later = partial(shopify.translate, "orders/updated")
    return [
        (paid_later, platforms.shopify_order([cup], cart_token=f"{cart}?key=k", **in_shopify)),
        (paid_later, platforms.shopify_order([cup], **in_shopify | attribute)),
        (
            partial(woocommerce.translate, "order.updated"),
            platforms.woo_order(
                [cup | {"total": "6"}], total=total, currency="EUR", meta_data=meta
            ),
        ),
        (
            segment.translate,
            platforms.track(
                "Order Completed", products=[cup], total=total, currency="EUR", cart_id=cart
            ),
        ),
    ]


@pytest.mark.parametrize(("total", "counted"), [("10.50", 10.5), ({"odd": 1}, 6)])
@pytest.mark.parametrize("number", range(4), ids=["token", "attribute", "meta", "segment"])
def test_webhooks_supply_the_cart_and_the_money(shop, monkeypatch, number, total, counted):
    monkeypatch.setattr(platforms, "START", int(time.time()))
    translate, payload = deliveries(SHOWN, total)[number]
    shop.ask(SHOWN)
    [records], _, _ = parse_webhook(json.dumps(payload).encode(), translate, "sku")
    shop.consume(records)
    assert outcome(shop.results()) == (1, {"EUR": counted}, 1, {"EUR": 6})


def test_shopify_orders_with_one_name_each_count_with_their_own_cart(shop, monkeypatch):
    monkeypatch.setattr(platforms, "START", int(time.time()))
    shop.ask(SHOWN, OTHER)
    for number, (cart, total) in enumerate([(SHOWN, "10"), (OTHER, "5")], 1):
        translate, payload = deliveries(cart, total)[0]
        body = json.dumps(payload | {"id": number}).encode()
        [records], _, _ = parse_webhook(body, translate, "sku")
        shop.consume(records)
    assert outcome(shop.results())[:2] == (2, {"EUR": 15})


def test_the_hash_is_the_same_in_every_release():
    """A change would move carts between the groups of every running test."""
    assert (digest("c1"), shopper_of(1)) == (3319699850703961938, 252339535303152183)
