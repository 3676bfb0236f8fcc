"""Products with a kernel of a few categorical columns, in time that is linear in the rows.

A product over columns of (decay + (1 - decay) [x_c = y_c]) expands into one term for each set of
columns, which is non-zero only for rows that agree on the whole set. A product with such a term is
a sum within groups of rows. There are 2^columns terms, and none is negative.
"""

import math
from collections.abc import Iterator

import numpy as np

from eukern.runtime.arrays import Array
from eukern.runtime.threads import checkpoint

_MOST_COLUMNS = 16
# Rough nanoseconds for each set of columns: in all, and for each row.
_SET_COST, _ROW_COST = 30_000, 5


def cost_by_agreement(columns: int, rows: int, others: int) -> float:
    """Rough nanoseconds for each pair of rows in `matmul_by_agreement`."""
    if columns > _MOST_COLUMNS or not rows or not others:
        return math.inf
    return 2**columns * (_SET_COST + _ROW_COST * (rows + others)) / (rows * others)


def matmul_by_agreement(a: Array, b: Array, decays: Array, amplitudes: Array, coef: Array) -> Array:
    """K @ coef, where K = sum_s amplitudes[s] prod_c (1 if a_c = b_c else decays[s, c]).

    `a` and `b` hold integer codes, with one line for each column.
    """
    size, targets = a.shape[1], np.ascontiguousarray(coef.reshape(len(coef), -1).T)
    columns = [_numbered(line) for line in np.hstack([a, b]).astype(np.int64)]
    everyone, out = np.zeros(size + len(coef), dtype=np.int64), np.zeros((len(targets), size))
    for groups, count, weight in _terms(columns, decays, amplitudes, everyone, 1):
        checkpoint()
        for total, target in zip(out, targets, strict=True):
            total += weight * np.bincount(groups[size:], target, count).take(groups[:size])
    return out.T.reshape(size, *coef.shape[1:])


def _terms(
    columns: list[tuple[Array, int]], decays: Array, factors: Array, groups: Array, count: int
) -> Iterator[tuple[Array, int, float]]:
    """For each subset of the remaining columns: each row's group, their number, and the weight."""
    if not columns:
        yield groups, count, float(factors.sum())
        return
    (codes, levels), *rest = columns
    yield from _terms(rest, decays[:, 1:], factors * decays[:, 0], groups, count)
    finer = _numbered(groups * levels + codes)
    yield from _terms(rest, decays[:, 1:], factors * (1 - decays[:, 0]), *finer)


def _numbered(keys: Array) -> tuple[Array, int]:
    """The keys as numbers from 0 that are few enough to index an array, and a bound on them."""
    low, high = int(keys.min()), int(keys.max())
    if high - low < 4 * len(keys):
        return keys - low if low else keys, high - low + 1
    distinct, numbers = np.unique(keys, return_inverse=True)
    return numbers, len(distinct)
