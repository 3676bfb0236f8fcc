"""From decision values to probabilities."""

import numpy as np
from scipy.special import expit, log_softmax

from eukern.runtime.arrays import Array

_PRIOR_STRENGTH = 0.5
_LEAST_SLOPE = 0.02


def fit_slope(margins: Array, weights: Array, expected: float) -> tuple[float, float]:
    """The s that makes sigmoid(s f) fit held-out margins y f, and the weighted log loss there.

    There is no offset, so that the likelier class is always the one on f's side of zero. A weak
    pull towards the `expected` slope settles margins that are few, or all correct.
    """
    low, high = np.log(_LEAST_SLOPE), np.log(1 / _LEAST_SLOPE)
    for _ in range(14):
        middle = (low + high) / 2
        scaled = expected * np.exp(middle) * margins
        if 2 * _PRIOR_STRENGTH * middle < weights @ (scaled * expit(-scaled)):
            low = middle
        else:
            high = middle
    slope = expected * float(np.exp((low + high) / 2))
    return slope, float(weights @ np.logaddexp(0, -slope * margins))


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
