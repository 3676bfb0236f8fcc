"""The operations that make kernels from kernels, entry by entry."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from eukern.data.table import Table
from eukern.kernels.arguments import check_number, check_whole, is_number, store
from eukern.kernels.base import Kernel, Parts
from eukern.kernels.collapse import Collapsible, formula_of
from eukern.kernels.custom import as_kernel, as_kernels
from eukern.kernels.pointwise import ConstantFormula, Pointwise
from eukern.kernels.value import show
from eukern.runtime.arrays import Array

_NEGATIVE = "A negative one would make k(x, x) negative, which no kernel allows."


@dataclass(frozen=True)
class Constant(Collapsible):
    """k(x, y) = value, on rows of any kind. ``k + 1`` is ``k + Constant(1)``.

    Parameters
    ----------
    value
        A number that is not negative.
    """

    value: float = 1.0

    def __post_init__(self) -> None:
        check_number(self, "value", zero=True, why=_NEGATIVE)

    def __repr__(self) -> str:
        return f"Constant({show(self.value)})"

    def _find_formula(self) -> ConstantFormula:
        return ConstantFormula(self.value)

    def _prepare_apart(self, table: Table) -> Array:
        return np.zeros(len(table), dtype=bool)

    prepare = _prepare_apart  # packing bits would gain nothing

    def _block_apart(self, a: Array, b: Array) -> Array:
        return np.full((len(a), len(b)), self.value)

    def _diagonal_apart(self, rows: Array) -> Array:
        return np.full(len(rows), self.value)

    def _matmul_apart(self, a: Array, b: Array, coef: Array) -> Array:
        return np.full((len(a), *coef.shape[1:]), self.value * coef.sum(axis=0))


@dataclass(frozen=True)
class _Several(Pointwise):
    parts: tuple[Kernel, ...]

    def __post_init__(self) -> None:
        store(self, "parts", as_kernels(self.parts, type(self).__name__))

    @cached_property
    def _operands(self) -> tuple[Kernel, ...]:  # type: ignore[override]
        """The parts, with those that have formulas made one, so that they share a table."""
        euclidean = tuple(part for part in self.parts if formula_of(part))
        if len(euclidean) in (0, 1, len(self.parts)):
            return self.parts
        return (type(self)(euclidean), *(part for part in self.parts if not formula_of(part)))


@dataclass(frozen=True)
class Sum(_Several):
    """k(x, y) = k_1(x, y) + k_2(x, y) + ..., which ``k1 + k2`` makes.

    Parameters
    ----------
    parts
        The kernels to add.
    """

    def __repr__(self) -> str:
        return " + ".join(_bracketed(part, Sum) for part in self.parts)

    def _combine(self, values: Iterator[Array]) -> Array:
        return reduce(np.ndarray.__iadd__, values)

    def _matmul_apart(self, a: Parts, b: Parts, coef: Array) -> Array:
        sides = zip(self._operands, a.parts, b.parts, strict=True)
        return self._combine(kernel.matmul(x, y, coef) for kernel, x, y in sides)


@dataclass(frozen=True)
class Product(_Several):
    """k(x, y) = k_1(x, y) k_2(x, y) ..., which ``k1 * k2`` makes.

    Parameters
    ----------
    parts
        The kernels to multiply.
    """

    def __repr__(self) -> str:
        return " * ".join(_bracketed(part, Sum, Product, Scaled) for part in self.parts)

    def _combine(self, values: Iterator[Array]) -> Array:
        return reduce(np.ndarray.__imul__, values)


@dataclass(frozen=True)
class Scaled(Pointwise):
    """k(x, y) = factor kernel(x, y), which ``factor * kernel`` makes.

    Parameters
    ----------
    kernel
        The kernel to scale.
    factor
        A number that is not negative.
    """

    kernel: Kernel
    factor: float

    def __post_init__(self) -> None:
        store(self, "kernel", as_kernel(self.kernel))
        check_number(self, "factor", zero=True, why=_NEGATIVE)

    def __repr__(self) -> str:
        return f"{show(self.factor)} * {_bracketed(self.kernel, Sum, Product, Scaled)}"

    def _combine(self, values: Iterator[Array]) -> Array:
        return next(values) * self.factor

    def _matmul_apart(self, a: Parts, b: Parts, coef: Array) -> Array:
        return self.kernel.matmul(a.parts[0], b.parts[0], coef) * self.factor


@dataclass(frozen=True)
class Power(Pointwise):
    """k(x, y) = kernel(x, y) ** exponent, which ``kernel ** exponent`` makes.

    Parameters
    ----------
    kernel
        The kernel to raise.
    exponent
        A whole number that is not negative.
    """

    kernel: Kernel
    exponent: int

    def __post_init__(self) -> None:
        store(self, "kernel", as_kernel(self.kernel))
        check_whole(self, "exponent", why="Other powers of a kernel are not in general kernels.")

    def __repr__(self) -> str:
        return f"{_bracketed(self.kernel, Sum, Product, Scaled, Power)} ** {self.exponent}"

    def _combine(self, values: Iterator[Array]) -> Array:
        return whole_power(next(values), self.exponent)


@dataclass(frozen=True)
class Exp(Pointwise):
    """k(x, y) = exp(kernel(x, y)), which ``kernel.exp()`` makes.

    Parameters
    ----------
    kernel
        The kernel in the exponent.
    """

    kernel: Kernel

    def __post_init__(self) -> None:
        store(self, "kernel", as_kernel(self.kernel))

    def __repr__(self) -> str:
        return f"Exp({self.kernel!r})"

    def _combine(self, values: Iterator[Array]) -> Array:
        return np.exp(next(values))


@dataclass(frozen=True)
class PowerSeries(Pointwise):
    """k(x, y) = sum_j coefficients_j kernel(x, y) ** j.

    Parameters
    ----------
    kernel
        The kernel to raise.
    coefficients
        Those of the powers 0, 1, 2... None may be negative.
    """

    kernel: Kernel
    coefficients: tuple[float, ...]

    def __post_init__(self) -> None:
        store(self, "kernel", as_kernel(self.kernel))
        given = list(self.coefficients) if np.iterable(self.coefficients) else []
        if not given or not all(is_number(c) and 0 <= c < math.inf for c in given):
            raise ValueError(
                "The coefficients of PowerSeries must be one or more finite numbers that are not "
                f"negative, not {show(self.coefficients)}. With a negative one the series is not "
                "in general a kernel."
            )
        store(self, "coefficients", tuple(map(float, given)))

    def __repr__(self) -> str:
        return f"PowerSeries({self.kernel!r}, {show(self.coefficients)})"

    def _combine(self, values: Iterator[Array]) -> Array:
        base = next(values)
        total = np.full_like(base, self.coefficients[-1])
        for coefficient in self.coefficients[-2::-1]:
            total *= base
            total += coefficient
        return total


def whole_power(base: Array, exponent: int) -> Array:
    """base ** exponent by repeated squaring, which is many times faster than `pow`."""
    result = np.ones_like(base)
    for digit in f"{exponent:b}":
        result *= result
        if digit == "1":
            result *= base
    return result


def add(left: Kernel | float, right: Kernel | float) -> Kernel:
    """The flat sum of two kernels, or of a kernel and a number."""
    terms = [x if isinstance(x, Kernel) else Constant(x) for x in (left, right) if x != 0]
    return terms[0] if len(terms) == 1 else Sum(_flattened(terms, Sum))


def multiply(left: Kernel, right: Kernel | float) -> Kernel:
    """The flat product of two kernels, or a kernel times a number."""
    if isinstance(right, Kernel):
        return Product(_flattened([left, right], Product))
    scaled = Scaled(left, right)
    return Scaled(left.kernel, left.factor * scaled.factor) if isinstance(left, Scaled) else scaled


def _flattened(kernels: list[Kernel], kind: type[Sum | Product]) -> tuple[Kernel, ...]:
    return tuple(part for k in kernels for part in (k.parts if isinstance(k, kind) else (k,)))


def _bracketed(kernel: Kernel, *looser: type[Kernel]) -> str:
    return f"({kernel!r})" if isinstance(kernel, looser) else repr(kernel)
