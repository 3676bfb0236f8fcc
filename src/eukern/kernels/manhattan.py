"""Kernels of the Manhattan distance, which on bits is the Hamming distance."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from eukern.data.table import Table
from eukern.kernels.arguments import check_number
from eukern.kernels.collapse import Collapsible
from eukern.kernels.euclidean import EuclideanKernel
from eukern.kernels.sets import Tanimoto, share
from eukern.pairs.manhattan import ManhattanRows, manhattan_distances, manhattan_rows
from eukern.runtime.arrays import Array


class _Manhattan(Collapsible):
    @abstractmethod
    def _of_distances(self, distances: Array, a: ManhattanRows, b: ManhattanRows) -> Array: ...

    def _prepare_apart(self, table: Table) -> ManhattanRows:
        rows = manhattan_rows(table.matrix(self))
        self._finite(4 * rows.norms)
        return rows

    def _block_apart(self, a: ManhattanRows, b: ManhattanRows) -> Array:
        return self._of_distances(manhattan_distances(a, b), a, b)

    def _diagonal_apart(self, rows: ManhattanRows) -> Array:
        return np.ones(len(rows))


@dataclass(frozen=True, kw_only=True)
class Laplacian(_Manhattan):
    """k(x, y) = exp(-sum_c |x_c - y_c| / sigma). `Exponential` uses the Euclidean distance.

    Parameters
    ----------
    sigma
        The length scale. scikit-learn's gamma is 1 / sigma.
    """

    sigma: float = 1.0

    def __post_init__(self) -> None:
        check_number(self, "sigma")

    def _find_formula(self) -> EuclideanKernel:
        return _LaplacianOnBits(self.sigma)

    def _of_distances(self, distances: Array, a: ManhattanRows, b: ManhattanRows) -> Array:
        distances /= -self.sigma
        return np.exp(distances, out=distances)


@dataclass(frozen=True)
class _LaplacianOnBits(EuclideanKernel):
    sigma: float

    @property
    def by_distance(self) -> bool:
        return True

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        return np.exp((p + q - 2 * t) / -self.sigma)


@dataclass(frozen=True)
class MinMax(_Manhattan):
    """k(x, y) = sum_c min(x_c, y_c) / sum_c max(x_c, y_c), for counts. Two zero rows score 1.

    Any numbers that are not negative will do. On bits it is `Tanimoto`.
    """

    def _find_formula(self) -> EuclideanKernel:
        return Tanimoto()

    def _prepare_apart(self, table: Table) -> ManhattanRows:
        matrix: Any = table.matrix(self)
        if (matrix.data if table.is_sparse else matrix).min(initial=0) < 0:
            column = table.label(int((matrix < 0).nonzero()[1][0]))
            raise ValueError(f"{self!r} needs counts, but {column} holds a negative number.")
        return super()._prepare_apart(table)

    def _of_distances(self, distances: Array, a: ManhattanRows, b: ManhattanRows) -> Array:
        total = a.norms[:, None] + b.norms  # the sum of the minima and the maxima
        return share(np.maximum(total - distances, 0.0), total + distances)
