"""The kernel of long vectors of numbers, such as genotypes, spectra and embeddings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eukern.data.table import Table
from eukern.kernels.base import Kernel, Rows
from eukern.kernels.family import Evaluator, Family
from eukern.kernels.inner import Linear
from eukern.kernels.mixture import Mixture
from eukern.kernels.radial import Gaussian
from eukern.runtime.arrays import Array

_HIGHEST_ORDER = 24


@dataclass(frozen=True)
class GaussianFamily(Family):
    """K = w_0 <x, y> + sum_s w_s exp(-rate_s |x - y|^2 / 2), for rows about sqrt(2) apart."""

    rates: tuple[float, ...] = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)

    @property
    def labels(self) -> tuple[str, ...]:
        return ("linear trend", *(f"Gaussian, rate {rate:g}" for rate in self.rates))

    def prepare(self, table: Table) -> Rows:
        return Linear().prepare(table)

    def on(self, rows: Rows) -> Evaluator:
        products = Linear().matrix(rows)
        norms = products.diagonal()
        squared = np.maximum(norms[:, None] + norms - 2 * products, 0).ravel()
        # The floor keeps subnormal numbers, which are slow, out of the factorisations.
        gaussians = np.exp(np.maximum(np.outer(self.rates, -squared / 2), -69))
        grams = np.vstack([products.ravel(), gaussians])

        def evaluate(weights: Array) -> tuple[Array, Any]:
            return (weights @ grams).reshape(products.shape), lambda W: grams @ W.ravel()

        return evaluate

    def at(self, weights: Array) -> Kernel:
        gaussians = (Gaussian(sigma=rate**-0.5) for rate in self.rates)
        return Mixture((Linear(), *gaussians)).at(weights)

    def order_variances(self, weights: Array, rows: Rows) -> Array:
        # Over many columns, exp(-rate) times the series of exp(rate <x, y>) gives the orders.
        rates = np.array(self.rates)
        ratios = rates[:, None] / np.arange(1, _HIGHEST_ORDER + 1)
        series = np.cumprod(np.column_stack([np.exp(-rates), ratios]), axis=1)
        series[:, -1] += np.maximum(1 - series.sum(axis=1), 0)
        variances = weights[1:] @ series
        variances[1] += weights[0]
        return variances
