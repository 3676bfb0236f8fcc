from itertools import combinations
from math import comb

import numpy as np
import pytest
from cube_oracles import cube
from numpy.testing import assert_allclose

from eukern import KernelRegressor
from eukern.features import DeterministicPairEmbedding
from eukern.kernels import Conjunction, LayerUniversal, StronglyEuclidean
from eukern.theory import function_norm


def test_reference_universal_kernel(reference):
    for case in reference["universal_kernel"]["cases"]:
        n, p = case["n"], case["p"]
        X = np.array([np.roll(np.arange(n) < p, p - t) for t in [p, *case["t"]]])
        assert_allclose(LayerUniversal()(X[:1], X[1:])[0], case["float"], rtol=0, atol=1e-12)


def test_the_universal_kernel_has_unit_diagonal_and_no_links():
    X = cube(6)
    matrix, ones = LayerUniversal()(X), X.sum(axis=1)
    assert not matrix[ones[:, None] != ones].any()
    assert_allclose(matrix.diagonal(), 1)
    assert np.linalg.eigvalsh(matrix)[0] > 0.1


@pytest.mark.parametrize("degree", [0, 1, 3, 9])
def test_the_conjunction_kernel_has_monomials_for_features(degree):
    X = cube(6)
    subsets = [list(s) for size in range(degree + 1) for s in combinations(range(6), size)]
    features = np.column_stack([X[:, subset].prod(axis=1) for subset in subsets])
    unit = features / np.linalg.norm(features, axis=1, keepdims=True)
    assert_allclose(Conjunction(degree)(X), unit @ unit.T)
    assert_allclose(Conjunction(degree, layer=4)(X), features @ features.T / features[15].sum())


def test_the_conjunction_kernel_does_not_overflow():
    X = np.arange(4000) < np.array([[3000], [2999]])
    assert_allclose(Conjunction(3000)(X), [[1, 0.5**0.5], [0.5**0.5, 1]])


def test_theorem_5_bounds_the_norm_of_a_short_conjunction():
    count = sum(comb(5, size) for size in range(4))
    norm = function_norm(lambda X: X[:, :3].prod(axis=1), Conjunction(3), 9, layer=5)
    assert 1 < norm <= count**0.5


def test_a_strongly_euclidean_kernel_survives_the_embedding(rng):
    kernel, X = StronglyEuclidean([0.2, 0.3, 0, 0.5]), rng.random((30, 4))
    products = X @ X.T / 4
    assert_allclose(kernel(X), 0.2 + 0.3 * products + 0.5 * products**3)
    assert kernel.lipschitz(4) == pytest.approx(1.8 / 4)
    embedding = DeterministicPairEmbedding(0.1).fit(X)
    embedded = kernel(embedding.transform_first(X), embedding.transform(X))
    assert np.abs(embedded - kernel(X)).max() <= 0.1 * kernel.lipschitz(4)


def test_bad_arguments_name_their_cause():
    with pytest.raises(ValueError, match="sum to 2"):
        StronglyEuclidean([1, 1])
    with pytest.raises(ValueError, match="coefficients"):
        StronglyEuclidean([1, -0.5])
    with pytest.raises(ValueError, match="degree"):
        Conjunction(-1)
    with pytest.raises(ValueError, match="no such layer"):
        Conjunction(2, layer=2**31 - 1)(np.eye(3))


def test_predicting_on_an_unseen_layer_warns():
    model = KernelRegressor(LayerUniversal(), C=1, fit_intercept=False).fit(cube(7, 3), range(35))
    with pytest.warns(UserWarning, match="not seen in training"):
        assert not model.predict(cube(7, 2)).any()
