"""Newton's method for the logistic loss on a small matrix, and Laplace's evidence, compiled whole.

Learning solves thousands of these. As many short calls of NumPy they would spend their time
passing the GIL between threads. With L the loss's curvature, B = I + sqrt(L) K sqrt(L).
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

from eukern.runtime.arrays import Array
from eukern.runtime.compilation import compiled_sums
from eukern.solvers.solution import not_positive_semidefinite

_MOST_STEPS = 40
_PANEL = 64
# LAPACK takes every argument by address. These are the letters and numbers that it is given.
_LETTERS = np.frombuffer(b"UNLR", dtype=np.uint8).copy()
_SIGNS = np.array([1.0, -1.0])


def _routine(library: str, name: str, arguments: int) -> Any:
    """A routine of SciPy's, linked by name so that the code that calls it can be cached."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    binding.add_symbol(f"eukern_{name}", address)
    return types.ExternalFunction(f"eukern_{name}", types.void(*[types.uintp] * arguments))


_potrf, _lauum = _routine("lapack", "dpotrf", 5), _routine("lapack", "dlauum", 5)
_trtri, _trmm = _routine("lapack", "dtrtri", 6), _routine("blas", "dtrmm", 11)


class Mode(NamedTuple):
    """The minimum: f = K coef + intercept there, sqrt(L), and the Cholesky factor of B."""

    objective: float
    coef: Array
    intercept: float
    f: Array
    roots: Array
    factor: Array
    steps: int


def find_mode(
    gram: Array, y: Array, weights: Array, start: Array, tol: float, fit_intercept: bool = False
) -> Mode:
    """Damped Newton steps from the values `start` of f, until L finds one shorter than `tol`."""
    size = len(y)
    vectors, factor = np.array([y, weights, start, *np.zeros((3, size))]), np.empty((size, size))
    objective, intercept, steps = _descend(
        gram, vectors, factor, float(tol), fit_intercept, _LETTERS, np.zeros(4, np.int32)
    )
    if np.isnan(objective):
        raise not_positive_semidefinite()
    return Mode(objective, vectors[3], intercept, vectors[2], vectors[4], factor, steps)


def inverse_of_b(mode: Mode) -> Array:
    """B^-1, in place of the factor."""
    _invert(mode.factor, _LETTERS, _SIGNS, np.zeros(4, np.int32))
    return mode.factor


def evidence_derivative(gram: Array, mode: Mode) -> Array:
    """The derivative in K of objective + ln det B / 2, in place of the factor."""
    _differentiate(
        gram, inverse_of_b(mode), mode.coef, mode.f, mode.roots, np.empty((3, len(gram)))
    )
    return mode.factor


@compiled_sums
def _multiply(matrix: Array, vector: Array, out: Array) -> None:
    for i in range(len(out)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        out[i] = total


@compiled_sums
def _weigh(factor: Array, roots: Array, vector: Array) -> None:
    """Overwrite the vector with sqrt(L) B^-1 sqrt(L) vector."""
    for i in range(len(vector)):
        total = roots[i] * vector[i]
        for j in range(i):
            total -= factor[i, j] * vector[j]
        vector[i] = total / factor[i, i]
    for i in range(len(vector) - 1, -1, -1):
        solved = vector[i] / factor[i, i]
        for j in range(i):
            vector[j] -= factor[i, j] * solved
        vector[i] = roots[i] * solved


@compiled_sums
def _descend(
    gram: Array, vectors: Array, factor: Array, tol: float, fit_intercept: bool, letters: Array,
    whole: Array,
) -> tuple[float, float, int]:  # fmt: skip
    y, weights, around = vectors[0], vectors[1], vectors[2]
    coef, roots, f = vectors[3], vectors[4], vectors[5]
    size, numbers = len(y), whole.ctypes.data
    aim, image, ones = np.empty(size), np.empty(size), np.empty(size)
    objective, intercept, whole[0] = 0.0, 0.0, size
    for i in range(size):  # each step must improve on the last, and the first on f = 0
        objective += weights[i] * np.log(2.0)
    steps = 0
    while steps < _MOST_STEPS:
        steps += 1
        for i in range(size):
            wrong = 1 / (1 + np.exp(y[i] * around[i]))
            roots[i] = np.sqrt(weights[i] * max(wrong * (1 - wrong), 1e-12))
            aim[i] = roots[i] * roots[i] * around[i] + weights[i] * y[i] * wrong
            for j in range(i + 1):
                factor[i, j] = roots[i] * gram[i, j] * roots[j]
            factor[i, i] += 1
        _potrf(letters.ctypes.data, numbers, factor.ctypes.data, numbers, whole[1:].ctypes.data)
        if whole[1]:
            return np.nan, 0.0, steps
        _multiply(gram, aim, image)
        _weigh(factor, roots, image)
        total, pull, level = 0.0, 0.0, 0.0
        if fit_intercept:  # the level at which the coefficients sum to 0
            ones[:] = 1
            _weigh(factor, roots, ones)
            for i in range(size):
                total += aim[i] - image[i]
                pull += ones[i]
            level = total / pull
        for i in range(size):
            aim[i] -= image[i] + (level * ones[i] if fit_intercept else 0.0)
        _multiply(gram, aim, image)
        length = 2.0
        while length > 1e-9:
            length, trial = length / 2, 0.0
            b = intercept + length * (level - intercept)
            for i in range(size):
                value = f[i] + length * (image[i] - f[i])
                margin = y[i] * (value + b)
                trial += (coef[i] + length * (aim[i] - coef[i])) * value / 2
                trial += weights[i] * (max(-margin, 0.0) + np.log1p(np.exp(-abs(margin))))
            if trial <= objective * (1 + 1e-9):
                break
        objective, intercept, moved = trial, b, 0.0
        for i in range(size):
            moved += (roots[i] * (image[i] + level - around[i])) ** 2
            coef[i] += length * (aim[i] - coef[i])
            f[i] += length * (image[i] - f[i])
            around[i] = f[i] + intercept
        if moved < tol * tol:
            break
    return objective, intercept, steps


@compiled_sums
def _invert(factor: Array, letters: Array, signs: Array, whole: Array) -> None:
    """Invert the factor a panel at a time, as OpenBLAS multiplies faster than it inverts."""
    size, whole[0] = len(factor), len(factor)
    upper, plain = letters.ctypes.data, letters[1:].ctypes.data
    left, right = letters[2:].ctypes.data, letters[3:].ctypes.data
    order, info = whole.ctypes.data, whole[1:].ctypes.data
    done, width = whole[2:].ctypes.data, whole[3:].ctypes.data
    one, minus_one, top = signs.ctypes.data, signs[1:].ctypes.data, factor.ctypes.data
    for start in range(0, size, _PANEL):
        whole[2], whole[3] = start, min(_PANEL, size - start)
        panel, corner = factor[start].ctypes.data, factor[start][start:].ctypes.data
        _trtri(upper, plain, width, corner, order, info)
        _trmm(left, upper, plain, plain, done, width, one, top, order, panel, order)
        _trmm(right, upper, plain, plain, done, width, minus_one, corner, order, panel, order)
    _lauum(upper, order, top, order, info)
    for i in range(size):
        for j in range(i):
            factor[j, i] = factor[i, j]


@compiled_sums
def _differentiate(
    gram: Array, inverse: Array, coef: Array, f: Array, roots: Array, scratch: Array
) -> None:
    by_mode, image, passed = scratch[0], scratch[1], scratch[2]
    # The determinant also moves with the mode, which moves by (I - K R) dK coef.
    for i in range(len(f)):
        by_mode[i] = (inverse[i, i] - 1) * np.tanh(f[i] / 2) / 2
    _multiply(gram, by_mode, image)
    for i in range(len(f)):
        image[i] *= roots[i]
    _multiply(inverse, image, passed)
    for i in range(len(f)):
        pull = by_mode[i] - roots[i] * passed[i] - coef[i] / 2
        for j in range(len(f)):
            inverse[i, j] = roots[i] / 2 * inverse[i, j] * roots[j] + pull * coef[j]
