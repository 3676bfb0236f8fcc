"""Any loss on very many rows: f is confined to the span of a few thousand centres.

Nonlinear conjugate gradients run on the centres' coefficients, preconditioned by the Hessian on a
sample of the rows. A loss with a kink is rounded off, less and less as the fit proceeds. The gap is
always that of the true loss.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eukern.runtime.arrays import Array, spans
from eukern.runtime.linalg import add_outer_products, cholesky_solve
from eukern.runtime.memory import memory_budget
from eukern.runtime.progress import stage
from eukern.solvers.gram import ALL, Gram
from eukern.solvers.landmarks import factorise, tile_rows
from eukern.solvers.losses import Loss, QuadraticLoss
from eukern.solvers.newton import logistic_curvature
from eukern.solvers.primal import best_intercept, step_length
from eukern.solvers.solution import Problem, Solution, relative_gap

MAX_CENTRES = 4096
_MAX_STEPS = 300
_SAMPLE_PER_CENTRE = 4
_JITTER = 1e-9
# The preconditioner is stale when the curvature has changed by this share.
_STALE = 0.3
# Multiplications and additions that take a nanosecond in a matrix product.
_OPERATIONS = 75


def solve_nystrom(gram: Gram, problem: Problem) -> Solution:
    y = problem.y.reshape(len(gram), -1)
    with stage("Solving on centres") as advance:
        centres = _Centres(gram, problem)
        fits = [_minimise(centres, replace(problem, y=target), advance) for target in y.T]
    values, intercepts, gaps, steps = zip(*fits, strict=True)
    coef: Array = np.zeros_like(y)
    coef[centres.rows] = np.transpose(values)
    intercept: Any = np.reshape(intercepts, problem.y.shape[1:])[()]
    gap = max(gaps)
    coef, count = coef.reshape(problem.y.shape), len(centres.rows)
    return Solution(coef, intercept, gap, max(steps), gap <= problem.tol, "nystrom", count)


@dataclass(frozen=True)
class _Rounded(QuadraticLoss):
    """A loss whose kinks are replaced by parabolas that span errors of about `width`."""

    loss: QuadraticLoss
    width: float

    def dual_bounds(self, y: Array) -> tuple[Array, Array]:
        return self.loss.dual_bounds(y)

    def dual_point(self, z: Array, y: Array) -> Array:
        error, tube = y - z, self.loss.insensitivity
        return np.clip((error - np.clip(error, -tube, tube)) / self.width, *self.dual_bounds(y))


class _Centres:
    """Rows drawn in proportion to their weights, with their own Gram matrix."""

    def __init__(self, gram: Gram, problem: Problem) -> None:
        self.gram, self.random = gram, np.random.default_rng(problem.seed)
        count = max(min(len(gram), MAX_CENTRES, math.isqrt(memory_budget() // 64)), 1)
        keys = self.random.exponential(size=len(gram)) / problem.weights
        self.rows = np.sort(np.argpartition(keys, count - 1)[:count])
        self.matrix = gram.block(self.rows)
        self.factor, shift = factorise(self.matrix, _JITTER)
        self.matrix[np.diag_indices(count)] += shift
        self.hessian = np.empty_like(self.matrix)
        self.assumed, self.age = np.zeros(len(gram)), math.inf

    def refresh(self, curvature: Array, centred: bool) -> bool:
        """Factorise the Hessian anew if it is stale and has earned its cost. Says if it did."""
        self.age += 1
        count, size = len(self.rows), len(curvature)
        sample = min(_SAMPLE_PER_CENTRE * count, int(np.count_nonzero(curvature)))
        cost_in_steps = (sample + count / 3) * count / _OPERATIONS / (2 * size * self.gram.cost)
        change = np.abs(curvature - self.assumed).sum() / (curvature.sum() or 1.0)
        if self.age < math.inf and (change * self.age < _STALE * cost_in_steps or change < 0.02):
            return False
        self.assumed, self.age = curvature, 0
        chance = np.minimum(_SAMPLE_PER_CENTRE * count * curvature / (curvature.sum() or 1.0), 1)
        chance[self.rows] = 1.0  # so that no centre's own direction is missed
        drawn = np.flatnonzero((self.random.random(size) < chance) & (curvature > 0))
        mass = curvature[drawn] / chance[drawn]
        mean = np.zeros(count)
        if centred and len(drawn):  # the intercept is minimised out
            mean = self.gram.matmul(mass / mass.sum(), self.rows, drawn)
        self.hessian[:] = self.matrix
        for span in spans(len(drawn), tile_rows(count)):
            block = self.gram.block(drawn[span], self.rows)
            block -= mean
            block *= np.sqrt(mass[span, None])
            add_outer_products(self.hessian, block)
        self.hessian, _ = factorise(self.hessian, 1e-15 * count)
        return True


def _minimise(
    centres: _Centres, problem: Problem, advance: Callable[[], None]
) -> tuple[Array, float, float, int]:
    gram, rows, loss, y, weights = (
        centres.gram,
        centres.rows,
        problem.loss,
        problem.y,
        problem.weights,
    )
    max_steps = _MAX_STEPS if problem.max_iter is None else problem.max_iter
    smooth = problem
    if isinstance(loss, QuadraticLoss) and not loss.curvature:
        smooth = replace(problem, loss=_Rounded(loss, float(np.std(y)) or 1.0))
    coef, direction, last_descent = np.zeros((3, len(rows)))
    fitted, last_progress = np.zeros(len(y)), math.inf
    for iteration in range(max_steps + 1):
        intercept = best_intercept(smooth, fitted)
        z, penalty = fitted + intercept, centres.matrix @ coef
        u = smooth.loss.dual_point(z, y)
        descent = gram.matmul(weights * u, rows, ALL) - penalty
        # The gap has one part from the gradient and one from the rounding of the loss.
        unsolved = descent @ cholesky_solve(centres.factor, descent) / 2
        losses = loss.value(z, y)
        rounding = weights @ (losses - loss.dual_value(u, y) + u * z)
        primal = coef @ penalty / 2 + weights @ losses
        gap = relative_gap(unsolved + rounding, primal)
        if gap <= problem.tol or iteration == max_steps:
            break

        curvature = _curvature(smooth.loss, z, u, y, weights)
        if centres.refresh(curvature, problem.fit_intercept):
            last_progress = math.inf
        search = cholesky_solve(centres.hessian, descent)
        momentum = float(search @ (descent - last_descent)) / last_progress  # Polak-Ribiere
        direction = search + max(momentum, 0.0) * direction
        last_descent, last_progress = descent, float(search @ descent) or math.inf
        image = gram.matmul(direction, ALL, rows)
        move = image - problem.fit_intercept * (curvature @ image) / (curvature.sum() or 1.0)
        growth = float(direction @ centres.matrix @ direction)
        length = step_length(smooth, z, move, float(direction @ penalty), growth)
        # Sharpen the loss once steps gain little beside what its rounding costs.
        tighten = rounding > max(30 * length * float(search @ descent), problem.tol * primal / 2)
        if isinstance(smooth.loss, _Rounded) and tighten:
            smooth = replace(smooth, loss=replace(smooth.loss, width=smooth.loss.width / 3))
            last_progress = math.inf
        elif length == 0:
            if np.array_equal(direction, search):
                break
            last_progress = math.inf
        coef, fitted = coef + length * direction, fitted + length * image
        advance()
    return coef, intercept, gap, iteration


def _curvature(loss: Loss, z: Array, u: Array, y: Array, weights: Array) -> Array:
    """The second derivative of each weighted loss, at z with dual point u."""
    if not isinstance(loss, QuadraticLoss):
        return logistic_curvature(z, weights)
    lower, upper = loss.dual_bounds(y)
    bending = (lower < u) & (u < upper)
    if isinstance(loss, _Rounded):
        return weights * (bending & (u != 0)) / loss.width
    return weights * bending
