"""`eukern fit`."""

import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from eukern.cli.folds import Folds, TooFewRowsError, bounded, check_fold_options, make_folds
from eukern.cli.models import is_data_name, make_model, using
from eukern.cli.options import Resources
from eukern.cli.summary import describe_data, describe_scores, print_data, print_scores
from eukern.cli.terminal import jsonable, print_json, print_line, shown
from eukern.cli.training import Dataset, Study, load_dataset
from eukern.cli.validation import Validation, fit_on, validate
from eukern.cli.writers import check_output

MOST_ROWS_KEPT = 10_000  # of the held-out predictions, for the report


def run(study: Study, output: Path, resources: Resources, *, estimate: bool, as_json: bool) -> None:
    check_output(output, study.data)
    if is_data_name(output):
        raise ValueError(f"{output} is a name for data. Name the model {output.stem}.eukern.")
    check_fold_options(study.folds)
    with using(replace(resources, scheduler=None)):
        data = load_dataset(study)
    model = make_model(data.task, study.settings).set_params(column_types=data.column_types or None)
    folds = _folds(data, study) if estimate else None
    result = describe_data(data)
    if not as_json:
        print_data(data, result)
    remote = bool(resources.scheduler)
    with using(resources):
        start = time.perf_counter()
        fit_on(model, data, remote=remote)
        seconds = time.perf_counter() - start
        validation = _estimate(model, data, folds, remote) if folds else None
    model.metadata_.update(_metadata(data, study, validation))
    model.save(output)
    result |= {
        "model": {
            "path": str(output),
            "kernel": repr(model.kernel_),
            "criterion": model.criterion_,
            "loss": model.loss_,
            "C": model.C_,
            "solver": model.solver_,
            "seconds": seconds,
        },
        "estimate": validation and describe_scores(validation),
    }
    if as_json:
        print_json(result)
        return
    print_line(f"Model: {model.loss_} loss, C = {shown(float(model.C_))}, {model.solver_} solver")
    if validation:
        print_scores(result["estimate"], each_fold=False)
    print_line(f"Saved {output}")


def _folds(data: Dataset, study: Study) -> Folds | None:
    seed = study.settings.seed
    try:
        return bounded(make_folds(data, study.folds, seed), study.folds, seed)
    except TooFewRowsError as error:
        if study.folds.folds:
            raise
        warnings.warn(f"The error is not estimated: {error}", stacklevel=2)
        return None


def _estimate(model: Any, data: Dataset, folds: Folds, remote: bool) -> Validation | None:
    """The held-out predictions. A fold that fails must not cost the user the finished fit."""
    try:
        return validate(model, data, folds, remote=remote)
    except (ValueError, MemoryError) as error:
        warnings.warn(f"The error is not estimated: {error}", stacklevel=2)
        return None


def _metadata(data: Dataset, study: Study, validation: Validation | None) -> dict[str, Any]:
    metadata: dict[str, Any] = {
        "target": data.named["--target"],
        "id_column": data.named.get("--id"),
        "ids": data.ids[data.usable],
        "missing": study.file.missing or [],
        "not_missing": study.file.not_missing or [],
    }
    if validation:
        held = validation.pooled
        kept = slice(None, None, -(-len(held.rows) // MOST_ROWS_KEPT))
        columns: dict[str, Any] = {"observed": data.y[held.rows], "predicted": held.predicted}
        columns |= {"std": held.std, "probabilities": held.probabilities}
        metadata["held_out"] = {
            "method": f"Held out by {validation.folds.method}.",
            **{name: values[kept] for name, values in columns.items() if values is not None},
        }
    return jsonable(metadata)
