import tracemalloc
import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from solver_problems import BOXED, LOSSES, Gaussian, make_problem, objective, optimum

from eukern.pairs.bits import pack
from eukern.runtime.memory import using_memory
from eukern.runtime.threads import using_threads
from eukern.solvers import ApproximationWarning, choice, decomposition, nystrom
from eukern.solvers.gram import ALL, ComputedGram, StoredGram
from eukern.solvers.losses import make_loss
from eukern.solvers.row_cache import RowCache
from eukern.solvers.solve import solve

pytestmark = pytest.mark.filterwarnings("error")


def exact_solver(name):
    return "decomposition" if name in BOXED else "cg"


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", LOSSES)
def test_exact_solvers_reach_the_stored_optimum(name, fit_intercept, monkeypatch):
    monkeypatch.setattr(decomposition, "_WORKING_SET", 64)
    X, K, loss, y, weights = make_problem(name, 300)
    weights[::7] = 0
    options = {"fit_intercept": fit_intercept}
    best = solve(StoredGram(K), loss, y, weights, tol=1e-10, **options)
    least, kernel = objective(K, loss, y, weights, best), Gaussian()
    options["solver"] = exact_solver(name)
    for gram, tol in [(StoredGram(K), 1e-2), (ComputedGram(kernel, X), 1e-8)]:
        found = solve(gram, loss, y, weights, tol=tol, **options)
        value = objective(K, loss, y, weights, found)
        assert -1e-9 <= (value - least) / value <= found.gap + 1e-9 <= tol + 1e-9
    np.testing.assert_allclose(K @ found.coef, K @ best.coef, atol=2e-3)
    assert kernel.largest < K.size / 3
    assert solve(gram, loss, y, weights, start=found.coef, **options).iterations == 0


@pytest.mark.parametrize("solver", ["cg", "nystrom"])
def test_several_targets(solver, rng):
    X, K, loss, y, weights = make_problem("squared", 120)
    y = np.column_stack([y, 1e6 * rng.normal(size=120), np.full(120, 2.0)])
    best = solve(StoredGram(K), loss, y, weights)
    found = solve(ComputedGram(Gaussian(), X), loss, y, weights, solver=solver, tol=1e-12)
    error = K @ (found.coef - best.coef) + found.intercept - best.intercept
    assert np.abs(error / y.max(axis=0)).max() < 1e-4


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", LOSSES)
def test_nystrom_reaches_the_optimum_in_the_span_of_its_centres(name, fit_intercept, monkeypatch):
    monkeypatch.setattr(nystrom, "MAX_CENTRES", 12)
    X, K, loss, y, weights = make_problem(name, 150)
    options = {"solver": "nystrom", "fit_intercept": fit_intercept, "tol": 1e-4}
    with pytest.warns(ApproximationWarning, match="12 Nystrom centres out of 150"):
        found = solve(ComputedGram(Gaussian(), X), loss, y, weights, **options)
    centres = np.flatnonzero(found.coef)
    assert len(centres) == 12
    confined = K[:, centres] @ np.linalg.solve(K[np.ix_(centres, centres)], K[centres])
    least, _ = optimum(confined, name, y, weights, fit_intercept)
    value = objective(K, loss, y, weights, found)
    assert -1e-7 <= (value - least) / value <= found.gap + 1e-7


def test_the_row_cache_gives_true_products_while_it_evicts(rng):
    X, K, *_ = make_problem("hinge", 100)
    cache = RowCache(ComputedGram(Gaussian(), X), 24)
    for _ in range(40):
        rows, columns = (rng.choice(100, rng.integers(1, n), replace=False) for n in (100, 40))
        coef = rng.normal(size=len(columns))
        expected = K[np.ix_(rows, columns)] @ coef
        np.testing.assert_allclose(cache.matmul(coef, rows, columns), expected, atol=1e-12)


@pytest.mark.parametrize("rows", [ALL, slice(5, 50), np.array([9, 3, 700])])
@pytest.mark.parametrize("columns", [ALL, slice(2, 9), np.array([4, 799, 1])])
def test_both_grams_agree_with_indexing(rows, columns, rng):
    X, K, *_ = make_problem("hinge", 800)
    expected = K[rows][:, columns]
    coef = rng.normal(size=(expected.shape[1], 2))
    for gram in (StoredGram(K), ComputedGram(Gaussian(), X)):
        assert np.allclose(gram.block(rows, columns), expected)
        assert np.allclose(gram.matmul(coef, rows, columns), expected @ coef)


class Unevaluated:
    """Stands for any number of rows. Planning must not ask it for anything but its size."""

    is_remote = False

    def __init__(self, size, cost):
        self.size, self.cost = size, cost

    def __len__(self):
        return self.size


@pytest.mark.parametrize(
    ("name", "rows", "cost", "memory", "stores", "solvers"),
    [
        ("squared", 3000, 0.5, "2GB", True, ["cholesky"]),
        ("squared", 3000, 0.5, "20MB", False, ["cg"]),
        ("squared", 3000, 0.5, "2MB", False, ["nystrom"]),
        ("squared", 10_000, 0.5, "2GB", False, ["cg", "cholesky"]),
        ("squared", 10_000, 4, "2GB", True, ["cg", "cholesky"]),
        ("logistic", 1000, 0.5, "2GB", True, ["newton"]),
        ("logistic", 54_000, 0.5, "2GB", False, ["cg"]),
        ("logistic", 10**6, 0.5, "8GB", False, ["nystrom"]),
        ("hinge", 2000, 0.5, "2GB", True, ["dual"]),
        ("hinge", 10_000, 0.5, "2GB", False, ["decomposition"]),
        ("hinge", 10_000, 4, "2GB", True, ["dual"]),
        ("hinge", 20_000, 4, "2GB", False, ["decomposition"]),
        ("hinge", 10**6, 0.5, "8GB", False, ["nystrom"]),
    ],
)
def test_the_automatic_choice(name, rows, cost, memory, stores, solvers):
    with using_memory(memory):
        plan = choice.plan_solvers("auto", Unevaluated(rows, cost), make_loss(name), rows, 1, None)
    assert (plan.stores, [solver for solver, _ in plan.attempts]) == (stores, solvers)


def test_packed_bits_count_as_cheap():
    assert ComputedGram(None, pack(np.eye(1024))).cost < choice.CHEAP
    assert ComputedGram(None, np.eye(3)).cost > choice.CHEAP


@pytest.mark.parametrize("solver", ["auto", "cholesky", "cg", "nystrom"])
def test_a_job_that_cannot_fit_is_refused_before_any_entry_is_computed(solver):
    y = np.ones(100_000)
    with using_memory("10MB"), pytest.raises(MemoryError, match=r"100,000 rows needs .* 10\.0 MB"):
        solve(Unevaluated(len(y), 1), make_loss("squared"), y, y, solver=solver)


def test_slow_conjugate_gradients_give_way_to_cholesky(monkeypatch):
    monkeypatch.setitem(choice._COUNTERPARTS, "cholesky", ("cg", 10, 100))
    X, _, loss, y, weights = make_problem("squared", 400)
    gram = ComputedGram(Gaussian(), X)
    assert solve(gram, loss, y, 1e-3 * weights).solver == "cg"
    assert solve(gram, loss, y, 1e5 * weights).solver == "cholesky"


class Tiled(Gaussian):
    def matmul(self, a, b, coef):
        return np.concatenate([self.block(a[i : i + 16], b) @ coef for i in range(0, len(a), 16)])


@pytest.mark.parametrize(
    ("name", "solver"),
    [("squared", "cg"), ("logistic", "cg"), ("hinge", "decomposition"), ("huber", "nystrom")],
)
def test_memory_stays_within_the_budget(name, solver):
    X, _, loss, y, weights = make_problem(name, 1500, C=0.3)
    gram, budget = ComputedGram(Tiled(), X), 4_000_000
    with using_memory(budget), using_threads(1):
        solve(gram, loss, y, weights, solver=solver, warn=False, tol=0.5)  # loads compiled code
        tracemalloc.start()
        try:
            found = solve(gram, loss, y, weights, solver=solver, warn=False, tol=1e-2)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert found.converged and peak < budget


@pytest.mark.parametrize("name", ["squared", "logistic", "hinge"])
@pytest.mark.parametrize("solver", ["exact", "nystrom", "sgd", "pegasos"])
def test_degenerate_matrices(name, solver):
    solver, loss = exact_solver(name) if solver == "exact" else solver, make_loss(name)
    X = np.column_stack([np.arange(1.0, 21), np.full(20, 99999.0)])
    y = np.resize([1.0, -1.0], 20)
    for K in ((1 + X @ X.T) ** 2, np.zeros((20, 20)), np.ones((20, 20))):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = solve(StoredGram(K), loss, y, np.ones(20), solver=solver)
        assert np.isfinite(found.coef).all() and np.isfinite(found.intercept)
        assert [item.category for item in caught] == [ConvergenceWarning] * (not found.converged)
    with pytest.raises(np.linalg.LinAlgError, match="not positive semidefinite"):
        K = np.abs(np.subtract.outer(X[:, 0], X[:, 0])) <= 1
        solve(StoredGram(K), loss, y, np.full(20, 100.0), solver=solver)


@pytest.mark.parametrize("solver", ["cholesky", "cg", "nystrom"])
def test_a_singular_matrix_that_was_rounded_to_single_precision_is_accepted(solver):
    X, _, loss, y, weights = make_problem("squared", 200, C=1e4)
    K = (X @ X.T).astype(np.float32)
    found = solve(StoredGram(K), loss, y, weights, solver=solver, warn=False)
    assert np.corrcoef(K @ found.coef, y)[0, 1] > 0.7
