"""The learners of Kothari and Livni's Theorems 3 and 5, assembled from the general estimators."""

import math
import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from eukern.data.targets import checked_labels, checked_weights
from eukern.estimators.classifier import KernelClassifier
from eukern.estimators.intake import training_table
from eukern.estimators.regressor import KernelRegressor
from eukern.features.embedding import DeterministicPairEmbedding
from eukern.kernels.johnson_family import JohnsonFamily
from eukern.kernels.universal import Conjunction
from eukern.pairs.bits import require_bits
from eukern.runtime.arrays import Array
from eukern.schemes.checks import real

_ERROR_A_COLUMN = 0.125


class _Published(BaseEstimator):
    estimator_: Any

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to the file `path`, which `eukern.load` reads."""
        from eukern.estimators.persistence import save_model  # it imports the estimators

        save_model(self, path)

    def _take_columns(self, fitted: Any) -> None:
        self.n_features_in_ = fitted.n_features_in_
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(fitted, "feature_names_in_"):
            self.feature_names_in_ = fitted.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _Embedded(_Published):
    def __init__(
        self,
        embedding: Any = None,
        *,
        link_layers: bool = False,
        loss: str = "auto",
        C: float | str = "auto",
        fit_intercept: bool = False,
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.embedding = embedding
        self.link_layers = link_layers
        self.loss = loss
        self.C = C
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Embed the rows of X, and solve the margin programme for y with these sample weights."""
        table = training_table(X)
        weights = checked_weights(sample_weight, len(table))
        default = DeterministicPairEmbedding(_ERROR_A_COLUMN * table.width, rescale=True)
        embedding = default if self.embedding is None else clone(self.embedding)
        embedding.fit(table[np.flatnonzero(weights)])
        classify = is_classifier(self)
        estimator = (KernelClassifier if classify else KernelRegressor)(
            JohnsonFamily(link_layers=self.link_layers),
            criterion="margin",
            loss=("hinge" if classify else "absolute") if self.loss == "auto" else self.loss,
            C=self.C,
            fit_intercept=self.fit_intercept,
            column_types="bit",
            tol=self.tol,
            n_jobs=self.n_jobs,
        )
        self.estimator_ = estimator.fit(embedding.transform(table), y, weights)
        self.embedding_, self.duality_gap_ = embedding, estimator.duality_gap_
        self._take_columns(embedding)
        return self

    def predict(self, X: Any) -> Array:
        """The prediction for each row of X."""
        bits = self._embed(X)
        return self.estimator_.predict(bits)

    def _embed(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.embedding_.transform(X)


class EmbeddedRegressor(RegressorMixin, _Embedded):
    """f(Psi_2(x)), with f from the margin programme: the learner for real inputs (Theorem 3).

    With enough rows it competes with every strongly Euclidean kernel. As published it learns each
    layer apart, and few real rows share a layer, so `KernelRegressor` predicts far better.

    Parameters
    ----------
    embedding : RandomPairEmbedding or DeterministicPairEmbedding, optional
        By default the deterministic one, rescaled, with an error of 1/8 for each column.
    link_layers : bool
        True uses the linked `JohnsonFamily`, which goes beyond the paper.
    loss : str
        Any loss of `KernelRegressor`. "auto" is the absolute loss.
    C, fit_intercept, tol, n_jobs
        As in `KernelRegressor`.

    Attributes
    ----------
    embedding_, estimator_
        The fitted embedding, and the model on its bits.
    duality_gap_ : float
        The programme's relative gap.
    """


class EmbeddedClassifier(ClassifierMixin, _Embedded):
    """The sign of f(Psi_2(x)), with f from the margin programme (Theorem 3).

    Its parameters and attributes are those of `EmbeddedRegressor`, except that `loss` is one of
    `KernelClassifier`, and "auto" is the hinge.
    """

    @property
    def classes_(self) -> Array:
        """The sorted labels."""
        return self.estimator_.classes_

    def decision_function(self, X: Any) -> Array:
        """For each row of X, what `KernelClassifier.decision_function` gives on its bits."""
        bits = self._embed(X)
        return self.estimator_.decision_function(bits)


class ConjunctionClassifier(ClassifierMixin, _Published):
    """[f(x) > threshold], where f fits the labels 0 and 1 in the absolute loss (Theorem 5).

    f is a polynomial in the bits, from `kernels.Conjunction`, and the threshold makes the fewest
    training errors. With enough rows, this errs little more than the best conjunction does,
    whatever the labels are.

    Parameters
    ----------
    degree : int, optional
        The degree of f. That of the conjunction is enough, if it is known. By default
        sqrt(n) ln(1 / eps), rounded up: the order that approximates every conjunction.
    eps : float
        The accuracy for the default degree.
    C, tol, n_jobs
        As in `KernelRegressor`.

    Attributes
    ----------
    classes_ : array
        The two labels. The conjunction stands for the second.
    estimator_ : KernelRegressor
        f.
    degree_, threshold_
        What was used.
    """

    def __init__(
        self,
        degree: int | None = None,
        *,
        eps: float = 1 / 3,
        C: float | str = "auto",
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.degree = degree
        self.eps = eps
        self.C = C
        self.tol = tol
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit f and the threshold to the bits X and the classes y, with these sample weights."""
        table, eps = training_table(X), real("eps", self.eps, above=0, below=1)
        classes, labels = np.unique(checked_labels(y, len(table)), return_inverse=True)
        if len(classes) != 2:
            raise ValueError(
                f"Only binary classification is supported; y has {len(classes)} class(es)."
            )
        weights = checked_weights(sample_weight, len(table))
        used = np.flatnonzero(weights)
        heaviest = int(require_bits(table[used], type(self).__name__).weights.max())
        enough = min(math.ceil(math.sqrt(table.width) * math.log(1 / eps)), table.width)
        kernel = Conjunction(enough if self.degree is None else self.degree, layer=heaviest)
        estimator = KernelRegressor(
            kernel, loss="absolute", C=self.C, column_types="bit", tol=self.tol, n_jobs=self.n_jobs
        ).fit(table, labels.astype(float), weights)
        self.threshold_ = _best_threshold(
            estimator.predict(table[used]), labels[used], weights[used]
        )
        self.estimator_, self.classes_, self.degree_ = estimator, classes, kernel.degree
        self._take_columns(estimator)
        return self

    def decision_function(self, X: Any) -> Array:
        """f(x) - threshold_ for each row x of X."""
        check_is_fitted(self)
        return self.estimator_.predict(X) - self.threshold_

    def predict(self, X: Any) -> Array:
        """The class of each row of X."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        assert tags.classifier_tags is not None
        tags.classifier_tags.multi_class = False
        return tags


def _best_threshold(scores: Array, labels: Array, weights: Array) -> float:
    """The threshold with the least weight of errors; among equals, the nearest to 1/2."""
    # Scores that differ only by the solver's tolerance must fall on the same side.
    levels, level_of = np.unique(scores.round(2), return_inverse=True)
    thresholds = np.concatenate([[levels[0] - 1], (levels[1:] + levels[:-1]) / 2, [levels[-1] + 1]])
    changes = np.bincount(level_of, weights * (2 * labels - 1))
    errors = np.concatenate([[0.0], np.cumsum(changes)])
    best = thresholds[errors <= errors.min() + 1e-9 * weights.sum()]
    return float(best[np.abs(best - 0.5).argmin()])
