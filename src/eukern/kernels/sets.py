"""Kernels on rows of bits, which have p and q ones and share t of them."""

from dataclasses import dataclass

import numpy as np

from eukern.kernels.arguments import check_whole
from eukern.kernels.euclidean import EuclideanKernel
from eukern.runtime.arrays import Array

_LARGEST_DEGREE = 1000
_MOST_CLAUSES = 50


@dataclass(frozen=True)
class Tanimoto(EuclideanKernel):
    """k(x, y) = t / (p + q - t), the Jaccard index. Two empty rows score 1.

    For counts, use `MinMax`.
    """

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        return share(t, p + q - t)


@dataclass(frozen=True)
class Dice(EuclideanKernel):
    """k(x, y) = 2 t / (p + q). Two empty rows score 1."""

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        return share(2 * t, p + q)


@dataclass(frozen=True, kw_only=True)
class MonotoneConjunctive(EuclideanKernel):
    """k(x, y) = C(t, degree), the number of ANDs of `degree` bits that are true of both rows.

    Parameters
    ----------
    degree
        The number of bits in each AND.
    """

    degree: int = 2

    def __post_init__(self) -> None:
        check_whole(self, "degree", least=1, most=_LARGEST_DEGREE)

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return self._finite(_choose(t, self.degree))


@dataclass(frozen=True, kw_only=True)
class MonotoneDNF(EuclideanKernel):
    """k(x, y) = the number of ORs of `clauses` distinct ANDs that are true of both rows.

    With N, P, Q, T = C(n, degree), C(p, degree), C(q, degree), C(t, degree) and d = clauses, it is
    C(N, d) - C(N - P, d) - C(N - Q, d) + C(N - P - Q + T, d). The values are large: most uses want
    ``MonotoneDNF().normalized()``.

    Parameters
    ----------
    clauses
        The number of ANDs in each OR.
    degree
        The number of bits in each AND. With 1, this is the monotone disjunctive kernel.
    """

    clauses: int = 2
    degree: int = 2

    def __post_init__(self) -> None:
        check_whole(self, "clauses", least=1, most=_MOST_CLAUSES)
        check_whole(self, "degree", least=1, most=_LARGEST_DEGREE)

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        # The formula's terms cancel ruinously, so the ORs are counted by cases that only add.
        with np.errstate(over="ignore", invalid="ignore"):
            every, first, second, both = (_choose(ones, self.degree) for ones in (n, p, q, t))
            only_first, only_second = first - both, second - both
            neither, d = every - first - only_second, self.clauses
            total = sum(_choose(both, i) * _choose(every - both, d - i) for i in range(1, d + 1))
            for i in range(1, d):
                rest = sum(
                    _choose(only_second, j) * _choose(neither, d - i - j)
                    for j in range(1, d - i + 1)
                )
                total = total + _choose(only_first, i) * rest
        return self._finite(np.asarray(total))


def share(part: Array, whole: Array) -> Array:
    """part / whole, where 0 / 0 is 1."""
    out = np.ones(np.broadcast_shapes(np.shape(part), np.shape(whole)))
    return np.divide(part, whole, out=out, where=whole != 0)


def _choose(size: Array | int, count: int) -> Array:
    total = np.ones(np.shape(size))
    for step in range(count):
        total = total * np.maximum(np.asarray(size, dtype=float) - step, 0.0) / (step + 1)
    return total
