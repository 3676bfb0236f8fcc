"""Laplace's approximation to the evidence of a Gaussian process with the logistic loss."""

import numpy as np

from eukern.learning.holdout import Holdout
from eukern.runtime.arrays import Array
from eukern.solvers.logistic import Mode, evidence_derivative, find_mode, inverse_of_b

# The intercept is a constant with this prior variance, which leaves it all but free.
_INTERCEPT_VARIANCE = 25.0


class Laplace:
    """Minus the log evidence of labels y = -1 or 1. It keeps its mode as the next start.

    With f the mode, L the loss's curvature there and B = I + sqrt(L) K sqrt(L), the value is
    f' K^-1 f / 2 + the weighted losses + ln det B / 2.
    """

    def __init__(self, y: Array, weights: Array, fit_intercept: bool, tol: float = 0.1) -> None:
        self.y, self.weights, self.tol = y, weights, tol
        self.constant = _INTERCEPT_VARIANCE if fit_intercept else 0.0
        self.start = np.zeros(len(y))

    def _mode(self, gram: Array) -> Mode:
        gram += self.constant
        mode = find_mode(gram, self.y, self.weights, self.start, self.tol)
        self.start = mode.f
        return mode

    def __call__(self, gram: Array, noise: float = 0.0) -> tuple[float, Array]:
        """The value and its derivative in K, which is overwritten. Labels have no `noise`."""
        mode = self._mode(gram)
        value = mode.objective + float(np.log(mode.factor.diagonal()).sum())
        return value, evidence_derivative(gram, mode)

    def held_out(self, gram: Array, groups: Array) -> Array:
        """Each row's f after one Newton step without its group. K is overwritten."""
        mode, holdout = self._mode(gram), Holdout(groups)
        inverse, moves = inverse_of_b(mode), np.empty((len(gram), 1))
        # This is (D^-1 - I) (coef / roots) / roots, with no difference of near equals.
        for rows in holdout.batches:
            own_effect = mode.roots * np.einsum("gsm,gs->gm", gram[rows], mode.coef[rows])
            moves[rows, 0] = np.einsum("gsm,gm->gs", inverse[rows], own_effect)
        return mode.f - holdout.apply(holdout.inverse_blocks(inverse), moves)[:, 0] / mode.roots
