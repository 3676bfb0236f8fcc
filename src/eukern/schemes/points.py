"""The points of a small cube or layer, written out."""

import math
from itertools import combinations

import numpy as np

from eukern.runtime.arrays import Array
from eukern.runtime.memory import require_memory

_MOST_POINTS = 2**24


def list_points(n: int, p: int | None = None) -> Array:
    """The points of the cube, or of its layer p, in ascending order as binary numbers."""
    count = 2**n if p is None else math.comb(n, p)
    if count > _MOST_POINTS:
        raise ValueError(
            f"There are about 10^{math.log10(count):.0f} points, and at most "
            f"{_MOST_POINTS:,} can be listed."
        )
    require_memory(count * (n + 16), f"Listing {count:,} points", "Use a smaller cube.")
    points = np.zeros((count, n), dtype=np.uint8)
    if p is None:
        numbers = np.arange(count)
        for bit in range(n):
            points[:, bit] = (numbers >> (n - 1 - bit)) & 1
    else:
        for point, ones in zip(points[::-1], combinations(range(n), p), strict=True):
            point[list(ones)] = 1
    return points
