"""The family of all non-negative mixtures of some kernels."""

from dataclasses import dataclass

import numpy as np

from eukern.data.table import Table
from eukern.kernels.algebra import Scaled, Sum
from eukern.kernels.arguments import store
from eukern.kernels.base import Kernel, Parts
from eukern.kernels.custom import as_kernels
from eukern.kernels.family import Evaluator, Family, Pullback
from eukern.kernels.value import Value
from eukern.runtime.arrays import Array
from eukern.runtime.memory import require_memory


@dataclass(frozen=True)
class Mixture(Family, Value):
    """K = sum_j w_j kernels_j. Giving an estimator a list of kernels makes this family.

    Parameters
    ----------
    kernels
        Kernels, or functions f(X, Y) that return a matrix. They are used at their own scales.
    """

    kernels: tuple[Kernel, ...]

    def __post_init__(self) -> None:
        store(self, "kernels", as_kernels(self.kernels, "A mixture"))

    @property
    def labels(self) -> tuple[str, ...]:
        names = [repr(kernel) for kernel in self.kernels]
        return tuple(
            name if names.count(name) == 1 else f"{name} #{names[: at + 1].count(name)}"
            for at, name in enumerate(names)
        )

    def prepare(self, table: Table) -> Parts:
        return Parts(tuple(kernel.prepare(table) for kernel in self.kernels))

    def on(self, rows: Parts) -> Evaluator:
        size, count = len(rows), len(self.kernels)
        require_memory(
            8 * (count + 1) * size**2,
            f"Mixing {count:,} kernels on {size:,} rows",
            "Use fewer kernels or rows, or raise max_memory.",
        )
        grams = np.empty((count, size * size))
        for gram, kernel, part in zip(grams, self.kernels, rows.parts, strict=True):
            gram[:] = kernel.matrix(part).ravel()

        def evaluate(weights: Array) -> tuple[Array, Pullback]:
            return (weights @ grams).reshape(size, size), lambda W: grams @ W.ravel()

        return evaluate

    def at(self, weights: Array) -> Kernel:
        terms = [Scaled(k, w) for k, w in zip(self.kernels, weights, strict=True)]
        used = [term for term in terms if term.factor > 0] or terms[:1]
        return used[0] if len(used) == 1 else Sum(tuple(used))
