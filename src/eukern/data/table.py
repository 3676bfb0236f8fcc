"""The one form that all input takes inside the library."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from eukern.runtime.arrays import Array, Index

Matrix: TypeAlias = Array | sparse.csr_array
Hint: TypeAlias = str | tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of numbers and text.

    Attributes
    ----------
    numbers
        One column for each column of the table, in the input's dtype: a dense array, or a
        canonical CSR array with no stored zeros. NaN is a missing value, a date is its seconds
        since 1970, and a text column holds zeros.
    texts
        The text columns by position: object arrays of strings, or of tuples of tokens. None is
        a missing value.
    names
        The column names, if the input had any.
    hints
        What a data frame's dtypes said of a column: "category", "date", or its ordered levels.
    """

    numbers: Matrix
    texts: Mapping[int, Array] = field(default_factory=dict)
    names: tuple[str, ...] | None = None
    hints: Mapping[int, Hint] = field(default_factory=dict)

    def __len__(self) -> int:
        return int(self.numbers.shape[0])

    def __getitem__(self, rows: Index) -> "Table":
        texts = {position: values[rows] for position, values in self.texts.items()}
        return replace(self, numbers=self.numbers[rows], texts=texts)

    @property
    def width(self) -> int:
        return int(self.numbers.shape[1])

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.numbers))

    def label(self, position: int) -> str:
        """How a message refers to a column."""
        return f"column {self.names[position]!r}" if self.names else f"column {position}"

    def position(self, column: str | int) -> int:
        """The position of a column that is given by name or by position."""
        if isinstance(column, numbers.Integral) and -self.width <= int(column) < self.width:
            return int(column) % self.width
        if self.names and column in self.names:
            return self.names.index(column)
        known = f"its columns are {some(self.names)}" if self.names else "its columns have no names"
        raise ValueError(f"X has no column {column!r}: it is {self.width} wide and {known}.")

    def select(self, columns: Sequence[str | int]) -> "Table":
        """The given columns, in the given order."""
        old = [self.position(column) for column in columns]
        chosen = self.numbers[:, old]
        return Table(
            chosen.sorted_indices() if sparse.issparse(chosen) else chosen,  # type: ignore[union-attr]
            {new: self.texts[at] for new, at in enumerate(old) if at in self.texts},
            tuple(self.names[at] for at in old) if self.names else None,
            {new: self.hints[at] for new, at in enumerate(old) if at in self.hints},
        )

    def column(self, position: int) -> Array:
        """One column: its text, or its numbers as float64."""
        if position in self.texts:
            return self.texts[position]
        values: Any = self.numbers[:, [position]]
        return np.asarray(values.toarray() if self.is_sparse else values, dtype=float)[:, 0]

    def matrix(self, reader: object) -> Matrix:
        """The numbers, for a `reader` that takes neither text nor missing values."""
        if self.texts:
            raise ValueError(f"{reader} needs numbers, but {self.label(min(self.texts))} is text.")
        values: Any = self.numbers.data if self.is_sparse else self.numbers
        if values.dtype.kind == "f" and values.size and np.isnan(values.min()):
            raise ValueError(f"{reader} cannot take missing values, but X contains NaN.")
        return self.numbers

    def sequences(self, reader: object) -> Array:
        """One string or tuple of tokens for each row, for a `reader` of sequences.

        The cells of several text columns are the tokens of their row. A missing one is empty.
        """
        for position in range(self.width):
            if position not in self.texts and not np.isnan(self.column(position)).all():
                raise ValueError(f"{reader} needs strings, but {self.label(position)} is numeric.")
        columns = [self.texts.get(at, [None] * len(self)) for at in range(self.width)]
        if self.width == 1:
            return objects(["" if value is None else value for value in columns[0]])
        rows = zip(*columns, strict=True)
        return objects([tuple(token for token in row if token is not None) for row in rows])

    def plain(self) -> Any:
        """The rows as a user's function expects them: a float64 matrix, strings or objects."""
        if not self.texts:
            return self.numbers.astype(float, copy=False)
        if self.width == 1:
            return self.texts[0]
        return np.column_stack([self.column(at).astype(object) for at in range(self.width)])


def stacked(top: Table, bottom: Table) -> Table:
    """The rows of two tables with the same columns, one under the other."""
    if top.width != bottom.width:  # token sequences of different lengths
        rows = [table.sequences("A stack of rows") for table in (top, bottom)]
        return Table(np.zeros((len(top) + len(bottom), 1), bool), {0: np.concatenate(rows)})
    if unlike := top.texts.keys() ^ bottom.texts.keys():
        raise ValueError(f"The {top.label(min(unlike))} is text in some rows but not in others.")
    if top.is_sparse or bottom.is_sparse:
        blocks = [sparse.csr_array(table.numbers) for table in (top, bottom)]
        matrix = sparse.vstack(blocks, format="csr")
    else:
        matrix = np.concatenate([top.numbers, bottom.numbers])
    texts = {at: np.concatenate([values, bottom.texts[at]]) for at, values in top.texts.items()}
    return Table(matrix, texts, top.names or bottom.names, top.hints)


def objects(values: Sequence[Any]) -> Array:
    """A one-dimensional object array, even if the values are tuples of one length."""
    return np.fromiter(values, dtype=object, count=len(values))


def some(values: Sequence[Any], most: int = 8) -> str:
    """The first few values, for a message."""
    shown = ", ".join(repr(value) for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")
