"""Functions in the reproducing kernel Hilbert space of a kernel."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eukern.data.conversion import as_table
from eukern.data.table import Table, stacked
from eukern.kernels.arguments import is_number, store
from eukern.kernels.base import Kernel, Rows
from eukern.kernels.custom import as_kernel
from eukern.kernels.value import Value, same
from eukern.runtime.arrays import Array


@dataclass(frozen=True)
class KernelFunction(Value):
    """f(x) = sum_i coef_i k(points_i, x), a member of the kernel's Hilbert space.

    Functions of one kernel add and subtract, and any of them scales by a number.

    Parameters
    ----------
    kernel
        The kernel k.
    points
        The rows on which the function is centred, in any form that the kernel takes.
    coef
        A number for each point. A matrix, with a row for each point, makes several functions.
    """

    kernel: Kernel
    points: Table
    coef: Array

    __array_ufunc__ = None

    def __post_init__(self) -> None:
        store(self, "kernel", as_kernel(self.kernel))
        if not isinstance(self.points, Table):  # the caller may go on to change the array
            table = as_table(self.points)
            store(self, "points", replace(table, numbers=table.numbers.copy()))
        coef = np.array(self.coef, dtype=float, order="C")
        if coef.ndim not in (1, 2) or len(coef) != len(self.points):
            raise ValueError(
                f"coef needs a number or a row for each of the {len(self.points):,} points, but "
                f"has shape {coef.shape}."
            )
        if not np.isfinite(coef).all():
            raise ValueError("coef contains NaN or infinity.")
        store(self, "coef", coef)

    @cached_property
    def _rows(self) -> Rows:
        return self.kernel.prepare(self.points)

    def __call__(self, X: Any) -> Array:
        """f(x) for each row x of X. The kernel matrix is never held.

        Parameters
        ----------
        X
            Rows like the points. If both have column names, columns are matched by name.
        """
        table = self._like_points(as_table(X), "X")
        if not len(self.points) or not len(table):
            return np.zeros((len(table), *self.coef.shape[1:]))
        return self.kernel.matmul(self.kernel.prepare(table), self._rows, self.coef)

    def inner(self, other: "KernelFunction") -> Any:
        """<f, g> = sum_ij f.coef_i g.coef_j k(f.points_i, g.points_j).

        Parameters
        ----------
        other
            The function g, of the same kernel. Where either holds several functions, the result
            has an axis for them.
        """
        self._require_same_space(other)
        return self.coef.T @ other(self.points)

    def norm(self) -> Any:
        """sqrt(<f, f>): a number, or one for each column of `coef`."""
        return np.sqrt(np.maximum((self.coef * self(self.points)).sum(axis=0), 0.0))

    def __add__(self, other: "KernelFunction") -> "KernelFunction":
        if is_number(other) and other == 0:  # the start of `sum`
            return self
        if not isinstance(other, KernelFunction):
            return NotImplemented
        self._require_same_space(other)
        if self.coef.shape[1:] != other.coef.shape[1:]:
            raise ValueError(
                f"Functions whose coef have shapes {self.coef.shape} and {other.coef.shape} "
                "cannot be added: they have different numbers of outputs."
            )
        if same(self.points, other.points):
            return replace(self, coef=self.coef + other.coef)
        if not len(self.points) or not len(other.points):
            return self if len(self.points) else other
        points = stacked(self.points, self._like_points(other.points, "The second function"))
        return KernelFunction(self.kernel, points, np.concatenate([self.coef, other.coef]))

    __radd__ = __add__

    def __sub__(self, other: "KernelFunction") -> "KernelFunction":
        return self + -other if isinstance(other, KernelFunction) else NotImplemented

    def __neg__(self) -> "KernelFunction":
        return self * -1.0

    def __mul__(self, factor: float) -> "KernelFunction":
        return replace(self, coef=self.coef * factor) if is_number(factor) else NotImplemented

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "KernelFunction":
        return self * (1 / divisor) if is_number(divisor) else NotImplemented

    def _like_points(self, table: Table, name: str) -> Table:
        return self.kernel._matched(table, self.points, name, "the function's data")

    def _require_same_space(self, other: object) -> None:
        if not isinstance(other, KernelFunction):
            raise TypeError(f"Expected a KernelFunction, not {type(other).__name__}.")
        if other.kernel != self.kernel:
            raise ValueError(
                f"Functions of {self.kernel!r} and of {other.kernel!r} lie in different spaces, "
                "so they have neither a sum nor an inner product."
            )
