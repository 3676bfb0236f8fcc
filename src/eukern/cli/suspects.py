"""Values that can be read, but probably do not mean what they say."""

import warnings
from collections.abc import Iterable

import numpy as np

from eukern.data.table import some
from eukern.readers.smiles import looks_like_smiles
from eukern.runtime.arrays import Array

_CODES = {-9, -99, -999, -9999, -99999, 99, 999, 9999, 99999}
_LEAST_SUMMED = 8
_LAST_ROWS = 5


def warn_of_missing_codes(columns: Iterable[tuple[str, Array]]) -> None:
    """Warn of a number such as -999 that lies far from the rest of its column."""
    found: dict[int, list[str]] = {}
    for name, values in columns:
        for code in _CODES & {np.fmin.reduce(values).item(), np.fmax.reduce(values).item()}:
            rest = values[(values != code) & ~np.isnan(values)].astype(float)
            spread = np.ptp(rest) if len(rest) else 0
            if spread and (np.abs(rest - code).min() > 3 * spread or code < 0 <= rest.min()):
                found.setdefault(int(code), []).append(name)
    for code, names in found.items():
        warnings.warn(
            f"{code} lies far from the other values of {some(names)}. If it stands for a missing "
            f"value, give --missing {code}.",
            stacklevel=2,
        )


def row_of_totals(y: Array) -> int | None:
    """A row near the end whose target is the sum of those above, though nothing says so."""
    known = np.flatnonzero(~np.isnan(y))
    for count in range(max(_LEAST_SUMMED, len(known) - _LAST_ROWS), len(known)):
        above, value = y[known[:count]], y[known[count]]
        # In a doubling series, too, each term is about the sum of those before it.
        if abs(value) > 3 * np.abs(above).max() and abs(above.sum() - value) < 0.002 * abs(value):
            return int(known[count])
    return None


def check_dosages(columns: Iterable[tuple[str, Array]], rows: int) -> None:
    """Refuse another coding of markers, which would otherwise cost many of the rows."""
    lost, example = np.zeros(rows, dtype=bool), None
    for name, values in columns:
        if (negative := values < 0).any():
            lost |= negative
            example = example or (name, values[negative][0])
    if example and lost.sum() > max(1, rows / 10):
        raise ValueError(
            f"Dosages lie between 0 and 2, but {lost.sum():,} rows have a negative one, such as "
            f"{example[1]:g} in {example[0]!r}. If that stands for a missing call, give --missing "
            f"{example[1]:g}. For markers coded -1, 0 and 1, use the kind number."
        )


def warn_of_split(name: str, cells: Array) -> None:
    levels = {text.lower().removesuffix("ing") for text in set(cells.tolist()) if text}
    if {"train", "test"} <= levels <= {"train", "test", "valid", "val", "validation"}:
        warnings.warn(
            f"{name!r} marks training and test rows, but is used as a feature. Name it with "
            "--split-column or --ignore.",
            stacklevel=2,
        )


def warn_of_molecules(name: str, cells: Array) -> None:
    sample = [text for text in dict.fromkeys(cells[:50].tolist()) if text]
    likely = [text for text in sample if looks_like_smiles(text) and not text.isalpha()]
    if len(sample) >= 5 and len(likely) > 0.7 * len(sample):
        warnings.warn(
            f"{name!r} looks like SMILES. --smiles {name!r} reads it as molecules.", stacklevel=2
        )
