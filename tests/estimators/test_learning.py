"""What a default fit learns, and what it says of itself."""

import numpy as np
import pytest
from samples import classes_of, fingerprints, mixed_table, rmse
from scipy.special import expit
from sklearn.metrics import log_loss, recall_score

from eukern import KernelClassifier, KernelRegressor, kernels


@pytest.mark.parametrize("criterion", ["loo", "evidence", "alignment"])
@pytest.mark.parametrize("order", [1, 2])
def test_the_planted_order_is_found(rng, criterion, order):
    X = rng.permuted(np.tile(np.arange(16) < 8, (450, 1)), axis=1)
    signs = 2.0 * X - 1
    y = signs @ rng.normal(size=16)
    if order == 2:
        y = np.einsum("ij,jk,ik->i", signs, np.triu(rng.normal(size=(16, 16)), 1), signs)
    model = KernelRegressor(kernels.JohnsonFamily(), criterion=criterion).fit(X[:400], y[:400])
    assert model.order_weights_.argmax() == order
    assert model.order_weights_.sum() == pytest.approx(1)
    assert model.score(X[400:], y[400:]) > 0.9


def test_learning_beats_a_fixed_kernel():
    X, y = fingerprints(500)
    learned, fixed = (
        KernelRegressor(k).fit(X[:400], y[:400]) for k in ("auto", kernels.Tanimoto())
    )
    assert rmse(learned.predict(X[400:]), y[400:]) < rmse(fixed.predict(X[400:]), y[400:])
    assert learned.history_[-1] < learned.history_[0]


def test_the_fitted_attributes_give_the_model_again():
    X, y = fingerprints(100)
    model = KernelRegressor().fit(X, y)
    assert (model.criterion_, model.loss_, model.solver_) == ("loo", "squared", "cholesky")
    again = KernelRegressor(model.kernel_, C=model.C_).fit(X, y)
    np.testing.assert_allclose(again.predict(X), model.predict(X), atol=1e-6)


def test_columns_that_matter_get_the_weight():
    frame, y = mixed_table(300)
    model = KernelRegressor().fit(frame, y)
    importance = dict(zip(frame.columns, model.feature_importances_, strict=True))
    assert importance["dose"] + importance["solvent"] > 0.99
    assert min(importance["dose"], importance["solvent"]) > 0.3
    assert "relevance of column 'dose'" in model.kernel_labels_


def test_relevance_is_dropped_when_all_columns_matter_alike(rng):
    X = rng.normal(size=(200, 12))
    model = KernelRegressor().fit(X, X.sum(axis=1) + rng.normal(size=200))
    assert not any("relevance" in label for label in model.kernel_labels_)


def test_error_bars_match_a_gaussian_process_by_brute_force(rng):
    X, y = fingerprints(60)
    new, kernel, weights = fingerprints(5, seed=1)[0], kernels.Tanimoto(), rng.uniform(1, 2, 60)
    model = KernelRegressor(kernel, C=4).fit(X, y, weights)
    noisy = kernel(X) + 1e6 + np.diag(1 / (4 * weights))  # the intercept as a vague constant

    def predict(kept, between, own):
        solved = np.linalg.solve(noisy[np.ix_(kept, kept)], between)
        return solved.T @ y[kept], own - np.sum(solved * between, axis=0)

    others = [np.delete(np.arange(60), row) for row in range(60)]
    held = np.array([predict(k, noisy[k, row], noisy[row, row]) for row, k in enumerate(others)])
    scale = np.mean((held[:, 0] - y) ** 2 / held[:, 1])
    mean, variance = predict(np.arange(60), kernel(X, new) + 1e6, 1 + 1e6)
    ours = model.predict(new, return_std=True, include_noise=False)
    np.testing.assert_allclose(ours, [mean, np.sqrt(scale * variance)], atol=1e-4)
    with_noise = model.predict(new, return_std=True)[1]
    np.testing.assert_allclose(with_noise**2 - ours[1] ** 2, model.noise_variance_)


def test_intervals_cover_and_the_variance_adds_up():
    frame, y = mixed_table(1000)
    model = KernelRegressor().fit(frame[:400], y[:400])
    mean, std = model.predict(frame[400:], return_std=True)
    assert 0.85 < np.mean(np.abs(mean - y[400:]) < 1.645 * std) < 0.95
    assert model.noise_variance_ == pytest.approx(0.01, rel=0.4)
    assert sum(model.variance_components_.values()) == pytest.approx(y.var(), rel=0.2)


def test_targets_share_a_kernel_but_not_a_scale():
    X, y = fingerprints(100)
    one = KernelRegressor().fit(X, y).predict(X, return_std=True)
    model = KernelRegressor().fit(X, np.column_stack([y, 5 - 100 * y, np.ones(100)]))
    mean, std = model.predict(X, return_std=True)
    np.testing.assert_allclose(mean.T, [one[0], 5 - 100 * one[0], np.ones(100)], atol=1e-4)
    np.testing.assert_allclose(std.T, [one[1], 100 * one[1], np.zeros(100)], atol=1e-4)
    assert KernelRegressor(loss="huber").fit(X, y[:, None]).predict(X).shape == (100, 1)


def test_groups_give_honest_error_bars_for_new_groups(rng):
    groups = np.repeat(np.arange(120), 5)
    X = rng.normal(size=(120, 4))[groups] + 0.01 * rng.normal(size=(600, 4))
    y = X[:, 0] + rng.normal(size=120)[groups] + 0.05 * rng.normal(size=600)
    fixed = kernels.Gaussian(sigma=3)
    plain = KernelRegressor(fixed).fit(X[:300], y[:300])
    grouped = KernelRegressor(fixed).fit(X[:300], y[:300], groups=groups[:300])
    mean, std = grouped.predict(X[300:], return_std=True)
    assert rmse(mean, y[300:]) < 0.8 * rmse(plain.predict(X[300:]), y[300:])
    assert 0.7 < std.mean() / rmse(mean, y[300:]) < 1.4


@pytest.mark.parametrize("quantile", [0.1, 0.8])
def test_the_pinball_loss_predicts_its_quantile(rng, quantile):
    X = rng.uniform(size=(900, 1))
    y = 3 * X[:, 0] + rng.normal(size=900)
    model = KernelRegressor(loss="pinball", quantile=quantile).fit(X[:400], y[:400])
    assert np.mean(y[400:] < model.predict(X[400:])) == pytest.approx(quantile, abs=0.06)


@pytest.mark.parametrize("loss", ["auto", "logistic", "hinge", "squared"])
def test_probabilities_are_near_the_true_ones(rng, loss):
    X = rng.normal(size=(2500, 3))
    truth = expit(2 * X[:, 0] - X[:, 1])
    y = rng.random(2500) < truth
    model = KernelClassifier(loss=loss).fit(X[:500], y[:500])
    assert log_loss(y[500:], model.predict_proba(X[500:])) < log_loss(y[500:], truth[500:]) + 0.04


def test_class_weights_act_as_sample_weights():
    X, y = fingerprints(600)
    rare = y + np.random.default_rng(1).normal(size=600) > 3.5
    plain = KernelClassifier().fit(X[:300], rare[:300])
    given = KernelClassifier(class_weight={True: 3}).fit(X[:300], rare[:300])
    weighted = KernelClassifier().fit(X[:300], rare[:300], np.where(rare[:300], 3, 1))
    np.testing.assert_array_equal(given.predict_proba(X), weighted.predict_proba(X))
    balanced = KernelClassifier(class_weight="balanced").fit(X[:300], rare[:300])
    recalls = [recall_score(rare[300:], model.predict(X[300:])) for model in (plain, balanced)]
    assert recalls[1] > recalls[0]


def test_neighbors_are_the_most_similar_training_rows():
    X, y = fingerprints(80)
    new = np.vstack([X[7], fingerprints(20, seed=1)[0]])
    positions, similarities = KernelRegressor(kernels.Tanimoto()).fit(X, y).neighbors(new, 3)
    tanimoto = kernels.Tanimoto()(new, X)
    np.testing.assert_allclose(similarities, -np.sort(-tanimoto, axis=1)[:, :3])
    np.testing.assert_allclose(similarities, np.take_along_axis(tanimoto, positions, axis=1))
    positions, similarities = KernelClassifier().fit(X, classes_of(y)).neighbors(new, 100)
    assert (positions.shape, positions[0, 0]) == ((21, 80), 7)
    assert similarities[0, 0] == pytest.approx(1)


def test_only_strange_rows_are_out_of_domain():
    X, y = fingerprints(600)
    model = KernelRegressor().fit(X[:300], y[:300])
    assert not model.out_of_domain(X[:300]).any()
    assert model.out_of_domain(X[300:]).mean() < 0.08
    assert model.out_of_domain(1 - X[:20]).all()
    frame, y = mixed_table(200)
    assert KernelRegressor().fit(frame, y).out_of_domain(frame.assign(idle=30.0)).all()


def test_verbose_shows_progress_on_stderr(capsys):
    KernelRegressor().fit(*fingerprints(40))
    assert capsys.readouterr() == ("", "")
    KernelRegressor(verbose=True).fit(*fingerprints(40))
    shown = capsys.readouterr()
    assert shown.out == "" and "Learning the kernel" in shown.err
