import gc
import math
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from eukern.data.conversion import as_table
from eukern.kernels.euclidean import Euclidean, RadialKernel
from eukern.pairs import tables


def smooth_tanimoto(p, q, t):
    return (t + 1) / (p + q - t + 1)


def by_formula(g, X, Y):
    X, Y = X.astype(float), Y.astype(float)
    return g((X * X).sum(axis=1)[:, None], (Y * Y).sum(axis=1), X @ Y.T)


@dataclass(frozen=True)
class Distance(RadialKernel):
    """Not positive definite, but it shows what a radial kernel is given."""

    def of_distance(self, n, squared):
        return squared


class Recorder:
    def __init__(self):
        self.asked = []

    def __call__(self, p, q, t):
        self.asked.append(np.stack([p, q, t]).reshape(3, -1))
        return smooth_tanimoto(p, q, t)


def all_densities(rng, count, width):
    X = rng.random((count, width)) < rng.random((count, 1))
    X[0], X[1] = 0, 1
    return X


@pytest.mark.parametrize("width", [1, 20, 130, 10_000])
def test_bits_match_the_formula(rng, width):
    X, Y = all_densities(rng, 150, width), all_densities(rng, 270, width)
    cases = [
        (Euclidean(smooth_tanimoto), smooth_tanimoto),
        (Distance(), lambda p, q, t: p + q - 2 * t),
    ]
    for kernel, g in cases:
        expected = by_formula(g, X, Y)
        a, b = (kernel.prepare(as_table(side)) for side in (X, Y))
        assert np.array_equal(kernel.block(a[:1], b[5:6]), expected[:1, 5:6])
        assert np.array_equal(kernel.block(a, b), expected)
        assert np.array_equal(kernel.matrix(a, b), expected)
        assert np.array_equal(kernel.matrix(a), by_formula(g, X, X))
        assert np.array_equal(kernel.diagonal(a), kernel.matrix(a).diagonal())
        for shape in (), (1,), (4,), (40,), (0,):
            coef = rng.normal(size=(len(Y), *shape))
            product = kernel.matmul(a, b, coef)
            assert product.shape == (len(X), *shape)
            assert np.allclose(product, expected @ coef)


@pytest.mark.parametrize("scale", [1, 0.5])
def test_no_rows(scale):
    kernel = Distance()
    rows = kernel.prepare(as_table(scale * np.eye(3)))
    assert kernel.block(rows[:0], rows).shape == (0, 3)
    assert kernel.matrix(rows, rows[:0]).shape == (3, 0)
    assert kernel.diagonal(rows[:0]).shape == (0,)
    assert kernel.matmul(rows, rows[:0], np.empty(0)).tolist() == [0, 0, 0]


@pytest.mark.parametrize("width", [12, 5000])
def test_g_is_asked_only_about_possible_codes_of_layers_that_occur(rng, width):
    X, g = all_densities(rng, 60, width), Recorder()
    Euclidean(g)(X[:20], X[20:])
    p, q, t = np.hstack(g.asked)
    assert ((np.maximum(p + q - width, 0) <= t) & (t <= np.minimum(p, q))).all()
    pairs = {frozenset((a, b)) for a in X[:20].sum(axis=1) for b in X[20:].sum(axis=1)}
    assert set(map(frozenset, zip(p, q, strict=True))) == pairs


def test_tables_are_kept_but_not_pickled_and_die_with_the_kernel(rng):
    X, g = all_densities(rng, 100, 20), Recorder()
    kernel = Euclidean(g)
    kernel(X)
    g.asked.clear()
    kernel(X[::2], X[::3])
    assert not g.asked
    assert pickle.dumps(kernel) == pickle.dumps(Euclidean(g))
    assert kernel == Euclidean(g)
    key = id(kernel)
    assert key in tables._tables
    del kernel
    gc.collect()
    assert key not in tables._tables


def test_many_small_calls_end_up_with_a_table(rng):
    X, g = all_densities(rng, 40, 200), Recorder()
    kernel = Euclidean(g)
    for _ in range(40):
        g.asked.clear()
        kernel(X)
    assert not g.asked


def test_a_full_table_is_replaced_while_threads_use_it(rng, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ENTRIES", 400)
    monkeypatch.setattr(tables, "_MOST_LAYERS", 20)
    kernel = Euclidean(smooth_tanimoto)
    batches = [all_densities(rng, rng.integers(2, 30), 60 + (i % 20 == 0)) for i in range(150)]
    with ThreadPoolExecutor(4) as pool:
        for X, gram in zip(batches, pool.map(kernel, batches), strict=True):
            assert np.array_equal(gram, by_formula(smooth_tanimoto, X, X))
    assert len(tables.tables_of(kernel)._by_layers.entries) <= 401


def test_g_may_take_single_numbers_or_give_a_constant(rng):
    X = all_densities(rng, 20, 90)
    t = X.astype(float) @ X.T
    assert np.array_equal(Euclidean(lambda p, q, t: math.comb(t, 2))(X), t * (t - 1) / 2)
    assert np.array_equal(Euclidean(lambda p, q, t: t if p == q else 0).diag(X), X.sum(axis=1))
    assert np.array_equal(Euclidean(lambda p, q, t: 2**t)(X), 2.0**t)
    braun_blanquet = Euclidean(lambda p, q, t: t / np.max([p, q, 1 + 0 * t]))
    assert np.array_equal(braun_blanquet(X), t / np.maximum.outer(*[t.diagonal()] * 2).clip(1))
    assert (Euclidean(lambda p, q, t: 3)(X) == 3).all()


@pytest.mark.parametrize(
    ("g", "message"),
    [
        (lambda p, q, t: t / (p + q - t), r"\(0, 0, 0\), g is not finite"),
        (lambda p, q, t: int(t) / int(p + q - t), r"\(0, 0, 0\), g is not finite"),
        (lambda p, q, t: t / (p + 1), "swapped"),
    ],
)
def test_a_faulty_g_is_named(g, message):
    with pytest.raises(ValueError, match=message):
        Euclidean(g)([[0, 0], [1, 0], [1, 1]])


def test_bad_input_is_refused():
    with pytest.raises(TypeError, match="function"):
        Euclidean(3)
    with pytest.raises(ValueError, match="MinMax"):
        Euclidean(smooth_tanimoto)([[1, 2], [2, 1]])
    kernel = Distance()
    for scale in 1, 0.5:
        a, b = (kernel.prepare(as_table(scale * np.eye(width))) for width in (3, 4))
        with pytest.raises(ValueError, match="3 and of 4 columns"):
            kernel.block(a, b)
        with pytest.raises(ValueError, match="3 rows, but 4 coefficients"):
            kernel.matmul(a, a, np.ones(4))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("shape", ["plain", "offset", "twins", "clusters", "huge"])
def test_distances_keep_their_digits(rng, shape, form):
    X = rng.normal(size=(200, 8))
    X = {
        "plain": X,
        "offset": X + 1e9,
        "twins": X[np.arange(200) // 4] + 1e-9 * X * (np.arange(200) % 2)[:, None],
        "clusters": X + 1e7 * rng.integers(-1, 2, (200, 1)),
        "huge": 1e150 * X + 1e160,
    }[shape]
    X = np.hstack([X, np.zeros((200, 60))])
    expected = cdist(X, X, "sqeuclidean")
    assert np.allclose(Distance()(form(X)), expected, rtol=1e-12, atol=0)
    assert np.allclose(Distance()(form(X[3:4]), form(X[2:3])), expected[3, 2], rtol=1e-12, atol=0)
    assert not Distance().diag(form(X)).any()


@pytest.mark.parametrize("width", [50, 20_000])
def test_any_form_meets_any_other(rng, width):
    bits = rng.random((2, 12, width)) < 0.01
    reals = bits[1] * rng.normal(size=width)
    sides = [(X, form(X)) for X in (bits[0], reals) for form in (np.array, sparse.csr_array)]
    kernel = Euclidean(smooth_tanimoto, bits_only=False)
    for X, left in sides:
        for Y, right in sides:
            assert np.allclose(kernel(left, right), by_formula(smooth_tanimoto, X, Y), rtol=1e-12)
            assert np.allclose(Distance()(left, right), cdist(X, Y, "sqeuclidean"), rtol=1e-12)


@pytest.mark.parametrize("scale", [1.0, 0.5])
def test_a_million_columns_are_never_made_dense(rng, scale):
    small = sparse.csr_array(scale * (rng.random((300, 500)) < 0.05))
    wide = sparse.csr_array((small.data, small.indices * 2000, small.indptr), shape=(300, 10**6))
    kernels = Distance(), Euclidean(smooth_tanimoto, bits_only=False)
    for kernel in kernels:
        assert np.allclose(kernel(wide), kernel(small.toarray()), rtol=1e-12)
    tracemalloc.start()
    for kernel in kernels:
        kernel(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * 10**6 / 8 / 3
