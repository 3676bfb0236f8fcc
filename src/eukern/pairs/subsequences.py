"""The dynamic programmes that count common subsequences, for several pairs at a time.

One string meets `LANES` others, whose symbols are interleaved: cell b of lane l is item
b * LANES + l. The loops work on explicit SIMD vectors, because the compiler's own checks for
aliasing leave them scalar. Results are logarithms, because the counts grow exponentially.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from eukern.pairs.sequences import Sequences
from eukern.runtime.arrays import Array, spans
from eukern.runtime.compilation import compiled
from eukern.runtime.threads import checkpoint, parallel_map

LANES = 16
_PADDING = -1
_CELLS_IN_A_STEP = 50_000_000
# One symbol multiplies a count by at most 1 + the other string's length.
_RESCALE_EVERY = 16

# From some strings and interleaved others to log k, of shape (strings, LANES).
Programme: TypeAlias = Callable[[Sequences, Array], Array]


def log_matrix(programme: Programme, a: Sequences, b: Sequences) -> Array:
    """log k(a_i, b_j), on the calling thread."""
    if len(b) < min(len(a), LANES):
        return log_matrix(programme, b, a).T.copy()
    out = np.empty((len(a), len(b)))
    order = np.argsort(b.lengths, kind="stable")  # lanes of like length need little padding
    for span in spans(len(b), LANES):
        columns = order[span]
        out[:, columns] = programme(a, _interleave(b[columns]))[:, : len(columns)]
    return out


def log_gram(programme: Programme, rows: Sequences) -> Array:
    """log k(x_i, x_j), on all threads, from one triangle."""
    out = np.empty((len(rows), len(rows)))
    order = np.argsort(rows.lengths, kind="stable")
    rows = rows[order]

    def fill(span: slice) -> None:
        count = span.stop - span.start
        values = programme(rows[span.start :], _interleave(rows[span]))[:, :count]
        values[:count] = np.maximum(values[:count], values[:count].T)
        out[np.ix_(order[span.start :], order[span])] = values
        out[np.ix_(order[span], order[span.start :])] = values.T

    parallel_map(fill, spans(len(rows), LANES))
    return out


def log_diagonal(programme: Programme, rows: Sequences) -> Array:
    """log k(x, x), on all threads, with the very rounding that it has inside a matrix."""

    def alone(position: int) -> float:
        row = rows[position : position + 1]
        return float(programme(row, _interleave(row))[0, 0])

    return np.array(parallel_map(alone, range(len(rows))))


def all_lengths(rows: Sequences, lanes: Array, *, decay: float) -> Array:
    """The programme for the sum of decay^(2k) over common subsequences of every length k."""
    out = np.zeros((len(rows), LANES))
    counts, ratios = np.empty((2, len(lanes) + LANES))
    for first, stop in _steps(rows, len(lanes)):
        checkpoint()
        _advance_all_lengths(
            rows.symbols, rows.starts, first, stop, lanes, decay**2, counts, ratios, out
        )
    return out


def gap_weighted(rows: Sequences, lanes: Array, *, decay: float, weights: Array) -> Array:
    """The programme for the sum over k of weights[k - 1] times Lodhi's kernel of length k."""
    # The loop charges only for gaps. A match costs decay^2 too, which could underflow there.
    with np.errstate(divide="ignore"):
        log_weights = np.log(weights) + 2 * np.arange(1, len(weights) + 1) * np.log(decay)
    shift = log_weights.max()
    scaled = np.exp(log_weights - shift)
    out = np.zeros((len(rows), LANES))
    state = np.ones((len(weights), len(lanes) + LANES))
    for first, stop in _steps(rows, state.size):
        checkpoint()
        _advance_gap_weighted(
            rows.symbols, rows.starts, first, stop, lanes, decay, scaled, state, out
        )
    if not np.isfinite(out).all():
        raise OverflowError(
            f"These strings share more subsequences of length {len(weights)} than a float can "
            "count. Lower length or decay, or use Subsequence, which sums over all lengths."
        )
    with np.errstate(divide="ignore"):
        return np.log(out) + shift


def _interleave(rows: Sequences) -> Array:
    lengths = rows.lengths
    lanes = np.full((LANES, lengths.max()), _PADDING, dtype=np.int64)
    lanes[: len(rows)][np.arange(lanes.shape[1]) < lengths[:, None]] = rows.symbols
    return lanes.T.flatten()


def _steps(rows: Sequences, cells_for_a_symbol: int) -> list[tuple[int, int]]:
    size = _CELLS_IN_A_STEP // max(cells_for_a_symbol, 1)
    return [(span.start, span.stop) for span in spans(len(rows.symbols), size)]


class _Vector(types.Type):
    """Numba's type for one float64 in each lane."""


_VECTOR = _Vector("eukern.lanes")
_FLOATS = ir.VectorType(ir.DoubleType(), LANES)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the lanes that start at array[item], the first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES)
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    vector = ir.VectorType(value.type, LANES)(None)
    for lane in range(LANES):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


@intrinsic
def _load(typing: Any, array: Any, item: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _VECTOR(array, types.intp), emit


@intrinsic
def _store(typing: Any, array: Any, item: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _VECTOR), emit


@intrinsic
def _if_equal(typing: Any, lanes: Any, item: Any, symbol: Any, vector: Any) -> Any:
    """`vector` in the lanes that hold `symbol` at this cell, and 0 in the others."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        held = builder.load(_address(context, builder, signature, arguments), align=8)
        equal = builder.icmp_signed("==", held, _repeated(builder, arguments[2]))
        return builder.select(equal, arguments[3], _FLOATS(None))

    return _VECTOR(lanes, types.intp, types.int64, _VECTOR), emit


@intrinsic
def _multiply_add(typing: Any, x: Any, y: Any, z: Any) -> Any:
    """x y + z, for vectors or floats."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, y, z = (_repeated(builder, argument) for argument in arguments)
        return builder.fadd(builder.fmul(x, y, flags=["contract"]), z, flags=["contract"])

    return _VECTOR(x, y, z), emit


@compiled
def _advance_all_lengths(
    symbols: Array,
    starts: Array,
    first: int,
    stop: int,
    lanes: Array,
    match: float,
    counts: Array,
    ratios: Array,
    out: Array,
) -> None:
    # The counts along one row span more than a float's range, so each cell has a unit of its
    # own. `ratios` holds the unit before a cell over the cell's, and `out` the log of the last.
    cells = len(lanes)
    row = 0
    for position in range(first, stop):
        while starts[row + 1] <= position:
            row += 1
        done, symbol = position - starts[row], symbols[position]
        if done == 0:
            counts[:] = 1.0
            ratios[:] = 1.0
        running, before = _multiply_add(0.0, 0.0, 0.0), _load(counts, 0)
        for i in range(0, cells, LANES):
            running = _multiply_add(match, _if_equal(lanes, i, symbol, before), running)
            ratio, before = _load(ratios, i), _load(counts, i + LANES)
            _store(counts, i + LANES, _multiply_add(ratio, running, before))
            running = _multiply_add(ratio, running, 0.0)
        if (done + 1) % _RESCALE_EVERY == 0 or position + 1 == starts[row + 1]:
            for i in range(cells):
                ratios[i] *= counts[i] / counts[i + LANES]
            for lane in range(LANES):
                out[row, lane] += np.log(counts[cells + lane])
            counts[:] = 1.0


@compiled
def _advance_gap_weighted(
    symbols: Array,
    starts: Array,
    first: int,
    stop: int,
    lanes: Array,
    gap: float,
    weights: Array,
    state: Array,
    out: Array,
) -> None:
    # state[k] counts the common subsequences of length k, decayed by the distance from their ends.
    longest, zero = len(weights), _multiply_add(0.0, 0.0, 0.0)
    row = 0
    for position in range(first, stop):
        while starts[row + 1] <= position:
            row += 1
        if position == starts[row]:
            state.ravel()[state.shape[1] :] = 0.0
        symbol, total = symbols[position], _load(out, row * LANES)
        for length in range(longest, 0, -1):
            shorter, weight, running = state[length - 1], weights[length - 1], zero
            longer = state[min(length, longest - 1)]
            for i in range(0, len(lanes), LANES):
                ending_here = _if_equal(lanes, i, symbol, _load(shorter, i))
                total = _multiply_add(weight, ending_here, total)
                if length < longest:
                    running = _multiply_add(gap, running, ending_here)
                    _store(longer, i + LANES, _multiply_add(gap, _load(longer, i + LANES), running))
        _store(out, row * LANES, total)
