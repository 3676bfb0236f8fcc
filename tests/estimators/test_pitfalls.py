"""Inputs that are known to break kernel libraries."""

import gc
import tracemalloc
import warnings

import numpy as np
import pytest
from samples import classes_of, fingerprints, mixed_table, rmse
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from eukern import KernelClassifier, KernelRegressor, kernels

pytestmark = pytest.mark.filterwarnings("ignore:Only .* distinct rows")


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32, np.float64])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csc_matrix])
def test_dtype_and_layout_change_nothing(dtype, layout):
    X, y = fingerprints(60)
    X = np.hstack([X, np.ones((60, 300), np.uint8)])  # overlaps that a byte cannot hold
    other = layout(X.astype(dtype))
    expected = KernelRegressor().fit(X, y).predict(X)
    np.testing.assert_allclose(KernelRegressor().fit(other, y).predict(other), expected, atol=1e-9)


def test_empty_and_full_rows(task):
    estimator, X, y, output = task
    X[0], X[1] = 0, 1
    model = estimator().fit(X, y)
    gram = model.kernel_(X)
    assert np.isfinite(output(model, X)).all()
    assert np.linalg.eigvalsh(gram)[0] > -1e-9
    np.testing.assert_allclose(model.kernel_.diag(X), gram.diagonal())


def test_a_layer_that_training_never_saw():
    X, y = fingerprints(700)
    odd = X.sum(axis=1) % 2 == 1
    assert KernelRegressor().fit(X[~odd], y[~odd]).score(X[odd], y[odd]) > 0.7


def test_a_row_alone_or_in_a_batch(task):
    estimator, X, y, output = task
    model = estimator().fit(X, y)
    alone = np.concatenate([output(model, X[at : at + 1]) for at in range(9, -1, -1)])
    np.testing.assert_allclose(alone[::-1], output(model, X)[:10], atol=1e-10)


def test_counts_given_to_a_kernel_on_bits():
    with pytest.raises(ValueError, match="MinMax"):
        KernelRegressor(kernels.Tanimoto()).fit([[1, 2], [2, 1]], [0.0, 1.0])


@pytest.mark.parametrize("table", [False, True])
def test_weights_are_repeats_in_any_order(task, rng, table):
    estimator, X, y, output = task
    X = mixed_table(100)[0].to_numpy() if table else X
    weights = np.append(np.zeros(30, int), rng.integers(1, 4, 70))
    repeats = rng.permutation(np.repeat(np.arange(100), weights))
    weighted, repeated = estimator().fit(X, y, weights), estimator().fit(X[repeats], y[repeats])
    np.testing.assert_array_equal(output(weighted, X), output(repeated, X))


@pytest.mark.parametrize("count", [2, 3])
def test_a_class_with_no_weight_keeps_its_column(count):
    X, y = fingerprints(90)
    labels = classes_of(y, count)
    model = KernelClassifier().fit(X, labels, sample_weight=labels != 1)
    probabilities = model.predict_proba(X)
    assert list(model.classes_) == list(range(count)) and probabilities.shape == (90, count)
    assert probabilities[:, 1].max() < 1e-12
    assert model.score(X[labels != 1], labels[labels != 1]) > 0.9


@pytest.mark.parametrize("criterion", ["auto", "loo", "evidence", "alignment", "margin"])
def test_text_labels_with_every_criterion(criterion):
    X, y = fingerprints(150)
    labels = np.array(["mid", "top", "base"])[classes_of(y, 3)]
    model = KernelClassifier(criterion=criterion).fit(X, labels)
    assert list(model.classes_) == ["base", "mid", "top"]
    assert np.mean(model.classes_[model.predict_proba(X).argmax(axis=1)] == labels) > 0.8
    assert model.kernel_weights_.shape == (len(model.kernel_labels_),)


def test_labels_that_first_appear_as_one_then_zero():
    X, y = fingerprints(80)
    order = np.argsort(-y)
    model = KernelClassifier().fit(X[order], classes_of(y)[order])
    assert model.predict_proba(X[order[:1]])[0, 1] > 0.5 > model.predict_proba(X[order[-1:]])[0, 1]


@pytest.mark.parametrize("labels", [[0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 2], [0, 1, 2, 3, 4, 5]])
@pytest.mark.parametrize("loss", ["auto", "hinge", "squared"])
def test_six_rows(labels, loss):
    X, new = fingerprints(6)[0], fingerprints(40, seed=1)[0]
    model = KernelClassifier(loss=loss).fit(X, labels)
    np.testing.assert_array_equal(model.predict(new), model.predict_proba(new).argmax(axis=1))
    np.testing.assert_allclose(model.predict_proba(new).sum(axis=1), 1)


@pytest.mark.parametrize("loss", ["squared", "epsilon_insensitive", "huber"])
@pytest.mark.parametrize(("scale", "shift"), [(1, 1000), (1e6, 0), (1e-6, 0)])
def test_targets_shift_and_scale(loss, scale, shift):
    X, y = fingerprints(80)
    mean, std = KernelRegressor(loss=loss).fit(X, y).predict(X, return_std=True)
    moved = KernelRegressor(loss=loss).fit(X, scale * y + shift).predict(X, return_std=True)
    np.testing.assert_allclose(
        (moved[0] - shift) / scale, mean, atol=1e-5 if loss == "squared" else 0.02
    )
    np.testing.assert_allclose(moved[1] / scale, std, rtol=1e-4)


@pytest.mark.parametrize("C", [1.0, "auto"])
def test_terrible_conditioning_ends(C):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = KernelClassifier(kernels.Polynomial(degree=2), C=C)
        model.fit([[1, 99999], [2, 99999]], [0, 1])
    warned = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    assert warned or model.duality_gap_ < 1e-3


@pytest.mark.parametrize("listed", [False, True])
def test_an_indefinite_kernel_is_named(task, listed):
    estimator, X, y, _ = task

    def lopsided(A, B):
        return np.tanh(A @ B.T - 2)

    with pytest.raises(ValueError, match=r"lopsided.*not positive semidefinite"):
        estimator([kernels.Tanimoto(), lopsided] if listed else lopsided).fit(X, y)


def test_prediction_evaluates_only_support_vectors(rng):
    X = rng.normal(size=(200, 2))
    pairs = []

    def linear(A, B):
        pairs.append(len(A) * len(B))
        return A @ B.T

    model = KernelClassifier(linear, C=10).fit(X, X[:, 0] > 0)
    pairs.clear()
    model.predict(X[:7])
    assert sum(pairs) == 7 * len(model.support_) < 7 * 50


@pytest.mark.parametrize("kernel", ["auto", kernels.Subsequence(decay=0.5)])
def test_a_list_of_strings(rng, kernel):
    words = ["".join(rng.choice(list("acgt"), 12)) for _ in range(60)]
    texts = [word[:4] + "éèé" * (at % 2) + word[4:] for at, word in enumerate(words)]
    y = np.arange(60) % 2
    assert KernelClassifier(kernel).fit(texts[:40], y[:40]).score(texts[40:], y[40:]) > 0.9
    assert KernelRegressor(kernel).fit(texts[:40], y[:40]).score(texts[40:], y[40:]) > 0.5


def test_a_kernel_for_each_set_of_columns():
    frame, y = mixed_table(200)
    parts = [kernels.OnColumns(kernels.Gaussian(), [name]) for name in ("dose", "idle")]
    parts.append(kernels.OnColumns(kernels.Subsequence(), ["solvent"]))
    model = KernelRegressor(parts).fit(frame[:150], y[:150])
    assert rmse(model.predict(frame[150:][frame.columns[::-1]]), y[150:]) < 0.15
    assert model.kernel_weights_.argmin() == 1


def test_fifty_fits_keep_no_memory():
    held = []
    tracemalloc.start()
    for seed in range(50):
        X, y = fingerprints(40, seed)
        KernelRegressor(kernels.Tanimoto()).fit(X, y).predict(X, return_std=True)
        if seed in (9, 49):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 200_000
