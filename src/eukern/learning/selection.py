"""Learning a kernel: the criterion, the blocks that it sees, and the choice among families."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from eukern.kernels.family import Family
from eukern.kernels.single import SingleKernel
from eukern.learning.descent import ODDS_VARIANCE, Criterion, Descent, descend
from eukern.learning.evidence import Evidence
from eukern.learning.laplace import Laplace
from eukern.learning.leave_one_out import LeaveOneOut, LeaveOneOutOdds
from eukern.learning.member import NOISE, Member, equal_mixture
from eukern.learning.problem import Problem
from eukern.runtime.arrays import Array

# A refinement must gain this much, and this much again for each weight that it frees.
_LEAST_GAIN, _GAIN_A_WEIGHT = 2.0, 0.1
# With p weights freed on n rows, leave-one-out errors are too small by about 1 + this sqrt(p) / n.
# It was measured on simulated tables of 60 to 1,500 rows and 10 to 100 columns.
_OPTIMISM = 16.0


@dataclass(frozen=True, eq=False)
class Objective:
    """A criterion, "loo" or "evidence", on blocks of targets or of pairs of `classes`."""

    criterion: str
    classes: bool
    blocks: Sequence[Problem]
    groups: Array
    fit_intercept: bool

    @property
    def logistic(self) -> bool:
        """Whether it is Laplace's evidence, which has a scale but no noise."""
        return self.classes and self.criterion == "evidence"

    def optimism(self, freed: int) -> float:
        """By what factor fitting so many weights understates variances, and overstates log odds."""
        rows = len(np.unique(np.concatenate([block.rows for block in self.blocks])))
        return 1 + _OPTIMISM * freed**0.5 / rows if self.criterion == "loo" else 1.0

    def on(self, block: Problem) -> Criterion:
        if self.logistic:
            return Laplace(block.y, block.weights, self.fit_intercept)
        groups = self.groups[block.rows]
        if self.criterion == "loo" and np.ptp(groups) > 0:
            kind = LeaveOneOutOdds if self.classes else LeaveOneOut
            return kind(block.y, block.weights, groups, self.fit_intercept)
        return Evidence(block.y, block.weights, self.fit_intercept)


def learn_weights(start: Member, refinements: Sequence[Family], objective: Objective) -> Member:
    """Descend from the equal mixture, and scale the result to a mean diagonal of 1.

    A refinement reads the same rows, and adds weights that shape the same kernels. It is kept
    only if it gains more than freeing so many weights would gain by chance.
    """
    family, rows, blocks = start.family, start.family_rows, objective.blocks
    criteria = [objective.on(block) for block in blocks]
    diagonals = 1 / (start.weights * len(start.weights))
    scale, noise = (ODDS_VARIANCE, 0.0) if objective.logistic else (1.0, NOISE)
    first = descend(
        family, rows, blocks, criteria, diagonals, Descent(scale * start.weights, noise)
    )
    best = first
    for refinement in refinements:
        extra = np.ones(len(refinement.labels) - len(diagonals))
        begin = replace(first, weights=np.append(first.weights, extra))
        found = descend(refinement, rows, blocks, criteria, np.append(diagonals, extra), begin)
        if best.history[-1] - found.history[-1] > _LEAST_GAIN + _GAIN_A_WEIGHT * len(extra):
            family, best = refinement, replace(found, history=first.history + found.history[1:])
    total = float(best.weights[: len(diagonals)] @ diagonals)
    weights = best.weights / np.where(family.amplitudes(), total, 1.0)
    C = total / (best.noise or 1.0)
    optimism = objective.optimism(len(weights) - len(diagonals))
    return replace(
        start, family=family, weights=weights, C=C, history=best.history, optimism=optimism
    )


def learn_scale(member: Member, objective: Objective) -> Member:
    """The member as it is, with the C that suits it."""
    alone = equal_mixture(SingleKernel(member.kernel), member.table, member.rows)
    scaled = learn_weights(alone, (), objective)
    return replace(member, C=scaled.C * float(scaled.weights[0]), history=scaled.history)
