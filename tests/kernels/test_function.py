import pickle

import numpy as np
import pandas as pd
import pytest
from catalogue import EVERY, assert_close, rows_for
from scipy import sparse

from eukern.data.conversion import as_table
from eukern.kernels import Gaussian, KernelFunction, Linear
from eukern.kernels.precomputed import Precomputed, training_points


@pytest.mark.parametrize("kernel", EVERY, ids=repr)
def test_the_reproducing_property_and_arithmetic(kernel, rng):
    X, Y, Z = (rows_for(kernel, rng, size) for size in (7, 5, 4))
    a, b = rng.normal(size=7), rng.normal(size=5)
    f, g = KernelFunction(kernel, X, a), KernelFunction(kernel, Y, b)
    assert_close(f(Z), kernel(Z, X) @ a)
    assert_close([f.inner(KernelFunction(kernel, Z[[i]], [1])) for i in range(4)], f(Z))
    assert (np.abs(f(Z)) <= f.norm() * np.sqrt(kernel.diag(Z)) * (1 + 1e-9)).all()
    assert_close((2 * f - g / 4)(Z), 2 * f(Z) - g(Z) / 4)
    assert_close((f + g).norm() ** 2, f.inner(f) + 2 * g.inner(f) + g.inner(g), 1e-9)
    assert (f - f).norm() == 0


def test_a_linear_function_has_the_norm_of_its_weights(rng):
    X, coef = rng.normal(size=(6, 3)), rng.normal(size=(6, 2))
    f, weights = KernelFunction(Linear(), X, coef), X.T @ coef
    assert_close(f.norm(), np.linalg.norm(weights, axis=0))
    assert_close(f.inner(f), weights.T @ weights)
    g = KernelFunction(Linear(), sparse.csr_array(np.eye(3)), -weights)
    np.testing.assert_allclose(sum([f, g])(X), 0, atol=1e-12)


def test_columns_are_matched_by_name():
    f = KernelFunction(Linear(), pd.DataFrame({"a": [1.0], "b": [10.0]}), [1])
    g = KernelFunction(Linear(), pd.DataFrame({"b": [100.0], "a": [0.0]}), [1])
    assert (f + g)(pd.DataFrame({"b": [2], "id": ["x"], "a": [3]})).tolist() == [223]


def test_a_function_keeps_its_own_copy_and_pickles():
    X, coef = np.array([[2.0]]), np.array([3.0])
    f = KernelFunction(Linear(), X, coef)
    X[:] = coef[:] = 0
    assert f([[1.0]]).tolist() == [6]
    assert pickle.loads(pickle.dumps(f)) == f != np.float64(2) * f


def test_a_function_with_no_points_is_zero():
    zero = KernelFunction(Gaussian(), np.empty((0, 2)), [])
    f = KernelFunction(Gaussian(), [[1, 2]], [1])
    assert zero([[1, 2]]).tolist() == [0]
    assert zero.norm() == zero.inner(f) == f.inner(zero) == 0
    assert zero + f == f


def test_mistakes_are_named():
    f = KernelFunction(Gaussian(), [[1, 2]], [1])
    with pytest.raises(ValueError, match="different spaces"):
        f + KernelFunction(Gaussian(sigma=2), [[1, 2]], [1])
    with pytest.raises(ValueError, match="each of the 1 points"):
        KernelFunction(Gaussian(), [[1, 2]], [1, 2])
    with pytest.raises(ValueError, match="X has 3 columns"):
        f([[1, 2, 3]])
    with pytest.raises(TypeError):
        f * f


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_precomputed_rows_remember_their_training_positions(form, rng):
    X, new = rng.normal(size=(8, 3)), rng.normal(size=(4, 3))
    kernel, gram, support = Precomputed(), X @ X.T, np.array([6, 1, 4])
    rows = kernel.prepare(as_table(form(gram)))
    assert_close(kernel.matrix(rows[2:][support % 6]), gram[2:, 2:][np.ix_(*[support % 6] * 2)])
    assert_close(kernel.diagonal(rows[support]), gram.diagonal()[support])
    f = KernelFunction(kernel, training_points(support), [1, 2, 3])
    assert_close(f(form(new @ X.T)), new @ X[support].T @ [1, 2, 3])
    with pytest.raises(ValueError, match="a column for each training row"):
        f(new @ X[:5].T)
    with pytest.raises(ValueError, match="does not hold"):
        f.norm()
    with pytest.raises(ValueError, match="does not hold"):  # square, but of other rows
        kernel.diag(form(rng.normal(size=(8, 3)) @ X.T))
