"""The target column: which task it sets, and its values."""

import re
import warnings

import numpy as np

from eukern.data.table import objects
from eukern.readers.inference import MixedColumnError, StrayCellWarning, measured_kind
from eukern.readers.rows import Cells, is_none, merge_problems
from eukern.readers.values import CellReader
from eukern.runtime.arrays import Array

MOST_CLASSES = 10  # whole numbers with more values than this are a quantity
_ROWS_FOR_CLASS = 5


def infer_task(reader: CellReader, cells: Cells, position: int) -> tuple[str, str]:
    """The task, and the reason for it."""
    name = reader.source.names[position]
    if reader.source.kinds.get(position) == "category":
        return "classification", "the file declares its classes"
    try:
        # A row with no target is lost whatever its cell is taken for, and is listed as such.
        with warnings.catch_warnings(action="ignore", category=StrayCellWarning):
            kind = measured_kind(reader, cells, position)
    except MixedColumnError as error:
        raise ValueError(
            f"The target {error.finding}. --task regression leaves those rows out, and "
            "--task classification makes every value a class."
        ) from None
    if kind in ("empty", "date"):
        raise ValueError(f"The target {name!r} {'is empty' if kind == 'empty' else 'holds dates'}.")
    if kind is None:
        classes = set(reader.categories(cells, position)) - {None}
        if len(classes) > max(MOST_CLASSES, len(cells.codes) / 2):
            raise ValueError(
                f"The target {name!r} is not numbers, and has {len(classes):,} different values in "
                f"{len(cells.codes):,} rows, such as {min(map(str, classes))[:30]!r}. If they "
                "really are classes, give --task classification."
            )
        return "classification", "it holds labels"
    values = reader.numbers(cells, position)
    distinct = np.unique(values[np.isfinite(values)])
    few = len(distinct) <= min(MOST_CLASSES, len(cells.codes) / _ROWS_FOR_CLASS)
    if len(distinct) == 2 or (few and not (distinct % 1).any()):
        return "classification", f"it has only {len(distinct)} values; --task can say otherwise"
    return "regression", "it holds numbers"


def read_target(reader: CellReader, cells: Cells, position: int, task: str) -> tuple[Array, Array]:
    """Each row's number or class name, and None or why it has none."""
    if task == "regression":
        return read_numbers(reader, cells, position)
    labels = reader.labels(cells, position)
    return labels, _missing(reader, cells, position, is_none(labels))


def read_numbers(reader: CellReader, cells: Cells, position: int) -> tuple[Array, Array]:
    """A column in which every row needs a number, and None or why a row has none."""
    values, problems = reader.column(cells, position, "number")
    missing = _missing(reader, cells, position, np.isnan(values))
    return values.astype(float), missing if problems is None else merge_problems(problems, missing)


def _missing(reader: CellReader, cells: Cells, position: int, absent: Array) -> Array:
    reason = f"{reader.source.names[position]} is missing"
    problems = np.full(len(absent), None)
    texts = cells[absent].written()
    problems[absent] = objects([f"{reason} ({text})" if text else reason for text in texts])
    return problems


def typed_labels(labels: Array) -> Array:
    """Whole numbers as integers, so that class 10 sorts after class 9."""
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", label) for label in set(labels.tolist()))
    return labels.astype(np.int64 if whole else str)
