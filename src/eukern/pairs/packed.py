"""Gram matrices, products and codes of packed rows: `sweep` cut into tasks."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from eukern.pairs.bits import Bits, read_only
from eukern.pairs.sweep import CODES, GROUP, LANES, PRODUCT, QUARTER, TILE, VALUES, sweep
from eukern.runtime.arrays import Array, spans
from eukern.runtime.compilation import host_has
from eukern.runtime.threads import checkpoint, parallel_map, thread_count

FUSED_COLUMNS = 16
_TASK_PAIRS = 1 << 18  # the fewest that repay a task
_SHORTEST_TASK, _TALLEST_TASK = 512, 3072
_STEP_WORDS = 1 << 29  # compared between two looks at Ctrl-C
_WIDEST_COLUMNS = 1 << 15
# Nanoseconds to count the bits of one word, for which AVX-512 may have an instruction.
_WORD_COST = 0.085 if host_has("avx512vpopcntdq") else 0.13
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
    size, length = min(len(b), TILE), a.store.shape[1]
    if rows < 32 or 64 * length > _WIDEST_COLUMNS or min(a.layers[-1], b.layers[-1]) > 255:
        return False
    # Nanoseconds for one tile of b.
    ones_a, ones_b = (int(side.weights.sum()) / len(side) for side in (a, b))
    laying_out = 100 * length + size * 3 * ones_b
    listing = (3 * ones_a + 3 * length) * size / len(b)
    return bool(laying_out / rows + listing + 1.3 * ones_a + 25 < _WORD_COST * size * length)


class Pairs:
    """All pairs of a row of `a` and a row of `b`. Neither is empty, and both are packed."""

    def __init__(self, a: Bits, b: Bits, coding: Coding) -> None:
        self.a, self.b = a, b
        # Tall tasks repay the layout of b's tiles. Their height changes no result.
        rounds = -(-len(a) // (thread_count() * _TALLEST_TASK))
        even_share = -(-len(a) // (thread_count() * rounds))
        self.height = min(max(even_share, _SHORTEST_TASK), len(a))
        self.by_columns = prefers_columns(a, b, self.height)
        self.order = read_only(a.by_weight, np.intp)
        self.left = read_only(a.store, np.uint64), read_only(coding.a_keys, np.intp)
        self.right = read_only(b.store, np.uint64), read_only(coding.b_keys, np.intp)
        self.lookup = read_only(coding.starts, np.uint32), read_only(coding.table, float)

    def codes(self, *, threaded: bool) -> Array:
        out = np.empty((len(self.a), len(self.b)), dtype=np.uint32)
        self._each_task(partial(self._run, wanted=CODES, out_codes=out), threaded)
        return out

    def values(self, *, threaded: bool, buffer: Array | None = None) -> Array:
        size = len(self.a) * len(self.b)
        out = (np.empty(size) if buffer is None else buffer[:size]).reshape(len(self.a), -1)
        self._each_task(partial(self._run, wanted=VALUES, out=out), threaded)
        return out

    def product(self, coef: Array) -> Array:
        """values() @ coef for a matrix of a few columns, in one pass."""
        shape = coef.shape[1], len(coef) + -len(coef) % LANES
        padded = _aligned(shape[0] * shape[1]).view(float).reshape(shape)
        padded[:, : len(coef)], padded[:, len(coef) :] = coef.T, 0.0
        factors, width = read_only(padded, float), self._task_width()
        sums = np.zeros((-(-len(self.b) // width), len(self.a), coef.shape[1]))

        def run(rows: slice, others: slice) -> None:
            self._run(rows, others, PRODUCT, coef=factors, out=sums[others.start // width])

        self._each_task(run, True)
        return sums[0] if len(sums) == 1 else sums.sum(axis=0)

    def _task_width(self) -> int:
        """Rows of b for a task: all of them, unless a is too short to keep the threads busy."""
        work = len(self.a) * len(self.b) * (1 + self.a.store.shape[1] / 16)
        wanted = min(
            16 * _SHORTEST_TASK // max(len(self.a), _SHORTEST_TASK), int(work / _TASK_PAIRS)
        )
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
            tile_words = (64 * length + 1) * QUARTER // 8
            listed = int(self.a.weights[order].sum()) + GROUP * len(order)
        else:
            tile_words, listed = length * min(TILE, len(self.b) + LANES), 0
        scratch, positions = _aligned(2 * TILE + tile_words), np.empty(listed, dtype=np.uint32)
        job = coef, self.by_columns, wanted, out_codes, out, scratch, positions
        step = max(_STEP_WORDS // (len(order) * (length + 4) * TILE), 1) * TILE
        for start in range(others.start, others.stop, step):
            checkpoint()
            stop = min(start + step, others.stop)
            arguments = *self.left, order, *self.right, start, stop, *self.lookup, *job
            sweep(*arguments)


def _aligned(words: int) -> Array:
    """Memory that starts on a cache line, so that no vector straddles two."""
    memory = np.empty(words + 8, dtype=np.uint64)
    skip = -memory.__array_interface__["data"][0] % 64 // 8
    return memory[skip : skip + words]


def tiled_product(a: Bits, b: Bits, coding: Coding, coef: Array) -> Array:
    """Like `Pairs.product`, for many columns: tiles of values go through BLAS."""
    out = np.zeros((len(a), coef.shape[1]))
    tiles = [(b[span], coding.b_keys[span], coef[span]) for span in spans(len(b), 2 * TILE)]
    coding = coding._replace(starts=read_only(coding.starts, np.uint32))

    def fill(span: slice) -> None:
        rows = a.by_weight[span]
        tile, keys, sums = a[rows], coding.a_keys[rows], out[rows]
        buffer = _aligned(len(rows) * 2 * TILE).view(float)
        for others, other_keys, factors in tiles:
            pairs = Pairs(tile, others, coding._replace(a_keys=keys, b_keys=other_keys))
            sums += pairs.values(threaded=False, buffer=buffer) @ factors
        out[rows] = sums

    parallel_map(fill, spans(len(a), _SHORTEST_TASK))
    return out
