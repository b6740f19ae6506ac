"""Newton's method for weights that are pulled towards their defaults."""

from collections.abc import Callable

import numpy as np

from boughtwith.miner._runtime.arrays import Floats

PULL_TO_DEFAULTS = 30.0


def likeliest(
    surprise: Callable[[Floats], float],
    derivatives: Callable[[Floats], tuple[Floats, Floats]],
    defaults: Floats,
    pull: float,
    steps: int,
) -> Floats:
    """Minimise `surprise`, given its slope and curvature, plus the pull. Rounded to two places."""

    def loss(weights: Floats) -> float:
        return surprise(weights) + pull / 2 * float(np.square(weights - defaults).sum())

    weights = defaults
    for _ in range(steps):
        slope, curvature = derivatives(weights)
        slope = slope + pull * (weights - defaults)
        curvature = curvature + pull * np.eye(len(slope))
        step, before = np.linalg.solve(curvature, slope), loss(weights)
        while loss(weights - step) > before + 1e-6:  # Far from the best, a whole step overshoots.
            step /= 2
        weights = weights - step
    return weights.round(2)
