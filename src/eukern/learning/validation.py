"""The choice of C and of the loss, by held-out error on blocks of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eukern.kernels.base import Kernel, Rows
from eukern.learning.calibration import fit_slope
from eukern.learning.laplace import Laplace
from eukern.learning.problem import Problem
from eukern.runtime.arrays import Array
from eukern.runtime.threads import parallel_map
from eukern.solvers.gram import StoredGram
from eukern.solvers.losses import Loss
from eukern.solvers.solve import solve

_FOLDS = 5
_TOLERANCE = 3e-2
# What sigmoid(slope f) usually needs for a margin of 1.
EXPECTED_SLOPES = {"logistic": 1.0, "hinge": 2.0, "squared": 3.0}


@dataclass(frozen=True)
class Trial:
    """A loss and a C, with their held-out predictions and error.

    For classes, the error is the log loss of sigmoid(slope f).
    """

    loss: Loss
    C: float
    predictions: Array
    error: float
    slope: float


class Validation:
    """Held-out predictions on blocks, for one kernel. Rows of a group are held out together."""

    def __init__(
        self, kernel: Kernel, rows: Rows, blocks: Sequence[Problem], groups: Array,
        fit_intercept: bool, rng: np.random.Generator, *, classes: bool,
    ) -> None:  # fmt: skip
        self.blocks, self.fit_intercept, self.classes = blocks, fit_intercept, classes
        self.grams = parallel_map(lambda block: kernel.matrix(rows[block.rows]), blocks)
        self.groups = [groups[block.rows] for block in blocks]
        self.shuffle = rng.permutation(groups.max() + 1)
        self.y = np.concatenate([block.y for block in blocks])
        self.weights = np.concatenate([block.weights for block in blocks])

    @cached_property
    def _folds(self) -> list[tuple[int, Array]]:
        """(block, which of its rows are held out), with each label spread over the folds."""
        folds = []
        for number, (block, groups) in enumerate(zip(self.blocks, self.groups, strict=True)):
            _, first, which = np.unique(
                self.shuffle[groups], return_index=True, return_inverse=True
            )
            order = (
                np.argsort(block.y[first], kind="stable") if self.classes else np.arange(len(first))
            )
            fold = (np.argsort(order) % _FOLDS)[which]
            folds += [(number, fold == k) for k in range(fold.max() + 1)]
        return folds

    def search(self, loss: Loss, costs: Sequence[float]) -> Trial:
        """The best of the rising `costs`. The search ends once the error stops falling."""
        states: dict[int, object] = {}
        best = self._trial(loss, costs[0], states)
        misses = 0
        for C in costs[1:]:
            trial = self._trial(loss, C, states)
            misses = 0 if trial.error < 0.995 * best.error else misses + 1
            best = trial if trial.error < best.error else best
            if misses == MISSES:
                break
        return best

    def _trial(self, loss: Loss, C: float, states: dict) -> Trial:
        held_out = self._by_laplace if loss.name == "logistic" else self._by_folds
        predictions = np.concatenate(held_out(loss, C, states))
        if not self.classes:
            return Trial(
                loss, C, predictions, float(self.weights @ loss.value(predictions, self.y)), 1
            )
        slope, error = fit_slope(self.y * predictions, self.weights, EXPECTED_SLOPES[loss.name])
        return Trial(loss, C, predictions, error, slope)

    def _by_laplace(self, loss: Loss, C: float, states: dict) -> list[Array]:
        def held_out(number: int) -> Array:
            block = self.blocks[number]
            laplace = states.setdefault(number, Laplace(block.y, block.weights, self.fit_intercept))
            return laplace.held_out(C * self.grams[number], self.groups[number])

        return parallel_map(held_out, range(len(self.blocks)))

    def _by_folds(self, loss: Loss, C: float, starts: dict) -> list[Array]:
        predictions = [np.zeros(len(block.y)) for block in self.blocks]

        def predict(job: int) -> None:
            number, held = self._folds[job]
            block, gram = self.blocks[number], self.grams[number]
            if held.all():
                return
            solution = solve(
                StoredGram(gram), loss, block.y, np.where(held, 0, C * block.weights),
                fit_intercept=self.fit_intercept, start=starts.get(job), tol=_TOLERANCE, warn=False,
            )  # fmt: skip
            starts[job] = solution.coef
            predictions[number][held] = gram[held] @ solution.coef + solution.intercept

        parallel_map(predict, range(len(self._folds)))
        return predictions

    def clearly_better(self, challenger: Trial, holder: Trial) -> bool:
        """Whether the challenger's lead in held-out accuracy exceeds its standard errors."""
        right = [self.y * trial.predictions > 0 for trial in (challenger, holder)]
        leads = self.weights * (right[0].astype(float) - right[1])
        return bool(leads.sum() > CLEAR * np.linalg.norm(leads))


MISSES = 1
CLEAR = 1.5
