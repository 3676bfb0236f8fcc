"""The marginal likelihood of a Gaussian process, at the best overall scale."""

import numpy as np

from eukern.learning.holdout import precision
from eukern.runtime.arrays import Array

_TINY = 1e-100


class Evidence:
    """(m / 2) ln(y' A y) - (1 / 2) ln det A, averaged over the columns of y.

    This is minus the log evidence, up to a constant. An intercept takes one from m.
    """

    def __init__(self, y: Array, weights: Array, fit_intercept: bool) -> None:
        self.y, self.weights, self.fit_intercept = y.reshape(len(y), -1), weights, fit_intercept

    def __call__(self, gram: Array, noise: float) -> tuple[float, Array]:
        """The value, and its derivative in K + diag(noise / weights). K is overwritten."""
        freedom, targets = len(self.y) - self.fit_intercept, self.y.shape[1]
        inverse, log_determinant = precision(gram, noise / self.weights, self.fit_intercept)
        coef = inverse @ self.y
        fits = np.maximum(np.sum(coef * self.y, axis=0), _TINY)
        inverse -= np.dot(coef * (freedom / (targets * fits)), coef.T)
        inverse /= 2
        return float(freedom * np.log(fits).mean() + log_determinant) / 2, inverse
