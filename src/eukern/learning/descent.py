"""L-BFGS on the logarithms of a family's weights, for a criterion that is summed over blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize

from eukern.kernels.base import Rows
from eukern.kernels.family import Evaluator, Family
from eukern.learning.problem import Problem
from eukern.runtime.arrays import Array
from eukern.runtime.progress import stage
from eukern.runtime.threads import parallel_map

# From K, which it may overwrite, and the noise to a value and W = d value / d (K + noise).
Criterion: TypeAlias = Callable[[Array, float], tuple[float, Array]]

# Each times the sum of squared deviations of the log weights from their mean.
AMPLITUDE_PENALTY = 0.15
RELEVANCE_PENALTY = 0.5
# Of the mean diagonal. It keeps noise-free targets factorable.
NOISE_FLOOR = 1e-6
# No log weight goes further from 0, so that a wild trial step overflows nothing.
_REACH = 20.0
LEVEL = 30.0
LEVEL_PENALTY = 0.0
MEAN_PENALTY = 0.0
MOST = 15
GAIN = 2e-4


@dataclass(frozen=True)
class Descent:
    """Where a descent ended, with the penalised criterion after each step."""

    weights: Array
    noise: float
    history: tuple[float, ...]


def mean_diagonals(family: Family, rows: Rows) -> Array:
    """For each amplitude, the mean of its kernel's diagonal on the rows. Other weights get 1."""
    _, pullback = family.on(rows)(np.ones(len(family.labels)))
    means = pullback(np.eye(len(rows)) / len(rows))
    return np.where(family.amplitudes() & (means > 0), means, 1.0)


def descend(
    family: Family,
    rows: Rows,
    blocks: Sequence[Problem],
    criteria: Sequence[Criterion],
    diagonals: Array,
    start: Descent,
) -> Descent:
    """Minimise the blocks' criteria. A `start` with no noise is for criteria that have none."""
    evaluators = parallel_map(lambda block: family.on(rows[block.rows]), blocks)
    is_amplitude, size = family.amplitudes(), sum(len(block.rows) for block in blocks)
    parts = ((is_amplitude, AMPLITUDE_PENALTY), (~is_amplitude, RELEVANCE_PENALTY))

    def unpack(logs: Array) -> tuple[Array, float]:
        shares = np.exp(logs[:-1])
        floor = NOISE_FLOOR * shares[is_amplitude].sum()
        return shares / diagonals, float(np.exp(logs[-1]) + floor) if start.noise else 0.0

    def objective(trial: Array) -> tuple[float, Array]:
        logs = np.clip(trial, -_REACH, _REACH)
        weights, noise = unpack(logs)

        def of_block(job: tuple[Problem, Evaluator, Criterion]) -> Array:
            block, evaluate, criterion = job
            gram, pullback = evaluate(weights)
            value, derivative = criterion(gram, noise)
            by_noise = derivative.diagonal() @ (1 / block.weights) if noise else 0.0
            return np.concatenate([pullback(derivative), [by_noise, value]])

        total = np.sum(parallel_map(of_block, zip(blocks, evaluators, criteria, strict=True)), 0)
        by_weight, by_noise, value = total[:-2], total[-2], total[-1]
        by_weight += NOISE_FLOOR * by_noise * diagonals * is_amplitude
        gradient = np.append(by_weight * weights, by_noise * np.exp(logs[-1]))
        for part, penalty in parts:
            if part.any():
                deviations = logs[:-1][part] - logs[:-1][part].mean()
                value += penalty * deviations @ deviations
                gradient[:-1][part] += 2 * penalty * deviations
        if not start.noise:
            total = np.exp(logs[:-1][is_amplitude])
            excess = np.log(total.sum() / LEVEL)
            value += LEVEL_PENALTY * len(blocks) * excess**2
            gradient[:-1][is_amplitude] += (
                2 * LEVEL_PENALTY * len(blocks) * excess * total / total.sum()
            )
        if not is_amplitude.all():
            mean = logs[:-1][~is_amplitude].mean()
            value += MEAN_PENALTY * mean**2 * (~is_amplitude).sum()
            gradient[:-1][~is_amplitude] += 2 * MEAN_PENALTY * mean
        if not history:
            history.append(float(value))
        return value, gradient * (logs == trial)

    history: list[float] = []
    logs = np.log(np.append(start.weights * diagonals, start.noise or 1.0))
    with stage("Learning the kernel", MOST) as advance:

        def after_step(intermediate_result: object) -> None:
            advance()
            history.append(float(intermediate_result.fun))  # type: ignore[attr-defined]
            if len(history) > 3 and history[-3] - history[-1] < 2 * GAIN * size:
                raise StopIteration

        best = minimize(
            objective,
            logs,
            jac=True,
            method="L-BFGS-B",
            callback=after_step,
            options={"maxiter": MOST, "maxfun": 2 * MOST, "maxls": 6},
        )
    return Descent(*unpack(np.clip(best.x, -_REACH, _REACH)), tuple(history))
