"""Our kernels in the form of scikit-learn's Gaussian process kernels. Private."""

from typing import Any, Self

import numpy as np
from sklearn.gaussian_process.kernels import Kernel as GaussianProcessKernel

from eukern.kernels.base import Kernel
from eukern.runtime.arrays import Array


class SklearnKernel(GaussianProcessKernel):
    """A fixed kernel that KernelRidge and GaussianProcessRegressor call on whole matrices.

    It has nothing for the optimiser to tune, but combines with kernels that have, and a grid
    search reaches its parameters as ``kernel__sigma``.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        if eval_gradient and Y is not None:
            raise ValueError("The gradient can be evaluated only when Y is None.")
        matrix = self.kernel(X, Y)
        return (matrix, np.empty((*matrix.shape, 0))) if eval_gradient else matrix

    def diag(self, X: Any) -> Array:
        return np.array(self.kernel.diag(X))  # the caller overwrites it

    def is_stationary(self) -> bool:
        return bool(getattr(self.kernel, "by_distance", False))

    @property
    def requires_vector_input(self) -> bool:
        return False  # the kernel checks its own rows, which may be strings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return (self.kernel.get_params() if deep else {}) | {"kernel": self.kernel}

    def set_params(self, **params: Any) -> Self:
        self.kernel = params.pop("kernel", self.kernel)
        current = self.kernel.get_params()
        changes = {k: v for k, v in params.items() if k not in current or v is not current[k]}
        self.kernel = self.kernel.replace(**changes) if changes else self.kernel
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SklearnKernel) and other.kernel == self.kernel

    def __repr__(self) -> str:
        return f"({self.kernel!r}).as_sklearn()"
