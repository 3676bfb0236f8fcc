"""What a solver is asked, and what it answers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eukern.runtime.arrays import Array, Index
from eukern.solvers.losses import Loss


class ApproximationWarning(UserWarning):
    """The model was fitted with an approximation of its kernel, to save memory or time."""


@dataclass(frozen=True)
class Problem:
    """Minimise ||f||^2 / 2 + sum_i weights_i loss(f(x_i) + b, y_i), to a relative gap `tol`."""

    loss: Loss
    y: Array
    weights: Array
    fit_intercept: bool
    start: Array | None
    tol: float
    max_iter: int | None = None
    seed: int = 0

    def subset(self, rows: Index) -> "Problem":
        start = None if self.start is None else self.start[rows]
        return replace(self, y=self.y[rows], weights=self.weights[rows], start=start)


@dataclass(frozen=True)
class Solution:
    """f = sum_i coef_i k(x_i, .) and b = intercept.

    `gap` is (primal - dual) / primal, which bounds the relative excess over the least objective.
    With several targets, `intercept` is an array and `gap` is the largest. If f was confined to
    the span of some `centres`, the gap is that of the confined problem.
    """

    coef: Array
    intercept: Any
    gap: float
    iterations: int
    converged: bool
    solver: str
    centres: int | None = None


def relative_gap(gap: Any, primal: Any) -> float:
    """The largest gap / primal. The objective is never negative, so this is at most 1."""
    return float(np.max(np.maximum(gap, 0.0) / np.maximum(np.maximum(primal, gap), 1e-300)))


def not_positive_semidefinite() -> np.linalg.LinAlgError:
    return np.linalg.LinAlgError("The Gram matrix is not positive semidefinite.")


def require_positive_norm(coef: Array, fitted: Array, diagonal: Array) -> None:
    """Refuse a coef' K coef that is further below 0 than rounding can explain."""
    bound = (np.sqrt(np.abs(diagonal)) @ np.abs(coef)) ** 2
    if not np.all(np.sum(coef * fitted, axis=0) >= -1e-6 * bound):
        raise not_positive_semidefinite()
