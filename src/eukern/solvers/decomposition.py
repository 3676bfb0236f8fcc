"""The dual solver's losses without a stored matrix: optimise a working set of rows at a time."""

from collections.abc import Callable

import numpy as np

from eukern.runtime.arrays import Array
from eukern.runtime.memory import memory_budget
from eukern.runtime.progress import stage
from eukern.runtime.threads import checkpoint
from eukern.solvers import smo
from eukern.solvers.dual import dual_programme, step_limit
from eukern.solvers.gram import Gram
from eukern.solvers.row_cache import with_row_cache
from eukern.solvers.solution import (
    Problem,
    Solution,
    not_positive_semidefinite,
    require_positive_norm,
)

_WORKING_SET = 1024
# The share of the worst violation that is left after a working set, and after a round.
_LEFT_BY_SET = 0.1
_LEFT_BY_ROUND = 0.3


def solve_decomposition(gram: Gram, problem: Problem) -> Solution:
    state = _Search(gram, problem)
    limit, diagonal = step_limit(problem), gram.diagonal()
    with stage("Solving") as advance:
        while True:
            require_positive_norm(state.coef, problem.y - state.error, diagonal)
            intercept, gap, top, bottom = smo.assess(
                state.error, state.coef, problem.y, state.box, state.epsilon, problem.fit_intercept
            )
            if gap <= problem.tol or state.steps >= limit or top <= bottom:
                break
            threshold = (top - bottom) * np.clip(0.7 * problem.tol / gap, _LEFT_BY_ROUND, 0.7)
            if not state.run_round(top, bottom, threshold, limit, advance):
                break
    return Solution(state.coef, intercept, gap, state.steps, gap <= problem.tol, "decomposition")


class _Search:
    """The coefficients, and the error y - K coef of every row."""

    def __init__(self, gram: Gram, problem: Problem) -> None:
        self.gram, self.balanced = gram, problem.fit_intercept
        self.product = with_row_cache(gram)
        self.box, self.epsilon, self.coef = dual_programme(problem)
        self.error, self.steps = problem.y.copy(), 0
        self.size = min(_WORKING_SET, int(np.sqrt(memory_budget() / 100)) + 4)
        self.chosen = np.empty(0, dtype=np.intp)
        self._subtract(np.arange(len(gram)), np.arange(len(gram)), self.coef)

    def run_round(
        self, top: float, bottom: float, threshold: float, limit: int, advance: Callable[[], None]
    ) -> bool:
        """Work on the rows that can move now, then update the rest. Says whether any moved."""
        before = self.coef.copy()
        rise, fall = smo.rates(self.error, self.coef, self.box, self.epsilon)
        movable = (rise >= bottom) | (fall <= top)
        active = np.flatnonzero(movable)
        for _ in range(4 + 8 * len(active) // self.size):
            rise, fall = smo.rates(
                self.error[active], self.coef[active], self.box.take(active, axis=1), self.epsilon
            )
            violation = self._violation(rise, fall)
            if violation <= threshold or self.steps >= limit:
                break
            self._choose(active, rise, fall)
            if not self._optimise_chosen(active, violation, limit):
                break
            checkpoint()
            advance()
        self._subtract(np.flatnonzero(~movable), active, (self.coef - before)[active])
        return bool((self.coef != before).any())

    def _violation(self, rise: Array, fall: Array) -> float:
        if self.balanced:
            return float(rise.max() - fall.min())
        return float(rise.max(initial=0.0) - fall.min(initial=0.0))

    def _choose(self, active: Array, rise: Array, fall: Array) -> None:
        """The worst violators at both ends, and the newest of the last set against zigzags."""
        if len(active) <= self.size:
            self.chosen = active
            return
        count = self.size // 4
        ends = np.argpartition(-rise, count)[:count], np.argpartition(fall, count)[:count]
        fresh = active[np.union1d(*ends)]
        kept = self.chosen[np.isin(self.chosen, active) & ~np.isin(self.chosen, fresh)]
        self.chosen = np.concatenate([fresh, kept])[: self.size]

    def _optimise_chosen(self, active: Array, violation: float, limit: int) -> bool:
        chosen = np.sort(self.chosen)
        coef = self.coef[chosen]
        steps = smo.descend(
            self.gram.block(chosen),
            np.arange(len(chosen)),
            self.error[chosen],
            coef,
            self.box.take(chosen, axis=1),
            self.epsilon,
            self.balanced,
            violation * _LEFT_BY_SET,
            min(20 * len(chosen) + 1000, limit - self.steps),
        )
        if steps < 0:
            raise not_positive_semidefinite()
        change = coef - self.coef[chosen]
        self.coef[chosen] = coef
        self.steps += max(steps, 1)
        self._subtract(active, chosen, change)
        return bool(change.any())

    def _subtract(self, rows: Array, columns: Array, change: Array) -> None:
        moved = np.flatnonzero(change)
        if len(rows) and len(moved):
            self.error[rows] -= self.product(change[moved], rows, columns[moved])
