"""What sums, products and series share: they combine other kernels entry by entry. Private."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eukern.data.table import Table
from eukern.kernels.base import Kernel, Parts
from eukern.kernels.collapse import Collapsible, formula_of, formula_values
from eukern.kernels.euclidean import EuclideanKernel, RadialKernel
from eukern.runtime.arrays import Array
from eukern.runtime.memory import memory_budget

# Some kernels are much faster for a whole matrix than by tiles, but each operand then takes a copy.
_MOST_WHOLE_BYTES = 2**27
_COPIES = 8


class Pointwise(Collapsible):
    """k(x, y) is a function of its operands' values at the same pair."""

    @property
    def _operands(self) -> tuple[Kernel, ...]:
        return (self.kernel,)  # type: ignore[attr-defined]

    @abstractmethod
    def _combine(self, values: Iterator[Array]) -> Array:
        """The function. Its arguments are new arrays of one shape, which it may overwrite."""

    def _combined(self, values: Iterator[Array]) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return self._finite(self._combine(values))

    def _find_formula(self) -> EuclideanKernel | None:
        parts = tuple(filter(None, map(formula_of, self._operands)))
        # A copy of this kernel, or each would keep the other, and the tables, alive.
        return _Combined(parts, self.replace()) if len(parts) == len(self._operands) else None

    def _prepare_apart(self, table: Table) -> Parts:
        return Parts(tuple(kernel.prepare(table) for kernel in self._operands))

    def _block_apart(self, a: Parts, b: Parts) -> Array:
        sides = zip(self._operands, a.parts, b.parts, strict=True)
        return self._combined(kernel.block(x, y) for kernel, x, y in sides)

    def _matrix_apart(self, a: Parts, b: Parts | None) -> Array:
        size = 8 * len(a) * len(a if b is None else b)
        if size > _MOST_WHOLE_BYTES or _COPIES * size > memory_budget():
            return super()._matrix_apart(a, b)
        others = [None] * len(a.parts) if b is None else b.parts
        sides = zip(self._operands, a.parts, others, strict=True)
        return self._combined(kernel.matrix(x, y) for kernel, x, y in sides)

    def _diagonal_apart(self, rows: Parts) -> Array:
        sides = zip(self._operands, rows.parts, strict=True)
        return self._combined(np.array(kernel.diagonal(x)) for kernel, x in sides)


@dataclass(frozen=True)
class CompoundFormula(EuclideanKernel):
    """The formula of `source`, a kernel that is made from kernels with the formulas `parts`."""

    parts: tuple[EuclideanKernel, ...]
    source: Kernel

    def __repr__(self) -> str:
        return repr(self.source)

    @property
    def needs_bits(self) -> bool:
        return any(part.needs_bits for part in self.parts)

    @property
    def by_distance(self) -> bool:
        return all(part.by_distance for part in self.parts)

    @property
    def uses_distance(self) -> bool:
        return self.by_distance or any(
            part.uses_distance and not isinstance(part, ConstantFormula) for part in self.parts
        )

    @abstractmethod
    def real_values(self, n: int, p: Array, q: Array, t: Array, squared: Array | None) -> Array: ...

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        return self.real_values(n, p, q, t, None)


@dataclass(frozen=True)
class _Combined(CompoundFormula):
    source: Pointwise

    def real_values(self, n: int, p: Array, q: Array, t: Array, squared: Array | None) -> Array:
        return self.source._combined(formula_values(f, n, p, q, t, squared) for f in self.parts)


@dataclass(frozen=True)
class ConstantFormula(RadialKernel):
    """g(p, q, t) = value."""

    value: float

    def of_distance(self, n: int, squared: Array) -> Array:
        return np.full(np.shape(squared), self.value)

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        return self.of_distance(n, t)  # any array of the right shape will do
