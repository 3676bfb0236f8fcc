"""Hypercube pair embeddings: real rows become bits, and inner products become overlaps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils import Tags, check_random_state

from eukern.data.table import Table
from eukern.encoding.embedding import random_map, random_pair_size, reversal_pair, reversal_size
from eukern.features.base import TableTransformer
from eukern.runtime.arrays import Array
from eukern.runtime.memory import require_memory
from eukern.schemes.checks import real

_Map = Callable[[Array], Array]
_ADVICE = "Raise eps or use fewer columns."


class _PairEmbedding(ClassNamePrefixFeaturesOutMixin, TableTransformer, ABC):
    eps: float
    rescale: bool
    n_bits_: int

    @abstractmethod
    def _build(self, error: float) -> tuple[_Map, _Map]:
        """The maps of one column, which may err by `error`. Sets `n_bits_`."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the two maps for rows as wide as those of X. `y` is ignored."""
        eps = real("eps", self.eps, least=1e-9)
        table = self._training_table(X)
        values = self._numbers(table)
        low, high = values.min(axis=0), values.max(axis=0)
        self._range = (low, np.where(high > low, high - low, 1.0)) if self.rescale else None
        self._in_unit_cube(table)
        self._first, self._second = self._build(min(eps / table.width, 1.0))
        return self

    def transform(self, X: Any) -> Array:
        """Psi_2 of each row, as uint8 bits: the map that a learner uses, to train and predict."""
        table = self._new_table(X)
        return self._embed(table, self._second)

    def transform_first(self, X: Any) -> Array:
        """Psi_1 of each row. <Psi_1(x), Psi_2(y)> / n_bits_ is within eps of <x, y>."""
        table = self._new_table(X)
        return self._embed(table, self._first)

    @property
    def _n_features_out(self) -> int:
        return self.n_features_in_ * self.n_bits_

    def _embed(self, table: Table, column_map: _Map) -> Array:
        rows, width = len(table), self._n_features_out
        require_memory(1.25 * rows * width, f"Embedding {rows:,} rows in {width:,} bits", _ADVICE)
        return column_map(self._in_unit_cube(table)).reshape(rows, width)

    def _numbers(self, table: Table) -> Array:
        if table.texts:
            raise TypeError(
                f"The X argument must be free of strings: {type(self).__name__} takes only "
                f"numbers, but {table.label(min(table.texts))} is text."
            )
        matrix: Any = table.matrix(type(self).__name__)
        require_memory(24 * len(table) * table.width, "A dense copy of X", "Use fewer columns.")
        return np.array(matrix.toarray() if sparse.issparse(matrix) else matrix, float, order="C")

    def _in_unit_cube(self, table: Table) -> Array:
        values = self._numbers(table)
        if self._range is not None:
            return np.clip((values - self._range[0]) / self._range[1], 0.0, 1.0)
        outside = np.argwhere(np.abs(values - 0.5) > 0.5 + 1e-12)
        if len(outside):
            row, column = outside[0]
            raise ValueError(
                f"{type(self).__name__} needs values from 0 to 1, but {table.label(column)} holds "
                f"{values[row, column]:g}. Pass rescale=True."
            )
        return np.clip(values, 0.0, 1.0)

    def _require_maps(self, size: float, bits: int) -> None:
        purpose = f"An embedding in {self.n_features_in_ * bits:,} bits ({bits:,} for each column)"
        require_memory(size, purpose, _ADVICE)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = False
        assert tags.transformer_tags is not None
        tags.transformer_tags.preserves_dtype = []
        return tags


class RandomPairEmbedding(_PairEmbedding):
    """|<x, y> - <Psi_1(x), Psi_2(y)> / T| <= eps on [0, 1]^n, by random bits (Lemmas 11 and 12).

    A value is rounded to a grid and becomes T bits with that mean, where T is about
    2 (n / eps)^2 ln(8 (n / eps)^2 / delta). `DeterministicPairEmbedding` is far smaller.

    Parameters
    ----------
    eps : float
        The error allowed in an inner product.
    delta : float
        The probability that the drawn maps exceed it for some pair of points.
    rescale : bool
        First map each column's training range onto [0, 1], and clip. Otherwise values outside
        [0, 1] are refused.
    random_state
        The seed of the maps.

    Attributes
    ----------
    n_bits_ : int
        T, the number of bits for each column.
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        delta: float = 1 / 3,
        rescale: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.eps = eps
        self.delta = delta
        self.rescale = rescale
        self.random_state = random_state

    def _build(self, error: float) -> tuple[_Map, _Map]:
        steps, bits = random_pair_size(error, real("delta", self.delta, above=0, below=1))
        self._require_maps((steps + 1) * bits / 4, bits)
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        self.n_bits_ = bits
        return random_map(steps, bits, random), random_map(steps, bits, random)


class DeterministicPairEmbedding(_PairEmbedding):
    """|<x, y> - <Psi_1(x), Psi_2(y)> / T| <= eps on [0, 1]^n, with T = O((n / eps) log(n / eps)).

    Both maps set round(T x) of a column's T bits: the first from the left, the second in
    bit-reversed order. The bound always holds.

    Parameters
    ----------
    eps : float
        The error allowed in an inner product.
    rescale : bool
        First map each column's training range onto [0, 1], and clip. Otherwise values outside
        [0, 1] are refused.

    Attributes
    ----------
    n_bits_ : int
        T, the number of bits for each column: a power of two.
    error_ : float
        The largest error in an inner product, or a bound on it if T exceeds 4,096.
    """

    def __init__(self, eps: float = 0.5, *, rescale: bool = False) -> None:
        self.eps = eps
        self.rescale = rescale

    def _build(self, error: float) -> tuple[_Map, _Map]:
        bits, reached = reversal_size(error)
        self._require_maps(32 * bits, bits)
        self.n_bits_, self.error_ = bits, reached * self.n_features_in_
        return reversal_pair(bits)
