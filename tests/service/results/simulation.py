"""Hold-out tests with a known effect, looked at every day.

`python -m tests.service.results.simulation [SHOP...]` prints the figures of docs/results.md.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from boughtwith.service.results import words
from boughtwith.service.results.models import Interval, Uplift, Verdict
from boughtwith.service.results.records import Records, Visits
from boughtwith.service.results.uplift import Sample, compare

DAYS = 30
START = datetime(2026, 3, 1, tzinfo=UTC)


def lognormal(sigma):
    return lambda random, size: 40 * random.lognormal(0, sigma, size)


def pareto(tail):
    return lambda random, size: 20 * (1 + random.pareto(tail, size))


def with_wholesale(random, size):
    return lognormal(0.6)(random, size) * np.where(random.random(size) < 0.01, 100, 1)


USUAL_TOTALS = lognormal(1)


@dataclass(frozen=True)
class Shop:
    carts_a_day: int
    conversion: float
    holdout: float
    totals: Callable = USUAL_TOTALS
    customers: int = 0
    """Who share half of the carts, unevenly, and each of whom has a level of spending."""
    in_yen: float = 0


SHOPS = {
    "lognormal": Shop(1000, 0.1, 0.5),
    "tenth": Shop(1000, 0.1, 0.1, lognormal(1.5)),
    "pareto": Shop(1000, 0.1, 0.05, pareto(1.2)),
    "small": Shop(30, 0.05, 0.1),
    "wholesale": Shop(300, 0.2, 0.05, with_wholesale),
    "repeat": Shop(300, 0.3, 0.1, customers=500),
    "currencies": Shop(300, 0.2, 0.2, in_yen=0.2),
    "all-buy": Shop(50, 0.95, 0.1, pareto(2)),
}


def looks(
    shop, random, *, value=0.0, conversion=0.0, days=None
) -> Iterator[tuple[Verdict, Uplift]]:
    """What the product says after each of the days, with these rises in the shown group."""
    days = days or range(1, DAYS + 1)
    carts = shop.carts_a_day * max(days)
    shopper, level = np.arange(carts) + shop.customers, np.ones(carts + shop.customers)
    if shop.customers:
        known, loyalty = random.random(carts) < 0.5, random.lognormal(0, 1.5, shop.customers)
        shopper[known] = random.choice(shop.customers, known.sum(), p=loyalty / loyalty.sum())
        level[: shop.customers] = random.lognormal(0, 0.7, shop.customers)
    held_out = (random.random(len(level)) < shop.holdout)[shopper]
    is_new = np.zeros(carts, bool)
    is_new[np.unique(shopper, return_index=True)[1]] = True
    seen = np.cumsum([is_new & ~held_out, is_new & held_out], axis=1)

    chance = shop.conversion * np.where(held_out, 1, 1 + conversion)
    ordered = np.flatnonzero(random.random(carts) < chance)
    buyer, its_held_out = shopper[ordered], held_out[ordered]
    in_yen = random.random(len(ordered)) < shop.in_yen
    total = shop.totals(random, len(ordered)) * level[buyer]
    total *= np.where(its_held_out, 1, 1 + value) * np.where(in_yen, 160, 1)
    columns = buyer, its_held_out, total, np.where(in_yen, "JPY", "EUR")

    records = Records(shop.holdout, START, visits=[Visits(START.date(), False, carts, carts)])
    for day in days:
        end = day * shop.carts_a_day
        so_far = [column[: np.searchsorted(ordered, end)] for column in columns]
        comparison = compare(Sample(shop.holdout, tuple(seen[:, end - 1].tolist()), *so_far))
        yield words.verdict(records, comparison, day), comparison.uplift


def holds(interval: Interval, change: float) -> bool:
    too_low = interval.low is not None and change < interval.low
    return not too_low and (interval.high is None or change <= interval.high)


def false_claims(shop, tests, seed):
    """The shares of tests with no effect in which, on any day, the verdict claims something, and
    in which it does or any of the three intervals leaves out 0."""
    random, in_words, anywhere = np.random.default_rng(seed), 0, 0
    for _ in range(tests):
        verdicts, uplifts = zip(*looks(shop, random), strict=True)
        claimed = any(verdict.state != "not_proven" for verdict in verdicts)
        intervals = [
            one
            for its in uplifts
            for one in (its.revenue_per_cart, its.conversion, its.order_value)
        ]
        in_words += claimed
        anywhere += claimed or not all(holds(one, 0) for one in intervals)
    return in_words / tests, anywhere / tests


def coverage(shop, tests, seed, rise=0.05):
    """The share of tests whose interval holds the rise on every day. It is planted in order value
    and in conversion by turns."""
    random = np.random.default_rng(seed)
    planted = [{"conversion" if test % 2 else "value": rise} for test in range(tests)]
    return np.mean(
        [
            all(holds(uplift.revenue_per_cart, rise) for _, uplift in looks(shop, random, **effect))
            for effect in planted
        ]
    )


def power(shop, tests, seed, rise, days=DAYS):
    """The share of tests that say on their last day that a rise in order value is proven."""
    random = np.random.default_rng(seed)
    last = [next(looks(shop, random, value=rise, days=[days]))[0] for _ in range(tests)]
    return np.mean([verdict.state == "proven_gain" for verdict in last])


def main(names):
    print("Shop | False verdict | Any false interval | 5% always inside | 20% proven | 50% proven")
    for name in names or SHOPS:
        shop = SHOPS[name]
        shares = *false_claims(shop, 1000, 1), coverage(shop, 1000, 2)
        shares += power(shop, 1000, 3, 0.2), power(shop, 1000, 4, 0.5)
        print(name, *(f"{share:.1%}" for share in shares), sep=" | ", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
