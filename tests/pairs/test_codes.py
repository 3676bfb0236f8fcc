import numpy as np
import pytest
from scipy import sparse

from eukern.pairs.bits import pack
from eukern.pairs.codes import code_count, distance_codes, set_codes


@pytest.mark.parametrize(
    ("count", "width", "form"),
    [(1, 3, np.array), (90, 12, np.array), (80, 9000, np.array), (1100, 70, sparse.csr_array)],
)
def test_codes_describe_each_pair_and_all_occur(rng, count, width, form):
    X = rng.random((count, width)) < rng.random((count, 1))
    weights, shared = X.sum(axis=1), X.astype(float) @ X.T
    bits = pack(form(X))
    matrix, p, q, t = set_codes(bits)
    assert np.array_equal(p[matrix.codes], np.minimum.outer(weights, weights))
    assert np.array_equal(q[matrix.codes], np.maximum.outer(weights, weights))
    assert np.array_equal(t[matrix.codes], shared)
    assert (np.diff((p * (width + 1) + q) * (width + 1) + t) > 0).all()
    assert np.bincount(matrix.codes.ravel(), minlength=matrix.count).all()
    assert matrix.count <= code_count(bits) <= count * (count + 1) // 2

    distances, h = distance_codes(bits)
    assert np.array_equal(h[distances.codes], np.add.outer(weights, weights) - 2 * shared)

    table, W = rng.normal(size=matrix.count), rng.normal(size=(count, count))
    assert np.array_equal(matrix.lookup(table), table[matrix.codes])
    for given in W, np.asfortranarray(W), W.astype(np.float32):
        expected = np.bincount(matrix.codes.ravel(), given.ravel())
        assert np.allclose(matrix.histogram(given), expected, rtol=0, atol=1e-10)


def test_the_bound_is_exact_on_the_whole_cube():
    bits = pack(np.arange(128)[:, None] >> np.arange(7) & 1)
    assert code_count(bits) == set_codes(bits)[0].count == 70


def test_a_histogram_needs_a_weight_for_each_pair():
    with pytest.raises(ValueError, match="shape"):
        distance_codes(pack(np.eye(3)))[0].histogram(np.ones((4, 4)))
