"""The hinge, epsilon-insensitive, absolute, pinball and Huber losses on a stored matrix."""

import numpy as np

from eukern.runtime.arrays import Array
from eukern.runtime.threads import checkpoint
from eukern.solvers import smo
from eukern.solvers.gram import Gram, store
from eukern.solvers.losses import QuadraticLoss
from eukern.solvers.solution import Problem, Solution, not_positive_semidefinite

# Steps times rows in one compiled call: about a tenth of a second.
_WORK_PER_CALL = 10**8


def step_limit(problem: Problem) -> int:
    return 100_000 + 1000 * len(problem.y) if problem.max_iter is None else problem.max_iter


def dual_programme(problem: Problem) -> tuple[Array, float, Array]:
    """The `box` and `epsilon` of the compiled loops, and feasible coefficients to start from."""
    loss, weights = problem.loss, problem.weights
    assert isinstance(loss, QuadraticLoss)
    box = np.zeros((3, len(weights)))
    for side, bound in enumerate(loss.dual_bounds(problem.y)):
        np.multiply(bound, weights, out=box[side])
    if loss.curvature:
        np.divide(loss.curvature, weights, out=box[2], where=weights > 0)
    if problem.start is None:
        return box, loss.insensitivity, np.zeros(len(weights))
    coef = problem.start.copy()
    smo.repair(coef, box, problem.fit_intercept)
    return box, loss.insensitivity, coef


def solve_dual(gram: Gram, problem: Problem) -> Solution:
    matrix, y = store(gram).matrix, problem.y
    box, epsilon, coef = dual_programme(problem)
    state = np.zeros((3, len(y)))
    state[0], state[2] = coef, y
    limit, steps = step_limit(problem), 0
    while True:
        allowed = min(limit - steps, _WORK_PER_CALL // (len(y) + 100))
        status, taken, intercept, gap = smo.optimise(
            matrix, y, box, state, epsilon, problem.fit_intercept, problem.tol, allowed
        )
        steps += taken
        if status == smo.INDEFINITE:
            raise not_positive_semidefinite()
        if status != smo.RUNNING or steps >= limit:
            return Solution(state[0].copy(), intercept, gap, steps, gap <= problem.tol, "dual")
        checkpoint()
