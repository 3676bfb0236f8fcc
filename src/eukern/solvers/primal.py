"""What the solvers that descend on the primal objective share."""

import numpy as np
from scipy.optimize import brentq

from eukern.runtime.arrays import Array
from eukern.solvers.ridge import Operator
from eukern.solvers.solution import Problem


def best_intercept(problem: Problem, fitted: Array) -> float:
    """The b that minimises the loss of fitted + b."""
    if not problem.fit_intercept:
        return 0.0

    def slope(b: float) -> float:
        return float(problem.weights @ problem.loss.dual_point(fitted + b, problem.y))

    reach = 1.0
    while slope(-reach) < 0 or slope(reach) > 0:
        reach *= 4
    return float(brentq(slope, -reach, reach, xtol=1e-15, disp=False))


def objective(problem: Problem, coef: Array, fitted: Array, intercept: float) -> float:
    """The primal objective, where fitted = K @ coef."""
    losses = problem.loss.value(fitted + intercept, problem.y)
    return float(coef @ fitted / 2 + problem.weights @ losses)


def starting_point(multiply: Operator, problem: Problem) -> tuple[Array, Array]:
    """coef and K @ coef: the given start, unless zero is better."""
    zero = np.zeros(len(problem.y))
    if problem.start is None:
        return zero, zero
    coef = problem.start - (problem.start.mean() if problem.fit_intercept else 0.0)
    return min(
        [(zero, zero), (coef, multiply(coef))],
        key=lambda point: objective(problem, point[0], point[1], best_intercept(problem, point[1])),
    )


def step_length(problem: Problem, z: Array, move: Array, start: float, growth: float) -> float:
    """The t in [0, 4] that minimises start t + growth t^2 / 2 + the loss of z + t move.

    Slopes still show the minimum where rounding hides it in the values.
    """

    def slope(length: float) -> float:
        pull = problem.weights * problem.loss.dual_point(z + length * move, problem.y)
        return float(start + length * growth - pull @ move)

    if not slope(0.0) < 0:
        return 0.0
    return 4.0 if slope(4.0) <= 0 else float(brentq(slope, 0.0, 4.0, rtol=1e-6, disp=False))
