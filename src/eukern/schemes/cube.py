"""The whole cube: one small block for each degree stands for a matrix of 2^n rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from eukern.runtime.arrays import Array
from eukern.schemes import checks
from eukern.schemes.exact import hahn_sums, multiplicity, squared_block_factor, times_root
from eukern.schemes.points import list_points
from eukern.schemes.sampling import sample_layers


@dataclass(frozen=True)
class Cube:
    """g(p, q, t) = sum_j A_j[p, q] Z_j(p, q, t), the one such expansion of a symmetric g.

    Block A_j has a row and a column for each layer j..n-j, and g is a kernel on {0,1}^n exactly
    when every block is positive semidefinite. Methods take g as a function of (p, q, t), which
    they call with p <= q, or as a Euclidean kernel. As in `Johnson`, sums are exact, but rounding
    in g itself is amplified.

    Parameters
    ----------
    n : int
        The number of bits.
    """

    n: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", checks.whole("n", self.n))

    def points(self) -> Array:
        """The points as rows of bits, in ascending order as binary numbers."""
        return list_points(self.n)

    def decompose(self, g: Any, p: int, q: int) -> Array:
        """A_j[p, q] for each degree j that the layers p and q share."""
        p, q = sorted((checks.whole("p", p, most=self.n), checks.whole("q", q, most=self.n)))
        return block_entries(g, self.n, p, q)[0]

    def blocks(self, g: Any) -> list[Array]:
        """A_0..A_(n // 2) in float64."""
        return assemble_blocks(self.n, lambda p, q: self.decompose(g, p, q), float)

    def rational_blocks(self, g: Any) -> list[Array]:
        """R_j[p, q] = A_j[p, q] sqrt(rho_j(p) rho_j(q)), in fractions.

        Here rho_j(p) = C(p, j) / C(n - p, j). R_j is congruent to A_j, and rational when g is.
        """
        n = self.n

        def entries(p: int, q: int) -> list[Fraction]:
            sums = hahn_sums(n, p, q, sample_layers(g, n, p, q).values)
            return [
                total * multiplicity(n, j) * math.comb(p, j) / math.comb(n - q, j) / math.comb(n, q)
                for j, (total, _) in enumerate(sums)
            ]

        return assemble_blocks(n, entries, object)

    def spectrum(self, g: Any) -> tuple[Array, Array]:
        """The eigenvalues of the matrix of g on the cube, ascending, and their multiplicities."""
        values, counts = [], []
        for j, block in enumerate(self.blocks(g)):
            roots = np.sqrt([math.comb(self.n, p) / 1 for p in range(j, self.n - j + 1)])
            values += list(
                np.linalg.eigvalsh(block * np.outer(roots, roots)) / multiplicity(self.n, j)
            )
            counts += [multiplicity(self.n, j)] * len(block)
        order = np.argsort(values)
        return np.array(values)[order], np.array(counts)[order]


def block_entries(g: Any, n: int, p: int, q: int) -> tuple[Array, Array]:
    """A_j[p, q] for each degree, and how far the rounding in g may have moved each."""
    sample = sample_layers(g, n, p, q)
    sums = hahn_sums(n, p, q, sample.values, sample.rounding * sample.largest)
    squares = [squared_block_factor(n, p, q, j) for j in range(len(sums))]
    entries, errors = (list(map(times_root, part, squares)) for part in zip(*sums, strict=True))
    return np.array(entries), np.array(errors)


def assemble_blocks(n: int, entries: Callable[[int, int], Any], dtype: type) -> list[Array]:
    """The blocks, from the entries at each degree for each pair of layers p <= q."""
    blocks: list[Array] = [np.zeros((n + 1 - 2 * j,) * 2, dtype=dtype) for j in range(n // 2 + 1)]
    for p, q in combinations_with_replacement(range(n + 1), 2):
        for j, entry in enumerate(entries(p, q)):
            blocks[j][p - j, q - j] = blocks[j][q - j, p - j] = entry
    return blocks
