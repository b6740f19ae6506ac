"""What the results say in plain words. Only revenue per cart is ever called proven."""

from math import ceil

from boughtwith.service.results.figures import amounts, estimate, span
from boughtwith.service.results.models import Caution, Interval, Verdict
from boughtwith.service.results.records import Records
from boughtwith.service.results.uplift import Comparison

SMALL_RISE = 0.05
LONGEST_FORECAST_DAYS = 365
FORECAST_FROM_ORDERS = 30
LOW_JOINED_SHARE = 0.5
JOINING_JUDGED_FROM_CHECKOUTS = 10
HIGH_SWITCHED_SHARE = 0.1
HOLDOUT = "BOUGHTWITH_HOLDOUT"


def verdict(records: Records, comparison: Comparison | None, days_running: float) -> Verdict:
    if not any(visits.carts for visits in records.visits):
        return Verdict(
            state="no_data",
            headline="No carts recorded" if records.ended else "No carts recorded yet",
            detail="Send a `cart_id` with each request for suggestions, and the same one with that "
            "cart's checkout, along with its `total` and `currency`.",
        )
    if comparison is None:
        return Verdict(
            state="no_holdout",
            headline="Uplift is not measured without a hold-out",
            detail=f"To learn what suggestions add, set `{HOLDOUT}=0.1`, so that a tenth of carts "
            "get none and can be compared with the rest. 0.5 gives the quickest answer.",
        )
    if comparison.is_uneven:
        return Verdict(
            state="unreliable",
            headline="This test can't be trusted",
            detail="The groups' sizes are off, so a difference between them may have another "
            f"cause than suggestions. Mend that, then change `{HOLDOUT}` to start a new test.",
        )
    if comparison.orders and not comparison.priced_orders:
        return Verdict(
            state="no_totals",
            headline="Revenue is not measured without order totals",
            detail="Send `total` and `currency` with each checkout. Only conversion can be "
            "compared without them.",
        )
    return _effect(records, comparison, days_running)


def _effect(records: Records, comparison: Comparison, days_running: float) -> Verdict:
    change = comparison.uplift.revenue_per_cart
    if change.low is not None and change.low > 0:
        return Verdict(
            state="proven_gain",
            headline="Proven: suggestions raise revenue per cart",
            detail=_measured(change),
        )
    if change.high is not None and change.high < 0:
        return Verdict(
            state="proven_loss",
            headline="Proven: suggestions lower revenue per cart",
            detail=f"{_measured(change)} Look at the worst products, and at where the page puts "
            "its suggestions.",
        )
    headline = "Not proven" if records.ended else "Not proven yet"
    revenue = comparison.revenue
    if (
        revenue is None
        or change.estimate is None
        or comparison.priced_orders < FORECAST_FROM_ORDERS
    ):
        detail = "There are too few orders to tell an effect from chance"
        detail += "." if records.ended else ", or to say how long that may take."
        return Verdict(state="not_proven", headline=headline, detail=detail)
    detail = f"{_measured(change)} That could be chance."
    if records.ended:
        return Verdict(state="not_proven", headline=headline, detail=detail)

    days_left, for_small_rise = (
        _days_left(revenue.multiple_needed(1 + rise), days_running)
        for rise in (change.estimate, SMALL_RISE)
    )
    detail += f" If the estimate and the traffic hold, proof may take {_wait(days_left)}."
    if abs(change.estimate) > SMALL_RISE or days_left is None:
        detail += f" A true rise of {SMALL_RISE:.0%} would take {_wait(for_small_rise)}."
    if days_left is None and records.holdout < 0.25:
        detail += f" A new test with `{HOLDOUT}=0.5` would be quicker."
    return Verdict(state="not_proven", headline=headline, detail=detail, days_left=days_left)


def _measured(change: Interval) -> str:
    if change.estimate is None:
        return "Held-out carts have brought no revenue, so the change has no size yet."
    return (
        f"Revenue per cart is {estimate(change)} against held-out carts, and the true "
        f"change is likely to be {span(change)}."
    )


def _days_left(multiple: float | None, days_running: float) -> int | None:
    if multiple is None:
        return None
    days = max(ceil((multiple - 1) * days_running), 1)
    return days if days <= LONGEST_FORECAST_DAYS else None


def _wait(days: int | None) -> str:
    if days is None:
        return "more than a year"
    return "about a day more" if days == 1 else f"about {days} more days"


def warnings(records: Records, comparison: Comparison | None) -> list[Caution]:
    found = []
    if comparison and comparison.is_uneven:
        share = comparison.shoppers[1] / sum(comparison.shoppers)
        message = (
            f"The groups' sizes are off: {share:.1%} of shoppers were held out, where "
            f"{records.holdout:.1%} should be. Check that no cache answers in the service's "
            "place, and that a cart keeps its id when it gets no suggestions."
        )
        found.append(Caution(code="uneven_groups", message=message))
    joined = len(records.orders)
    checkouts = joined + records.unjoined
    if (
        records.visits
        and checkouts >= JOINING_JUDGED_FROM_CHECKOUTS
        and joined < LOW_JOINED_SHARE * checkouts
    ):
        message = (
            f"Few checkouts join a cart that asked for suggestions: {joined:,} of {checkouts:,}. "
            "The rest are left out. Check that a checkout has the same `cart_id` as its requests."
        )
        found.append(Caution(code="few_joined", message=message))
    if records.dropped:
        message = (
            f"Records were dropped under overload: {records.dropped:,}. Both groups lose them "
            "alike, but the counts and the attributed revenue may be too low."
        )
        found.append(Caution(code="dropped", message=message))
    if comparison and records.switched_orders > HIGH_SWITCHED_SHARE * joined:
        message = (
            "Many orders are of carts whose shopper signed in or out midway: "
            f"{records.switched_orders:,} of {joined:,}. So up to about "
            f"{records.switched_orders / joined:.0%} of the effect is missed. Name the customer "
            "in all of a cart's requests, or in none."
        )
        found.append(Caution(code="crossed_groups", message=message))
    if missing := records.orders["total"].null_count():
        message = (
            f"No total came with {missing:,} of {joined:,} orders, or none that is a number from "
            "0. They count for conversion, and not for revenue per cart or order value."
        )
        found.append(Caution(code="missing_totals", message=message))
    return found


def notes(records: Records, comparison: Comparison | None, enormous_orders: int) -> list[str]:
    found = [
        "Attributed revenue is not uplift. It is what suggested products sold for, and some of "
        "them would have been bought anyway. Only a hold-out shows what suggestions add."
    ]
    if enormous_orders:
        found.append(
            "In attributed revenue, an enormous order is scaled down to the size of a large "
            f"ordinary one. Such orders: {enormous_orders:,}."
        )
    if comparison is None:
        return found
    uplift = comparison.uplift
    found.append(
        "The ranges are 95% intervals that stay valid however often you look. The verdict rests "
        "on revenue per cart alone. A known customer's carts count as one."
    )
    if records.switched_carts:
        found.append(
            "A cart whose shopper signs in or out midway counts in its first group, though it may "
            "then be answered as the other. That can shrink the uplift. Such carts: "
            f"{records.switched_carts:,}. Their orders: {records.switched_orders:,}."
        )
    if uplift.caps:
        found.append(
            "So that no enormous order decides the uplift, a shopper in either group counts for "
            f"at most {amounts(uplift.caps, ' or ')}. Shoppers above that: {uplift.capped:,}."
        )
    if len(uplift.caps) > 1:
        found.append(
            "Currencies are never added up. For the uplift, each order is measured against the "
            "median order in its own currency."
        )
    return found
