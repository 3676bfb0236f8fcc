"""Kernels that reduce to one formula g(p, q, t), and so to one table on bits. Private."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from eukern.data.table import Table
from eukern.kernels.base import Kernel, Rows
from eukern.kernels.euclidean import EuclideanKernel
from eukern.kernels.value import walk
from eukern.pairs.bits import Bits, try_pack
from eukern.pairs.points import Points
from eukern.runtime.arrays import Array


def formula_of(kernel: Kernel) -> EuclideanKernel | None:
    """The Euclidean kernel that equals this one on bits, if there is one."""
    if isinstance(kernel, EuclideanKernel):
        return kernel
    return kernel._formula if isinstance(kernel, Collapsible) else None


def formula_values(
    formula: EuclideanKernel, n: int, p: Array, q: Array, t: Array, squared: Array | None = None
) -> Array:
    """g as a new array of the full shape, from the exact squared distance if that is given."""
    out = np.empty(np.broadcast(p, q, t, t if squared is None else squared).shape)
    if squared is not None and formula.uses_distance:
        out[...] = formula.real_values(n, p, q, t, squared)
    else:
        out[...] = formula.values(n, p, q, t)
    return out


class Collapsible(Kernel):
    """Runs as its formula where that holds, and otherwise by the methods that end in `_apart`."""

    @abstractmethod
    def _find_formula(self) -> EuclideanKernel | None:
        """A kernel that equals this one on bits and, unless it `needs_bits`, on all numbers."""

    @abstractmethod
    def _prepare_apart(self, table: Table) -> Rows: ...

    @abstractmethod
    def _block_apart(self, a: Rows, b: Rows) -> Array: ...

    @abstractmethod
    def _diagonal_apart(self, rows: Rows) -> Array: ...

    def _matrix_apart(self, a: Rows, b: Rows | None) -> Array:
        return super().matrix(a, b)

    def _matmul_apart(self, a: Rows, b: Rows, coef: Array) -> Array:
        return super().matmul(a, b, coef)

    @cached_property
    def _formula(self) -> EuclideanKernel | None:
        return self._find_formula()

    def prepare(self, table: Table) -> Rows:
        formula = self._formula
        if formula is not None and not table.texts:
            # Constants alone take any rows, even those with missing values.
            if not formula.needs_bits and any(isinstance(k, EuclideanKernel) for k in walk(self)):
                return formula.prepare(table)
            if (bits := try_pack(table.numbers)) is not None:
                return bits
        return self._prepare_apart(table)

    def block(self, a: Rows, b: Rows) -> Array:
        if formula := self._formula_for(a, b):
            return formula.block(a, b)
        return self._block_apart(self._apart(a), self._apart(b))

    def diagonal(self, rows: Rows) -> Array:
        formula = self._formula_for(rows)
        return formula.diagonal(rows) if formula else self._diagonal_apart(rows)

    def matrix(self, a: Rows, b: Rows | None = None) -> Array:
        if formula := self._formula_for(a, a if b is None else b):
            return formula.matrix(a, b)
        return self._matrix_apart(self._apart(a), None if b is None else self._apart(b))

    def matmul(self, a: Rows, b: Rows, coef: Array) -> Array:
        if formula := self._formula_for(a, b):
            return formula.matmul(a, b, coef)
        return self._matmul_apart(self._apart(a), self._apart(b), coef)

    def _formula_for(self, *sides: Rows) -> EuclideanKernel | None:
        return self._formula if all(isinstance(rows, (Bits, Points)) for rows in sides) else None

    def _apart(self, rows: Rows) -> Rows:
        """For rows that happen to be bits, when those on the other side are not."""
        return self._prepare_apart(Table(rows.unpacked())) if isinstance(rows, Bits) else rows
