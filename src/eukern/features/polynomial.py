"""The explicit features of the polynomial kernel."""

import math
from collections import Counter
from itertools import chain, combinations_with_replacement
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from eukern.data.table import objects
from eukern.features.base import TableTransformer
from eukern.kernels.inner import Polynomial
from eukern.runtime.arrays import Array
from eukern.runtime.memory import require_memory

_ADVICE = "Use kernels.Polynomial, which never builds them, or features.NystromMap."


class PolynomialMap(TableTransformer):
    """phi(x), such that <phi(x), phi(y)> = (offset + scale <x, y>) ** degree exactly.

    The features are the C(columns + degree, degree) monomials up to that degree, each weighted by
    the root of its multinomial coefficient. With no offset, only those of the full degree remain.
    Sparse rows give sparse features.

    Parameters
    ----------
    degree, scale, offset
        As in `kernels.Polynomial`.

    Attributes
    ----------
    kernel_
        The polynomial kernel that the features reproduce.
    """

    def __init__(self, *, degree: int = 3, scale: float = 1.0, offset: float = 1.0) -> None:
        self.degree = degree
        self.scale = scale
        self.offset = offset

    def fit(self, X: Any, y: Any = None) -> Self:
        """List the monomials for the columns of X. `y` is ignored."""
        kernel = Polynomial(degree=self.degree, scale=self.scale, offset=self.offset)
        width = self._training_table(X).matrix(type(self).__name__).shape[1]
        # Column 0 is a constant, which makes every monomial a product of `degree` columns.
        columns = range(0 if kernel.offset else 1, width + 1)
        count = math.comb(len(columns) + kernel.degree - 1, kernel.degree)
        if count > 2**62:
            raise MemoryError(f"There would be more than 10^18 features. {_ADVICE}")
        require_memory(8 * count * (kernel.degree + 3), f"Listing {count:,} features", _ADVICE)
        monomials = chain.from_iterable(combinations_with_replacement(columns, kernel.degree))
        self._factors = np.fromiter(monomials, np.intp, count * kernel.degree).reshape(count, -1)
        self._weights = _weights(self._factors, kernel)
        self.kernel_ = kernel
        return self

    def transform(self, X: Any) -> Any:
        """The features of each row of X."""
        matrix: Any = self._new_table(X).matrix(type(self).__name__)
        rows, count = matrix.shape[0], len(self._weights)
        if sparse.issparse(matrix):
            padded = sparse.hstack([np.ones((rows, 1)), matrix], format="csc", dtype=float)
            entries = max(np.diff(padded.indptr)[factor].sum() for factor in self._factors.T)
        else:
            padded, entries = np.hstack([np.ones((rows, 1)), matrix], dtype=float), rows * count
        require_memory(24 * int(entries), f"Making {count:,} features of {rows:,} rows", _ADVICE)
        features = padded[:, self._factors[:, 0]] * self._weights
        for factor in self._factors.T[1:]:
            features = features * padded[:, factor]
        return sparse.csr_array(features) if sparse.issparse(matrix) else features

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The monomials, such as "a^2 b". `input_features` names the columns, if given."""
        check_is_fitted(self)
        default = self._first_row.names or [f"x{at}" for at in range(self.n_features_in_)]
        names = list(default if input_features is None else input_features)
        if len(names) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")
        return objects([_monomial(factors, names) for factors in self._factors.tolist()])


def _weights(factors: Array, kernel: Polynomial) -> Array:
    squares, repeats = np.ones(len(factors)), np.zeros(len(factors))
    for step, factor in enumerate(factors.T):
        repeats = np.where(factor == factors[:, max(step - 1, 0)], repeats + 1, 1)
        squares *= (step + 1) / repeats * np.where(factor == 0, kernel.offset, kernel.scale)
    return np.sqrt(squares)


def _monomial(factors: list[int], names: list[str]) -> str:
    powers = Counter(factor - 1 for factor in factors if factor).items()
    return " ".join(f"{names[at]}^{n}" if n > 1 else f"{names[at]}" for at, n in powers) or "1"
