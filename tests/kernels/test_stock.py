"""The stock kernels against independent definitions."""

import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from catalogue import assert_close, bits
from scipy import integrate, sparse
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import pairwise

from eukern import kernels as K

PEERS = [
    (K.Linear(), pairwise.linear_kernel),
    (K.Cosine(), pairwise.cosine_similarity),
    (
        K.Polynomial(degree=5, scale=0.3, offset=2),
        lambda X, Y: pairwise.polynomial_kernel(X, Y, degree=5, gamma=0.3, coef0=2),
    ),
    (K.Gaussian(sigma=2), lambda X, Y: pairwise.rbf_kernel(X, Y, gamma=1 / 8)),
    (K.Laplacian(sigma=4), lambda X, Y: pairwise.laplacian_kernel(X, Y, gamma=1 / 4)),
    (K.Exponential(sigma=3), lambda X, Y: np.exp(-cdist(X, Y) / 3)),
    *((K.Matern(nu=nu, sigma=2), Matern(2, nu=nu)) for nu in (0.5, 1, 1.5, 2.5, 3.7)),
]


@pytest.mark.parametrize(("kernel", "peer"), PEERS, ids=[repr(k) for k, _ in PEERS])
@pytest.mark.parametrize("density", [1.0, 0.1])
def test_kernels_on_numbers_match_their_peers(kernel, peer, density, rng):
    reals = rng.normal(size=(30, 40)) * (rng.random((30, 40)) < density) / 2
    reals[:, 0] = 0.5
    for X in (reals, 1.0 * (reals > 0)):
        expected = peer(X[:9], X[9:])
        for left, right in itertools.product((np.asarray, sparse.csr_array), repeat=2):
            assert_close(kernel(left(X[:9]), right(X[9:])), expected)


@pytest.mark.parametrize(("kernel", "metric"), [(K.Tanimoto(), "jaccard"), (K.Dice(), "dice")])
def test_set_similarities_match_scipy(kernel, metric, rng):
    X = bits(rng, 30, 70)
    assert_close(kernel(X), 1 - cdist(X, X, metric))
    assert kernel([[0, 0], [0, 1]]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("rate", [0.05, 2.0])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_min_max_is_the_sum_of_minima_over_the_sum_of_maxima(rate, form, rng):
    for X in (rng.poisson(rate, (25, 90)), rng.poisson(rate, (25, 90)) * rng.random((25, 90))):
        X[:, 0] = 2
        expected = np.minimum(X[:, None], X).sum(axis=2) / np.maximum(X[:, None], X).sum(axis=2)
        assert_close(K.MinMax()(form(X)), expected)
        assert (K.MinMax()(form(X)).diagonal() == 1).all()


def test_min_max_on_small_counts():
    assert K.MinMax()([[1, 2]], [[2, 1]])[0, 0] == 0.5
    assert K.MinMax()(np.array([[200, 250], [250, 200]], np.uint8))[0, 1] == 0.8
    with pytest.raises(ValueError, match="column 1 holds a negative"):
        K.MinMax()([[1, -2]])


def test_a_million_sparse_columns_are_not_made_dense():
    rows = np.arange(4000)
    X = sparse.csr_array((np.full(4000, 3), (rows // 2, rows * 250)), shape=(2000, 10**6))
    assert_close(K.MinMax()(X[:3], X), np.eye(3, 2000))


@pytest.mark.parametrize(("clauses", "degree"), [(1, 1), (1, 2), (2, 1), (2, 2), (3, 2), (4, 3)])
def test_monotone_kernels_count_the_formulas_true_of_both_rows(clauses, degree):
    X = np.array(list(itertools.product([0, 1], repeat=5)))
    ands = np.array([X[:, c].all(axis=1) for c in itertools.combinations(range(5), degree)])
    ors = np.array([np.any(chosen, axis=0) for chosen in itertools.combinations(ands, clauses)])
    assert_close(K.MonotoneConjunctive(degree=degree)(X), 1.0 * ands.T @ ands)
    assert_close(K.MonotoneDNF(clauses=clauses, degree=degree)(X), 1.0 * ors.T @ ors)


def test_the_dnf_kernel_keeps_its_digits_on_wide_rows():
    X = np.zeros((2, 2048))
    X[0, :9] = X[1, 6:13] = 1
    N, P, Q, T = (math.comb(ones, 5) for ones in (2048, 9, 7, 3))
    terms = [math.comb(size, 3) for size in (N, N - P, N - Q, N - P - Q + T)]
    exact = terms[0] - terms[1] - terms[2] + terms[3]
    assert Fraction(exact, terms[0]) < 1e-20  # the formula itself would give noise in float64
    assert K.MonotoneDNF(clauses=3, degree=5)(X)[0, 1] == pytest.approx(exact, rel=1e-12)


@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("angle", [0, 0.3, 2, np.pi])
def test_arc_cosine_is_the_mean_over_random_units(degree, angle):
    def product(direction):
        return (2 * np.cos(direction) * 3 * np.cos(direction - angle)) ** degree

    both_active = integrate.quad(product, angle - np.pi / 2, np.pi / 2)[0] / (2 * np.pi)
    radial_moment = 2**degree * math.factorial(degree)
    value = K.ArcCosine(degree=degree)([[2, 0]], [[3 * np.cos(angle), 3 * np.sin(angle)]])
    assert value[0, 0] == pytest.approx(2 * radial_moment * both_active, abs=1e-12)


@pytest.mark.parametrize("nu", [0.1, 2, 30, 100])
def test_matern_is_accurate_where_the_bessel_function_overflows(nu):
    distances = [1e-12, 1e-4, 4e-3, 0.1, 3, 500]
    with mpmath.workdps(40):
        scaled = [mpmath.sqrt(2 * nu) * r for r in distances]
        exact = [2 * (z / 2) ** nu * mpmath.besselk(nu, z) / mpmath.gamma(nu) for z in scaled]
    assert_close(K.Matern(nu=nu)([[0.0]], np.c_[[0, *distances]])[0], [1, *map(float, exact)])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "kernel",
    [
        K.Exponential(),
        K.Laplacian(),
        (3 * K.Exponential()).normalized(),
        K.Exponential() + 0 * K.Linear(),
    ],
    ids=repr,
)
def test_near_rows_far_from_the_origin_lose_nothing_to_cancellation(kernel, form):
    X = np.zeros((3, 30))
    X[:, 0], X[:, 1] = 1e12, [0.1, 0.1, 0.4]
    assert_close(kernel(form(X)), np.exp(-np.abs(X[:, [1]] - X[:, 1])))


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        *((K.Gaussian, {"sigma": bad}) for bad in (0, -1, np.nan, np.inf, "1", None, True)),
        (K.Laplacian, {"sigma": -1}),
        (K.Exponential, {"sigma": 0}),
        (K.Matern, {"nu": np.inf}),
        (K.Polynomial, {"degree": 2.5}),
        (K.Polynomial, {"offset": -1}),
        (K.ArcCosine, {"degree": 3}),
        (K.MonotoneConjunctive, {"degree": 0}),
        (K.MonotoneDNF, {"clauses": 10**6}),
    ],
)
def test_a_bad_argument_is_named(kind, arguments):
    with pytest.raises(ValueError, match=f"The {next(iter(arguments))} of {kind.__name__} must"):
        kind(**arguments)


@pytest.mark.parametrize(
    "kernel",
    [K.Polynomial(degree=400), K.Linear().exp(), K.Linear() ** 400, K.MonotoneDNF(degree=300)],
    ids=repr,
)
def test_overflow_is_an_error(kernel):
    with pytest.raises(ValueError, match="overflows"):
        kernel(np.ones((2, 2000)))


def test_extreme_scales_give_an_error_or_the_limit_and_never_nan():
    X = np.array([[1e200, 0], [0, 1e200]])
    for kernel in (K.Linear(), K.Cosine(), K.ArcCosine(), K.Linear() + K.Gaussian()):
        with np.errstate(all="ignore"), pytest.raises(ValueError, match="overflows"):
            kernel(X)
    assert_close(K.Gaussian()(X), np.eye(2))
    assert_close(K.Gaussian(sigma=1e-320)([[1.5], [2.5]]), np.eye(2))


def test_text_is_refused_by_a_kernel_on_numbers():
    with pytest.raises(ValueError, match=r"Laplacian\(\) needs numbers, but column 0 is text"):
        K.Laplacian()(["a", "b"])
