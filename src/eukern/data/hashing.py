"""Hashes of rows and of categories that are the same for any dtype, layout and process."""

import hashlib
from typing import Any

import numpy as np

from eukern.data.conversion import as_text
from eukern.data.table import Table
from eukern.runtime.arrays import Array, spans
from eukern.runtime.compilation import compiled
from eukern.runtime.threads import parallel_map

_TILE_CELLS = 1 << 16


def row_keys(table: Table) -> Array:
    """A 64-bit key for each row. Two of a million different rows share one with chance 3e-8."""
    matrix: Any = table.numbers
    keys = np.zeros(len(table), dtype=np.uint64)
    if table.is_sparse:
        starts, columns = (np.array(part, np.int64) for part in (matrix.indptr, matrix.indices))
        _add_sparse(starts, columns, np.array(matrix.data, dtype=float), keys)
    else:

        def add(rows: slice) -> None:
            _add_dense(np.array(matrix[rows], dtype=float, order="C"), 0, keys[rows])

        parallel_map(add, spans(len(table), _TILE_CELLS // max(table.width, 1)))
    for position, values in table.texts.items():
        _add_dense(category_codes(values)[:, None].astype(float), position, keys)
    return keys


def category_codes(values: Array) -> Array:
    """A 48-bit code for each cell. A missing value is one more category, with code 0."""
    if values.dtype == object:
        cells = values.tolist()
        codes = {cell: 0 if cell is None else _code(cell) for cell in set(cells)}
        return np.fromiter(map(codes.__getitem__, cells), np.int64, len(cells))
    levels, which = np.unique(values, return_inverse=True)
    return np.array([0 if np.isnan(v) else _code(as_text(v)) for v in levels], np.int64)[which]


def _code(cell: str | tuple[str, ...]) -> int:
    text = cell if isinstance(cell, str) else "\x1f".join(cell)
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=6).digest()
    return int.from_bytes(digest, "little") + 1


@compiled
def _mix(value: float, column: int) -> np.uint64:
    """SplitMix64 of a cell. Zero gives zero, so that sparse and dense rows agree."""
    bits = np.float64(value if value == value else np.inf).view(np.uint64)
    bits += np.uint64(column + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31)) if value != 0 else np.uint64(0)


@compiled
def _add_dense(matrix: Array, first_column: int, keys: Array) -> None:
    for row in range(matrix.shape[0]):
        key = keys[row]
        for column in range(matrix.shape[1]):
            key += _mix(matrix[row, column], first_column + column)
        keys[row] = key


@compiled
def _add_sparse(starts: Array, columns: Array, values: Array, keys: Array) -> None:
    for row in range(len(keys)):
        for at in range(starts[row], starts[row + 1]):
            keys[row] += _mix(values[at], columns[at])
