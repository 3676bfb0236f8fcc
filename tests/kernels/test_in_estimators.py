"""Every kernel, alone or in a list, in our own estimators."""

import numpy as np
import pytest
from catalogue import BITS, EVERY, NUMERIC, STRINGS, assert_close, bits, rows_for, strings

from eukern import KernelClassifier, KernelRegressor
from eukern import kernels as K


@pytest.mark.parametrize("kernel", EVERY, ids=repr)
def test_a_ridge_fit_and_its_function_equal_the_closed_form(kernel, rng):
    X, new, y = rows_for(kernel, rng, 32), rows_for(kernel, rng, 5), rng.normal(size=32)
    gram, ridge = kernel(X), kernel.diag(X).mean()
    coef = np.linalg.solve(gram + ridge * np.eye(32), y)
    model = KernelRegressor(kernel, C=1 / ridge, fit_intercept=False)
    model.fit(list(X) if kernel in STRINGS else X, y)
    assert_close(model.predict(new), kernel(new, X) @ coef, 1e-8)
    assert_close(model.function_(new), model.predict(new))
    assert_close(model.function_.norm() ** 2, coef @ gram @ coef, 1e-8)


@pytest.mark.parametrize("kernel", BITS, ids=repr)
def test_a_fit_on_counts_names_the_count_kernel(kernel):
    with pytest.raises(ValueError, match="MinMax"):
        KernelRegressor(kernel).fit(np.tile([[1, 2], [2, 1]], (20, 1)), np.arange(40))


@pytest.mark.parametrize("criterion", ["loo", "evidence", "alignment", "margin"])
@pytest.mark.parametrize("text", [False, True])
def test_a_list_of_all_the_kernels_is_learned_by_every_criterion(criterion, text, rng):
    X = strings(rng, 90) if text else bits(rng, 90)
    y = np.array(["a" in word for word in X]) if text else X[:, 0]
    choices = STRINGS if text else NUMERIC
    model = KernelClassifier(choices, criterion=criterion).fit(X[:60], y[:60])
    assert model.kernel_weights_.shape == (len(choices),)
    mixed = sum(weight * k(X) for weight, k in zip(model.kernel_weights_, choices, strict=True))
    assert_close(model.kernel_(X), mixed)
    assert model.score(X[60:], y[60:]) >= 0.8


def test_a_parameter_of_the_kernel_is_set_through_the_estimator():
    model = KernelRegressor(K.Gaussian() + K.Linear()).set_params(kernel__parts__0__sigma=2)
    assert model.get_params()["kernel__parts__0__sigma"] == 2
    assert model.kernel == K.Gaussian(sigma=2) + K.Linear()
