"""Rows as a file holds them, before any cell is read as a number or a date."""

import datetime
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from eukern.data.conversion import as_text
from eukern.data.table import objects
from eukern.runtime.arrays import Array

# Text, or a number from a format that stores numbers as such. "" is an empty cell.
Cell: TypeAlias = str | float

CHUNK_ROWS = 10_000
CHUNK_CELLS = 2_000_000
CHUNK_CHARACTERS = 20_000_000


class Record(NamedTuple):
    """One row, the line on which it starts, and why it is unusable, if it is."""

    line: int
    cells: Sequence[Cell]
    problem: str | None = None


@dataclass(frozen=True)
class Cells:
    """One column, as its distinct cells and each row's place among them.

    Each distinct cell is then parsed once, and a column of bits takes a byte a row.
    """

    distinct: list[Cell]
    codes: Array

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> "Cells":
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
        dtype = np.min_scalar_type(len(places))
        return cls(list(places), np.fromiter(map(places.__getitem__, cells), dtype, len(cells)))

    @classmethod
    def of_numbers(cls, values: Array) -> "Cells":
        distinct, codes = np.unique(values, return_inverse=True)
        cells = ["" if value != value else value for value in distinct.tolist()]
        return cls(cells, codes.astype(np.min_scalar_type(len(cells))))

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        merged = cls.of([cell for part in parts for cell in part.distinct])
        starts = np.cumsum([0, *(len(part.distinct) for part in parts[:-1])])
        codes = [merged.codes[at:][part.codes] for at, part in zip(starts, parts, strict=True)]
        return cls(merged.distinct, np.concatenate(codes))

    def __getitem__(self, rows: Array) -> "Cells":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Cells([self.distinct[place] for place in used], codes.astype(self.codes.dtype))

    def counts(self) -> Array:
        """How many rows hold each distinct cell."""
        return np.bincount(self.codes, minlength=len(self.distinct))

    def written(self) -> Array:
        """Each row's text as the file has it, without the spaces around it."""
        return objects([written(cell) for cell in self.distinct])[self.codes]


def written(cell: Cell) -> str:
    return cell.strip().strip("\0").strip() if isinstance(cell, str) else as_text(cell)


def stored_cell(value: Any) -> Cell:
    """A value from a format that has types. Numbers stay numbers, and the rest becomes text."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, (str, int, float)):
        return value
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of a file.

    Attributes
    ----------
    lines
        The line or spreadsheet row on which each starts.
    problems
        For each row, None or why it is unusable.
    columns
        The cells, by the column's position.
    matrix
        In a sparse format, the columns that are not in `columns`, at the same positions.
    """

    lines: Array
    problems: Array
    columns: Mapping[int, Cells]
    matrix: sparse.csr_array | None = None

    @classmethod
    def of(cls, records: Sequence[Record], positions: Iterable[int], matrix: Any = None) -> "Rows":
        """Rows from records that each have one cell for each of the positions."""
        lines, cells, problems = zip(*records, strict=True)
        columns = dict(zip(positions, map(Cells.of, zip(*cells, strict=True)), strict=True))
        return cls(np.array(lines), objects(problems), columns, matrix)

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        matrices = [part.matrix for part in parts if part.matrix is not None]
        return cls(
            np.concatenate([part.lines for part in parts]),
            np.concatenate([part.problems for part in parts]),
            {at: Cells.joined([part.columns[at] for part in parts]) for at in parts[0].columns},
            sparse.vstack(matrices, format="csr") if matrices else None,
        )

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: Array) -> "Rows":
        columns = {position: cells[rows] for position, cells in self.columns.items()}
        matrix = None if self.matrix is None else self.matrix[rows]
        return Rows(self.lines[rows], self.problems[rows], columns, matrix)

    def cells(self, position: int) -> Cells:
        if self.matrix is None or position in self.columns:
            return self.columns[position]
        return Cells.of_numbers(self.matrix[:, [position]].toarray()[:, 0])


def batches(records: Iterable[Record], *, long_cells: bool = False) -> Iterator[list[Record]]:
    """The records in lists of bounded size. With `long_cells`, characters count too."""
    batch: list[Record] = []
    cells = characters = 0
    for record in records:
        batch.append(record)
        cells += len(record.cells)
        if long_cells:
            characters += sum(len(cell) for cell in record.cells if isinstance(cell, str))
        if len(batch) >= CHUNK_ROWS or cells >= CHUNK_CELLS or characters >= CHUNK_CHARACTERS:
            yield batch
            batch, cells, characters = [], 0, 0
    if batch:
        yield batch


def fitted_to(record: Record, least: int, most: int) -> Record:
    """The record with exactly `most` cells, and a problem if it had too few or too many."""
    line, cells, problem = record
    if len(cells) == most:
        return record
    if len(cells) < least or any(map(written, cells[most:])):
        problem = problem or f"the row has {len(cells):,} cells where {least:,} are expected"
    return Record(line, [*cells[:most], *[""] * (most - len(cells))], problem)


def merge_problems(problems: Array, more: Array) -> Array:
    """Each row's first problem."""
    return np.where(is_none(problems), more, problems)


def is_none(values: Array) -> Array:
    return np.equal(values, None)  # type: ignore[call-overload]
