"""`partial_fit`: one pass of kernel SGD or Pegasos over new rows, from a model or from nothing."""

from dataclasses import replace
from typing import Any

import numpy as np

from eukern.data.examples import Examples
from eukern.data.table import Table, stacked
from eukern.encoding.schema import declared_schema
from eukern.estimators.candidates import candidate_families
from eukern.estimators.model import FitRecord, FittedModel
from eukern.estimators.options import Options, open_losses
from eukern.kernels.family import Family
from eukern.learning.blocks import class_pairs, pair_problem
from eukern.learning.calibration import EXPECTED_SLOPES
from eukern.learning.problem import Problem
from eukern.runtime.arrays import Array
from eukern.solvers.gram import ComputedGram
from eukern.solvers.losses import make_loss
from eukern.solvers.online import OnlineState, continue_online


def has_fixed_kernel(estimator: Any) -> bool:
    """The condition on which an estimator offers `partial_fit`."""
    if callable(estimator.kernel) and not isinstance(estimator.kernel, Family):
        return True
    raise AttributeError(f"partial_fit needs one fixed kernel, not kernel={estimator.kernel!r}.")


def empty_model(
    table: Table, y: Array, classes: Array | None, column_types: Any, options: Options
) -> FittedModel:
    """f = 0 on no examples, for rows like these."""
    schema = declared_schema(table, column_types)
    table, one = schema.encode(table), np.ones(1)
    family = candidate_families(table, schema, options.kernel)[0]
    loss, C, none = open_losses(options)[0], options.C or 1.0, np.empty(0, dtype=np.intp)
    record = FitRecord(
        None, loss, C, C, "sgd", 1.0, 0, (), family.labels, one, one, None, options.fit_intercept
    )
    columns = y.shape[1] if classes is None else len(classes) - 1
    outputs = columns if classes is None else len(class_pairs(len(classes)))
    return FittedModel(
        schema, Examples(table[none], y[none], np.empty(0), none, none, none), family.at(one),
        np.zeros((0, columns)), np.zeros(outputs), record, classes, EXPECTED_SLOPES.get(loss, 1.0),
    )  # fmt: skip


def continue_model(
    model: FittedModel, table: Table, y: Array, weights: Array, options: Options
) -> FittedModel:
    """The model after the new rows. It keeps only the rows on which f depends."""
    if options.solver not in ("auto", "sgd", "pegasos"):
        raise ValueError(f'partial_fit needs solver="sgd" or "pegasos", not {options.solver!r}.')
    old, record = model.examples, model.record
    solver, C = "sgd" if options.solver == "auto" else options.solver, options.C or record.C
    epsilon = 0.1 if options.epsilon is None else options.epsilon
    loss = make_loss(record.loss, epsilon=epsilon, quantile=options.quantile)
    table = stacked(old.table, model.schema.encode(table))
    y, weights = np.concatenate([old.y, y]), np.append(old.weights, weights)
    rows = model.kernel.prepare(table)
    coef = np.vstack([model.coef, np.zeros((len(y) - len(old), model.coef.shape[1]))])
    intercept, counts = model.intercept.copy(), np.zeros((len(model.intercept), 2), dtype=np.int64)
    for output, (problem, column) in enumerate(_problems(y, C * weights, model.classes)):
        known = int(np.searchsorted(problem.rows, len(old)))
        seen, horizon = (known, 0) if model.online is None else model.online[output].tolist()
        state = OnlineState(coef[problem.rows, column][:known], intercept[output], seen, horizon)
        if problem.weights[known:].any():
            state = continue_online(
                ComputedGram(model.kernel, rows[problem.rows]), loss, problem.y[known:],
                problem.weights[known:], state, solver=solver, fit_intercept=record.fit_intercept,
            )  # fmt: skip
            coef[problem.rows, column], intercept[output] = state.coef, state.intercept
        counts[output] = state.seen, state.horizon

    kept = np.flatnonzero(coef.any(axis=1)) if coef.any() else np.flatnonzero(weights)[:1]
    origins = np.append(old.origins, model.rows_met + np.arange(len(y) - len(old)))
    points = np.arange(len(kept))
    return replace(
        model,
        examples=Examples(table[kept], y[kept], weights[kept], origins[kept], points, points),
        coef=coef[kept],
        intercept=intercept,
        # One pass certifies nothing, and 1 is the largest relative gap.
        record=replace(record, C=C, solver=solver, gap=1.0, iterations=1),
        rows_met=model.rows_met + len(y) - len(old),
        online=counts,
    )


def _problems(y: Array, weights: Array, classes: Array | None) -> list[tuple[Problem, Any]]:
    """For each output: its problem, and the column of `coef` for each of its rows."""
    if classes is None:
        return [(Problem(np.arange(len(y)), t, weights), at) for at, t in enumerate(y.T)]
    problems = [(pair_problem(y, weights, pair), pair) for pair in class_pairs(len(classes))]
    return [(problem, np.where(problem.y > 0, a, b - 1)) for problem, (a, b) in problems]
