"""Whether a symmetric matrix of fractions is positive semidefinite, with proof."""

import math
from fractions import Fraction
from itertools import permutations

import numpy as np

from eukern.runtime.arrays import Array
from eukern.schemes.exact import over_one_denominator

# Exact elimination breeds integers of tens of thousands of bits, so fixed point is tried first.
_PRECISIONS = (192, 1024)
_FEW_ROWS = 12


def negative_direction(matrix: Array) -> Array | None:
    """Small integers u with u' matrix u < 0, or None if there are none."""
    used = np.flatnonzero((matrix != 0).any(axis=1))
    part = matrix[np.ix_(used, used)]
    found = _search(part) if len(used) else None
    if found is None:
        return None
    size, direction = len(found), np.zeros(len(matrix), dtype=object)
    direction[used[:size]] = _simplified(part[:size, :size], found)
    return direction


def balancing_scales(diagonal: Array) -> Array:
    """Powers of two s that bring each s^2 |diagonal| near to 1, unless it is 0."""
    sizes = (each.denominator.bit_length() - each.numerator.bit_length() for each in diagonal)
    return np.array([Fraction(2) ** (size // 2) for size in sizes], dtype=object)


def _search(matrix: Array) -> Array | None:
    """A negative direction within the leading rows, as many as it has entries."""
    size = len(matrix)
    scales = balancing_scales(matrix.diagonal())
    # Rounding, and then each step, moves an entry by less than 1. So the fixed-point elimination
    # is the exact one of a matrix that lies within `margin` of ours in the spectral norm.
    margin = size * (size + 1) * np.eye(size, dtype=int).astype(object)
    balanced = matrix * np.outer(scales, scales)
    for bits in _PRECISIONS:
        rounded = np.frompyfunc(lambda x, bits: (x.numerator << bits) // x.denominator, 2, 1)(
            balanced, bits
        )
        if _eliminate_rounding(rounded - margin) is None:
            return None
        widened = rounded + margin
        if (stop := _eliminate_rounding(widened)) is not None:
            return _substitute_back(widened, stop, [Fraction(1)]) * scales[: stop + 1]
    return _search_exactly(matrix)


def _eliminate_rounding(rows: Array) -> int | None:
    """Eliminate in the upper triangle. Gives the first pivot that is not positive."""
    for k in range(len(rows)):
        if rows[k, k] <= 0:
            return k
        for i in range(k + 1, len(rows)):
            rows[i, i:] -= rows[k, i] * rows[k, i:] // rows[k, k]
    return None


def _search_exactly(matrix: Array) -> Array | None:
    size = len(matrix)
    numerators, _ = over_one_denominator(matrix.ravel().tolist())
    rows = np.triu(np.array(numerators, dtype=object).reshape(size, size))
    for k in range(size):
        pivot, others = rows[k, k], k + np.flatnonzero(rows[k, k:])
        if pivot < 0:
            return _substitute_back(rows, k, [Fraction(1)])
        if pivot == 0 and len(others):
            i = others[0]
            first = Fraction(-abs(rows[i, i]) - 1, 2 * rows[k, i])
            return _substitute_back(rows, k, [first, *[Fraction(0)] * (i - k - 1), Fraction(1)])
        if pivot > 0:
            for i in range(k + 1, size):
                rows[i, i:] = pivot * rows[i, i:] - rows[k, i] * rows[k, i:]
            rest = rows[k + 1 :, k + 1 :]
            rest //= math.gcd(*rest.ravel()) or 1
    return None


def _substitute_back(rows: Array, start: int, tail: list[Fraction]) -> Array:
    """Extend a direction of the Schur complement at `start` to the rows eliminated before it."""
    direction = np.array([Fraction(0)] * start + tail, dtype=object)
    for k in reversed(range(start)):
        if rows[k, k]:
            direction[k] = -(rows[k, k + 1 : len(direction)] @ direction[k + 1 :]) / rows[k, k]
    return direction


def _simplified(matrix: Array, direction: Array) -> Array:
    """The direction in as few digits as keep it negative, which is checked exactly."""
    size = len(matrix)
    for i, k in permutations(range(size), 2):
        if link := matrix[i, k]:
            times = max(matrix[k, k] // (2 * abs(link)), 0) + 1
            if times**2 * matrix[i, i] + matrix[k, k] < 2 * times * abs(link):
                direction = np.zeros(size, dtype=object)
                direction[i], direction[k] = -times if link > 0 else times, 1
                return direction
    # Past a zero pivot, fixed point finds a direction that is negative only in its last digits.
    if size <= _FEW_ROWS and (exact := _search_exactly(matrix)) is not None:
        direction = np.concatenate([exact, [Fraction(0)] * (size - len(exact))])
    direction, scale = direction / max(abs(direction)), 1
    while True:
        rounded = np.array([round(each * scale) for each in direction], dtype=object)
        if rounded @ matrix @ rounded < 0:
            return rounded // math.gcd(*rounded)
        scale *= max(2, math.isqrt(scale))
