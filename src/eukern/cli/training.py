"""A file and the user's options become rows to learn from."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from eukern.cli.options import ColumnOptions, FileOptions, FoldOptions, ModelOptions
from eukern.cli.roles import Roles, assign_roles, named_columns
from eukern.cli.stock import fingerprint_settings
from eukern.cli.suspects import (
    check_dosages,
    row_of_totals,
    warn_of_missing_codes,
    warn_of_molecules,
    warn_of_split,
)
from eukern.cli.targets import infer_task, read_numbers, read_target, typed_labels
from eukern.data.column_types import KINDS, infer_kinds
from eukern.data.table import Table, some
from eukern.encoding.schema import declared_schema
from eukern.readers.formats import open_source
from eukern.readers.inference import warn_of_spellings
from eukern.readers.rows import Cells, Rows, is_none, merge_problems
from eukern.readers.source import ReadOptions
from eukern.readers.summaries import TOTALS_PROBLEM
from eukern.readers.tables import Plan, infer_plan, read_table
from eukern.readers.values import CellReader
from eukern.runtime.arrays import Array


@dataclass(frozen=True)
class Study:
    """All that the user has said to `fit` or `evaluate`."""

    data: Path
    columns: ColumnOptions
    folds: FoldOptions
    settings: ModelOptions
    file: FileOptions


@dataclass(frozen=True)
class Dataset:
    """The usable rows of a file.

    Attributes
    ----------
    named
        By flag, the name of each column that has a role.
    labels
        By flag, each row's group, fold or split.
    ids, lines, problems
        For every row of the file, usable or not: its id, its place, and None or its fault.
    """

    label: str
    unit: str
    task: str
    task_reason: str
    named: dict[str, str]
    table: Table
    column_types: dict[int, Any]
    y: Array
    weights: Array | None
    labels: dict[str, Array]
    ids: Array
    lines: Array
    problems: Array
    unused: list[str]

    @cached_property
    def kinds(self) -> list[str]:
        """Each column's kind, as the estimators will find it."""
        declared = declared_schema(self.table, self.column_types).kinds
        return [KINDS[kind] for kind in infer_kinds(self.table, declared)]

    @property
    def usable(self) -> Array:
        return is_none(self.problems)


def read_options(file: FileOptions, remembered: dict[str, Any] | None = None) -> ReadOptions:
    """The user's options, with the words for missing values that were given at fit."""
    given = asdict(file)
    for name in ("missing", "not_missing"):
        given[name] = [*(given[name] or []), *map(str, (remembered or {}).get(name, []))]
    return ReadOptions(**given)


def load_dataset(study: Study) -> Dataset:
    options = read_options(study.file)
    wanted = [*named_columns(study.columns, study.folds).values(), *(study.columns.smiles or [])]
    with open_source(study.data, options, wanted) as source:
        roles = assign_roles(source, study.columns, study.folds)
        return _dataset(CellReader(source, options), source.read_all(), roles, study)


def _dataset(reader: CellReader, rows: Rows, roles: Roles, study: Study) -> Dataset:
    source, special = reader.source, roles.special
    problems, target = rows.problems, special["--target"]
    _require_rows(reader, rows, problems)
    task, reason = study.columns.task, "as asked"
    if task is None:
        task, reason = infer_task(reader, rows.cells(target)[is_none(problems)], target)  # type: ignore[assignment]
    y, faults = read_target(reader, rows.cells(target), target, str(task))
    problems = merge_problems(problems, faults)
    if task == "regression" and (total := row_of_totals(np.where(is_none(problems), y, np.nan))):
        problems[total] = TOTALS_PROBLEM
    weights = None
    if (position := special.get("--weight")) is not None:
        weights, faults = read_numbers(reader, rows.cells(position), position)
        faults[weights <= 0] = f"{source.names[position]} is not above zero"
        problems = merge_problems(problems, faults)
    labels = {}
    for flag in ("--group", "--fold-column", "--split-column"):
        if (position := special.get(flag)) is not None:
            labels[flag], faults = read_target(reader, rows.cells(position), position, "labels")
            problems = merge_problems(problems, faults)
    _require_rows(reader, rows, problems)

    # Types are judged without the rows that are already lost, such as a row of units.
    kept = is_none(problems)
    table, column_types, problems[kept], used = _features(
        reader, rows if kept.all() else rows[kept], roles, study
    )
    _require_rows(reader, rows, problems)
    usable = is_none(problems)
    if task == "classification":
        warn_of_spellings(reader, rows.cells(target)[usable], target)
        _require_classes(source.names[target], y[usable])
    else:
        warn_of_missing_codes([(source.names[target], y[usable])])
    identifier, accounted = special.get("--id"), {*used, *special.values()}
    return Dataset(
        source.label,
        source.unit,
        str(task),
        reason,
        {flag: source.names[position] for flag, position in special.items()},
        table if usable.all() else table[usable[kept]],
        column_types,
        y[usable] if task == "regression" else typed_labels(y[usable]),
        None if weights is None else weights[usable],
        {flag: values[usable] for flag, values in labels.items()},
        np.arange(1, len(rows) + 1) if identifier is None else rows.cells(identifier).written(),
        rows.lines,
        problems,
        [name for position, name in enumerate(source.names) if position not in accounted],
    )


def _features(
    reader: CellReader, rows: Rows, roles: Roles, study: Study
) -> tuple[Table, dict[int, Any], Array, list[int]]:
    """The table, its column types, each row's problem, and the file's columns that it holds."""
    # An ordered column is read as numbers, unless its levels are listed.
    ordered = {at: "category" if at in roles.levels else "number" for at in roles.kinds}
    read_as = {at: ordered[at] if kind == "ordered" else kind for at, kind in roles.kinds.items()}
    plan = infer_plan(reader, rows, roles.features, read_as)
    if not plan.names:
        raise ValueError(f"{reader.source.label} has no column left to learn from.")
    table, problems = read_table(reader, rows, plan)
    column_types = _column_types(reader, plan, roles, study.settings)
    for place, kind in column_types.items():
        name = plan.names[place]
        if kind == "ordered" and np.isnan(table.column(place)).all():
            raise ValueError(
                f"Give the levels in order, as in --type '{name}=ordered:low,mid,high'."
            )
        if isinstance(kind, list) and (odd := sorted(set(table.texts[place]) - {None, *kind})):
            raise ValueError(f"{name!r} holds {some(odd)}, which --type does not list as a level.")
    for place, cells in table.texts.items():
        if plan.positions[place] not in roles.kinds and plan.kinds[place] != "smiles":
            warn_of_molecules(plan.names[place], cells)
            warn_of_split(plan.names[place], cells)

    def columns(kind: str) -> Iterator[tuple[str, Array]]:
        for place, name in enumerate(plan.names or ()):
            if plan.kinds[place] == kind and rows.matrix is None:
                yield name, table.column(place)

    warn_of_missing_codes(columns("number"))
    check_dosages(columns("dosage"), len(table))
    problems = merge_problems(problems, declared_schema(table, column_types).problems(table))
    return table, column_types, problems, plan.positions.tolist()


def _column_types(
    reader: CellReader, plan: Plan, roles: Roles, settings: ModelOptions
) -> dict[int, Any]:
    """What the estimator must be told. It judges plain numbers itself."""
    types: dict[int, Any] = {}
    for place, (position, kind) in enumerate(zip(plan.positions.tolist(), plan.kinds, strict=True)):
        if position in roles.levels:
            types[place] = reader.categories(Cells.of(roles.levels[position]), position)
        elif kind == "smiles":
            types[place] = fingerprint_settings(settings.fingerprint)
        elif position in roles.kinds or kind == "text":
            types[place] = roles.kinds.get(position, kind)
    if settings.fingerprint and "smiles" not in plan.kinds:
        raise ValueError("--fingerprint needs a column of molecules. Name it with --smiles.")
    return types


def _require_rows(reader: CellReader, rows: Rows, problems: Array) -> None:
    if not is_none(problems).any():
        source = reader.source
        raise ValueError(
            f"No row of {source.label} can be used. On {source.unit} {rows.lines[0]}: "
            f"{problems[0].rstrip('.')}."
        )


def _require_classes(name: str, labels: Sequence[str] | Array) -> None:
    if len(set(labels)) < 2:
        raise ValueError(f"The target {name!r} is {labels[0]!r} in every usable row.")
