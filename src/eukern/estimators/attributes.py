"""The fitted attributes of both estimators: views of the fitted model."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np

from eukern.data.column_types import KINDS
from eukern.estimators.importance import column_importances
from eukern.estimators.model import FittedModel, pair_numbers
from eukern.kernels.base import Kernel
from eukern.kernels.encoded import Encoded
from eukern.kernels.function import KernelFunction
from eukern.kernels.precomputed import Precomputed, training_points
from eukern.runtime.arrays import Array


class FittedAttributes:
    """Before a fit, each of these raises NotFittedError."""

    @property
    @abstractmethod
    def _fitted(self) -> FittedModel: ...

    @abstractmethod
    def _working(self) -> AbstractContextManager[None]: ...

    @property
    def kernel_(self) -> Kernel:
        """The kernel that was learned or given. It can be called on rows like X."""
        model = self._fitted
        return (
            Encoded(model.schema, model.kernel) if model.schema.kinds.max() >= 0 else model.kernel
        )

    @property
    def kernel_weights_(self) -> Array:
        """The weights that make `kernel_`, shape (labels,). All classes or targets share them."""
        return self._fitted.record.weights

    @property
    def kernel_labels_(self) -> tuple[str, ...]:
        """What each of `kernel_weights_` multiplies."""
        return self._fitted.record.labels

    @property
    def order_weights_(self) -> Array | None:
        """The kernel's share of variance at interaction orders 0, 1, 2 and so on.

        Order 1 is additive and order 2 is pairs of columns; for strings the order is the length
        of a match. Order 0 has no share if there is an intercept. None for a kernel of your own.
        """
        return self._fitted.record.orders

    @property
    def criterion_(self) -> str | None:
        """The criterion that chose the kernel or C. None if nothing was left to choose."""
        return self._fitted.record.criterion

    @property
    def loss_(self) -> str:
        """The loss that was minimised."""
        return self._fitted.record.loss

    @property
    def C_(self) -> float:
        """The factor on the weighted sum of losses, for `kernel_`."""
        return self._fitted.record.C

    @property
    def solver_(self) -> str:
        """The solver that ran, on the largest problem if there were several."""
        return self._fitted.record.solver

    @property
    def duality_gap_(self) -> float:
        """The largest relative duality gap of the final solve, or that of the margin programme."""
        return self._fitted.record.gap

    @property
    def n_iter_(self) -> int:
        """The most iterations that a final solve took, or those of the margin programme."""
        return self._fitted.record.iterations

    @property
    def history_(self) -> Array:
        """The criterion after each step of learning. Lower is better."""
        return np.array(self._fitted.record.history)

    @property
    def column_types_(self) -> dict[str | int, str]:
        """The type of each column, by name or position. With your own kernel, if declared."""
        schema = self._fitted.schema
        keys: Sequence[str | int] = schema.names or range(schema.width)
        return {key: KINDS[kind] for key, kind in zip(keys, schema.kinds, strict=True) if kind >= 0}

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the change in predictions when it is shuffled."""
        model = self._fitted
        if "importances" not in model.cache:
            with self._working():
                model.cache["importances"] = column_importances(model)
        return model.cache["importances"]

    @property
    def support_(self) -> Array:
        """The positions in X of the rows on which predictions depend. Repeats count once."""
        model = self._fitted
        return np.sort(model.examples.origins[model.support])

    @property
    def intercept_(self) -> float | Array:
        """One for each target or pair of classes; a number if there is only one."""
        model = self._fitted
        return (
            float(model.intercept[0])
            if model.flat and len(model.intercept) == 1
            else model.intercept
        )

    @property
    def function_(self) -> KernelFunction:
        """The fitted f without its intercept, with one output for each `intercept_`.

        Its points are the rows `support_`. For classes, f is positive for the later of a pair.
        """
        model = self._fitted
        support = model.support[np.argsort(model.examples.origins[model.support])]
        coef = model.coef[support]
        if model.classes is not None:
            outputs = pair_numbers(len(model.classes))[model.examples.y[support]]
            coef = np.zeros((len(support), len(model.intercept)))
            np.put_along_axis(coef, outputs, model.coef[support], axis=1)
        precomputed = isinstance(model.kernel, Precomputed)
        points = training_points(self.support_) if precomputed else model.examples.table[support]
        return KernelFunction(
            self.kernel_, points, coef if np.ndim(self.intercept_) else coef[:, 0]
        )

    @property
    def n_features_in_(self) -> int:
        """The number of columns at fit."""
        return self._fitted.schema.width

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns at fit. Absent if they had none."""
        names = self._fitted.schema.names
        if names is None:
            raise AttributeError("The columns had no names at fit.")
        return np.array(names, dtype=object)
