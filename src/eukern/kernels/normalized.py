"""Scaling a kernel to a unit diagonal."""

from dataclasses import dataclass

import numpy as np

from eukern.data.table import Table
from eukern.kernels.arguments import store
from eukern.kernels.base import Kernel, Parts
from eukern.kernels.collapse import Collapsible, formula_of, formula_values
from eukern.kernels.custom import as_kernel
from eukern.kernels.euclidean import EuclideanKernel
from eukern.kernels.pointwise import CompoundFormula
from eukern.runtime.arrays import Array


@dataclass(frozen=True)
class Normalized(Collapsible):
    """k(x, y) = kernel(x, y) / sqrt(kernel(x, x) kernel(y, y)), as ``kernel.normalized()``.

    Rows with kernel(x, x) = 0 score 1 with each other and 0 with the rest, so k(x, x) is always 1.

    Parameters
    ----------
    kernel
        The kernel to scale.
    """

    kernel: Kernel

    def __post_init__(self) -> None:
        store(self, "kernel", as_kernel(self.kernel))

    def __repr__(self) -> str:
        return f"Normalized({self.kernel!r})"

    def _find_formula(self) -> EuclideanKernel | None:
        formula = formula_of(self.kernel)
        return None if formula is None else _NormalizedFormula((formula,), self.replace())

    def _prepare_apart(self, table: Table) -> Parts:
        rows = self.kernel.prepare(table)
        return Parts((rows, _checked_diagonal(self.kernel, self.kernel.diagonal(rows))))

    def _block_apart(self, a: Parts, b: Parts) -> Array:
        return normalize(self.kernel.block(a.parts[0], b.parts[0]), a.parts[1][:, None], b.parts[1])

    def _diagonal_apart(self, rows: Parts) -> Array:
        return np.ones(len(rows))


@dataclass(frozen=True)
class _NormalizedFormula(CompoundFormula):
    def real_values(self, n: int, p: Array, q: Array, t: Array, squared: Array | None) -> Array:
        (inner,) = self.parts
        first, second = (
            _checked_diagonal(inner, formula_values(inner, n, norm, norm, norm, None))
            for norm in ((np.zeros(1),) * 2 if self.by_distance else (p, q))
        )
        return normalize(formula_values(inner, n, p, q, t, squared), first, second)


def normalize(values: Array, first: Array, second: Array) -> Array:
    """values / sqrt(first second), or 1 where both are 0, or 0 where just one is."""
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        if _moderate(first) and _moderate(second):
            return values / np.sqrt(first * second)  # exactly 1 where all three are equal
        scale = np.where(first == second, first, np.sqrt(first) * np.sqrt(second))
        return np.where(scale > 0, values / scale, first == second)


def _moderate(diagonal: Array) -> bool:
    return bool(np.min(diagonal, initial=1) > 1e-150 and np.max(diagonal, initial=1) < 1e150)


def _checked_diagonal(kernel: Kernel, diagonal: Array) -> Array:
    if (kernel._finite(diagonal) < 0).any():
        raise ValueError(
            f"{kernel!r} is not a kernel: k(x, x) = {diagonal.min():.3g} for some row."
        )
    return diagonal
