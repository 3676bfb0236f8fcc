"""The random projection of a kernel's space to few features."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from eukern.features.span import _SpanMap
from eukern.runtime.memory import require_memory
from eukern.schemes.checks import real, whole


class KernelProjection(_SpanMap):
    """T phi(x), where phi is the kernel's feature map and T a Gaussian matrix (Lemma 13).

    Inner products of features are unbiased estimates of k(x, y), whenever one of the two rows
    was given to `fit`. So f = sum_i a_i k(x_i, .) is nearly linear in the features, with
    coefficients ``transform(X).T @ a``, and the error is relative to its norm.

    Parameters
    ----------
    kernel
        A kernel, or a function f(X, Y) that returns a matrix. None is ``Gaussian()``.
    n_components : int or "auto"
        The number of features. "auto" takes enough that, with probability 1 - delta, every inner
        product of training rows errs by at most eps sqrt(k(x, x) k(y, y)).
    eps, delta : float
        Between 0 and 1. Only "auto" reads them.
    random_state
        The seed of T.

    Attributes
    ----------
    n_components_ : int
        The number of features.
    basis_
        The features as a `KernelFunction`.
    """

    def __init__(
        self,
        kernel: Any = None,
        *,
        n_components: int | str = "auto",
        eps: float = 1 / 3,
        delta: float = 1 / 3,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.eps = eps
        self.delta = delta
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw T on the span of the rows of X. `y` is ignored."""
        table = self._training_table(X)
        count = self._count(len(table))
        require_memory(24 * len(table) * count, f"{count:,} features", "Ask for fewer.")
        self._span(self._kernel(), table[np.arange(len(table))])
        coef = self.basis_.coef
        matrix = check_random_state(self.random_state).standard_normal((coef.shape[1], count))
        self.basis_ = replace(self.basis_, coef=coef @ matrix / math.sqrt(count))
        self.n_components_ = count
        return self

    def _count(self, rows: int) -> int:
        if self.n_components != "auto":
            return whole("n_components", self.n_components, least=1)
        eps = real("eps", self.eps, above=0, below=1)
        delta = real("delta", self.delta, above=0, below=1)
        # Each of the rows^2 sums and differences of unit vectors has its squared length changed
        # by more than a share eps with probability at most 2 exp(-count (eps^2 - eps^3) / 4).
        return math.ceil(4 * math.log(2 * rows**2 / delta) / (eps**2 - eps**3))
