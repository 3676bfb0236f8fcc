"""Text cells read as numbers or dates."""

import datetime
import math
from collections.abc import Callable

import numpy as np

from eukern.data.conversion import seconds
from eukern.runtime.arrays import Array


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
    """The values, with NaN where a cell is empty or unreadable, and a mask of the unreadable."""
    texts = cells.tolist()
    values = {}
    for text in set(texts):
        try:
            values[text] = math.nan if text in (None, "") else read(text)
        except (ValueError, TypeError):
            values[text] = math.inf
    numbers = np.fromiter(map(values.__getitem__, texts), float, len(texts))
    unreadable = np.isinf(numbers)
    return np.where(unreadable, np.nan, numbers), unreadable
