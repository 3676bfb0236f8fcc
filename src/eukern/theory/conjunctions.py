"""How large a norm a conjunction needs in the best Euclidean kernel (Theorem 4)."""

import math
from dataclasses import dataclass, field
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from eukern.kernels.johnson import JohnsonKernel
from eukern.runtime.arrays import Array
from eukern.schemes import checks
from eukern.schemes.exact import (
    binomial,
    hahn_row,
    hahn_sums,
    multiplicity,
    squared_block_factor,
    top_degree,
)
from eukern.schemes.sampling import overlaps
from eukern.theory.certificate import checked_layers
from eukern.theory.least_sum import minimise_sum

LARGEST_PROGRAMME = 128


@dataclass(frozen=True, eq=False)
class ConjunctionNorm:
    """What `conjunction_norm` found. The conjunction's literals are the first bits.

    Attributes
    ----------
    norm : float
        The norm that `approximation` has in `kernel`. `float(result)` gives it too.
    lower_bound : float
        What the dual programme proves of every Euclidean kernel. It equals `norm` at the optimum.
    weights : array
        The weight of each vertex in the best kernel.
    satisfied : array
        The numbers of literals that a point of the layer can satisfy.
    approximation : array
        The best function, at points that satisfy so many.
    distribution : array or None
        The hard distribution over `satisfied`; None with literals of both signs.
    n, p, literals, negated, eps
        The arguments.
    """

    n: int
    p: int
    literals: int
    negated: int
    eps: float
    norm: float
    lower_bound: float
    weights: Array = field(repr=False)
    satisfied: Array = field(repr=False)
    approximation: Array = field(repr=False)
    distribution: Array | None = field(repr=False)
    _dual_mass: float = field(repr=False)

    def __float__(self) -> float:
        return self.norm

    @property
    def kernel(self) -> JohnsonKernel:
        """The Euclidean kernel in which the norm is least. It is 0 off the layer."""
        count = len(self.weights)
        return JohnsonKernel(tuple(self.weights), tuple(range(count)), layers=(self.p,) * count)

    def least_error(self, B: float) -> float:
        """A lower bound on the mean absolute error, under `distribution`, of every f in J(B).

        It exceeds eps whenever B is less than `lower_bound`.
        """
        self._require_distribution()
        shortfall = self.lower_bound - checks.real("B", B, least=0)
        return max(self.eps + shortfall / self._dual_mass, 0.0)

    def sample(self, m: int, *, random_state: Any = 0) -> tuple[Array, Array]:
        """m rows of bits from the hard distribution, and the conjunction's 0 or 1 for each."""
        self._require_distribution()
        random, m = check_random_state(random_state), checks.whole("m", m)
        count, ones = self.literals + self.negated, self.n - self.p if self.negated else self.p
        satisfied = random.choice(self.satisfied, (m, 1), p=self.distribution)
        parts = [(count, satisfied), (self.n - count, ones - satisfied)]
        X = np.hstack([random.random((m, width)).argsort() < set_bits for width, set_bits in parts])
        return (~X if self.negated else X).view(np.uint8), (satisfied[:, 0] == count).astype(int)

    def _require_distribution(self) -> None:
        if self.distribution is None:
            raise ValueError("The hard distribution is known only for literals of one sign.")


def conjunction_norm(
    n: int, p: int, literals: int, eps: float = 0, *, negated: int = 0
) -> ConjunctionNorm:
    """The least norm, in any Euclidean kernel on layer p, of a function near a conjunction.

    The conjunction takes the values 0 and 1, and the function is within eps of it at every point
    of the layer. The result also holds the best kernel and the hard distribution of Theorem 4.

    Parameters
    ----------
    n : int
        The number of bits.
    p : int
        The number of ones.
    literals : int
        The number of bits that must be 1.
    eps : float
        The error allowed, from 0 to below 1. If it is not 0, a linear programme is solved, and
        one of p, n - p and the number of literals must be at most 128.
    negated : int
        The number of bits that must be 0. With literals of both signs, eps must be 0.
    """
    n, p = checks.layer(n, p)
    literals, negated = checks.whole("literals", literals), checks.whole("negated", negated)
    eps = checks.real("eps", eps, least=0, below=1)
    if literals > p or negated > n - p:
        raise ValueError(
            f"The conjunction is never true: it needs {literals} ones and {negated} zeros, but "
            f"points of this layer have {p} and {n - p}."
        )
    if literals and negated and eps:
        raise ValueError("With both positive and negated literals, eps must be 0.")
    checked_layers(n, p)
    with localcontext(Context(prec=50 + math.comb(n, p).bit_length() // 3)):
        if literals and negated:
            found = _both_signs(n, p, literals, negated)
        else:  # flipping every bit turns negated literals into positive ones
            found = _one_sign(n, n - p if negated else p, literals + negated, eps)
    return ConjunctionNorm(n, p, literals, negated, eps, *found)


def _one_sign(n: int, p: int, v: int, eps: float) -> tuple[Any, ...]:
    # By symmetry, f = sum_j c_j Z_j(p, v, s), where s literals hold; its least norm is sum |c_j|.
    degree = top_degree(n, p, v)
    if eps and degree > LARGEST_PROGRAMME:
        raise ValueError(
            f"With eps > 0, one of p, n - p and the number of literals must be at most "
            f"{LARGEST_PROGRAMME}, but the least is {degree:,}."
        )
    satisfied = np.array(overlaps(n, p, v))
    target = np.array([Decimal(int(s == v)) for s in satisfied])
    matrix = _coefficient_matrix(n, p, v)
    values, slopes = minimise_sum(matrix, target, Decimal(eps))
    parts = abs(matrix @ values)
    dual = slopes @ matrix / max(1, *abs(slopes))
    mass = abs(dual).sum()
    lower = dual @ target - Decimal(eps) * mass
    distribution = (abs(dual) / mass).astype(float)
    weights = _weights(parts, n, p)
    return (
        float(parts.sum()),
        float(lower),
        weights,
        satisfied,
        values.astype(float),
        distribution,
        float(mass),
    )


def _coefficient_matrix(n: int, p: int, v: int) -> Array:
    """[j, s] is m_j w(s) Z_j(p, v, s), which turns values of f into its coefficients c_j."""
    rows = []
    for j in range(top_degree(n, p, v) + 1):
        square = squared_block_factor(n, p, v, j)
        factor = (Decimal(square.numerator) / square.denominator).sqrt()
        rows.append([factor * each for each in hahn_row(n, p, v, j)])
    return np.array(rows)


def _both_signs(n: int, p: int, positive: int, negated: int) -> tuple[Any, ...]:
    # The points that satisfy it form a smaller layer; e_j is m_j^2 / C(n, p)^2 times the sum of
    # Z_j over their pairs.
    free, ones = n - positive - negated, p - positive
    everyone, shared = hahn_row(n, p, p, 0), overlaps(n, p, p)
    shares = [
        Fraction(binomial(ones, p - t) * binomial(free - ones, p - t), count)
        for t, count in zip(shared, everyone, strict=True)
    ]
    roots = []
    for j, (total, _) in enumerate(hahn_sums(n, p, p, shares)):
        energy = total * math.comb(free, ones) * Fraction(multiplicity(n, j), math.comb(n, p)) ** 2
        roots.append((Decimal(energy.numerator) / energy.denominator).sqrt())
    parts, count = np.array(roots), positive + negated
    # With k of the positive and l of the negated literals false, the rest has ones + k - l ones.
    failing = {
        k + wrong
        for k in range(positive + 1)
        for wrong in range(max(0, ones + k - free), min(negated, ones + k) + 1)
    }
    satisfied = count - np.array(sorted(failing, reverse=True))
    norm = float(parts.sum())
    return norm, norm, _weights(parts, n, p), satisfied, 1.0 * (satisfied == count), None, math.nan


def _weights(parts: Array, n: int, p: int) -> Array:
    weights = np.zeros(min(p, n - p) + 1)
    weights[: len(parts)] = np.where(parts > parts.sum() / 10**20, parts / parts.sum(), 0)
    return weights
