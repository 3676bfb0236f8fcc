"""The error of kernel ridge regression on rows, or groups of rows, that it has not seen."""

import numpy as np
from scipy.special import expit

from eukern.learning.calibration import EXPECTED_SLOPES, fit_slope
from eukern.learning.holdout import Holdout, precision
from eukern.runtime.arrays import Array
from eukern.runtime.linalg import difference_of_squares

_TINY = 1e-100


class LeaveOneOut:
    """(m / 2) ln(sum_i weights_i r_i^2), averaged over the columns of y, for residuals r."""

    def __init__(self, y: Array, weights: Array, groups: Array, fit_intercept: bool) -> None:
        self.y, self.weights, self.fit_intercept = y.reshape(len(y), -1), weights, fit_intercept
        self.holdout = Holdout(groups)

    def error(self, residuals: Array) -> tuple[float, Array]:
        """The value, and its derivative in the residuals."""
        size, targets = residuals.shape
        errors = self.weights @ residuals**2 + _TINY
        slopes = self.weights[:, None] * residuals * (size / (targets * errors))
        return float(size / 2 * np.log(errors).mean()), slopes

    def __call__(self, gram: Array, noise: float) -> tuple[float, Array]:
        """The value, and its derivative in K + diag(noise / weights). K is overwritten."""
        inverse, _ = precision(gram, noise / self.weights, self.fit_intercept)
        blocks = self.holdout.inverse_blocks(inverse)
        coef = inverse @ self.y.astype(inverse.dtype)
        residuals = self.holdout.apply(blocks, coef).astype(float)
        value, slopes = self.error(residuals)
        pulls = self.holdout.apply(blocks, slopes)
        # The derivative is A (pulls residuals', kept within groups) A - A pulls coef'.
        lone = np.zeros(len(coef))
        left, right = [-(inverse @ pulls.astype(inverse.dtype))], [coef]
        for rows in self.holdout.batches:
            if rows.shape[1] == 1:
                lone[rows[:, 0]] = np.sum(pulls * residuals, axis=1)[rows[:, 0]]
                continue
            for factors, values in ((left, pulls), (right, residuals)):
                sums = inverse[rows].transpose(0, 2, 1) @ values[rows]
                factors.append(sums.transpose(1, 0, 2).reshape(len(coef), -1))
        return value, _signed_square(inverse, lone, np.hstack(left), np.hstack(right))


class LeaveOneOutOdds(LeaveOneOut):
    """The log loss of sigmoid(slope f) at the best slope, where f is fitted to y = -1 or 1.

    The squared error would count a confident right answer as a wrong one.
    """

    slope: float | None = None

    def error(self, residuals: Array) -> tuple[float, Array]:
        margins = 1 - (self.y * residuals)[:, 0]
        self.slope, value = fit_slope(margins, self.weights, EXPECTED_SLOPES["squared"], self.slope)
        return value, self.y * (self.slope * self.weights * expit(-self.slope * margins))[:, None]


def _signed_square(matrix: Array, diagonal: Array, left: Array, right: Array) -> Array:
    """matrix' diag(diagonal) matrix + the symmetric part of left right', in place of the matrix.

    Written as a difference of squares, it takes half the work of a product.
    """
    sizes = [np.linalg.norm(side, axis=0) + _TINY for side in (left, right)]
    balance = np.sqrt(sizes[1] / sizes[0])
    left, right = (left * balance / 2).T, (right / balance / 2).T
    matrix *= np.sqrt(np.abs(diagonal)).astype(matrix.dtype)[:, None]
    adding = np.vstack([matrix[diagonal > 0], left + right], dtype=matrix.dtype)
    subtracting = np.vstack([matrix[diagonal < 0], left - right], dtype=matrix.dtype)
    return difference_of_squares(adding, subtracting, out=matrix)
