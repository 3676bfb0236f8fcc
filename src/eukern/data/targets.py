"""Checks of what comes with the rows: targets, weights and groups."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from eukern.data.conversion import is_missing
from eukern.data.hashing import category_codes
from eukern.data.table import objects
from eukern.runtime.arrays import Array

# Squared errors of targets up to this size, and down to its inverse, can still be summed.
_LARGEST = 1e140


def _one_for_each_row(values: Any, name: str, rows: int) -> Array:
    if values is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    array = values.toarray() if sparse.issparse(values) else np.asarray(values)
    if np.ma.is_masked(values):
        array = np.where(np.ma.getmaskarray(values), np.array(None), array)
    elif array.dtype.kind == "U" and isinstance(values, (list, tuple)):
        cells = np.array(values, dtype=object)  # NumPy made text of any NaN or number among them
        array = array if all(isinstance(cell, str) for cell in cells.flat) else cells
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real.")
    if array.ndim == 0 or len(array) != rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {rows:,} rows, but {name} has shape "
            f"{array.shape}."
        )
    return array


def _finite_numbers(array: Array, name: str, advice: str = "") -> Array:
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} must hold numbers, not times. Convert them to days or seconds.")
    if array.dtype == object:
        array = np.where(np.vectorize(is_missing, otypes=[bool])(array), np.nan, array)
    try:
        numbers = array.astype(float)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} must hold numbers ({error}). {advice}".rstrip()) from None
    for test, what in ((np.isnan, "NaN"), (np.isinf, "infinity")):
        if len(rows := np.nonzero(test(numbers))[0]):
            raise ValueError(f"Input {name} contains {what}, first in row {rows[0]}.")
    return numbers


def checked_targets(y: Any, rows: int) -> Array:
    """Regression targets as float64: a vector, or a column for each target."""
    y = _finite_numbers(_one_for_each_row(y, "y", rows), "y", "For labels, use KernelClassifier.")
    if y.ndim > 2 or not y.size:
        raise ValueError(
            f"y must be a vector or have a column for each target, not shape {y.shape}."
        )
    sizes = np.abs(y).max(axis=0, keepdims=True)
    if len(extreme := sizes[(sizes > _LARGEST) | ((sizes > 0) & (sizes < 1 / _LARGEST))]):
        raise ValueError(
            f"y is of the size {extreme[0]:.0e}, whose square is beyond floating point. Rescale "
            "it, and check it for placeholders of missing values."
        )
    return y


def checked_labels(y: Any, rows: int) -> Array:
    """One class label for each row."""
    y = column_or_1d(_one_for_each_row(y, "y", rows), warn=True)
    if y.dtype.kind == "f":
        _finite_numbers(y, "y")
    if y.dtype == object:
        if missing := [row for row, label in enumerate(y) if is_missing(label)]:
            raise ValueError(f"Input y contains NaN or None, first in row {missing[0]}.")
        kinds = {isinstance(label, str) for label in y}
        if len(kinds) > 1:
            raise ValueError("The labels in y mix text and numbers.")
        y = y if kinds == {True} else np.array(y.tolist())
    if (kind := type_of_target(y)) not in ("binary", "multiclass"):
        raise ValueError(f"Unknown label type: {kind}. For numbers, use KernelRegressor.")
    return y


def checked_weights(sample_weight: Any, rows: int) -> Array:
    if sample_weight is None:
        return np.ones(rows)
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = _finite_numbers(_one_for_each_row(given, "sample_weight", rows), "sample_weight")
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must be a vector, not of shape {weights.shape}.")
    if weights.min() < 0:
        raise ValueError(
            f"Negative values in sample_weight, first in row {np.argmax(weights < 0)}."
        )
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def checked_groups(groups: Any, rows: int) -> Array | None:
    """A code for each row's group."""
    if groups is None:
        return None
    cells = _one_for_each_row(groups, "groups", rows)
    if cells.ndim != 1:
        raise ValueError(f"groups must be a vector, not of shape {cells.shape}.")
    if missing := [row for row, cell in enumerate(cells) if is_missing(cell)]:
        raise ValueError(f"groups has a missing value, first in row {missing[0]}.")
    codes = category_codes(objects([str(cell) for cell in cells]))
    if np.ptp(codes) == 0:
        raise ValueError("groups names only one group, so no group can be held out.")
    return codes
