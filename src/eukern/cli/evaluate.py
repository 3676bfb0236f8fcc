"""`eukern evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eukern.cli.answers import Answers, class_answers, number_answers
from eukern.cli.folds import check_fold_options, make_folds
from eukern.cli.metrics import DEFAULT_LEVEL
from eukern.cli.models import make_model, using
from eukern.cli.options import Resources
from eukern.cli.summary import describe_data, describe_scores, print_data, print_scores
from eukern.cli.terminal import print_json, print_line
from eukern.cli.training import Study, load_dataset
from eukern.cli.validation import Validation, validate
from eukern.cli.writers import check_output, open_writer, table_format


def run(study: Study, output: Path | None, resources: Resources, *, as_json: bool) -> None:
    check_output(output, study.data)
    if output:
        table_format(output)
    check_fold_options(study.folds)
    with using(replace(resources, scheduler=None)):
        data = load_dataset(study)
    model = make_model(data.task, study.settings)
    folds = make_folds(data, study.folds, study.settings.seed)
    result = describe_data(data)
    if not as_json:
        print_data(data, result)
    with using(resources):
        validation = validate(model, data, folds, remote=bool(resources.scheduler))
    result |= describe_scores(validation)
    if output:
        answers = _answers(validation)
        with open_writer(output, answers.layout) as write:
            write(answers.columns)
    if as_json:
        print_json(result)
        return
    print_scores(result, each_fold=True)
    if output:
        print_line(f"Saved {output}")


def _answers(validation: Validation) -> Answers:
    """One row for each row of the file, blank where nothing was held out."""
    data = validation.data
    held: Any = validation.pooled
    names = np.full(len(data.y), None)
    for fold in validation.folds.folds:
        names[fold.test] = fold.name
    if validation.classes is None:
        predicted = number_answers(held.predicted, held.std, DEFAULT_LEVEL)
        observed = data.y[held.rows]
    else:
        predicted = class_answers(held.probabilities, validation.classes)
        observed = data.y[held.rows].astype(str)
    rows = np.flatnonzero(data.usable)[held.rows]
    problems = np.where(data.usable, "the row was not held out", data.problems)
    problems[rows] = None
    values = {"fold": names[held.rows], "observed": observed, **predicted}
    return Answers.of({data.named.get("--id", "row"): data.ids}, values, rows, problems)
