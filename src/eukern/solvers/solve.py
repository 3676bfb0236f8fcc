"""The way in: check the problem, choose a solver, and say if it fell short."""

import math
import numbers
import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from eukern.runtime.arrays import Array
from eukern.solvers.choice import SOLVERS, plan_solvers
from eukern.solvers.gram import Gram, StoredGram, store
from eukern.solvers.losses import CLASSIFICATION_LOSSES, Loss
from eukern.solvers.solution import ApproximationWarning, Problem, Solution


def solve(
    gram: Gram,
    loss: Loss,
    y: Array,
    weights: Array,
    *,
    solver: str = "auto",
    fit_intercept: bool = True,
    start: Array | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    seed: int = 0,
    warn: bool = True,
) -> Solution:
    """Minimise ||f||^2 / 2 + sum_i weights_i loss(f(x_i) + b, y_i) over f = sum_i coef_i k(x_i, .).

    Parameters
    ----------
    gram : Gram
        The kernel's values on the training rows.
    loss : Loss
        From `make_loss`.
    y : array of shape (rows,), or (rows, targets) for the squared loss
        Classes are -1 and 1.
    weights : array of shape (rows,)
        C times the sample weights. A row of weight 0 is left out.
    solver : str
        "auto" chooses by the loss, the size and the memory budget.
    fit_intercept : bool
        Whether there is an unpenalised b.
    start : array shaped like y, optional
        Coefficients to start from. They need not be feasible.
    tol : float, optional
        The relative duality gap to reach. Each solver has its own default.
    max_iter : int, optional
        The most steps to take, in the solver's own unit.
    seed : int
        For the solvers that sample rows.
    warn : bool
        Whether to warn of an early stop or an approximation. The solution shows both anyway.
    """
    y, weights = np.array(y, dtype=np.float64, order="C"), np.asarray(weights, dtype=np.float64)
    start = None if start is None else np.asarray(start, dtype=np.float64)
    _check_data(len(gram), loss, y, weights, start, fit_intercept)
    _check_limits(tol, max_iter)
    used = int(np.count_nonzero(weights))
    plan = plan_solvers(solver, gram, loss, used, y.size // len(y), max_iter)
    kept = None
    # The dual solver passes over rows of weight 0, which saves a copy of the matrix.
    if used < len(y) and not (isinstance(gram, StoredGram) and plan.attempts[0][0] == "dual"):
        kept = np.flatnonzero(weights)
        gram = gram.subset(kept)
    if plan.stores:
        gram = store(gram)
    for name, limit in plan.attempts:
        target = SOLVERS[name].tol if tol is None else float(tol)
        problem = Problem(loss, y, weights, bool(fit_intercept), start, target, limit, seed)
        solution = SOLVERS[name].run(gram, problem if kept is None else problem.subset(kept))
        if solution.converged:
            break
    if kept is not None:
        coef = np.zeros_like(y)
        coef[kept] = solution.coef
        solution = replace(solution, coef=coef)
    if warn:
        _warn(solution, used, target)
    return solution


def _warn(solution: Solution, rows: int, tol: float) -> None:
    if solution.centres is not None and solution.centres < rows:
        warnings.warn(
            f"The kernel was approximated on {solution.centres:,} Nystrom centres out of {rows:,} "
            'rows. For the exact fit, which takes longer, use solver="cg" (squared and logistic '
            'losses) or solver="decomposition" (the others).',
            ApproximationWarning,
            stacklevel=3,
        )
    if not solution.converged:
        warnings.warn(
            f'The "{solution.solver}" solver stopped after {solution.iterations:,} iterations at a '
            f"relative duality gap of {solution.gap:.2g}, above tol={tol:g}. Scale the columns, "
            "lower C, or raise max_iter or tol.",
            ConvergenceWarning,
            stacklevel=3,
        )


def _check_data(
    size: int, loss: Loss, y: Array, weights: Array, start: Array | None, fit_intercept: bool
) -> None:
    if y.shape[:1] != (size,) or weights.shape != (size,):
        raise ValueError(
            f"The Gram matrix has {size} rows, but y has shape {y.shape} "
            f"and the weights have shape {weights.shape}."
        )
    if y.ndim > (2 if loss.name == "squared" else 1):
        raise ValueError(f"The {loss.name} loss cannot take y of shape {y.shape}.")
    if not (size and weights.min() >= 0 and 0 < weights.max() < math.inf):
        raise ValueError("The weights must be finite, at least 0, and not all 0.")
    if loss.name in CLASSIFICATION_LOSSES:
        if np.count_nonzero(np.abs(y) != 1):
            raise ValueError(f"The {loss.name} loss needs y to be -1 or 1.")
        if loss.name == "logistic" and fit_intercept and np.ptp(y[weights > 0]) == 0:
            raise ValueError("The logistic loss with an intercept needs weight on both classes.")
    elif not np.isfinite(y).all():
        raise ValueError("y holds NaN or infinity.")
    if start is not None and not (start.shape == y.shape and np.isfinite(start).all()):
        raise ValueError(f"start must be finite and of shape {y.shape}.")


def _check_limits(tol: float | None, max_iter: int | None) -> None:
    if tol is not None and not (isinstance(tol, numbers.Real) and 0 <= tol < math.inf):
        raise ValueError(f"tol must be None or a number that is at least 0, not {tol!r}.")
    if max_iter is not None and not (isinstance(max_iter, numbers.Integral) and max_iter >= 1):
        raise ValueError(f"max_iter must be None or a positive integer, not {max_iter!r}.")
