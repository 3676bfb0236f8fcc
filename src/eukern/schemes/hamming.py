"""The Hamming scheme: rows of categories, compared by the number of columns that differ."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from eukern.runtime.arrays import Array
from eukern.runtime.memory import require_memory
from eukern.schemes.checks import whole
from eukern.schemes.exact import over_one_denominator, rationals
from eukern.schemes.sampling import sample


@dataclass(frozen=True)
class Hamming:
    """The functions g(h) of the number h of columns in which two rows differ.

    The vertices are the Krawtchouk polynomials K_0..K_d, scaled to K_j(0) = 1. Where columns have
    unequal numbers of levels they are grouped by that number, ascending; g then takes one distance
    for each group, and the vertices are products. Methods take g as a function or as its values
    at `distances`.

    Parameters
    ----------
    d : int
        The number of columns.
    levels : int or sequence of int
        The number of levels of all columns, or of each.
    exact : bool
        Give object arrays of integers and fractions, not float64.
    """

    d: int
    levels: int | Sequence[int] = 2
    _: KW_ONLY
    exact: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "d", whole("d", self.d, least=1))
        each: Any = self.levels
        if np.ndim(each) == 0:
            object.__setattr__(self, "levels", whole("levels", each, least=2))
        elif len(each) == self.d:
            object.__setattr__(self, "levels", tuple(whole("levels", q, least=2) for q in each))
        else:
            raise ValueError(f"levels has {len(each)} entries, but there are {self.d} columns.")

    @property
    def size(self) -> int:
        """The number of possible rows."""
        return math.prod(levels**columns for levels, columns in self._groups)

    @property
    def distances(self) -> list[tuple[int, ...]]:
        """Each choice of a distance for each group. The same tuples number the vertices."""
        count = math.prod(columns + 1 for _, columns in self._groups)
        require_memory(100 * count, f"Listing {count:,} distances", "Use mean_vertices.")
        return list(product(*(range(columns + 1) for _, columns in self._groups)))

    def multiplicities(self) -> Array:
        """m_j = C(d, j) (levels - 1)^j, the dimension of each eigenspace."""
        return rationals(self._multiplicities(), self.exact)

    def vertices(self) -> Array:
        """[j, h] is K_j(h). The kernels with diagonal at most 1 are the hull of these and 0."""
        rows, counts = self._integers(), self._multiplicities()[:, None]
        divide = np.frompyfunc(Fraction, 2, 1) if self.exact else np.divide
        return rationals(divide(rows, counts), self.exact)

    def universal(self) -> Array:
        """The mean of the vertices, at `distances`."""
        vertices = self.vertices()
        return vertices.sum(axis=0) / len(vertices)

    def eigenvalues(self, g: Any) -> Array:
        """The eigenvalue, on each eigenspace, of the matrix of g on all possible rows."""
        return rationals(self._eigenvalues(g), self.exact)

    def decompose(self, g: Any) -> Array:
        """The weights a with g = sum_j a_j K_j. It is a kernel exactly when none is negative."""
        return rationals(self._eigenvalues(g) * self._multiplicities() / self.size, self.exact)

    def mean_vertices(self, agree: Any) -> Array:
        """S_j, the mean over all sets of j columns of prod_c z_c, for j = 0..d, in float64.

        z_c is 1 where two rows agree, and -1 / (levels - 1) elsewhere. Each S_j is a kernel, equal
        to K_j if all columns have equally many levels; otherwise they are far fewer than the
        vertices. `agree` is a boolean array whose last axis is the columns.
        """
        agree = np.asarray(agree)
        if agree.dtype != bool or agree.shape[-1:] != (self.d,):
            raise ValueError(f"agree must be a boolean array whose last axis has length {self.d}.")
        z = np.where(agree, 1.0, -1.0 / (np.asarray(self.levels) - 1))
        means = np.zeros((*agree.shape[:-1], self.d + 1))
        means[..., 0] = 1.0
        for c in range(1, self.d + 1):
            j = np.arange(1, c + 1)
            means[..., j] = (
                (c - j) * means[..., j] + j * z[..., c - 1, None] * means[..., j - 1]
            ) / c
        return means

    @property
    def _groups(self) -> list[tuple[int, int]]:
        """(levels, columns) for each group."""
        if isinstance(self.levels, int):
            return [(self.levels, self.d)]
        return sorted(Counter(self.levels).items())

    def _multiplicities(self) -> Array:
        counts = [[math.comb(d, j) * (q - 1) ** j for j in range(d + 1)] for q, d in self._groups]
        return reduce(np.kron, (np.array(each, dtype=object) for each in counts))

    def _integers(self) -> Array:
        count = len(self.distances)
        size = count**2 * (40 + self.size.bit_length() // 8)
        require_memory(size, f"The table of {count:,} vertices", "Use mean_vertices.")
        tables = (np.array(list(_integer_rows(d, range(d + 1), q))) for q, d in self._groups)
        return reduce(np.kron, tables)

    def _eigenvalues(self, g: Any) -> Array:
        # The scheme is self-dual: m_h K_h(j) is the eigenvalue of [distance = h] on eigenspace j.
        table = self._integers()
        numerators, denominator = over_one_denominator(sample(g, self.distances).values)
        return np.array(numerators, dtype=object) @ table * Fraction(1, denominator)


def krawtchouk_table(d: int, h: Any, degrees: Any, levels: int = 2) -> Array:
    """K_j(h) for each distance (rows) and degree (columns), correctly rounded; 0 for j > d."""
    degrees = np.asarray(degrees, dtype=np.int64)
    table = np.zeros((len(h), len(degrees)))
    top = min(int(degrees.max(initial=0)), d)
    for j, row in zip(range(top + 1), _integer_rows(int(d), h, int(levels)), strict=False):
        if (wanted := degrees == j).any():
            table[:, wanted] = (row / (math.comb(d, j) * (int(levels) - 1) ** j))[:, None]
    return table


def _integer_rows(d: int, h: Any, levels: int) -> Iterator[Array]:
    """m_j K_j(h) for j = 0..d, in Python integers: in float64 this recurrence diverges."""
    scaled = levels * np.asarray(h, dtype=np.int64).astype(object)
    before, row = 0 * scaled, 0 * scaled + 1
    for j in range(d + 1):
        yield row
        following = ((levels - 1) * (d - j) + j - scaled) * row - (levels - 1) * (
            d - j + 1
        ) * before
        before, row = row, following // (j + 1)
