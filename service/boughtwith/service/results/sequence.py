"""A confidence sequence for the ratio of two means: intervals that hold at all looks at once.

A group's sum, divided by its dispersion (variance over mean), varies as a count of events would.
Two such counts are compared by the binomial likelihood ratio, which allows for the skew of a
small group's few orders. The ratio is held to the normal-mixture boundary. The dispersion is
estimated, so the guarantee is asymptotic, and simulations check it for small samples.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import exp, log, log1p

import numpy as np
from numpy.typing import NDArray

from boughtwith.service.results.models import Interval

ERROR_RATE = 0.05
MIXTURE_SPREAD = 0.25
"""Of the log ratio. The bound is tightest for intervals of ±25%, an eighth looser at ±5%."""
USELESS_BOUND = 100
"""An upper bound this many times the estimate says nothing, and is left out."""
LOG_RANGE = 30.0
"""No ratio or multiple is sought beyond e to this power, or its inverse."""


@dataclass(frozen=True)
class Counts:
    """Events in the two groups, and the odds of shown to held-out ones if the groups are alike."""

    shown: float
    held_out: float
    odds: float

    def rules_out(self, ratio: float, error_rate: float = ERROR_RATE) -> bool:
        events, odds = self.shown + self.held_out, self.odds * ratio
        if not events:
            return False
        expected = events * odds / (1 + odds), events / (1 + odds)
        pairs = zip((self.shown, self.held_out), expected, strict=True)
        deviance = 2 * sum(seen * log(seen / due) for seen, due in pairs if seen)
        information = MIXTURE_SPREAD**2 * events * self.odds / (1 + self.odds) ** 2
        return deviance > (1 + 1 / information) * (log1p(information) - 2 * log(error_rate))

    def interval(self) -> Interval:
        ratio = self.shown / self.held_out / self.odds if self.held_out else None
        centre = LOG_RANGE if ratio is None else log(ratio) if ratio else -LOG_RANGE
        low = _first(lambda at: self.rules_out(exp(at)), centre, -LOG_RANGE)
        farthest = max(centre, 0) + log(USELESS_BOUND)
        high = (
            None if ratio is None else _first(lambda at: self.rules_out(exp(at)), centre, farthest)
        )
        return Interval(
            estimate=None if ratio is None else ratio - 1,
            low=(low or 0) - 1,
            high=None if high is None else high - 1,
        )

    def multiple_needed(self, ratio: float) -> float | None:
        """How many times today's data would prove this ratio, if the estimate came out at it."""
        held_out = (self.shown + self.held_out) / (1 + self.odds * ratio)

        def proves(at: float) -> bool:
            grown = held_out * exp(at)
            return replace(self, shown=grown * self.odds * ratio, held_out=grown).rules_out(1)

        return _first(proves, 0, LOG_RANGE / 2)


def as_counts(
    values: NDArray[np.float64], held_out: NDArray[np.bool_], sizes: tuple[int, int]
) -> Counts | None:
    """For groups of these sizes, shown first, whose members without a value have 0.

    None if a group is empty, or every value is 0.
    """
    groups = values[~held_out], values[held_out]
    members = [max(size, len(group)) for size, group in zip(sizes, groups, strict=True)]
    if not all(members) or not values.any():
        return None
    # A small group has seldom met its share of large orders, so it would seem steadier than it is.
    pooled = _dispersion(values, sum(members))
    shown, held = (
        max(pooled, _dispersion(group, size)) for group, size in zip(groups, members, strict=True)
    )
    return Counts(
        shown=float(groups[0].sum()) / shown,
        held_out=float(groups[1].sum()) / held,
        odds=(members[0] / shown) / (members[1] / held),
    )


def _dispersion(values: NDArray[np.float64], size: int) -> float:
    """With one more member at 0, so that a few equal values don't pass for certainty."""
    total = float(values.sum())
    return float(np.square(values).sum()) / total - total / (size + 1) if total else 0.0


def _first(holds: Callable[[float], bool], start: float, end: float) -> float | None:
    """e to the power at which the condition begins to hold, on the way from start to end."""
    if not holds(end):
        return None
    while abs(end - start) > 1e-7:
        middle = (start + end) / 2
        start, end = (start, middle) if holds(middle) else (middle, end)
    return exp(end)
