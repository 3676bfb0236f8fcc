"""The logistic loss by Newton's method: each step is a weighted least-squares problem."""

import numpy as np
from scipy.special import expit

from eukern.runtime.arrays import Array
from eukern.runtime.progress import stage
from eukern.solvers.cholesky import FactorisedSystem
from eukern.solvers.gram import Gram, store
from eukern.solvers.primal import best_intercept, objective, starting_point, step_length
from eukern.solvers.solution import Problem, Solution, relative_gap, require_positive_norm

_MAX_STEPS = 100
_STEP_GAP = 1e-8
_LEAST_CURVATURE = 1e-12


def solve_newton(gram: Gram, problem: Problem) -> Solution:
    system = FactorisedSystem(store(gram))
    loss, y, weights = problem.loss, problem.y, problem.weights
    max_steps = _MAX_STEPS if problem.max_iter is None else problem.max_iter
    coef, fitted = starting_point(system.multiply, problem)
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
    return Solution(coef, intercept, gap, iteration, gap <= problem.tol, "newton")


def logistic_curvature(z: Array, weights: Array) -> Array:
    return weights * np.maximum(expit(z) * expit(-z), _LEAST_CURVATURE)
