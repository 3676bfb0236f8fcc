"""The parts of the examples on which the kernel is learned and C is chosen."""

from functools import cached_property

import numpy as np

from eukern.data.examples import Examples
from eukern.estimators.options import Options, open_losses
from eukern.learning.blocks import confused_pairs, neighbour_block, pair_problem, random_blocks
from eukern.learning.member import Member
from eukern.learning.problem import Problem
from eukern.learning.validation import Folds, draw_folds
from eukern.runtime.arrays import Array
from eukern.runtime.memory import memory_budget

# (rows in a block, about how many blocks)
_LEARNING = (512, 8)
_LEARNING_BY_LAPLACE = (320, 12)
_VALIDATION = (1000, 2)
# Up to this many rows, a regression is one block.
_ONE_BLOCK_ROWS = 768
_MOST_PAIRS = 8
# From this many rows, random blocks are too sparse to show how close rows relate.
_NEIGHBOUR_ROWS = 7000
# Matrices of a block's size that are held at once, for each block.
_MATRICES = 12
# A target is an outlier this many interdecile ranges beyond a decile: 6.4 sigma, if Gaussian.
_OUTLYING = 2.0


class Sampler:
    """Draws seeded blocks, whose weights are the examples' over `unit`."""

    def __init__(self, examples: Examples, start: Member, options: Options) -> None:
        self.examples, self.start, self.options = examples, start, options
        self.rng = np.random.default_rng(options.seed)
        self.replicated, self.tallies = examples.replicated, examples.tallies()
        # A data set that was copied whole holds no more evidence; replicated labels do.
        self.unit = float(np.median(examples.weights))
        if self.replicated and options.classify:
            self.unit = min(self.unit, 1.0)
        elif self.tallies is not None:
            self.unit = float(examples.weights[0] / self.tallies[0])

    @cached_property
    def targets(self) -> Array:
        """A regression's y. Outliers that the loss will resist must not choose its kernel or C."""
        y = self.examples.y
        if open_losses(self.options)[0] == "squared":
            return y
        low, high = np.quantile(y, [0.1, 0.9], axis=0)
        reach = np.where(high > low, _OUTLYING * (high - low), np.inf)
        return y.clip(low - reach, high + reach)

    @cached_property
    def problems(self) -> list[Problem]:
        """The standardised targets, or the pairs of classes that matter most.

        There are none if nothing varies, and so nothing can be learned.
        """
        y, weights = self.examples.y, self.examples.weights / self.unit
        if self.options.classify:
            present = np.unique(y).tolist()
            pairs = [(present[0], present[-1])] if len(present) == 2 else []
            if len(present) > 2:
                pairs = confused_pairs(y, self.start.kernel, self.start.rows, _MOST_PAIRS, self.rng)
            return [pair_problem(y, weights, pair) for pair in pairs]
        y, intercept = self.targets, self.options.fit_intercept
        varies = np.ptp(y, axis=0) > 0 if intercept else y.any(axis=0)
        if not varies.any() or self.examples.points[-1] == 0:
            return []
        centred = y[:, varies] - intercept * np.average(y[:, varies], axis=0, weights=weights)
        rows, scaled = np.arange(len(y)), centred / np.abs(centred).max(axis=0)
        if self.tallies is None:
            return [Problem(rows, scaled, weights)]
        rows = np.repeat(rows, self.tallies)  # the criteria count one observation for each row
        return [Problem(rows, scaled[rows], np.ones(len(rows)))]

    def learning_blocks(self, criterion: str) -> list[Problem]:
        if self.options.classify and criterion == "evidence":
            return self._blocks(self.problems, *_LEARNING_BY_LAPLACE)
        if not self.options.classify and len(self.examples) <= _ONE_BLOCK_ROWS:
            return self._blocks(self.problems, _ONE_BLOCK_ROWS, _LEARNING[1])
        return self._blocks(self.problems, *_LEARNING)

    def folds(self, problems: list[Problem]) -> Folds:
        size, count = _VALIDATION
        large = len(self.examples) >= _NEIGHBOUR_ROWS and not self.options.C
        blocks = self._blocks(problems, size, 3 * count if large else count)
        return draw_folds(blocks, self.examples.groups, self.rng, classes=self.options.classify)

    def _blocks(self, problems: list[Problem], size: int, most: int) -> list[Problem]:
        """Random blocks. In a large problem, every other one is a neighbourhood instead."""
        classes, count = self.options.classify, max(most // len(problems), 1)
        affordable = int((memory_budget() / (8 * _MATRICES * count * len(problems))) ** 0.5)
        blocks: list[Problem] = []
        for problem in problems:
            drawn = random_blocks(problem, min(size, max(affordable, 64)), count, self.rng, classes)
            for block in drawn:
                if len(blocks) % 2 and len(problem.rows) >= _NEIGHBOUR_ROWS:
                    near = neighbour_block(
                        problem, block, self.start.kernel, self.start.rows, self.rng
                    )
                    block = near if np.ptp(near.y, axis=0).all() else block
                blocks.append(block)
        return blocks
