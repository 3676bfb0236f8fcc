"""The classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if

from eukern.data.table import some
from eukern.data.targets import checked_labels, checked_weights
from eukern.estimators.base import KernelEstimator
from eukern.estimators.distributed import training_rows
from eukern.estimators.intake import training_table
from eukern.estimators.lazy import by_partition, scoring_partitions
from eukern.estimators.online import has_fixed_kernel
from eukern.kernels.arguments import is_number
from eukern.learning.calibration import couple
from eukern.runtime.arrays import Array, spans

_TILE_VALUES = 1 << 22


class KernelClassifier(ClassifierMixin, KernelEstimator):
    """Minimises ||f||^2 / 2 + C sum_i w_i loss(f(x_i) + b, y_i) for each pair of classes.

    It learns one kernel and one C for all pairs, and calibrates probabilities on held-out rows.
    The parameters that are not listed here are as in `KernelRegressor`.

    Parameters
    ----------
    criterion : {"auto", "evidence", "loo", "alignment", "margin"}
        What learning optimises. "auto" is the Laplace evidence of the logistic loss.
    loss : {"auto", "logistic", "hinge", "squared"}
        "auto" is the logistic loss, unless validation clearly favours the hinge. It is the hinge,
        as in an SVM, if `C` is given, for the margin programme, and on large data.
    solver : str
        "auto" chooses by loss, size and memory among "newton", "dual", "cg", "decomposition" and
        "nystrom". There are also "cholesky", "sgd" and "pegasos".
    class_weight : None, "balanced" or dict
        Multiplies the weight of each class's rows. Probabilities are then those of a population
        that is weighted so.
    """

    def __init__(
        self,
        kernel: Any = "auto",
        *,
        criterion: str = "auto",
        loss: str = "auto",
        C: float | str = "auto",
        solver: str = "auto",
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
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
        self.solver = solver
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.column_types = column_types
        self.weight_norm = weight_norm
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.max_memory = max_memory
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the kernel and fit.

        Parameters
        ----------
        X
            An array, a sparse matrix, a data frame, a list of strings or a Dask collection.
        y
            A label for each row.
        sample_weight
            A weight of n acts exactly like n copies of the row.
        groups
            Rows of one group are held out together when C, the loss and the calibration are chosen.
        """
        table = training_rows(X)
        y = checked_labels(y, len(table))
        classes = _classes_of(y)
        labels = np.searchsorted(classes, y)
        weights = self._weighted(checked_weights(sample_weight, len(table)), labels, classes)
        return self._keep(self._train(table, labels, weights, groups, classes))

    @available_if(has_fixed_kernel)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One pass of kernel SGD, or of `solver="pegasos"`, over more rows. Needs a fixed kernel.

        It continues from any earlier fit. Without one, C="auto" is 1, loss="auto" is logistic, and
        probabilities are not calibrated on held-out rows.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes
            All the labels that will ever occur. Needed at the first call.
        """
        fitted = self.__sklearn_is_fitted__()
        if classes is None and not fitted:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        known = (
            self.classes_ if classes is None else _classes_of(checked_labels(classes, len(classes)))
        )
        if fitted and not np.array_equal(known, self.classes_):
            raise ValueError(f"classes differs from the earlier {some(self.classes_.tolist())}.")
        if isinstance(self.class_weight, str):
            raise ValueError("partial_fit cannot balance classes; give class_weight as a dict.")
        table = training_table(X)
        y = checked_labels(y, len(table))
        if unknown := sorted(set(y.tolist()) - set(known.tolist())):
            raise ValueError(f"y has labels that are not among the classes: {some(unknown)}.")
        labels = np.searchsorted(known, y)
        weights = self._weighted(checked_weights(sample_weight, len(table)), labels, known)
        return self._keep(self._continue(table, labels, weights, known))

    def _weighted(self, weights: Array, labels: Array, classes: Array) -> Array:
        given = self.class_weight
        if given is None:
            return weights
        if isinstance(given, str) and given == "balanced":
            totals = np.bincount(labels, weights)
            return (
                weights
                * (totals.sum() / np.count_nonzero(totals))
                / np.where(totals, totals, 1)[labels]
            )
        if not isinstance(given, Mapping) or not all(
            is_number(w) and 0 <= w < np.inf for w in given.values()
        ):
            raise ValueError(
                'class_weight must be None, "balanced", or a dict from labels to weights that are '
                f"at least 0, not {given!r}."
            )
        known = classes.tolist()
        unknown = [label for label in given if label not in known]
        # A fold may lack a class, so only a dict that also misses some is wrong.
        if unknown and set(known) - set(given):
            raise ValueError(
                f"class_weight names {some(unknown)}, but the classes are {some(known)}."
            )
        weights = weights * np.array([given.get(label, 1.0) for label in known])[labels]
        if not weights.any():
            raise ValueError("class_weight leaves every row with zero weight.")
        return weights

    @property
    def classes_(self) -> Array:
        """The sorted labels."""
        return np.asarray(self._fitted.classes)

    @by_partition
    def decision_function(self, X: Any) -> Array:
        """For two classes f(x) + b, positive for the second. For more, the log probabilities.

        Parameters
        ----------
        X
            Rows like those given to `fit`. Columns with names are matched by name.
        """
        model, count = self._fitted, len(self.classes_)
        with self._working():
            rows = self._rows(X)
            if count == 2:
                return model.decisions(rows)[:, 0]
            out = np.empty((len(rows), count))
            for span in spans(len(rows), _TILE_VALUES // count**2):
                out[span] = couple(model.slope * model.decisions(rows[span]), count)
            return out

    @by_partition
    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`. The largest is that of `predict`'s class.

        Parameters
        ----------
        X
            Rows like those given to `fit`.
        """
        decisions = self.decision_function(X)
        if decisions.ndim == 1:
            return expit(np.outer(self._fitted.slope * decisions, [-1, 1]))
        return np.exp(decisions)

    @by_partition
    def predict(self, X: Any) -> Array:
        """The likeliest class of each row.

        Parameters
        ----------
        X
            Rows like those given to `fit`.
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    score = scoring_partitions(ClassifierMixin.score, accuracy_score)


def _classes_of(labels: Array) -> Array:
    classes = np.unique(labels)
    if len(classes) < 2:
        raise ValueError(f"There is only one class, {some(classes.tolist())}; two are needed.")
    return classes
