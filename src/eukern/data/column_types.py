"""What kind of thing each column holds, judged from its values."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from eukern.data.cells import marks_missing, read_date, read_number
from eukern.data.table import Table, some
from eukern.runtime.arrays import Array

KINDS = (
    "bit", "category", "ordered", "count", "dosage", "number", "date", "text", "smiles", "ignore",
)  # fmt: skip
NUMERIC_KINDS = ("bit", "count", "dosage", "number", "date")
# From this many columns on, numbers are read together, as one fingerprint, genotype or vector.
WIDE = 200
_MANY_LEVELS = 20


@dataclass(frozen=True)
class Ranges:
    """For each column: the least and greatest value, and whether any is fractional or missing."""

    low: Array
    high: Array
    fractional: Array
    missing: Array


def column_ranges(table: Table) -> Ranges:
    matrix: Any = table.numbers
    fractional, missing = np.zeros((2, table.width), dtype=bool)
    if table.is_sparse:
        low, high = np.zeros((2, table.width))
        values, columns = matrix.data.astype(float), matrix.indices
        full = np.bincount(columns, minlength=table.width) == len(table)
        low[full], high[full] = np.nan, np.nan
        np.fmin.at(low, columns, values)
        np.fmax.at(high, columns, values)
        fractional[columns[values % 1 > 0]] = True
        missing[columns[np.isnan(values)]] = True
    else:
        low, high = (extreme.reduce(matrix).astype(float) for extreme in (np.fmin, np.fmax))
        if matrix.dtype.kind == "f":
            fractional, missing = (matrix > np.floor(matrix)).any(0), np.isnan(matrix).any(0)
    return Ranges(np.nan_to_num(low), np.nan_to_num(high), fractional, missing)


def infer_kinds(table: Table, declared: Array) -> Array:
    """The position in KINDS of each column's kind, where `declared` leaves it open with -1."""
    kinds = declared.copy()
    for position in {*table.texts, *table.hints}:
        if kinds[position] < 0:
            kinds[position] = KINDS.index(_kind_of_text(table, position))
    open_columns = np.flatnonzero(kinds < 0)
    if len(open_columns):
        kinds[open_columns] = _kinds_of_numbers(table, open_columns)
    return kinds


def _kinds_of_numbers(table: Table, columns: Array) -> Array:
    ranges = column_ranges(table)
    low, high = ranges.low[columns], ranges.high[columns]
    whole = ~ranges.fractional[columns] & (low >= 0)
    bits = whole & (high <= 1)
    kinds = np.where(bits, KINDS.index("bit"), KINDS.index("number"))
    if len(columns) < WIDE:
        for position in columns[whole & (high < low + 2 * len(table))]:
            distinct = len(np.unique(table.column(position)))
            if _MANY_LEVELS < distinct == len(table) and table.width > 1:
                _warn_of_identifier(table, position)
        # A column with no value says nothing of what it may hold later.
        for at in np.flatnonzero(bits & (high == 0) & ranges.missing[columns]):
            if np.isnan(table.column(columns[at])).all():
                kinds[at] = KINDS.index("ignore")
        return kinds
    markers = (low >= 0) & (high <= 2)
    occupied = whole & (high > 0)
    # Such as TF-IDF, where a column holds only whole numbers because it is nearly empty.
    sparse_reals = (~whole).sum() > occupied.sum() and _mostly_zero(table, columns[~whole])
    # Genotypes have missing calls too, but never exceed 2.
    countable = not ranges.missing[columns[whole]].any() or _many(whole & (high > 2), occupied)
    dosages = (markers & (high > 1.5)).sum() >= max(WIDE, len(columns)) / 2
    # A few larger numbers among bits are descriptors, unless they are as rare as the bits.
    larger = whole & ~bits
    repeats = _many(larger, bits & occupied) or (countable and _mostly_zero(table, columns[larger]))
    if sparse_reals and not dosages:
        kinds[:] = KINDS.index("number")
    elif bits.sum() >= WIDE and not repeats:
        kinds[bits] = KINDS.index("dosage" if ranges.missing[columns[bits]].any() else "bit")
    elif whole.sum() >= WIDE and countable and _mostly_zero(table, columns[whole]):
        kinds[whole] = KINDS.index("count")
    elif dosages:
        kinds[markers] = KINDS.index("dosage")
    elif (~bits).sum() >= WIDE / 2:
        kinds[bits] = KINDS.index("number")
    return kinds


def _many(columns: Array, others: Array) -> bool:
    return bool(columns.sum() >= 0.05 * others.sum())


def _mostly_zero(table: Table, columns: Array) -> bool:
    sample: Any = table.numbers[:256][:, columns]
    return bool((sample != 0).sum() < 0.25 * np.prod(sample.shape))


def _kind_of_text(table: Table, position: int) -> str:
    hint = table.hints.get(position)
    if hint is not None:
        return "ordered" if isinstance(hint, tuple) else hint
    levels = set(table.texts[position].tolist()) - {None, ""}
    if any(isinstance(level, tuple) for level in levels):
        return "text"
    # Among a few levels, "NA" may be one of them.
    many = len(levels) > _MANY_LEVELS
    values = {level for level in levels if not (many and marks_missing(level))}
    if _all_read(values, read_date):
        return "date"
    decimals = {value for value in values if re.fullmatch(r"\s*-?\d+\.\d+\s*", value)}
    if _all_read(values, read_number) and not any(re.match(r"0\d", value) for value in values):
        if decimals or table.width > 1:  # alone, strings of digits are sequences
            return "number"
    elif many and len(decimals) > 0.8 * len(values):
        _warn_of_stray_text(table, position, values - decimals)
    if table.width == 1:
        return "text"
    if len(levels) <= max(_MANY_LEVELS, len(table) // 2):
        return "category"
    lengths = np.array([len(level) for level in levels])
    serial = np.mean([re.fullmatch(r"\S*\d\S*", level) is not None for level in levels]) > 0.9
    if serial and (np.median(lengths) < 20 or np.ptp(lengths) < 4):
        if len(levels) >= 0.95 * len(table):
            _warn_of_identifier(table, position)
        return "category"
    return "text" if np.median(lengths) >= 6 else "category"


def _all_read(levels: set[str], read: Callable[[str], float]) -> bool:
    try:
        for level in levels:
            read(level)
    except ValueError:
        return False
    return bool(levels)


def _warn_of_stray_text(table: Table, position: int, values: set[str]) -> None:
    if stray := sorted(value for value in values if not _all_read({value}, read_number)):
        warnings.warn(
            f"The {table.label(position)} is not read as numbers, because it also holds "
            f"{some(stray, 3)}. Replace those cells, or declare its type.",
            stacklevel=2,
        )


def _warn_of_identifier(table: Table, position: int) -> None:
    warnings.warn(
        f"The {table.label(position)} looks like an identifier: it differs on every row. "
        "Leave it out, or declare its type to keep it.",
        stacklevel=2,
    )
