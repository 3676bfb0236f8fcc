"""`eukern predict`."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from eukern.cli.answers import Answers, Predictor, Question
from eukern.cli.matching import ModelInput, open_for
from eukern.cli.models import load_model, using
from eukern.cli.options import FileOptions, Resources
from eukern.cli.roles import default_identifier, select_columns
from eukern.cli.terminal import counted, print_json, print_line, tell
from eukern.cli.writers import check_output, open_writer, table_format
from eukern.data.partitions import compute, constant, later, persist
from eukern.data.table import Table
from eukern.readers.rows import is_none
from eukern.readers.source import Source
from eukern.runtime.arrays import Array, spans
from eukern.runtime.progress import stage

_Answer = Callable[[Table], dict[str, Array]]


@dataclass(frozen=True)
class Copied:
    """The input's columns that go to the output."""

    identifier: str | None
    keep: list[str]


@dataclass
class _Tally:
    rows: int = 0
    blank: int = 0
    out_of_domain: int = 0
    first_problem: str | None = None


def run(
    model_path: Path,
    data: Path,
    output: Path | None,
    copied: Copied,
    question: Question,
    file: FileOptions,
    resources: Resources,
    as_json: bool,
) -> None:
    check_output(output, model_path, data)
    if output:
        table_format(output)
    model = load_model(model_path).set_params(n_jobs=None, max_memory=None, verbose=False)
    predictor = Predictor(model, question)
    named = [*filter(None, [copied.identifier]), *copied.keep]
    # Bars and rows would overwrite each other on one terminal.
    progress = bool(output) or not sys.stdout.isatty()
    with using(resources, progress=progress), open_for(model, data, file, named) as given:
        answer = _on_workers(predictor) if resources.scheduler else predictor
        with _collecting_seldom():
            tally = _stream(given, answer, copied, output, as_json)
    if tally.blank:
        tell(
            "warning",
            f"{tally.blank:,} of {counted(tally.rows, 'row')} left blank. {tally.first_problem}",
        )
    if output and as_json:
        flagged = None if question.brief else tally.out_of_domain
        print_json(
            {
                "output": str(output),
                "rows": tally.rows,
                "blank": tally.blank,
                "out_of_domain": flagged,
            }
        )
    elif output:
        remark = f", {tally.out_of_domain:,} of them out of domain" if tally.out_of_domain else ""
        print_line(f"Saved {output}: {counted(tally.rows, 'row')}{remark}")


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A chunk's many lists would set off searches for cycles through every loaded library."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _on_workers(predictor: Predictor) -> _Answer:
    """The predictor is sent once, and each chunk is shared among the cluster's threads."""
    from distributed import get_client

    (sent,) = persist([constant(predictor)])
    threads = sum(get_client().nthreads().values())

    def answer(table: Table) -> dict[str, Array]:
        pieces = spans(len(table), -(-len(table) // threads)) or [slice(0)]
        parts = compute([later(Predictor.__call__, sent, constant(table[at])) for at in pieces])
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    return answer


def _copied_columns(source: Source, model: Any, copied: Copied) -> tuple[int | None, list[int]]:
    if copied.identifier is not None:
        identifier: int | None = source.find(copied.identifier, "--id")
    else:
        at_fit = source.matches(str(model.metadata_.get("id_column") or ""))
        identifier = at_fit[0] if at_fit else default_identifier(source)
    kept = select_columns(source, copied.keep, "--keep")
    return identifier, [position for position in kept if position != identifier]


def _stream(
    given: ModelInput, answer: _Answer, copied: Copied, output: Path | None, as_json: bool
) -> _Tally:
    source, tally, write = given.reader.source, _Tally(), None
    identifier, kept = _copied_columns(source, given.model, copied)
    with ExitStack() as stack, stage("Predicting") as advance:
        for rows in source.chunks():
            table, problems = given.read(rows)
            good = np.flatnonzero(is_none(problems))
            values = answer(table if len(good) == len(rows) else table[good])
            columns = {"row": np.arange(len(rows)) + tally.rows + 1} if identifier is None else {}
            for position in kept if identifier is None else [identifier, *kept]:
                name = source.names[position]
                while name in columns:
                    name = f"input_{name}"
                columns[name] = rows.cells(position).written()
            answers = Answers.of(columns, values, good, problems)
            write = write or stack.enter_context(
                open_writer(output, answers.layout, as_json=as_json)
            )
            write(answers.columns)
            if len(good) < len(rows) and not tally.blank:
                at = int(np.argmin(is_none(problems)))
                tally.first_problem = f"The first is {source.unit} {rows.lines[at]}: {problems[at]}"
            tally.rows += len(rows)
            tally.blank += len(rows) - len(good)
            tally.out_of_domain += int(np.sum(values.get("out_of_domain", 0)))
            advance()
    if not tally.rows:
        raise ValueError(f"{source.label} has no rows of data.")
    return tally
