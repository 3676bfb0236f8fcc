"""The logistic loss by Newton's method: each step is a weighted least-squares problem."""

import numpy as np
from scipy.special import expit

from eukern.runtime.arrays import Array
from eukern.runtime.progress import stage
from eukern.solvers.cholesky import FactorisedSystem
from eukern.solvers.gram import Gram, store
from eukern.solvers.logistic import find_mode
from eukern.solvers.primal import best_intercept, objective, starting_point, step_length
from eukern.solvers.solution import Problem, Solution, relative_gap, require_positive_norm

_MAX_STEPS = 100
_COMPILED_ROWS = 700
_STEP_GAP = 1e-8
_LEAST_CURVATURE = 1e-12


def solve_newton(gram: Gram, problem: Problem) -> Solution:
    stored = store(gram)
    system = FactorisedSystem(stored)
    loss, y, weights = problem.loss, problem.y, problem.weights
    max_steps = _MAX_STEPS if problem.max_iter is None else problem.max_iter
    if len(y) <= _COMPILED_ROWS and problem.start is None and problem.max_iter is None:
        coef, steps = _compiled_descent(stored.matrix, problem)
        fitted = stored.matrix @ coef
    else:
        (coef, fitted), steps = starting_point(system.multiply, problem), 0
    with stage("Solving") as advance:
        for iteration in range(max_steps + 1):
            intercept = best_intercept(problem, fitted)
            z = fitted + intercept
            primal = objective(problem, coef, fitted, intercept)
            # The slopes of the losses are a feasible dual point, and this is their gap.
            excess = weights * loss.dual_point(z, y) - coef
            gap = relative_gap(abs(excess @ system.multiply(excess)) / 2, primal)
            if gap <= problem.tol or iteration == max_steps:
                break
            curvature = logistic_curvature(z, weights)
            step = system.solve(excess / curvature, curvature, problem.fit_intercept, _STEP_GAP)
            penalty = float(coef @ step.fitted), float(step.coef @ step.fitted)
            length = step_length(problem, z, step.fitted + step.intercept, *penalty)
            if length == 0:
                break
            coef, fitted = coef + length * step.coef, fitted + length * step.fitted
            advance()
    require_positive_norm(coef, fitted, system.diagonal)
    return Solution(coef, intercept, gap, steps + iteration, gap <= problem.tol, "newton")


def _compiled_descent(matrix: Array, problem: Problem) -> tuple[Array, int]:
    """Coefficients that are usually optimal already, and the steps that they took."""
    zeros = np.zeros(len(matrix))
    try:
        mode = find_mode(matrix, problem.y, problem.weights, zeros, 1e-3, problem.fit_intercept)
    except np.linalg.LinAlgError:  # perhaps only rounding, which the careful steps get past
        return zeros, 0
    return mode.coef, mode.steps


def logistic_curvature(z: Array, weights: Array) -> Array:
    return weights * np.maximum(expit(z) * expit(-z), _LEAST_CURVATURE)
