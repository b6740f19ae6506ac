"""The measures of a rule X ⇒ Y, each worked out from four counts."""

from statistics import NormalDist
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from boughtwith.miner._runtime.arrays import Floats, Int64s
from boughtwith.miner.errors import InputError

Measure = Literal[
    "count",
    "support",
    "confidence",
    "lift",
    "lift_low",
    "lift_high",
    "leverage",
    "conviction",
    "jaccard",
    "cosine",
    "kulczynski",
    "zhang",
    "p_value",
    "p_holm",
    "p_bh",
]
MEASURES: tuple[Measure, ...] = get_args(Measure)
USUAL: tuple[Measure, ...] = ("count", "support", "confidence", "lift")
LOWER_IS_STRONGER: tuple[Measure, ...] = ("p_value", "p_holm", "p_bh")

_STANDARD_ERRORS = NormalDist().inv_cdf(0.975)


def known_measure(name: str) -> Measure:
    if name not in MEASURES:
        raise InputError(f"no measure is called {name!r}: choose from {', '.join(MEASURES)}")
    return name


def lift_of(both: Any, x: Any, y: Any, n: int) -> Any:
    """For one rule's counts, or for arrays of them."""
    return both * n / (x * y)


class Counts(NamedTuple):
    """Baskets with both sides, with X, with Y, and in all.

    A ratio is one division of whole numbers where it can be, so that equal ratios are equal floats.
    """

    both: Int64s
    x: Int64s
    y: Int64s
    n: int

    def support(self) -> Floats:
        return self.both / self.n

    def confidence(self) -> Floats:
        """High for any X if Y is a bestseller."""
        return self.both / self.x

    def lift(self) -> Floats:
        """1 for independent sides. Rare items inflate it."""
        return lift_of(self.both, self.x, self.y, self.n)  # type: ignore[no-any-return]

    def lift_low(self) -> Floats:
        return self.lift() / self._lift_margin()

    def lift_high(self) -> Floats:
        return self.lift() * self._lift_margin()

    def leverage(self) -> Floats:
        """0 for independent sides. It favours common items."""
        return self._excess() / self.n**2

    def conviction(self) -> Floats:
        """1 for independent sides, and infinite if X is never bought without Y."""
        return _ratio(self.x * (self.n - self.y), self.n * (self.x - self.both), np.inf)

    def jaccard(self) -> Floats:
        return self.both / (self.x + self.y - self.both)

    def cosine(self) -> Floats:
        return np.sqrt(self.both**2 / (self.x * self.y))

    def kulczynski(self) -> Floats:
        mean: Floats = self.both * (self.x + self.y) / (2 * self.x * self.y)
        return mean

    def zhang(self) -> Floats:
        """From −1 to 1. It is 0 for independent sides, so also if one is in every basket."""
        most = np.maximum(self.both * (self.n - self.x), self.x * (self.y - self.both))
        return _ratio(self._excess(), most, 0)

    def p_value(self) -> Floats:
        from boughtwith.miner.significance import fisher  # Only this measure waits for Numba.

        return fisher(self.both, self.x, self.y, self.n)

    def _excess(self) -> Int64s:
        return self.both * self.n - self.x * self.y

    def _lift_margin(self) -> Floats:
        """For a 95% interval, by the delta method on ln(lift). Rough for counts below about 10."""
        variance = 1 / self.both - 1 / self.x - 1 / self.y + (2 * self.lift() - 1) / self.n
        margin: Floats = np.exp(_STANDARD_ERRORS * np.sqrt(variance.clip(min=0)))
        return margin


def _ratio(above: Int64s, below: Int64s, if_by_zero: float) -> Floats:
    ratios = np.full(len(above), if_by_zero, np.float64)
    np.divide(above, below, out=ratios, where=below != 0)
    return ratios
