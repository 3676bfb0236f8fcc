"""Products with a few columns of a costly Gram matrix, keeping the columns used most lately."""

from collections.abc import Callable

import numpy as np

from eukern.runtime.arrays import Array, spans
from eukern.runtime.compilation import compiled
from eukern.runtime.memory import memory_budget
from eukern.runtime.threads import parallel_map
from eukern.solvers.gram import CHEAP, Gram

_TILE_LINES, _TILE_WIDTH = 512, 1024


def with_row_cache(gram: Gram) -> Callable[[Array, Array, Array], Array]:
    """`gram.matmul`, through a cache if the kernel is costly and a fair share of it fits."""
    lines = min(int(0.6 * memory_budget()) // (8 * len(gram)), len(gram))
    if gram.cost > CHEAP and not gram.is_remote and lines >= max(len(gram) / 20, 8):
        return RowCache(gram, lines).matmul
    return gram.matmul


class RowCache:
    """Up to `lines` whole rows of a Gram matrix. Memory is touched only as they are filled."""

    def __init__(self, gram: Gram, lines: int) -> None:
        self.gram = gram
        self.values = np.empty((lines, len(gram)))
        self.line_of = np.full(len(gram), -1)
        self.row_in = np.full(lines, -1)
        self.last_use = np.zeros(lines, dtype=np.int64)
        self.clock = 0

    def matmul(self, coef: Array, rows: Array, columns: Array) -> Array:
        """K[rows, columns] @ coef, for distinct columns."""
        held = self.line_of[columns] >= 0
        total = self._combine(coef[held], columns[held])
        coef, columns = coef[~held], columns[~held]
        full = self.row_in[-1] >= 0
        if full and len(columns) and 2 * len(rows) < len(self.gram):  # whole rows would not pay
            return total[rows] + self.gram.matmul(coef, rows, columns)
        for span in spans(len(columns), min(len(self.values) // 8, _TILE_LINES)):
            total += self._load(coef[span], columns[span])
        return total[rows]

    def _load(self, coef: Array, wanted: Array) -> Array:
        """Compute and keep these rows of K, and give their sum with weights `coef`."""
        lines = np.argsort(self.last_use, kind="stable")[: len(wanted)]
        evicted = self.row_in[lines]
        self.line_of[evicted[evicted >= 0]] = -1
        self.line_of[wanted], self.row_in[lines], self.last_use[lines] = lines, wanted, self.clock

        def fill(span: slice) -> Array:  # a tile is kept and summed while the processor holds it
            self.values[lines, span] = tile = self.gram.block(wanted, span)
            return coef @ tile

        return np.concatenate(parallel_map(fill, spans(len(self.gram), _TILE_WIDTH)))

    def _combine(self, coef: Array, columns: Array) -> Array:
        lines, total = self.line_of[columns], np.zeros(len(self.gram))
        self.clock += 1
        self.last_use[lines] = self.clock

        def add(span: slice) -> None:
            _add_lines(self.values, lines, coef, total[span], span.start)

        parallel_map(add, spans(len(total), 4096))
        return total


@compiled
def _add_lines(values: Array, lines: Array, coef: Array, total: Array, first: int) -> None:
    for i in range(len(lines)):
        line, factor = values[lines[i], first:], coef[i]
        for k in range(len(total)):
            total[k] += factor * line[k]
