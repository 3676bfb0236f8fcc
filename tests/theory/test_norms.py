import math

import numpy as np
import pytest
from cube_oracles import FUNCTIONS, codes, cube, whole_matrix
from hypothesis import given
from hypothesis import strategies as st

from eukern import kernels
from eukern.kernels import KernelFunction, LayerUniversal
from eukern.schemes import Johnson, zonal
from eukern.theory import function_norm, least_norm, universal_factor


def random_kernel(n, rng):
    """Random blocks of random rank, scaled so that the largest diagonal entry is 1."""
    blocks = []
    for j in range(n // 2 + 1):
        factor = rng.normal(size=(n + 1 - 2 * j, rng.integers(1, 4))) * rng.random() ** 2
        blocks.append(np.pad(factor @ factor.T, j))
    blocks = np.array(blocks) / sum(blocks).diagonal().max()

    def g(p, q, t):
        p, q = np.asarray(p).astype(int), np.asarray(q).astype(int)
        return sum(A[p, q] * zonal(n, p, q, np.asarray(t, float), j) for j, A in enumerate(blocks))

    return g


def brute_norm(values, matrix):
    return math.sqrt(values @ np.linalg.pinv(matrix, rtol=1e-11, hermitian=True) @ values)


@given(st.integers(1, 6), st.integers(0, 10**6), st.booleans())
def test_theorem_1_on_random_euclidean_kernels(n, seed, one_layer):
    rng = np.random.default_rng(seed)
    layer = int(rng.integers(n + 1)) if one_layer else None
    X = cube(n, layer)
    matrix, coef = random_kernel(n, rng)(*codes(X)), rng.normal(size=len(X))
    universal = function_norm(matrix @ coef, LayerUniversal(), n, layer=layer)
    assert universal == pytest.approx(brute_norm(matrix @ coef, LayerUniversal()(X)))
    assert universal <= universal_factor(n, layer=layer) * math.sqrt(coef @ matrix @ coef) + 1e-9


@pytest.mark.parametrize(("n", "layer"), [(1, None), (6, None), (7, None), (9, 4), (9, 7), (5, 0)])
def test_the_constant_function_attains_the_factor(n, layer):
    def one(X):
        return np.ones(len(X))

    assert function_norm(one, lambda p, q, t: 1, n, layer=layer) == pytest.approx(1)
    norm = function_norm(one, LayerUniversal(), n, layer=layer)
    assert norm == pytest.approx(universal_factor(n, layer=layer))


@pytest.mark.parametrize("j", range(4))
def test_every_vertex_attains_the_factor_of_its_layer(j):
    values = zonal(7, *codes(cube(7, 3)), j)[0]
    norm, weights = least_norm(values, 7, layer=3)
    assert norm == pytest.approx(1) and weights.tolist() == np.eye(4)[j].tolist()
    assert function_norm(values, LayerUniversal(), 7, layer=3) == pytest.approx(2)


def test_dropping_the_links_between_layers_costs_lemma_1s_factor():
    norm = function_norm(np.ones(32), lambda p, q, t: p == q, 5)
    assert norm == pytest.approx(math.sqrt(6))


@pytest.mark.parametrize("layer", [None, 2])
def test_norms_in_other_kernels_agree_with_the_pseudo_inverse(layer, rng):
    X, g = cube(5, layer), random_kernel(5, rng)
    matrix = g(*codes(X))
    values = matrix @ rng.normal(size=len(X))
    assert function_norm(values, g, 5, layer=layer) == pytest.approx(brute_norm(values, matrix))
    f = KernelFunction(kernels.Dice(), cube(5)[[3, 7, 12, 30]], rng.normal(size=4))
    expected = brute_norm(f(X), whole_matrix(FUNCTIONS["rbf_half"], X))
    for form in (f, f(X)):
        assert function_norm(form, FUNCTIONS["rbf_half"], 5, layer=layer) == pytest.approx(expected)


def test_a_function_outside_the_space_has_infinite_norm():
    assert function_norm(lambda X: X[:, 0] * X[:, 1], kernels.Linear(), 5) == math.inf
    assert function_norm(lambda X: X @ [3, 4, 0, 0, 0], kernels.Linear(), 5) == pytest.approx(5)


def test_a_kernel_function_on_a_wide_layer(rng):
    X = rng.random((20, 2048)).argsort() < 60
    f = KernelFunction(kernels.Euclidean(FUNCTIONS["tanimoto"]), X, rng.normal(size=20))
    assert function_norm(f, f.kernel, 2048, layer=60) == pytest.approx(f.norm())
    least, weights = least_norm(f, 2048, layer=60)
    universal = function_norm(f, LayerUniversal(), 2048, layer=60)
    assert least < f.norm() < universal <= universal_factor(2048, layer=60) * least
    assert weights.sum() == pytest.approx(1)
    with pytest.raises(ValueError, match="lost in the rounding"):
        function_norm(f, kernels.Tanimoto(), 2048, layer=60)


def test_no_kernel_beats_the_least_norm(rng):
    scheme, values = Johnson(7, 3), rng.normal(size=35)
    least, weights = least_norm(values, 7, layer=3)
    assert function_norm(values, weights @ scheme.vertices(), 7, layer=3) == pytest.approx(least)
    for other in rng.dirichlet(np.ones(4), 10):
        assert function_norm(values, other @ scheme.vertices(), 7, layer=3) > least


def test_bad_arguments_name_their_cause():
    with pytest.raises(ValueError, match="not a kernel"):
        function_norm(np.ones(8), FUNCTIONS["overlap"], 3)
    with pytest.raises(ValueError, match="each of the 8 points"):
        function_norm(np.ones(7), LayerUniversal(), 3)
    with pytest.raises(ValueError, match="must be a KernelFunction"):
        function_norm(np.sum, LayerUniversal(), 20)
