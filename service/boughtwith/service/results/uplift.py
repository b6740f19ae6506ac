"""The two groups of a test, compared shopper by shopper."""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
from numpy.typing import NDArray

from boughtwith.service.results.models import Interval, Money, Uplift
from boughtwith.service.results.sequence import Counts, as_counts

LOWEST_CAP = 3
"""As a multiple of the median buyer's spending."""
FALSE_ALARM_RATE = 0.001
"""For groups whose sizes are off, over a whole test."""


@dataclass(frozen=True)
class Sample:
    """The arrays have an entry for each order."""

    holdout: float
    shoppers: tuple[int, int]
    """Shown and held out, whether they ordered or not."""
    shopper: NDArray[np.int64]
    held_out: NDArray[np.bool_]
    total: NDArray[np.float64]
    """NaN where it is unknown."""
    currency: NDArray[np.str_]


@dataclass(frozen=True)
class Comparison:
    uplift: Uplift
    revenue: Counts | None
    shoppers: tuple[int, int]
    is_uneven: bool
    orders: int
    priced_orders: int


def compare(sample: Sample) -> Comparison:
    values, medians = _in_median_orders(sample)
    keys, buyer = np.unique(sample.shopper * 2 + sample.held_out, return_inverse=True)
    held_out = keys % 2 == 1
    spent = np.bincount(buyer, np.nan_to_num(values)).astype(np.float64)
    priced_orders = np.bincount(buyer, ~np.isnan(values))
    priced = priced_orders > 0
    cap = _cap(spent, sample.holdout)

    revenue = as_counts(np.minimum(spent, cap), held_out, sample.shoppers)
    conversion = as_counts(np.ones(len(keys)), held_out, sample.shoppers)
    mean_order = np.minimum(spent[priced] / priced_orders[priced], cap)
    order_value = as_counts(mean_order, held_out[priced], (0, 0))
    uplift = Uplift(
        revenue_per_cart=revenue.interval() if revenue else Interval(),
        conversion=conversion.interval() if conversion else Interval(),
        order_value=order_value.interval() if order_value else Interval(),
        caps=[
            Money(amount=round(cap * median, 4), currency=code or None)
            for code, median in medians.items()
        ],
        capped=int((spent > cap).sum()),
    )
    return Comparison(
        uplift, revenue, sample.shoppers, _is_uneven(sample), len(values), int(priced_orders.sum())
    )


def _in_median_orders(sample: Sample) -> tuple[NDArray[np.float64], dict[str, float]]:
    """Each total over the median of its currency in both groups, which needs no exchange rate."""
    values, medians = sample.total.copy(), {}
    for code in np.unique(sample.currency[sample.total > 0]).tolist():
        its = (sample.currency == code) & (sample.total > 0)
        medians[code] = _lower_median(np.sort(values[its]))
        values[its] /= medians[code]
    return values, medians


def _cap(spent: NDArray[np.float64], holdout: float) -> float:
    """If the smaller group is due n buyers, one buyer in 2√n is capped at most.

    That share falls as fast as the intervals narrow, so the cap's bias stays small beside them.
    """
    ranked = np.sort(spent[spent > 0])
    if not len(ranked):
        return 0.0
    in_smaller_group = max(len(ranked) * min(holdout, 1 - holdout), 1)
    capped = ceil(len(ranked) / (2 * sqrt(in_smaller_group)))
    return max(float(ranked[max(len(ranked) - capped - 1, 0)]), LOWEST_CAP * _lower_median(ranked))


def _lower_median(ranked: NDArray[np.float64]) -> float:
    return float(ranked[(len(ranked) - 1) // 2])


def _is_uneven(sample: Sample) -> bool:
    if sample.holdout == 1:
        return sample.shoppers[0] > 0
    odds = (1 - sample.holdout) / sample.holdout
    return Counts(*sample.shoppers, odds).rules_out(1, FALSE_ALARM_RATE)
