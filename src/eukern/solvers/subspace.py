"""The logistic loss by Newton-Krylov steps on the exact kernel, which is never stored.

Each product with K gives two new directions, the gradient and an approximate Newton step, and the
objective is then minimised over all recent directions. On a quadratic this is conjugate gradients.
Unlike conjugate gradients inside Newton's method, it never has to start again.
"""

import numpy as np

from eukern.runtime.arrays import Array
from eukern.runtime.progress import stage
from eukern.solvers.gram import Gram
from eukern.solvers.landmarks import LowRankPlusDiagonal
from eukern.solvers.newton import logistic_curvature
from eukern.solvers.primal import best_intercept, objective, starting_point
from eukern.solvers.ridge import summing_to_zero
from eukern.solvers.solution import Problem, Solution, relative_gap, require_positive_norm

_DIRECTIONS = 24
# The preconditioner is made again when the curvature has changed by this share.
_STALE = 0.2


def solve_in_subspaces(gram: Gram, problem: Problem, max_steps: int) -> Solution:
    size, weights = len(gram), problem.weights
    directions, images = np.zeros((2, _DIRECTIONS, size))
    assumed = np.zeros(size)
    with stage("Solving") as advance:
        approximation = LowRankPlusDiagonal(gram, weights / 4, problem.seed)
        coef, fitted = starting_point(gram.matmul, problem)
        for iteration in range(max_steps + 1):
            intercept = best_intercept(problem, fitted)
            excess = weights * problem.loss.dual_point(fitted + intercept, problem.y) - coef
            curvature = logistic_curvature(fitted + intercept, weights)
            if np.abs(curvature - assumed).sum() > _STALE * curvature.sum():
                assumed, precondition = curvature, approximation.inverse(curvature)
                if problem.fit_intercept:
                    precondition = summing_to_zero(precondition)
            fresh = np.column_stack([excess, precondition((excess / assumed)[:, None])])
            products = gram.matmul(fresh)
            require_positive_norm(fresh, products, approximation.diagonal)
            primal = objective(problem, coef, fitted, intercept)
            gap = relative_gap(abs(excess @ products[:, 0]) / 2, primal)
            if gap <= problem.tol or iteration == max_steps:
                break
            oldest = 2 * iteration % (_DIRECTIONS - 2) + 2
            directions[oldest : oldest + 2], images[oldest : oldest + 2] = fresh.T, products.T
            directions[0], images[0] = coef, fitted
            mix = _best_mix(problem, coef, fitted, intercept, directions, images)
            if not mix.any():
                break
            directions[1], images[1] = mix @ directions, mix @ images
            coef, fitted = coef + directions[1], fitted + images[1]
            advance()
    return Solution(coef, intercept, gap, iteration, gap <= problem.tol, "cg")


def _best_mix(
    problem: Problem, coef: Array, fitted: Array, intercept: float, directions: Array, images: Array
) -> Array:
    """How much of each direction to add, by Newton's method in their span."""
    weights, inner = problem.weights, directions @ images.T
    mix, value = np.zeros(len(inner)), objective(problem, coef, fitted, intercept)
    first_gain = None
    for _ in range(20):
        curvature = logistic_curvature(fitted + intercept, weights)
        excess = weights * problem.loss.dual_point(fitted + intercept, problem.y) - coef
        means = images @ curvature / curvature.sum() * problem.fit_intercept
        spread = (images - means[:, None]) * np.sqrt(curvature)
        hessian, descent = inner + spread @ spread.T, images @ excess
        unit = np.sqrt(np.abs(hessian.diagonal())) + 1e-150
        step = np.linalg.lstsq(hessian / np.outer(unit, unit), descent / unit, 1e-12)[0] / unit
        gain = step @ descent
        first_gain = first_gain or gain
        if not gain > 1e-4 * first_gain:
            break
        for _ in range(30):
            moved = coef + step @ directions, fitted + step @ images
            shift = best_intercept(problem, moved[1])
            if (lower := objective(problem, *moved, shift)) <= value * (1 + 1e-14):
                break
            step /= 2
        else:
            break
        (coef, fitted), intercept, value, mix = moved, shift, lower, mix + step
    return mix
