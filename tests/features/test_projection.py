import numpy as np
import pytest
from cube_oracles import cube
from sklearn.utils.estimator_checks import check_estimator

from eukern.features import KernelProjection
from eukern.kernels import Conjunction


@pytest.mark.parametrize("eps", [0.1, 0.4])
def test_every_inner_product_is_kept(eps):
    X, kernel = cube(9, 4), Conjunction(3)
    features = KernelProjection(kernel, eps=eps).fit_transform(X)
    assert eps / 10 < np.abs(features @ features.T - kernel(X)).max() <= eps


def test_a_function_of_small_norm_is_nearly_linear_in_few_features(rng):
    X, kernel = cube(12, 6), Conjunction(6)
    train, coef = X[::2], np.zeros(len(X[::2]))
    coef[:3] = [1, -1, 1]
    projection = KernelProjection(kernel, n_components=300).fit(train)
    linear = projection.transform(X) @ (projection.transform(train).T @ coef)
    norm = np.sqrt(coef @ kernel(train) @ coef)
    assert projection.n_components_ == 300
    assert np.abs(linear - kernel(X, train) @ coef).max() < norm / 4


def test_bad_arguments_name_their_cause():
    with pytest.raises(ValueError, match="n_components must"):
        KernelProjection(n_components=0).fit(np.eye(3))
    with pytest.raises(MemoryError, match="features needs"):
        KernelProjection(eps=1e-6).fit(np.eye(3))


def test_scikit_learn_checks():
    check_estimator(KernelProjection(n_components=5), on_skip=None)
