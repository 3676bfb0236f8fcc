"""The kernels with which Kothari and Livni prove their Theorems 1, 3 and 5."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np

from eukern.kernels.arguments import check_whole
from eukern.kernels.euclidean import EuclideanKernel
from eukern.kernels.terms import check_list
from eukern.runtime.arrays import Array
from eukern.schemes.johnson import universal_values


@dataclass(frozen=True)
class LayerUniversal(EuclideanKernel):
    """k(x, y) = the mean of the vertices of x's layer if |x| = |y|, and otherwise 0.

    A function of norm B in any Euclidean kernel has norm at most `theory.universal_factor(n)` B
    in this one (Theorem 1). It knows nothing of a layer on which it was not trained.
    """

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        p, q, t = np.broadcast_arrays(p, q, t)
        out, within = np.zeros(t.shape), p == q
        for layer in np.unique(p[within]):
            at = within & (p == layer)
            shared, inverse = np.unique(t[at], return_inverse=True)
            out[at] = universal_values(n, int(layer), shared)[inverse]
        return out


@dataclass(frozen=True)
class Conjunction(EuclideanKernel):
    """k(x, y) = N(t) / sqrt(N(p) N(q)), where N(t) = sum_{l <= degree} C(t, l).

    Its features are the products of at most `degree` bits. On layer p, a polynomial with
    coefficients c has squared norm at most N(p) sum c^2 (Theorem 5).

    Parameters
    ----------
    degree : int
        The most bits in a product.
    layer : int, optional
        Divide by N(layer) throughout. That bound then holds for polynomials on the whole cube,
        but k(x, x) exceeds 1 above this layer.
    """

    degree: int
    _: KW_ONLY
    layer: int | None = None

    def __post_init__(self) -> None:
        check_whole(self, "degree")
        if self.layer is not None:
            check_whole(self, "layer")

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        if (self.layer or 0) > n:
            raise ValueError(f"{self} cannot take rows of {n:,} bits, which have no such layer.")
        p, q, t = (part.astype(np.intp) for part in np.broadcast_arrays(p, q, t))
        logs = self._log_counts(max(p.max(initial=0), q.max(initial=0), self.layer or 0))
        divisor = (logs[p] + logs[q]) / 2 if self.layer is None else logs[self.layer]
        return np.exp(logs[t] - divisor)

    def _log_counts(self, most: int) -> Array:
        """ln N(t) for t = 0..most, by N(t + 1) = 2 N(t) - C(t, degree) in integers."""
        logs, count, last = np.zeros(most + 1), 1, 0
        for t in range(most):
            last = last * t // (t - self.degree) if t > self.degree else int(t == self.degree)
            count = 2 * count - last
            logs[t + 1] = math.log(count)
        return logs


@dataclass(frozen=True)
class StronglyEuclidean(EuclideanKernel):
    """k(x, y) = sum_i coefficients_i (<x, y> / n)^i, for rows of width n.

    It depends on the inner product alone, is a kernel in every dimension, and is at most 1 on
    [0, 1]^n (Definition 5). On a pair embedding of the rows it is also the kernel g(<x, y> / T)
    of Theorem 3's proof.

    Parameters
    ----------
    coefficients : sequence of float
        From the constant term upwards. None is negative, and their sum is at most 1.
    """

    coefficients: tuple[float, ...]

    def __post_init__(self) -> None:
        check_list(self, "coefficients")
        if (total := math.fsum(self.coefficients)) > 1 + 1e-12:
            raise ValueError(
                f"The coefficients of StronglyEuclidean sum to {total:g}, so k(x, x) could exceed "
                "1. Divide them by their sum."
            )

    @property
    def needs_bits(self) -> bool:
        return False

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        return np.polynomial.polynomial.polyval(t / max(n, 1), self.coefficients)

    def lipschitz(self, n: int) -> float:
        """The steepest slope of k in <x, y> on [0, 1]^n.

        Parameters
        ----------
        n
            The width of the rows.
        """
        return math.fsum(i * each for i, each in enumerate(self.coefficients)) / n
