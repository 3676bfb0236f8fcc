"""The Hahn polynomials in Python integers, on which all exact results rest."""

import math
from collections.abc import Sequence
from fractions import Fraction
from operator import mul
from typing import Any

import numpy as np

from eukern.runtime.arrays import Array


def binomial(a: int, b: int) -> int:
    """C(a, b), which is 0 unless 0 <= b <= a."""
    return math.comb(a, b) if 0 <= b <= a else 0


def multiplicity(n: int, j: int) -> int:
    """m_j, the dimension of the eigenspace of degree j."""
    return binomial(n, j) - binomial(n, j - 1)


def top_degree(n: int, p: int, q: int) -> int:
    """The highest degree that two layers share."""
    return min(p, q, n - p, n - q)


def hahn_row(n: int, p: int, q: int, j: int) -> list[int]:
    """E_j(t) for each overlap t, ascending. For p = q it is the eigenvalue of D_t on V_j.

    Let h(x) be the product of x[2k] - x[2k+1] over k < j, and x lie on the lower layer. The sum
    of h(y) over the points y of the upper layer that share t ones with x is E_j(t) h(x).
    """
    p, q = min(p, q), max(p, q)
    apart, spread = q - p, j * (n + 1 - j)
    before, row = 0, [math.comb(n - p - j, apart)]
    for i in range(min(p, n - q)):
        following = ((p - i) * (n - q - i) + i * (apart + i) - spread) * row[i]
        following -= (p - i + 1) * (n - q - i + 1) * before
        before = row[i]
        row.append(following // ((i + 1) * (apart + i + 1)))
    return row[::-1]


def hahn_sums(
    n: int, p: int, q: int, values: Sequence[Fraction], error: Fraction = Fraction(0)
) -> list[tuple[Fraction, Fraction]]:
    """For each degree, sum_t E_j(t) values[t], and how far an `error` in each value can move it."""
    numerators, denominator = over_one_denominator(values)
    rows = (hahn_row(n, p, q, j) for j in range(top_degree(n, p, q) + 1))
    return [
        (
            Fraction(sum(map(mul, row, numerators)), denominator),
            error and error * sum(map(abs, row)),
        )
        for row in rows
    ]


def over_one_denominator(values: Sequence[Fraction]) -> tuple[list[int], int]:
    """Sums of integers cost no greatest common divisors."""
    common = math.lcm(*(value.denominator for value in values))
    return [value.numerator * (common // value.denominator) for value in values], common


def squared_block_factor(n: int, p: int, q: int, j: int) -> Fraction:
    """The square of the positive factor that turns a sum of `hahn_sums` into A_j[p, q]."""
    low, high = (math.comb(n - 2 * j, layer - j) for layer in sorted((p, q)))
    return Fraction(multiplicity(n, j) ** 2 * low, high * math.comb(n, p) * math.comb(n, q))


def times_root(value: Fraction, square: Fraction) -> float:
    """value sqrt(square), even if either factor alone lies outside the range of float64."""
    half = (square.numerator.bit_length() - square.denominator.bit_length()) // 2
    scale = Fraction(2) ** half
    return float(value * scale) * math.sqrt(square / scale**2)


def rationals(values: Any, exact: bool) -> Array:
    """Integers or fractions as an object array, or rounded to float64."""
    array = np.array(values, dtype=object)
    try:
        return array if exact else array.astype(float)
    except OverflowError:
        raise OverflowError("The result is too large for float64. Use exact=True.") from None
