"""Kernels of the Hamming distance, and their family."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from eukern.data.table import Table
from eukern.kernels.arguments import check_number
from eukern.kernels.euclidean import RadialKernel
from eukern.kernels.family import Evaluator, Family, Pullback
from eukern.kernels.orders import product_orders
from eukern.kernels.terms import check_list, check_set, in_steps
from eukern.kernels.value import Value
from eukern.pairs.bits import Bits, require_bits
from eukern.pairs.codes import distance_codes
from eukern.runtime.arrays import Array
from eukern.runtime.memory import require_memory
from eukern.schemes.hamming import krawtchouk_table

RATES = (0.0, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
# The exact table of all degrees takes time cubic in the width: seconds at this one.
_WIDEST_FOR_ALL_DEGREES = 4096


def _decays(distances: Array, rates: tuple[float, ...], mean_distance: float) -> Array:
    return np.exp(np.multiply.outer(distances / -mean_distance, rates))


@dataclass(frozen=True)
class HammingKernel(RadialKernel):
    """k(x, y) = sum_i weights_i exp(-rates_i h / mean_distance), where h bits of x and y differ.

    Parameters
    ----------
    weights, rates : sequence of float
        One of each for every term. None is negative.
    mean_distance : float, default 1
        The unit of h.
    """

    weights: tuple[float, ...]
    rates: tuple[float, ...]
    mean_distance: float = 1.0

    def __post_init__(self) -> None:
        check_list(self, "weights")
        check_list(self, "rates", like="weights")
        check_number(self, "mean_distance")

    @property
    def needs_bits(self) -> bool:
        return True

    def of_distance(self, n: int, squared: Array) -> Array:
        h = np.ravel(squared)

        def part(at: slice) -> Array:
            return _decays(h[at], self.rates, self.mean_distance) @ self.weights

        return in_steps(len(h), len(self.rates), part).reshape(np.shape(squared))


@dataclass(frozen=True)
class KrawtchoukKernel(RadialKernel):
    """k(x, y) = sum_i weights_i K_{degrees_i}(h), where h bits of x and y differ.

    K_j, a vertex of the Hamming scheme, is the Krawtchouk polynomial with K_j(0) = 1: the mean,
    over all sets of j columns, of -1 to the power of how many of them differ.

    Parameters
    ----------
    weights : sequence of float
        The weight of each term. None is negative.
    degrees : sequence of int
        The degree of each term. One above the number of bits gives zero.
    """

    weights: tuple[float, ...]
    degrees: tuple[int, ...]

    def __post_init__(self) -> None:
        check_list(self, "weights")
        check_list(self, "degrees", whole=True, like="weights")

    @property
    def needs_bits(self) -> bool:
        return True

    def of_distance(self, n: int, squared: Array) -> Array:
        h, inverse = np.unique(np.ravel(squared), return_inverse=True)
        values = krawtchouk_table(n, h, self.degrees) @ self.weights
        return values[inverse].reshape(np.shape(squared))


@dataclass(frozen=True, kw_only=True)
class HammingFamily(Family, Value):
    """K = sum over rates g of w_g exp(-g h / mean_distance), where h bits of two rows differ.

    Flipping a bit in all rows changes nothing. Members are `HammingKernel`.

    Parameters
    ----------
    rates : sequence of float, default (0, 1/8, 1/4, ..., 32)
        The rates g.
    mean_distance : float, optional
        The unit of h. By default, `fitted_to` takes the mean over all pairs of training rows.
    degrees : sequence of int or "all", optional
        Mix the Hamming scheme's vertices of these degrees instead. Members are then
        `KrawtchoukKernel`, and the other options are not used.
    """

    rates: tuple[float, ...] = RATES
    mean_distance: float | None = None
    degrees: tuple[int, ...] | Literal["all"] | None = None

    def __post_init__(self) -> None:
        check_set(self, "rates")
        if self.mean_distance is not None:
            check_number(self, "mean_distance")
        if self.degrees is not None and not (
            isinstance(self.degrees, str) and self.degrees == "all"
        ):
            check_set(self, "degrees", whole=True)

    def fitted_to(self, table: Table) -> "HammingFamily":
        bits = self.prepare(table)
        if self.degrees is None:
            # Any unit will do for rows that are all the same.
            return replace(self, mean_distance=self.mean_distance or _mismatches(bits).sum() or 1.0)
        if self.degrees == "all":
            if bits.width > _WIDEST_FOR_ALL_DEGREES:
                raise ValueError(
                    f'degrees="all" is for at most {_WIDEST_FOR_ALL_DEGREES:,} bits, but X has '
                    f"{bits.width:,}. List the degrees, or leave them out."
                )
            return replace(self, degrees=tuple(range(bits.width + 1)))
        if self.degrees[0] > bits.width:
            raise ValueError(f"Every degree of {self} exceeds the {bits.width} bits of X.")
        return replace(self, degrees=tuple(j for j in self.degrees if j <= bits.width))

    @property
    def _unit(self) -> float:
        if self.mean_distance is None:
            raise ValueError(f"{self} depends on the training rows. Call fitted_to first.")
        return self.mean_distance

    @property
    def _vertices(self) -> tuple[int, ...]:
        if not isinstance(self.degrees, tuple):
            raise ValueError(f"{self} depends on the training rows. Call fitted_to first.")
        return self.degrees

    @property
    def labels(self) -> tuple[str, ...]:
        if self.degrees is None:
            return tuple(f"Hamming, rate {rate:g}" for rate in self.rates)
        return tuple(f"Hamming, degree {degree}" for degree in self._vertices)

    def prepare(self, table: Table) -> Bits:
        return require_bits(table, "HammingFamily")

    def at(self, weights: Array) -> HammingKernel | KrawtchoukKernel:
        if self.degrees is None:
            return HammingKernel(tuple(weights), self.rates, self._unit)
        return KrawtchoukKernel(tuple(weights), self._vertices)

    def on(self, rows: Bits) -> Evaluator:
        purpose = f"Learning a HammingFamily on {len(rows):,} rows at once"
        require_memory(12 * len(rows) ** 2, purpose)
        codes, h = distance_codes(rows)
        if self.degrees is None:
            table = _decays(h, self.rates, self._unit)
        else:
            table = krawtchouk_table(rows.width, h, self._vertices)

        def evaluate(weights: Array) -> tuple[Array, Pullback]:
            return codes.lookup(table @ weights), lambda W: codes.histogram(W) @ table

        return evaluate

    def order_variances(self, weights: Array, rows: Bits) -> Array:
        if self.degrees is not None:
            return np.bincount(self._vertices, weights)
        # A term is a product over the columns, taken as independent with the rows' frequencies.
        mismatches, variances = _mismatches(rows), np.zeros(1)
        for weight, rate in zip(weights, self.rates, strict=True):
            orders = weight * product_orders(-np.expm1(-rate / self._unit) * mismatches)
            variances = np.pad(variances, (0, max(len(orders) - len(variances), 0)))
            variances[: len(orders)] += orders
        return variances


def _mismatches(bits: Bits) -> Array:
    """For each column that varies, the chance that two rows drawn at random differ in it."""
    ones = bits.column_counts()
    pairs = 2.0 * ones * (len(bits) - ones)
    return pairs[pairs > 0] / len(bits) ** 2
