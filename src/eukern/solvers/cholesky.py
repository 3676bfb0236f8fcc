"""The squared loss on a stored matrix: factorise K + 1/weights, then refine."""

from functools import partial

import numpy as np

from eukern.runtime.arrays import Array, spans
from eukern.runtime.compilation import compiled
from eukern.runtime.linalg import cholesky, cholesky_solve, symmetric_matmul
from eukern.runtime.threads import parallel_map
from eukern.solvers.gram import Gram, StoredGram, store
from eukern.solvers.ridge import RidgeFit, solve_ridge
from eukern.solvers.solution import Problem, Solution, not_positive_semidefinite

# Refinement stops when the objective is right to double precision.
_ROUNDING_GAP = 1e-16
_REFINEMENTS = 10
# Single precision pays from this many rows, and holds while weights * K[i, i] is below this.
_SINGLE_ROWS = 1000
_SINGLE_STIFFNESS = 1e4
# Added to the unit diagonal when rounding alone may have made the matrix indefinite.
_JITTERS = (0.0, 1e-13, 1e-10, 1e-7, 1e-5)


def solve_cholesky(gram: Gram, problem: Problem) -> Solution:
    system = FactorisedSystem(store(gram))
    tol = min(problem.tol, _ROUNDING_GAP)
    fit = system.solve(problem.y, problem.weights, problem.fit_intercept, tol)
    return Solution(fit.coef, fit.intercept, fit.gap, 1, fit.gap <= problem.tol, "cholesky")


class FactorisedSystem:
    """Solves with K + 1/weights, for any weights.

    K is read from its upper triangle only. If the matrix may be overwritten, the factor goes in
    its lower triangle, in either precision, and no more memory is needed.
    """

    def __init__(self, gram: StoredGram) -> None:
        self.matrix, self.diagonal = gram.matrix, gram.diagonal()
        self.overwrite = gram.overwrite
        self.multiply = partial(symmetric_matmul, self.matrix, self.diagonal)

    def solve(self, y: Array, weights: Array, fit_intercept: bool, tol: float) -> RidgeFit:
        shifted = self.diagonal + 1.0 / weights
        if not (shifted > 0).all():
            raise not_positive_semidefinite()
        scale = 1.0 / np.sqrt(shifted)
        attempts: list[tuple[type, float]] = [(np.float64, jitter) for jitter in _JITTERS]
        if len(y) >= _SINGLE_ROWS and np.max(weights * shifted) < _SINGLE_STIFFNESS:
            attempts.insert(0, (np.float32, 0.0))
        for precision, jitter in attempts:
            try:
                factor = self._factorise(scale, precision, jitter)
            except np.linalg.LinAlgError:
                continue
            fit = solve_ridge(
                self.multiply,
                partial(_precondition, factor, scale[:, None]),
                y,
                weights,
                fit_intercept=fit_intercept,
                tol=tol,
                max_iter=_REFINEMENTS if precision is np.float32 or jitter else 2,
            )
            if fit.gap <= max(tol, _ROUNDING_GAP) or precision is np.float64:
                return fit
            del factor
        raise not_positive_semidefinite()

    def _factorise(self, scale: Array, precision: type, jitter: float) -> Array:
        size = len(scale)
        target: Array = (
            self.matrix.view(precision) if self.overwrite else np.empty((size, size), precision)
        )

        def load(rows: slice) -> None:
            _load_lower(self.matrix, scale, 1.0 + jitter, target, rows.start, rows.stop)

        parallel_map(load, spans(size, 512)[::-1])
        return cholesky(target[:, :size])


def _precondition(factor: Array, scale: Array, residual: Array) -> Array:
    scaled = scale * residual
    unit = np.maximum(np.abs(scaled).max(axis=0), 1e-300)  # keeps it in single precision's range
    return scale * unit * cholesky_solve(factor, scaled / unit)


@compiled
def _load_lower(
    upper: Array, scale: Array, diagonal: float, lower: Array, first: int, last: int
) -> None:
    """Fill some rows of the lower triangle with the transpose of `upper`, scaled on both sides."""
    for left in range(0, last, 16):
        for i in range(max(first, left), last):
            for j in range(left, min(left + 16, i)):
                value = upper[np.uintp(j), np.uintp(i)] * scale[np.uintp(i)] * scale[np.uintp(j)]
                # Products of tiny entries would be subnormal, which some processors handle slowly.
                lower[np.uintp(i), np.uintp(j)] = 0.0 if abs(value) < 1e-18 else value
    for i in range(first, last):
        lower[i, i] = diagonal
