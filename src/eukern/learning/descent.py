"""L-BFGS on the logarithms of a family's weights, for a criterion that is summed over blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from eukern.kernels.base import Rows
from eukern.kernels.family import Evaluator, Family
from eukern.learning.problem import Problem
from eukern.runtime.arrays import Array
from eukern.runtime.progress import stage
from eukern.runtime.threads import parallel_map

# From K, which it may overwrite, and the noise to a value and W = d value / d (K + noise).
Criterion: TypeAlias = Callable[[Array, float], tuple[float, Array]]

# The usual prior variance of log odds. On separable labels Laplace's evidence would leave it far
# behind, for an almost linear kernel that predicts worse.
ODDS_VARIANCE = 30.0
# Each multiplies a sum of squared deviations of log weights.
_AMPLITUDE_PENALTY = 0.05
_RELEVANCE_PENALTY = 2.0
# Of the mean diagonal. It keeps noise-free targets factorable.
_NOISE_FLOOR = 1e-6
# No log weight goes further from 0, so that a wild trial step overflows nothing.
_REACH = 20.0
_SINGLE_ROWS, _SINGLE_NOISE = 2000, 5e-3
_MOST_STEPS = 15
# Learning ends when two steps gain less than this for each row.
_LEAST_GAIN = 4e-4


@dataclass(frozen=True, eq=False)
class Descent:
    """A point of a descent, with the penalised criterion after each step that led to it."""

    weights: Array
    noise: float
    history: tuple[float, ...] = ()


class PenalisedCriterion:
    """The criterion and its gradient in the log of each weight's diagonal, and of the noise."""

    def __init__(
        self, family: Family, rows: Rows, blocks: Sequence[Problem],
        criteria: Sequence[Criterion], diagonals: Array, *, noisy: bool,
    ) -> None:  # fmt: skip
        evaluators = parallel_map(lambda block: family.on(rows[block.rows]), blocks)
        self.jobs = list(zip(blocks, evaluators, criteria, strict=True))
        self.is_amplitude, self.diagonals, self.noisy = family.amplitudes(), diagonals, noisy
        self.brief = all(block.is_small for block in blocks)
        self.large = sum(len(block.rows) for block in blocks) > _SINGLE_ROWS and all(
            np.ptp(np.log(block.weights)) < 3 for block in blocks
        )
        self.values: list[float] = []

    def point(self, logs: Array) -> tuple[Array, float]:
        """The weights and the noise."""
        shares = np.exp(np.clip(logs, -_REACH, _REACH))
        noise = shares[-1] + _NOISE_FLOOR * shares[:-1][self.is_amplitude].sum()
        return shares[:-1] / self.diagonals, float(noise) * self.noisy

    def __call__(self, trial: Array) -> tuple[float, Array]:
        logs = np.clip(trial, -_REACH, _REACH)
        weights, noise = self.point(logs)

        # Single precision halves the work, and is ample while the noise conditions the matrices.
        single = (
            self.large
            and noise > _SINGLE_NOISE * (weights * self.diagonals)[self.is_amplitude].sum()
        )

        def of_block(job: tuple[Problem, Evaluator, Criterion]) -> Array:
            block, evaluate, criterion = job
            gram, pullback = evaluate(weights)
            gram = gram.astype(np.float32) if single else gram
            value, derivative = criterion(gram, noise)
            derivative = derivative.astype(float, copy=False)
            by_noise = self.noisy * derivative.diagonal() @ (1 / block.weights)
            return np.concatenate([pullback(derivative), [by_noise, value]])

        total = np.sum(parallel_map(of_block, self.jobs, brief=self.brief), axis=0)
        by_weight, by_noise = total[:-2], total[-2]
        by_weight += _NOISE_FLOOR * by_noise * self.diagonals * self.is_amplitude
        penalty, by_log = self._penalty(logs[:-1])
        gradient = np.append(by_weight * weights + by_log, by_noise * np.exp(logs[-1]))
        self.values.append(float(total[-1] + penalty))
        return self.values[-1], gradient * (logs == trial)

    def _penalty(self, logs: Array) -> tuple[float, Array]:
        """Amplitudes are drawn towards each other, and the weights that shape them towards 1."""
        amplitudes = logs[self.is_amplitude]
        strengths = np.where(self.is_amplitude, _AMPLITUDE_PENALTY, _RELEVANCE_PENALTY)
        deviations = logs - self.is_amplitude * amplitudes.mean()
        value, gradient = strengths @ deviations**2, 2 * strengths * deviations
        if not self.noisy:
            shares = np.exp(amplitudes)
            excess = np.log(shares.sum() / ODDS_VARIANCE)
            value += len(self.jobs) * excess**2
            gradient[self.is_amplitude] += 2 * len(self.jobs) * excess * shares / shares.sum()
        return value, gradient


def descend(
    family: Family,
    rows: Rows,
    blocks: Sequence[Problem],
    criteria: Sequence[Criterion],
    diagonals: Array,
    start: Descent,
) -> Descent:
    """Minimise the blocks' criteria. A `start` with no noise is for criteria that have none."""
    objective = PenalisedCriterion(family, rows, blocks, criteria, diagonals, noisy=start.noise > 0)
    least_gain = _LEAST_GAIN * sum(len(block.rows) for block in blocks)
    logs = np.log(np.append(start.weights * diagonals, start.noise or 1.0))
    steps: list[float] = []
    with stage("Learning the kernel", _MOST_STEPS) as advance:

        def after_step(intermediate_result: OptimizeResult) -> None:
            advance()
            steps.append(float(intermediate_result.fun))
            if len(steps) > 2 and steps[-3] - steps[-1] < least_gain:
                raise StopIteration

        limits = {"maxiter": _MOST_STEPS, "maxfun": 2 * _MOST_STEPS, "maxls": 6}
        best = minimize(
            objective, logs, jac=True, method="L-BFGS-B", callback=after_step, options=limits
        )
    return Descent(*objective.point(best.x), (objective.values[0], *steps))
