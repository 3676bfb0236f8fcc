"""The kernel behind `kernel="precomputed"`. Private."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eukern.data.table import Matrix, Table
from eukern.kernels.base import Kernel
from eukern.runtime.arrays import Array, Index

_POSITIONS = "training position"
_ROUNDING = 1e-4
_NOT_GIVEN = (
    "Error bars, neighbours and norms need values such as k(x, x) for a new row x, which a "
    "precomputed matrix does not hold. Give the kernel itself instead."
)


@dataclass(frozen=True, eq=False)
class GramRows:
    """Some rows of a given matrix. Slicing copies only their positions."""

    values: Matrix | None
    positions: Array

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Index) -> "GramRows":
        return GramRows(self.values, self.positions[rows])


@dataclass(frozen=True)
class Precomputed(Kernel):
    """k(x, y) = the entry of row x in the column of the training row y.

    The second argument of `block` must hold training rows: a slice of the whole prepared training
    matrix, or prepared `training_points`.
    """

    def prepare(self, table: Table) -> GramRows:
        if table.hints.get(0) == _POSITIONS:
            return GramRows(None, table.column(0).astype(np.intp))
        return GramRows(table.matrix("A precomputed kernel"), np.arange(len(table)))

    def block(self, a: GramRows, b: GramRows) -> Array:
        chosen = self._values(a, b.positions)[np.ix_(a.positions, b.positions)]
        return np.asarray(chosen.toarray() if sparse.issparse(chosen) else chosen, dtype=float)  # type: ignore[union-attr]

    def diagonal(self, rows: GramRows) -> Array:
        values = self._values(rows, rows.positions)
        if not _is_training_matrix(values):
            raise ValueError(_NOT_GIVEN)
        return np.asarray(values.diagonal()[rows.positions], dtype=float)

    def _values(self, rows: GramRows, columns: Array) -> Matrix:
        if rows.values is None:
            raise ValueError(_NOT_GIVEN)
        if len(columns) and columns.max() >= rows.values.shape[1]:
            raise ValueError(
                "A precomputed kernel matrix needs a column for each training row, but this one "
                f"has only {rows.values.shape[1]:,}."
            )
        return rows.values

    def _matched(self, table: Table, model: Table, name: str, model_name: str) -> Table:
        return table


def _is_training_matrix(values: Matrix) -> bool:
    """Whether it is square, and symmetric at a glance: new rows may be as many as the old."""
    size = values.shape[0]
    if size != values.shape[1] or not size:
        return size == values.shape[1]
    probes = [0, size // 2, size - 1]
    across, down = values[probes].astype(float), values[:, probes].T.astype(float)
    return bool(abs(across - down).max() <= _ROUNDING * abs(across).max())


def training_points(positions: Array) -> Table:
    """Training rows by position alone, as the points of a `KernelFunction` of `Precomputed`."""
    return Table(np.asarray(positions, dtype=np.int64)[:, None], hints={0: _POSITIONS})
