import numpy as np
import pytest
from solver_problems import LOSSES, make_problem, objective

from eukern.solvers.gram import StoredGram
from eukern.solvers.losses import make_loss
from eukern.solvers.online import OnlineState, continue_online
from eukern.solvers.solve import solve

pytestmark = pytest.mark.filterwarnings("error")


def slope(loss, z, y):
    """By central differences, so that it owes nothing to `dual_point`."""
    values = loss.value(np.array([z - 1e-7, z + 1e-7]), np.array([y, y]))
    return (values[1] - values[0]) / 2e-7


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", LOSSES)
def test_kernel_sgd_is_sgd_on_explicit_features(name, fit_intercept):
    X, _, loss, y, weights = make_problem(name, 300)
    features = np.column_stack([X, np.full(300, float(fit_intercept))])
    w = np.zeros(4)
    for x, target, weight in zip(features, y, weights, strict=True):
        eta = weight / (1 + weight * (x @ x) / (4 if name == "logistic" else 1))
        w -= eta * slope(loss, w @ x, target) * x
    state = continue_online(
        StoredGram(X @ X.T), loss, y, weights, None, fit_intercept=fit_intercept
    )
    np.testing.assert_allclose([*state.coef @ X, state.intercept], w, atol=1e-5)


@pytest.mark.parametrize("name", LOSSES[1:])
def test_kernel_pegasos_is_pegasos_on_explicit_features(name):
    X, _, loss, y, _ = make_problem(name, 300)
    penalty, w, C = 0.1, np.zeros(3), np.full(300, 1 / (0.1 * 300))
    for t, (x, target) in enumerate(zip(X, y, strict=True), start=1):
        w -= (penalty * w + slope(loss, w @ x, target) * x) / (penalty * t)
    gram = StoredGram(X @ X.T)
    state = continue_online(gram, loss, y, C, None, solver="pegasos", fit_intercept=False)
    np.testing.assert_allclose(state.coef @ X, w, atol=1e-5)


@pytest.mark.parametrize("solver", ["sgd", "pegasos"])
@pytest.mark.parametrize("name", ["squared", "hinge"])
def test_chunks_give_the_result_of_one_call(name, solver):
    _, K, loss, y, weights = make_problem(name, 90)
    weights[::5] = 0
    state = OnlineState(np.empty(0), 0.0, 0, horizon=90)
    whole = continue_online(StoredGram(K), loss, y, weights, state, solver=solver)
    for start, stop in [(0, 1), (1, 40), (40, 90)]:
        gram, new = StoredGram(K[:stop, :stop]), slice(start, stop)
        state = continue_online(gram, loss, y[new], weights[new], state, solver=solver)
    np.testing.assert_allclose(state.coef, whole.coef, atol=1e-10)
    assert state.intercept == pytest.approx(whole.intercept)
    assert state.seen == 72 and state.coef.any() and not state.coef[::5].any()


@pytest.mark.parametrize("solver", ["sgd", "pegasos"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", LOSSES)
def test_many_passes_approach_the_optimum_within_the_gap(name, fit_intercept, solver):
    _, K, loss, y, weights = make_problem(name, 100, C=0.5)
    y = y + 100 * (fit_intercept and name not in ("hinge", "logistic"))
    best = solve(StoredGram(K), loss, y, weights, fit_intercept=fit_intercept, tol=1e-9)
    options = {"fit_intercept": fit_intercept, "solver": solver, "max_iter": 500}
    found = solve(StoredGram(K), loss, y, weights, **options)
    least, value = (objective(K, loss, y, weights, fit) for fit in (best, found))
    assert -1e-8 <= (value - least) / value <= found.gap <= 1e-2


def test_bad_arguments_are_named():
    arguments = StoredGram(np.eye(3)), make_loss("squared")
    with pytest.raises(ValueError, match="3 new rows"):
        continue_online(*arguments, np.ones(2), np.ones(2), None)
    with pytest.raises(ValueError, match="not 'cg'"):
        continue_online(*arguments, np.ones(3), np.ones(3), None, solver="cg")
