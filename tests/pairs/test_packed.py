import numpy as np
import pytest
from scipy import sparse

from eukern.kernels import Tanimoto
from eukern.pairs import packed, sweep
from eukern.pairs.bits import pack, packed_together
from eukern.pairs.codes import overlaps
from eukern.pairs.packed import Coding, Pairs, prefers_columns, tiled_product
from eukern.runtime.threads import using_threads


def rows(rng, count, width, most):
    """Every weight from 0 to `most` is as likely, and rows share many of their ones."""
    ranks = np.argsort(np.arange(width) + rng.normal(0, most / 2, (count, width)), axis=1)
    return ranks.argsort(axis=1) < rng.integers(0, most + 1, (count, 1))


def problem(rng, X, Y):
    """Packed rows, a random coding, and the values that it gives."""
    a_keys, b_keys = rng.integers(0, 3, len(X)) * 4, rng.integers(0, 4, len(Y))
    starts, table = rng.integers(0, 500, 12), rng.normal(size=501 + X.shape[1])
    codes = starts[a_keys[:, None] + b_keys] + (X.astype(float) @ Y.T).astype(int)
    return pack(X), pack(Y), Coding(a_keys, b_keys, starts, table), codes, table[codes]


@pytest.mark.parametrize("by_columns", [False, True])
@pytest.mark.parametrize(
    ("height", "others", "width"),
    [(1, 1, 1), (5, 15, 63), (3, 256, 64), (70, 273, 300), (1100, 530, 130)],
)
def test_both_ways_of_counting_match_a_matrix_product(rng, by_columns, height, others, width):
    X, Y = (rows(rng, count, width, min(width, 255)) for count in (height, others))
    a, b, coding, codes, values = problem(rng, X, Y)
    pairs = Pairs(a, b, coding)
    pairs.by_columns = by_columns
    for threaded in False, True:
        assert np.array_equal(pairs.codes(threaded=threaded), codes)
        assert np.array_equal(pairs.values(threaded=threaded), values)
    for columns in 1, 3:
        coef = rng.normal(size=(others, columns))
        assert np.allclose(pairs.product(coef), values @ coef, rtol=0, atol=1e-11)
    coef = rng.normal(size=(others, 20))
    assert np.allclose(tiled_product(a, b, coding, coef), values @ coef, rtol=0, atol=1e-11)


@pytest.mark.parametrize("shared", [255, 256, 300])
def test_overlaps_at_the_limit_of_a_byte(shared):
    X = np.zeros((600, 8192), dtype=np.uint8)
    X[:, :shared] = 1
    assert prefers_columns(pack(X), pack(X), 600) == (shared < 256)
    assert (overlaps(pack(X), pack(X)) == shared).all()


def test_the_method_follows_the_density(rng):
    thin, thick = (pack(rng.random((600, 448)) < density) for density in (0.03, 0.45))
    assert prefers_columns(thin, thin, 600)
    assert not prefers_columns(thick, thick, 600)
    assert not prefers_columns(thin[:2], thin, 2)


@pytest.mark.parametrize(("height", "others"), [(40, 30_000), (3000, 700)])
def test_products_are_the_same_on_any_number_of_threads(rng, monkeypatch, height, others):
    monkeypatch.setattr(packed, "_STEP_WORDS", 1)
    a, b, coding, _, values = problem(rng, *(rows(rng, m, 40, 20) for m in (height, others)))
    coef, results = rng.normal(size=(others, 1)), []
    for threads in 1, 5:
        with using_threads(threads):
            results.append(Pairs(a, b, coding).product(coef))
    assert np.array_equal(*results)
    assert np.allclose(results[0], values @ coef, rtol=0, atol=1e-10)


def test_wide_sparse_rows_meet_packed_ones(rng):
    X, Y = rng.random((30, 20_000)) < 0.002, rng.random((20, 20_000)) < 0.1
    listed = pack(sparse.csr_array(X))
    assert not listed.is_packed
    assert np.array_equal(overlaps(listed, pack(Y)), X.astype(float) @ Y.T)
    assert np.array_equal(overlaps(pack(Y), listed), Y.astype(float) @ X.T)
    assert np.array_equal(overlaps(listed, listed), X.astype(float) @ X.T)


@pytest.mark.parametrize("columns", [900, 10**6])
def test_wide_rows_are_narrowed_to_the_columns_in_use(rng, columns):
    used = rng.choice(10**6, columns, replace=False)

    def wide(count, choices):
        at = np.repeat(np.arange(count), 150), rng.choice(choices, 150 * count)
        return (sparse.csr_array((np.ones(150 * count), at), shape=(count, 10**6)) > 0) * 1.0

    X, Y = wide(140, used), wide(300, used[: columns // 2])
    a, b = pack(X), pack(Y)
    assert (packed_together(a, b) is not None) == (columns == 900)
    expected = (X @ Y.T).toarray()
    assert np.array_equal(overlaps(a, b), expected)
    for coef in rng.normal(size=300), rng.normal(size=(300, 20)):
        similarity = expected / (a.weights[:, None] + b.weights - expected)
        assert np.allclose(Tanimoto().matmul(a, b, coef), similarity @ coef)


def test_one_signature_serves_all_input(rng):
    bits = pack(rng.random((50, 200)) < 0.2)
    bits.store.flags.writeable = False
    for part in bits, bits[::2], bits[:1], bits[np.array([3, 1])]:
        overlaps(part, bits)
        overlaps(bits, part)
    assert len(sweep.sweep.signatures) == 1
