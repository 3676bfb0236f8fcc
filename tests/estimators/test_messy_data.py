import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import r2_score

from eukern import KernelRegressor, kernels

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def line(rng):
    X = rng.normal(size=(60, 2))
    return X, X[:, 0] + 0.1 * rng.normal(size=60)


def test_labels_that_are_not_strings_are_matched_too(line):
    X, y = pd.DataFrame(line[0], columns=["dose", 450]), line[1]
    model = KernelRegressor().fit(X, y)
    np.testing.assert_allclose(model.predict(X[[450, "dose"]]), model.predict(X))


def test_a_column_that_was_empty_may_hold_anything_later(line):
    X, y = pd.DataFrame(line[0], columns=["a", "b"]), line[1]
    model = KernelRegressor().fit(X.assign(note=None), y)
    np.testing.assert_allclose(model.predict(X.assign(note="redone")), model.predict(X))


def test_columns_of_zeros_predict_the_mean(line):
    X, y = line
    np.testing.assert_allclose(KernelRegressor().fit(0 * X, y).predict(X), y.mean())


def test_sparse_reals_may_use_new_columns_at_prediction(rng):
    X = sparse.random_array((60, 2000), density=0.005, rng=rng, format="csr")
    model = KernelRegressor().fit(X[:40], rng.normal(size=40))
    assert np.isfinite(model.predict(X[40:])).all()


def test_a_wild_number_has_a_finite_error_bar_and_a_flag(line):
    model, wild = KernelRegressor().fit(*line), [[1e308, 0]]
    assert np.isfinite(model.predict(wild, return_std=True)).all()
    assert model.out_of_domain(wild).all()


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_the_unit_of_wide_numbers_does_not_matter(rng, size):
    y = rng.normal(size=40)
    X = y[:, None] + rng.normal(size=(40, 200))
    plain, scaled = KernelRegressor().fit(X, y), KernelRegressor().fit(size * X, y)
    np.testing.assert_allclose(scaled.predict(size * X), plain.predict(X), atol=1e-4)
    np.testing.assert_allclose(scaled.feature_importances_, plain.feature_importances_, atol=1e-4)


def test_the_tube_of_a_large_target_does_not_swallow_a_small_one(line):
    X, y = line
    Y = np.c_[y, 30 * y]
    with pytest.warns(UserWarning, match="differ widely in scale"):
        model = KernelRegressor(kernels.Linear(), loss="epsilon_insensitive").fit(X, Y)
    assert r2_score(Y, model.predict(X), multioutput="raw_values").min() > 0.9


def test_variance_components_count_repeated_rows(line):
    X, y = line
    weights = np.where(abs(y) > 1, 10, 1)
    model = KernelRegressor().fit(X, y, sample_weight=weights)
    assert sum(model.variance_components_.values()) == pytest.approx(
        np.repeat(y, weights).var(), rel=1e-3
    )


def test_nan_in_a_precomputed_matrix_is_named_whatever_its_shape():
    with pytest.raises(ValueError, match="contains NaN"):
        KernelRegressor("precomputed").fit([[np.nan], [1]], [1, 2])


def test_infinity_matters_only_in_columns_that_are_read(line):
    X, y = pd.DataFrame(line[0], columns=["a", "b"]), line[1]
    model = KernelRegressor(column_types={"b": "ignore"}).fit(X, y)
    np.testing.assert_allclose(model.predict(X.assign(b=np.inf, ratio=np.inf)), model.predict(X))
    with pytest.raises(ValueError, match="infinity in column 'a'"):
        model.predict(X.assign(a=np.inf)[["b", "a"]])


@pytest.mark.parametrize("loss", ["absolute", "huber", "epsilon_insensitive"])
def test_a_robust_loss_shrugs_off_a_gross_outlier(line, loss):
    X, y = line
    model = KernelRegressor(loss=loss).fit(X[:45], np.append(1e6, y[1:45]))
    assert model.score(X[45:], y[45:]) > 0.7


@pytest.mark.filterwarnings("error")
def test_replicates_that_agree_count_as_evidence():
    X, y = np.repeat([[0], [0], [1], [1]], [68, 11, 46, 25], axis=0), [0] * 68 + [1] * 11
    y = np.array(y + [0] * 46 + [1] * 25)
    mean, std = KernelRegressor().fit(X, y).predict([[0], [1]], return_std=True)
    np.testing.assert_allclose(mean, [11 / 79, 25 / 71], atol=0.03)
    np.testing.assert_allclose(std, 0.42, atol=0.03)
