import numpy as np
import pytest
from samples import classes_of, fingerprints

from eukern import KernelClassifier, KernelRegressor, kernels, load


def test_it_is_sgd_on_explicit_features(rng):
    X, y = rng.normal(size=(50, 4)), rng.normal(size=50)
    weights = np.zeros(4)
    for row, target in zip(X, y, strict=True):
        weights += 0.3 / (1 + 0.3 * row @ row) * (target - row @ weights) * row
    model = KernelRegressor(kernels.Linear(), C=0.3, fit_intercept=False)
    for rows in np.split(np.arange(50), [1, 20]):
        model.partial_fit(X[rows], y[rows])
    np.testing.assert_allclose(model.predict(np.eye(4)), weights, atol=1e-12)


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_chunks_and_a_reload_change_nothing(tmp_path, loss):
    X, y = fingerprints(700)
    labels, options = classes_of(y, 3), {"kernel": kernels.Linear(), "loss": loss, "C": 0.5}
    whole = KernelClassifier(**options).partial_fit(X[:600], labels[:600], classes=[0, 1, 2])
    model = KernelClassifier(**options).partial_fit(X[:1], labels[:1], classes=[2, 1, 0])
    model.partial_fit(X[1:250], labels[1:250]).save(tmp_path / "model")
    model = load(tmp_path / "model").partial_fit(X[250:600], labels[250:600])
    np.testing.assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-9)
    np.testing.assert_array_equal(model.support_, whole.support_)
    assert model.score(X[600:], labels[600:]) > 0.6


@pytest.mark.parametrize("solver", ["auto", "pegasos"])
def test_it_continues_from_a_fit(solver):
    X, y = fingerprints(900)
    model = KernelRegressor(kernels.Tanimoto(), C=2).fit(X[:40], y[:40]).set_params(solver=solver)
    before = model.score(X[800:], y[800:])
    assert model.partial_fit(X[40:800], y[40:800]).score(X[800:], y[800:]) > before + 0.1
    assert model.neighbors(X[500:501], 1)[0] == 500


def test_it_is_offered_only_with_a_fixed_kernel():
    assert not hasattr(KernelRegressor(), "partial_fit")
    assert not hasattr(KernelClassifier([kernels.Linear()]), "partial_fit")


def test_classes_are_needed_and_kept():
    X, model = np.eye(3), KernelClassifier(kernels.Linear())
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(X, [0, 1, 1])
    with pytest.raises(ValueError, match="not among the classes: 2"):
        model.partial_fit(X, [0, 1, 2], classes=[0, 1])
    with pytest.raises(ValueError, match="differs from the earlier"):
        model.partial_fit(X, [0, 1, 1], classes=[0, 1]).partial_fit(X, [0, 1, 2], classes=[0, 1, 2])
