from dataclasses import replace
from datetime import timedelta

import pytest

from boughtwith.service.results.models import Interval, Money, Result
from boughtwith.service.results.records import Records, Visits
from tests.service.results.shops import DAYS, NOW, START, Bought, JoinedOrder, records, summarise

DAY = START.date()
SHOP = records(rise=0.5)


def even_test(shown, held_out, carts=100):
    """Two groups of equal size, with orders of these totals."""
    orders = [
        JoinedOrder(DAY, is_held_out, f"{is_held_out}-{cart}", total, "EUR")
        for is_held_out, totals in ((False, shown), (True, held_out))
        for cart, total in enumerate(totals)
    ]
    visits = [Visits(DAY, is_held_out, carts, carts) for is_held_out in (False, True)]
    return summarise(Records(0.5, START, visits=visits, orders=orders), NOW)


def with_orders(orders):
    return summarise(replace(SHOP, orders=list(orders)), NOW)


def codes(result):
    return [warning.code for warning in result.warnings]


def test_the_estimates_are_the_plain_ratios():
    uplift = even_test([20, 40] * 15, [20, 30] * 10).uplift
    assert uplift.revenue_per_cart.estimate == pytest.approx(900 / 500 - 1)
    assert uplift.conversion.estimate == pytest.approx(30 / 20 - 1)
    assert uplift.order_value.estimate == pytest.approx(30 / 25 - 1)
    assert uplift.capped == 0


@pytest.mark.parametrize(
    ("rise", "holdout", "state"),
    [
        (0.5, 0.5, "proven_gain"),
        (1, 0.1, "proven_gain"),
        (-0.4, 0.5, "proven_loss"),
        (0, 0.5, "not_proven"),
    ],
)
def test_the_verdict_follows_the_planted_effect(rise, holdout, state):
    result = summarise(records(rise=rise, holdout=holdout), NOW)
    change = result.uplift.revenue_per_cart
    assert change.low < rise < change.high
    assert result.verdict.state == state
    assert f"{change.low:+.1%} to {change.high:+.1%}" in result.verdict.detail
    assert not result.warnings


@pytest.mark.parametrize(
    ("shown", "held_out"),
    [
        ([], []),
        ([30], []),
        ([], [30]),
        ([30], [10]),
        ([0, 0], [0]),
        ([30] * 3, [10] * 2),
        ([1e12], [5]),
    ],
)
def test_the_first_few_orders_prove_nothing(shown, held_out):
    result = even_test(shown, held_out)
    assert result.verdict.state == "not_proven"
    assert "too few orders" in result.verdict.detail
    for change in (result.uplift.conversion, result.uplift.order_value):
        assert change.low is None or change.low < 0
        assert change.high is None or change.high > 0
    assert Result.model_validate_json(result.model_dump_json()) == result


def test_a_group_without_orders_can_still_be_proven_worse():
    gain, loss = even_test([30] * 60, []), even_test([], [30] * 60)
    assert (gain.verdict.state, gain.uplift.revenue_per_cart.estimate) == ("proven_gain", None)
    assert (loss.verdict.state, loss.uplift.revenue_per_cart.estimate) == ("proven_loss", -1)


def test_equal_orders_from_every_cart_leave_some_doubt():
    change = even_test([30] * 100, [30] * 100).uplift.revenue_per_cart
    assert -0.2 < change.low < -0.01
    assert 0.01 < change.high < 0.2


@pytest.mark.parametrize("held_out", [False, True])
def test_one_enormous_order_is_capped_in_either_group(held_out):
    before = with_orders(SHOP.orders).uplift
    result = with_orders([*SHOP.orders, JoinedOrder(DAY, held_out, "firm", 1e9, "EUR")])
    for measure in ("revenue_per_cart", "order_value"):
        expected = getattr(before, measure).model_dump()
        assert getattr(result.uplift, measure).model_dump() == pytest.approx(expected, abs=0.02)
    (cap,) = result.uplift.caps
    assert f"at most {cap.amount:,.2f} EUR" in " ".join(result.notes)


@pytest.mark.parametrize("total", [1e7, 50, None])
@pytest.mark.parametrize("others", [3, len(SHOP.orders)])
def test_one_enormous_order_is_attributed_no_more_than_a_large_one(total, others):
    orders = SHOP.orders[:others]
    firm = JoinedOrder(DAY, False, "firm", total, "EUR", [Bought("cup", 1e7), Bought("jam", None)])
    before, after = with_orders(orders), with_orders([*orders, firm])
    exact = sum(line.revenue for order in orders for line in order.bought)
    assert sum(one.amount for one in before.totals.attributed_revenue) == exact
    [whole], [cups] = after.totals.attributed_revenue, after.best_products[0].attributed_revenue
    assert cups.amount <= whole.amount
    assert exact < whole.amount <= exact + max(50, *(order.total for order in orders))
    assert ["Such orders: 1." in " ".join(it.notes) for it in (before, after)] == [False, True]


def test_a_customer_with_many_orders_counts_once():
    many = [JoinedOrder(DAY, True, "firm", 40, "EUR")] * 500
    before, after = with_orders(SHOP.orders).uplift, with_orders([*SHOP.orders, *many]).uplift
    for measure in ("revenue_per_cart", "conversion", "order_value"):
        expected = pytest.approx(getattr(before, measure).estimate, abs=0.02)
        assert getattr(after, measure).estimate == expected


def test_currencies_are_kept_apart_and_their_units_change_nothing():
    def partly_in_yen(rate):
        return with_orders(
            order if at % 10 else order._replace(total=order.total * rate, currency="JPY")
            for at, order in enumerate(SHOP.orders)
        )

    result, in_euros = partly_in_yen(160), with_orders(SHOP.orders)
    change = result.uplift.revenue_per_cart.model_dump()
    assert change == pytest.approx(partly_in_yen(1).uplift.revenue_per_cart.model_dump(), abs=1e-5)
    assert change == pytest.approx(in_euros.uplift.revenue_per_cart.model_dump(), abs=0.02)
    for sums in (result.shown.revenue, result.totals.attributed_revenue, result.uplift.caps):
        assert [money.currency for money in sums] == ["EUR", "JPY"]


def test_the_forecast_is_when_the_same_figures_would_be_proof():
    def after(days):
        return even_test([30] * 11 * days, [30] * 9 * days, carts=100 * days).verdict

    days_left = after(DAYS).days_left
    assert f"about {days_left} more days" in after(DAYS).detail
    assert after(DAYS + days_left - 1).state == "not_proven"
    assert after(DAYS + days_left).state == "proven_gain"


def test_an_effect_too_small_to_prove_gets_no_date():
    verdict = even_test([30] * 20, [30] * 20).verdict
    assert verdict.days_left is None
    assert "more than a year" in verdict.detail


def test_without_carts_or_a_holdout_the_words_say_what_to_do():
    nothing, unmeasured = summarise(Records(0.1, START), NOW), summarise(records(holdout=0), NOW)
    assert nothing.verdict.state == "no_data"
    assert "cart_id" in nothing.verdict.detail
    assert nothing.uplift.revenue_per_cart == Interval()
    assert (unmeasured.verdict.state, unmeasured.uplift) == ("no_holdout", None)
    assert "BOUGHTWITH_HOLDOUT" in unmeasured.verdict.detail
    assert unmeasured.notes[0].startswith("Attributed revenue is not uplift")


def test_groups_of_the_wrong_size_withhold_the_verdict():
    result = summarise(replace(SHOP, holdout=0.4), NOW)
    assert (result.verdict.state, codes(result)) == ("unreliable", ["uneven_groups"])


def test_checkouts_that_do_not_join_and_dropped_records_are_warned_of():
    assert codes(summarise(replace(SHOP, unjoined=100), NOW)) == []
    assert codes(summarise(replace(SHOP, unjoined=5000, dropped=1), NOW)) == [
        "few_joined",
        "dropped",
    ]


def test_late_sign_ins_are_always_stated_and_warned_of_above_a_tenth_of_orders():
    shop = records(holdout=0.02, conversion=1, carts=1000)
    few = summarise(replace(shop, switched_carts=130, switched_orders=100), NOW)
    assert (codes(few), "Such carts: 130. Their orders: 100." in " ".join(few.notes)) == ([], True)
    many = replace(shop, switched_carts=600, switched_orders=500)
    [warning] = summarise(many, NOW).warnings
    assert (warning.code, "about 50%" in warning.message) == ("crossed_groups", True)
    assert codes(summarise(replace(many, holdout=0), NOW)) == []


def test_orders_without_totals_still_give_conversion():
    result = with_orders(order._replace(total=None) for order in SHOP.orders)
    assert (result.verdict.state, codes(result)) == ("no_totals", ["missing_totals"])
    assert result.uplift.revenue_per_cart == Interval()
    assert result.uplift.conversion == with_orders(SHOP.orders).uplift.conversion


def test_days_and_products_count_what_was_shown_and_bought():
    tomorrow = DAY + timedelta(days=1)
    visits = [Visits(tomorrow, False, 30, 30), Visits(DAY, False, 20, 18)]
    orders = [
        JoinedOrder(DAY, False, "a", 20, "EUR", [Bought("cup", 4.5), Bought("pot", 10)]),
        JoinedOrder(DAY, False, "b", 9, "EUR"),
        JoinedOrder(tomorrow, False, "c", 900, "JPY", [Bought("cup", 700), Bought("jam", None)]),
    ]
    shown = {"cup": 10, "pot": 10, "jam": 5, "nail": 50, "new": 1}
    recorded = Records(0, START, None, visits, orders, shown=shown)
    result = summarise(recorded, NOW, {"cup": "Teacup"}.get)

    euros, yen = Money(amount=14.5, currency="EUR"), Money(amount=700, currency="JPY")
    assert [
        (day.day, day.carts, day.orders, day.suggestions_bought, day.attributed_revenue)
        for day in result.days
    ] == [(DAY, 20, 2, 2, [euros]), (tomorrow, 30, 1, 2, [yen])]
    assert result.totals.attributed_revenue == [euros, yen]
    best = [(one.name or one.item, one.shown, one.bought) for one in result.best_products]
    assert best == [("Teacup", 10, 2), ("jam", 5, 1), ("pot", 10, 1)]
    assert [one.item for one in result.worst_products] == ["nail"]


def test_an_ended_test_forecasts_nothing():
    verdict = summarise(replace(records(), ended=NOW), NOW).verdict
    assert (verdict.headline, verdict.days_left) == ("Not proven", None)
