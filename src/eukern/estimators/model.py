"""All that a fit leaves behind."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eukern.data.examples import Examples
from eukern.data.table import Table
from eukern.encoding.schema import Schema
from eukern.estimators.similarity import Neighbourhood
from eukern.estimators.uncertainty import Posterior
from eukern.kernels.base import Kernel, Rows
from eukern.kernels.precomputed import Precomputed
from eukern.kernels.value import Value
from eukern.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class FitRecord:
    """What each "auto" became, and how the fit went.

    `shares` are each kernel's share of the variance between training rows, and `orders` the shares
    of the interaction orders from 0. Error bars read `ridge`, the C of the squared loss, and
    `optimism`, by which they multiply variances.
    """

    criterion: str | None
    loss: str
    C: float
    ridge: float
    solver: str
    gap: float
    iterations: int
    history: tuple[float, ...]
    labels: tuple[str, ...]
    weights: Array
    shares: Array
    orders: Array | None
    fit_intercept: bool
    optimism: float = 1.0


@dataclass(frozen=True)
class FittedModel(Value):
    """f(x) = sum_i coef_i k(x_i, x) + intercept, over the examples x_i.

    A regression has a column of `coef` for each target. With c classes there is one f for each
    pair, positive for its second class; `coef` has c - 1 columns, one for each class but the
    row's own, and `slope` f is the pair's log odds.
    """

    schema: Schema
    examples: Examples
    kernel: Kernel
    coef: Array
    intercept: Array
    record: FitRecord
    classes: Array | None = None
    slope: float = 1.0
    flat: bool = True  # whether the one target came as a vector
    rows_met: int = 0  # by all fits, for numbering the rows of the next partial one
    online: Array | None = None  # for each f: the steps that SGD took, and Pegasos's horizon

    @cached_property
    def rows(self) -> Rows:
        """The examples, prepared."""
        return self.kernel.prepare(self.examples.table)

    @cached_property
    def cache(self) -> dict[str, Array]:
        """For what is computed from the model on first use."""
        return {}

    @cached_property
    def support(self) -> Array:
        return np.flatnonzero(self.coef.any(axis=1))

    @cached_property
    def posterior(self) -> Posterior:
        record = self.record
        return Posterior(
            self.kernel, self.rows, self.examples, record.ridge, record.fit_intercept,
            record.optimism,
        )  # fmt: skip

    @cached_property
    def neighbourhood(self) -> Neighbourhood:
        return Neighbourhood(self.kernel, self.rows, self.examples)

    @cached_property
    def _terms(self) -> list[tuple[Rows, Array, Any]]:
        """Support rows, their coefficients, and the outputs to which they add."""
        if self.classes is None or len(self.classes) == 2:
            return [(self.rows[self.support], self.coef[self.support], slice(None))]
        terms = []
        for own, outputs in enumerate(pair_numbers(len(self.classes))):
            chosen = self.support[self.examples.y[self.support] == own]
            terms.append((self.rows[chosen], self.coef[chosen], outputs))
        return terms

    def prepare(self, table: Table) -> Rows:
        """New rows, checked against the schema and prepared."""
        table = self.schema.encode(table)
        if isinstance(self.kernel, Precomputed):
            table = table.select(self.examples.origins.tolist())
        try:
            return self.kernel.prepare(table)
        except ValueError:
            self.schema.check_ranges(table, self.schema.set_columns())  # to name the column
            raise

    def decisions(self, rows: Rows) -> Array:
        """f on prepared rows: a column for each target, or for each pair of classes."""
        out = np.tile(self.intercept, (len(rows), 1))
        for support, coef, outputs in self._terms:
            if len(rows) and len(support):
                out[:, outputs] += self.kernel.matmul(rows, support, coef)
        return out


def pair_numbers(classes: int) -> Array:
    """For each class, the numbers of its pairs with each other class, in order."""
    numbers = np.zeros((classes, classes), dtype=np.intp)
    numbers[np.triu_indices(classes, 1)] = np.arange(classes * (classes - 1) // 2)
    return (numbers + numbers.T)[~np.eye(classes, dtype=bool)].reshape(classes, classes - 1)
