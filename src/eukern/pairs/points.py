"""Rows of real numbers: inner products through BLAS, and distances free of cancellation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from eukern.pairs import sparse_rows
from eukern.pairs.bits import Bits, read_only
from eukern.runtime.arrays import Array, Index
from eukern.runtime.compilation import compiled_sums

# |x|^2 + |y|^2 - 2<x, y> is trusted if it is this share of |x|^2 + |y|^2: it has lost 8 bits.
_TRUSTED = 2.0**-8
_NARROW = 2048  # sparse rows up to this width are made dense to meet dense ones


@dataclass(frozen=True, eq=False)
class Points:
    """Rows of float64, dense or CSR, and their squared norms."""

    values: Any
    norms: Array

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, rows: Index) -> "Points":
        return Points(self.values[rows], self.norms[rows])

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def is_dense(self) -> bool:
        return isinstance(self.values, np.ndarray)


def as_points(matrix: Any) -> Points:
    """The rows of a dense or canonical CSR array. They stay sparse unless that saves little."""
    if not sparse.issparse(matrix):
        values = np.ascontiguousarray(matrix, dtype=float)
        return Points(values, np.einsum("ij,ij->i", values, values))
    height, width = matrix.shape
    if width <= 16 or height * width < 5 * matrix.nnz:
        return as_points(matrix.toarray())
    matrix = matrix.astype(float, copy=False)
    owners = np.repeat(np.arange(height), np.diff(matrix.indptr))
    with np.errstate(over="ignore"):
        return Points(matrix, np.bincount(owners, matrix.data**2, height).astype(float))


def alike(a: Bits | Points, b: Bits | Points) -> tuple[Points, Points]:
    """Both as points of one kind, dense or sparse."""
    dense = [side.is_packed if isinstance(side, Bits) else side.is_dense for side in (a, b)]
    has_dense_reals = any(isinstance(side, Points) and side.is_dense for side in (a, b))
    if all(dense) or (has_dense_reals and a.width <= _NARROW):
        return _dense(a), _dense(b)
    return _sparse(a), _sparse(b)


def _dense(rows: Bits | Points) -> Points:
    if isinstance(rows, Points) and rows.is_dense:
        return rows
    matrix: Any = rows.unpacked() if isinstance(rows, Bits) else rows.values
    return as_points(matrix.toarray() if sparse.issparse(matrix) else matrix)


def _sparse(rows: Bits | Points) -> Points:
    if isinstance(rows, Bits):
        return Points(rows.listed().astype(float), rows.weights.astype(float))
    return Points(sparse.csr_array(rows.values), rows.norms) if rows.is_dense else rows


def inner_products(a: Points, b: Points) -> Array:
    """<a_i, b_j>, for points that are `alike`."""
    if a.is_dense:
        return a.values @ b.values.T
    return sparse_rows.inner_products(a.values, b.values)


def squared_distances(a: Points, b: Points, products: Array | None = None) -> Array:
    """|a_i - b_j|^2 to about 13 digits, however close the points are and however far from 0.

    The points are `alike`, and there are some. `products` are their inner products, if known.
    """
    if not a.is_dense:
        scale = a.norms[:, None] + b.norms
        with np.errstate(invalid="ignore"):
            out = scale - 2 * (inner_products(a, b) if products is None else products)
        rows, others = np.nonzero(~(out > _TRUSTED * scale))
        out[rows, others] = sparse_rows.squared_differences(a.values, b.values, rows, others)
        return out
    with np.errstate(over="ignore", invalid="ignore"):  # such pairs are worked out directly
        left, right = _near_origin(a, b)
        out = inner_products(left, right) if products is None or left is not a else products.copy()
    norms = read_only(left.norms, float), read_only(right.norms, float)
    _products_to_distances(read_only(a.values, float), read_only(b.values, float), *norms, out)
    return out


def _near_origin(a: Points, b: Points) -> tuple[Points, Points]:
    """The points, moved if a common offset would leave few distances to be trusted."""
    sample = b[:: max(len(b) // 16, 1)]
    centre = sample.values.mean(axis=0)
    if centre @ centre < 0.95 * sample.norms.mean():
        return a, b
    return as_points(a.values - centre), as_points(b.values - centre)


@compiled_sums
def _products_to_distances(a: Array, b: Array, a_norms: Array, b_norms: Array, out: Array) -> None:
    for i in range(len(a)):
        norm, doubtful = a_norms[i], 0
        for j in range(len(b)):
            out[i, j] = norm + b_norms[j] - 2 * out[i, j]
            doubtful += not out[i, j] > _TRUSTED * (norm + b_norms[j])
        for j in range(len(b) if doubtful else 0):
            if not out[i, j] > _TRUSTED * (norm + b_norms[j]):
                squared = 0.0
                for column in range(a.shape[1]):
                    difference = a[i, column] - b[j, column]
                    squared += difference * difference
                out[i, j] = squared
