"""Kernels of the Euclidean distance r = |x - y|."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from eukern.kernels.arguments import check_number
from eukern.kernels.euclidean import RadialKernel
from eukern.runtime.arrays import Array

_LARGEST_NU = 100
# exp(-z) is 0 long before this, and the cap keeps infinity times 0 away.
_FAR = 1e4


@dataclass(frozen=True, kw_only=True)
class Gaussian(RadialKernel):
    """k(x, y) = exp(-|x - y|^2 / (2 sigma^2)), the RBF kernel.

    Parameters
    ----------
    sigma
        The length scale. scikit-learn's gamma is 1 / (2 sigma^2).
    """

    sigma: float = 1.0

    def __post_init__(self) -> None:
        check_number(self, "sigma")

    def of_distance(self, n: int, squared: Array) -> Array:
        rate = min(max(0.5 / self.sigma / self.sigma, 1e-308), 1e308)  # never infinity times 0
        with np.errstate(over="ignore"):
            return np.exp(squared * -rate)


@dataclass(frozen=True, kw_only=True)
class Exponential(RadialKernel):
    """k(x, y) = exp(-|x - y| / sigma), in the Euclidean distance. `Laplacian` uses Manhattan's.

    Parameters
    ----------
    sigma
        The length scale.
    """

    sigma: float = 1.0

    def __post_init__(self) -> None:
        check_number(self, "sigma")

    def of_distance(self, n: int, squared: Array) -> Array:
        return np.exp(np.sqrt(squared) / -self.sigma)


@dataclass(frozen=True, kw_only=True)
class Matern(RadialKernel):
    """k(x, y) = 2^(1 - nu) z^nu K_nu(z) / Gamma(nu), where z = sqrt(2 nu) |x - y| / sigma.

    Parameters
    ----------
    nu
        The smoothness, up to 100. 0.5 gives `Exponential`, and the limit is `Gaussian`. On real
        numbers, 0.5, 1.5 and 2.5 are much the fastest, as they need no Bessel function.
    sigma
        The length scale.
    """

    nu: float = 1.5
    sigma: float = 1.0

    def __post_init__(self) -> None:
        check_number(self, "nu", most=_LARGEST_NU, why="For the limit of large nu, use Gaussian.")
        check_number(self, "sigma")

    def of_distance(self, n: int, squared: Array) -> Array:
        z = np.minimum(np.sqrt(2 * self.nu * squared) / self.sigma, _FAR)
        if self.nu == 0.5:
            return np.exp(-z)
        if self.nu == 1.5:
            return (1 + z) * np.exp(-z)
        if self.nu == 2.5:
            return (1 + z * (1 + z / 3)) * np.exp(-z)
        return _bessel_form(self.nu, z)


def _bessel_form(nu: float, z: Array) -> Array:
    with np.errstate(all="ignore"):
        logarithm = nu * np.log(z / 2) + np.log(special.kve(nu, z)) - z - math.lgamma(nu)
    # K_nu overflows only so near to 0 that the start of the Taylor series is exact there.
    near = 1 - z**2 / (4 * (nu - 1)) * (1 - z**2 / (8 * (nu - 2))) if nu > 2 else 1.0
    return np.where(np.isfinite(logarithm), np.minimum(2 * np.exp(logarithm), 1.0), near)
