"""Kernel SGD and Pegasos: one row at a time, with u = -l'(f(x) + b, y).

SGD adds eta u to the row's coefficient. The step eta = w / (1 + w c k(x, x)) is always stable
(c is 1, or 1/4 for the logistic loss). On a later visit the penalty pulls back: it adds
eta (u - coef / w).

Pegasos adds w u to the row's counter, and after t steps f is the counters times n / t. For the
squared loss, whose slope has no bound, it takes the implicit step.

Within a pass, the intercept is the coefficient of a constant feature.
"""

import math
from dataclasses import dataclass

import numpy as np

from eukern.runtime.arrays import Array, spans
from eukern.runtime.compilation import compiled
from eukern.runtime.memory import memory_budget
from eukern.runtime.progress import stage
from eukern.runtime.threads import checkpoint
from eukern.solvers import smo
from eukern.solvers.gram import Gram
from eukern.solvers.losses import Loss, QuadraticLoss
from eukern.solvers.primal import best_intercept, objective
from eukern.solvers.solution import Problem, Solution, relative_gap, require_positive_norm

_MAX_PASSES = 200
_TILE = 256


@dataclass(frozen=True)
class OnlineState:
    """A model that has met `seen` rows.

    Pegasos weighs the penalty against the losses of `horizon` rows. The default, 0, stands for
    those seen so far, or at first for those of the first call.
    """

    coef: Array
    intercept: float
    seen: int
    horizon: int = 0


def continue_online(
    gram: Gram,
    loss: Loss,
    y: Array,
    weights: Array,
    state: OnlineState | None,
    *,
    solver: str = "sgd",
    fit_intercept: bool = True,
) -> OnlineState:
    """One pass over new rows, in order. `gram` covers the state's rows and then the new ones."""
    if solver not in ("sgd", "pegasos"):
        raise ValueError(f'Online learning needs solver="sgd" or "pegasos", not {solver!r}.')
    state = state or OnlineState(np.empty(0), 0.0, 0)
    old = len(state.coef)
    if np.shape(y) != (len(gram) - old,) or np.shape(weights) != np.shape(y):
        raise ValueError(
            f"y and the weights need one value for each of {len(gram) - old} new rows."
        )
    y, weights, before = np.asarray(y, float), np.asarray(weights, float), np.zeros(old)
    problem = Problem(loss, np.r_[before, y], np.r_[before, weights], fit_intercept, None, 0.0)
    order = old + np.flatnonzero(weights)
    horizon = state.horizon or state.seen or len(order)
    state = OnlineState(np.r_[state.coef, np.zeros(len(y))], state.intercept, state.seen, horizon)
    return _one_pass(gram, problem, state, order, solver == "pegasos", 1.0)


def solve_sgd(gram: Gram, problem: Problem) -> Solution:
    return _solve(gram, problem, "sgd")


def solve_pegasos(gram: Gram, problem: Problem) -> Solution:
    return _solve(gram, problem, "pegasos")


def _solve(gram: Gram, problem: Problem, name: str) -> Solution:
    if problem.y.ndim > 1:
        raise ValueError(f'The "{name}" solver takes one target at a time.')
    size, loss, random = len(gram), problem.loss, np.random.default_rng(problem.seed)
    limit = _MAX_PASSES if problem.max_iter is None else problem.max_iter
    kinked = isinstance(loss, QuadraticLoss) and not loss.curvature
    coef, origin = np.zeros(size), best_intercept(problem, np.zeros(size))
    diagonal = gram.diagonal()
    with stage("Solving", limit) as advance:
        for passes in range(1, limit + 1):
            # Constant steps would hop over a kink for ever.
            damping = 1 / (1 + (passes - 1) / 4) if kinked else 1.0
            # The constant feature is penalised. Moving its origin each pass undoes that.
            total = float(coef.sum()) * problem.fit_intercept
            origin += total
            state = OnlineState(coef, origin + total, (passes - 1) * size, size)
            order = random.permutation(size)
            coef = _one_pass(gram, problem, state, order, name == "pegasos", damping).coef
            intercept, gap = _assess(gram, problem, coef, diagonal)
            if gap <= problem.tol:
                break
            advance()
    return Solution(coef, intercept, gap, passes, gap <= problem.tol, name)


def _assess(gram: Gram, problem: Problem, coef: Array, diagonal: Array) -> tuple[float, float]:
    """The best intercept, and the gap to a feasible dual point near the coefficients."""
    weights, feasible = problem.weights, coef.copy()
    smo.repair(feasible, weights * problem.loss.dual_bounds(problem.y), problem.fit_intercept)
    fitted, image = gram.matmul(np.column_stack([coef, feasible])).T
    require_positive_norm(coef, fitted, diagonal)
    intercept = best_intercept(problem, fitted)
    primal = objective(problem, coef, fitted, intercept)
    dual = weights @ problem.loss.dual_value(feasible / weights, problem.y) - feasible @ image / 2
    return intercept, relative_gap(primal - dual, primal)


def _one_pass(
    gram: Gram, problem: Problem, state: OnlineState, order: Array, pegasos: bool, damping: float
) -> OnlineState:
    loss, lift = problem.loss, float(problem.fit_intercept)
    horizon, seen = float(state.horizon) * pegasos, state.seen
    counters = state.coef / _scale(horizon, seen)
    origin = state.intercept - lift * state.coef.sum()
    facts = np.array([problem.y, problem.weights, *loss.dual_bounds(problem.y)])
    shape = (loss.insensitivity, loss.curvature) if isinstance(loss, QuadraticLoss) else (0.0, -1.0)
    for span in spans(len(order), min(_TILE, math.isqrt(memory_budget() // 100))):
        checkpoint()
        rows, support = order[span], np.flatnonzero(counters)
        sums = np.full(len(rows), lift * counters.sum())
        if len(support):
            sums += gram.matmul(counters[support], rows, support)
        block, own = gram.block(rows) + lift, counters[rows]
        _visit(block, sums, own, facts.take(rows, axis=1), *shape, origin, horizon, seen, damping)
        counters[rows], seen = own, seen + len(rows)
    coef = counters * _scale(horizon, seen)
    return OnlineState(coef, origin + lift * float(coef.sum()), seen, state.horizon)


def _scale(horizon: float, seen: int) -> float:
    return horizon / seen if horizon and seen else 1.0


@compiled
def _visit(
    block: Array,
    sums: Array,
    counters: Array,
    facts: Array,
    tube: float,
    curvature: float,
    origin: float,
    horizon: float,
    seen: int,
    damping: float,
) -> None:
    """A step on each row of a tile. A `horizon` means Pegasos; a negative curvature, logistic."""
    for i in range(len(sums)):
        y, w, lower, upper = facts[0, i], facts[1, i], facts[2, i], facts[3, i]
        z = origin + sums[i] * (horizon / max(seen + i, 1) if horizon else 1.0)
        if curvature < 0:
            u = y / (1 + np.exp(y * z))
        else:
            excess = y - z - min(max(y - z, -tube), tube)
            u = min(max(excess / curvature, lower), upper) if excess != 0 else 0.0
        if not horizon:
            stiffness = w * block[i, i] * (0.25 if curvature < 0 else 1.0)
            change = damping * (w * u - counters[i]) / (1 + stiffness)
        elif upper == np.inf:
            change = w * u / (1 + w * block[i, i] * horizon / (seen + i + 1))
        else:
            change = w * u
        counters[i] += change
        for k in range(len(sums)):
            sums[k] += change * block[i, k]
