"""Kernels on strings and on sequences of tokens."""

import math
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from eukern.data.table import Table
from eukern.kernels.arguments import check_number, is_number, store
from eukern.kernels.base import Kernel, Parts
from eukern.kernels.normalized import normalize
from eukern.kernels.string_terms import Counts, SumOfTerms, Term
from eukern.kernels.value import show
from eukern.pairs import subsequences
from eukern.pairs.sequences import encode
from eukern.pairs.substrings import Pattern
from eukern.runtime.arrays import Array, spans

LONGEST = 1000


class _StringKernel(Kernel):
    normalize: bool

    def normalized(self) -> Kernel:
        """The kernel k(x, y) / sqrt(k(x, x) k(y, y))."""
        return self.replace(normalize=True)


class _Programmed(_StringKernel):
    """A kernel whose logarithm a dynamic programme gives. Rows carry their log k(x, x)."""

    @property
    @abstractmethod
    def _programme(self) -> subsequences.Programme: ...

    def prepare(self, table: Table) -> Parts:
        rows = encode(table.sequences(self))
        if self.normalize:
            return Parts((rows, subsequences.log_diagonal(self._programme, rows)))
        return Parts((rows, np.zeros(len(rows))))

    def block(self, a: Parts, b: Parts) -> Array:
        return self._values(subsequences.log_matrix(self._programme, a.parts[0], b.parts[0]), a, b)

    def matrix(self, a: Parts, b: Parts | None = None) -> Array:
        if b is not None:
            return super().matrix(a, b)
        return self._values(subsequences.log_gram(self._programme, a.parts[0]), a, a)

    def diagonal(self, rows: Parts) -> Array:
        if self.normalize:
            return np.ones(len(rows))
        return self._exp(subsequences.log_diagonal(self._programme, rows.parts[0]))

    def _values(self, logs: Array, a: Parts, b: Parts) -> Array:
        left, right = (np.nan_to_num(rows.parts[1], neginf=0.0) / 2 for rows in (a, b))
        for rows in spans(len(logs), 128):
            logs[rows] -= left[rows, None] + right
        logs[np.ix_(np.isinf(a.parts[1]), np.isinf(b.parts[1]))] = 0.0
        return self._exp(logs)

    def _exp(self, logs: Array) -> Array:
        if (largest := logs.max(initial=0.0)) > math.log(np.finfo(float).max):
            raise OverflowError(
                f"{self!r} is about 1e{largest / math.log(10):.0f} on these strings, which no "
                "float can hold. Set normalize=True, or lower decay."
            )
        return np.exp(logs, out=logs)


@dataclass(frozen=True, kw_only=True)
class Subsequence(_Programmed):
    """k(x, y) = sum of decay^(2 len(u)) over all pairs of occurrences of a subsequence u.

    One occurrence is in x and one in y. Gaps cost nothing, all lengths count, and the empty
    subsequence adds 1. A pair costs len(x) len(y) steps.

    Parameters
    ----------
    decay
        In (0, 1]. The smaller it is, the more short subsequences matter.
    normalize
        Divide by sqrt(k(x, x) k(y, y)). The result is then finite for strings of any length.
    """

    decay: float = 0.5
    normalize: bool = True

    def __post_init__(self) -> None:
        check_number(self, "decay", most=1)
        check_flag(self, "normalize")

    @property
    def _programme(self) -> subsequences.Programme:
        return partial(subsequences.all_lengths, decay=self.decay)


@dataclass(frozen=True)
class GapWeighted(_Programmed):
    """k(x, y) = sum of decay^(span in x + span in y) over pairs of occurrences of a subsequence.

    This is the kernel of Lodhi et al. (2002). An occurrence spans from its first symbol to its
    last, both included. A pair costs length x len(x) x len(y) steps.

    Parameters
    ----------
    length
        The length of the subsequences, or several lengths, whose kernels are added.
    decay
        In (0, 1]. The smaller it is, the more a gap costs.
    weights
        A factor for each of the lengths; 1 by default.
    normalize
        Divide the sum by sqrt(k(x, x) k(y, y)). Strings that are shorter than every length
        score 1 with each other and 0 with the rest.
    """

    length: int | tuple[int, ...] = 3
    _: KW_ONLY
    decay: float = 0.5
    weights: tuple[float, ...] | None = None
    normalize: bool = True

    def __post_init__(self) -> None:
        _check_lengths(self)
        check_number(self, "decay", most=1)
        check_flag(self, "normalize")

    @property
    def _programme(self) -> subsequences.Programme:
        return partial(subsequences.gap_weighted, decay=self.decay, weights=_by_length(self))


@dataclass(frozen=True)
class _SpectrumSum(SumOfTerms):
    weights: Array

    @property
    def _terms(self) -> list[tuple[float, Term]]:
        return [(w, Counts(Pattern(k))) for k, w in enumerate(self.weights, 1) if w]


@dataclass(frozen=True)
class Spectrum(_StringKernel):
    """k(x, y) = sum over substrings u of (times u occurs in x) (times u occurs in y).

    Substrings are contiguous (n-grams, k-mers), and their occurrences may overlap. The cost is
    linear in the lengths of the strings.

    Parameters
    ----------
    length
        The length of the substrings, or several lengths, whose kernels are added.
    weights
        A factor for each of the lengths; 1 by default.
    normalize
        Divide the sum by sqrt(k(x, x) k(y, y)). Strings that are shorter than every length
        score 1 with each other and 0 with the rest.
    """

    length: int | tuple[int, ...] = 3
    _: KW_ONLY
    weights: tuple[float, ...] | None = None
    normalize: bool = True

    def __post_init__(self) -> None:
        _check_lengths(self)
        check_flag(self, "normalize")

    @property
    def _sum(self) -> _SpectrumSum:
        return _SpectrumSum(_by_length(self))

    def prepare(self, table: Table) -> Parts:
        rows = encode(table.sequences(self))
        divisors = self._sum.diagonal(rows) if self.normalize else np.ones(len(rows))
        return Parts((rows, divisors))

    def block(self, a: Parts, b: Parts) -> Array:
        return _divided(self._sum.block(a.parts[0], b.parts[0]), a, b)

    def matrix(self, a: Parts, b: Parts | None = None) -> Array:
        values = self._sum.matrix(a.parts[0], None if b is None else b.parts[0])
        return _divided(values, a, a if b is None else b)

    def diagonal(self, rows: Parts) -> Array:
        return np.ones(len(rows)) if self.normalize else self._sum.diagonal(rows.parts[0])

    def matmul(self, a: Parts, b: Parts, coef: Array) -> Array:
        left, right = (np.sqrt(np.where(x.parts[1] > 0, x.parts[1], 1.0)) for x in (a, b))
        product: Array = (self._sum.matmul(a.parts[0], b.parts[0], (coef.T / right).T).T / left).T
        product[a.parts[1] == 0] = coef[b.parts[1] == 0].sum(axis=0)
        return product


def _divided(values: Array, a: Parts, b: Parts) -> Array:
    for rows in spans(len(values), 128):
        values[rows] = normalize(values[rows], a.parts[1][rows, None], b.parts[1])
    return values


def check_flag(owner: object, name: str) -> None:
    """Require True or False."""
    value = getattr(owner, name)
    if not isinstance(value, (bool, np.bool_)):
        raise ValueError(f"{name} of {type(owner).__name__} must be True or False, not {value!r}.")
    store(owner, name, bool(value))


def check_weights(owner: object, name: str) -> None:
    """Require a sequence of finite numbers that are not negative."""
    values = getattr(owner, name)
    if not np.iterable(values) or not all(is_number(w) and 0 <= w < math.inf for w in values):
        raise ValueError(
            f"{name} of {type(owner).__name__} must be a list of finite numbers that are not "
            f"negative, not {show(values)}."
        )
    store(owner, name, tuple(map(float, values)))


def _check_lengths(kernel: GapWeighted | Spectrum) -> None:
    name, given = type(kernel).__name__, kernel.length
    lengths: list[Any] = list(given) if np.iterable(given) else [given]  # type: ignore[arg-type]
    if not lengths or not all(is_number(k) and 1 <= k <= LONGEST and k == int(k) for k in lengths):
        raise ValueError(
            f"The length of {name} must be a whole number from 1 to {LONGEST:,}, or a list of "
            f"such numbers, not {show(given)}."
        )
    store(kernel, "length", tuple(map(int, lengths)) if np.iterable(given) else int(lengths[0]))
    if kernel.weights is not None:
        check_weights(kernel, "weights")
        if len(kernel.weights) != len(lengths) or not any(kernel.weights):
            raise ValueError(
                f"{name} needs one weight for each length, not all of them zero, but has "
                f"length={show(kernel.length)} and weights={show(kernel.weights)}."
            )


def _by_length(kernel: GapWeighted | Spectrum) -> Array:
    """The weights of the lengths 1, 2... up to the last that has any."""
    weights = np.bincount(np.atleast_1d(kernel.length) - 1, kernel.weights)
    return np.trim_zeros(weights.astype(float), "b")
