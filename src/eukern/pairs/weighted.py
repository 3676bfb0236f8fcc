"""Compiled loops for distances in which each column has its own weight.

Rows are held transposed, so that every inner loop runs along rows and vectorises. `codes` are
categories, `ranks` and `scores` two readings of the numbers. For a pair of rows,

    rough  = sum of `mismatch` over unequal codes + sum slope |rank - rank'|
    smooth = the same sum over codes             + sum curve (score - score')^2

and the kernel is sum_s amplitudes[0, s] exp(-4^s rough) + amplitudes[1, s] exp(-4^s smooth),
plus trend <score, score'>.
"""

from typing import Any, TypeAlias

import numpy as np

from eukern.runtime.arrays import Array
from eukern.runtime.compilation import compiled, compiled_sums

SCALES = 4
Columns: TypeAlias = tuple[Array, Array, Array]  # codes, ranks, scores
# mismatch in whole units, so that sixteen are added at once; that unit; slope; curve
Metric: TypeAlias = tuple[Array, float, Array, Array]

_TILE = 512
# Columns in one pass, which spares most loads and stores of the sums.
_AT_ONCE = 4
# Smaller terms are lost in any sum, and their powers would be slow subnormal numbers.
_NEGLIGIBLE = 1e-30


@compiled_sums
def _decay(distance: float) -> float:
    """exp(-distance) in a form that vectorises, which a call of the C library does not."""
    x = min(distance, 69.0)
    halvings = np.int32(x * 1.4426950408889634 + 0.5)
    r = halvings * 0.6931471805599453 - x
    series = 1 / 39916800 + r / 479001600
    series = 1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * series))
    series = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * series)))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * series)))
    return series * np.int64((1023 - np.int64(halvings)) << 52).view(np.float64)


@compiled_sums
def _fourth_powers(first: float) -> tuple[float, float, float]:
    second = max((first * first) * (first * first), _NEGLIGIBLE)
    third = max((second * second) * (second * second), _NEGLIGIBLE)
    return second, third, max((third * third) * (third * third), _NEGLIGIBLE)


@compiled_sums
def _add_terms(distances: Array, amplitudes: Array, out: Array) -> None:
    """Add the kernel's terms to `out`, and leave exp(-distance) in `distances`."""
    a, b, c, d = amplitudes[0], amplitudes[1], amplitudes[2], amplitudes[3]
    for j in range(len(out)):
        distances[j] = first = _decay(distances[j])
        second, third, fourth = _fourth_powers(first)
        out[j] += a * first + b * second + c * third + d * fourth


@compiled_sums
def _mismatches(a: Array, i: int, b: Array, start: int, weights: Array, out: Array) -> None:
    out[:] = 0
    first, size, whole = np.uint64(start), np.uint64(len(out)), len(weights) // _AT_ONCE * _AT_ONCE
    for c in range(0, whole, _AT_ONCE):
        for j in range(size):
            total = out[j]
            for k in range(_AT_ONCE):
                column = np.uint64(c + k)
                total += weights[column] * (b[column, first + j] != a[column, i])
            out[j] = total
    for c in range(whole, len(weights)):
        for j in range(size):
            out[j] += weights[c] * (b[c, first + j] != a[c, i])


@compiled_sums
def _differences(
    a: Columns, i: int, b: Columns, start: int, metric: Metric, rough: Array, smooth: Array,
    products: Array,
) -> None:  # fmt: skip
    """Add the numbers' part to both distances, and the scores' inner product to `products`."""
    slope, curve, ranks, scores = metric[2], metric[3], b[1], b[2]
    first, size, last = np.uint64(start), np.uint64(len(products)), len(slope) - 1
    for c in range(0, len(slope), 2):
        # An odd last column is paired with itself, at no weight.
        d, real = min(c + 1, last), c < last
        rank_c, rank_d, slope_c, slope_d = a[1][c, i], a[1][d, i], slope[c], real * slope[d]
        for j in range(size):
            rough[j] += slope_c * abs(ranks[c, first + j] - rank_c) + slope_d * abs(
                ranks[d, first + j] - rank_d
            )
        score_c, score_d, curve_c, curve_d = (
            a[2][c, i],
            real * a[2][d, i],
            curve[c],
            real * curve[d],
        )
        for j in range(size):
            other_c, other_d = scores[c, first + j], scores[d, first + j]
            smooth[j] += curve_c * (other_c - score_c) ** 2 + curve_d * (other_d - score_d) ** 2
            products[j] += score_c * other_c + score_d * other_d


@compiled_sums
def _row(
    a: Columns, i: int, b: Columns, start: int, metric: Metric, amplitudes: Array, trend: float,
    units: Array, rough: Array, smooth: Array, out: Array,
) -> None:  # fmt: skip
    """The kernel of row i of `a` and the rows of `b` from `start`, into `out`."""
    mismatch, unit, slope, _ = metric
    size = len(out)
    _mismatches(a[0], i, b[0], start, mismatch, units[:size])
    for j in range(size):
        rough[j] = unit * units[j]
        out[j] = 0.0
    if len(slope):
        for j in range(size):
            smooth[j] = rough[j]
        _differences(a, i, b, start, metric, rough, smooth, out)
        for j in range(size):
            out[j] *= trend
        _add_terms(smooth, amplitudes[1], out)
    _add_terms(rough, amplitudes[0], out)


@compiled
def fill_block(
    a: Columns, b: Columns, metric: Metric, amplitudes: Array, trend: float, out: Array
) -> None:
    """out[i, j] = k(a_i, b_j)."""
    units, rough, smooth = np.empty(_TILE, np.int32), np.empty(_TILE), np.empty(_TILE)
    for start in range(np.int64(0), out.shape[1], _TILE):
        for i in range(out.shape[0]):
            part = out[i, start : start + _TILE]
            _row(a, i, b, start, metric, amplitudes, trend, units, rough, smooth, part)


@compiled
def fill_lower(
    rows: Columns, metric: Metric, amplitudes: Array, trend: float, decays: Array, out: Array
) -> None:
    """The lower triangle of the Gram matrix, and those of exp(-rough) and exp(-smooth)."""
    units = np.empty(len(out), np.int32)
    start: Any = np.int64(0)  # a literal 0 would compile the callees a second time
    for i in range(len(out)):
        rough, smooth, part = decays[0, i], decays[-1, i], out[i, : i + 1]
        _row(rows, i, rows, start, metric, amplitudes, trend, units, rough, smooth, part)


@compiled_sums
def _pull_terms(pulls: Array, decays: Array, amplitudes: Array, sums: Array, out: Array) -> None:
    """Add each amplitude's gradient to `sums`, and put that of the distance in `out`."""
    a, b, c, d = amplitudes[0], 4 * amplitudes[1], 16 * amplitudes[2], 64 * amplitudes[3]
    sum_a = sum_b = sum_c = sum_d = 0.0
    for j in range(len(pulls)):
        pull, first = pulls[j], decays[j]
        second, third, fourth = _fourth_powers(first)
        sum_a += pull * first
        sum_b += pull * second
        sum_c += pull * third
        sum_d += pull * fourth
        out[j] = -pull * (a * first + b * second + c * third + d * fourth)
    sums[0] += sum_a
    sums[1] += sum_b
    sums[2] += sum_c
    sums[3] += sum_d


@compiled_sums
def pull_back(
    rows: Columns, amplitudes: Array, decays: Array, W: Array, by_amplitude: Array, by_column: Array
) -> None:
    """Add the gradients of <W, K> in the amplitudes and, unless `by_column` is empty, the metric.

    `by_column` runs over the mismatch weights, then the slopes, then the curves.
    """
    codes, ranks, scores = rows
    pulls, rough, smooth = np.empty(len(W)), np.empty(len(W)), np.zeros(len(W))
    for i in range(len(W)):
        for j in range(i):
            pulls[j] = W[i, j] + W[j, i]
        pulls[i] = W[i, i]
        _pull_terms(pulls[: i + 1], decays[0, i], amplitudes[0], by_amplitude[0], rough)
        if len(ranks):
            _pull_terms(pulls[: i + 1], decays[1, i], amplitudes[1], by_amplitude[1], smooth)
        if not len(by_column):
            continue
        for j in range(i):
            pulls[j] = rough[j] + smooth[j]
        for c in range(len(codes)):
            total, levels, level = 0.0, codes[c], codes[c, i]
            for j in range(i):
                total += pulls[j] * (levels[j] != level)
            by_column[c] += total
        for c in range(len(ranks)):
            first, second, rank, score = 0.0, 0.0, ranks[c], scores[c]
            for j in range(i):
                first += rough[j] * abs(rank[j] - rank[i])
                second += smooth[j] * (score[j] - score[i]) * (score[j] - score[i])
            by_column[len(codes) + c] += first
            by_column[len(codes) + len(ranks) + c] += second
