"""A family is a set of kernels with weights to learn."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from eukern.data.table import Table
from eukern.kernels.base import Kernel, Rows
from eukern.kernels.value import Value
from eukern.runtime.arrays import Array

# From W = d criterion / dK, which need not be symmetric, to the gradient in the weights.
Pullback: TypeAlias = Callable[[Array], Array]
# From weights to a new Gram matrix, which the caller may overwrite, and its pullback.
Evaluator: TypeAlias = Callable[[Array], tuple[Array, Pullback]]


class Family(Value, ABC):
    """Kernels indexed by non-negative weights. K = sum w_j K_j over the `amplitudes`.

    Like a kernel, a family is a frozen dataclass.
    """

    def fitted_to(self, table: Table) -> "Family":
        """The family with whatever it takes from the training rows filled in. Call this first."""
        return self

    @property
    @abstractmethod
    def labels(self) -> tuple[str, ...]:
        """What each weight multiplies."""

    @abstractmethod
    def prepare(self, table: Table) -> Rows:
        """Check the rows and put them in the form that `on` reads."""

    @abstractmethod
    def on(self, rows: Rows) -> Evaluator:
        """Do once, for these rows, all the work that does not depend on the weights."""

    @abstractmethod
    def at(self, weights: Array) -> Kernel:
        """The member with these weights."""

    def amplitudes(self) -> Array:
        """Which weights multiply a kernel. Any others shape those kernels, and start at 1."""
        return np.ones(len(self.labels), dtype=bool)

    def plain_weights(self) -> list[Array]:
        """Smooth members with nothing learned and a diagonal of about 1, the likeliest first."""
        return []

    def simplices(self) -> Array:
        """For each weight, the number of the simplex on which the margin programme keeps it."""
        return np.zeros(len(self.labels), dtype=np.intp)

    def order_variances(self, weights: Array, rows: Rows) -> Array | None:
        """The mean of k(x, x) split by interaction order 0, 1, 2..., if there are orders."""
        return None
