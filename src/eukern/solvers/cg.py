"""The squared loss by conjugate gradients on the exact kernel, which is never stored."""

from eukern.runtime.arrays import Array
from eukern.runtime.progress import stage
from eukern.solvers.gram import Gram
from eukern.solvers.landmarks import LowRankPlusDiagonal
from eukern.solvers.ridge import solve_ridge
from eukern.solvers.solution import Problem, Solution, require_positive_norm
from eukern.solvers.subspace import solve_in_subspaces

_MAX_STEPS = 1000


def solve_cg(gram: Gram, problem: Problem) -> Solution:
    max_steps = _MAX_STEPS if problem.max_iter is None else problem.max_iter
    if problem.loss.name == "logistic":
        return solve_in_subspaces(gram, problem, max_steps)
    with stage("Solving") as advance:
        approximation = LowRankPlusDiagonal(gram, problem.weights, problem.seed)

        def multiply(coef: Array) -> Array:
            product = gram.matmul(coef)
            require_positive_norm(coef, product, approximation.diagonal)
            return product

        fit = solve_ridge(
            multiply,
            approximation.inverse(problem.weights),
            problem.y,
            problem.weights,
            fit_intercept=problem.fit_intercept,
            tol=problem.tol,
            max_iter=max_steps,
            start=problem.start,
            advance=advance,
        )
    return Solution(fit.coef, fit.intercept, fit.gap, fit.iterations, fit.gap <= problem.tol, "cg")
