import pickle

import numpy as np
import pytest
from samples import classes_of, fingerprints
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from eukern import KernelClassifier, KernelRegressor, kernels

pytestmark = pytest.mark.filterwarnings("ignore:Only .* distinct rows")


@parametrize_with_checks([KernelRegressor(), KernelClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_pipeline_in_a_grid_search(task):
    estimator, X, y, _ = task
    pipeline = make_pipeline(Binarizer(), estimator(kernel=kernels.Gaussian()))
    name = f"{estimator.__name__.lower()}__kernel__sigma"
    search = GridSearchCV(pipeline, {name: [0.05, 5.0]}, cv=3).fit(3 * X, y)
    assert search.best_params_ == {name: 5.0}
    assert search.best_estimator_[-1].kernel_ == kernels.Gaussian(sigma=5.0)


def test_cross_validation_in_worker_processes(task):
    estimator, X, y, _ = task
    apart = cross_val_score(estimator(), X, y, cv=2, n_jobs=2)
    np.testing.assert_allclose(apart, cross_val_score(estimator(), X, y, cv=2))


def test_pickle_and_clone(task):
    estimator, X, y, output = task
    model = estimator().fit(X, y)
    expected = output(model, X)
    np.testing.assert_array_equal(output(pickle.loads(pickle.dumps(model)), X), expected)
    np.testing.assert_array_equal(output(clone(model).fit(X, y), X), expected)


def test_pickles_hold_no_factorisation():
    X, y = fingerprints(300)
    model = KernelRegressor().fit(X, y)
    size = len(pickle.dumps(model))
    model.predict(X, return_std=True)
    assert len(pickle.dumps(model)) < size + 1000


def test_fixed_kernels_agree_with_scikit_learn(rng):
    X, y = fingerprints(120)
    new, weights = fingerprints(30, seed=1)[0], rng.uniform(0.5, 2, 120)
    kernel, options = kernels.Gaussian(sigma=4), {"gamma": 1 / 32, "C": 3, "tol": 1e-7}
    ours = KernelClassifier(kernel, C=3, tol=1e-9).fit(X, classes_of(y), weights)
    theirs = SVC(**options).fit(X, classes_of(y), weights)
    np.testing.assert_allclose(
        ours.decision_function(new), theirs.decision_function(new), atol=1e-3
    )
    np.testing.assert_array_equal(ours.support_, np.sort(theirs.support_))

    ours = KernelRegressor(kernel, loss="epsilon_insensitive", epsilon=0.2, C=3, tol=1e-9)
    theirs = SVR(epsilon=0.2, **options).fit(X, y, weights)
    np.testing.assert_allclose(ours.fit(X, y, weights).predict(new), theirs.predict(new), atol=1e-3)

    ours = KernelRegressor(kernel, C=3, fit_intercept=False).fit(X, y, weights)
    theirs = KernelRidge(alpha=1 / 3, kernel="rbf", gamma=1 / 32).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict(new), theirs.predict(new), atol=1e-6)


def test_pairs_of_classes_agree_with_libsvm():
    X, y = fingerprints(150)
    ours = KernelClassifier(kernels.Gaussian(sigma=4), C=3, tol=1e-9).fit(X, classes_of(y, 4))
    theirs = SVC(gamma=1 / 32, C=3, tol=1e-7, decision_function_shape="ovo").fit(
        X, classes_of(y, 4)
    )
    np.testing.assert_allclose(
        ours.function_(X) + ours.intercept_, -theirs.decision_function(X), atol=1e-3
    )


def test_precomputed_matches_the_kernel_itself(task):
    estimator, X, y, output = task
    X, y = np.vstack([X, X[:5]]), np.append(y, y[:5])
    kernel, new = kernels.Tanimoto(), fingerprints(10, seed=1)[0]
    weights = np.arange(len(y)) % 4
    options = {"C": 2, "loss": "squared"}
    direct = estimator(kernel, **options).fit(X, y, weights)
    given = estimator("precomputed", **options).fit(kernel(X), y, weights)
    np.testing.assert_allclose(given.function_(kernel(new, X)), direct.function_(new), atol=1e-7)
    assert output(given, kernel(new, X)).shape == output(direct, new).shape
    assert cross_val_score(estimator("precomputed"), kernel(X), y, cv=3).mean() > 0.2
