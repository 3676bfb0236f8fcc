"""Kernels of the inner product and the norms, for any real rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from eukern.data.table import Table
from eukern.kernels.algebra import whole_power
from eukern.kernels.arguments import check_function, check_number, check_whole
from eukern.kernels.base import Kernel, Rows
from eukern.kernels.composition import Mapped, apply_map
from eukern.kernels.euclidean import EuclideanKernel
from eukern.kernels.normalized import normalize
from eukern.kernels.value import show
from eukern.pairs.points import Points
from eukern.runtime.arrays import Array

# A cosine this near to 1 is that of parallel rows. arccos would turn its rounding into 1e-8.
_PARALLEL = 1 - 1e-14


class _OnReals(EuclideanKernel):
    @property
    def needs_bits(self) -> bool:
        return False

    def prepare(self, table: Table) -> Rows:
        rows = super().prepare(table)
        if isinstance(rows, Points):
            self._finite(rows.norms)
        return rows


@dataclass(frozen=True)
class Linear(_OnReals):
    """k(x, y) = <x, y>."""

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        return np.array(t, dtype=float)


@dataclass(frozen=True, kw_only=True)
class Polynomial(_OnReals):
    """k(x, y) = (offset + scale <x, y>) ** degree.

    Parameters
    ----------
    degree
        The most columns that interact.
    scale
        The weight of the inner product.
    offset
        The weight of the lower degrees. With 0, only terms of the full degree remain.
    """

    degree: int = 3
    scale: float = 1.0
    offset: float = 1.0

    def __post_init__(self) -> None:
        check_whole(self, "degree", least=1)
        check_number(self, "scale")
        check_number(self, "offset", zero=True, why="A negative one does not give a kernel.")

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        with np.errstate(over="ignore"):
            return self._finite(whole_power(self.offset + self.scale * t, self.degree))


@dataclass(frozen=True)
class Cosine(_OnReals):
    """k(x, y) = <x, y> / (|x| |y|). A zero row scores 1 with a zero row, and 0 with any other."""

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        return np.clip(normalize(t, p, q), -1.0, 1.0)


@dataclass(frozen=True, kw_only=True)
class ArcCosine(_OnReals):
    """k(x, y) = 2 E[s(<w, x>) s(<w, y>)], for standard normal w and s(z) = [z > 0] z ** degree.

    This is one infinitely wide layer of a neural network. A zero row counts as perpendicular to
    all other rows.

    Parameters
    ----------
    degree
        0 for step units, 1 for rectified linear units, 2 for their squares.
    """

    degree: int = 1

    def __post_init__(self) -> None:
        check_whole(self, "degree", most=2)

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        cosine = normalize(t, p, q)
        cosine = np.where(np.abs(cosine) > _PARALLEL, np.sign(cosine), cosine)
        supplement = np.arccos(-cosine)  # pi minus the angle
        if self.degree == 0:
            return supplement / np.pi
        sine, norms = np.sqrt((1 - cosine) * (1 + cosine)), np.sqrt(p) * np.sqrt(q)
        if self.degree == 1:
            return norms * (sine + supplement * cosine) / np.pi
        return self._finite(
            norms**2 * (3 * sine * cosine + supplement * (1 + 2 * cosine**2)) / np.pi
        )


@dataclass(frozen=True)
class FeatureMap(Mapped):
    """k(x, y) = <function(x), function(y)>, which is f(x) f(y) if the function gives a number.

    A model that holds it can be pickled, but not saved.

    Parameters
    ----------
    function
        Takes many rows (a float64 matrix, or an array of strings) and returns a row of numbers or
        one number for each. It must treat each row alone.
    """

    function: Callable[[Any], Any]
    kernel: ClassVar[Kernel] = Linear()  # type: ignore[misc]

    def __post_init__(self) -> None:
        check_function(self, "function")

    def __repr__(self) -> str:
        return f"FeatureMap({show(self.function)})"

    def mapped(self, table: Table) -> Table:
        return Table(apply_map(self, self.function, table).matrix(self))
