"""The cases in which the plain recipe breaks."""

import numpy as np
import pandas as pd
import pytest
from samples import fingerprints, mixed_table, rmse

from eukern import ApproximationWarning, KernelRegressor, kernels


@pytest.mark.parametrize("copies", [2, 5])
def test_repeated_rows_do_not_hide_the_noise(rng, copies):
    X, y = fingerprints(550)
    y += 2.5 * rng.normal(size=550)
    model = KernelRegressor().fit(np.tile(X[:250], (copies, 1)), np.tile(y[:250], copies))
    mean, std = model.predict(X[250:], return_std=True)
    assert 0.8 < std.mean() / rmse(mean, y[250:]) < 1.25


def test_equal_rows_with_nearly_equal_targets_leave_together(rng):
    X, y = fingerprints(550)
    y += 2.5 * rng.normal(size=550)
    twice = np.tile(y[:250], 2) + 0.01 * rng.normal(size=500)
    mean, std = KernelRegressor().fit(np.tile(X[:250], (2, 1)), twice).predict(X[250:], True)
    assert 0.75 < std.mean() / rmse(mean, y[250:]) < 1.33


def test_replicates_show_the_noise(rng):
    X = rng.integers(2, size=(600, 3))
    signal = 3.0 * (X.sum(axis=1) % 2)
    model = KernelRegressor().fit(X, signal + rng.normal(size=600))
    mean, std = model.predict(X, return_std=True)
    assert rmse(mean, signal) < 0.25
    assert 0.85 < std.mean() < 1.15


def test_dense_wide_bits_use_the_hamming_distance(rng):
    X = rng.random((300, 4000)) < rng.uniform(0.2, 0.8, (300, 1))
    model = KernelRegressor().fit(X, X.mean(axis=1))
    assert all(label.startswith("Hamming") for label in model.kernel_labels_)
    assert model.score(X, X.mean(axis=1)) > 0.99
    assert not KernelRegressor().fit(*fingerprints(60)).kernel_labels_[0].startswith("Hamming")


def test_the_hamming_family_ignores_the_width():
    X, y = fingerprints(100)
    wide = np.hstack([X, np.zeros((100, 5000), np.uint8)])
    narrow, padded = (KernelRegressor(kernels.HammingFamily()).fit(Z, y) for Z in (X, wide))
    np.testing.assert_allclose(padded.predict(wide), narrow.predict(X), atol=1e-8)


def test_categories_count_beside_numbers():
    frame, y = mixed_table(400)
    assert rmse(KernelRegressor().fit(frame[:300], y[:300]).predict(frame[300:]), y[300:]) < 0.13


def test_being_missing_is_information(rng):
    X = rng.normal(size=(400, 3))
    missing = rng.random(400) < 0.3
    y = np.where(missing, 4.0, X[:, 0]) + 0.1 * rng.normal(size=400)
    X[missing, 0] = np.nan
    assert KernelRegressor().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.98


def test_a_number_that_was_never_missing_is_its_median(rng):
    X = rng.normal(size=(101, 2))
    model = KernelRegressor().fit(X, X[:, 0] + X[:, 1])
    assert model.predict([[np.nan, 1.0]]) == model.predict([[np.median(X[:, 0]), 1.0]])


def test_a_trend_goes_on_beyond_the_range(rng):
    X = rng.uniform(0, 1, (200, 3))
    slopes, far = np.array([3.0, -2, 1]), rng.uniform(1, 2, (50, 3))
    model = KernelRegressor().fit(X, X @ slopes + 0.05 * rng.normal(size=200))
    assert rmse(model.predict(far), far @ slopes) < 0.3


@pytest.mark.parametrize("criterion", ["loo", "evidence"])
def test_a_noise_free_target(criterion):
    X = fingerprints(300)[0]
    y = X[:, :6] @ np.arange(6.0)
    mean, std = KernelRegressor(criterion=criterion).fit(X[:250], y[:250]).predict(X[250:], True)
    assert rmse(mean, y[250:]) < 0.1 * y.std()
    assert np.all((std > 0) & (std < 0.3 * y.std()))


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_a_constant_target(loss):
    X = fingerprints(50)[0]
    mean, std = KernelRegressor(loss=loss).fit(X, np.full(50, 7.5)).predict(X, return_std=True)
    np.testing.assert_allclose(mean, 7.5)
    np.testing.assert_allclose(std, 0, atol=1e-12)


def test_constant_columns_alone_predict_the_mean(rng):
    y, frame = rng.normal(size=40), pd.DataFrame({"a": np.ones(40), "b": "same"})
    mean, std = KernelRegressor().fit(frame, y).predict(frame, return_std=True)
    np.testing.assert_allclose(mean, y.mean())
    np.testing.assert_allclose(std, y.std(), rtol=0.1)


def test_few_rows_draw_a_warning():
    with pytest.warns(UserWarning, match="Only 29 distinct rows"):
        KernelRegressor().fit(*fingerprints(29))


def test_exact_solvers_come_before_an_approximation():
    X, y = fingerprints(2200)
    stored = KernelRegressor(kernels.Tanimoto(), C=10).fit(X, y)
    tight = KernelRegressor(kernels.Tanimoto(), C=10, max_memory="25MB").fit(X, y)
    assert (stored.solver_, tight.solver_) == ("cholesky", "cg")
    assert rmse(tight.predict(X), stored.predict(X)) < 0.02
    with pytest.warns(ApproximationWarning):
        rough = KernelRegressor(kernels.Tanimoto(), C=10, max_memory="25MB", solver="nystrom")
        assert rough.fit(X, y).solver_ == "nystrom"
