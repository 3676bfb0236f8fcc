import itertools
import pickle

import numpy as np
import pytest
from scipy.stats import binom

from eukern.data.conversion import as_table
from eukern.kernels.hamming import HammingFamily, HammingKernel, KrawtchoukKernel
from eukern.kernels.johnson import JohnsonKernel
from eukern.kernels.johnson_family import JohnsonFamily
from eukern.kernels.orders import product_orders
from eukern.runtime.memory import using_memory

FAMILIES = [
    JohnsonFamily(),
    JohnsonFamily(degrees=[3, 1], links=[2]),
    JohnsonFamily(link_layers=False),
    JohnsonFamily(link_layers=False, degrees=[2, 3]),
    HammingFamily(),
    HammingFamily(degrees="all"),
    HammingFamily(degrees=[1, 4, 99]),
]
CUBE = np.array(list(itertools.product([0, 1], repeat=6)))


def fitted(family, X):
    family = family.fitted_to(as_table(X))
    return family, family.prepare(as_table(X))


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_a_family_agrees_with_its_members(rng, family):
    X = rng.random((70, 11)) < rng.random((70, 1))
    X[0], X[1] = 0, 1
    family, rows = fitted(family, X)
    assert pickle.loads(pickle.dumps(family)) == family == family.fitted_to(as_table(X))
    count = len(family.labels)
    assert len(set(family.labels)) == len(family.simplices()) == count
    vertices = np.array([family.at(unit)(X) for unit in np.eye(count)])
    assert np.linalg.eigvalsh(vertices).min() > -1e-10
    assert vertices.any(axis=(1, 2)).all()
    weights = rng.random(count)
    for part in np.arange(70), np.arange(5, 20):
        W, grams = rng.normal(size=(len(part), len(part))), vertices[:, part][:, :, part]
        K, pullback = family.on(rows[part])(weights)
        assert np.allclose(K, np.tensordot(weights, grams, 1), rtol=0, atol=1e-12)
        assert np.allclose(K, family.at(weights)(X[part]), rtol=0, atol=1e-12)
        assert np.allclose(pullback(W), np.tensordot(grams, W, 2), rtol=0, atol=1e-10)
    variances = family.order_variances(weights, rows)
    assert variances.sum() == pytest.approx(family.at(weights).diag(X).mean(), rel=1e-11)


@pytest.mark.parametrize("block", ["cross_layer_small", "cross_layer_large"])
def test_johnson_kernels_match_exact_values(reference, block):
    for case in reference[block]["cases"]:
        n, p, q = case["n"], case["p"], case["q"]
        for value in case["values"][::3]:
            X = np.zeros((2, n), dtype=bool)
            X[0, :p] = X[1, p - value["t"] : p - value["t"] + q] = True
            link = (min(p, q) / max(p, q)) ** 8 if p != q else 1
            kernel = JohnsonKernel([2, 3], [value["j"]] * 2, links=[0, 8])
            expected = (2 + 3 * link) * value["float"]
            assert kernel(X[:1], X[1:])[0, 0] == pytest.approx(expected, abs=5e-12)


def test_the_default_has_thirty_kernels_less_those_that_vanish(rng):
    assert len(fitted(JohnsonFamily(), rng.random((50, 200)) < 0.2)[0].labels) == 30
    assert fitted(JohnsonFamily(), CUBE)[0].degrees == (0, 1, 2, 3)


def test_one_layer_reaches_the_identity_and_still_predicts_on_others(rng):
    X = np.eye(3, dtype=bool)[rng.integers(0, 3, (40, 29))].reshape(40, -1)
    family, _ = fitted(JohnsonFamily(), X)
    assert family.labels[-2:] == ("degree 24", "degree 29")
    assert np.allclose(family.at(np.eye(11)[-1])(X), np.eye(40), atol=1e-6)
    kernel, unknown_category = family.at(np.ones(11)), X * (np.arange(87) >= 3)
    assert np.array_equal(kernel(unknown_category, X).argmax(axis=1), np.arange(40))
    assert not kernel.unseen_layers(kernel.prepare(as_table(unknown_category))).any()


def test_the_published_family_is_layer_by_layer():
    weights = CUBE.sum(axis=1)
    family, rows = fitted(JohnsonFamily(link_layers=False), CUBE[np.isin(weights, [0, 3, 5])])
    assert family.simplices().tolist() == [0, 1, 1, 1, 1, 2, 2]
    # A layer's identity has weight m_j / C(n, p) on vertex j.
    identity = np.array([1, 1 / 20, 5 / 20, 9 / 20, 5 / 20, 1 / 6, 5 / 6])
    kernel, seen = family.at(identity), np.isin(weights, [0, 3, 5])
    assert np.allclose(kernel(CUBE), np.diag(seen))
    assert np.array_equal(kernel.unseen_layers(kernel.prepare(as_table(CUBE))), ~seen)
    assert np.allclose(family.order_variances(identity, rows), np.array([3, 10, 9, 5]) / 27)


def test_krawtchouk_kernels_are_means_of_parities():
    for degree in range(7):
        sets = list(itertools.combinations(range(6), degree))
        parities = np.array([(1 - 2 * CUBE[:, list(s)]).prod(axis=1) for s in sets])
        assert np.allclose(KrawtchoukKernel([1], [degree])(CUBE), parities.T @ parities / len(sets))


def test_hamming_follows_its_formula_and_ignores_flips(rng):
    X = rng.random((60, 90)) < rng.random(90)
    h, weights = (X[:, None] != X).sum(axis=2), rng.random(10)
    family, rows = fitted(HammingFamily(), X)
    expected = sum(
        w * np.exp(-g * h / h.mean()) for w, g in zip(weights, family.rates, strict=True)
    )
    assert np.allclose(family.at(weights)(X), expected, rtol=1e-13)
    other, flipped = fitted(HammingFamily(), X ^ (rng.random(90) < 0.5))
    assert other == family
    assert np.array_equal(other.on(flipped)(weights)[0], family.on(rows)(weights)[0])
    assert np.array_equal(*(family.order_variances(weights, side) for side in (rows, flipped)))


def test_hamming_on_rows_that_are_all_the_same():
    family, rows = fitted(HammingFamily(), np.ones((4, 5)))
    assert np.allclose(family.on(rows)(np.ones(10))[0], 10)
    assert family.order_variances(np.ones(10), rows).tolist() == [10]


def test_hamming_orders_are_the_anova_decomposition(rng):
    # Independent columns with frequencies 1/2, 1/3 and 1/4.
    X = np.array(list(itertools.product([0, 1], [0, 0, 1], [0, 0, 0, 1])))
    family, rows = fitted(HammingFamily(), X)
    weights, expected = rng.random(10), np.zeros(4)
    K = family.at(weights)(X)
    for varies in itertools.product([0, 1], repeat=3):
        projector = np.ones((1, 1))
        for size, chosen in zip((2, 3, 4), varies, strict=True):
            mean = np.full((size, size), 1 / size)
            projector = np.kron(projector, np.eye(size) - mean if chosen else mean)
        expected[sum(varies)] += np.trace(projector @ K) / len(X)
    assert np.allclose(family.order_variances(weights, rows), expected)


def test_product_orders(rng):
    shares, expected = np.append(rng.random(11), [0, 1]), np.ones(1)
    for share in shares:
        expected = np.convolve(expected, [1 - share, share])
    assert np.allclose(product_orders(shares, 15), np.pad(expected, (0, 2)))
    assert np.allclose(product_orders(shares, 4), expected[:5])
    assert product_orders([], 1).tolist() == [1, 0]
    orders = product_orders(np.full(10_000, 0.003))
    assert np.allclose(orders, binom.pmf(np.arange(len(orders)), 10_000, 0.003), rtol=1e-9, atol=0)
    assert len(orders) < 100
    assert orders.sum() == pytest.approx(1, abs=1e-11)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: JohnsonFamily(degrees=[1.5]), "whole numbers"),
        (lambda: JohnsonFamily(degrees=3), "list"),
        (lambda: JohnsonFamily(links=[]), "one or more"),
        (lambda: JohnsonFamily(link_layers="no"), "True or False"),
        (lambda: JohnsonFamily(layers=[1]), "only with link_layers=False"),
        (lambda: JohnsonFamily(link_layers=False).labels, "fitted_to"),
        (lambda: fitted(JohnsonFamily(degrees=[4]), CUBE), "highest degree is 3"),
        (lambda: fitted(JohnsonFamily(), CUBE[:0]), "no rows"),
        (lambda: fitted(JohnsonFamily(), 2 * CUBE), "MinMax"),
        (lambda: JohnsonKernel([-1], [0]), "not negative"),
        (lambda: JohnsonKernel([1, 1], [0]), "2 weights but 1 degrees"),
        (lambda: JohnsonKernel([1], [0], links=[0], layers=[1]), "not both"),
        (lambda: HammingKernel([1], [np.nan]), "finite"),
        (lambda: HammingFamily(mean_distance=0), "positive"),
        (lambda: HammingFamily(degrees="some"), "list"),
        (lambda: HammingFamily().at(np.ones(10)), "fitted_to"),
        (lambda: fitted(HammingFamily(degrees=[7]), CUBE), "exceeds the 6 bits"),
        (lambda: fitted(HammingFamily(degrees="all"), np.ones((1, 5000))), "at most"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("family", [JohnsonFamily(), HammingFamily()], ids=repr)
def test_too_many_rows_at_once_are_refused(family):
    family, rows = fitted(family, CUBE)
    with using_memory("10kB"), pytest.raises(MemoryError, match="64 rows"):
        family.on(rows)
