"""Finding the rows that a model would refuse, so that the others can still be predicted."""

from typing import Any

from eukern.data.table import Table
from eukern.estimators.model import FittedModel
from eukern.runtime.arrays import Array


def row_problems(estimator: Any, table: Table) -> Array:
    """For each row: None, or why `predict` would refuse it."""
    model: FittedModel = estimator._fitted
    problems = model.schema.problems(table)
    # The schema knows what the automatic kernel takes; a user's kernel has to be asked.
    if (model.schema.kinds < 0).any() and len(sound := (~problems.astype(bool)).nonzero()[0]):
        _bisect(model, table, sound, problems)
    return problems


def _bisect(model: FittedModel, table: Table, rows: Array, problems: Array) -> None:
    try:
        model.prepare(table[rows])
    except ValueError as error:
        if len(rows) == 1:
            problems[rows[0]] = str(error)
        else:
            _bisect(model, table, rows[: len(rows) // 2], problems)
            _bisect(model, table, rows[len(rows) // 2 :], problems)
