"""Learning a kernel: the criterion, the blocks that it sees, and the choice among families."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eukern.kernels.base import Kernel, Rows
from eukern.kernels.family import Family
from eukern.kernels.single import SingleKernel
from eukern.learning.descent import Criterion, Descent, descend, mean_diagonals
from eukern.learning.evidence import Evidence
from eukern.learning.laplace import Laplace
from eukern.learning.leave_one_out import LeaveOneOut
from eukern.learning.problem import Problem
from eukern.runtime.arrays import Array

# Starting values, against a kernel with a unit diagonal: the noise, and the variance of log odds.
NOISE = 0.1
ODDS_VARIANCE = 30.0
KEEP = 0.0


@dataclass(frozen=True, eq=False)
class Learned:
    """A member of a family, scaled to a mean diagonal of 1, and the C that the criterion implies."""

    family: Family
    rows: Rows
    weights: Array
    C: float
    history: tuple[float, ...]

    @cached_property
    def kernel(self) -> Kernel:
        return self.family.at(self.weights)

    def variance_shares(self) -> Array:
        """Each amplitude's share of the variance between rows, on a sample of them."""
        rows = self.rows[:256]
        _, pullback = self.family.on(rows)(self.weights)
        variances = (self.weights * pullback(np.eye(len(rows)) - 1 / len(rows))).clip(0)
        variances = variances[self.family.amplitudes()]
        return variances / (variances.sum() or 1.0)

    def reweighted(self, weights: Array) -> "Learned":
        """From the equal mixture: the member in proportion to `weights`."""
        return replace(self, weights=weights / np.mean(weights / self.weights))


@dataclass(frozen=True, eq=False)
class Objective:
    """A criterion, "loo" or "evidence", on blocks. With `logistic`, the evidence is Laplace's."""

    criterion: str
    logistic: bool
    blocks: Sequence[Problem]
    groups: Array
    fit_intercept: bool

    def criteria(self) -> list[Criterion]:
        return [self._on(block) for block in self.blocks]

    def _on(self, block: Problem) -> Criterion:
        if self.logistic:
            return Laplace(block.y, block.weights, self.fit_intercept)
        groups = self.groups[block.rows]
        if self.criterion == "loo" and np.ptp(groups) > 0:
            return LeaveOneOut(block.y, block.weights, groups, self.fit_intercept)
        return Evidence(block.y, block.weights, self.fit_intercept)


def equal_mixture(family: Family, rows: Rows) -> Learned:
    """The member to which each kernel adds the same mean diagonal."""
    diagonals = mean_diagonals(family, rows[:256])
    weights = np.where(family.amplitudes(), 1 / family.amplitudes().sum(), 1.0) / diagonals
    return Learned(family, rows, weights, 1 / NOISE, ())


def learn_scale(member: Learned, rows: Rows, objective: Objective) -> Learned:
    """The member as it is, with the C that suits it. `rows` are prepared by its kernel."""
    scaled = learn_weights(equal_mixture(SingleKernel(member.kernel), rows), None, objective)
    return replace(member, C=scaled.C * float(scaled.weights[0]), history=scaled.history)


def learn_weights(start: Learned, refinement: Family | None, objective: Objective) -> Learned:
    """Descend from the equal mixture. A `refinement` adds weights that shape the same kernels.

    It is kept only if it gains more than freeing so many weights would gain by chance.
    """
    family, rows, criteria = start.family, start.rows, objective.criteria()
    diagonals = 1 / (start.weights * len(start.weights))
    scale, noise = (ODDS_VARIANCE, 0.0) if objective.logistic else (1.0, NOISE)
    best = descend(
        family,
        rows,
        objective.blocks,
        criteria,
        diagonals,
        Descent(scale * start.weights, noise, ()),
    )
    if refinement is not None:
        extra = np.ones(len(refinement.labels) - len(family.labels))
        begin = replace(best, weights=np.append(best.weights, extra))
        refined = descend(
            refinement, rows, objective.blocks, criteria, np.append(diagonals, extra), begin
        )
        if best.history[-1] - refined.history[-1] > KEEP * len(extra):
            family = refinement
            best = replace(refined, history=best.history + refined.history[1:])
    total = float(best.weights[: len(diagonals)] @ diagonals)
    weights = best.weights / np.where(family.amplitudes(), total, 1.0)
    return Learned(family, rows, weights, total / (best.noise or 1.0), best.history)
