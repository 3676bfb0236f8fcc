"""Counts of substrings as sparse vectors, and the inner products of those vectors.

A few substrings occur in most strings and most occur in few. The first kind goes through BLAS
and the second through an inverted index, so a pair costs only what its strings have in common.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eukern.pairs.sequences import Sequences
from eukern.runtime.arrays import Array
from eukern.runtime.compilation import compiled

# A column is multiplied densely if more than this share of all pairs have it in common.
_DENSE_SHARE = 0.02
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@dataclass(frozen=True)
class Pattern:
    """What counts as a match: `length` equal symbols, with one of `gaps` skipped in the middle.

    If `aligned`, they must also lie at the same position in both strings.
    """

    length: int
    gaps: tuple[int, ...] = (0,)
    aligned: bool = False


def count(rows: Sequences, pattern: Pattern) -> sparse.csr_array:
    """How often each substring occurs in each row. The columns mean nothing outside this call."""
    gaps = np.array(pattern.gaps, dtype=np.int64)
    counts, columns, starts, width = _count(
        rows.symbols, rows.starts, pattern.length, gaps, pattern.aligned
    )
    return sparse.csr_array((counts, columns, starts), shape=(len(rows), width))


def squared_norms(vectors: sparse.csr_array) -> Array:
    """The sum of the squares in each row."""
    return _squared_norms(vectors.data, vectors.indptr.astype(np.int64, copy=False))


class Overlaps:
    """The inner products of the rows of `a` with those of `b`, a few rows of `a` at a time."""

    def __init__(self, a: sparse.csr_array, b: sparse.csr_array) -> None:
        width = a.shape[1]
        in_a = np.bincount(a.indices, minlength=width)
        in_b = in_a if b is a else np.bincount(b.indices, minlength=width)
        dense = in_a * in_b > _DENSE_SHARE * a.shape[0] * b.shape[0]
        dense &= in_b > _DENSE_SHARE**0.5 * b.shape[0]  # which bounds the dense copy of b
        slots = np.where(dense, np.cumsum(dense) - 1, -1)
        listed = np.where(dense | (in_a == 0), 0, in_b)
        self._a, self._slots = _arrays(a), slots
        self._dense = np.zeros((b.shape[0], np.count_nonzero(dense)))
        self._index = _invert(*_arrays(b), slots, listed, self._dense)

    def block(self, rows: slice, columns: int) -> Array:
        """The products of these rows of `a` with the first `columns` rows of `b`."""
        values, features, starts = self._a
        tile = values, features, starts[rows.start : rows.stop + 1]
        dense = np.zeros((rows.stop - rows.start, self._dense.shape[1]))
        _scatter(*tile, self._slots, dense)
        out = dense @ self._dense[:columns].T
        _add_listed(*tile, *self._index, out)
        return out


def _arrays(vectors: sparse.csr_array) -> tuple[Array, Array, Array]:
    """Those of a sparse matrix, in the only types for which the loops are compiled."""
    columns, starts = (x.astype(np.int64, copy=False) for x in (vectors.indices, vectors.indptr))
    return vectors.data, columns, starts


@compiled
def _mix(key: np.uint64, value: int) -> np.uint64:
    key = (key + np.uint64(value)) * _MIXER
    key = (key ^ (key >> _HALF)) * _MIXER
    return key ^ (key >> _HALF)


@compiled
def _slot(table: Array, keys: Array, key: np.uint64) -> np.int64:
    """Where the column of this key is, or belongs, in a table with linear probing."""
    mask = len(table) - 1
    slot = np.int64(key >> np.uint64(1)) & mask
    while table[slot] >= 0 and keys[table[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@compiled
def _count(
    symbols: Array, starts: Array, length: int, gaps: Array, aligned: bool
) -> tuple[Array, Array, Array, int]:
    # A substring is known by a 64-bit hash, and gets a column when it is first seen.
    most = len(symbols) * len(gaps)
    counts, columns = np.empty(most), np.empty(most, np.int64)
    keys, last_entry = np.empty(most, np.uint64), np.empty(most, np.int64)
    ends = np.zeros(len(starts), np.int64)
    table = np.full(1024, -1, np.int64)
    width = entries = 0
    for row in range(len(starts) - 1):
        text = symbols[starts[row] : starts[row + 1]]
        needed = 2 * (width + len(text) * len(gaps))
        if needed > len(table):
            table = np.full(2 << int(np.ceil(np.log2(needed))), -1, np.int64)
            for column in range(width):
                table[_slot(table, keys, keys[column])] = column
        for gap in gaps:
            for position in range(len(text) - length - gap + 1):
                key = _mix(_mix(_MIXER, gap), position if aligned else 0)
                for offset in range(length):
                    key = _mix(key, text[position + offset + (gap if 2 * offset >= length else 0)])
                slot = _slot(table, keys, key)
                if table[slot] < 0:
                    table[slot], keys[width], last_entry[width] = width, key, -1
                    width += 1
                column = table[slot]
                if last_entry[column] >= ends[row]:
                    counts[last_entry[column]] += 1.0
                else:
                    last_entry[column], columns[entries], counts[entries] = entries, column, 1.0
                    entries += 1
        ends[row + 1] = entries
    return counts[:entries], columns[:entries], ends, width


@compiled
def _squared_norms(values: Array, starts: Array) -> Array:
    out = np.zeros(len(starts) - 1)
    for row in range(len(out)):
        for entry in range(starts[row], starts[row + 1]):
            out[row] += values[entry] * values[entry]
    return out


@compiled
def _scatter(values: Array, columns: Array, starts: Array, slots: Array, dense: Array) -> None:
    if dense.size:
        for row in range(len(dense)):
            for entry in range(starts[row], starts[row + 1]):
                if slots[columns[entry]] >= 0:
                    dense[row, slots[columns[entry]]] = values[entry]


@compiled
def _invert(
    values: Array, columns: Array, starts: Array, slots: Array, listed: Array, dense: Array
) -> tuple[Array, Array, Array]:
    """Fill `dense`, and list in order the rows that have each of the other columns."""
    _scatter(values, columns, starts, slots, dense)
    bounds = np.zeros(len(listed) + 1, np.int64)
    for column in range(len(listed)):
        bounds[column + 1] = bounds[column] + listed[column]
    free = bounds.copy()
    owners, amounts = np.empty(bounds[-1], np.uint32), np.empty(bounds[-1])
    for row in range(len(dense)):
        for entry in range(starts[row], starts[row + 1]):
            column = columns[entry]
            if listed[column]:
                owners[free[column]], amounts[free[column]] = row, values[entry]
                free[column] += 1
    return amounts, owners, bounds


@compiled
def _add_listed(
    values: Array,
    columns: Array,
    starts: Array,
    amounts: Array,
    owners: Array,
    bounds: Array,
    out: Array,
) -> None:
    for row in range(len(out)):
        sums = out[row]
        for entry in range(starts[row], starts[row + 1]):
            value, column = values[entry], columns[entry]
            for item in range(np.uint64(bounds[column]), np.uint64(bounds[column + 1])):
                if owners[item] >= len(sums):
                    break
                sums[owners[item]] += value * amounts[item]
