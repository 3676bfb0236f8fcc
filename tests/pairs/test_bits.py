import pickle

import numpy as np
import pytest
from scipy import sparse

from eukern.data.conversion import as_table
from eukern.pairs.bits import is_binary, pack, require_bits, try_pack


def frozen(X):
    X = X.copy()
    X.flags.writeable = False
    return X


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "read-only": frozen,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.int64, np.float32, np.float64])
def test_packing_keeps_every_bit(rng, layout, dtype):
    for shape in [(0, 5), (3, 0), (1, 1), (9, 7), (20, 64), (20, 65), (1200, 1000)]:
        X = rng.random(shape) < 0.4
        given = LAYOUTS[layout](X.astype(dtype))
        bits = pack(given)
        assert is_binary(given)
        assert np.array_equal(bits.unpacked(), X)
        assert np.array_equal(bits.weights, X.sum(axis=1))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("wrong", [np.int8(-1), np.uint8(2), np.int16(257), 0.5, np.nan, 5e-324])
def test_one_wrong_entry_is_found(layout, wrong):
    X = np.zeros((1500, 801), dtype=type(wrong))
    X[-1, -1] = wrong
    assert not is_binary(LAYOUTS[layout](X))
    assert try_pack(LAYOUTS[layout](X)) is None
    with pytest.raises(ValueError, match="zeros and ones"):
        pack(X)


def test_unusual_spellings_of_bits():
    assert pack(np.array([[-0.0, 1.0]])).unpacked().tolist() == [[0, 1]]
    pixels = np.asfortranarray([[255, 0, 255], [0, 255, 0]], dtype=np.uint8).view(bool)
    assert pack(pixels).weights.tolist() == [2, 1]
    stored_zero = sparse.csr_array(([1, 0], [2, 0], [0, 2]), shape=(1, 3))
    assert pack(stored_zero).unpacked().tolist() == [[0, 0, 1]]
    assert not is_binary(sparse.coo_array(([1, 1], ([0, 0], [1, 1]))))


@pytest.mark.parametrize("width", [100, 1_000_000])
def test_slices_pickles_and_summaries(rng, width):
    X = sparse.random_array((40, width), density=20 / width, rng=rng, format="csr") != 0
    bits = pack(X)
    assert bits.is_packed == (width == 100)
    assert np.array_equal(bits.column_counts(), X.sum(axis=0))
    assert np.array_equal(bits.layers[bits.ranks], X.sum(axis=1))
    assert np.array_equal(bits.by_weight, np.argsort(bits.weights, kind="stable"))
    for rows in slice(3, 30, 2), np.array([5, -1, 5]), np.arange(40) % 3 == 0, slice(0):
        part = pickle.loads(pickle.dumps(bits[rows]))
        assert (part.listed() != X[rows]).nnz == 0
        assert np.array_equal(part.weights, X[rows].sum(axis=1))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_refusals_name_the_cause(form):
    with pytest.raises(ValueError, match=r"Reader needs bits.*column 1 holds 2.*MinMax"):
        require_bits(as_table(form([[1, 0], [0, 2]])), "Reader")
    with pytest.raises(ValueError, match="NaN"):
        require_bits(as_table(form([[1, np.nan]])), "Reader")
