"""A kernel's values by pair code, filled in for each pair of layers as it is met.

A table is never changed: a larger one takes its place. So threads and forks need no lock, and a
race at worst computes some entries twice.
"""

import weakref
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from eukern.pairs.bits import Bits
from eukern.pairs.codes import overlap_range
from eukern.pairs.packed import Coding
from eukern.runtime.arrays import Array, spans
from eukern.runtime.threads import parallel_map

# From one-dimensional arrays of p, q and t, with p <= q, to as many values.
Values: TypeAlias = Callable[[Array, Array, Array], Array]

MOST_ENTRIES = 1 << 22
_MOST_LAYERS = 1024
_FEW_ENTRIES = 1 << 12
_STEP_ENTRIES = 1 << 15
_ABSENT = np.iinfo(np.int64).min


class _LayerTable(NamedTuple):
    """The value of (layers[i], layers[j], t) is entries[starts[i, j] + t]."""

    width: int
    layers: Array = np.empty(0, dtype=np.intp)
    starts: Array = np.empty((0, 0), dtype=np.int64)
    entries: Array = np.zeros(1)  # padding reads the first entry


class Tables:
    """What has been tabulated of one kernel."""

    def __init__(self) -> None:
        self._by_layers = _LayerTable(-1)
        self._by_distance = (-1, np.empty(0), np.empty(0))
        self._untabulated = 0

    def by_distance(self, a: Bits, b: Bits, values: Values) -> Coding:
        """The coding for a kernel of the Hamming distance p + q - 2t."""
        width, starts, entries = self._by_distance
        heaviest = int(a.layers[-1] + b.layers[-1])
        if width != a.width or heaviest >= len(starts):
            # Even distances, then odd ones, each descending, so that one more overlap is the next.
            top = min(2 * heaviest, 2 * a.width)
            distances = np.arange(min(top, a.width) + 1)
            zero = np.zeros_like(distances)
            found = values(zero, distances, zero)
            even, odd = found[::2][::-1], found[1::2][::-1]
            sums = np.arange(top + 1)
            starts = (len(even) + sums % 2 * len(odd) - sums // 2).astype(np.uint32)
            entries = np.concatenate([[0.0], even, odd])
            self._by_distance = a.width, starts, entries
        return Coding(a.weights, b.weights, starts, entries)

    def by_layers(self, a: Bits, b: Bits, values: Values) -> Coding | None:
        """The coding for any kernel, or None if its table is too large or would not yet pay."""
        if max(len(a.layers), len(b.layers)) > _MOST_LAYERS:
            return None
        table = self._by_layers if self._by_layers.width == a.width else _LayerTable(a.width)
        starts = _starts(table, a, b)
        if starts.min() == _ABSENT:
            depths = (np.minimum(side.layers, a.width - side.layers) for side in (a, b))
            sizes = np.minimum.outer(*depths) + 1
            if sizes.sum() > 2 * MOST_ENTRIES:  # even if each entry serves (p, q) and (q, p)
                return None
            # Tabulate once evaluating pair by pair has cost as much.
            self._untabulated += len(a) * len(b)
            if sizes.sum(where=starts == _ABSENT) > 2 * max(self._untabulated, _FEW_ENTRIES):
                return None
            self._untabulated = 0
            grown = _extended(table, a, b, values)
            if grown is None:
                return None
            table = self._by_layers = grown
            starts = _starts(table, a, b)
        return Coding(a.ranks * len(b.layers), b.ranks, starts.reshape(-1), table.entries)


def _starts(table: _LayerTable, a: Bits, b: Bits) -> Array:
    """The table's starts for the layers of a against those of b."""
    if not len(table.layers):
        return np.full((len(a.layers), len(b.layers)), _ABSENT)
    rows, columns = table.layers.searchsorted(a.layers), table.layers.searchsorted(b.layers)
    starts = table.starts.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
    starts[table.layers.take(rows, mode="clip") != a.layers] = _ABSENT
    starts[:, table.layers.take(columns, mode="clip") != b.layers] = _ABSENT
    return starts


def _extended(old: _LayerTable, a: Bits, b: Bits, values: Values) -> _LayerTable | None:
    """A table that covers a against b, and what the old one did if there is room for both."""
    n, layers = a.width, np.union1d(old.layers, np.union1d(a.layers, b.layers))
    if len(old.layers) and len(layers) > _MOST_LAYERS:
        return _extended(_LayerTable(n), a, b, values)
    starts = np.full((len(layers), len(layers)), _ABSENT)
    kept = layers.searchsorted(old.layers)
    starts[np.ix_(kept, kept)] = old.starts
    needed = np.zeros(starts.shape, dtype=bool)
    needed[np.ix_(layers.searchsorted(a.layers), layers.searchsorted(b.layers))] = True
    lower, upper = np.nonzero(np.triu(needed | needed.T) & (starts == _ABSENT))
    p, q = layers[lower], layers[upper]
    least, sizes = overlap_range(n, p, q)
    added = int(sizes.sum())
    if added > MOST_ENTRIES:
        return None
    if len(old.entries) - 1 + added > MOST_ENTRIES:
        return _extended(_LayerTable(n), a, b, values)
    first = len(old.entries) + np.cumsum(sizes) - sizes
    starts[lower, upper] = starts[upper, lower] = first - least
    entries = np.empty(len(old.entries) + added)
    entries[: len(old.entries)] = old.entries

    def fill(pairs: slice) -> None:
        counts, begin = sizes[pairs], first[pairs.start]
        at = np.arange(begin, begin + counts.sum())
        t = at - np.repeat(first[pairs] - least[pairs], counts)
        found = values(np.repeat(p[pairs], counts), np.repeat(q[pairs], counts), t)
        entries[begin : begin + len(at)] = found

    parallel_map(fill, spans(len(p), _STEP_ENTRIES * len(p) // added))
    return _LayerTable(n, layers, starts, entries)


_tables: dict[int, Tables] = {}


def tables_of(kernel: object) -> Tables:
    """A kernel's tables. They last as long as it does, but are not copied, saved or compared."""
    key = id(kernel)
    if key not in _tables:
        _tables.setdefault(key, Tables())
        weakref.finalize(kernel, _tables.pop, key, None)
    return _tables[key]
