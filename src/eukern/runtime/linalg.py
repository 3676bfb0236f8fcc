"""Dense positive definite algebra that releases the GIL, uses the pool and heeds Ctrl-C.

SciPy's Python wrappers of LAPACK hold the GIL, so its C entry points are called instead.
Matrices are float32 or float64 with contiguous rows. LAPACK reads them as their transposes,
which is why a lower triangle here is "U" there.
"""

import ctypes
from functools import cache, partial
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from eukern.runtime.arrays import Array, spans
from eukern.runtime.compilation import compiled, compiled_sums
from eukern.runtime.threads import parallel_map

_TILE = 256


@cache
def _routine(name: str, arguments: int) -> Any:
    library = "lapack" if name[1:] in {"potrf", "lauum", "trtri"} else "blas"
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def _call(name: str, *arguments: Any) -> None:
    """Call a routine. A matrix stands for its address and its leading dimension."""
    dtype = next(item.dtype for item in arguments if isinstance(item, np.ndarray))
    prefix, real = {"float32": ("s", ctypes.c_float), "float64": ("d", ctypes.c_double)}[dtype.name]
    pointers: list[Any] = []
    for item in arguments:
        if isinstance(item, np.ndarray):
            if item.dtype != dtype or (item.shape[1] > 1 and item.strides[1] != item.itemsize):
                raise TypeError(f"{name} needs matrices of one dtype with contiguous rows.")
            leading = max(item.strides[0] // item.itemsize, item.shape[1], 1)
            pointers += [item.ctypes.data, ctypes.byref(ctypes.c_int(leading))]
        elif isinstance(item, bytes):
            pointers.append(item)
        elif isinstance(item, float):
            pointers.append(ctypes.byref(real(item)))
        else:
            pointers.append(ctypes.byref(ctypes.c_int(item) if isinstance(item, int) else item))
    _routine(prefix + name, len(pointers))(*pointers)


def cholesky(matrix: Array) -> Array:
    """Overwrite the lower triangle with L, where L L' = matrix. The upper one is untouched."""
    tiles = spans(len(matrix), _TILE if len(matrix) > 4 * _TILE else len(matrix))
    for step, pivot in enumerate(tiles):
        failed = ctypes.c_int()
        _call("potrf", b"U", pivot.stop - pivot.start, matrix[pivot, pivot], failed)
        if failed.value or not np.isfinite(matrix[pivot, pivot].diagonal()).all():
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        below = tiles[step + 1 :]
        if below:
            factor = matrix[pivot, pivot]
            parallel_map(partial(_solve_rows, factor), [matrix[rows, pivot] for rows in below])
            parallel_map(partial(_eliminate, matrix, pivot), below[::-1])
    return matrix


def _eliminate(matrix: Array, pivot: slice, rows: slice) -> None:
    panel, earlier = matrix[rows, pivot], slice(pivot.stop, rows.start)
    height, depth = panel.shape
    _call("syrk", b"U", b"T", height, depth, -1.0, panel, 1.0, matrix[rows, rows])
    if width := earlier.stop - earlier.start:
        above, target = matrix[earlier, pivot], matrix[rows, earlier]
        _call("gemm", b"T", b"N", width, height, depth, -1.0, above, panel, 1.0, target)


def _solve_rows(factor: Array, rows: Array, transpose: bool = False) -> None:
    mode = b"N" if transpose else b"T"
    _call("trsm", b"L", b"U", mode, b"N", len(factor), len(rows), 1.0, factor, rows)


def solve_rows(factor: Array, rows: Array, *, transpose: bool = False) -> Array:
    """Overwrite each row r with L^-1 r, or with L^-T r if `transpose`."""
    tiles = [rows[span] for span in spans(len(rows), _TILE)]
    parallel_map(partial(_solve_rows, factor, transpose=transpose), tiles)
    return rows


def cholesky_solve(factor: Array, right: Array) -> Array:
    """(L L')^-1 right, for a vector or for columns."""
    rows = np.array(np.atleast_2d(right.T), dtype=factor.dtype, order="C")
    if len(rows) > 2:
        solve_rows(factor, solve_rows(factor, rows), transpose=True)
    elif len(factor) > 4 * _TILE:
        parallel_map(partial(_solve_vector, factor), rows)
    else:
        for row in rows:
            _solve_vector(factor, row)
    return rows.T.reshape(right.shape)


def _solve_vector(factor: Array, vector: Array) -> None:
    # The matrix routine would first copy the whole factor.
    for mode in (b"T", b"N"):
        _call("trsv", b"U", mode, b"N", len(factor), factor, vector[:, None])


def cholesky_invert(factor: Array) -> Array:
    """Overwrite L with the whole of (L L')^-1. One uninterrupted step, for blocks."""
    _invert_triangle(factor)
    _call("lauum", b"U", len(factor), factor, ctypes.c_int())
    mirror_lower(factor)
    return factor


def _invert_triangle(factor: Array) -> None:
    # By halves, since OpenBLAS multiplies triangles much faster than it inverts them.
    size, half = len(factor), len(factor) // 2
    if size <= 64:
        _call("trtri", b"U", b"N", size, factor, ctypes.c_int())
        return
    top, corner, bottom = factor[:half, :half], factor[half:, :half], factor[half:, half:]
    _invert_triangle(top)
    _invert_triangle(bottom)
    _call("trmm", b"L", b"U", b"N", b"N", half, size - half, 1.0, top, corner)
    _call("trmm", b"R", b"U", b"N", b"N", half, size - half, -1.0, bottom, corner)


def inverse_diagonal(factor: Array) -> Array:
    """The diagonal of (L L')^-1, leaving L as it is."""

    def part(span: slice) -> Array:
        unit = np.eye(span.stop - span.start, len(factor) - span.start, dtype=factor.dtype)
        _solve_rows(factor[span.start :, span.start :], unit)
        return np.einsum("ij,ij->i", unit, unit)

    return np.concatenate(parallel_map(part, spans(len(factor), _TILE)))


def add_outer_products(matrix: Array, rows: Array) -> None:
    """Add rows' rows to the lower triangle of `matrix`."""

    def add(band: slice) -> None:
        height, own = band.stop - band.start, rows[:, band]
        _call("syrk", b"U", b"N", height, len(rows), 1.0, own, 1.0, matrix[band, band])
        if width := band.start:
            earlier, target = rows[:, :width], matrix[band, :width]
            _call("gemm", b"N", b"T", width, height, len(rows), 1.0, earlier, own, 1.0, target)

    parallel_map(add, spans(len(matrix), _TILE)[::-1])


def difference_of_squares(plus: Array, minus: Array, *, out: Array) -> Array:
    """plus' plus - minus' minus. One uninterrupted step, for blocks."""
    for rows, sign, kept in ((plus, 1.0, 0.0), (minus, -1.0, 1.0)):
        _call("syrk", b"U", b"N", len(out), len(rows), sign, np.ascontiguousarray(rows), kept, out)
    mirror_lower(out)
    return out


def symmetric_matmul(upper: Array, diagonal: Array, right: Array) -> Array:
    """K @ right, where K has that diagonal and is read from above the diagonal of `upper` alone."""
    size = len(upper)
    columns = np.array(right.reshape(size, -1).T, dtype=np.float64, order="C")

    def part(rows: slice) -> Array:
        out = np.zeros_like(columns)
        if len(columns) <= 4:
            _add_symmetric_rows(upper, columns, out, rows.start, rows.stop)
            return out
        for top in range(rows.start, rows.stop, 64):
            own, rest = slice(top, min(top + 64, rows.stop)), slice(min(top + 64, rows.stop), size)
            corner = np.triu(upper[own, own], 1)
            out[:, own] += columns[:, own] @ (corner + corner.T)
            out[:, own] += columns[:, rest] @ upper[own, rest].T
            out[:, rest] += columns[:, own] @ upper[own, rest]
        return out

    stripes = spans(size, size if size <= 4 * _TILE else size // 12)
    parts = parallel_map(part, stripes) if len(stripes) > 1 else map(part, stripes)
    return sum(parts, columns * diagonal).T.reshape(right.shape)


@compiled_sums
def _add_symmetric_rows(upper: Array, columns: Array, out: Array, first: int, last: int) -> None:
    for i in range(first, last):
        row = upper[i, i + 1 :]
        for c in range(len(columns)):
            own, others, target = columns[c, i], columns[c, i + 1 :], out[c, i + 1 :]
            total = 0.0
            for j in range(len(row)):
                value = row[j]
                total += value * others[j]
                target[j] += value * own
            out[c, i] += total


@compiled
def mirror_lower(matrix: Array) -> None:
    """Copy the lower triangle onto the upper one."""
    size = len(matrix)
    for top in range(0, size, 16):
        for left in range(top, size, 16):
            for i in range(top, min(top + 16, size)):
                for j in range(max(left, i + 1), min(left + 16, size)):
                    matrix[i, j] = matrix[j, i]
