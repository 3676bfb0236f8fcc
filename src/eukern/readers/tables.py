"""Rows of cells become the `Table` that the estimators take."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from eukern.data.column_types import NUMERIC_KINDS
from eukern.data.table import Table, some
from eukern.readers.inference import kind_of_words, measured_kind, warn_of_spellings
from eukern.readers.rows import Rows, is_none, merge_problems
from eukern.readers.smiles import names_smiles
from eukern.readers.values import CellReader
from eukern.runtime.arrays import Array

ABSENT = -1


@dataclass(frozen=True)
class Plan:
    """For each column of a table: its name, its position in the file, and how to read it.

    A column whose position is ABSENT is all zeros.
    """

    names: tuple[str, ...] | None
    positions: Array
    kinds: Sequence[str]


def infer_plan(
    reader: CellReader, rows: Rows, positions: Sequence[int], declared: Mapping[int, str]
) -> Plan:
    """How to read these columns, judging from the rows where no kind is declared."""
    source = reader.source
    kinds: dict[int, str | None] = {}
    for position in positions:
        kind = declared.get(position) or source.kinds.get(position)
        if kind is None and position not in rows.columns:
            kind = "number"
        elif kind is None and names_smiles(source.names[position]):
            kind = "smiles"
        kinds[position] = kind or measured_kind(reader, rows.cells(position), position)
    if empty := [source.names[at] for at, kind in kinds.items() if kind == "empty"]:
        warnings.warn(f"Left out, since no row has a value for it: {some(empty)}.", stacklevel=2)
    alone = len(kinds) - len(empty) == 1
    settled = {
        at: kind or kind_of_words(reader, rows.cells(at), at, alone=alone)
        for at, kind in kinds.items()
        if kind != "empty"
    }
    for position, kind in settled.items():
        if kind == "category" and position not in source.kinds:
            warn_of_spellings(reader, rows.cells(position), position)
    names = tuple(source.names[position] for position in settled)
    return Plan(names, np.array(list(settled), dtype=int), list(settled.values()))


def read_table(reader: CellReader, rows: Rows, plan: Plan) -> tuple[Table, Array]:
    """The table, and for each row None or why it cannot be used."""
    present = plan.positions != ABSENT
    # A sparse format's numbers are copied across in one step.
    stored = present & ~np.isin(plan.positions, list(rows.columns))
    stored &= np.fromiter((kind in NUMERIC_KINDS for kind in plan.kinds), bool, len(plan.kinds))
    problems, numbers, texts, hints = rows.problems, {}, {}, {}
    has_value = np.full(len(rows), rows.matrix is not None)
    for place in np.flatnonzero(present & ~stored).tolist():
        position, kind = int(plan.positions[place]), plan.kinds[place]
        values, faults = reader.column(rows.cells(position), position, kind)
        if values.dtype == object:
            texts[place], has_value = values, has_value | ~is_none(values)
        else:
            numbers[place], has_value = values, has_value | ~np.isnan(values)
        if faults is not None:
            problems = merge_problems(problems, faults)
        if kind in ("category", "date"):
            hints[place] = kind
    blank = np.full(len(rows), None)
    blank[~has_value] = _all_missing(reader, plan)
    problems = merge_problems(problems, blank)
    shape = (len(rows), len(plan.positions))
    if rows.matrix is not None:
        matrix = _sparse(rows.matrix, np.where(stored, plan.positions, ABSENT), numbers, shape)
    else:
        dtype = np.result_type(np.uint8, *{values.dtype for values in numbers.values()})
        matrix = np.zeros(shape, dtype=dtype, order="F")
        for place, values in numbers.items():
            matrix[:, place] = values
        matrix = np.ascontiguousarray(matrix)
    return Table(matrix, texts, plan.names, hints), problems


def _all_missing(reader: CellReader, plan: Plan) -> str:
    only = len(plan.positions) == 1
    return f"{reader.source.names[plan.positions[0]] if only else 'every feature'} is missing"


def _sparse(
    stored: Any, positions: Array, dense: Mapping[int, Array], shape: tuple[int, int]
) -> Any:
    places = np.full(stored.shape[1], ABSENT)
    places[positions[positions != ABSENT]] = np.flatnonzero(positions != ABSENT)
    entries = stored.tocoo()
    kept = places[entries.col] != ABSENT
    parts = [(entries.data[kept], entries.row[kept], places[entries.col[kept]])]
    for place, values in dense.items():
        filled = np.flatnonzero(values)
        parts.append((values[filled], filled, np.full(len(filled), place)))
    data, row, column = map(np.concatenate, zip(*parts, strict=True))
    return sparse.csr_array((data, (row, column)), shape=shape)
