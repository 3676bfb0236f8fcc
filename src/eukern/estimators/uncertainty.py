"""Error bars: a Gaussian process's, scaled to fit the errors on held-out rows."""

import math
import warnings
from dataclasses import replace

import numpy as np

from eukern.data.examples import Examples
from eukern.kernels.base import Kernel, Rows
from eukern.learning.holdout import Holdout, precision
from eukern.runtime.arrays import Array, spans
from eukern.runtime.linalg import cholesky, cholesky_solve, inverse_diagonal, solve_rows
from eukern.runtime.memory import memory_budget
from eukern.runtime.threads import parallel_map
from eukern.solvers import ApproximationWarning

_MOST_ROWS = 12_000
_MOST_GROUPED_ROWS = 4000
_TILE_ROWS = 256


class Posterior:
    """Var f(x) = scale (k(x, x) - k' (K + noise)^-1 k), plus what an unknown intercept adds.

    `scale` has a value for each target. It makes the standardised leave-one-out residuals, or
    those of whole groups, have a mean square of 1 / `optimism`.
    """

    def __init__(
        self, kernel: Kernel, rows: Rows, examples: Examples, C: float, fit_intercept: bool,
        optimism: float,
    ) -> None:  # fmt: skip
        y = examples.y - fit_intercept * np.median(examples.y, axis=0)
        starts, means, totals = replace(examples, y=y).pooled()
        most = min(_MOST_ROWS, max(math.isqrt(memory_budget() // 16), 2))
        if len(starts) > most:
            warnings.warn(
                f"Error bars use {most:,} of the {len(starts):,} training rows, so they are "
                "somewhat too wide.",
                ApproximationWarning,
                stacklevel=2,
            )
            # The examples stand in the order of a hash, so the first are a random sample.
            starts, means, totals = starts[:most], means[:most], totals[:most]
        self.kernel, self.rows, self.fit_intercept = kernel, rows[starts], fit_intercept
        tallies = examples.tallies()
        tallies = np.ones(len(examples)) if tallies is None else tallies
        weights = examples.weights / tallies  # of one observation
        self.noise = 1 / (C * float(np.median(weights)))
        gram, noises = kernel.matrix(self.rows), 1 / (C * totals)
        noises = np.maximum(noises, 1e-12 * gram.diagonal().max())
        groups = examples.groups[starts[:_MOST_GROUPED_ROWS]]
        grouped = 1 < len(np.unique(groups)) < len(groups)
        if grouped:
            part = slice(len(groups))
            held = self._by_group(gram[part, part].copy(), noises[part], means[part], groups)
        gram[np.diag_indices_from(gram)] += noises
        self.factor = cholesky(gram)
        self.ones = solve_rows(self.factor, np.ones((1, len(gram))))[0]
        residuals, variances = held if grouped else self._by_row(means)
        # Each example differs from its point's mean, and has a noise of its own.
        point = examples.points[examples.points < len(residuals)]
        errors = residuals[point] + y[: len(point)] - means[point]
        expected = np.maximum(variances - noises[: len(variances)], 0)[point]
        expected += 1 / (C * weights[: len(point)])
        self.scale = optimism * np.average(
            errors**2 / expected[:, None], axis=0, weights=tallies[: len(point)]
        )

    def _by_row(self, y: Array) -> tuple[Array, Array]:
        coef, diagonal = cholesky_solve(self.factor, y), inverse_diagonal(self.factor)
        if self.fit_intercept:
            if len(y) == 1:  # nothing is left to predict it from
                return np.zeros_like(y), np.zeros(1)
            sums = cholesky_solve(self.factor, np.ones(len(y)))
            coef = coef - np.outer(sums, sums @ y) / sums.sum()
            diagonal -= sums**2 / sums.sum()
        return coef / diagonal[:, None], 1 / diagonal

    def _by_group(self, gram: Array, noises: Array, y: Array, groups: Array) -> tuple[Array, Array]:
        holdout, inverse = Holdout(groups), precision(gram, noises, self.fit_intercept)[0]
        blocks = holdout.inverse_blocks(inverse)
        return holdout.apply(blocks, inverse @ y), holdout.variances(blocks)

    def std(self, rows: Rows, include_noise: bool) -> Array:
        """The standard deviation on prepared rows, with a column for each target."""
        variances = self.kernel.diagonal(rows).astype(float)

        def explain(span: slice) -> None:
            whitened = solve_rows(self.factor, self.kernel.matrix(rows[span], self.rows))
            variances[span] -= np.einsum("ij,ij->i", whitened, whitened)
            if self.fit_intercept:
                variances[span] += (1 - whitened @ self.ones) ** 2 / (self.ones @ self.ones)

        parallel_map(explain, spans(len(rows), _TILE_ROWS))
        return np.sqrt(np.outer(np.maximum(variances, 0) + include_noise * self.noise, self.scale))
