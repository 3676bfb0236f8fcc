"""Manhattan distances, sum_c |x_c - y_c|, between dense or sparse rows of real numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from eukern.data.table import Matrix
from eukern.pairs.bits import read_only, require_same_width
from eukern.runtime.arrays import Array, Index
from eukern.runtime.compilation import compiled, compiled_sums

# Below this share of non-zeros, visiting only the shared columns beats the vectorised loop.
_SPARSE_BELOW = 0.2
# A distance this small beside the two norms is summed directly, as their difference loses digits.
_CANCELS_BELOW = 1e-3


@dataclass(frozen=True, eq=False)
class ManhattanRows:
    """Rows in float64, dense or CSR, with the sum of each one's absolute values."""

    values: Any
    norms: Array

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, rows: Index) -> "ManhattanRows":
        return ManhattanRows(self.values[rows], self.norms[rows])

    @cached_property
    def by_row(self) -> tuple[Array, Array, Array]:
        return _compressed(sparse.csr_array(self.values).sorted_indices())

    @cached_property
    def by_column(self) -> tuple[Array, Array, Array]:
        return _compressed(sparse.csc_array(self.values))


def manhattan_rows(matrix: Matrix) -> ManhattanRows:
    """The rows in the form that suits their density. Sparse rows stay sparse."""
    values: Any
    if sparse.issparse(matrix) or np.count_nonzero(matrix) < _SPARSE_BELOW * matrix.size:
        values = sparse.csr_array(matrix).astype(float)
    else:
        values = np.array(matrix, dtype=float, order="C")
    return ManhattanRows(values, np.asarray(abs(values).sum(axis=1)))


def manhattan_distances(a: ManhattanRows, b: ManhattanRows) -> Array:
    """The distance from each row of `a` to each row of `b`."""
    require_same_width(a.values.shape[1], b.values.shape[1])
    out = np.zeros((len(a), len(b)))
    if sparse.issparse(a.values) or sparse.issparse(b.values):
        norms = read_only(a.norms, float), read_only(b.norms, float)
        _sparse_distances(a.by_row, b.by_row, b.by_column, *norms, out)
    else:
        _dense_distances(read_only(a.values, float), read_only(b.values, float), out)
    return out


def _compressed(matrix: Any) -> tuple[Array, Array, Array]:
    starts, positions = read_only(matrix.indptr, np.int64), read_only(matrix.indices, np.int64)
    return starts, positions, read_only(matrix.data, float)


@compiled_sums
def _dense_distances(a: Array, b: Array, out: Array) -> None:
    for left in range(0, len(b), 32):  # these rows of b stay in cache while all of a passes
        for i in range(len(a)):
            x = a[i]
            for j in range(left, min(left + 32, len(b))):
                y, total = b[j], 0.0
                for column in range(len(x)):
                    total += abs(x[column] - y[column])
                out[i, j] = total


@compiled
def _sparse_distances(
    a: Any, b: Any, b_by_column: Any, a_norms: Array, b_norms: Array, out: Array
) -> None:
    starts, columns, values = a
    column_starts, holders, held = b_by_column
    for i in range(len(out)):
        shared = out[i]
        for at in range(starts[i], starts[i + 1]):
            column, size, sign = columns[at], abs(values[at]), np.sign(values[at])
            for other in range(column_starts[column], column_starts[column + 1]):
                shared[holders[other]] += max(min(size, sign * held[other]), 0.0)
        for j in range(len(shared)):
            total = a_norms[i] + b_norms[j]
            distance = total - 2 * shared[j]
            out[i, j] = distance if distance > _CANCELS_BELOW * total else _merged(a, i, b, j)


@compiled
def _merged(a: Any, i: int, b: Any, j: int) -> float:
    (a_starts, a_columns, a_values), (b_starts, b_columns, b_values) = a, b
    left, left_end, right, right_end = a_starts[i], a_starts[i + 1], b_starts[j], b_starts[j + 1]
    total = 0.0
    while left < left_end or right < right_end:
        in_a = left < left_end and (right == right_end or a_columns[left] <= b_columns[right])
        in_b = right < right_end and (left == left_end or b_columns[right] <= a_columns[left])
        total += abs((a_values[left] if in_a else 0.0) - (b_values[right] if in_b else 0.0))
        left += in_a
        right += in_b
    return total
