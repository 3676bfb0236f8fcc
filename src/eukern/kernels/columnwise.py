"""The kernel of ordinary tables: decays of two distances in which each column has a weight."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eukern.data.table import Table
from eukern.kernels.base import Kernel
from eukern.kernels.family import Evaluator, Family, Pullback
from eukern.kernels.orders import product_orders
from eukern.pairs.agreement import cost_by_agreement, matmul_by_agreement
from eukern.pairs.weighted import SCALES, Columns, Metric, fill_block, fill_lower, pull_back
from eukern.runtime.arrays import Array, Index
from eukern.runtime.linalg import mirror_lower

# These make a category, a rank and a standard score each about 1/3 apart, on average.
_MISMATCH, _CURVE = 0.5, 1 / 6
_SLOWEST_RATE = 1 / 8
_HIGHEST_ORDER = 24


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Prepared rows, transposed: category codes, and the ranks and standard scores of numbers."""

    columns: Columns

    @classmethod
    def of(cls, table: Table, categories: int, numbers: int) -> "Coordinates":
        if table.width != categories + 2 * numbers:
            raise ValueError("The encoded table does not match the kernel's columns.")
        codes, ranks, scores = np.split(table.numbers.T, [categories, categories + numbers])
        ranks, scores = np.array(ranks, float, order="C"), np.array(scores, float, order="C")
        return cls((np.array(codes, np.int32, order="C"), ranks, scores))

    def __len__(self) -> int:
        return int(self.columns[0].shape[1])

    @property
    def pair_cost(self) -> float:
        """Rough nanoseconds for each pair in a product of these rows with themselves."""
        codes, ranks, _ = self.columns
        direct = 2 + len(codes) / 25 + len(ranks) / 3
        by_agreement = cost_by_agreement(len(codes), len(self), len(self))
        return direct if len(ranks) else min(direct, by_agreement)

    def __getitem__(self, rows: Index) -> "Coordinates":
        codes, ranks, scores = (np.array(part[:, rows], order="C") for part in self.columns)
        return Coordinates((codes, ranks, scores))


@dataclass(frozen=True)
class ColumnwiseKernel(Kernel):
    """k = sum_s (a[0, s] exp(-4^s rough) + a[1, s] exp(-4^s smooth)) + trend <z, z'>.

    Here a is `amplitudes`. Both distances add `mismatch` for each unequal category. For each
    number, `rough` adds slope |rank - rank'| and `smooth` adds curve (z - z')^2, where z is its
    standard score.
    """

    mismatch: Array
    slope: Array
    curve: Array
    amplitudes: Array
    trend: float

    def __post_init__(self) -> None:
        arrays = (self.mismatch, self.slope, self.curve, self.amplitudes)
        shapes = [(self.mismatch.size,), (self.slope.size,), (self.slope.size,), (2, SCALES)]
        if [array.shape for array in arrays] != shapes or not all(
            array.dtype == float and np.all((array >= 0) & (array < np.inf)) for array in arrays
        ):
            raise ValueError("A ColumnwiseKernel needs non-negative weights of matching shapes.")

    @cached_property
    def _arguments(self) -> tuple[Metric, Array, float]:
        unit = max(float(self.mismatch.sum()), 1e-300) / 2**30
        units = np.rint(self.mismatch / unit).astype(np.int32)
        metric = units, unit, self.slope.copy(), self.curve.copy()
        return metric, self.amplitudes.copy(), float(self.trend)

    def prepare(self, table: Table) -> Coordinates:
        return Coordinates.of(table, len(self.mismatch), len(self.slope))

    def block(self, a: Coordinates, b: Coordinates) -> Array:
        out = np.empty((len(a), len(b)))
        fill_block(a.columns, b.columns, *self._arguments, out)
        return out

    def matmul(self, a: Coordinates, b: Coordinates, coef: Array) -> Array:
        if len(self.slope) or cost_by_agreement(len(self.mismatch), len(a), len(b)) > 2:
            return super().matmul(a, b, coef)
        units, unit, _, _ = self._arguments[0]
        decays = np.exp(-np.outer(4.0 ** np.arange(SCALES), unit * units))
        return matmul_by_agreement(a.columns[0], b.columns[0], decays, self.amplitudes[0], coef)

    def diagonal(self, rows: Coordinates) -> Array:
        decays = self.amplitudes[: 2 if len(self.slope) else 1].sum()
        return decays + self.trend * np.square(rows.columns[2]).sum(axis=0)


@dataclass(frozen=True)
class ColumnwiseFamily(Family):
    """The `ColumnwiseKernel`s. With `relevance`, a weight for each column follows the amplitudes.

    `names` name the categories and then the numbers.
    """

    names: tuple[str, ...]
    categories: int
    relevance: bool = False

    @property
    def _numbers(self) -> int:
        return len(self.names) - self.categories

    @property
    def _terms(self) -> int:
        return 2 * SCALES + 1 if self._numbers else SCALES

    @property
    def labels(self) -> tuple[str, ...]:
        rates = [f"{_SLOWEST_RATE * 4**scale:g}" for scale in range(SCALES)]
        terms = [f"{kind}, rate {rate}" for kind in ("Hamming", "Gaussian") for rate in rates]
        columns = [f"relevance of {name}" for name in self.names] if self.relevance else []
        return (*[*terms, "linear trend"][: self._terms], *columns)

    def amplitudes(self) -> Array:
        return np.arange(len(self.labels)) < self._terms

    def plain_weights(self) -> list[Array]:
        # Single terms: the Gaussian at rate 1/2, the Hamming decay likewise, the slowest Gaussian.
        terms = [SCALES + 1, 1, SCALES] if self._numbers else [1]
        return [np.eye(len(self.labels))[term] + ~self.amplitudes() for term in terms]

    def prepare(self, table: Table) -> Coordinates:
        return Coordinates.of(table, self.categories, self._numbers)

    def at(self, weights: Array) -> ColumnwiseKernel:
        terms = np.zeros(2 * SCALES + 1)
        terms[: self._terms] = weights[: self._terms]
        relevance = weights[self._terms :] if self.relevance else np.ones(len(self.names))
        rate = 3 * _SLOWEST_RATE / len(self.names)
        of_categories, of_numbers = np.split(relevance, [self.categories])
        return ColumnwiseKernel(
            rate * _MISMATCH * of_categories,
            rate * of_numbers,
            rate * _CURVE * of_numbers**2,
            terms[:-1].reshape(2, SCALES),
            float(terms[-1]) / max(self._numbers, 1),
        )

    def on(self, rows: Coordinates) -> Evaluator:
        size, scores = len(rows), rows.columns[2]

        def evaluate(weights: Array) -> tuple[Array, Pullback]:
            member = self.at(weights)
            gram, decays = np.empty((size, size)), np.empty((1 + bool(self._numbers), size, size))
            fill_lower(rows.columns, *member._arguments, decays, gram)
            mirror_lower(gram)

            def pullback(W: Array) -> Array:
                by_amplitude = np.zeros((2, SCALES))
                by_column = np.zeros(len(self.names) + self._numbers if self.relevance else 0)
                W = np.ascontiguousarray(W)
                pull_back(rows.columns, member.amplitudes, decays, W, by_amplitude, by_column)
                by_trend = np.vdot(scores @ W, scores) / max(self._numbers, 1)
                by_term = np.append(by_amplitude, by_trend)[: self._terms]
                if not self.relevance:
                    return by_term
                # Each part of the metric is a power of its column's weight.
                by_column *= np.concatenate([member.mismatch, member.slope, 2 * member.curve])
                by_column[self.categories : len(self.names)] += by_column[len(self.names) :]
                return np.append(by_term, by_column[: len(self.names)] / weights[self._terms :])

            return gram, pullback

        return evaluate

    def order_variances(self, weights: Array, rows: Coordinates) -> Array:
        member = self.at(weights)
        first, second = np.random.default_rng(0).integers(len(rows), size=(2, 1000))
        codes, ranks, scores = (part[:, first] - part[:, second] for part in rows.columns)
        unequal = member.mismatch[:, None] * (codes != 0)
        distances = [np.vstack([unequal, member.slope[:, None] * np.abs(ranks)])]
        if self._numbers:
            distances.append(np.vstack([unequal, member.curve[:, None] * scores**2]))
        variances = np.zeros(min(len(self.names), _HIGHEST_ORDER) + 1)
        variances[1] = member.trend * self._numbers
        for by_column, amplitudes in zip(distances, member.amplitudes, strict=False):
            for scale, amplitude in enumerate(amplitudes):
                shares = 1 - np.exp(-(4.0**scale) * by_column).mean(axis=1)
                variances += amplitude * product_orders(shares, len(variances) - 1)
        return variances
