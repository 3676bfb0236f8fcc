import pickle

import numpy as np
import pytest
from catalogue import EVERY, STRINGS, assert_close, rows_for
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from eukern.kernels import Gaussian


@pytest.mark.parametrize("kernel", EVERY, ids=repr)
def test_every_kernel_works_in_scikit_learn(kernel, rng):
    X, new, y = rows_for(kernel, rng, 12), rows_for(kernel, rng, 4), np.arange(12) % 2
    gram, across, scale = kernel(X), kernel(new, X), kernel.diag(X).mean()
    svm = SVC(kernel=kernel, C=1 / scale).fit(X, y)
    peer = SVC(kernel="precomputed", C=1 / scale).fit(gram, y)
    assert_close(svm.decision_function(new), peer.decision_function(across), 1e-6)

    expected = across @ np.linalg.solve(gram + scale * np.eye(12), y)
    models = [GaussianProcessRegressor(kernel.as_sklearn(), alpha=scale)]
    if kernel not in STRINGS:  # KernelRidge itself takes only numbers
        models.append(KernelRidge(kernel=kernel.as_sklearn(), alpha=scale))
    for model in models:
        assert_close(model.fit(X, y).predict(new), expected, 1e-8)


def test_a_gaussian_process_tunes_the_kernels_around_ours(rng):
    X = rng.normal(size=(30, 2))
    y = 3 * np.sin(X[:, 0]) + rng.normal(size=30) / 3
    ours, theirs = (
        GaussianProcessRegressor(ConstantKernel() * kernel + WhiteKernel()).fit(X, y)
        for kernel in (Gaussian(sigma=2).as_sklearn(), RBF(2, "fixed"))
    )
    ours = pickle.loads(pickle.dumps(ours))
    assert_close(ours.predict(X, return_std=True), theirs.predict(X, return_std=True), 1e-6)


def test_a_grid_search_reaches_the_parameters(rng):
    X = rng.normal(size=(40, 1))
    search = GridSearchCV(KernelRidge(kernel=Gaussian().as_sklearn()), {"kernel__sigma": [1e-4, 2]})
    assert search.fit(X, X[:, 0]).best_estimator_.kernel == Gaussian(sigma=2).as_sklearn()
    search = GridSearchCV(SVC(), {"kernel": [Gaussian(sigma=1e-4), Gaussian(sigma=2)]})
    assert search.fit(X, X[:, 0] > 0).best_params_ == {"kernel": Gaussian(sigma=2)}
