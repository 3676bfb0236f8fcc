"""Laplace's approximation to the evidence of a Gaussian process with the logistic loss."""

import numpy as np
from scipy.special import expit

from eukern.learning.holdout import Holdout
from eukern.runtime.arrays import Array
from eukern.runtime.linalg import cholesky, cholesky_invert, cholesky_solve

# The intercept is a constant with this prior variance, which leaves it all but free.
_INTERCEPT_VARIANCE = 25.0
_MOST_STEPS = 30


class Laplace:
    """Minus the log evidence of labels y = -1 or 1. It keeps its mode as the next start.

    With f the mode, L the loss's curvature there and B = I + sqrt(L) K sqrt(L), the value is
    f' K^-1 f / 2 + the weighted losses + ln det B / 2.
    """

    def __init__(self, y: Array, weights: Array, fit_intercept: bool, tol: float = 1e-2) -> None:
        self.y, self.weights, self.tol = y, weights, tol
        self.constant = _INTERCEPT_VARIANCE if fit_intercept else 0.0
        self.mode = np.zeros(len(y))

    def __call__(self, gram: Array, noise: float = 0.0) -> tuple[float, Array]:
        """The value and its derivative in K, which is overwritten. Labels have no `noise`."""
        gram += self.constant
        value, coef, roots, factor = self._find_mode(gram)
        value += np.log(factor.diagonal()).sum()
        inverse = cholesky_invert(factor)
        # The determinant also moves with the mode.
        by_mode = (1 - inverse.diagonal()) * (0.5 - expit(self.mode))
        by_mode -= roots * (inverse @ (roots * (gram @ by_mode)))
        inverse *= roots[:, None] / 2
        inverse *= roots
        inverse += np.outer(by_mode - coef / 2, coef, out=gram)
        return float(value), inverse

    def held_out(self, gram: Array, groups: Array) -> Array:
        """Each row's f after one Newton step without its group. K is overwritten."""
        gram += self.constant
        _, coef, roots, factor = self._find_mode(gram)
        holdout, inverse = Holdout(groups), cholesky_invert(factor)
        # This is (D^-1 - I) (coef / roots) / roots, with no difference of near equals.
        moves = np.empty(len(coef))
        for rows in holdout.batches:
            own_effect = roots * np.einsum("gsm,gs->gm", gram[rows], coef[rows])
            moves[rows] = np.einsum("gsm,gm->gs", inverse[rows], own_effect)
        return (
            self.mode - holdout.apply(holdout.inverse_blocks(inverse), moves[:, None])[:, 0] / roots
        )

    def _objective(self, coef: Array, mode: Array) -> float:
        return float(coef @ mode / 2 + self.weights @ np.logaddexp(0, -self.y * mode))

    def _find_mode(self, gram: Array) -> tuple[float, Array, Array, Array]:
        """Damped Newton steps. Gives the objective, K^-1 f, sqrt(L) and the factor of B."""
        coef, mode, factor = np.zeros(len(gram)), np.zeros(len(gram)), np.empty_like(gram)
        value, around = self._objective(coef, mode), self.mode
        for _ in range(_MOST_STEPS):
            wrong = expit(-self.y * around)
            roots = np.sqrt(self.weights * np.maximum(wrong * (1 - wrong), 1e-12))
            np.multiply(gram, roots, out=factor)
            factor *= roots[:, None]
            factor.ravel()[:: len(factor) + 1] += 1
            aim = roots**2 * around + self.weights * self.y * wrong
            aim -= roots * cholesky_solve(cholesky(factor), roots * (gram @ aim))
            step, move = aim - coef, gram @ aim - mode
            # How far the curvature that was factored lies from that at the new mode.
            stale = np.sqrt(roots**2 @ (mode + move - around) ** 2)
            while (trial := self._objective(coef + step, mode + move)) > value + 1e-9 * abs(value):
                step, move = step / 2, move / 2
            coef, mode, value = coef + step, mode + move, trial
            self.mode = around = mode
            if stale < self.tol:
                break
        return value, coef, roots, factor
