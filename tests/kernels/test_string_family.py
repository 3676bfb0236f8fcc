from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from eukern import KernelClassifier, KernelRegressor, kernels
from eukern.data.conversion import as_table
from eukern.kernels.string_family import SubsequenceFamily, SubsequenceMixture

RAGGED = ["", "a", "abab", "banana bread", "bandana", "cabana boat", "ababab", "nab"]
EVEN = ["acgtacga", "acgtacgt", "ttgtacca", "gggtacaa", "acgaaaga"]


def unit_vectors(X, items, power):
    counts = [Counter(items(x)) for x in X]
    keys = list(set().union(*counts))
    vectors = np.array([[count[key] for key in keys] for count in counts]) ** power
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)


def squared_distances(vectors):
    return ((vectors[:, None] - vectors) ** 2).sum(axis=2)


def spaced_triples(x):
    return [(g, x[i : i + 2], x[i + 2 + g]) for g in (1, 2, 3) for i in range(len(x) - 2 - g)]


@pytest.mark.parametrize(
    ("weights", "items"),
    [
        ({"contiguous": [0, 1]}, lambda x: [x[i : i + 2] for i in range(len(x) - 1)]),
        ({"aligned": [0, 1]}, lambda x: [(i, x[i : i + 2]) for i in range(len(x) - 1)]),
        ({"spaced": [0, 1]}, spaced_triples),
    ],
)
def test_cosines_match_their_definitions(weights, items):
    vectors = unit_vectors(RAGGED, items, 0.5)
    assert_allclose(SubsequenceMixture(**weights)(RAGGED), vectors @ vectors.T, atol=1e-14)


def test_the_other_kinds_match_their_definitions():
    distances = squared_distances(unit_vectors(RAGGED, list, 1))
    kernel = SubsequenceMixture(composition=2, composition_scale=0.7)
    assert_allclose(kernel(RAGGED), 2 * np.exp(-distances / 0.7))
    shares = np.array([[np.mean(np.array(list(x)) != list(y)) for y in EVEN] for x in EVEN])
    assert_allclose(SubsequenceMixture(mismatches=1, mismatch_scale=0.5)(EVEN), np.exp(-4 * shares))
    assert_allclose(SubsequenceMixture(size=1)(["abc"], ["", "x" * 7]), [[1 / 4, 1 / 2]])


@pytest.mark.parametrize("X", [RAGGED, EVEN, ["same"] * 3, ["", ""]])
def test_the_family_agrees_with_its_members(X, rng):
    family = SubsequenceFamily().fitted_to(as_table(X))
    rows, weights = family.prepare(as_table(X)), rng.random(len(family.labels)) + 0.1
    K, pullback = family.on(rows)(weights)
    assert_allclose(K, family.at(weights)(X), atol=1e-13)
    W = rng.normal(size=K.shape)
    members = [family.at(alone)(X) for alone in np.eye(len(weights))]
    assert_allclose(pullback(W), [(W * member).sum() for member in members], atol=1e-12)
    assert_allclose(family.order_variances(weights, rows).sum(), K.diagonal().mean())


def test_variances_are_split_by_length():
    family = SubsequenceFamily(max_length=3, aligned=False)
    chosen = {"size": 7, "contiguous, length 3": 2, "spaced, length 2": 1, "composition": 5}
    weights = np.array([chosen.get(label, 0.0) for label in family.labels])
    assert_allclose(family.order_variances(weights, family.prepare(as_table(EVEN))), [7, 5, 1, 2])


def test_what_is_taken_from_the_training_rows():
    family = SubsequenceFamily().fitted_to(as_table([*EVEN, None]))
    assert family.aligned
    assert "aligned, length 5" in family.labels
    assert_allclose(family.scales[0], squared_distances(unit_vectors(EVEN, list, 1)).mean())
    assert not SubsequenceFamily().fitted_to(as_table(RAGGED)).aligned
    given = SubsequenceFamily(aligned=False, scales=(2, 3))
    assert given.fitted_to(as_table(EVEN)) == given


def test_negligible_weights_are_dropped():
    family = SubsequenceFamily(max_length=1, aligned=False)
    member = family.at(np.array([1, 1e-9, 0.01, 0]))
    assert member == SubsequenceMixture(contiguous=[1], aligned=[0], composition=0.01)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: SubsequenceFamily(max_length=0), "max_length"),
        (lambda: SubsequenceFamily(aligned="yes"), "True or False"),
        (lambda: SubsequenceFamily(scales=(1,)), "two positive numbers"),
        (lambda: SubsequenceFamily().at(np.ones(2)), "takes 10 weights"),
        (lambda: SubsequenceMixture(spaced=[-1]), "not negative"),
    ],
)
def test_bad_arguments_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.parametrize("as_row", ["".join, lambda letters: [f"word {x}" for x in letters]])
def test_the_default_estimator_finds_the_length_that_matters(as_row, rng):
    letters = [rng.choice(list("acgt"), size) for size in rng.integers(20, 40, 300)]
    X, y = list(map(as_row, letters)), ["".join(x).count("gat") for x in letters]
    model = KernelRegressor().fit(X[:250], y[:250])
    assert model.order_weights_.argmax() == 3
    assert model.score(X[250:], y[250:]) > 0.9
    assert_allclose(model.predict(X[-1:]), model.predict(X)[-1:], atol=1e-9)
    assert_allclose(model.predict([None, X[0]]), model.predict([as_row([]), X[0]]))


@pytest.mark.parametrize(
    "kernel", [kernels.Subsequence(), kernels.GapWeighted(), kernels.Spectrum()]
)
def test_every_estimator_takes_a_list_of_strings(kernel, rng):
    X = ["".join(rng.choice(list(letters), 12)) for letters in ["aab", "abb", "cd", "cdd"] * 15]
    y = np.tile([0, 0, 1, 1], 15)
    for model in KernelClassifier(kernel), KernelRegressor(kernel), SVC(kernel=kernel):
        assert model.fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9
