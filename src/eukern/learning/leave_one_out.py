"""The error of kernel ridge regression on rows, or groups of rows, that it has not seen."""

import numpy as np

from eukern.learning.holdout import Holdout, precision
from eukern.runtime.arrays import Array

_TINY = 1e-100


class LeaveOneOut:
    """(m / 2) ln(sum_i weights_i r_i^2), averaged over the columns of y, for residuals r."""

    def __init__(self, y: Array, weights: Array, groups: Array, fit_intercept: bool) -> None:
        self.y, self.weights, self.fit_intercept = y.reshape(len(y), -1), weights, fit_intercept
        self.holdout = Holdout(groups)

    def __call__(self, gram: Array, noise: float) -> tuple[float, Array]:
        """The value, and its derivative in K + diag(noise / weights). K is overwritten."""
        size, targets = self.y.shape
        inverse, _ = precision(gram, noise / self.weights, self.fit_intercept)
        blocks = self.holdout.inverse_blocks(inverse)
        coef = inverse @ self.y
        residuals = self.holdout.apply(blocks, coef)
        errors = self.weights @ residuals**2 + _TINY
        pulls = self.holdout.apply(blocks, self.weights[:, None] * residuals)
        pulls *= size / (targets * errors)
        # A (pulls residuals', kept within groups) A. Lone rows make it a square: half the work.
        lone = np.zeros(size)
        left, right = [-inverse @ pulls], [coef]
        for rows in self.holdout.batches:
            if rows.shape[1] == 1:
                lone[rows[:, 0]] = np.sum(pulls * residuals, axis=1)[rows[:, 0]]
            else:
                for factors, values in ((left, pulls), (right, residuals)):
                    sums = inverse[rows].transpose(0, 2, 1) @ values[rows]
                    factors.append(sums.transpose(1, 0, 2).reshape(size, -1))
        inverse *= np.sqrt(np.maximum(lone, 0))
        derivative = inverse @ inverse.T
        derivative += np.matmul(np.hstack(left), np.hstack(right).T, out=inverse)
        return float(size / 2 * np.log(errors).mean()), derivative
