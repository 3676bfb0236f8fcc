from fractions import Fraction
from math import comb

import numpy as np
import pytest
from cube_oracles import FUNCTIONS, cube, fractions, whole_matrix
from numpy.testing import assert_allclose

from eukern import kernels
from eukern.schemes import Johnson


def test_reference_vertices(reference):
    for case in reference["vertices_small"]["cases"]:
        exact = Johnson(case["n"], case["p"], exact=True)
        assert list(exact.overlaps) == case["t"]
        assert exact.multiplicities().tolist() == case["multiplicity"]
        assert exact.vertices().tolist() == [fractions(row["exact"]) for row in case["Z"]]
        rounded = Johnson(case["n"], case["p"]).vertices()
        assert_allclose(rounded, [row["float"] for row in case["Z"]], rtol=0, atol=1e-12)
        for vertex, beta in zip(exact.vertices(), case.get("beta", []), strict=False):
            assert exact.to_p_basis(vertex).tolist() == fractions(beta)


def test_reference_eigenvalues_of_the_bases(reference):
    for case in reference["eigenvalues_P_basis"]["cases"]:
        for exact in (True, False):
            scheme = Johnson(case["n"], case["p"], exact=exact)
            assert scheme.delta().tolist() == case["Delta"]
            assert scheme.eta().tolist() == case["eta"]
            assert scheme.d_eigenvalues().tolist() == case["D"]


def test_reference_eigenvalues_of_kernels(reference):
    for case in reference["eigenvalues_of_kernels"]["cases"]:
        g, j, exact = (
            FUNCTIONS[case["kernel"]],
            case["j"],
            Johnson(case["n"], case["p"], exact=True),
        )
        assert exact.eigenvalues(g)[j].tolist() == fractions(case["eigenvalue_exact"])
        assert exact.decompose(g)[j].tolist() == fractions(case["weight"]["exact"])
        assert Johnson(case["n"], case["p"]).decompose(g)[j].tolist() == case["weight"]["float"]


def test_reference_universal_kernel(reference):
    for case in reference["universal_kernel"]["cases"]:
        n, p = case["n"], case["p"]
        at = np.subtract(case["t"], Johnson(n, p).overlaps[0])
        assert_allclose(Johnson(n, p).universal()[at], case["float"], rtol=0, atol=1e-12)
        if "exact" in case and p <= 200:
            assert Johnson(n, p, exact=True).universal()[at].tolist() == fractions(case["exact"])


@pytest.mark.parametrize("p", range(8))
def test_every_layer_agrees_with_its_whole_matrix(p, rng):
    scheme = Johnson(7, p, exact=True)
    values = [Fraction(int(k), 7) for k in rng.integers(-9, 9, len(scheme.overlaps))]
    assert np.array_equal(scheme.points(), cube(7, p)) and scheme.size == comb(7, p)
    matrix = whole_matrix(lambda p, q, t: values[int(t) - scheme.overlaps[0]], cube(7, p))
    eigenvalues = scheme.eigenvalues(values)
    spectrum = np.repeat(eigenvalues.astype(float), scheme.multiplicities().astype(int))
    assert_allclose(np.sort(spectrum), np.linalg.eigvalsh(matrix), atol=1e-11)
    assert (scheme.decompose(values) @ scheme.vertices()).tolist() == values
    beta = scheme.to_p_basis(values)
    assert [sum(b * comb(t, k) for k, b in enumerate(beta)) for t in scheme.overlaps] == values
    assert scheme.from_p_basis(beta).tolist() == values
    assert (scheme.delta() @ beta).tolist() == eigenvalues.tolist()
    assert scheme.eta() @ beta == values[-1]


def test_kernel_objects_and_their_sums_decompose_like_functions():
    scheme = Johnson(9, 4)
    expected = scheme.decompose(FUNCTIONS["tanimoto"]) / 2 + scheme.decompose(FUNCTIONS["dice"])
    assert_allclose(
        scheme.decompose(0.5 * kernels.Tanimoto() + kernels.Dice()), expected, atol=1e-13
    )
    assert_allclose(scheme.decompose(kernels.LayerUniversal()), 0.2)


def test_numpy_integers_do_not_overflow():
    assert Johnson(np.int16(200), np.int16(90), exact=True).d_eigenvalues()[0].sum() == comb(
        200, 90
    )


def test_bad_arguments_name_their_cause():
    with pytest.raises(ValueError, match="p must be an integer from 0 to 4"):
        Johnson(4, 5)
    with pytest.raises(ValueError, match="list of 3 values"):
        Johnson(4, 2).decompose([1, 2])
    with pytest.raises(ValueError, match="3 coefficients"):
        Johnson(4, 2).from_p_basis([1, 2])
    with pytest.raises(OverflowError, match="exact=True"):
        Johnson(2048, 1024).multiplicities()
    with pytest.raises(ValueError, match="can be listed"):
        Johnson(2048, 60).points()
    with pytest.raises(ValueError, match="not a Euclidean kernel"):
        Johnson(4, 2).decompose(kernels.OnColumns(kernels.Tanimoto(), [0]))
