"""Whether the parts of a model that was read from a file fit together."""

import math

import numpy as np

from eukern.data.column_types import KINDS
from eukern.data.examples import Examples
from eukern.encoding.schema import Schema
from eukern.estimators.model import FitRecord, FittedModel
from eukern.kernels.precomputed import Precomputed
from eukern.runtime.arrays import Array
from eukern.storage.archive import MOST_DIMENSION, damaged

_MOST_STEPS = 2**62


def check_model(model: FittedModel, *, classifies: bool) -> None:
    """Check every shape, and every array whose values serve as positions."""
    _check_schema(model.schema)
    _check_examples(model.examples)
    _check_record(model.record)
    rows, y, table = len(model.examples.table), model.examples.y, model.examples.table
    require((model.classes is not None) == classifies, "the estimator does not suit its state")
    if model.classes is None:
        require(y.ndim == 2 and y.shape[1] > 0, "y is not a matrix")
        columns = outputs = y.shape[1]
        _check_reals("y", y, rows, columns)
    else:
        require(model.classes.ndim == 1 and len(model.classes) > 1, "there are too few classes")
        _check_positions("y", y, rows, len(model.classes))
        columns, outputs = len(model.classes) - 1, math.comb(len(model.classes), 2)
    _check_reals("coef", model.coef, rows, columns)
    _check_reals("intercept", model.intercept, outputs)
    require(0 <= model.rows_met < _MOST_STEPS, "rows_met is out of range")
    if model.online is not None:
        require(model.online.shape == (outputs, 2), "online lacks an output")
        _check_positions("online", model.online.ravel(), 2 * outputs, _MOST_STEPS)
    require(1 <= model.record.optimism < math.inf, "the optimism is below 1")
    require(0 < model.slope < math.inf, "the slope is not positive")
    if isinstance(model.kernel, Precomputed):
        _check_positions("origins", model.examples.origins, rows, model.schema.width)
        require(table.width == rows, "the precomputed matrix is not square")
    else:
        require(table.width == model.schema.width, "the examples do not have the schema's columns")
        require(table.names == model.schema.names, "the examples do not have the schema's names")


def _check_schema(schema: Schema) -> None:
    require(schema.kinds.ndim == 1 and schema.kinds.dtype.kind == "i", "kinds is not a list")
    _check_positions("kinds", schema.kinds + 1, schema.width, len(KINDS) + 1)
    named = schema.width if schema.names is None else len(schema.names)
    require(named == schema.width > 0, "the schema does not have one name for each column")
    described = [position for position, _ in (*schema.levels, *schema.fingerprints)]
    require(all(0 <= at < schema.width for at in described), "the schema lacks a column")


def _check_examples(examples: Examples) -> None:
    rows = len(examples.table)
    require(rows > 0, "there are no examples")
    _check_reals("weights", examples.weights, rows)
    require(examples.weights.min() > 0, "a weight is not positive")
    _check_positions("origins", examples.origins, rows, _MOST_STEPS)
    _check_positions("groups", examples.groups, rows, MOST_DIMENSION)
    _check_positions("points", examples.points, rows, rows)
    steps = np.diff(examples.points)
    require(examples.points[0] == 0 and np.isin(steps, (0, 1)).all(), "points are out of order")


def _check_record(record: FitRecord) -> None:
    require(0 < record.C < math.inf and 0 < record.ridge < math.inf, "C is not positive")
    _check_reals("the kernel's weights", record.weights, len(record.labels))
    for name, shares in (("shares", record.shares), ("orders", record.orders)):
        if shares is not None:
            _check_reals(name, shares, shares.size)


def _check_reals(name: str, array: Array, *shape: int) -> None:
    valid = array.shape == shape and array.dtype == float and np.isfinite(array).all()
    require(valid, f"{name} is not an array of finite numbers of shape {shape}")


def _check_positions(name: str, array: Array, length: int, stop: int) -> None:
    valid = array.shape == (length,) and array.dtype.kind == "i"
    require(valid and ((array >= 0) & (array < stop)).all(), f"{name} is out of range")


def require(holds: object, fault: str) -> None:
    """Call the file damaged, unless the condition holds."""
    if not holds:
        raise damaged(fault)
