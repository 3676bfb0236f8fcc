"""The vertices Z_j(p, q, t) in float64, within a layer and between two layers."""

import math
from typing import Any

import numpy as np

from eukern.runtime.arrays import Array, spans
from eukern.runtime.compilation import compiled
from eukern.runtime.threads import parallel_map
from eukern.schemes.checks import pair_codes, whole, whole_array

_RUN = 256  # codes that go through the recurrence side by side
_TILE_STEPS = 2**20  # steps of the recurrence in one task


def zonal(n: int, p: Any, q: Any, t: Any, degree: Any) -> Array:
    """Z_degree(p, q, t): the vertex of that degree, at points with p and q ones that share t.

    It is a normalised Hahn polynomial in t, a kernel on the whole cube with Z(p, p, p) = 1, and 0
    where the degree exceeds min(p, n - p, q, n - q). The absolute error is below 1e-12.

    Parameters
    ----------
    n : int
        The number of bits.
    p, q, t, degree : int or array of int
        They broadcast together.
    """
    n = whole("n", n)
    p, q, t, degree = np.broadcast_arrays(*pair_codes(n, p, q, t), whole_array("degree", degree))
    codes, code_of = np.unique(np.stack([p, q, t]).reshape(3, -1), axis=1, return_inverse=True)
    degrees, degree_of = np.unique(degree, return_inverse=True)
    table = zonal_table(n, codes[0], codes[1], codes[2], degrees)
    return table[code_of.ravel(), degree_of.ravel()].reshape(p.shape)[()]


def zonal_table(n: int, p: Array, q: Array, t: Array, degrees: Any) -> Array:
    """Z for each code (rows) and degree (columns). The codes are not checked.

    Fastest when the codes of one pair of layers stand together.
    """
    p, q, t, degrees = (np.array(part, dtype=np.int64) for part in (p, q, t, degrees))
    order = np.argsort(degrees)
    table = np.zeros((len(t), len(degrees)))

    def fill(codes: slice) -> None:
        _fill_table(int(n), p[codes], q[codes], t[codes], degrees[order], order, table[codes])

    steps = min(int(degrees.max(initial=0)), n // 2) + 1
    parallel_map(fill, spans(len(t), _TILE_STEPS // steps))
    return table


@compiled
def _fill_table(
    n: int, p: Array, q: Array, t: Array, degrees: Array, columns: Array, table: Array
) -> None:
    # The recurrence runs in the degree, on the differences e = Z[j+1] - r Z[j]: the textbook form
    # loses digits, and a recurrence in t diverges. Applying r afterwards would overflow.
    gaps, values, differences = np.empty(_RUN), np.empty(_RUN), np.empty(_RUN)
    start = 0
    while start < len(t):
        low, high = min(p[start], q[start]), max(p[start], q[start])
        count = 0
        for code in range(start, min(start + _RUN, len(t))):
            if min(p[code], q[code]) != low or max(p[code], q[code]) != high:
                break
            gaps[count], values[count], differences[count] = low - t[code], 1.0, 0.0
            count += 1
        j = 0.0
        for wanted in range(len(degrees)):
            if degrees[wanted] > min(low, n - high):
                break
            while j < degrees[wanted]:
                room = (low - j) * (n - high - j)
                r = math.sqrt(room / ((high - j) * (n - low - j)))
                scale = r * (n + 1 - 2 * j) * (n - 2 * j) / ((n + 1 - j) * room)
                b = j * (high + 1 - j) * (n - low + 1 - j) / ((n + 2 - 2 * j) * (n + 1 - 2 * j))
                for k in range(count):
                    differences[k] = scale * (b * differences[k] - gaps[k] * values[k])
                    values[k] = r * values[k] + differences[k]
                j += 1.0
            column = columns[wanted]
            for k in range(count):
                table[start + k, column] = values[k]
        start += count
