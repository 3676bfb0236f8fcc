"""The margin programme (Theorem 2): the kernel in which the regularised loss is least.

    minimise over beta, f and b:    ||f||_beta^2 / 2 + sum_i weights_i loss(f(x_i) + b, y_i)

The objective is convex in beta but not smooth, and the inner solves are inexact. A level method
suits both, and its cuts prove a lower bound as it goes.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from eukern.kernels.family import Evaluator, Pullback
from eukern.learning.cuts import Cut, Cuts
from eukern.learning.problem import Problem
from eukern.learning.weight_set import WeightSet
from eukern.runtime.arrays import Array, spans
from eukern.runtime.progress import stage
from eukern.runtime.threads import parallel_map, using_threads
from eukern.schemes.checks import real, whole
from eukern.solvers.gram import StoredGram
from eukern.solvers.losses import Loss, QuadraticLoss
from eukern.solvers.solution import Solution, relative_gap
from eukern.solvers.solve import solve

_MOST_STEPS = 1000
_STALL = 40  # steps in which the gap must fall by a hundredth


@dataclass(frozen=True)
class MarginResult:
    """The best weights met, and the solution of each problem in their kernel.

    `gap` is (objective - a proved lower bound on the optimum) / objective. `history` holds the
    least objective so far at each step.
    """

    weights: Array
    solutions: list[Solution]
    gap: float
    iterations: int
    history: Array


def learn_by_margin(
    evaluate: Evaluator,
    simplices: Array,
    problems: Sequence[Problem],
    loss: Loss,
    *,
    norm: float = 1.0,
    fit_intercept: bool = True,
    tol: float = 1e-3,
    max_iter: int | None = None,
) -> MarginResult:
    """Minimise the sum of the problems' objectives over weights of `norm` 1 in each simplex."""
    tol = real("tol", tol, least=0)
    limit = _MOST_STEPS if max_iter is None else whole("max_iter", max_iter, least=1)
    allowed = WeightSet(simplices, norm)
    fits, cuts = _Fits(evaluate, problems, loss, fit_intercept), Cuts(allowed)
    # An objective this far below that of f = 0 is rounding error, of which no share can be proved.
    negligible = 1e-20 * sum(each.weights @ loss.value(0 * each.y, each.y) for each in problems)
    weights, upper, gaps = allowed.centre(), np.inf, [1.0]
    history: list[float] = []
    fixed = allowed.norm == np.inf or allowed.sizes.max() == 1
    with using_threads(None), stage("Learning the kernel by its margin") as advance:
        while True:
            objective, cut = fits.at(weights, tol / 10 if fixed else max(tol, gaps[-1] / 3) / 10)
            if not history or objective < upper:
                upper, best, solutions = objective, weights, fits.solutions
            history.append(upper)
            cuts.add(cut)
            if upper > negligible and (mixed := cuts.tighten(upper)) is not None:
                # The dual is concave, so mixed coefficients cut deeper than their mixed cuts.
                cuts.add(fits.cut(mixed))
            gaps.append(relative_gap(upper - cuts.lower, upper) if upper > negligible else 0.0)
            advance()
            stalled = len(gaps) > _STALL and gaps[-1] > 0.99 * gaps[-_STALL]
            if gaps[-1] <= max(tol, 1e-13) or len(history) == limit or stalled or fixed:
                break
            weights = cuts.step(best, upper)
    if gaps[-1] > tol:
        warnings.warn(
            f"The margin programme stopped after {len(history):,} steps at a relative duality gap "
            f"of {gaps[-1]:.2g}, above tol={tol:g}. "
            + ("Raise max_iter or tol." if len(history) == limit else "Lower C or raise tol."),
            ConvergenceWarning,
            stacklevel=2,
        )
    return MarginResult(best, solutions, gaps[-1], len(history), np.array(history))


class _Fits:
    """Solves the problems for given weights, each from its last solution."""

    def __init__(
        self, evaluate: Evaluator, problems: Sequence[Problem], loss: Loss, fit_intercept: bool
    ) -> None:
        self.evaluate, self.problems = evaluate, problems
        self.loss, self.fit_intercept = loss, fit_intercept
        self.solutions: list[Solution] = []
        self.pullback: Pullback
        self.workspace: Array

    def at(self, weights: Array, tol: float) -> tuple[float, Cut]:
        """The objective of solutions within `tol`, and their cut."""
        self.workspace = np.empty(0)  # released before the next matrix is made
        matrix, self.pullback = self.evaluate(weights)
        gram = StoredGram(matrix)
        jobs = zip_longest(self.problems, [each.coef for each in self.solutions])
        self.solutions = parallel_map(lambda job: self._solve(gram, *job, tol), jobs)
        coef = self._spread([each.coef for each in self.solutions], len(gram))
        fitted = gram.matmul(coef)
        objective, duals = np.vdot(coef, fitted) / 2, []
        for column, problem, solution in zip(fitted.T, self.problems, self.solutions, strict=True):
            predicted = column[problem.rows] + solution.intercept
            objective += problem.weights @ self.loss.value(predicted, problem.y)
            if isinstance(self.loss, QuadraticLoss):
                duals.append(solution.coef)
            else:  # Newton's method works on f, and may stop at coefficients that prove nothing
                duals.append(problem.weights * self.loss.dual_point(predicted, problem.y))
        self.workspace = gram.matrix
        return float(objective), self.cut(np.concatenate(duals))

    def cut(self, coef: Array) -> Cut:
        """The cut of all problems' coefficients, laid end to end."""
        ends = np.cumsum([len(problem.rows) for problem in self.problems])
        parts = list(map(self._allowed, self.problems, np.split(coef, ends[:-1])))
        height = 0.0
        for problem, part in zip(self.problems, parts, strict=True):
            u = part / np.where(problem.weights > 0, problem.weights, 1.0)
            height += problem.weights @ self.loss.dual_value(u, problem.y)
        outer = self.workspace
        columns = self._spread(parts, len(outer))
        multiply = np.multiply if len(parts) == 1 else np.matmul
        parallel_map(
            lambda rows: multiply(columns[rows], columns.T, out=outer[rows]), spans(len(outer), 512)
        )
        return Cut(height, np.maximum(self.pullback(outer), 0.0), np.concatenate(parts))

    def _solve(
        self, gram: StoredGram, problem: Problem, start: Array | None, tol: float
    ) -> Solution:
        whole_gram = np.array_equal(problem.rows, np.arange(len(gram)))
        return solve(
            gram if whole_gram else gram.subset(problem.rows),
            self.loss,
            problem.y,
            problem.weights,
            fit_intercept=self.fit_intercept,
            start=start,
            tol=tol,
            warn=False,
        )

    def _allowed(self, problem: Problem, coef: Array) -> Array:
        """The coefficients within the dual's constraints, without which a cut proves nothing."""
        scale = np.where(problem.weights > 0, problem.weights, 1.0)
        coef = problem.weights * np.clip(coef / scale, *self.loss.dual_bounds(problem.y))
        if self.fit_intercept and (total := coef.sum()):
            heavier = coef * np.sign(total) > 0
            coef[heavier] *= 1 - total / coef[heavier].sum()
        return coef

    def _spread(self, parts: Sequence[Array], size: int) -> Array:
        """A column over all rows for each problem."""
        columns = np.zeros((size, len(parts)))
        for column, problem, part in zip(columns.T, self.problems, parts, strict=True):
            column[problem.rows] = part
        return columns
