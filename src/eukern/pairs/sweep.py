"""The compiled pass over pairs of packed rows: overlap, pair code, table lookup, product.

The code of a pair is starts[a_keys[i] + b_keys[j]] + overlap, modulo 2**32. The rows of b are
laid out a tile at a time, and each row of a then meets a whole tile in vector registers.
Indices are made unsigned where Numba's handling of negative ones would slow a loop.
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
QUARTER = TILE // 4
LANES = 16
GROUP = 15  # the most that four bits can count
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
    values = scratch[:TILE].view(np.float64)
    halves = scratch[TILE : 2 * TILE].view(np.uint32)
    bases, codes = halves[:TILE], halves[TILE:]
    panel = scratch[2 * TILE :]  # the tile, in either layout
    columns = panel.view(np.uint8)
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
                # Add the columns of the row's ones in fields of 2 bits, then of 4, then in bytes.
                t0 = t1 = t2 = t3 = zeros(columns, QUARTER)
                groups = positions[np.uintp(listed)]
                listed += 1
                for _ in range(groups):
                    even = odd = zeros(columns, QUARTER)
                    for _ in range(GROUP // 3):
                        three = zeros(columns, QUARTER)
                        for k in range(3):
                            three = add(
                                three, load(columns, positions[np.uintp(listed + k)], QUARTER)
                            )
                        listed += 3
                        even = add(even, bit_and(three, 0x33))
                        odd = add(odd, bit_and(shift_right(three, 2), 0x33))
                    t0, t2 = add(t0, bit_and(even, 15)), add(t2, shift_right(even, 4))
                    t1, t3 = add(t1, bit_and(odd, 15)), add(t3, shift_right(odd, 4))
                store(codes, 0, add(load(bases, 0, QUARTER), t0))
                store(codes, QUARTER, add(load(bases, QUARTER, QUARTER), t1))
                store(codes, 2 * QUARTER, add(load(bases, 2 * QUARTER, QUARTER), t2))
                store(codes, 3 * QUARTER, add(load(bases, 3 * QUARTER, QUARTER), t3))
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
            elif len(coef) == 1:
                sums = zeros(table, LANES)
                for j in range(0, size, LANES):
                    found = gather(table, codes, j, LANES)
                    sums = multiply_add(found, load(coef, first + j, LANES), sums)
                out[i, 0] += total(sums)
            else:
                for j in range(0, size, LANES):
                    store(values, j, gather(table, codes, j, LANES))
                for c in range(len(coef)):
                    sums = zeros(table, LANES)
                    for j in range(0, size, LANES):
                        factors = load(coef, c * coef.shape[1] + first + j, LANES)
                        sums = multiply_add(load(values, j, LANES), factors, sums)
                    out[i, c] += total(sums)


@compiled
def _list_ones(words: Array, rows: Array, positions: Array) -> None:
    """For each row: a number of groups, then where the columns of its ones lie, GROUP a group."""
    blank = 64 * words.shape[1] * QUARTER
    at = 0
    for i in rows:
        head = at
        at += 1
        for w in range(words.shape[1]):
            word = words[i, w]
            while word:
                positions[np.uintp(at)] = (64 * w + lowest_bit(word)) * QUARTER
                word &= word - np.uint64(1)
                at += 1
        groups = (at - head + GROUP - 2) // GROUP
        positions[head] = groups
        while at <= head + groups * GROUP:
            positions[np.uintp(at)] = blank
            at += 1


@compiled
def _lay_out_columns(words: Array, first: int, size: int, columns: Array) -> None:
    """Two bits for each column and row of the tile, and one blank column."""
    for at in range((64 * words.shape[1] + 1) * QUARTER):
        columns[at] = 0
    for j in range(size):
        byte, one = j % QUARTER, 1 << 2 * (j // QUARTER)
        for w in range(words.shape[1]):
            word = words[first + j, w]
            while word:
                columns[np.uintp((64 * w + lowest_bit(word)) * QUARTER + byte)] += one
                word &= word - np.uint64(1)


@compiled
def _lay_out_words(words: Array, first: int, size: int, panel: Array) -> None:
    """Groups of LANES rows, each transposed. The last is padded with empty rows."""
    length = words.shape[1]
    for j in range(size + -size % LANES):
        at = (j - j % LANES) * length + j % LANES
        for w in range(length):
            word = words[np.uintp(first + j), w] if j < size else np.uint64(0)
            panel[np.uintp(at + w * LANES)] = word
