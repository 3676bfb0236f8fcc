"""Rows of zeros and ones, checked and packed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from eukern.data.conversion import as_table
from eukern.data.table import Matrix, Table
from eukern.runtime.arrays import Array, Index, spans
from eukern.runtime.threads import parallel_map

_CELLS_A_STEP = 1 << 19
_SPARE_WORDS = 1 << 22


def read_only(array: Array, dtype: Any) -> Array:
    """A contiguous read-only view: Numba would compile anew for any other kind of array."""
    view = np.ascontiguousarray(array, dtype=dtype).view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class Bits:
    """Rows of `width` bits, with `weights` ones in each.

    `store` holds 64 bits to a word, lowest first. Wide sparse rows stay a CSR array instead.
    """

    store: Any
    weights: Array
    width: int

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Index) -> "Bits":
        if self.is_packed and isinstance(rows, np.ndarray) and rows.dtype.kind == "i":
            return Bits(self.store.take(rows, axis=0), self.weights[rows], self.width)
        return Bits(self.store[rows], self.weights[rows], self.width)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bits, (self.store, self.weights, self.width)

    @property
    def is_packed(self) -> bool:
        return isinstance(self.store, np.ndarray)

    @cached_property
    def layers(self) -> Array:
        """The distinct weights, in order."""
        return np.flatnonzero(np.bincount(self.weights))

    @cached_property
    def ranks(self) -> Array:
        """For each row, the position of its weight in `layers`."""
        rank = np.zeros(self.layers.max(initial=0) + 1, dtype=np.intp)
        rank[self.layers] = np.arange(len(self.layers))
        return rank[self.weights]

    @cached_property
    def by_weight(self) -> Array:
        """The positions of the rows, lightest first."""
        if len(self.layers) < 2:
            return np.arange(len(self))
        # NumPy sorts short integers in linear time.
        return np.argsort(self.ranks.astype(np.min_scalar_type(len(self.layers))), kind="stable")

    def unpacked(self) -> Matrix:
        """The rows as a matrix of zeros and ones: sparse if that is how they are stored."""
        return _unpack(self.store, self.width) if self.is_packed else self.store

    def listed(self) -> sparse.csr_array:
        """The rows as a CSR array, made without unpacking their zeros."""
        if not self.is_packed:
            return self.store
        rows, words = np.nonzero(self.store)
        entry, bit = np.nonzero(_unpack(self.store[rows, words, None], 64))
        starts = np.concatenate([[0], np.cumsum(self.weights)])
        parts = np.ones(len(bit), dtype=bool), 64 * words[entry] + bit, starts
        return sparse.csr_array(parts, shape=(len(self), self.width))

    def column_counts(self) -> Array:
        """For each column, the number of rows in which it is set."""
        if not self.is_packed:
            return np.bincount(self.store.indices, minlength=self.width)
        steps = spans(len(self), min(8 * _CELLS_A_STEP // max(self.width, 1), 2**16 - 1))
        counts = np.zeros(self.width, dtype=np.int64)
        for span in steps:
            counts += self[span].unpacked().sum(axis=0, dtype=np.uint16)
        return counts


def is_binary(matrix: Any) -> bool:
    """Whether every entry of a dense or sparse matrix is 0 or 1."""
    matrix = _canonical(matrix)
    if sparse.issparse(matrix):
        return bool((matrix.data == 1).all())
    return _ones(matrix[:8]) is not None and all(
        parallel_map(lambda span: _ones(matrix[span]) is not None, _steps(matrix))
    )


def pack(matrix: Any) -> Bits:
    """The rows of a dense or sparse matrix of zeros and ones, of any dtype."""
    bits = try_pack(matrix)
    if bits is None:
        raise ValueError("Only zeros and ones can be packed into bits.")
    return bits


def try_pack(matrix: Any) -> Bits | None:
    """Like `pack`, but None if an entry is neither 0 nor 1."""
    matrix = _canonical(matrix)
    if sparse.issparse(matrix):
        return _pack_sparse(matrix) if (matrix.data == 1).all() else None
    if _ones(matrix[:8]) is None:
        return None
    rows, width = matrix.shape
    words = np.zeros((rows, -(-width // 64)), dtype="<u8")
    weights = np.empty(rows, dtype=np.intp)

    def fill(span: slice) -> bool:
        ones = _ones(matrix[span])
        if ones is not None:
            words[span].view(np.uint8)[:, : -(-width // 8)] = _octets(ones)
            weights[span] = np.einsum("ij->i", np.bitwise_count(words[span]), dtype=np.intp)
        return ones is not None

    return Bits(words, weights, width) if all(parallel_map(fill, _steps(matrix))) else None


def packed_together(a: Bits, b: Bits) -> tuple[Bits, Bits] | None:
    """Packed rows with the same weights and overlaps, or None if they had better stay sparse.

    Wide sparse rows keep only the columns that b uses, so they serve for nothing but overlaps.
    """
    if a.is_packed and b.is_packed:
        return a, b
    if min(len(a), len(b)) < 128:
        return None
    columns = np.unique(b.listed().indices)
    if not 0 < len(columns) <= min(64 * _SPARE_WORDS // (len(a) + len(b)), 1 << 14):
        return None

    def narrowed(side: Bits) -> Bits:
        listed = side.listed()
        at = columns.searchsorted(listed.indices)
        kept = columns.take(at, mode="clip") == listed.indices
        starts = np.concatenate([[0], np.cumsum(kept)])[listed.indptr]
        return Bits(_words(starts, at[kept], len(columns)), side.weights, side.width)

    return narrowed(a), narrowed(b)


def require_bits(table: Table, reader: object) -> Bits:
    """The rows of a table, for a `reader` that takes nothing but bits."""
    bits = None if table.texts else try_pack(table.numbers)
    if bits is not None:
        return bits
    matrix: Any = table.matrix(reader)
    values = matrix.data if table.is_sparse else matrix
    wrong = (values != 0) & (values != 1)
    first = np.unravel_index(wrong.argmax(), wrong.shape)
    column = int(matrix.indices[first] if table.is_sparse else first[1])
    raise ValueError(
        f"{reader} needs bits (0 or 1), but {table.label(column)} holds {values[first]}. "
        "For counts use kernels.MinMax(), and for real numbers a kernel such as kernels.Gaussian()."
    )


def require_same_width(first: int, second: int) -> None:
    if first != second:
        raise ValueError(
            f"Rows of {first:,} and of {second:,} columns cannot be compared: the widths differ."
        )


def _unpack(words: Array, width: int) -> Array:
    octets = np.ascontiguousarray(words, dtype="<u8").view(np.uint8)
    return np.unpackbits(octets, axis=1, count=width, bitorder="little")


def _canonical(matrix: Any) -> Any:
    return as_table(matrix).numbers if sparse.issparse(matrix) else np.asarray(matrix)


def _is_columnwise(matrix: Array) -> bool:
    return abs(matrix.strides[0]) < abs(matrix.strides[1])


def _steps(matrix: Array) -> list[slice]:
    """Runs of rows that stay in cache between the check and the packing."""
    width = max(matrix.shape[1], 1)
    if _is_columnwise(matrix):  # long enough stretches of each column to read memory at speed
        return spans(len(matrix), max(2 * _CELLS_A_STEP // width, 64))
    return spans(len(matrix), _CELLS_A_STEP // width // min(matrix.itemsize, 4))


def _ones(values: Array) -> Array | None:
    """The entries as bool, or None if one is neither 0 nor 1."""
    if values.dtype == bool:
        return values
    if values.dtype.kind in "iu" and values.itemsize == 1:
        return values.view(bool) if values.view(np.uint8).max(initial=0) <= 1 else None
    ones = values == 1
    return ones if np.count_nonzero(ones) + np.count_nonzero(values == 0) == values.size else None


def _octets(ones: Array) -> Array:
    """Eight columns to a byte."""
    if ones.flags.c_contiguous and ones.shape[1] % 8 == 0:  # one long row packs fastest
        return np.packbits(ones, bitorder="little").reshape(len(ones), -1)
    if not _is_columnwise(ones):
        return np.packbits(ones, axis=1, bitorder="little")
    # packbits would stride across memory. Shift whole columns, and transpose an eighth as much.
    columns = (ones.T.view(np.uint8) != 0).view(np.uint8)  # any byte but 0 is True
    octets = columns[::8].copy()
    for bit in range(1, 8):
        plane = columns[bit::8]
        octets[: len(plane)] |= plane * np.uint8(1 << bit)
    return octets.T


def _pack_sparse(matrix: Any) -> Bits:
    rows, width = matrix.shape
    weights = np.diff(matrix.indptr).astype(np.intp)
    length = -(-width // 64)
    # Packed rows are compared faster, so they may take more room if it is little.
    little = length <= 64 or (length <= 256 and length * rows <= _SPARE_WORDS)
    if not little and length * rows >= matrix.nnz:
        ones = np.ones(matrix.nnz, dtype=bool)
        listed = sparse.csr_array((ones, matrix.indices, matrix.indptr), shape=matrix.shape)
        return Bits(listed, weights, width)
    return Bits(_words(matrix.indptr, matrix.indices, width), weights, width)


def _words(starts: Array, indices: Array, width: int) -> Array:
    """Packed rows, where row i has ones in the columns indices[starts[i] : starts[i + 1]]."""
    counts = np.diff(starts)
    words = np.zeros((len(counts), -(-width // 64)), dtype="<u8")

    def fill(span: slice) -> None:
        columns = indices[starts[span.start] : starts[span.stop]]
        firsts = np.repeat(np.arange(span.stop - span.start) * words.shape[1], counts[span])
        masks = np.uint64(1) << (columns & 63).astype(np.uint64)
        np.add.at(words[span].reshape(-1), firsts + (columns >> 6), masks)

    parallel_map(fill, spans(len(words), 65536 * len(words) // max(len(indices), 1)))
    return words
