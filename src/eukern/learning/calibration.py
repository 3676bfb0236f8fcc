"""From decision values to probabilities."""

import numpy as np
from scipy.special import expit, log_softmax

from eukern.runtime.arrays import Array

# What sigmoid(slope f) usually needs, for an f that was fitted with each loss.
EXPECTED_SLOPES = {"logistic": 1.0, "hinge": 2.0, "squared": 3.0}
_PRIOR_STRENGTH = 0.5


def fit_slope(
    margins: Array, weights: Array, expected: float, start: float | None = None
) -> tuple[float, float]:
    """The s that makes sigmoid(s f) fit held-out margins y f, and the weighted log loss there.

    There is no offset, so that the likelier class is always the one on f's side of zero. A weak
    gamma prior about the `expected` slope settles margins that are few, or all correct.
    """
    slope, weighted = start or expected, weights * margins
    for _ in range(50):  # Newton's method, which cannot overshoot from below
        wrong = expit(-slope * margins)
        gradient = _PRIOR_STRENGTH * (1 / expected - 1 / slope) - weighted @ wrong
        curvature = _PRIOR_STRENGTH / slope**2 + (weighted * margins) @ (wrong * (1 - wrong))
        before, slope = slope, float(max(slope - gradient / curvature, slope / 4))
        if abs(slope - before) < 1e-4 * slope:
            break
    prior = _PRIOR_STRENGTH * (slope / expected - 1 - np.log(slope / expected))
    return slope, float(weights @ np.logaddexp(0, -slope * margins) + prior)


def couple(odds: Array, classes: int) -> Array:
    """Log probabilities from the log odds of the second class of each pair (Price et al., 1995).

    1 / p_a = 1 + sum_b exp(odds of b against a), which is exact if the odds are consistent.
    """
    against = np.zeros((len(odds), classes, classes))
    first, second = np.triu_indices(classes, 1)
    against[:, first, second], against[:, second, first] = odds, -odds
    largest = against.max(axis=2)
    against -= largest[:, :, None]
    return log_softmax(-largest - np.log(np.exp(against, out=against).sum(axis=2)), axis=1)
