"""The report's charts, as functions that draw on Matplotlib axes."""

import numbers
from typing import Any

from eukern.data.table import some
from eukern.report import classification, learned, regression, shape
from eukern.report.chart import Axes
from eukern.report.outcomes import Outcomes, outcomes_of
from eukern.report.summary import fitted


def plot_order_weights(model: Any, *, ax: Axes | None = None) -> Axes:
    """Bars of the kernel's share of variance at each interaction order or subsequence length.

    Parameters
    ----------
    model
        A fitted estimator that has `order_weights_`.
    ax
        The axes to draw on and return; those of a new figure by default.
    """
    return learned.order_weights(model).on(ax)


def plot_kernel_weights(model: Any, *, ax: Axes | None = None) -> Axes:
    """Bars of each kernel's share of the variance in the learned mixture.

    Parameters
    ----------
    model
        A fitted estimator that learned its kernel.
    ax
        The axes to draw on and return; those of a new figure by default.
    """
    return learned.kernel_weights(model).on(ax)


def plot_kernel_shape(model: Any, *, ax: Axes | None = None) -> Axes:
    """k(x, y) / sqrt(k(x, x) k(y, y)) on pairs of training rows, beside a stock kernel.

    That is Tanimoto for bits, the 3-gram spectrum for strings, and a Gaussian for the rest.

    Parameters
    ----------
    model
        A fitted estimator whose kernel is not precomputed.
    ax
        The axes to draw on and return; those of a new figure by default.
    """
    return shape.kernel_shape(model).on(ax)


def plot_importances(model: Any, *, ax: Axes | None = None) -> Axes:
    """Bars of the largest `feature_importances_`.

    Parameters
    ----------
    model
        A fitted estimator of several columns.
    ax
        The axes to draw on and return; those of a new figure by default.
    """
    return learned.importances(model).on(ax)


def plot_convergence(model: Any, *, ax: Axes | None = None) -> Axes:
    """The criterion at each step of learning the kernel.

    Parameters
    ----------
    model
        A fitted estimator that learned its kernel.
    ax
        The axes to draw on and return; those of a new figure by default.
    """
    return learned.convergence(model).on(ax)


def plot_predictions(
    model: Any, X: Any = None, y: Any = None, *, target: int | str = 0, ax: Axes | None = None
) -> Axes:
    """Predicted against observed values.

    Parameters
    ----------
    model
        A fitted regressor.
    X, y
        Rows and their true targets. By default, the held-out predictions that the model carries.
    target
        Which of several targets, by position or name.
    ax
        The axes to draw on and return; those of a new figure by default.
    """
    if fitted(model).classes is not None:
        raise ValueError("plot_predictions is for regressors. For classes, use plot_confusion.")
    outcomes = outcomes_of(model, X, y)
    return regression.predictions(outcomes, _position(outcomes, target)).on(ax)


def plot_calibration(
    model: Any, X: Any = None, y: Any = None, *, target: int | str = 0, ax: Axes | None = None
) -> Axes:
    """How often things happen, against the probability or the interval that the model states.

    Parameters
    ----------
    model
        A fitted classifier or regressor.
    X, y
        Rows and their true targets. By default, the held-out predictions that the model carries.
    target
        Which of a regressor's several targets, by position or name.
    ax
        The axes to draw on and return; those of a new figure by default.
    """
    outcomes = outcomes_of(model, X, y)
    if outcomes.has_classes:
        return classification.calibration(outcomes).on(ax)
    return regression.calibration(outcomes, _position(outcomes, target)).on(ax)


def plot_roc(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """True against false positive rate, for the second of two classes or for each of several.

    Parameters
    ----------
    model
        A fitted classifier.
    X, y
        Rows and their true classes. By default, the held-out predictions that the model carries.
    ax
        The axes to draw on and return; those of a new figure by default.
    """
    return classification.roc(_classified(model, X, y, "plot_roc")).on(ax)


def plot_confusion(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The number of rows for each observed and predicted class.

    Parameters
    ----------
    model
        A fitted classifier.
    X, y
        Rows and their true classes. By default, the held-out predictions that the model carries.
    ax
        The axes to draw on and return; those of a new figure by default.
    """
    return classification.confusion(_classified(model, X, y, "plot_confusion")).on(ax)


def _classified(model: Any, X: Any, y: Any, plot: str) -> Outcomes:
    if fitted(model).classes is None:
        raise ValueError(f"{plot} is for classifiers. For numbers, use plot_predictions.")
    return outcomes_of(model, X, y)


def _position(outcomes: Outcomes, target: int | str) -> int:
    names = outcomes.names
    if isinstance(target, numbers.Integral) and -len(names) <= int(target) < len(names):
        return int(target)
    if target not in names:
        raise ValueError(f"There is no target {target!r}. The targets are {some(names)}.")
    return names.index(target)
