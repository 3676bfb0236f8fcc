"""The weights that the margin programme allows: a simplex, or an lp ball, for each group."""

import math
import numbers

import numpy as np

from eukern.runtime.arrays import Array


def dual_exponent(norm: float) -> float:
    """r* with 1 / r + 1 / r* = 1."""
    if isinstance(norm, bool) or not isinstance(norm, numbers.Real) or not norm >= 1:
        raise ValueError(f"weight_norm must be a number that is at least 1, not {norm!r}.")
    return math.inf if norm == 1 else 1 / (1 - 1 / norm)


class WeightSet:
    """Weights beta >= 0 whose r-norm is at most 1 within each group."""

    def __init__(self, groups: Array, norm: float) -> None:
        self.dual_norm = dual_exponent(norm)
        self.norm = float(norm)
        _, self.groups, self.sizes = np.unique(groups, return_inverse=True, return_counts=True)

    def centre(self) -> Array:
        """Equal weights, as large as allowed."""
        return self.sizes[self.groups] ** (-1 / self.norm)

    def sums(self, values: Array) -> Array:
        """The sum within each group."""
        return np.bincount(self.groups, values)

    def maxima(self, values: Array) -> Array:
        """The greatest value within each group."""
        greatest = np.full(len(self.sizes), -np.inf)
        np.maximum.at(greatest, self.groups, values)
        return greatest

    def support(self, scores: Array) -> float:
        """The greatest <beta, scores>: the sum of each group's dual norm."""
        scores = np.maximum(scores, 0.0)
        greatest = self.maxima(scores)
        if self.dual_norm == math.inf:
            return float(greatest.sum())
        shares = scores / np.where(greatest > 0, greatest, 1.0)[self.groups]
        return float(greatest @ self.sums(shares**self.dual_norm) ** (1 / self.dual_norm))

    def best_response(self, scores: Array) -> Array:
        """The weights that attain `support`, for r > 1."""
        logs = np.log(np.maximum(scores, 1e-300)) / (self.norm - 1)
        return self._normalised(logs)[0]

    def inside(self, weights: Array, share: float) -> Array:
        """The weights moved a little towards the centre, so that none is 0."""
        mixed = (1 - share) * weights**self.norm + share / self.sizes[self.groups]
        return mixed ** (1 / self.norm)

    def tilted(self, weights: Array, push: Array) -> tuple[Array, Array]:
        """The beta that maximises <beta, push> - D(beta, weights), and each group's maximum.

        D is the Bregman divergence of the r-th power, which for r = 1 is the relative entropy.
        """
        power = self.norm - 1
        if not power:
            return self._normalised(np.log(weights) + push)
        logs = np.log(weights) + np.log1p(power * push / weights**power) / power
        tilted, log_norms = self._normalised(logs)
        return tilted, np.expm1(power * log_norms) / power

    def _normalised(self, logs: Array) -> tuple[Array, Array]:
        """exp(logs) with norm 1 in each group, and the logarithm of the norms that it had."""
        greatest = self.maxima(logs)
        shifted = np.exp(logs - greatest[self.groups])
        norms = self.sums(shifted**self.norm) ** (1 / self.norm)
        return shifted / norms[self.groups], greatest + np.log(norms)
