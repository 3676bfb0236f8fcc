"""What every kernel is and does."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from eukern.data.conversion import as_table
from eukern.data.table import Table
from eukern.runtime.arrays import Array, Index, spans
from eukern.runtime.threads import parallel_map

# Whatever `prepare` gives: it has a length, pickles, and takes a slice or an array of positions.
Rows: TypeAlias = Any

_TILE_ROWS = 128
_TILE_COLUMNS = 1024


@dataclass(frozen=True)
class Parts:
    """Several views of the same rows, sliced together."""

    parts: tuple[Rows, ...]

    def __len__(self) -> int:
        return len(self.parts[0])

    def __getitem__(self, rows: Index) -> "Parts":
        return Parts(tuple(part[rows] for part in self.parts))


class Kernel(ABC):
    """A positive semidefinite function k(x, y) of two rows.

    A kernel is a frozen dataclass whose fields are its constructor's arguments and all its state.
    """

    @abstractmethod
    def prepare(self, table: Table) -> Rows:
        """Check the rows and put them in the form that `block` reads."""

    @abstractmethod
    def block(self, a: Rows, b: Rows) -> Array:
        """A new float64 array of k(a_i, b_j), computed on the calling thread."""

    def diagonal(self, rows: Rows) -> Array:
        """k(x, x) for each prepared row."""
        tiles = [rows[span] for span in spans(len(rows), 32)]
        return np.concatenate([np.empty(0), *(self.block(t, t).diagonal() for t in tiles)])

    def matrix(self, a: Rows, b: Rows | None = None) -> Array:
        """The matrix of k(a_i, b_j) on all threads. Without `b`, that of `a` with itself."""
        other = a if b is None else b
        out = np.empty((len(a), len(other)))

        def fill(rows: slice) -> None:
            tile = a[rows]
            for columns in spans(rows.stop if b is None else len(other), _TILE_COLUMNS):
                out[rows, columns] = values = self.block(tile, other[columns])
                if b is None:
                    out[columns, rows] = values.T

        parallel_map(fill, spans(len(a), _TILE_ROWS)[::-1])
        return out

    def matmul(self, a: Rows, b: Rows, coef: Array) -> Array:
        """matrix(a, b) @ coef on all threads, without holding the matrix."""
        out = np.zeros((len(a), *coef.shape[1:]))
        tiles = [(b[columns], coef[columns]) for columns in spans(len(b), _TILE_COLUMNS)]

        def fill(rows: slice) -> None:
            tile = a[rows]
            for others, weights in tiles:
                out[rows] += self.block(tile, others) @ weights

        parallel_map(fill, spans(len(a), _TILE_ROWS))
        return out

    def __call__(self, X: Any, Y: Any = None) -> Array:
        """The matrix of k(x, y) for the rows x of X and y of Y. Y defaults to X."""
        a = self.prepare(as_table(X))
        return self.matrix(a, None if Y is None or Y is X else self.prepare(as_table(Y)))

    def diag(self, X: Any) -> Array:
        """k(x, x) for each row x of X."""
        return self.diagonal(self.prepare(as_table(X)))
