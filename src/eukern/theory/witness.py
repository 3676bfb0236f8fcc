"""Proofs that a function is not a kernel, in a form that needs none of the algebra to check."""

import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from eukern.runtime.arrays import Array
from eukern.schemes.exact import binomial
from eukern.schemes.points import list_points
from eukern.schemes.sampling import overlaps, sample_layers

MOST_POINTS = 4096


@dataclass(frozen=True)
class Witness:
    """Coefficients c with sum_{x,y} c(x) c(y) g(x, y) < 0.

    c(x) = weights[|x|] (x[0] - x[1]) (x[2] - x[3]) ..., with `degree` factors in brackets.

    Attributes
    ----------
    n : int
        The number of bits.
    degree : int
        The eigenspace in which g fails.
    weights : dict
        An integer for each layer on which c is not zero.
    value : Fraction
        The sum.
    """

    n: int
    degree: int
    weights: dict[int, int]
    value: Fraction

    def __str__(self) -> str:
        factors = [f"(x[{2 * k}] - x[{2 * k + 1}])" for k in range(self.degree)]
        shown = factors if len(factors) <= 3 else [*factors[:2], "...", factors[-1]]
        return (
            f"With c(x) = {' '.join(['w[|x|]', *shown])} and w = {self.weights}, the sum of "
            f"c(x) c(y) g(x, y) over all pairs of points is {short(self.value)}."
        )

    @property
    def size(self) -> int:
        """The number of points at which c is not zero."""
        j = self.degree
        return 2**j * sum(math.comb(self.n - 2 * j, p - j) for p in self.weights)

    def points(self) -> tuple[Array, Array]:
        """(X, c) such that c' g(X, X) c = value. There must be at most 4,096 points."""
        if self.size > MOST_POINTS:
            raise ValueError(
                f"The witness has {short(Fraction(self.size))} points, too many to list. "
                "Check it with pair_counts or evaluate."
            )
        j, rows, coefficients = self.degree, [], []
        for choice in list_points(j):
            head = np.column_stack([1 - choice, choice]).ravel()
            for p, weight in self.weights.items():
                tails = list_points(self.n - 2 * j, p - j)
                rows.append(np.hstack([np.tile(head, (len(tails), 1)), tails]))
                coefficients += [(-1) ** int(choice.sum()) * weight] * len(tails)
        return np.vstack(rows), np.array(coefficients, dtype=object)

    def pair_counts(self) -> dict[tuple[int, int, int], int]:
        """For each (p, q, t), the sum of c(x) c(y) over the pairs of points with that code."""
        j, free = self.degree, self.n - 2 * self.degree
        # x and y put their one in the same place in `same` of the j brackets.
        signed = [2**j * (-1) ** (j - same) * math.comb(j, same) for same in range(j + 1)]
        counts = {}
        for p, first in self.weights.items():
            for q, second in self.weights.items():
                scale = first * second * math.comb(free, p - j)
                ways = {
                    t: binomial(p - j, t) * binomial(free - p + j, q - j - t)
                    for t in overlaps(free, p - j, q - j)
                }
                for t in overlaps(self.n, p, q):
                    total = sum(each * ways.get(t - same, 0) for same, each in enumerate(signed))
                    counts[p, q, t] = scale * total
        return counts

    def evaluate(self, g: Any) -> Fraction:
        """The sum for the function `g`, by counting pairs, independently of the search."""
        counts, total = self.pair_counts(), Fraction(0)
        for p in self.weights:
            for q in self.weights:
                values = sample_layers(g, self.n, p, q).values
                for t, value in zip(overlaps(self.n, p, q), values, strict=True):
                    total += counts[p, q, t] * value
        return total


@dataclass(frozen=True)
class Asymmetry:
    """A code with g(p, q, t) != g(q, p, t).

    Attributes
    ----------
    n : int
        The number of bits.
    code : tuple of int
        (p, q, t).
    value : Fraction
        g(p, q, t) - g(q, p, t).
    """

    n: int
    code: tuple[int, int, int]
    value: Fraction

    def __str__(self) -> str:
        p, q, t = self.code
        return f"It is not symmetric: g{p, q, t} - g{q, p, t} = {short(self.value)}."

    def points(self) -> tuple[Array, Array]:
        """(X, c): two points with this code, and c = (1, -1)."""
        p, q, t = self.code
        pair = np.zeros((2, self.n), dtype=np.uint8)
        pair[0, :p] = pair[1, p - t : p - t + q] = 1
        return pair, np.array([1, -1], dtype=object)


def short(value: Fraction) -> str:
    """Six digits of a number of any size."""
    return f"{Decimal(value.numerator) / Decimal(value.denominator):.6g}"
