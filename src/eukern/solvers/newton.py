"""The logistic loss by Newton's method: each step is a weighted least-squares problem."""

from typing import Protocol

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from eukern.runtime.arrays import Array
from eukern.runtime.progress import stage
from eukern.solvers.cholesky import FactorisedSystem
from eukern.solvers.gram import Gram, store
from eukern.solvers.ridge import RidgeFit
from eukern.solvers.solution import Problem, Solution, not_positive_semidefinite, relative_gap

_MAX_STEPS = 100
_LEAST_CURVATURE = 1e-12


class System(Protocol):
    """A way to multiply by K and to solve with K + 1/weights."""

    def multiply(self, coef: Array, /) -> Array: ...

    def solve(self, y: Array, weights: Array, fit_intercept: bool, tol: float) -> RidgeFit: ...


def solve_newton(gram: Gram, problem: Problem) -> Solution:
    return minimise_logistic(FactorisedSystem(store(gram)), problem, "newton", step_tol=1e-8)


def minimise_logistic(system: System, problem: Problem, name: str, step_tol: float) -> Solution:
    """Damped Newton steps, each solved to a relative gap of `step_tol`."""
    loss, y, weights = problem.loss, problem.y, problem.weights
    max_steps = _MAX_STEPS if problem.max_iter is None else problem.max_iter
    coef, fitted = _starting_point(system, problem)
    with stage("Solving") as advance:
        for iteration in range(max_steps + 1):
            intercept = best_intercept(problem, fitted)
            z = fitted + intercept
            primal = _objective(problem, coef, fitted, intercept)
            # The slopes of the losses are a feasible dual point, and this is their gap.
            excess = weights * loss.dual_point(z, y) - coef
            gap = relative_gap(abs(excess @ system.multiply(excess)) / 2, primal)
            if gap <= problem.tol or iteration == max_steps:
                break
            curvature = weights * np.maximum(expit(z) * expit(-z), _LEAST_CURVATURE)
            step = system.solve(excess / curvature, curvature, problem.fit_intercept, step_tol)
            length = _step_length(problem, coef, fitted, z, step)
            if length == 0:
                break
            coef, fitted = coef + length * step.coef, fitted + length * step.fitted
            advance()
    if coef @ fitted < -1e-6 * (np.abs(coef) @ np.abs(fitted)) and gap <= problem.tol:
        raise not_positive_semidefinite()
    return Solution(coef, intercept, gap, iteration, gap <= problem.tol, name)


def best_intercept(problem: Problem, fitted: Array) -> float:
    """The b that minimises the logistic loss of fitted + b."""
    if not problem.fit_intercept:
        return 0.0

    def slope(b: float) -> float:
        return float(problem.weights @ problem.loss.dual_point(fitted + b, problem.y))

    reach = 1.0
    while slope(-reach) < 0 or slope(reach) > 0:
        reach *= 4
    return float(brentq(slope, -reach, reach, xtol=1e-15, disp=False))


def _objective(problem: Problem, coef: Array, fitted: Array, intercept: float) -> float:
    losses = problem.loss.value(fitted + intercept, problem.y)
    return float(coef @ fitted / 2 + problem.weights @ losses)


def _starting_point(system: System, problem: Problem) -> tuple[Array, Array]:
    zero = np.zeros(len(problem.y))
    if problem.start is None:
        return zero, zero
    coef = problem.start - (problem.start.mean() if problem.fit_intercept else 0.0)
    return min(
        [(zero, zero), (coef, system.multiply(coef))],
        key=lambda point: _objective(problem, *point, best_intercept(problem, point[1])),
    )


def _step_length(problem: Problem, coef: Array, fitted: Array, z: Array, step: RidgeFit) -> float:
    """The minimum along the step. Slopes still show it where rounding hides it in the values."""
    move = step.fitted + step.intercept
    start, growth = coef @ step.fitted, step.coef @ step.fitted

    def slope(length: float) -> float:
        pull = problem.weights * problem.loss.dual_point(z + length * move, problem.y)
        return float(start + length * growth - pull @ move)

    if not slope(0.0) < 0:
        return 0.0
    return 4.0 if slope(4.0) <= 0 else float(brentq(slope, 0.0, 4.0, rtol=1e-6, disp=False))
