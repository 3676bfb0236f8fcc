from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from cube_oracles import codes, cube
from sklearn.exceptions import ConvergenceWarning

from eukern import KernelClassifier, KernelRegressor, kernels
from eukern.data.conversion import as_table
from eukern.learning.margin import learn_by_margin
from eukern.learning.problem import Problem
from eukern.schemes import zonal
from eukern.solvers.losses import CLASSIFICATION_LOSSES, make_loss

EPSILON, QUANTILE = 0.2, 0.3
LOSSES = {
    "hinge": lambda z, y: cp.pos(1 - cp.multiply(y, z)),
    "logistic": lambda z, y: cp.logistic(-cp.multiply(y, z)),
    "squared": lambda z, y: cp.square(y - z) / 2,
    "absolute": lambda z, y: cp.abs(y - z),
    "epsilon_insensitive": lambda z, y: cp.pos(cp.abs(y - z) - EPSILON),
    "pinball": lambda z, y: cp.maximum(QUANTILE * (y - z), (QUANTILE - 1) * (y - z)),
    "huber": lambda z, y: cp.huber(y - z, EPSILON) / 2,
}
FAMILIES = {
    "layers": kernels.JohnsonFamily(link_layers=False),
    "linked": kernels.JohnsonFamily(links=(0, 8)),
    "list": kernels.Mixture((kernels.Tanimoto(), kernels.Linear(), kernels.Gaussian(sigma=1))),
}


class Case:
    def __init__(self, family, name, *, pairs=False, **options):
        rng = np.random.default_rng(1)
        X = rng.permutation(cube(7)[np.isin(cube(7).sum(axis=1), [2, 3, 5])])[:24]
        y = X[:, 0] - 2.0 * X[:, 1] * X[:, 2] + 0.4 * rng.normal(size=24)
        y = np.sign(y) if name in CLASSIFICATION_LOSSES else y
        weights = rng.uniform(0.5, 3, 24)
        subsets = [np.arange(16), np.arange(8, 24), np.r_[:8, 16:24]] if pairs else [np.arange(24)]
        self.problems = [Problem(rows, y[rows], weights[rows]) for rows in subsets]
        family = FAMILIES[family].fitted_to(as_table(X))
        self.evaluate, self.groups = family.on(family.prepare(as_table(X))), family.simplices()
        self.grams = np.array([family.at(unit)(X) for unit in np.eye(len(self.groups))])
        self.name, self.options = name, {"norm": 1.0, "fit_intercept": True} | options

    def learn(self, **limits):
        loss = make_loss(self.name, epsilon=EPSILON, quantile=QUANTILE)
        return learn_by_margin(
            self.evaluate, self.groups, self.problems, loss, **self.options, **limits
        )

    def objective(self, result):
        matrix, total = np.tensordot(result.weights, self.grams, 1), 0.0
        for problem, solution in zip(self.problems, result.solutions, strict=True):
            fitted = matrix[np.ix_(problem.rows, problem.rows)] @ solution.coef
            losses = LOSSES[self.name](fitted + solution.intercept, problem.y).value
            total += fitted @ solution.coef / 2 + problem.weights @ losses
        return total

    def optimum(self):
        """The primal over explicit features, with ||w_j||^2 / beta_j for each kernel."""
        beta, count = cp.Variable(len(self.grams), nonneg=True), len(self.problems)
        scores, total = 0, 0
        for j, gram in enumerate(self.grams):
            values, vectors = np.linalg.eigh(gram)
            features = vectors[:, values > 1e-10] * np.sqrt(values[values > 1e-10])
            w = cp.Variable((features.shape[1], count))
            scores, total = scores + features @ w, total + cp.quad_over_lin(w, beta[j]) / 2
        for k, problem in enumerate(self.problems):
            z = scores[problem.rows, k] + (cp.Variable() if self.options["fit_intercept"] else 0)
            total += problem.weights @ LOSSES[self.name](z, problem.y)
        balls = [
            cp.norm(beta[self.groups == g], self.options["norm"]) <= 1 for g in set(self.groups)
        ]
        return cp.Problem(cp.Minimize(total), balls).solve(cp.CLARABEL)

    def check(self):
        optimum = self.optimum()
        with pytest.warns(ConvergenceWarning, match="after 1 steps"):
            results = [self.learn(max_iter=1, tol=1e-9), self.learn(tol=0.05), self.learn(tol=1e-5)]
        for result in results:
            objective = self.objective(result)
            assert objective == pytest.approx(result.history[-1], rel=1e-10)
            assert -1e-7 <= 1 - optimum / objective <= result.gap + 1e-7
            norms = np.bincount(self.groups, result.weights ** self.options["norm"])
            assert result.weights.min() >= 0 and norms == pytest.approx(1)
        assert results[-1].gap <= 1e-5 and results[0].history[0] > 1.005 * optimum


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", LOSSES)
def test_each_loss_agrees_with_cvxpy_layer_by_layer(name, fit_intercept):
    Case("layers", name, fit_intercept=fit_intercept).check()


@pytest.mark.parametrize("norm", [1.0, 1.5, 2.0])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_and_norm_agrees_with_cvxpy_on_problems_that_share_a_kernel(family, norm):
    Case(family, "hinge", pairs=True, norm=norm).check()


def test_an_infinite_norm_is_the_plain_sum():
    result = Case("list", "hinge", norm=np.inf).learn()
    assert result.weights.tolist() == [1, 1, 1] and result.gap < 1e-3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", LOSSES)
def test_a_tiny_cost_is_certified_too(name):
    case = Case("list", name)
    case.problems = [replace(each, weights=1e-7 * each.weights) for each in case.problems]
    assert case.learn().gap <= 1e-3


def test_an_unreachable_tolerance_ends_with_a_warning_or_a_closed_gap(recwarn):
    result = Case("list", "hinge").learn(tol=0)
    assert result.iterations < 300 and result.gap < 1e-6
    assert bool(recwarn) == (result.gap > 0)


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_a_target_planted_in_one_vertex_is_recovered(degree, rng):
    X = cube(9, 4)
    y = zonal(9, *codes(X), degree)[:, :3] @ [1.0, -0.7, 0.5]
    train = rng.permutation(len(X))[:110]
    family = kernels.JohnsonFamily(link_layers=False)
    model = KernelRegressor(family, criterion="margin", loss="absolute", C=10, fit_intercept=False)
    model.fit(X[train], y[train])
    assert model.kernel_weights_[degree] > 0.98 and model.duality_gap_ <= 1e-3
    assert model.n_iter_ < 30
    assert np.abs(model.predict(X) - y).max() < 0.05 * np.abs(y).max()


def test_without_an_intercept_the_layers_separate(rng):
    X = cube(7)[np.isin(cube(7).sum(axis=1), [3, 4])]
    y, light = X[:, 0] * X[:, 1] + 0.1 * rng.normal(size=len(X)), X.sum(axis=1) == 3
    model = KernelRegressor(
        FAMILIES["layers"], criterion="margin", loss="squared", C=5, fit_intercept=False, tol=1e-7
    )
    together = model.fit(X, y).predict(X)
    for layer in (light, ~light):
        assert model.fit(X[layer], y[layer]).predict(X[layer]) == pytest.approx(
            together[layer], abs=2e-3
        )
    with pytest.warns(UserWarning, match="not seen in training"):
        assert not model.predict(X[light]).any()


def test_several_classes_share_one_mixture():
    X = cube(7)
    y = np.array(list("abc"))[X[:, 0] + X[:, 1]]
    model = KernelClassifier(list(FAMILIES["list"].kernels), criterion="margin", C=10).fit(X, y)
    assert model.kernel_weights_[1] > 0.9 and model.duality_gap_ <= 1e-3
    assert model.score(X, y) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_a_constant_target_has_no_gap(loss):
    model = KernelRegressor(FAMILIES["linked"], criterion="margin", loss=loss, C=1)
    assert model.fit(cube(6), np.full(64, 0.3)).duality_gap_ == 0
    assert model.predict(cube(6)) == pytest.approx(0.3)
