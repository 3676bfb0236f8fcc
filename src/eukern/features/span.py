"""Features of any kernel: coordinates in the span of k(c, .) for some rows c."""

import numbers
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils import check_random_state

from eukern.data.table import Table
from eukern.features.base import TableTransformer
from eukern.kernels.base import Kernel
from eukern.kernels.custom import as_kernel
from eukern.kernels.function import KernelFunction
from eukern.kernels.radial import Gaussian
from eukern.runtime.arrays import Array
from eukern.runtime.memory import require_memory

_CANDIDATES_PER_CENTER = 20
# Shares of the largest eigenvalue, or of a row's own k(x, x).
_NEGLIGIBLE = 1e-13
_CLEARLY_NEGATIVE = 1e-6


class _SpanMap(ClassNamePrefixFeaturesOutMixin, TableTransformer):
    kernel: Any

    def _kernel(self) -> Kernel:
        return Gaussian() if self.kernel is None else as_kernel(self.kernel)

    def _span(self, kernel: Kernel, centers: Table) -> None:
        size = len(centers)
        require_memory(32 * size**2, f"The features of {size:,} centres", "Use fewer of them.")
        matrix = kernel.matrix(kernel.prepare(centers))
        # Scaled to a unit diagonal, so that small rows are reproduced as well as large ones.
        diagonal = np.abs(matrix.diagonal())
        scales = np.where(diagonal > 0, diagonal, 1.0) ** -0.5
        values, vectors = linalg.eigh(matrix * scales * scales[:, None], overwrite_a=True)
        if values[0] < -_CLEARLY_NEGATIVE * abs(values[-1]):
            raise _not_a_kernel(kernel)
        kept = np.flatnonzero(values > _NEGLIGIBLE * values[-1])[::-1]
        basis = vectors[:, kept] * scales[:, None] / np.sqrt(values[kept])
        self.basis_ = KernelFunction(kernel, centers, basis)

    @property
    def _n_features_out(self) -> int:
        return int(self.basis_.coef.shape[1])

    def transform(self, X: Any) -> Array:
        """The features of each row of X."""
        table = self._new_table(X)
        return self.basis_(table)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of the kernel (``kernel__sigma``) included."""
        prefix = "kernel__"
        inner = {name[len(prefix) :]: v for name, v in params.items() if name.startswith(prefix)}
        super().set_params(**{n: v for n, v in params.items() if not n.startswith(prefix)})
        if inner:
            self.kernel = self._kernel().replace(**inner)
        return self


class ExactMap(_SpanMap):
    """phi(x), such that <phi(x), phi(y)> = k(x, y) on the finite set of rows given to `fit`.

    That holds whenever one of the two rows is in the set. Any other row is projected on the set's
    span. There are as many features as the rank of the set's matrix.

    Parameters
    ----------
    kernel
        A kernel, or a function f(X, Y) that returns a matrix. None is ``Gaussian()``.

    Attributes
    ----------
    basis_
        The features as a `KernelFunction`: orthonormal functions in the kernel's space.
    """

    def __init__(self, kernel: Any = None) -> None:
        self.kernel = kernel

    def fit(self, X: Any, y: Any = None) -> Self:
        """Factorise the matrix of the rows of X. `y` is ignored."""
        table = self._training_table(X)
        self._span(self._kernel(), table[np.arange(len(table))])  # a copy of the caller's rows
        return self


class NystromMap(_SpanMap):
    """phi(x), such that <phi(x), phi(y)> = k(x, C) k(C, C)^-1 k(C, y) for some training rows C.

    This approximates k(x, y) from below. Each centre is drawn in proportion to what the earlier
    ones leave unexplained (randomly pivoted Cholesky), so none is wasted on a repeated row.

    Parameters
    ----------
    kernel
        A kernel, or a function f(X, Y) that returns a matrix. None is ``Gaussian()``.
    n_components
        The most features. There are fewer if fewer reproduce the kernel.
    random_state
        The seed for the choice of centres.

    Attributes
    ----------
    basis_
        The features as a `KernelFunction`: orthonormal functions in the kernel's space.
    component_indices_
        The positions of the centres in the training rows.
    """

    def __init__(
        self, kernel: Any = None, *, n_components: int = 100, random_state: Any = 0
    ) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the centres among the rows of X. `y` is ignored."""
        most = self.n_components
        if isinstance(most, bool) or not isinstance(most, numbers.Integral) or most < 1:
            raise ValueError(f"n_components must be a whole number from 1 upwards, not {most!r}.")
        kernel, table = self._kernel(), self._training_table(X)
        random = check_random_state(self.random_state)
        candidates = np.sort(random.permutation(len(table))[: _CANDIDATES_PER_CENTER * most])
        chosen = _pivots(kernel, table[candidates], min(most, len(table)), random)
        self.component_indices_ = candidates[chosen]
        self._span(kernel, table[self.component_indices_])
        return self


def _pivots(kernel: Kernel, table: Table, most: int, random: np.random.RandomState) -> list[int]:
    require_memory(8 * most * len(table), f"Choosing {most:,} centres", "Lower n_components.")
    rows = kernel.prepare(table)
    diagonal = kernel.diagonal(rows)
    unexplained, factor = diagonal.copy(), np.empty((most, len(table)))
    chosen: list[int] = []
    for step in range(most):
        if unexplained.min() < -_CLEARLY_NEGATIVE * np.abs(diagonal).max():
            raise _not_a_kernel(kernel)
        chances = np.where(unexplained > 1e3 * _NEGLIGIBLE * diagonal, unexplained, 0.0)
        if not chances.any():
            break
        pivot = int(random.choice(len(table), p=chances / chances.sum()))
        column = (
            kernel.block(rows[pivot : pivot + 1], rows)[0] - factor[:step, pivot] @ factor[:step]
        )
        factor[step] = column / np.sqrt(unexplained[pivot])
        unexplained -= factor[step] ** 2
        chosen.append(pivot)
    return chosen or [0]


def _not_a_kernel(kernel: Kernel) -> ValueError:
    return ValueError(
        f"{kernel!r} is not positive semidefinite on these rows, so it has no feature map. "
        "kernels.check_psd shows the rows at fault."
    )
