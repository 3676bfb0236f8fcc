from fractions import Fraction
from math import comb

import numpy as np
import pytest
from cube_oracles import FUNCTIONS, codes, cube, fractions, whole_matrix
from numpy.testing import assert_allclose

from eukern.schemes import Cube, zonal
from eukern.schemes.cross_layer import zonal_table
from eukern.schemes.exact import hahn_row


@pytest.mark.parametrize("block", ["vertices_large", "cross_layer_small", "cross_layer_large"])
def test_reference_values(reference, block):
    for case in reference[block]["cases"]:
        n, p, q = case["n"], case["p"], case.get("q", case["p"])
        t, j, expected = ([value[key] for value in case["values"]] for key in ("t", "j", "float"))
        assert_allclose(zonal(n, p, q, t, j), expected, rtol=0, atol=1e-12)
        assert_allclose(zonal(n, q, p, t, j), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("block", ["vertices_large", "cross_layer_small", "cross_layer_large"])
def test_integer_recurrence_gives_the_exact_reference_values(reference, block):
    checked = 0
    for case in reference[block]["cases"]:
        n, (p, q) = case["n"], sorted([case["p"], case.get("q", case["p"])])
        rows = {
            j: hahn_row(n, p, q, j)
            for j in {0, *(value["j"] for value in case["values"])}
            if j <= min(p, n - q)
        }
        for value in case["values"]:
            j, at = value["j"], value["t"] - max(0, p + q - n)
            if j not in rows:
                continue
            hahn = Fraction(rows[j][at] * rows[0][-1], rows[0][at] * rows[j][-1])
            ratio = Fraction(comb(p, j) * comb(n - q, j), comb(n - p, j) * comb(q, j))
            if "exact" in value:
                assert hahn == Fraction(value["exact"])
            elif "signed_square" in value:
                assert hahn * abs(hahn) * ratio == Fraction(value["signed_square"])
            checked += 1
    assert checked > 30


def test_a_table_does_not_depend_on_the_order_of_codes_or_degrees(rng):
    p, q = np.repeat([[400, 3, 500], [450, 700, 500]], [300, 4, 20], axis=1)
    t = np.concatenate([np.arange(300), np.arange(4), np.arange(480, 500)])
    degrees, order = np.array([0, 1, 4, 24, 600]), rng.permutation(len(t))
    table = zonal_table(1024, p, q, t, degrees)
    assert_allclose(
        zonal_table(1024, q[order], p[order], t[order], degrees[::-1]),
        table[order, ::-1],
        atol=1e-15,
    )
    assert not table[:, -1].any() and not table[300:304, 2:].any()


def test_each_vertex_is_a_kernel_of_the_right_rank_on_the_whole_cube():
    for j, rank in enumerate([1, 5, 9, 5, 0]):
        eigenvalues = np.linalg.eigvalsh(zonal(6, *codes(cube(6)), j))
        assert eigenvalues[0] > -1e-12
        assert (eigenvalues > 1e-9).sum() == rank


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((4, 2, 2, 3, 1), "No two points"),
        ((4, 3, 3, 1, 1), "No two points"),
        ((4, 5, 2, 1, 1), "p must be at most 4"),
        ((4, 2, 2, 0.5, 1), "t must hold whole numbers"),
        ((4, 2, 2, 1, -1), "degree must not be negative"),
        ((4.0, 2, 2, 1, 1), "n must be an integer"),
    ],
)
def test_impossible_arguments_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        zonal(*arguments)


def test_reference_blocks(reference):
    for case in reference["blocks"]["cases"]:
        g, scheme = FUNCTIONS[case["kernel"]], Cube(case["n"])
        for block, expected in zip(scheme.blocks(g), case["A"], strict=True):
            assert_allclose(block, expected, rtol=0, atol=1e-12)
        expected = [[fractions(row) for row in block] for block in case["R"]]
        assert [block.tolist() for block in scheme.rational_blocks(g)] == expected
    for case in reference["blocks"]["large"]:
        entries = Cube(case["n"]).decompose(FUNCTIONS[case["kernel"]], case["q"], case["p"])
        assert entries[case["j"]] == pytest.approx(case["float"], rel=1e-12, abs=0)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("n", [1, 5, 6])
def test_blocks_rebuild_the_whole_matrix_and_its_spectrum(name, n):
    scheme, g = Cube(n), FUNCTIONS[name]
    assert np.array_equal(scheme.points(), cube(n))
    matrix, (p, q, t) = whole_matrix(g, cube(n)), codes(cube(n))
    terms = [np.pad(A, j)[p, q] * zonal(n, p, q, t, j) for j, A in enumerate(scheme.blocks(g))]
    assert_allclose(sum(terms), matrix, atol=1e-12)
    assert_allclose(np.repeat(*scheme.spectrum(g)), np.linalg.eigvalsh(matrix), atol=1e-11)
