"""`eukern report`."""

from pathlib import Path
from typing import Any

import numpy as np

from eukern.cli.answers import class_names
from eukern.cli.matching import open_for
from eukern.cli.models import is_data_name, load_model, using
from eukern.cli.options import FileOptions, Resources
from eukern.cli.targets import read_target
from eukern.cli.terminal import counted, print_json, print_line, tell
from eukern.cli.writers import check_output
from eukern.data.table import Table
from eukern.readers.rows import is_none, merge_problems
from eukern.runtime.arrays import Array


def run(
    model_path: Path,
    output: Path,
    data: Path | None,
    target: str | None,
    title: str | None,
    file: FileOptions,
    *,
    as_json: bool,
) -> None:
    check_output(output, model_path, data)
    if is_data_name(output) or output.suffix.lower() in (".eukern", ".pdf"):
        raise ValueError(f"The report is a web page. Name it {output.stem}.html.")
    if target and not data:
        raise ValueError("--target goes with --data.")
    from eukern.report import write_report

    model = load_model(model_path)
    with using(Resources()):
        table, y = _labelled_rows(model, data, target, file) if data else (None, None)
        write_report(model, output, table, y, title=title)
    if as_json:
        print_json({"output": str(output), "rows": None if y is None else len(y)})
    else:
        print_line(f"Saved {output}")


def _labelled_rows(
    model: Any, data: Path, target: str | None, file: FileOptions
) -> tuple[Table, Array]:
    target = target or model.metadata_.get("target")
    with open_for(model, data, file, [target] if target else []) as given:
        source = given.reader.source
        position = source.find(target, "--target") if target else source.target
        if position is None:
            raise ValueError("Name the column of true values with --target.")
        rows = source.read_all()
        table, problems = given.read(rows)
        classes = getattr(model, "classes_", None)
        task = "regression" if classes is None else "classification"
        y, faults = read_target(given.reader, rows.cells(position), position, task)
    problems = merge_problems(problems, faults)
    if classes is not None:
        places = {name: place for place, name in enumerate(class_names(classes))}
        unknown = [None if label in places else f"the model has no class {label!r}" for label in y]
        problems = merge_problems(problems, np.array(unknown, dtype=object))
        y = classes[[places.get(label, 0) for label in y]]
    good = is_none(problems)
    if not good.all():
        at = int(np.argmin(good))
        first = f"The first is {source.unit} {rows.lines[at]}: {problems[at]}"
        if not good.any():
            raise ValueError(f"No row of {source.label} can be used. {first}")
        tell("warning", f"Left out: {counted(int((~good).sum()), 'row')}. {first}")
    return table[good], y[good]
