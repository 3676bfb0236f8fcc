import copy
import sys

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn import metrics
from sklearn.exceptions import NotFittedError
from sklearn.svm import SVC

from eukern import KernelClassifier, KernelRegressor, kernels, report


@pytest.fixture
def ax():
    return Figure().subplots()


def texts(items):
    return [item.get_text() for item in items]


def test_a_new_figure_is_made_unless_axes_are_given(regressor, ax):
    pyplot.switch_backend("agg")
    assert report.plot_convergence(regressor, ax=ax) is ax
    assert not pyplot.get_fignums()
    made = report.plot_convergence(regressor)
    assert made.figure is pyplot.gcf()
    assert_array_equal(made.lines[0].get_ydata(), regressor.history_)
    pyplot.close(made.figure)


def test_order_weights(regressor, ax):
    report.plot_order_weights(regressor, ax=ax)
    orders = list(map(int, texts(ax.get_xticklabels())))
    heights = [bar.get_height() for bar in ax.patches]
    assert_allclose(heights, regressor.order_weights_[orders])
    assert sum(heights) > 0.99


def test_importances_are_ranked(regressor, ax):
    report.plot_importances(regressor, ax=ax)
    assert texts(ax.get_yticklabels()) == ["dose", "site", "noise"]
    assert_allclose(
        [bar.get_width() for bar in ax.patches], regressor.feature_importances_[[0, 2, 1]]
    )


def test_kernel_weights_are_shares_of_variance_whatever_the_scale(rng, ax):
    X = rng.normal(size=(60, 2))
    parts = [
        kernels.OnColumns(kernels.Linear(), [0]),
        1e4 * kernels.OnColumns(kernels.Linear(), [1]),
    ]
    model = KernelRegressor(parts, criterion="evidence").fit(X, X[:, 1] + 0.1 * rng.normal(size=60))
    report.plot_kernel_weights(model, ax=ax)
    assert texts(ax.get_yticklabels())[0].startswith("10000")
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(1)


def test_a_stock_kernel_lies_on_its_own_curve(rng):
    bits, numbers = rng.random((40, 30)) < 0.3, rng.normal(size=(40, 3))
    numbers = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    strings = ["".join(rng.choice(list("abc"), 20)) for _ in range(40)]
    for kernel, X, curve in [
        (kernels.Tanimoto(), bits, lambda x: x),
        (kernels.Spectrum(3), strings, lambda x: x),
        (kernels.Gaussian(sigma=1.5**0.5), numbers, lambda x: np.exp(-(x**2))),
    ]:
        model = KernelRegressor(kernel, C=1).fit(X, rng.normal(size=40))
        ax = report.plot_kernel_shape(model, ax=Figure().subplots())
        x, y = np.asarray(ax.collections[0].get_offsets()).T
        assert len(x) == 40 * 39 / 2
        assert_allclose(y, curve(x), atol=1e-9)
        assert_allclose(ax.lines[1].get_ydata(), curve(ax.lines[1].get_xdata()))


def test_predictions(regressor, table, ax):
    X, y = (part[80:] for part in table)
    report.plot_predictions(regressor, X, y, target="yield", ax=ax)
    points = sorted(ax.collections[0].get_offsets().tolist())
    assert_allclose(points, sorted(zip(y, regressor.predict(X), strict=True)))
    assert ax.get_xlabel() == "Observed yield"


def test_calibration_of_error_bars(regressor, table, ax):
    X, y = (part[80:] for part in table)
    levels, covered = report.plot_calibration(regressor, X, y, ax=ax).lines[0].get_data()
    intervals = [norm.interval(level, *regressor.predict(X, return_std=True)) for level in levels]
    assert_allclose(covered, [np.mean((low <= y) & (y <= high)) for low, high in intervals])


def test_calibration_of_probabilities_joins_small_groups(classifier, ax):
    model, stated = copy.copy(classifier), np.repeat([0.1, 0.8, 1.0], [20, 10, 10])
    model.metadata_ = {
        "held_out": {
            "method": "Held out by 5 folds.",
            "observed": ["high"] * 15 + ["low"] * 20 + ["high"] * 5,
            "predicted": ["high"] * 20 + ["low"] * 20,
            "probabilities": np.column_stack([1 - stated, stated]).tolist(),
        }
    }
    report.plot_calibration(model, ax=ax)
    assert_allclose(ax.lines[0].get_xydata(), [[0.1, 0.25], [0.9, 0.75]])


def test_roc(classifier, table, labels, ax):
    X, y = table[0][80:], labels[80:]
    area = metrics.auc(*report.plot_roc(classifier, X, y, ax=ax).lines[0].get_data())
    assert area == pytest.approx(metrics.roc_auc_score(y, classifier.predict_proba(X)[:, 1]))


def test_confusion_with_a_class_that_the_model_never_saw(classifier, table, labels, ax):
    X, y = table[0][80:], ["odd", *labels[81:]]
    report.plot_confusion(classifier, X, y, ax=ax)
    assert texts(ax.get_yticklabels()) == ["high", "low", "odd"]
    expected = metrics.confusion_matrix(y, classifier.predict(X))
    assert list(map(int, texts(ax.texts))) == expected.ravel().tolist()


def test_many_classes_are_cut_to_the_most_confused(rng, ax):
    y = np.repeat(np.arange(18), 3)
    X = 10.0 * y[:, None] + rng.normal(size=(54, 1))
    model = KernelClassifier(kernels.Gaussian(sigma=5), C=10).fit(X, y)
    report.plot_confusion(model, X, np.where(y == 17, 16, y), ax=ax)
    names = texts(ax.get_yticklabels())
    assert len(names) == 15
    assert names[-2:] == ["16", "17"]


def test_mistakes_are_named(regressor, classifier, table, labels, ax):
    X, y = table
    fixed = KernelRegressor(kernels.Gaussian(), C=1).fit(X[["dose"]], y)
    for call, cause in [
        (lambda: report.plot_roc(regressor, X, y), "is for classifiers"),
        (lambda: report.plot_predictions(classifier, X, labels), "is for regressors"),
        (lambda: report.plot_predictions(regressor), "no held-out predictions"),
        (lambda: report.plot_predictions(regressor, X), "both X and y"),
        (lambda: report.plot_predictions(regressor, X[:0], y[:0]), "no rows"),
        (lambda: report.plot_predictions(regressor, X, y[:5]), r"shape \(5,\)"),
        (lambda: report.plot_predictions(regressor, X, y.where(y > 0)), "missing values"),
        (lambda: report.plot_predictions(regressor, X, labels), "predicts numbers"),
        (lambda: report.plot_predictions(regressor, X, y, target=1), "no target 1"),
        (lambda: report.plot_roc(classifier, X, y > 0), "the model's classes are 'high', 'low'"),
        (lambda: report.plot_roc(classifier, X, ["low"] * 120), "at least two classes"),
        (lambda: report.plot_order_weights(fixed), "not split by interaction order"),
        (lambda: report.plot_kernel_weights(fixed), "one fixed kernel"),
        (lambda: report.plot_convergence(fixed), "not learned"),
        (lambda: report.plot_importances(fixed), "no importances"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    with pytest.raises(NotFittedError):
        report.plot_importances(KernelRegressor())
    with pytest.raises(TypeError, match="not SVC"):
        report.plot_roc(SVC())


def test_without_matplotlib(regressor, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        report.plot_convergence(regressor)
    with pytest.raises(ImportError, match="plot extra"):
        report.write_report(regressor, tmp_path / "report.html")
    assert not list(tmp_path.iterdir())
