import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from eukern import ConjunctionClassifier, EmbeddedClassifier, EmbeddedRegressor, load
from eukern.estimators.published import _best_threshold
from eukern.features import DeterministicPairEmbedding, RandomPairEmbedding


@pytest.mark.filterwarnings("ignore:.*not seen in training")
def test_the_published_learner_learns_a_halfspace_on_the_square(rng):
    X = rng.random((700, 2))
    y = np.where(X[:, 0] > X[:, 1], "above", "below")
    model = EmbeddedClassifier(DeterministicPairEmbedding(0.5), C=10).fit(X[:500], y[:500])
    assert model.duality_gap_ <= 1e-3 and model.score(X[500:], y[500:]) > 0.85
    assert np.array_equal(model.classes_[1 * (model.decision_function(X) > 0)], model.predict(X))


def test_the_random_embedding_works_from_end_to_end(rng):
    X = rng.random((200, 1))
    model = EmbeddedRegressor(RandomPairEmbedding(0.3), C=10).fit(X, X[:, 0] ** 2)
    assert model.score(X, X[:, 0] ** 2) > 0.95


def test_linked_layers_predict_on_new_layers_and_columns_are_matched_by_name(rng):
    X = pd.DataFrame(rng.normal(size=(300, 3)) * [1, 50, 1], columns=list("abc"))
    y = X["a"] + X["b"] / 50
    model = EmbeddedRegressor(link_layers=True, C=10).fit(X[:200], y[:200])
    assert model.score(X[200:][list("cab")], y[200:]) > 0.9
    assert model.feature_names_in_.tolist() == list("abc")


@pytest.mark.parametrize("degree", [3, None])
def test_a_conjunction_is_learned_through_label_noise(degree, rng):
    X = rng.random((1500, 12)) < 0.6
    truth = X[:, 0] & X[:, 1] & ~X[:, 2]
    noisy = truth ^ (rng.random(len(X)) < 0.05)
    model = ConjunctionClassifier(degree).fit(X[:1000], noisy[:1000])
    assert model.degree_ == (degree or 4)
    assert model.score(X[1000:], truth[1000:]) > 0.96 > 0.9 > 1 - truth.mean()


def test_the_threshold_makes_the_fewest_errors(rng):
    scores, weights = rng.random(40).round(1), rng.random(40)
    labels = 1 * (scores + 0.2 * rng.normal(size=40) > 0.7)
    errors = [weights @ ((scores > cut) != labels) for cut in np.arange(-0.05, 1.1, 0.1)]
    found = _best_threshold(scores, labels, weights)
    assert weights @ ((scores > found) != labels) == pytest.approx(min(errors))


@pytest.mark.parametrize(
    "model", [ConjunctionClassifier(2, C=5), EmbeddedClassifier(C=5), EmbeddedRegressor(C=5)]
)
def test_cloning_saving_and_zero_weights(model, rng, tmp_path):
    X = 1.0 * (rng.random((90, 6)) < 0.5)
    y = X[:, 0] * X[:, 1]
    with pytest.raises(NotFittedError):
        model.predict(X)
    weighted = clone(model).fit(X, y, np.arange(90) >= 20)
    expected = clone(model).fit(X[20:], y[20:]).predict(X[20:])
    weighted.save(tmp_path / "model.eukern")
    for copy in (pickle.loads(pickle.dumps(weighted)), load(tmp_path / "model.eukern")):
        assert copy.predict(X[20:]) == pytest.approx(expected)


def test_the_conjunction_learner_needs_bits_and_two_classes():
    with pytest.raises(ValueError, match="3 class"):
        ConjunctionClassifier().fit(np.eye(3), [0, 1, 2])
    with pytest.raises(ValueError, match="MinMax"):
        ConjunctionClassifier().fit(2 * np.eye(3), [0, 1, 1])
