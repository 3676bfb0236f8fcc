"""Gram matrices, products and codes of packed rows: `sweep` cut into tasks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eukern.pairs.bits import Bits, read_only
from eukern.pairs.sweep import CODES, HALF, LANES, NIBBLE, PRODUCT, TILE, VALUES, sweep
from eukern.runtime.arrays import Array, spans
from eukern.runtime.threads import checkpoint, parallel_map

FUSED_COLUMNS = 12
_TASK_PAIRS = 1 << 21
_STEP_WORDS = 1 << 27  # compared between two looks at Ctrl-C
_WIDEST_COLUMNS = 1 << 15
_NO_CODES = np.empty((0, 0), dtype=np.uint32)
_NO_VALUES = np.empty((0, 0))
_NO_COEF = read_only(_NO_VALUES, float)


class Coding(NamedTuple):
    """The value of a pair is table[starts[a_keys[i] + b_keys[j]] + overlap], modulo 2**32."""

    a_keys: Array
    b_keys: Array
    starts: Array
    table: Array = np.zeros(1)


def prefers_columns(a: Bits, b: Bits, rows: int) -> bool:
    """Whether, for `rows` rows of a at a time, column sums cost less than popcounts."""
    if a.width > _WIDEST_COLUMNS or min(a.layers[-1], b.layers[-1]) > 255:
        return False
    # Rough cycles for one tile, measured on x86.
    ones_a, ones_b = a.weights[:256].mean(), b.weights[:256].mean()
    size = min(len(b), TILE)
    set_up = 4 * a.width + size * 8 * ones_b + rows * 8 * ones_a * size / len(b)
    return bool(set_up + rows * (4 * ones_a + 60) < rows * size * a.store.shape[1] * _POPCOUNT)


_POPCOUNT = 0.3


class Pairs:
    """All pairs of a row of `a` and a row of `b`. Neither is empty, and both are packed."""

    def __init__(self, a: Bits, b: Bits, coding: Coding) -> None:
        self.a, self.b = a, b
        self.height = min(max(_TASK_PAIRS // len(b), 1024), 4096, len(a))
        self.by_columns = prefers_columns(a, b, self.height)
        self.order = read_only(a.by_weight, np.intp)
        self.left = read_only(a.store, np.uint64), read_only(coding.a_keys, np.intp)
        self.right = read_only(b.store, np.uint64), read_only(coding.b_keys, np.intp)
        self.lookup = read_only(coding.starts, np.uint32), read_only(coding.table, float)

    def codes(self, *, threaded: bool) -> Array:
        out = np.empty((len(self.a), len(self.b)), dtype=np.uint32)
        self._each_task(lambda *task: self._run(*task, CODES, out_codes=out), threaded)
        return out

    def values(self, *, threaded: bool) -> Array:
        out = np.empty((len(self.a), len(self.b)))
        self._each_task(lambda *task: self._run(*task, VALUES, out=out), threaded)
        return out

    def product(self, coef: Array) -> Array:
        """values() @ coef for a matrix of a few columns, in one pass."""
        padded = np.zeros((coef.shape[1], len(coef) + -len(coef) % LANES))
        padded[:, : len(coef)] = coef.T
        factors, width = read_only(padded, float), self._task_width()
        sums = np.zeros((-(-len(self.b) // width), len(self.a), coef.shape[1]))

        def run(rows: slice, others: slice) -> None:
            self._run(rows, others, PRODUCT, coef=factors, out=sums[others.start // width])

        self._each_task(run, True)
        return sums[0] if len(sums) == 1 else sums.sum(axis=0)

    def _task_width(self) -> int:
        """Rows of b for a task: all of them, unless a is too short to keep the threads busy."""
        work = len(self.a) * len(self.b) * (1 + self.a.store.shape[1] / 16)
        wanted = min(16 * self.height // len(self.a), int(8 * work / _TASK_PAIRS))
        return -(-len(self.b) // (TILE * max(wanted, 1))) * TILE

    def _each_task(self, run: Callable[[slice, slice], None], threaded: bool) -> None:
        others = spans(len(self.b), self._task_width() if threaded else len(self.b))
        tasks = [(rows, part) for rows in spans(len(self.a), self.height) for part in others]
        if threaded and len(tasks) > 1:
            parallel_map(lambda task: run(*task), tasks)
        else:
            for task in tasks:
                run(*task)

    def _run(
        self,
        rows: slice,
        others: slice,
        wanted: int,
        coef: Array = _NO_COEF,
        out_codes: Array = _NO_CODES,
        out: Array = _NO_VALUES,
    ) -> None:
        order, length = self.order[rows], self.a.store.shape[1]
        if self.by_columns:
            tile_words = (64 * length + 1) * HALF // 8
            listed = int(self.a.weights[order].sum()) + NIBBLE * len(order)
        else:
            tile_words, listed = length * min(TILE, len(self.b) + LANES), 0
        scratch, positions = _aligned(2 * TILE + tile_words), np.empty(listed, dtype=np.uint32)
        step = max(_STEP_WORDS // (len(order) * (length + 4) * TILE), 1) * TILE
        for start in range(others.start, others.stop, step):
            checkpoint()
            b_range = start, min(start + step, others.stop)
            job = coef, self.by_columns, wanted, out_codes, out, scratch, positions
            sweep(*self.left, order, *self.right, *b_range, *self.lookup, *job)


def _aligned(words: int) -> Array:
    """Memory that starts on a cache line, so that no vector straddles two."""
    memory = np.empty(words + 8, dtype=np.uint64)
    skip = -memory.__array_interface__["data"][0] % 64 // 8
    return memory[skip : skip + words]
