"""Each criterion against its definition, and each derivative against finite differences."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF

from eukern import KernelClassifier, KernelRegressor, kernels
from eukern.learning.calibration import couple, fit_slope
from eukern.learning.evidence import Evidence
from eukern.learning.laplace import Laplace
from eukern.learning.leave_one_out import LeaveOneOut

SIZE = 24
RNG = np.random.default_rng(0)
POINTS = RNG.normal(size=(SIZE, 3))
GRAM = 4 * kernels.Gaussian(sigma=1.5)(POINTS)
Y, WEIGHTS = RNG.normal(size=(SIZE, 2)) + POINTS[:, :1], RNG.uniform(0.5, 2, SIZE)
LABELS, LONE, GROUPS = np.sign(Y[:, 0]), np.arange(SIZE), RNG.integers(14, size=SIZE)
NOISY = GRAM + np.diag(0.3 / WEIGHTS)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda intercept: LeaveOneOut(Y, WEIGHTS, LONE, intercept),
        lambda intercept: LeaveOneOut(Y, WEIGHTS, GROUPS, intercept),
        lambda intercept: Evidence(Y, WEIGHTS, intercept),
        lambda intercept: Laplace(LABELS, WEIGHTS, intercept, tol=1e-10),
    ],
)
def test_derivatives(rng, make, intercept):
    criterion, direction = make(intercept), rng.normal(size=(SIZE, SIZE))
    direction += direction.T
    above, below = (criterion(GRAM + step * direction, 0.3)[0] for step in (1e-5, -1e-5))
    derivative = np.vdot(criterion(GRAM.copy(), 0.3)[1], direction)
    assert derivative == pytest.approx((above - below) / 2e-5, rel=1e-5)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("groups", [LONE, GROUPS])
def test_leave_one_out_is_refitting(groups, intercept):
    residuals, noisy = np.empty_like(Y), NOISY + 1e7 * intercept
    for group in np.unique(groups):
        out = groups == group
        residuals[out] = Y[out] - noisy[out][:, ~out] @ np.linalg.solve(
            noisy[~out][:, ~out], Y[~out]
        )
    expected = SIZE / 2 * np.log(WEIGHTS @ residuals**2).mean()
    assert LeaveOneOut(Y, WEIGHTS, groups, intercept)(GRAM.copy(), 0.3)[0] == pytest.approx(
        expected
    )


def test_evidence_is_the_likelihood_at_the_best_scale():
    best = minimize(lambda log: -multivariate_normal(cov=np.exp(log) * NOISY).logpdf(Y[:, 0]), [0])
    constant = SIZE / 2 * (1 + np.log(2 * np.pi / SIZE))
    value = Evidence(Y[:, 0], WEIGHTS, False)(GRAM.copy(), 0.3)[0]
    assert value + constant == pytest.approx(best.fun)


def test_laplace_agrees_with_scikit_learn():
    theirs = GaussianProcessClassifier(4 * RBF(1.5), optimizer=None).fit(POINTS, LABELS)
    ours = Laplace(LABELS, np.ones(SIZE), False, tol=1e-10)(GRAM.copy())[0]
    assert ours == pytest.approx(-theirs.log_marginal_likelihood_value_)


@pytest.mark.parametrize("groups", [LONE, GROUPS])
def test_laplace_held_out_values_are_near_those_of_refitting(groups):
    refitted = np.empty(SIZE)
    for group in np.unique(groups):
        out = groups == group
        model = KernelClassifier("precomputed", loss="logistic", C=1, fit_intercept=False)
        model.fit(GRAM, LABELS, WEIGHTS * ~out)
        refitted[out] = model.decision_function(GRAM[out])
    ours = Laplace(LABELS, WEIGHTS, False, tol=1e-10).held_out(GRAM.copy(), groups)
    np.testing.assert_allclose(ours, refitted, atol=0.15)


def test_no_mixture_aligns_better(rng):
    X = rng.normal(size=(60, 3))
    y = X[:, 0] + np.sin(2 * X[:, 1])
    listed = [kernels.Linear(), 50 * kernels.Gaussian(sigma=0.7), kernels.Polynomial(degree=2)]
    centring = np.eye(60) - 1 / 60
    grams = np.array([centring @ kernel(X) @ centring for kernel in listed])

    def misalignment(weights):
        gram = np.tensordot(weights, grams, 1)
        return -(y @ gram @ y) / np.linalg.norm(gram)

    best = minimize(misalignment, np.ones(3), bounds=[(0, None)] * 3, tol=1e-12)
    ours = KernelRegressor(listed, criterion="alignment").fit(X, y).kernel_weights_
    assert misalignment(ours) == pytest.approx(best.fun, rel=1e-6)


def test_the_slope_is_recovered(rng):
    f = rng.normal(size=20_000)
    margins = np.where(rng.random(20_000) < expit(2.5 * f), f, -f)
    assert fit_slope(margins, np.ones(20_000), 1.0)[0] == pytest.approx(2.5, rel=0.05)


def test_coupling_inverts_consistent_odds(rng):
    scores = 30 * rng.normal(size=(5, 4))
    first, second = np.triu_indices(4, 1)
    coupled = couple(scores[:, second] - scores[:, first], 4)
    np.testing.assert_allclose(coupled, log_softmax(scores, axis=1), atol=1e-10)
