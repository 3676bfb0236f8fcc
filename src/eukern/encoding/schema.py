"""The columns that a model was fitted on, and the matching of new input to them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from eukern.data.cells import read_bit, read_cells, read_date, read_number
from eukern.data.column_types import KINDS, NUMERIC_KINDS, WIDE, column_ranges
from eukern.data.conversion import as_text
from eukern.data.table import Table, objects, some
from eukern.encoding.fingerprints import Fingerprint, parses
from eukern.runtime.arrays import Array

_NARROW = 64
_GREATEST = {"bit": 1, "count": np.inf, "dosage": 2}
_READERS = {"bit": read_bit, "date": read_date}
_EXPECTED = {
    "bit": 'a bit; declare the column as "count" or "number" when fitting',
    "count": "a count",
    "dosage": "a dosage between 0 and 2",
    "number": "a number",
    "date": "a date such as 2024-01-31",
}


@dataclass(frozen=True, eq=False)
class Schema:
    """The names and kinds of the columns.

    Attributes
    ----------
    kinds
        For each column its position in KINDS, or -1 if it is passed on as it is.
    levels
        (column, its levels in order) for each ordered column of text.
    fingerprints
        (column, its settings) for each column of SMILES.
    """

    names: tuple[str, ...] | None
    kinds: Array
    levels: tuple[tuple[int, tuple[str, ...]], ...] = ()
    fingerprints: tuple[tuple[int, Fingerprint], ...] = ()

    @property
    def width(self) -> int:
        return len(self.kinds)

    def columns(self, *kinds: str) -> Array:
        """The positions of the columns of these kinds."""
        return np.flatnonzero(np.isin(self.kinds, [KINDS.index(kind) for kind in kinds]))

    def set_columns(self) -> Array:
        """The bits and counts, if they are many enough to be read together as one set."""
        sets = self.columns("bit", "count")
        alone = len(sets) + len(self.columns("ignore")) == self.width
        return sets if len(sets) >= (_NARROW if alone else WIDE) else sets[:0]

    def encode(self, table: Table) -> Table:
        """The table with the fitted columns in the fitted order, each read as its kind."""
        table = self.aligned(table)
        parsed = {}
        for position, values, unreadable in self._parsed(table):
            if unreadable.any():
                raise ValueError(self._complaint(table, position, int(unreadable.argmax())))
            parsed[position] = values
        table = _with_columns(table, parsed)
        # Bits are left to the packer, which checks them in the pass that it makes anyway.
        bounded = self._bounded()
        self.check_ranges(table, bounded[self.kinds[bounded] != KINDS.index("bit")])
        return table

    def check_ranges(self, table: Table, columns: Array) -> None:
        """Refuse a value that is not the bit, count or dosage that its column should hold."""
        for position, invalid in self._out_of_range(table, columns):
            raise ValueError(self._complaint(table, position, int(invalid.argmax())))

    def _bounded(self) -> Array:
        return np.append(self.set_columns(), self.columns("dosage"))

    def problems(self, table: Table) -> Array:
        """For each row: None, or why it cannot be read."""
        table = self.aligned(table)
        parsed = list(self._parsed(table))
        faults = [(position, unreadable) for position, _, unreadable in parsed]
        numeric = _with_columns(table, {position: values for position, values, _ in parsed})
        faults += self._out_of_range(numeric, self._bounded())
        faults += [(at, ~parses(table.column(at), settings)) for at, settings in self.fingerprints]
        problems = np.full(len(table), None)
        for position, faulty in faults:
            for row in np.flatnonzero(faulty & np.equal(problems, None)):  # type: ignore[call-overload]
                problems[row] = self._complaint(table, position, int(row))
        return problems

    def aligned(self, table: Table) -> Table:
        """Columns matched by name if both sides have names, with the ignored ones blank."""
        ignored = self.columns("ignore").tolist()
        if self.names and table.names and table.names != self.names:
            found = {name: position for position, name in enumerate(table.names)}
            found |= {
                self.names[position]: 0 for position in ignored if self.names[position] not in found
            }
            if absent := [name for name in self.names if name not in found]:
                raise ValueError(f"X lacks columns that were there at fit: {some(absent)}.")
            table = table.select([found[name] for name in self.names])
        if table.width != self.width:
            raise ValueError(f"X has {table.width} features, but {self.width} were there at fit.")
        blank = {position: np.zeros(len(table), dtype=bool) for position in ignored}
        return _with_columns(replace(table, names=self.names), blank)

    def _parsed(self, table: Table) -> Iterator[tuple[int, Array, Array]]:
        """Each column that is not yet in its kind's form: its values, and its unreadable rows."""
        for position, cells in table.texts.items():
            if self.kinds[position] >= 0 and (kind := KINDS[self.kinds[position]]) in NUMERIC_KINDS:
                yield position, *read_cells(cells, _READERS.get(kind, read_number))
        for position in self.columns("text", "smiles").tolist():
            if position not in table.texts:
                yield position, as_texts(table.column(position)), np.zeros(len(table), dtype=bool)

    def _out_of_range(self, table: Table, among: Array) -> Iterator[tuple[int, Array]]:
        bounded = {kind: among[self.kinds[among] == KINDS.index(kind)] for kind in _GREATEST}
        if not len(table) or not any(map(len, bounded.values())):
            return
        ranges = column_ranges(table)
        for kind, columns in bounded.items():
            whole = kind != "dosage"
            suspect = (ranges.low < 0) | (ranges.high > _GREATEST[kind]) | whole & ranges.fractional
            for position in columns[suspect[columns]].tolist():
                values = table.column(position)
                yield position, (values < 0) | (values > _GREATEST[kind]) | whole & (values % 1 > 0)

    def _complaint(self, table: Table, position: int, row: int) -> str:
        value = table[row : row + 1].column(position).tolist()[0]
        expected = _EXPECTED.get(KINDS[self.kinds[position]], "a valid SMILES string")
        return f"The {table.label(position)} holds {value!r}, which is not {expected}."


def as_texts(values: Array) -> Array:
    """A column as strings, with None where it is missing."""
    if values.dtype == object:
        return values
    return objects([None if np.isnan(value) else as_text(value) for value in values])


def _with_columns(table: Table, columns: Mapping[int, Array]) -> Table:
    if not columns:
        return table
    texts = {at: values for at, values in table.texts.items() if at not in columns}
    texts |= {at: values for at, values in columns.items() if values.dtype == object}
    numeric = {at: values for at, values in columns.items() if values.dtype != object}
    matrix: Any = table.numbers
    if table.is_sparse:  # it has no text to read, so columns are only ever cleared
        matrix = sparse.csr_array(matrix, copy=True)
        matrix.data[np.isin(matrix.indices, list(columns))] = 0
        matrix.eliminate_zeros()
    else:
        matrix = matrix.astype(np.result_type(matrix, *{v.dtype for v in numeric.values()}))
        for position in columns:
            matrix[:, position] = numeric.get(position, 0)
    return replace(table, numbers=matrix, texts=texts)


def declared_schema(table: Table, column_types: Any) -> Schema:
    """The schema that `column_types` asks for, with -1 for the kinds still to be inferred."""
    kinds = np.full(table.width, -1, dtype=np.int8)
    levels = {at: hint for at, hint in table.hints.items() if isinstance(hint, tuple)}
    settings: dict[int, Fingerprint] = {}
    declarations: list[tuple[Any, Any]] = []
    if isinstance(column_types, Mapping):
        declarations = [([table.position(column)], kind) for column, kind in column_types.items()]
    elif column_types is not None:
        declarations = [(np.arange(table.width), column_types)]
    for positions, kind in declarations:
        if isinstance(kind, (list, tuple)) and isinstance(column_types, Mapping):
            levels[positions[0]], kind = _declared_order(table, positions[0], kind), "ordered"
        elif isinstance(kind, Fingerprint) or (isinstance(kind, str) and kind == "smiles"):
            chosen = kind if isinstance(kind, Fingerprint) else Fingerprint()
            settings |= {int(position): chosen for position in positions}
            kind = "smiles"
        if not isinstance(kind, str) or kind not in KINDS:
            raise ValueError(
                f"Unknown column type {kind!r}. column_types is one type, or a dict from columns "
                f"to types: {some(KINDS, len(KINDS))}, a Fingerprint, or a list of ordered levels."
            )
        kinds[positions] = KINDS.index(kind)
    for position, cells in table.texts.items():
        if kinds[position] == KINDS.index("ordered") and position not in levels:
            levels[position] = _numeric_order(cells, table.label(position))
    ordered = [
        (at, levels[at]) for at in sorted(levels) if kinds[at] in (-1, KINDS.index("ordered"))
    ]
    return Schema(table.names, kinds, tuple(ordered), tuple(sorted(settings.items())))


def _declared_order(table: Table, position: int, given: Sequence[Any]) -> tuple[str, ...]:
    levels, label = tuple(map(as_text, given)), table.label(position)
    if len(set(levels)) < len(levels):
        raise ValueError(f"The declared levels of the {label} repeat: {some(levels)}.")
    if absent := set(as_texts(table.column(position)).tolist()) - {None, "", *levels}:
        raise ValueError(
            f"The {label} holds {some(sorted(absent, key=str))}, but its declared levels are "
            f"{some(levels)}."
        )
    return levels


def _numeric_order(cells: Array, label: str) -> tuple[str, ...]:
    try:
        return tuple(sorted(set(cells.tolist()) - {None}, key=lambda text: (float(text), text)))
    except (ValueError, TypeError):
        raise ValueError(
            f"The {label} is declared as ordered, but its order is unknown. Give the list of its "
            "levels as its type, or use an ordered categorical dtype."
        ) from None
