"""Preconditioned conjugate gradients for (K + 1/weights) coef + b = y with sum(coef) = 0.

This is the squared loss, and each step of Newton's method. With a Cholesky factor as the
preconditioner it is iterative refinement.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from eukern.runtime.arrays import Array
from eukern.runtime.threads import checkpoint
from eukern.solvers.solution import not_positive_semidefinite, relative_gap

Operator: TypeAlias = Callable[[Array], Array]


class RidgeFit(NamedTuple):
    coef: Array
    intercept: Array
    fitted: Array  # K @ coef
    gap: float
    iterations: int


def solve_ridge(
    multiply: Operator,
    precondition: Operator,
    y: Array,
    weights: Array,
    *,
    fit_intercept: bool,
    tol: float,
    max_iter: int,
    start: Array | None = None,
    advance: Callable[[], None] = checkpoint,
) -> RidgeFit:
    """Iterate to a relative gap `tol`. Both operators take one column for each target."""
    targets, w = y.reshape(len(y), -1), weights[:, None]
    share = weights / weights.sum() if fit_intercept else np.zeros(len(y))
    pivot = targets[0] * fit_intercept  # so that a constant target leaves exactly 0
    offset = pivot + share @ (targets - pivot)
    targets = targets - offset
    coef, fitted = np.zeros_like(targets), np.zeros_like(targets)
    if start is not None:
        coef = start.reshape(targets.shape) - np.outer(share, start.sum(axis=0))
        fitted = multiply(coef)
    if fit_intercept:
        precondition = summing_to_zero(precondition)

    direction, previous = np.zeros_like(targets), np.zeros(targets.shape[1])
    for iteration in range(max_iter + 1):
        intercept = share @ (targets - fitted)
        error = targets - fitted - intercept
        residual = error - coef / w
        gap = relative_gap(
            _dot(w * residual, residual), _dot(coef, fitted) + _dot(w * error, error)
        )
        if gap <= tol or iteration == max_iter:
            break
        search = precondition(residual)
        current = _dot(search, residual)
        direction = search + _ratio(current, previous) * direction
        image = multiply(direction)
        curvature = _dot(direction, image + direction / w)
        if not np.isfinite(curvature).all():
            raise not_positive_semidefinite()
        if not (curvature > 0).any():
            break
        step = _ratio(_dot(direction, residual), curvature)
        coef, fitted, previous = coef + step * direction, fitted + step * image, current
        advance()
    intercept = (offset + intercept).reshape(y.shape[1:])[()]
    return RidgeFit(coef.reshape(y.shape), intercept, fitted.reshape(y.shape), gap, iteration)


def summing_to_zero(precondition: Operator) -> Operator:
    """The preconditioner of the same system with an intercept: its results sum to 0."""
    ones = None

    def projected(residual: Array) -> Array:
        nonlocal ones
        if ones is None:  # one pass over the factor serves both
            both = precondition(np.column_stack([np.ones(len(residual)), residual]))
            ones, search = both[:, :1], both[:, 1:]
        else:
            search = precondition(residual)
        return search - ones * (search.sum(axis=0) / ones.sum())

    return projected


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->j", a, b)


def _ratio(top: Array, bottom: Array) -> Array:
    """top / bottom, or 0 for a target that is already solved."""
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
