"""The Gram matrix K of the training rows: all that a solver sees of the kernel and the data."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from eukern.pairs.bits import Bits
from eukern.runtime.arrays import Array, Index, spans
from eukern.runtime.threads import parallel_map

ALL = slice(None)
# Below this cost, an entry is computed about as fast as it is stored and read back.
CHEAP = 1.5
_TILE_VALUES = 1 << 19


class Gram(Protocol):
    """A symmetric positive semidefinite matrix, which may be too large to hold."""

    def __len__(self) -> int: ...

    @property
    def cost(self) -> float:
        """Rough nanoseconds for each entry in `matmul`. Never timed, so that fits repeat."""

    @property
    def is_remote(self) -> bool:
        """Whether the rows lie on other machines, so that the matrix is best not gathered."""

    def diagonal(self) -> Array:
        """K[i, i] for each row."""

    def block(self, rows: Index, columns: Index | None = None) -> Array:
        """A new float64 array of K[rows, columns]. The columns default to the rows."""

    def matmul(self, coef: Array, rows: Index = ALL, columns: Index = ALL) -> Array:
        """K[rows, columns] @ coef."""

    def subset(self, rows: Array) -> "Gram":
        """The Gram matrix of some of the rows."""


class StoredGram:
    """A matrix in memory. With `overwrite`, a solver may use it as its workspace."""

    cost = 0.3
    is_remote = False

    def __init__(self, matrix: Array, *, overwrite: bool = False) -> None:
        self.matrix = np.ascontiguousarray(matrix, dtype=np.float64)
        self.overwrite = overwrite
        if self.matrix.ndim != 2 or self.matrix.shape[0] != self.matrix.shape[1]:
            raise ValueError(f"A Gram matrix must be square, not of shape {self.matrix.shape}.")

    def __len__(self) -> int:
        return len(self.matrix)

    def diagonal(self) -> Array:
        return self.matrix.diagonal().copy()

    def block(self, rows: Index, columns: Index | None = None) -> Array:
        positions = np.arange(len(self))
        return self.matrix[np.ix_(positions[rows], positions[rows if columns is None else columns])]

    def matmul(self, coef: Array, rows: Index = ALL, columns: Index = ALL) -> Array:
        matrix, height = self.matrix, max(_TILE_VALUES // max(len(self), 1), 1)
        if columns is ALL:
            if len(matrix) <= height:
                return (matrix @ coef)[rows]
            parts = parallel_map(lambda span: matrix[span] @ coef, spans(len(matrix), height))
            return np.concatenate(parts)[rows]
        # By symmetry, a few columns are read as whole rows.
        chosen = np.arange(len(self))[columns]
        total = np.zeros((len(self), *coef.shape[1:]))
        for span in spans(len(chosen), height):
            total += matrix[chosen[span]].T @ coef[span]
        return total[rows]

    def subset(self, rows: Array) -> "StoredGram":
        return StoredGram(self.block(rows), overwrite=True)


@dataclass(frozen=True)
class ComputedGram:
    """A kernel and its prepared rows. Entries are computed on demand, on all threads.

    Rows on which the kernel has a quick `matmul` may give their `pair_cost` in nanoseconds.
    """

    kernel: Any
    rows: Any
    is_remote = False

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def cost(self) -> float:
        if isinstance(self.rows, Bits) and self.rows.is_packed:
            return 0.3 + self.rows.width / 4000
        return getattr(self.rows, "pair_cost", 4.0)

    def diagonal(self) -> Array:
        return self.kernel.diagonal(self.rows)

    def block(self, rows: Index, columns: Index | None = None) -> Array:
        others = None if columns is None else self._take(columns)
        return self.kernel.matrix(self._take(rows), others)

    def matmul(self, coef: Array, rows: Index = ALL, columns: Index = ALL) -> Array:
        return self.kernel.matmul(self._take(rows), self._take(columns), coef)

    def subset(self, rows: Array) -> "ComputedGram":
        return ComputedGram(self.kernel, self.rows[rows])

    def _take(self, rows: Index) -> Any:
        return self.rows if rows is ALL else self.rows[rows]


def store(gram: Gram) -> StoredGram:
    """The whole matrix in memory."""
    return gram if isinstance(gram, StoredGram) else StoredGram(gram.block(ALL), overwrite=True)
