"""The dynamic programmes that count common subsequences, for several pairs at a time.

One string meets `LANES` others, whose symbols are interleaved: cell b of lane l is item
b * LANES + l. A cell then depends only on the item `LANES` before it, so that one flat loop
over all cells vectorises. Results are logarithms, because the counts grow exponentially.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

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
    counts, ratios, running = np.zeros((3, len(lanes) + LANES))
    for first, stop in _steps(rows, len(lanes)):
        checkpoint()
        _advance_all_lengths(
            rows.symbols, rows.starts, first, stop, lanes, decay**2, counts, ratios, running, out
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
    state = np.zeros((len(weights) + 2, len(lanes) + LANES))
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
    running: Array,
    out: Array,
) -> None:
    # The counts along one row span more than a float's range, so each cell has a unit of its
    # own. `ratios` holds the unit before a cell over the cell's, and `out` the log of the last.
    cells = len(lanes)
    row = 0
    for position in range(first, stop):
        while starts[row + 1] <= position:
            row += 1
        done = position - starts[row]
        if done == 0:
            counts[:] = 1.0
            ratios[:] = 1.0
        symbol = symbols[position]
        for i in range(cells):
            extended = match * counts[i]
            running[i + LANES] = ratios[i] * (running[i] + (extended if lanes[i] == symbol else 0))
        for i in range(cells):
            counts[i + LANES] += running[i + LANES]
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
    longest = len(weights)
    cells = len(lanes)
    running, totals = state[longest], state[longest + 1]
    row = 0
    for position in range(first, stop):
        while starts[row + 1] <= position:
            row += 1
        if position == starts[row]:
            state[0] = 1.0
            state[1:] = 0.0
        symbol = symbols[position]
        shorter, weight = state[longest - 1], weights[longest - 1]
        for i in range(cells):
            count = weight * shorter[i]
            totals[i] += count if lanes[i] == symbol else 0.0
        for length in range(longest - 1, 0, -1):
            shorter, longer, weight = state[length - 1], state[length], weights[length - 1]
            for i in range(cells):
                count = shorter[i]
                ending_here = count if lanes[i] == symbol else 0.0
                totals[i] += weight * ending_here
                running[i + LANES] = along = gap * running[i] + ending_here
                longer[i + LANES] = gap * longer[i + LANES] + along
        if position + 1 == starts[row + 1]:
            for cell in range(0, cells, LANES):
                for lane in range(LANES):
                    out[row, lane] += totals[cell + lane]
