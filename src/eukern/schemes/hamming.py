"""The Hamming scheme: d columns of equally many levels, compared by how many of them differ."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from eukern.runtime.arrays import Array


def krawtchouk_table(d: int, h: Any, degrees: Any, levels: int = 2) -> Array:
    """K_j(h) for each distance (rows) and degree (columns), correctly rounded; 0 for j > d."""
    degrees = np.asarray(degrees, dtype=np.int64)
    table = np.zeros((len(h), len(degrees)))
    top = min(int(degrees.max(initial=0)), d)
    for j, row in zip(range(top + 1), _integer_rows(int(d), h, int(levels)), strict=False):
        if (wanted := degrees == j).any():
            table[:, wanted] = (row / (math.comb(d, j) * (int(levels) - 1) ** j))[:, None]
    return table


def _integer_rows(d: int, h: Any, levels: int) -> Iterator[Array]:
    """m_j K_j(h) for j = 0..d, in Python integers: in float64 this recurrence diverges."""
    scaled = levels * np.asarray(h, dtype=np.int64).astype(object)
    before, row = 0 * scaled, 0 * scaled + 1
    for j in range(d + 1):
        yield row
        following = ((levels - 1) * (d - j) + j - scaled) * row - (levels - 1) * (
            d - j + 1
        ) * before
        before, row = row, following // (j + 1)
