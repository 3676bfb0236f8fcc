"""Pair codes: which exist, which occur among some rows, and sums over them."""

from dataclasses import dataclass

import numpy as np

from eukern.pairs import sparse_rows
from eukern.pairs.bits import Bits, packed_together, read_only
from eukern.pairs.packed import Coding, Pairs
from eukern.runtime.arrays import Array, spans
from eukern.runtime.compilation import compiled
from eukern.runtime.threads import parallel_map

_TASK_PAIRS = 1 << 20


def overlaps(a: Bits, b: Bits, *, threaded: bool = False) -> Array:
    """The uint32 matrix of |a_i and b_j|."""
    keys = np.zeros(len(a), dtype=np.intp), np.zeros(len(b), dtype=np.intp)
    return coded(a, b, Coding(*keys, np.zeros(1, dtype=np.uint32)), threaded=threaded)


def coded(a: Bits, b: Bits, coding: Coding, *, threaded: bool = False) -> Array:
    """The uint32 matrix of the codes of all pairs."""
    if not len(a) or not len(b):
        return np.empty((len(a), len(b)), dtype=np.uint32)
    if packed := packed_together(a, b):
        return Pairs(*packed, coding).codes(threaded=threaded)
    out = coding.starts.astype(np.uint32, copy=False)[coding.a_keys[:, None] + coding.b_keys]
    out += sparse_rows.inner_products(a.listed(), b.listed()).astype(np.uint32)
    return out


def overlap_range(n: int, p: Array, q: Array) -> tuple[Array, Array]:
    """The least overlap of rows with p and q ones, and the number of possible overlaps."""
    least = np.maximum(p + q - n, 0)
    return least, np.minimum(p, q) - least + 1


def code_count(bits: Bits) -> int:
    """An upper bound on the number of codes (p, q, t), p <= q, among these rows.

    Each pair of layers has no more codes than possible overlaps, nor than pairs of rows.
    """
    layers, sizes = bits.layers, np.bincount(bits.ranks)
    count = 0
    for at, p in enumerate(layers):
        pairs = sizes[at] * sizes[at:]
        pairs[0] = sizes[at] * (sizes[at] - 1) // 2 + 1
        count += int(np.minimum(overlap_range(bits.width, p, layers[at:])[1], pairs).sum())
    return count


@dataclass(frozen=True, eq=False)
class CodeMatrix:
    """For each pair of some rows, one of `count` codes. It is symmetric."""

    codes: Array
    count: int

    def lookup(self, table: Array) -> Array:
        """table[codes]."""
        out, table = np.empty(self.codes.size), read_only(table, float)
        codes = read_only(self.codes, np.uint32).reshape(-1)
        parallel_map(lambda at: _lookup(table, codes[at], out[at]), spans(len(out), _TASK_PAIRS))
        return out.reshape(self.codes.shape)

    def histogram(self, weights: Array) -> Array:
        """For each code, the sum of the weights of its pairs."""
        if weights.shape != self.codes.shape:
            raise ValueError(f"Expected a matrix of shape {self.codes.shape}, not {weights.shape}.")
        codes = read_only(self.codes, np.uint32).reshape(-1)
        flat = read_only(weights.T if weights.flags.f_contiguous else weights, float).reshape(-1)

        def part(span: slice) -> Array:
            sums = np.zeros(self.count)
            _accumulate(flat[span], codes[span], sums)
            return sums

        parts = parallel_map(part, spans(len(flat), max(_TASK_PAIRS, 8 * self.count)))
        return sum(parts[1:], parts[0]) if parts else np.zeros(self.count)


def distance_codes(bits: Bits) -> tuple[CodeMatrix, Array]:
    """The codes among the rows, and for each its Hamming distance: those that occur, sorted."""
    codes, weights = overlaps(bits, bits, threaded=True), bits.weights.astype(np.uint32)
    codes *= np.uint32(2**32 - 2)  # -2, modulo 2**32
    codes += weights
    codes += weights[:, None]
    return _compacted(codes, 2 * int(weights.max(initial=0)) + 1)


def _compacted(codes: Array, possible: int) -> tuple[CodeMatrix, Array]:
    """The codes renumbered with no gaps, and what each was."""
    numbers = np.zeros(possible, dtype=np.uint32)
    _renumber(codes.reshape(-1), numbers)
    found = np.flatnonzero(numbers)
    return CodeMatrix(codes, len(found)), found


def set_codes(bits: Bits) -> tuple[CodeMatrix, Array, Array, Array]:
    """The codes among the rows, and p, q and t for each: those that occur, sorted, with p <= q."""
    layers = bits.layers
    lower, upper = np.triu_indices(len(layers))
    least, sizes = overlap_range(bits.width, layers[lower], layers[upper])
    ends = np.cumsum(sizes)
    starts = np.empty((len(layers), len(layers)), dtype=np.int64)
    starts[lower, upper] = starts[upper, lower] = ends - sizes - least
    possible = int(sizes.sum())
    if possible < min(max(4 * len(bits) ** 2, 1 << 20), 1 << 32):
        coding = Coding(bits.ranks * len(layers), bits.ranks, starts.reshape(-1))
        codes, found = _compacted(coded(bits, bits, coding, threaded=True), possible)
    else:  # too many to tick off: sort those that occur
        wide = starts[np.ix_(bits.ranks, bits.ranks)] + overlaps(bits, bits, threaded=True)
        found, inverse = np.unique(wide, return_inverse=True)
        codes = CodeMatrix(inverse.astype(np.uint32).reshape(wide.shape), len(found))
    pair = np.repeat(np.arange(len(ends)), np.diff(np.searchsorted(found, ends), prepend=0))
    t = found - (ends - sizes - least)[pair]
    return codes, layers[lower][pair], layers[upper][pair], t


@compiled
def _renumber(codes: Array, numbers: Array) -> None:
    """Replace each code by its rank among those that occur. `numbers` is non-zero for those."""
    for code in codes:
        numbers[code] = 1
    rank = 0
    for code in range(len(numbers)):
        rank += numbers[code]
        numbers[code] *= rank
    for at in range(len(codes)):
        codes[at] = numbers[codes[at]] - 1


@compiled
def _lookup(table: Array, codes: Array, out: Array) -> None:
    for at in range(len(codes)):
        out[at] = table[codes[at]]


@compiled
def _accumulate(weights: Array, codes: Array, sums: Array) -> None:
    for at in range(len(codes)):
        sums[codes[at]] += weights[at]
