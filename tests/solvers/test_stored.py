import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, SVR
from solver_problems import BOXED, LOSSES, make_problem, objective, optimum

from eukern.solvers import cholesky
from eukern.solvers.gram import StoredGram
from eukern.solvers.losses import make_loss
from eukern.solvers.solve import solve

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", LOSSES)
def test_agrees_with_cvxpy_and_the_gap_bounds_the_excess(name, fit_intercept):
    _, K, loss, y, weights = make_problem(name)
    least, predictions = optimum(K, name, y, weights, fit_intercept)
    for tol in (0.1, 1e-3, 1e-10):
        found = solve(StoredGram(K), loss, y, weights, fit_intercept=fit_intercept, tol=tol)
        value = objective(K, loss, y, weights, found)
        assert found.converged and found.gap <= tol
        assert -1e-7 <= (value - least) / value <= found.gap + 1e-7
    np.testing.assert_allclose(K @ found.coef + found.intercept, predictions, atol=1e-3)
    assert abs(found.coef.sum()) < 1e-9 if fit_intercept else found.intercept == 0


@pytest.mark.parametrize("name", ["hinge", "epsilon_insensitive"])
def test_agrees_with_libsvm(name):
    _, K, loss, y, weights = make_problem(name, 1200)
    model = SVC() if name == "hinge" else SVR(epsilon=0.2)
    model.set_params(kernel="precomputed", tol=1e-7).fit(K, y, sample_weight=weights)
    expected = model.decision_function(K) if name == "hinge" else model.predict(K)
    found = solve(StoredGram(K), loss, y, weights, tol=1e-8)
    np.testing.assert_allclose(K @ found.coef + found.intercept, expected, atol=2e-3)
    assert abs(np.count_nonzero(found.coef) - len(model.support_)) <= 2


@pytest.mark.parametrize("name", LOSSES)
def test_weights_act_as_dropped_and_repeated_rows(name, rng):
    _, K, loss, y, _ = make_problem(name)
    counts = rng.integers(0, 3, len(y))
    rows = np.repeat(np.arange(len(y)), counts)
    weighted = solve(StoredGram(K), loss, y, counts, tol=1e-12)
    repeated = solve(StoredGram(K[np.ix_(rows, rows)]), loss, y[rows], rows * 0 + 1, tol=1e-12)
    assert not weighted.coef[counts == 0].any()
    np.testing.assert_allclose(K @ weighted.coef, K[:, rows] @ repeated.coef, atol=1e-5)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", ["logistic", *BOXED])
def test_warm_starts(name, fit_intercept, rng):
    _, K, loss, y, weights = make_problem(name, 80)
    weights[:20] = 0
    options = {"fit_intercept": fit_intercept, "tol": 1e-9}
    cold = solve(StoredGram(K), loss, y, weights, **options)
    warm = solve(StoredGram(K), loss, y, weights, start=cold.coef, **options)
    assert warm.iterations <= 1 < cold.iterations
    start = 5 + 10 * rng.normal(size=len(y))
    kept = start.copy()
    wild = solve(StoredGram(K), loss, y, weights, start=start, **options)
    np.testing.assert_allclose(K @ wild.coef, K @ cold.coef, atol=1e-3)
    np.testing.assert_array_equal(start, kept)


@pytest.mark.parametrize("targets", [1, 3, 7])
@pytest.mark.parametrize("overwrite", [True, False])
@pytest.mark.parametrize("size", [1, 30, 1100])
def test_cholesky_solves_the_bordered_system_to_double_precision(size, overwrite, targets, rng):
    _, K, loss, _, weights = make_problem("squared", size, C=30)
    y = rng.normal(size=(size, targets)) * [1e-30, 1e30, 0, 1, 1, 1, 1][:targets]
    bordered = np.block([[K + np.diag(1 / weights), np.ones((size, 1))], [np.ones(size), 0]])
    expected = np.linalg.solve(bordered, np.vstack([y, np.zeros(targets)]))
    gram = StoredGram(K.copy(), overwrite=overwrite)
    found = solve(gram, loss, y, weights)
    error = np.vstack([found.coef, found.intercept]) - expected
    assert (np.abs(error).max(axis=0) <= 1e-7 * np.abs(expected).max(axis=0)).all()
    assert overwrite or np.array_equal(gram.matrix, K)


def test_cholesky_falls_back_when_single_precision_fails(monkeypatch):
    monkeypatch.setattr(cholesky, "_SINGLE_ROWS", 0)
    monkeypatch.setattr(cholesky, "_SINGLE_STIFFNESS", np.inf)
    X, _, loss, y, weights = make_problem("squared", 200, C=1e7)
    K = (1 + X @ X.T) ** 2
    assert solve(StoredGram(K, overwrite=True), loss, y, weights).gap < 1e-8


@pytest.mark.parametrize("size", [2, 50])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", LOSSES)
def test_terrible_conditioning_ends_and_warns_unless_converged(name, fit_intercept, size):
    X = np.column_stack([np.arange(1.0, size + 1), np.full(size, 99999.0)])
    gram, y = StoredGram((1 + X @ X.T) ** 2), np.resize([1.0, -1.0], size)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = solve(gram, make_loss(name), y, np.ones(size), fit_intercept=fit_intercept)
    assert np.isfinite(found.coef).all() and np.isfinite(found.intercept)
    assert [item.category for item in caught] == [ConvergenceWarning] * (not found.converged)


@pytest.mark.parametrize("name", ["logistic", "hinge", "huber"])
def test_an_early_stop_warns(name):
    _, K, loss, y, weights = make_problem(name)
    with pytest.warns(ConvergenceWarning, match="after 1 iterations"):
        found = solve(StoredGram(K), loss, y, weights, max_iter=1)
    assert not found.converged and found.gap > 1e-4
    assert not solve(StoredGram(K), loss, y, weights, max_iter=1, warn=False).converged


@pytest.mark.parametrize("name", LOSSES)
def test_an_indefinite_matrix_is_refused(name):
    K = np.array([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]])
    with pytest.raises(np.linalg.LinAlgError, match="not positive semidefinite"):
        solve(StoredGram(K), make_loss(name), np.array([1.0, -1, 1]), np.full(3, 100.0))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", LOSSES)
def test_a_zero_kernel_gives_the_best_constant(name, fit_intercept):
    _, K, loss, y, weights = make_problem(name)
    found = solve(StoredGram(0 * K), loss, y, weights, fit_intercept=fit_intercept)
    constants = np.linspace(-3, 3, 601) if fit_intercept else [0.0]
    least = min(weights @ loss.value(0 * y + b, y) for b in constants)
    assert objective(0 * K, loss, y, weights, found) <= least * (1 + 1e-4)


@pytest.mark.parametrize("name", ["squared", *BOXED])
def test_a_constant_target_is_all_intercept(name):
    _, K, loss, y, weights = make_problem(name)
    found = solve(StoredGram(K), loss, np.ones_like(y), weights)
    assert not found.coef.any() and found.intercept == pytest.approx(1)


@pytest.mark.parametrize("name", ["squared", "absolute", "pinball"])
def test_a_shifted_target_shifts_the_intercept(name):
    _, K, loss, y, weights = make_problem(name)
    plain, shifted = (solve(StoredGram(K), loss, y + c, weights, tol=1e-7) for c in (0, 1e6))
    np.testing.assert_allclose(K @ shifted.coef, K @ plain.coef, atol=1e-4)
    assert shifted.intercept - 1e6 == pytest.approx(plain.intercept, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("hinge", {"y": [0, 1, 1]}, "-1 or 1"),
        ("logistic", {"y": [1, 1, 1]}, "both classes"),
        ("squared", {"y": [0, np.nan, 1]}, "NaN"),
        ("squared", {"y": [0, 1]}, "3 rows"),
        ("huber", {"y": np.ones((3, 2))}, "cannot take y"),
        ("squared", {"weights": [0, 0, 0]}, "not all 0"),
        ("squared", {"weights": [1, -1, 1]}, "at least 0"),
        ("squared", {"weights": [1, np.nan, 1]}, "finite"),
        ("hinge", {"start": [1, 1]}, "start"),
        ("hinge", {"tol": -1}, "tol"),
        ("hinge", {"max_iter": 0}, "max_iter"),
        ("hinge", {"solver": "cholesky"}, "does not suit the hinge loss"),
    ],
)
def test_bad_input_is_named(name, change, message):
    arguments = {"y": [1, -1, 1], "weights": [1, 1, 1]} | change
    with pytest.raises(ValueError, match=message):
        solve(StoredGram(np.eye(3)), make_loss(name), **arguments)
