"""An opened file of any format: its columns, and its rows in chunks."""

import difflib
import unicodedata
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from eukern.data.table import some
from eukern.readers.rows import Rows
from eukern.runtime.memory import require_memory

_BYTES_FOR_DISTINCT_CELL = 80


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said of a file. None means: work it out."""

    format: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()


@dataclass(frozen=True)
class Request:
    """A file to open. The names of the columns that are `wanted` help to find its header."""

    path: Path
    label: str
    options: ReadOptions
    wanted: Sequence[str] = ()


@dataclass(frozen=True)
class Source:
    """A file's columns, and a way to go through its rows any number of times.

    Attributes
    ----------
    label
        How messages name the file.
    kinds
        The column kinds that the format declares, by position.
    target, identifier
        The columns that have these roles by the format's convention.
    aside
        Columns that are not features unless the user says so.
    delimiter
        What separates the cells of a text table.
    unit
        What messages call a place in the file.
    markers
        Whether words such as "NA" can stand for a missing value.
    open_ended
        Whether any numbered column that the file never mentions is a column of zeros.
    """

    label: str
    names: tuple[str, ...]
    chunks: Callable[[], Generator[Rows, None, None]]
    kinds: Mapping[int, str] = field(default_factory=dict)
    target: int | None = None
    identifier: int | None = None
    aside: frozenset[int] = frozenset()
    delimiter: str | None = None
    unit: str = "line"
    markers: bool = True
    open_ended: bool = False

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(name_key(name), []).append(position)
        return positions

    def matches(self, name: str) -> list[int]:
        """The columns of this name, or else those that differ from it in case or spacing."""
        alike = self._positions.get(name_key(name), [])
        return [position for position in alike if self.names[position] == name] or alike

    def find(self, name: str, purpose: str) -> int:
        """The position of the one column of this name, which is needed for `purpose`."""
        found = self.matches(name)
        if len(found) > 1:
            raise ValueError(
                f"{self.label} has {len(found)} columns named {name!r} ({purpose}). Rename one."
            )
        if not found:
            raise ValueError(f"{self.label} has no column {name!r} ({purpose}). {self.hint(name)}")
        return found[0]

    def hint(self, name: str) -> str:
        """What to tell someone who asked for a column that is not there."""
        keys = [name_key(known) for known in self.names[:5000]]
        if close := difflib.get_close_matches(name_key(name), keys, 1, 0.75):
            return f"Did you mean {self.names[keys.index(close[0])]!r}?"
        listed = f"Its columns are {some([known[:40] for known in self.names[:5000]], 12)}."
        if (
            sum(known.lstrip("+-")[:1].isdigit() for known in keys) > len(keys) / 2
            and self.delimiter
        ):
            return f"{listed} If it has no header, give --header-row 0."
        return listed

    def read_all(self) -> Rows:
        parts, size = [], 0
        for rows in self.chunks():
            parts.append(rows)
            size += 16 * len(rows) + (0 if rows.matrix is None else 12 * rows.matrix.nnz)
            for cells in rows.columns.values():
                size += cells.codes.nbytes + _BYTES_FOR_DISTINCT_CELL * len(cells.distinct)
            require_memory(size, f"Reading {self.label}")
        if not parts:
            raise ValueError(f"{self.label} has no rows of data.")
        return Rows.joined(parts)


def name_key(name: str) -> str:
    """What is left of a name when letter case, spacing and Unicode form are set aside."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
