from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from cube_oracles import fractions
from numpy.testing import assert_allclose

from eukern.schemes import Hamming
from eukern.schemes.hamming import krawtchouk_table


def test_reference_values(reference):
    for case in reference["krawtchouk"]["cases"]:
        exact = Hamming(case["d"], case["q"], exact=True).vertices()
        assert exact.tolist() == [fractions(row["exact"]) for row in case["K"]]
        assert Hamming(case["d"], case["q"]).vertices().tolist() == [r["float"] for r in case["K"]]
    for case in reference["krawtchouk"]["large"]:
        table = krawtchouk_table(case["d"], [case["h"]], [case["j"], case["d"] + 1], case["q"])
        assert table.tolist() == [[case["float"], 0.0]]


@pytest.mark.parametrize("levels", [(2, 2, 2, 2), (3, 3, 3), (3, 2, 5, 3)])
def test_agrees_with_the_whole_matrix(levels, rng):
    scheme = Hamming(len(levels), levels, exact=True)
    values = [Fraction(int(k), 3) for k in rng.integers(-9, 9, len(scheme.distances))]
    table = dict(zip(scheme.distances, values, strict=True))
    rows = np.array(list(product(*map(range, levels))))
    differ = rows[:, None] != rows
    distances = [differ[..., np.equal(levels, q)].sum(axis=2) for q in sorted(set(levels))]
    matrix = np.vectorize(lambda *h: float(table[h]))(*distances)
    eigenvalues = scheme.eigenvalues(lambda *h: table[h]).astype(float)
    spectrum = np.repeat(eigenvalues, scheme.multiplicities().astype(int))
    assert_allclose(np.sort(spectrum), np.linalg.eigvalsh(matrix), atol=1e-11)
    assert (scheme.decompose(values) @ scheme.vertices()).tolist() == values
    assert set(scheme.decompose(scheme.universal())) == {Fraction(1, len(values))}


def test_mean_vertices_are_means_over_sets_of_columns(rng):
    levels, agree = np.array([2, 5, 3, 3, 4]), rng.random((6, 5)) < 0.5
    z = np.where(agree, 1, -1 / (levels - 1))
    expected = [
        np.mean([z[:, list(s)].prod(axis=1) for s in combinations(range(5), j)], axis=0)
        for j in range(6)
    ]
    assert_allclose(Hamming(5, levels).mean_vertices(agree).T, expected, atol=1e-14)
    stairs = ~np.tri(81, 80, -1, dtype=bool)
    assert_allclose(Hamming(80, 3).mean_vertices(stairs).T, Hamming(80, 3).vertices(), atol=1e-13)


def test_bad_arguments_name_their_cause():
    with pytest.raises(ValueError, match="levels must be an integer of at least 2"):
        Hamming(3, 1)
    with pytest.raises(ValueError, match="2 entries, but there are 3 columns"):
        Hamming(3, [2, 3])
    with pytest.raises(MemoryError, match="mean_vertices"):
        Hamming(50, range(2, 52)).vertices()
