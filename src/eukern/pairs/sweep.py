"""The compiled pass over pairs of packed rows: overlap, pair code, table lookup, product.

The code of a pair is starts[a_keys[i] + b_keys[j]] + overlap, modulo 2**32. The rows of b are
laid out a tile at a time, and each row of a then meets a whole tile in vector registers.
"""

import numpy as np

from eukern.pairs.lanes import (
    add,
    bit_and,
    gather,
    load,
    lowest_bit,
    multiply_add,
    popcount,
    shift_right,
    store,
    total,
    zeros,
)
from eukern.runtime.arrays import Array
from eukern.runtime.compilation import compiled

TILE = 256
HALF = TILE // 2
LANES = 16
NIBBLE = 15  # the most that four bits can count
CODES, VALUES, PRODUCT = range(3)


@compiled
def sweep(
    a_words: Array,
    a_keys: Array,
    a_rows: Array,
    b_words: Array,
    b_keys: Array,
    b_start: int,
    b_stop: int,
    starts: Array,
    table: Array,
    coef: Array,
    by_columns: bool,
    wanted: int,
    out_codes: Array,
    out: Array,
    scratch: Array,
    positions: Array,
) -> None:
    """Visit the rows `a_rows` of a against a range of b, and write what is `wanted`.

    CODES and VALUES set out_codes[i, j] or out[i, j]. PRODUCT adds to out[i, c] the sum over j
    of the value times coef[c, j]; `coef` is padded with zeros to a whole number of LANES, and
    table[0] is finite. `by_columns` needs overlaps below 256.
    """
    length = a_words.shape[1]
    # Both layouts of a tile share one buffer, as do the vectors of one row of a.
    panel, columns = scratch[2 * TILE :], scratch[2 * TILE :].view(np.uint8)
    values = scratch[:TILE].view(np.float64)
    bases = scratch[TILE : TILE + HALF].view(np.uint32)
    codes = scratch[TILE + HALF : 2 * TILE].view(np.uint32)
    if by_columns:
        _list_ones(a_words, a_rows, positions)
    for first in range(b_start, b_stop, TILE):
        size = min(TILE, b_stop - first)
        if by_columns:
            _lay_out_columns(b_words, first, size, columns)
        else:
            _lay_out_words(b_words, first, size, panel)
        key, listed = -1, 0
        for i in a_rows:
            if a_keys[i] != key:
                key = a_keys[i]
                for j in range(size):
                    bases[j] = starts[np.uintp(key + b_keys[np.uintp(first + j)])]
                for j in range(size, TILE):
                    bases[j] = 0

            if by_columns:
                low = high = zeros(columns, HALF)
                groups = positions[listed]
                listed += 1
                for _ in range(groups):
                    both = zeros(columns, HALF)
                    for k in range(NIBBLE):
                        both = add(both, load(columns, positions[np.uintp(listed + k)], HALF))
                    listed += NIBBLE
                    low, high = add(low, bit_and(both, 15)), add(high, shift_right(both, 4))
                store(codes, 0, add(load(bases, 0, HALF), low))
                store(codes, HALF, add(load(bases, HALF, HALF), high))
            else:
                for j in range(0, size, LANES):
                    shared = zeros(panel, LANES)
                    for w in range(length):
                        others = load(panel, j * length + w * LANES, LANES)
                        shared = add(shared, popcount(bit_and(others, a_words[i, w])))
                    store(codes, j, add(load(bases, j, LANES), shared))

            if wanted == CODES:
                for j in range(size):
                    out_codes[i, np.uintp(first + j)] = codes[j]
            elif wanted == VALUES:
                whole = size - size % LANES
                for j in range(0, whole, LANES):
                    store(out, i * out.shape[1] + first + j, gather(table, codes, j, LANES))
                for j in range(whole, size):
                    out[i, first + j] = table[codes[j]]
            else:
                sums = zeros(table, LANES)
                for j in range(0, size, LANES):
                    found = gather(table, codes, j, LANES)
                    store(values, j, found)
                    sums = multiply_add(found, load(coef, first + j, LANES), sums)
                out[i, 0] += total(sums)
                for c in range(1, len(coef)):
                    sums = zeros(table, LANES)
                    for j in range(0, size, LANES):
                        factors = load(coef, c * coef.shape[1] + first + j, LANES)
                        sums = multiply_add(load(values, j, LANES), factors, sums)
                    out[i, c] += total(sums)


@compiled
def _list_ones(words: Array, rows: Array, positions: Array) -> None:
    """For each row: a number of groups, then where the columns of its ones lie, NIBBLE a group."""
    blank = 64 * words.shape[1] * HALF
    at = 0
    for i in rows:
        head = at
        at += 1
        for w in range(words.shape[1]):
            word = words[i, w]
            while word:
                positions[at] = (64 * w + lowest_bit(word)) * HALF
                word &= word - np.uint64(1)
                at += 1
        groups = (at - head + NIBBLE - 2) // NIBBLE
        positions[head] = groups
        while at <= head + groups * NIBBLE:
            positions[at] = blank
            at += 1


@compiled
def _lay_out_columns(words: Array, first: int, size: int, columns: Array) -> None:
    """Four bits for each column and row of the tile, and one blank column."""
    for at in range((64 * words.shape[1] + 1) * HALF):
        columns[at] = 0
    for j in range(size):
        byte, one = j % HALF, 1 if j < HALF else 16
        for w in range(words.shape[1]):
            word = words[first + j, w]
            while word:
                columns[(64 * w + lowest_bit(word)) * HALF + byte] += one
                word &= word - np.uint64(1)


@compiled
def _lay_out_words(words: Array, first: int, size: int, panel: Array) -> None:
    """Groups of LANES rows, each transposed. The last is padded with empty rows."""
    length = words.shape[1]
    for j in range(size + -size % LANES):
        at = (j - j % LANES) * length + j % LANES
        for w in range(length):
            panel[at + w * LANES] = words[first + j, w] if j < size else np.uint64(0)
