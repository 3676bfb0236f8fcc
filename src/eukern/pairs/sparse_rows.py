"""Inner products and distances of sparse rows, at a cost that does not depend on their width."""

from typing import Any, TypeAlias

import numpy as np

from eukern.pairs.bits import read_only
from eukern.runtime.arrays import Array
from eukern.runtime.compilation import compiled

_Parts: TypeAlias = tuple[Array, Array, Array]

_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


def inner_products(a: Any, b: Any) -> Array:
    """The dense matrix a @ b.T of two canonical CSR arrays."""
    out = np.zeros((a.shape[0], b.shape[0]))
    bits = int(2 * b.nnz + 1).bit_length()
    slots = np.full(1 << bits, -1, dtype=np.intp), np.zeros((1 << bits) + 2, dtype=np.intp)
    postings = np.empty(b.nnz, dtype=np.uint32), np.empty(b.nnz)
    _add_products(_parts(a), _parts(b), 64 - bits, *slots, *postings, out)
    return out


def squared_differences(a: Any, b: Any, rows: Array, others: Array) -> Array:
    """|a[rows[k]] - b[others[k]]|^2 for each k, from the differences themselves."""
    out = np.empty(len(rows))
    _differences(_parts(a), _parts(b), read_only(rows, np.intp), read_only(others, np.intp), out)
    return out


def _parts(matrix: Any) -> _Parts:
    starts, columns = read_only(matrix.indptr, np.intp), read_only(matrix.indices, np.intp)
    return starts, columns, read_only(matrix.data, float)


@compiled
def _slot(column: int, shift: int, keys: Array) -> int:
    """Where a hash table holds this column, or the free slot where it would."""
    slot = np.intp((np.uint64(column) * _SCATTER) >> np.uint64(shift))
    while keys[slot] != column and keys[slot] >= 0:
        slot = (slot + 1) & (len(keys) - 1)
    return slot  # type: ignore[return-value]


@compiled
def _add_products(
    a: _Parts,
    b: _Parts,
    shift: int,
    keys: Array,
    ends: Array,
    posted_rows: Array,
    posted_values: Array,
    out: Array,
) -> None:
    (a_starts, a_columns, a_values), (b_starts, b_columns, b_values) = a, b
    # A counting sort of b's entries by hashed column: slot s gets ends[s] to ends[s + 1].
    for column in b_columns:
        slot = _slot(column, shift, keys)
        keys[slot] = column
        ends[slot + 2] += 1
    for slot in range(2, len(ends)):
        ends[slot] += ends[slot - 1]
    for j in range(len(b_starts) - 1):
        for entry in range(b_starts[j], b_starts[j + 1]):
            slot = _slot(b_columns[entry], shift, keys)
            posted_rows[ends[slot + 1]], posted_values[ends[slot + 1]] = j, b_values[entry]
            ends[slot + 1] += 1
    for i in range(len(a_starts) - 1):
        for entry in range(a_starts[i], a_starts[i + 1]):
            slot, value = _slot(a_columns[entry], shift, keys), a_values[entry]
            for post in range(np.uintp(ends[slot]), np.uintp(ends[slot + 1])):
                out[i, posted_rows[post]] += value * posted_values[post]


@compiled
def _differences(a: _Parts, b: _Parts, rows: Array, others: Array, out: Array) -> None:
    (a_starts, a_columns, a_values), (b_starts, b_columns, b_values) = a, b
    for pair in range(len(rows)):
        left, left_end = a_starts[rows[pair]], a_starts[rows[pair] + 1]
        right, right_end = b_starts[others[pair]], b_starts[others[pair] + 1]
        squared = 0.0
        while left < left_end or right < right_end:
            in_a = left < left_end and (right == right_end or a_columns[left] <= b_columns[right])
            in_b = right < right_end and (left == left_end or b_columns[right] <= a_columns[left])
            difference = (a_values[left] if in_a else 0.0) - (b_values[right] if in_b else 0.0)
            squared += difference * difference
            left += in_a
            right += in_b
        out[pair] = squared
