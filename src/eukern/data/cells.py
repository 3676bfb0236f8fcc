"""Text cells read as numbers or dates."""

import datetime
import math
from collections.abc import Callable

import numpy as np

from eukern.data.conversion import seconds
from eukern.runtime.arrays import Array

# In a column of numbers or dates these can only mean a missing value.
_NO_VALUE = frozenset({"n/a", "#n/a", "na", "<na>", "nat", "null", "?"})
_TRUTH = {"false": 0.0, "true": 1.0}


def marks_missing(text: object) -> bool:
    return isinstance(text, str) and (not text.strip() or text.strip().lower() in _NO_VALUE)


def read_bit(text: str) -> float:
    word = str(text).strip().lower()
    return _TRUTH[word] if word in _TRUTH else read_number(text)


def read_number(text: str) -> float:
    value = float(text)
    if math.isinf(value) or "_" in text:  # Python reads "1_2" as twelve
        raise ValueError(text)
    return value


def read_date(text: str) -> float:
    if len(text) < 10 or text[4] != "-":  # Python reads "20240101" as a date
        raise ValueError(text)
    return seconds(datetime.datetime.fromisoformat(text.strip()))


def read_cells(cells: Array, read: Callable[[str], float]) -> tuple[Array, Array]:
    """The values, with NaN where a cell is missing or unreadable, and a mask of the unreadable."""
    texts = cells.tolist()
    values = {}
    for text in set(texts):
        try:
            values[text] = math.nan if text is None or marks_missing(text) else read(text)
        except (ValueError, TypeError):
            values[text] = math.inf
    numbers = np.fromiter(map(values.__getitem__, texts), float, len(texts))
    unreadable = np.isinf(numbers)
    return np.where(unreadable, np.nan, numbers), unreadable
