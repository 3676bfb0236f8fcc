import math

import numpy as np
import pandas as pd
import pytest
from catalogue import EVERY, assert_close, rows_for
from scipy import sparse
from sklearn.kernel_approximation import Nystroem
from sklearn.utils.estimator_checks import check_estimator

from eukern import kernels as K
from eukern.features import ExactMap, NystromMap, PolynomialMap


@pytest.mark.parametrize("degree", [1, 2, 4])
@pytest.mark.parametrize("offset", [0, 2.5])
def test_polynomial_features_reproduce_the_kernel(degree, offset, rng):
    X = rng.normal(size=(7, 5)) * (rng.random((7, 5)) < 0.7)
    fitted = PolynomialMap(degree=degree, scale=0.3, offset=offset).fit(X[:2])
    features = fitted.transform(X)
    assert features.shape[1] == math.comb(4 + bool(offset) + degree, degree)
    assert_close(features @ features.T, (offset + 0.3 * X @ X.T) ** degree)
    assert_close(fitted.transform(sparse.csr_array(X)).toarray(), features)


def test_polynomial_features_are_named_and_matched_by_name():
    fitted = PolynomialMap(degree=2).set_output(transform="pandas")
    fitted.fit(pd.DataFrame({"a": [0], "b": [0]}))
    row = fitted.transform(pd.DataFrame({"b": np.int8([100]), "a": np.int8([2])})).iloc[0]
    root = math.sqrt(2)
    expected = {"1": 1, "a": 2 * root, "b": 100 * root, "a^2": 4, "a b": 200 * root, "b^2": 1e4}
    assert row.to_dict() == pytest.approx(expected)


def test_too_many_polynomial_features_are_refused_at_once():
    with pytest.raises(MemoryError, match=r"kernels\.Polynomial"):
        PolynomialMap(degree=5).fit(np.ones((1, 2000)))


@pytest.mark.parametrize("kernel", EVERY, ids=repr)
def test_any_kernel_has_exact_features_on_a_finite_set(kernel, rng):
    X, new = rows_for(kernel, rng, 15)[[*range(15), 0]], rows_for(kernel, rng, 4)
    for transformer in (ExactMap(kernel), NystromMap(kernel)):
        features = transformer.fit_transform(X)
        assert features.shape[1] <= 15
        assert_close(features @ features.T, kernel(X), 1e-8)
        assert_close(transformer.transform(new) @ features.T, kernel(new, X), 1e-6)


def test_nystrom_features_follow_their_formula_and_beat_uniform_centres(rng):
    X = np.vstack([rng.normal(size=(280, 2)) / 10, 4 * rng.normal(size=(20, 2))])
    kernel = K.Gaussian()
    fitted = NystromMap(kernel, n_components=25).fit(X)
    features, centers = fitted.transform(X), X[fitted.component_indices_]
    approximation = kernel(X, centers) @ np.linalg.solve(kernel(centers), kernel(centers, X))
    assert_close(features @ features.T, approximation, 1e-7)
    assert_close(fitted.basis_.inner(fitted.basis_), np.eye(25), 1e-7)
    uniform = Nystroem(gamma=0.5, n_components=25, random_state=0).fit_transform(X)
    assert 300 - (features**2).sum() < (300 - (uniform**2).sum()) / 2


@pytest.mark.parametrize("kind", [ExactMap, NystromMap])
def test_a_function_that_is_not_a_kernel_has_no_features(kind):
    with pytest.raises(ValueError, match="not positive semidefinite"):
        kind(lambda X, Y: np.abs(X - Y.T) <= 1).fit(np.c_[0:9])


def test_the_kernels_parameters_can_be_set():
    kernel = K.Gaussian()
    transformer = NystromMap(kernel).set_params(kernel__sigma=3, n_components=2)
    assert (transformer.kernel, kernel.sigma) == (K.Gaussian(sigma=3), 1)


@pytest.mark.parametrize("transformer", [PolynomialMap(degree=2), ExactMap(), NystromMap()])
def test_scikit_learns_checks(transformer):
    check_estimator(transformer, on_skip=None)
