"""The Johnson scheme: the matrices on one layer whose entries depend on the overlap alone."""

import math
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from eukern.runtime.arrays import Array, spans
from eukern.schemes import checks
from eukern.schemes.cross_layer import zonal_table
from eukern.schemes.exact import binomial, hahn_row, hahn_sums, multiplicity, rationals
from eukern.schemes.points import list_points
from eukern.schemes.sampling import overlaps, sample, sample_layers


@dataclass(frozen=True)
class Johnson:
    """The functions g(<x, y>) on the points of {0,1}^n that have p ones.

    Their matrices share the eigenspaces V_0..V_d, where d = min(p, n - p). A function is given
    by its values at `overlaps`, which are its coefficients in the D basis, D_t = [<x, y> = t].
    Methods also take g as a function of (p, q, t) or as a Euclidean kernel.

    Going from g to its eigenvalues amplifies any rounding in g by up to sqrt(m_j), so on large
    layers g must return integers or fractions. It is called with fractions for that reason.

    Parameters
    ----------
    n : int
        The number of bits.
    p : int
        The number of ones, from 0 to n.
    exact : bool
        Give object arrays of integers and fractions, not float64.
    """

    n: int
    p: int
    _: KW_ONLY
    exact: bool = False

    def __post_init__(self) -> None:
        for name, value in zip("np", checks.layer(self.n, self.p), strict=True):
            object.__setattr__(self, name, value)

    @property
    def size(self) -> int:
        """C(n, p), the number of points."""
        return math.comb(self.n, self.p)

    @property
    def degrees(self) -> range:
        """j = 0..min(p, n - p), which numbers the eigenspaces and the vertices."""
        return range(min(self.p, self.n - self.p) + 1)

    @property
    def overlaps(self) -> range:
        """t = max(0, 2p - n)..p, the inner products that occur."""
        return overlaps(self.n, self.p, self.p)

    def points(self) -> Array:
        """The points as rows of bits, in ascending order as binary numbers."""
        return list_points(self.n, self.p)

    def multiplicities(self) -> Array:
        """m_j = C(n, j) - C(n, j - 1), the dimension of V_j."""
        return rationals([multiplicity(self.n, j) for j in self.degrees], self.exact)

    def d_eigenvalues(self) -> Array:
        """[j, k] is the eigenvalue on V_j of D_t, for t = overlaps[k]."""
        return rationals([hahn_row(self.n, self.p, self.p, j) for j in self.degrees], self.exact)

    def delta(self) -> Array:
        """Delta[j, l] = C(n - l - j, p - l) C(p - j, l - j), the eigenvalue of P_l on V_j."""
        n, p = self.n, self.p
        rows = [
            [binomial(n - k - j, p - k) * binomial(p - j, k - j) for k in range(p + 1)]
            for j in self.degrees
        ]
        return rationals(rows, self.exact)

    def eta(self) -> Array:
        """eta[l] = C(p, l), the diagonal entry of P_l."""
        return rationals([math.comb(self.p, k) for k in range(self.p + 1)], self.exact)

    def to_p_basis(self, g: Any) -> Array:
        """beta_0..beta_p with g = sum_l beta_l P_l, where P_l = C(<x, y>, l).

        Above n/2 the P_l are dependent; this is the beta that is 0 below the least overlap.
        """
        differences = np.array([0] * self.overlaps[0] + self._values(g), dtype=object)
        beta = []
        while len(differences):
            beta.append(differences[0])
            differences = np.diff(differences)
        return rationals(beta, self.exact)

    def from_p_basis(self, beta: Any) -> Array:
        """The values of sum_l beta_l P_l at `overlaps`, for the p + 1 coefficients `beta`."""
        if np.shape(beta) != (self.p + 1,):
            raise ValueError(f"beta must hold p + 1 = {self.p + 1} coefficients.")
        sums = np.array(sample(beta, [(k,) for k in range(self.p + 1)]).values, dtype=object)
        values = []
        while len(sums):
            values.append(sums[0])
            sums = sums[:-1] + sums[1:]
        return rationals(values[self.overlaps[0] :], self.exact)

    def vertices(self) -> Array:
        """[j, k] is Z_j(overlaps[k]). The layer's Euclidean kernels are the hull of these and 0."""
        if not self.exact:
            t = np.array(self.overlaps)
            p = np.full_like(t, self.p)
            return zonal_table(self.n, p, p, t, self.degrees).T
        eigenvalues = self.d_eigenvalues()
        return np.frompyfunc(Fraction, 2, 1)(eigenvalues, eigenvalues[0])

    def universal(self) -> Array:
        """U = the mean of the vertices, at `overlaps`."""
        if not self.exact:
            return universal_values(self.n, self.p, np.array(self.overlaps))
        rows = (np.array(hahn_row(self.n, self.p, self.p, j), dtype=object) for j in self.degrees)
        counts = np.array(hahn_row(self.n, self.p, self.p, 0), dtype=object)
        return np.frompyfunc(Fraction, 2, 1)(sum(rows), counts * len(self.degrees))

    def eigenvalues(self, g: Any) -> Array:
        """theta_j, the eigenvalue on V_j of the matrix of g on the whole layer."""
        return rationals(self._eigenvalues(g), self.exact)

    def decompose(self, g: Any) -> Array:
        """The weights a with g = sum_j a_j Z_j. It is a kernel exactly when none is negative."""
        size, thetas = self.size, enumerate(self._eigenvalues(g))
        return rationals([multiplicity(self.n, j) * each / size for j, each in thetas], self.exact)

    def _values(self, g: Any) -> list[Any]:
        return sample_layers(g, self.n, self.p, self.p).values

    def _eigenvalues(self, g: Any) -> list[Fraction]:
        return [total for total, _ in hahn_sums(self.n, self.p, self.p, self._values(g))]


def universal_values(n: int, p: int, t: Array) -> Array:
    """The mean of layer p's vertices at the overlaps t, without holding their whole table."""
    degrees = np.arange(min(p, n - p) + 1)
    means = np.empty(len(t))
    for span in spans(len(t), 2**20 // len(degrees)):
        ones = np.full_like(t[span], p)
        means[span] = zonal_table(n, ones, ones, t[span], degrees).mean(axis=1)
    return means
