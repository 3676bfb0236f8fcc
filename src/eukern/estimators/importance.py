"""How much each column moves the model's predictions."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from eukern.data.column_types import WIDE
from eukern.data.table import Table
from eukern.estimators.model import FittedModel
from eukern.kernels.precomputed import Precomputed
from eukern.runtime.arrays import Array

_PROBED_ROWS = 400
_MOST_PAIRS = 3e8


def column_importances(model: FittedModel) -> Array:
    """Shares that sum to 1, or zeros for a model that predicts a constant.

    A column's share is the mean squared change of f when that column is shuffled among training
    rows. In a wide table, the numeric columns are shuffled together, and divide their share in
    proportion to their squared linear effects.
    """
    if isinstance(model.kernel, Precomputed):
        raise AttributeError("A precomputed kernel has no columns to weigh.")
    table = model.examples.table
    numeric = [at for at in range(table.width) if at not in table.texts]
    wide = len(numeric) >= WIDE
    units = [[at] for at in table.texts] + ([numeric] if wide else [[at] for at in numeric])
    affordable = _MOST_PAIRS / (len(units) * max(len(model.support), 1))
    sample = table[: int(np.clip(affordable, 50, _PROBED_ROWS))]
    # The examples stand in the order of a hash, so any shift pairs them at random.
    donors = sample[np.roll(np.arange(len(sample)), len(sample) // 2)]
    before = model.decisions(model.kernel.prepare(sample))
    scale = before.var(axis=0) if model.classes is None else np.ones(before.shape[1])
    importances = np.zeros(table.width)
    for columns in units:
        after = model.decisions(model.kernel.prepare(_with_columns_of(sample, donors, columns)))
        change = np.sum(np.mean((after - before) ** 2, axis=0) / np.where(scale > 0, scale, np.inf))
        importances[columns] = change * (_effects(model, columns) if len(columns) > 1 else 1)
    return importances / (importances.sum() or 1.0)


def _with_columns_of(table: Table, donors: Table, columns: list[int]) -> Table:
    if columns[0] in table.texts:
        return replace(table, texts={**table.texts, columns[0]: donors.texts[columns[0]]})
    if len(columns) > 1:
        return replace(table, numbers=donors.numbers)
    sides: list[Any] = [table.numbers, donors.numbers]
    mine, theirs = (side.toarray() if table.is_sparse else side.copy() for side in sides)
    mine[:, columns] = theirs[:, columns]
    return replace(table, numbers=sparse.csr_array(mine) if table.is_sparse else mine)


def _effects(model: FittedModel, columns: list[int]) -> Array:
    """(sum_i coef_i (x_ic - mean_c))^2 for each column c: a linear kernel's squared weights."""
    support = model.support[:20_000]
    if not len(support):
        return np.zeros(len(columns))
    matrix: Any = model.examples.table.numbers[support][:, columns].astype(float)
    coef = model.coef[support]
    if model.classes is not None:  # each class against the rest
        coef = (
            np.abs(coef).sum(axis=1)[:, None]
            * np.eye(len(model.classes))[model.examples.y[support]]
        )
    if sparse.issparse(matrix):
        matrix.data = np.nan_to_num(matrix.data)
        matrix.data /= np.abs(matrix.data).max(initial=0.0) or 1.0
    else:
        known = ~np.isnan(matrix)
        means = np.sum(matrix, axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        matrix = np.where(known, matrix - means, 0)
        if len(model.schema.columns("number")) >= WIDE:
            matrix /= np.where(matrix.any(axis=0), np.abs(matrix).max(axis=0), 1)  # to square it
            matrix /= np.where(matrix.any(axis=0), matrix.std(axis=0), 1)
    if model.classes is not None:
        coef -= np.outer(coef.sum(axis=1), coef.sum(axis=0)) / coef.sum()
    effects = np.sum((matrix.T @ (coef - coef.mean(axis=0))) ** 2, axis=1)
    return effects / (effects.sum() or 1.0)
