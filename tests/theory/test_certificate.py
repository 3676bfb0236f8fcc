import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from cube_oracles import FUNCTIONS, cube, whole_matrix
from hypothesis import given
from hypothesis import strategies as st

from eukern import kernels
from eukern.schemes import Cube, Johnson, zonal
from eukern.theory import Asymmetry, certify
from eukern.theory.definiteness import negative_direction


def assert_refuted(certificate, g):
    assert certificate.is_kernel is False and not certificate
    X, c = certificate.witness.points()
    assert len(np.unique(X, axis=0)) == certificate.witness.size
    value = c @ whole_matrix(lambda *code: Fraction(g(*code)), X, object) @ c
    assert value == certificate.witness.value == certificate.witness.evaluate(g) < 0


def test_reference_verdicts(reference):
    for case in reference["blocks"]["cases"]:
        g = FUNCTIONS[case["kernel"]]
        certificate = certify(g, case["n"])
        assert certificate.is_kernel is case["psd"]
        if not case["psd"]:
            assert_refuted(certificate, g)


@given(st.integers(1, 6), st.integers(0, 10**6))
def test_the_verdict_flips_at_the_least_eigenvalue_of_the_whole_matrix(n, seed):
    table = np.random.default_rng(seed).integers(-5, 6, (n + 1,) * 3)
    table = (table + table.transpose(1, 0, 2)).tolist()

    def shifted(by):
        return lambda p, q, t: table[int(p)][int(q)][int(t)] + Fraction(by) * (p == q == t)

    least = np.linalg.eigvalsh(whole_matrix(shifted(0), cube(n)))[0]
    assert certify(shifted(1e-9 - least), n).is_kernel is True
    assert_refuted(certify(shifted(-1e-9 - least), n), shifted(-1e-9 - least))


@pytest.mark.parametrize("j", range(4))
@pytest.mark.parametrize("p", [3, 4])
def test_one_layer_fails_in_the_degree_whose_weight_is_negative(p, j):
    scheme = Johnson(7, p, exact=True)
    weights = np.array([Fraction(1, 4)] * 4)
    weights[j] = 0
    assert certify(weights @ scheme.vertices(), 7, layer=p).largest_diagonal == Fraction(3, 4)
    assert certify(weights @ scheme.vertices(), 7, layer=p).is_kernel is True
    weights[j] = Fraction(-1, 10**400)
    values = weights @ scheme.vertices()
    certificate = certify(values, 7, layer=p)
    assert certificate.witness.degree == j
    assert_refuted(certificate, lambda p, q, t: values[int(t) - scheme.overlaps[0]])


@pytest.mark.parametrize(
    "g", [FUNCTIONS["overlap"], FUNCTIONS["distance_le_1"], lambda p, q, t: math.tanh(t / 2 + 1)]
)
def test_passing_every_layer_is_not_enough(g):
    assert all(certify(g, 3, layer=p).is_kernel is not False for p in range(4))
    assert_refuted(certify(g, 3), g)


@pytest.mark.parametrize(
    "g",
    [
        lambda p, q, t: 2 * t - p - q,
        lambda p, q, t: math.sqrt(p + q - 2 * t),
        lambda p, q, t: 1 + (p + q == 3),
    ],
)
def test_a_zero_pivot_still_gives_a_witness_in_small_integers(g):
    certificate = certify(g, 6)
    assert_refuted(certificate, g)
    assert max(map(abs, certificate.witness.weights.values())) < 1000


def test_large_cases():
    assert certify(FUNCTIONS["tanimoto"], 32).is_kernel is True
    assert certify(lambda p, q, t: math.comb(t, 3), 24).is_kernel is True  # singular blocks
    assert certify(FUNCTIONS["tanimoto"], 2048, layer=60).is_kernel is True

    def dented(p, q, t):
        return t / (p + q - t) - Fraction(t == p, 10**20)

    witness = certify(dented, 2048, layer=60).witness
    assert witness.evaluate(dented) == witness.value < 0
    with pytest.raises(ValueError, match="too many to list"):
        witness.points()


@pytest.mark.parametrize(
    ("rows", "semidefinite"),
    [
        ([[1, 1], [1, 1]], True),
        ([[0, 1], [1, 10**9]], False),
        ([[1, 1], [1, 1 - Fraction(1, 10**700)]], False),
        ([[1, 1], [1, 1 + Fraction(1, 10**700)]], True),
        ([[1, 1, 1], [1, 1, 1 + Fraction(1, 10**700)], [1, 1 + Fraction(1, 10**700), 2]], False),
    ],
)
def test_matrices_beyond_fixed_point_are_settled_exactly(rows, semidefinite):
    matrix = np.frompyfunc(Fraction, 1, 1)(np.array(rows, dtype=object))
    u = negative_direction(matrix)
    assert u is None if semidefinite else u @ matrix @ u < 0


def cosine(p, q, t):
    return t / math.sqrt(p * q) if p * q else 0.0


def test_rounding_never_refutes_a_kernel():
    assert certify(cosine, 3, rounding=0).is_kernel is False
    undecided = certify(cosine, 3)
    assert (undecided.is_kernel, undecided.verdict, undecided.witness) == (None, "undecided", None)
    with pytest.raises(ValueError, match="Undecided"):
        bool(undecided)
    for j in range(4):
        assert certify(lambda p, q, t, j=j: zonal(6, p, q, t, j), 6).is_kernel is None
    assert certify(lambda p, q, t: np.float32(cosine(p, q, t)), 5).is_kernel is None


def test_floats_get_a_verdict_where_rounding_cannot_change_it():
    assert certify(kernels.Gaussian(sigma=1), 8).is_kernel is True
    assert certify(lambda p, q, t: np.where(p + q, t / (p + q - t), 1.0), 6).is_kernel is True
    assert certify(lambda p, q, t: np.tanh(t / 2 - 1), 8).is_kernel is False
    assert certify(lambda p, q, t: 1e-3 + 0.0 * t if p != q else 0.0, 2).is_kernel is False


def test_more_digits_decide_more():
    assert certify(lambda p, q, t: math.exp((t - p) / 50), 166, layer=20).is_kernel is None
    with mpmath.workdps(100):
        values = [mpmath.exp(mpmath.mpf(t - 20) / 50) for t in range(21)]
    assert certify(values, 166, layer=20, rounding=1e-95).is_kernel is True


def test_a_wrapped_function_stays_exact():
    assert certify(kernels.Euclidean(FUNCTIONS["dice"]), 12).is_kernel is True
    assert np.linalg.matrix_rank(Cube(12).blocks(FUNCTIONS["dice"])[2]) == 0


def test_asymmetry_is_refuted_by_two_points():
    witness = certify(lambda p, q, t: t + (p > q), 4).witness
    assert isinstance(witness, Asymmetry) and "not symmetric" in str(witness)
    matrix = whole_matrix(lambda p, q, t: t + (p > q), witness.points()[0])
    assert matrix[0, 1] - matrix[1, 0] == witness.value != 0


@pytest.mark.parametrize(("n", "layer"), [(129, None), (10**9, None), (4096, 1025), (2**20 + 1, 2)])
def test_sizes_beyond_the_limit_are_refused_before_g_is_called(n, layer):
    with pytest.raises(ValueError, match="limited to"):
        certify(lambda *code: pytest.fail("g was called"), n, layer=layer)


@pytest.mark.parametrize(
    ("g", "cause"),
    [
        (lambda p, q, t: t / (p + q - t), r"g\(0, 0, 0\) is .*nan"),
        (lambda p, q, t: math.log(t), r"g\(0, 0, 0\) raised"),
        (lambda p, q, t: None, "finite real number"),
        (lambda p, q: 1, "raised TypeError"),
        ("tanimoto", "must be a function"),
    ],
)
def test_a_faulty_function_is_named(g, cause):
    with pytest.raises(ValueError, match=cause):
        certify(g, 3)
