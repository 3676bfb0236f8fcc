"""Settling all that was left to "auto": the kernel, the criterion, the loss and C."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from eukern.data.examples import Examples
from eukern.encoding.schema import Schema
from eukern.estimators.candidates import candidate_families, require_semidefinite
from eukern.estimators.loss_choice import Choice, choose_for_classes, choose_for_targets
from eukern.estimators.options import Options
from eukern.estimators.sampling import Sampler
from eukern.kernels.base import Kernel
from eukern.learning.alignment import learn_by_alignment
from eukern.learning.automatic import is_one_hot
from eukern.learning.member import Member, equal_mixture
from eukern.learning.selection import Objective, learn_scale, learn_weights
from eukern.runtime.progress import stage
from eukern.solvers.losses import Loss

_FEW_ROWS = 30
_MOST_LAPLACE_ROWS = 1000
_TINY_CLASS_ROWS = 30


@dataclass(frozen=True, eq=False)
class Plan:
    """What the final solve is to do.

    `ridge` is the C of the squared loss, which error bars use whatever the loss. `slope` turns
    decision values into log odds.
    """

    member: Member
    criterion: str | None
    loss: Loss
    C: float
    ridge: float
    slope: float


def plan_fit(schema: Schema, examples: Examples, options: Options) -> Plan:
    """Learn the kernel on blocks of the examples, then choose the loss and C for it."""
    family, *refinements = candidate_families(examples.table, schema, options.kernel)
    start = equal_mixture(family, examples.table)
    fixed = isinstance(options.kernel, Kernel)
    if fixed:  # it keeps its own scale
        start = replace(start, weights=np.ones(1), C=start.C * start.weights[0])
    if options.kernel is not None:
        require_semidefinite(family, start.family_rows)
    tallies = examples.tallies()
    observed = len(examples) if tallies is None else tallies.sum()
    if observed < _FEW_ROWS and not (fixed and options.C):
        warnings.warn(
            f"Only {len(examples)} distinct rows: too few to learn a kernel or C well, or to trust "
            "error bars and probabilities.",
            stacklevel=2,
        )

    sampler, member = Sampler(examples, start, options), start
    criterion = options.criterion if options.criterion == "margin" else None
    # A regression's error bars need the C of the squared loss, even if another loss has its C.
    scale_known = options.C and (options.classify or options.loss in (None, "squared"))
    if sampler.problems and not (scale_known and (fixed or criterion == "margin")):
        smooth = _smooth_criterion(schema, sampler, options)
        criterion, blocks = options.criterion or smooth, sampler.learning_blocks(smooth)
        objective = Objective(
            smooth, options.classify, blocks, examples.groups, options.fit_intercept
        )
        if criterion == "alignment" and not fixed:
            start = start.reweighted(learn_by_alignment(family, start.family_rows, blocks))
        if fixed or criterion != smooth:
            member = learn_scale(start, objective)
        else:
            member = learn_weights(start, refinements, objective)

    with stage("Choosing C"):
        if options.classify:
            automatic = options.kernel is None and options.criterion is None
            choice = choose_for_classes(
                member, start.plain() if automatic else [], sampler, options
            )
        else:
            choice = choose_for_targets(member, sampler, options)
    return _in_users_units(choice, criterion, sampler.unit, options)


def _smooth_criterion(schema: Schema, sampler: Sampler, options: Options) -> str:
    """Either "loo" or "evidence". It also finds the scale for the criteria that have none."""
    if options.criterion in ("loo", "evidence"):
        return options.criterion
    examples, steadier = sampler.examples, False
    if options.classify and len(examples) < _MOST_LAPLACE_ROWS:
        # Laplace's evidence is the steadier on one-hot rows and on tiny classes. Elsewhere it
        # starves the kernels that relate close rows.
        classes = len(np.unique(examples.y))
        tiny = classes > 2 and len(examples) < _TINY_CLASS_ROWS * classes
        steadier = tiny or is_one_hot(examples.table, schema)
    return "evidence" if sampler.replicated or steadier else "loo"


def _in_users_units(choice: Choice, criterion: str | None, unit: float, options: Options) -> Plan:
    C = options.C or choice.C / unit
    ridge = C if choice.loss.name == "squared" else choice.member.C / unit
    return Plan(choice.member, criterion, choice.loss, C, ridge, choice.slope)
