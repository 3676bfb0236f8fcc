"""Settling all that was left to "auto": the kernel, the criterion, the loss and C."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eukern.data.examples import Examples
from eukern.encoding.schema import Schema
from eukern.estimators.candidates import candidate_families, require_semidefinite
from eukern.estimators.options import Options, open_losses
from eukern.kernels.base import Kernel, Rows
from eukern.kernels.family import Family
from eukern.learning.alignment import learn_by_alignment
from eukern.learning.blocks import (
    confused_pairs,
    pair_problem,
    random_blocks,
    with_neighbour_blocks,
)
from eukern.learning.problem import Problem
from eukern.learning.selection import Learned, Objective, equal_mixture, learn_scale, learn_weights
from eukern.learning.validation import EXPECTED_SLOPES, Validation
from eukern.runtime.progress import stage
from eukern.solvers.losses import Loss, make_loss

_FEW_ROWS = 30
# Newton's method factors the whole matrix several times, and keeps every row.
_MOST_LOGISTIC_ROWS = 6000
T = dict(
    block=512,
    cblock=320,
    most=8,
    cmost=12,
    pairs=8,
    vblock=1000,
    vmost=2,
    lc=[1, 4, 16],
    hc=[1 / 8, 1 / 2, 2, 8, 32],
    crit="loo",
)


@dataclass(frozen=True, eq=False)
class Plan:
    """What the final solve is to do.

    `ridge` is the C of the squared loss, which error bars use whatever the loss. `slope` turns
    decision values into log odds.
    """

    learned: Learned
    kernel: Kernel
    rows: Rows
    criterion: str | None
    loss: Loss
    C: float
    ridge: float
    slope: float


class Planner:
    """Draws the blocks once, and takes each decision on them."""

    def __init__(self, schema: Schema, examples: Examples, options: Options) -> None:
        self.examples, self.options = examples, options
        self.rng = np.random.default_rng(options.seed)
        family, *refinements = candidate_families(examples.table, schema, options.kernel)
        self.refinement: Family | None = next(iter(refinements), None)
        self.start = equal_mixture(family, family.prepare(examples.table))
        self.fixed = isinstance(options.kernel, Kernel)
        if self.fixed:
            self.start = replace(
                self.start, weights=np.ones(1), C=self.start.C * self.start.weights[0]
            )
        # Many equal rows with different targets are true replicates, which show the noise itself.
        self.replicated = examples.points[-1] + 1 < 0.75 * len(examples)
        self.unit = float(np.median(examples.weights))
        if self.replicated and options.classify:
            self.unit = min(self.unit, 1.0)

    def plan(self) -> Plan:
        options = self.options
        if options.kernel is not None:
            require_semidefinite(self.start.family, self.start.rows)
        if len(self.examples) < _FEW_ROWS and not (self.fixed and options.C):
            warnings.warn(
                f"Only {len(self.examples)} distinct rows: too few to learn a kernel or C well, or "
                "to trust error bars and probabilities.",
                stacklevel=2,
            )
        criterion, learned = self._learn()
        kernel = learned.kernel
        rows = self._start_rows if learned.weights is self.start.weights else self._prepare(kernel)
        with stage("Choosing C"):
            loss, C, slope = self._choose_loss(kernel, rows, learned.C)
        C = options.C or C / self.unit
        ridge = C if loss.name == "squared" else learned.C / self.unit
        return Plan(learned, kernel, rows, criterion, loss, C, ridge, slope)

    def _prepare(self, kernel: Kernel) -> Rows:
        return kernel.prepare(self.examples.table)

    @cached_property
    def _start_rows(self) -> Rows:
        return self.start.rows if self.fixed else self._prepare(self.start.kernel)

    @cached_property
    def _problems(self) -> list[Problem]:
        """What learning sees: standardised targets, or the pairs of classes that matter most."""
        y, weights = self.examples.y, self.examples.weights / self.unit
        if not self.options.classify:
            centred = y - self.options.fit_intercept * np.average(y, axis=0, weights=weights)
            varies = np.ptp(y, axis=0) > 0 if self.options.fit_intercept else y.any(axis=0)
            if not varies.any() or self.examples.points[-1] == 0:
                return []
            scaled = centred[:, varies] / np.abs(centred[:, varies]).max(axis=0)
            return [Problem(np.arange(len(y)), scaled, weights)]
        present = np.unique(y)
        pairs = [(present[0], present[-1])] if len(present) == 2 else []
        if len(present) > 2:
            pairs = confused_pairs(y, self.start.kernel, self._start_rows, T["pairs"], self.rng)
        return [pair_problem(y, weights, pair) for pair in pairs]

    def _learn(self) -> tuple[str | None, Learned]:
        options, start = self.options, self.start
        criterion = options.criterion
        if criterion in (None, "alignment", "margin"):
            plain = options.classify or self.replicated
            smooth = (
                "evidence"
                if (plain and options.loss != "squared") or self.replicated
                else T["crit"]
            )
        else:
            smooth = criterion
        settled = (
            self.fixed and options.C and (options.classify or options.loss in (None, "squared"))
        )
        if settled or not self._problems:
            return criterion if criterion == "margin" else None, start
        size, most = (T["cblock"], T["cmost"]) if options.classify else (T["block"], T["most"])
        blocks = random_blocks(self._problems, size, most, self.rng, classes=options.classify)
        if not options.classify and len(self.examples) >= 7000:
            blocks = with_neighbour_blocks(
                blocks, self._problems[0], start.kernel, self._start_rows
            )
        logistic = options.classify and smooth == "evidence"
        objective = Objective(smooth, logistic, blocks, self.examples.groups, options.fit_intercept)
        if criterion == "alignment" and not self.fixed:
            start = start.reweighted(learn_by_alignment(start.family, start.rows, blocks))
        if self.fixed or criterion in ("alignment", "margin"):
            return criterion or smooth, learn_scale(start, self._rows_of(start), objective)
        return smooth, learn_weights(start, self.refinement, objective)

    def _rows_of(self, member: Learned) -> Rows:
        return self._start_rows if member is self.start else self._prepare(member.kernel)

    def _losses(self) -> list[str]:
        names = open_losses(self.options)
        if len(names) == 1 or not self.options.classify:
            return names[:1]
        largest = np.sort(np.bincount(self.examples.y))[-2:].sum()
        # A given C, like the margin programme, means what it means for an SVM.
        svm = self.options.C or self.options.criterion == "margin" or largest > _MOST_LOGISTIC_ROWS
        names = [name for name in names if name != "squared"]
        return ["hinge"] if svm and "hinge" in names else names

    def _choose_loss(self, kernel: Kernel, rows: Rows, implied: float) -> tuple[Loss, float, float]:
        """The loss, its C for weights in our unit, and the slope."""
        names, options = self._losses(), self.options
        if not options.classify:
            return self._choose_for_regression(names[0], kernel, rows, implied)
        if not self._problems or (self.replicated and names[0] == "logistic"):
            return make_loss(names[0]), implied, EXPECTED_SLOPES[names[0]]
        validation = self._validation(kernel, rows, self._problems)
        trials = []
        for name in names:
            factors = np.array(T["lc"] if name == "logistic" else T["hc"])
            costs = [options.C * self.unit] if options.C else implied * factors
            trials.append(validation.search(make_loss(name), list(costs)))
        best = trials[-1] if validation.clearly_better(trials[-1], trials[0]) else trials[0]
        return best.loss, best.C, best.slope

    def _choose_for_regression(
        self, name: str, kernel: Kernel, rows: Rows, implied: float
    ) -> tuple[Loss, float, float]:
        options, y = self.options, self.examples.y
        spread = float(np.sqrt(np.mean(np.var(y, axis=0)))) or 1.0
        epsilon = (
            spread * (0.5 if name == "huber" else 0.1)
            if options.epsilon is None
            else options.epsilon
        )
        loss = make_loss(name, epsilon=epsilon, quantile=options.quantile)
        if name == "squared" or options.C or not self._problems:
            return loss, implied, 1.0
        # A loss that grows linearly needs a C in the target's units.
        costs = implied * (1 if name == "huber" else spread / 4) * 3.0 ** np.arange(-2, 4)
        problems = [replace(self._problems[0], y=target) for target in y.T[:8]]
        return loss, self._validation(kernel, rows, problems).search(loss, list(costs)).C, 1.0

    def _validation(self, kernel: Kernel, rows: Rows, problems: list[Problem]) -> Validation:
        classes = self.options.classify
        blocks = random_blocks(problems, T["vblock"], T["vmost"], self.rng, classes=classes)
        return Validation(
            kernel, rows, blocks, self.examples.groups, self.options.fit_intercept, self.rng,
            classes=classes,
        )  # fmt: skip
