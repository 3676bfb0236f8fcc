"""Held-out error on blocks of rows, for choosing C and the loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eukern.kernels.base import Kernel, Rows
from eukern.learning.calibration import EXPECTED_SLOPES, fit_slope
from eukern.learning.laplace import Laplace
from eukern.learning.problem import Problem
from eukern.runtime.arrays import Array
from eukern.runtime.threads import parallel_map
from eukern.solvers.gram import StoredGram
from eukern.solvers.losses import Loss
from eukern.solvers.solve import solve

_FOLDS = 5
_GAP = 3e-2
_THREADED_FOLD_ROWS = 400
_STANDARD_ERRORS = 1.5


@dataclass(frozen=True, eq=False)
class Trial:
    """A loss and a C, with their held-out predictions and error.

    For classes, the error is the log loss of sigmoid(slope f).
    """

    loss: Loss
    C: float
    predictions: Array
    error: float
    slope: float = 1.0


@dataclass(frozen=True, eq=False)
class Folds:
    """Blocks, the groups of their rows, and each fold as (block, which of its rows are out)."""

    blocks: Sequence[Problem]
    groups: Sequence[Array]
    held_out: Sequence[tuple[int, Array]]
    classes: bool

    @cached_property
    def y(self) -> Array:
        return np.concatenate([block.y for block in self.blocks])

    @cached_property
    def weights(self) -> Array:
        return np.concatenate([block.weights for block in self.blocks])

    def error_rate(self, trial: Trial) -> float:
        return float(np.average(self.y * trial.predictions <= 0, weights=self.weights))

    def clearly_better(self, challenger: Trial, holder: Trial) -> bool:
        """Whether the challenger's lead in held-out accuracy is well above its standard error."""
        right = [self.y * trial.predictions > 0 for trial in (challenger, holder)]
        leads = self.weights * (right[0].astype(float) - right[1])
        return bool(leads.sum() > _STANDARD_ERRORS * np.linalg.norm(leads))


def draw_folds(
    blocks: Sequence[Problem], groups: Array, rng: np.random.Generator, *, classes: bool
) -> Folds:
    """Folds that keep each group whole, and spread each class evenly."""
    held_out = []
    for number, block in enumerate(blocks):
        _, first, which = np.unique(groups[block.rows], return_index=True, return_inverse=True)
        order = np.lexsort((rng.random(len(first)), block.y[first] * classes))
        # A block of one group can only be split by rows.
        turn = np.argsort(order)[which] if len(first) > 1 else np.arange(len(which))
        held_out += [(number, turn % _FOLDS == k) for k in range(min(turn.max() + 1, _FOLDS))]
    return Folds(blocks, [groups[block.rows] for block in blocks], held_out, classes)


class Validation:
    """One kernel on the folds. Each fit starts from that of the C before."""

    def __init__(self, kernel: Kernel, rows: Rows, folds: Folds, fit_intercept: bool) -> None:
        self.folds, self.fit_intercept = folds, fit_intercept
        self.grams = parallel_map(lambda block: kernel.matrix(rows[block.rows]), folds.blocks)
        self.brief = all(block.is_small for block in folds.blocks)
        self.modes = [Laplace(block.y, block.weights, fit_intercept) for block in folds.blocks]
        self.starts: dict[tuple[str, int], Array] = {}

    @property
    def spread(self) -> float:
        """The kernel's variance between rows, which sets the scale of C."""
        gram = self.grams[0]
        diagonal = float(gram.diagonal().mean())
        return max(diagonal - self.fit_intercept * float(gram.mean()), 1e-9 * diagonal) or 1.0

    def search(self, loss: Loss, costs: Array) -> Trial:
        """The best of the rising `costs`. The search ends once the error stops falling."""
        best = self._trial(loss, float(costs[0]))
        for tried, C in enumerate(costs[1:].tolist(), start=2):
            trial = self._trial(loss, C)
            level = trial.error > 0.99 * best.error
            best = trial if trial.error < best.error else best
            # With a small C the error can stay level for a while before it falls.
            if level and tried > 2:
                break
        return best

    def _trial(self, loss: Loss, C: float) -> Trial:
        folds = self.folds
        parts = self._by_laplace(C) if loss.name == "logistic" else self._by_folds(loss, C)
        predictions = np.concatenate(parts)
        if not folds.classes:
            return Trial(
                loss, C, predictions, float(folds.weights @ loss.value(predictions, folds.y))
            )
        slope, error = fit_slope(folds.y * predictions, folds.weights, EXPECTED_SLOPES[loss.name])
        return Trial(loss, C, predictions, error, slope)

    def _by_laplace(self, C: float) -> list[Array]:
        def held_out(at: int) -> Array:
            return self.modes[at].held_out(C * self.grams[at], self.folds.groups[at])

        return parallel_map(held_out, range(len(self.grams)), brief=self.brief)

    def _by_folds(self, loss: Loss, C: float) -> list[Array]:
        predictions = [np.zeros(len(gram)) for gram in self.grams]

        def predict(fold: int) -> None:
            number, held = self.folds.held_out[fold]
            block, gram = self.folds.blocks[number], self.grams[number]
            if held.all():
                return
            solution = solve(
                StoredGram(gram), loss, block.y, np.where(held, 0, C * block.weights), tol=_GAP,
                fit_intercept=self.fit_intercept, start=self.starts.get((loss.name, fold)),
                max_iter=200 * len(gram), warn=False,
            )  # fmt: skip
            self.starts[loss.name, fold] = solution.coef
            predictions[number][held] = gram[held] @ solution.coef + solution.intercept

        brief = max(map(len, self.grams)) < _THREADED_FOLD_ROWS
        parallel_map(predict, range(len(self.folds.held_out)), brief=brief)
        return predictions
