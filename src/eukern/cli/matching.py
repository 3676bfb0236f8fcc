"""Finds a model's columns in a new file, and reads each as the kind that the model has for it."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from eukern.cli.options import FileOptions
from eukern.cli.terminal import counted
from eukern.cli.training import read_options
from eukern.data.column_types import KINDS
from eukern.data.table import Table, some
from eukern.estimators.model import FittedModel
from eukern.estimators.screening import row_problems
from eukern.readers.formats import open_source
from eukern.readers.rows import Rows, is_none, merge_problems
from eukern.readers.smiles import names_smiles
from eukern.readers.source import Source
from eukern.readers.tables import ABSENT, Plan, read_table
from eukern.readers.values import CellReader
from eukern.runtime.arrays import Array

_MOST_WANTED = 1_000


@dataclass(frozen=True)
class ModelInput:
    """A file that is being read for a model."""

    model: Any
    reader: CellReader
    plan: Plan
    # By the table's column: the model's categories, until another has been met and reported.
    watched: dict[int, set[str]]

    def read(self, rows: Rows) -> tuple[Table, Array]:
        """The table, and for each row None or why the model cannot take it."""
        table, problems = read_table(self.reader, rows, self.plan)
        for place in list(self.watched):
            if new := set(table.texts[place][is_none(problems)]) - self.watched[place] - {None}:
                name = self.reader.source.names[self.plan.positions[place]]
                message = (
                    f"{name!r} holds categories that the model never saw, such as {min(new)!r}."
                )
                warnings.warn(message, stacklevel=2)
                del self.watched[place]
        return table, merge_problems(problems, row_problems(self.model, table))


@contextmanager
def open_for(
    model: Any, path: Path, file: FileOptions, more: Sequence[str]
) -> Iterator[ModelInput]:
    """Open a file that has the model's columns, and perhaps those named in `more`."""
    options = read_options(file, model.metadata_)
    fitted: FittedModel = model._fitted
    names, texts = fitted.schema.names, fitted.examples.table.texts
    with open_source(path, options, [*(names or ())[:_MOST_WANTED], *more]) as source:
        kinds = _kinds(fitted)
        positions = _by_name(source, names, kinds) if names else _by_place(source, kinds, more)
        plan = Plan(names, np.array(positions, dtype=int), kinds)
        levels = {at: set(texts[at]) for at in texts if kinds[at] == "category"}
        reader = CellReader(source, options, {positions[at]: levels[at] for at in levels})
        yield ModelInput(model, reader, plan, levels)


def _kinds(fitted: FittedModel) -> list[str]:
    """How to read each column. Where the model has no kind, its training rows show the way."""
    table = fitted.examples.table
    kinds = [KINDS[kind] if kind >= 0 else "" for kind in fitted.schema.kinds.tolist()]
    for at, kind in enumerate(kinds):
        if kind in ("", "ordered"):
            is_text = at in table.texts
            is_category = kind == "ordered" or table.hints.get(at) == "category"
            plain = "date" if table.hints.get(at) == "date" else "number"
            kinds[at] = plain if not is_text else "category" if is_category else "text"
    return kinds


def _by_name(source: Source, names: Sequence[str], kinds: Sequence[str]) -> list[int]:
    positions, absent = [], []
    counts = Counter(kinds)
    for name, kind in zip(names, kinds, strict=True):
        if kind == "ignore":
            positions.append(ABSENT)
        elif source.matches(name):
            positions.append(source.find(name, "which the model needs"))
        elif counts[kind] == 1 and (stand_in := _stand_in(source, kind)) is not None:
            positions.append(stand_in)
        else:
            positions.append(ABSENT)
            absent += [] if source.open_ended and name.isdecimal() else [name]
    if absent:
        raise ValueError(
            f"{source.label} lacks {counted(len(absent), 'column')} that the model needs: "
            f"{some(absent)}. {source.hint(absent[0])}"
        )
    _warn_of_new_indices(source, positions)
    return positions


def _stand_in(source: Source, kind: str) -> int | None:
    """The file's one column of molecules or sequences, whatever its name."""
    found = {at for at, declared in source.kinds.items() if declared == kind}
    if kind == "smiles":
        found |= {at for at, name in enumerate(source.names) if names_smiles(name)}
    return found.pop() if len(found) == 1 and kind in ("smiles", "text") else None


def _by_place(source: Source, kinds: Sequence[str], others: Sequence[str]) -> list[int]:
    """The columns for a model that was fitted on an array."""
    if source.open_ended:
        first = 0 if source.matches("0") else 1
        return _by_name(source, [str(first + at) for at in range(len(kinds))], kinds)
    if len(source.names) == len(kinds):
        return list(range(len(kinds)))
    if len(kinds) == 1 and (stand_in := _stand_in(source, kinds[0])) is not None:
        return [stand_in]
    apart = {*source.aside, source.target, source.identifier, *source.matches("id")}
    apart |= {position for name in others for position in source.matches(name)}
    positions = [at for at in range(len(source.names)) if at not in apart]
    if len(positions) != len(kinds):
        raise ValueError(
            f"The model takes {counted(len(kinds), 'unnamed column')} in order, but {source.label} "
            f"has {len(positions):,} besides those named with --id or --keep."
        )
    return positions


def _warn_of_new_indices(source: Source, positions: Sequence[int]) -> None:
    if source.open_ended:
        new = sorted(set(range(len(source.names))) - {*positions, *source.aside})
        if new:
            shown = some([int(source.names[at]) for at in new])
            warnings.warn(f"The model never saw the indices {shown}, and skips them.", stacklevel=2)
