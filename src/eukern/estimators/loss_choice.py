"""The loss and its C, for a kernel that has been learned or given."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from eukern.estimators.options import Options, open_losses
from eukern.estimators.sampling import Sampler
from eukern.learning.calibration import EXPECTED_SLOPES
from eukern.learning.member import Member
from eukern.learning.validation import Folds, Trial, Validation
from eukern.runtime.arrays import Array
from eukern.solvers.losses import Loss, make_loss

# Newton's method factors the whole matrix several times, and keeps every row.
_MOST_LOGISTIC_ROWS = 6000
# The values of C to try, for a kernel whose variance between rows is 1.
_COSTS = {
    "hinge": 0.1 * 4.0 ** np.arange(10),
    "squared": 0.1 * 4.0 ** np.arange(10),
    "logistic": 0.5 * 4.0 ** np.arange(10),
}
# The logistic loss does best with about these multiples of the hinge loss's C.
_LOGISTIC_FACTORS = np.array([10.0, 40.0])
# Below this held-out error the labels are as good as separable, and the hinge loss is kept.
_SEPARABLE = 0.01
_UNLIKE_SCALES = 10


@dataclass(frozen=True, eq=False)
class Choice:
    """A kernel, a loss, a C for weights in the sampler's unit, and the slope of the log odds."""

    member: Member
    loss: Loss
    C: float
    slope: float = 1.0


def choose_for_classes(
    member: Member, plain: list[Member], sampler: Sampler, options: Options
) -> Choice:
    """Validate the hinge loss, on the `plain` kernels too, and then the logistic loss against it.

    Labels that follow an exact rule want a smooth kernel and a hard margin, which no criterion
    on a soft fit sees. The plain kernels find these.
    """
    names = _class_losses(sampler.examples.y, options)
    if not sampler.problems or (sampler.replicated and names[0] == "logistic"):
        return Choice(member, make_loss(names[0]), member.C, EXPECTED_SLOPES[names[0]])
    folds = sampler.folds(sampler.problems)
    validation, best = _search(member, names[-1], folds, sampler.unit, options)
    for rival in plain:
        if best.error < _SEPARABLE * folds.weights.sum():
            break
        other, trial = _search(rival, names[-1], folds, sampler.unit, options)
        if trial.error < best.error:
            member, validation, best = replace(rival, history=member.history), other, trial
    if len(names) > 1 and folds.error_rate(best) > _SEPARABLE:
        logistic = validation.search(make_loss("logistic"), best.C * _LOGISTIC_FACTORS)
        best = best if folds.clearly_better(best, logistic) else logistic
    return Choice(member, best.loss, best.C, best.slope / member.optimism)


def _class_losses(labels: Array, options: Options) -> list[str]:
    """One loss, or "logistic" and "hinge"."""
    names = open_losses(options)
    if len(names) > 1:
        names.remove("squared")
    sizes = np.bincount(labels).astype(float)
    work = np.triu((sizes[:, None] + sizes) ** 3, 1).sum()
    # A given C, like the margin programme, means what it means for an SVM.
    svm = options.C or options.criterion == "margin" or work > _MOST_LOGISTIC_ROWS**3
    return ["hinge"] if svm and "hinge" in names else names


def _search(
    member: Member, name: str, folds: Folds, unit: float, options: Options
) -> tuple[Validation, Trial]:
    validation = Validation(member.kernel, member.rows, folds, options.fit_intercept)
    costs = np.array([options.C * unit]) if options.C else _COSTS[name] / validation.spread
    return validation, validation.search(make_loss(name), costs)


def choose_for_targets(member: Member, sampler: Sampler, options: Options) -> Choice:
    """The squared loss has its C from the criterion. Any other is cross-validated."""
    name, y = open_losses(options)[0], sampler.targets
    variances = np.var(y, axis=0)
    spread = float(np.sqrt(np.mean(variances))) or 1.0
    least = float(np.sqrt(min(variances[np.ptp(y, axis=0) > 0], default=spread**2)))
    if name != "squared" and spread > _UNLIKE_SCALES * least:
        warnings.warn(
            f"The targets differ widely in scale, but under loss={name!r} they share one C and "
            "epsilon, which cannot suit them all. Standardise them, or fit each alone.",
            stacklevel=2,
        )
    epsilon = options.epsilon
    if epsilon is None:  # a tube that suits a larger target would swallow the smallest
        epsilon = least * (0.5 if name == "huber" else 0.1)
    loss = make_loss(name, epsilon=epsilon, quantile=options.quantile)
    if name == "squared" or options.C or not sampler.problems:
        return Choice(member, loss, member.C)
    problem = sampler.problems[0]
    folds = sampler.folds([replace(problem, y=target[problem.rows]) for target in y.T[:8]])
    validation = Validation(member.kernel, member.rows, folds, options.fit_intercept)
    # A loss that grows linearly needs a C in the target's units.
    costs = (1 if name == "huber" else spread) * 0.05 * 3.0 ** np.arange(10) / validation.spread
    return Choice(member, loss, validation.search(loss, costs).C)
