"""Small problems for the solvers' tests, and their optima by cvxpy."""

import numpy as np
from scipy.spatial.distance import cdist

from eukern.solvers.losses import CLASSIFICATION_LOSSES, make_loss

BOXED = ["hinge", "epsilon_insensitive", "absolute", "pinball", "huber"]
LOSSES = ["squared", "logistic", *BOXED]


class Gaussian:
    """The least that ComputedGram asks of a kernel. It notes the largest matrix that it made."""

    def __init__(self, gamma=0.3):
        self.gamma, self.largest = gamma, 0

    def block(self, a, b):
        return np.exp(-self.gamma * cdist(a, b, "sqeuclidean"))

    def matrix(self, a, b=None):
        values = self.block(a, a if b is None else b)
        self.largest = max(self.largest, values.size)
        return values

    def matmul(self, a, b, coef):
        return self.block(a, b) @ coef

    def diagonal(self, rows):
        return np.ones(len(rows))


def make_problem(name, size=40, seed=0, C=3.0):
    """Rows, their Gram matrix, the loss, targets and uneven weights."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, 3))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.5 + 0.3 * rng.normal(size=size)
    if name in CLASSIFICATION_LOSSES:
        y = np.sign(y)
    loss = make_loss(name, epsilon=0.2, quantile=0.8)
    return X, Gaussian().block(X, X), loss, y, C * rng.uniform(0.2, 2, size)


def objective(K, loss, y, weights, solution):
    fitted = K @ solution.coef
    return solution.coef @ fitted / 2 + weights @ loss.value(fitted + solution.intercept, y)


def optimum(K, name, y, weights, fit_intercept):
    """The least objective and its predictions, from the primal problem on explicit features."""
    import cvxpy as cp

    values, vectors = np.linalg.eigh(K)
    kept = values > 1e-12 * values[-1]
    features = vectors[:, kept] * np.sqrt(values[kept])
    w = cp.Variable(features.shape[1])
    z = features @ w + (cp.Variable() if fit_intercept else 0)
    losses = {
        "squared": cp.square(y - z) / 2,
        "logistic": cp.logistic(-cp.multiply(y, z)),
        "hinge": cp.pos(1 - cp.multiply(y, z)),
        "epsilon_insensitive": cp.pos(cp.abs(y - z) - 0.2),
        "absolute": cp.abs(y - z),
        "pinball": cp.maximum(0.8 * (y - z), -0.2 * (y - z)),
        "huber": cp.huber(y - z, 0.2) / 2,
    }[name]
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + weights @ losses))
    return problem.solve(solver="CLARABEL"), z.value
