"""K as seen from a sample of its rows: K[:, S] K[S, S]^-1 K[S, :]."""

from typing import Any

import numpy as np

from eukern.runtime.arrays import Array, spans
from eukern.runtime.linalg import add_outer_products, cholesky, cholesky_solve, solve_rows
from eukern.runtime.memory import memory_budget
from eukern.runtime.threads import parallel_map
from eukern.solvers.gram import Gram
from eukern.solvers.ridge import Operator
from eukern.solvers.solution import not_positive_semidefinite

_TILE_ROWS = 2048
_MOST_JITTER = 1e-5
# Single precision holds while the largest eigenvalue of weights * K is below about this.
_SINGLE_STIFFNESS = 3e6


def tile_rows(width: int) -> int:
    """How many rows of that width to work on at once."""
    return int(np.clip(memory_budget() // (200 * width), 16, _TILE_ROWS))


def factorise(matrix: Array, jitter: float) -> tuple[Array, float]:
    """The factor of the lower triangle of a PSD matrix with a shifted diagonal, and that shift.

    The shift is `jitter` times the largest entry, or more if rounding has made that too little.
    """
    scale = float(np.abs(matrix.diagonal()).max()) or 1.0
    while True:
        shifted = matrix.copy()
        shifted[np.diag_indices(len(matrix))] += jitter * scale
        try:
            return cholesky(shifted), jitter * scale
        except np.linalg.LinAlgError:
            if jitter >= _MOST_JITTER:
                raise not_positive_semidefinite() from None
        jitter *= 100
        del shifted


class LowRankPlusDiagonal:
    """K is about F F' + diag(rest), with F from random landmarks and an exact diagonal."""

    def __init__(self, gram: Gram, weights: Array, seed: int) -> None:
        size, self.diagonal = len(gram), gram.diagonal()
        single = weights @ np.abs(self.diagonal) < _SINGLE_STIFFNESS
        precision: np.dtype[Any] = np.dtype(np.float32 if single else np.float64)
        rank = _rank(gram, precision.itemsize)
        landmarks = np.sort(np.random.default_rng(seed).choice(size, rank, replace=False))
        factor = factorise(gram.block(landmarks), 1e-4 if single else 1e-9)[0].astype(precision)
        self.features = np.empty((size, rank), precision)
        self.tiles = spans(size, tile_rows(rank))
        for rows in self.tiles:
            self.features[rows] = gram.block(rows, landmarks)
            solve_rows(factor, self.features[rows])
        explained = np.einsum("ij,ij->i", self.features, self.features)
        # The floor keeps the subtraction in `inverse` clear of rounding.
        floor = np.finfo(precision).eps * np.abs(self.diagonal).sum()
        self.rest = np.maximum(self.diagonal - explained, floor)

    def inverse(self, weights: Array) -> Operator:
        """Multiplication by the inverse of the approximation + 1/weights (Woodbury's formula)."""
        features, precision = self.features, self.features.dtype
        softness = (weights / (1 + weights * self.rest))[:, None]
        core = np.eye(features.shape[1], dtype=precision)
        for rows in self.tiles:
            add_outer_products(core, features[rows] * np.sqrt(softness[rows]).astype(precision))
        factor, _ = factorise(core, 2 * float(np.finfo(precision).eps))

        def apply(residual: Array) -> Array:
            scaled = softness * residual
            unit = np.maximum(np.abs(scaled).max(axis=0), 1e-300)
            small = (scaled / unit).astype(precision)
            sums = parallel_map(lambda rows: features[rows].T @ small[rows], self.tiles)
            inner = cholesky_solve(factor, np.sum(sums, axis=0))
            back = np.concatenate(parallel_map(lambda rows: features[rows] @ inner, self.tiles))
            return scaled - softness * unit * back

        return apply


def _rank(gram: Gram, itemsize: int) -> int:
    """As many landmarks as memory holds and as cost about as much as a few products with K."""
    size = len(gram)
    affordable = np.sqrt(240 * gram.cost * size / itemsize)
    return int(max(min(affordable, size / 4, memory_budget() / (4 * itemsize * size)), 1))
