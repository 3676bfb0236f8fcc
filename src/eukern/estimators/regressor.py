"""The regressor."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from eukern.data.targets import checked_targets, checked_weights
from eukern.estimators.base import KernelEstimator
from eukern.estimators.distributed import training_rows
from eukern.estimators.intake import training_table
from eukern.estimators.lazy import by_partition, scoring_partitions
from eukern.estimators.online import has_fixed_kernel
from eukern.runtime.arrays import Array


class KernelRegressor(RegressorMixin, KernelEstimator):
    """Minimises ||f||^2 / 2 + C sum_i w_i loss(f(x_i) + b, y_i), and learns the kernel and C.

    Parameters
    ----------
    kernel : "auto", "precomputed", kernel, function, list or family
        "auto" learns a kernel that suits the types of the columns. A list is learned as a
        mixture. One kernel, or a function f(X, Y) that gives a matrix, is used as it is.
    criterion : {"auto", "loo", "evidence", "alignment", "margin"}
        What learning optimises. "auto" is the leave-one-out error, or the evidence if many rows
        are replicates.
    loss : {"auto", "squared", "epsilon_insensitive", "absolute", "pinball", "huber"}
        "auto" is the squared loss, unless `solver` rules that out.
    C : "auto" or float
        The factor on the losses. A learned kernel has a mean diagonal of about 1.
    epsilon : "auto" or float
        The half-width of the insensitive tube, or Huber's threshold, in the target's units.
        "auto" is 0.1 and 0.5 standard deviations of the target, or of the least varying one.
    quantile : float
        The quantile that the pinball loss predicts.
    solver : str
        "auto" chooses by loss, size and memory among "cholesky", "dual", "cg", "decomposition"
        and "nystrom". There are also "sgd" and "pegasos".
    fit_intercept : bool
        Whether there is an unpenalised b.
    column_types : str, Fingerprint or dict, optional
        One type for all columns, or types for some by name or position: "bit", "category",
        "ordered" or a list of levels, "count", "dosage", "number", "date", "text", "smiles" or a
        `Fingerprint`, and "ignore". The others are inferred.
    weight_norm : float
        For `criterion="margin"`: the weights have this norm at most 1. 1 is the simplex.
    tol : float, optional
        The relative duality gap to reach. Each solver has its own default.
    max_iter : int, optional
        The most steps that the solver, or the margin programme, may take.
    n_jobs : int, optional
        The number of threads. By default, all usable cores.
    max_memory : int or str, optional
        Working memory, such as "2GB". By default, half of what is available.
    random_state : int, generator or None
        Seeds the blocks and folds.
    verbose : bool
        Whether to show progress bars.
    """

    def __init__(
        self,
        kernel: Any = "auto",
        *,
        criterion: str = "auto",
        loss: str = "auto",
        C: float | str = "auto",
        epsilon: float | str = "auto",
        quantile: float = 0.5,
        solver: str = "auto",
        fit_intercept: bool = True,
        column_types: Any = None,
        weight_norm: float = 1.0,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        max_memory: float | str | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.criterion = criterion
        self.loss = loss
        self.C = C
        self.epsilon = epsilon
        self.quantile = quantile
        self.solver = solver
        self.fit_intercept = fit_intercept
        self.column_types = column_types
        self.weight_norm = weight_norm
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.max_memory = max_memory
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the kernel and fit.

        Parameters
        ----------
        X
            An array, a sparse matrix, a data frame, a list of strings or a Dask collection.
        y
            A number for each row, or a column for each target. Targets share one kernel.
        sample_weight
            A weight of n acts exactly like n copies of the row.
        groups
            Rows of one group are held out together when the kernel, C and error bars are chosen.
        """
        table = training_rows(X)
        y, weights = checked_targets(y, len(table)), checked_weights(sample_weight, len(table))
        model = self._train(table, y.reshape(len(y), -1), weights, groups)
        return self._keep(model if y.ndim == 1 else replace(model, flat=False))

    @available_if(has_fixed_kernel)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One pass of kernel SGD, or of `solver="pegasos"`, over more rows. Needs a fixed kernel.

        It continues from any earlier fit. Without one, C="auto" is 1. epsilon="auto" is 0.1.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        """
        table = training_table(X)
        y, weights = checked_targets(y, len(table)), checked_weights(sample_weight, len(table))
        columns = y.reshape(len(y), -1)
        if self.__sklearn_is_fitted__() and columns.shape[1] != len(self._fitted.intercept):
            raise ValueError(
                f"y has {columns.shape[1]} targets, but the model has "
                f"{len(self._fitted.intercept)}."
            )
        return self._keep(replace(self._continue(table, columns, weights), flat=y.ndim == 1))

    @by_partition
    def predict(self, X: Any, return_std: bool = False, *, include_noise: bool = True) -> Any:
        """The predictions, shaped like y.

        Parameters
        ----------
        X
            Rows like those given to `fit`. Columns with names are matched by name.
        return_std
            Also return the standard deviation of a new observation about each prediction.
        include_noise
            If False, that standard deviation leaves out the noise of the observation.
        """
        model = self._fitted
        with self._working():
            rows = self._rows(X)
            mean = self._like_y(model.decisions(rows))
            if not return_std:
                return mean
            return mean, self._like_y(model.posterior.std(rows, include_noise))

    score = scoring_partitions(RegressorMixin.score, r2_score)

    def _like_y(self, columns: Array) -> Any:
        return columns[..., 0][()] if self._fitted.flat else columns

    @property
    def noise_variance_(self) -> float | Array:
        """The variance of an observation about the true function, for each target."""
        with self._working():
            posterior = self._fitted.posterior
        return self._like_y(posterior.noise * posterior.scale)

    @property
    def variance_components_(self) -> dict[str, float | Array]:
        """The target's variance split into "noise" and each interaction order, or each kernel."""
        record = self._fitted.record
        shares = dict(zip(record.labels, record.shares, strict=False))
        if record.orders is not None:
            varying = record.orders[1:] / (record.orders[1:].sum() or 1.0)
            shares = {f"order {at + 1}": varying[at] for at in np.flatnonzero(varying > 1e-6)}
        noise = self.noise_variance_
        y, weights = self._fitted.examples.y, self._fitted.examples.weights
        deviations = y - np.average(y, axis=0, weights=weights)
        variance = np.average(deviations**2, axis=0, weights=weights)
        signal = np.maximum(self._like_y(variance) - noise, 0)
        return {**{name: share * signal for name, share in shares.items()}, "noise": noise}
