"""Cells read as numbers, dates, categories or text."""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from eukern.data.column_types import NUMERIC_KINDS
from eukern.data.conversion import as_text
from eukern.data.table import objects
from eukern.readers.conventions import AmbiguityError, date_convention, decimal_convention
from eukern.readers.notation import TRUTH, is_code
from eukern.readers.rows import Cell, Cells, written
from eukern.readers.source import ReadOptions, Source
from eukern.runtime.arrays import Array

_SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV")
# "NA" and "NAN" are peptides, "Na" is sodium and "-" is a strand, so the lists differ by kind.
_NO_TEXT = frozenset({"N/A", "n/a", "N/a", *_SHEET_ERRORS})
_NO_CATEGORY = _NO_TEXT | {"NA", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "?", "\\N"}
_NO_NUMBER = {word.lower() for word in _NO_CATEGORY} | {"n.a.", "missing", "-", "--", "–", "—", "."}
# Most numbers, which have one reading. Three decimals could be thousands, and go the long way.
_PLAIN = re.compile(r"-?[0-9]{1,99}(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?")
_PLAIN_CHARACTERS = frozenset("0123456789+-.,eE")
_CALL = re.compile(r"([01.])[/|]([01.])")
_EXPECTED = {"date": "date", "dosage": "dosage such as 0, 1, 2 or 0/1 (letters are categories)"}

UNREADABLE = math.inf  # no cell is ever read as infinite


class Column(NamedTuple):
    """A column's values, and for each row None or why its cell cannot be read."""

    values: Array
    problems: Array | None = None


class CellReader:
    """Reads the cells of one file, under its conventions.

    `known` gives a model's categories by position. One that was fitted in Python may have a
    category such as "NA" or "1.0", and a cell that spells it out is then that category.
    """

    def __init__(
        self, source: Source, options: ReadOptions, known: Mapping[int, set[Any]] | None = None
    ) -> None:
        self.source = source
        self._known = {
            position: {level.strip(): level for level in sorted(levels - {None}, key=len)[::-1]}
            for position, levels in (known or {}).items()
        }
        self._decimal = decimal_convention(source, options)
        self._dates = date_convention(source, options)
        self._missing = {"", *(word.strip() for word in options.missing)}
        # -999 also stands for -999.0, which is how pandas writes it.
        self._missing_numbers = [float(word) for word in self._missing if _PLAIN.fullmatch(word)]
        self._has_numeric_markers = any(word[-1:].isdigit() for word in self._missing)
        self._plain = None if self._has_numeric_markers or options.decimal == "comma" else _PLAIN
        self._not_missing = set(options.not_missing)

    def column(self, cells: Cells, position: int, kind: str) -> Column:
        """The cells as one of the estimators' kinds of column."""
        if kind == "category":
            return Column(objects(self.categories(cells, position))[cells.codes])
        if kind not in NUMERIC_KINDS:
            markers = _NO_CATEGORY if kind == "smiles" else _NO_TEXT
            return Column(objects([self._text(c, markers) for c in cells.distinct])[cells.codes])
        values = self.dates(cells, position) if kind == "date" else self.numbers(cells, position)
        if kind == "dosage":
            for at in np.flatnonzero(np.isinf(values)):
                values[at] = _called_dosage(written(cells.distinct[at]))
        unreadable = np.isinf(values)
        if not unreadable.any():
            return Column(_narrowed(values)[cells.codes])
        name, expected = self.source.names[position], _EXPECTED.get(kind, "number")
        reasons = [
            f"{name} is {written(cell)[:40]!r}, which is not a {expected}" if bad else None
            for cell, bad in zip(cells.distinct, unreadable, strict=True)
        ]
        values[unreadable] = np.nan
        return Column(values[cells.codes], objects(reasons)[cells.codes])

    def numbers(self, cells: Cells, position: int) -> Array:
        """For each distinct cell: its number, NaN if it is missing, or UNREADABLE."""
        plain, values = self._plain, []
        for cell in cells.distinct:
            is_plain = plain and isinstance(cell, str) and plain.fullmatch(cell)
            values.append(float(cell) if is_plain else self._number(cell, position))
        numbers = np.array(values, dtype=float)
        if self._missing_numbers:
            numbers[np.isin(numbers, self._missing_numbers)] = np.nan
        return numbers

    def dates(self, cells: Cells, position: int) -> Array:
        """For each distinct cell: its seconds since 1970, NaN if it is missing, or UNREADABLE."""
        texts = map(written, cells.distinct)
        return np.array([self._or_missing(self._dates.read(t, position), t) for t in texts])

    def categories(self, cells: Cells, position: int) -> list[str | None]:
        """For each distinct cell, the name of its category.

        2, 2.0 and 2,0 are one category, whether the rest of the column is numbers or words.
        """
        known = self._known.get(position, {})
        return [
            known.get(written(cell)) or self._category(cell, position) for cell in cells.distinct
        ]

    def labels(self, cells: Cells, position: int) -> Array:
        """Each row's class: its category, except that true and false stay words."""
        words = [written(cell).lower() for cell in cells.distinct]
        names = zip(words, self.categories(cells, position), strict=True)
        return objects([word if word in TRUTH else name for word, name in names])[cells.codes]

    def _number(self, cell: Cell, position: int) -> float:
        if self._has_numeric_markers and written(cell) in self._missing:
            return math.nan
        if not isinstance(cell, str):
            return float(cell) if abs(cell) <= 1.7e308 else UNREADABLE
        text = written(cell)
        return self._or_missing(self._decimal.read(text, position), text)

    def _or_missing(self, value: float | None, text: str) -> float:
        if value is not None:
            return value
        is_marker = text.lower() in _NO_NUMBER and text not in self._not_missing
        return math.nan if is_marker or text in self._missing else UNREADABLE

    def _text(self, cell: Cell, markers: frozenset[str]) -> str | None:
        text = written(cell)
        is_marker = self.source.markers and text in markers and text not in self._not_missing
        return None if is_marker or text in self._missing else unicodedata.normalize("NFC", text)

    def _category(self, cell: Cell, position: int) -> str | None:
        text = self._text(cell, _NO_CATEGORY)
        if text is None or not isinstance(cell, str):
            return text
        if is_code(text) or not (_PLAIN_CHARACTERS.issuperset(text) or text.lower() in TRUTH):
            return text
        try:
            value = self._decimal.read(text, position)
        except AmbiguityError:
            return text
        return text if value is None or text.endswith("-") or abs(value) >= 1e15 else as_text(value)


def _called_dosage(text: str) -> float:
    """The copies of allele 1 in a genotype as VCF files write it, such as 0/1."""
    if not (call := _CALL.fullmatch(text)):
        return UNREADABLE
    return math.nan if "." in text else int(call[1]) + int(call[2])


def _narrowed(values: Array) -> Array:
    """The values in single bytes if nothing is lost, since tables of bits can be large."""
    fits = all(0 <= value <= 255 and value % 1 == 0 for value in values[:257].tolist())
    return values.astype(np.uint8) if fits and len(values) <= 257 else values
