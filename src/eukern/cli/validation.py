"""Refits a model on each fold, and predicts the rows that it has not seen."""

import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from eukern.cli.folds import Fold, Folds
from eukern.cli.metrics import Predictions, scores
from eukern.cli.training import Dataset
from eukern.data.partitions import Partitions
from eukern.data.table import some
from eukern.runtime.arrays import Array
from eukern.runtime.progress import stage

_WANTS_NUMBERS = re.compile("needs numbers|cannot take missing values")


@dataclass(frozen=True)
class Validation:
    """Each fold's predictions, and those of the baseline: the training mean, or class shares."""

    data: Dataset
    folds: Folds
    classes: Array | None
    parts: list[Predictions]
    baselines: list[Predictions]

    @property
    def pooled(self) -> Predictions:
        return Predictions.joined(self.parts)

    @property
    def baseline_name(self) -> str:
        return "always the mean" if self.classes is None else "always the commonest class"

    def scores(self, held: Predictions) -> dict[str, float]:
        return scores(held, self.data.y, self.data.weights, self.classes)

    def baseline_scores(self) -> dict[str, float]:
        # A constant ranks nothing: any other value would come from differences between folds.
        found = self.scores(Predictions.joined(self.baselines))
        return found | ({"correlation": np.nan} if self.classes is None else {"roc_auc": 0.5})


def fit_on(model: Any, data: Dataset, rows: Array | None = None, *, remote: bool) -> Any:
    """Fit the model on these rows of the data set, or on all. If `remote`, on Dask's workers."""

    def chosen(values: Any) -> Any:
        return values if values is None or rows is None else values[rows]

    weights, groups = chosen(data.weights), chosen(data.labels.get("--group"))
    if groups is not None and len(set(groups)) < 2:
        groups = None
    table = Partitions.of(chosen(data.table)) if remote else chosen(data.table)
    try:
        return model.fit(table, chosen(data.y), sample_weight=weights, groups=groups)
    except ValueError as error:
        if "needs strings" in str(error) and "smiles" in data.kinds:
            name = (data.table.names or ())[data.kinds.index("smiles")]
            raise ValueError(
                f"This --kernel needs strings, but {name!r} is read as fingerprints. "
                f"--type {name + '=text'!r} keeps its text."
            ) from error
        if isinstance(model.kernel, str) or not _WANTS_NUMBERS.search(str(error)):
            raise
        raise ValueError(_why_not_numbers(data) or str(error)) from error


def _why_not_numbers(data: Dataset) -> str | None:
    """What keeps a stock kernel from these columns, and the ways out."""
    table, names = data.table, data.table.names or ()
    words = [names[at] for at in sorted(table.texts) if data.kinds[at] != "smiles"]
    sums = np.asarray(table.numbers.sum(axis=0)).ravel()
    gaps = [names[at] for at in np.flatnonzero(np.isnan(sums)) if at not in table.texts]
    faults = [
        f"{fault} in {some(found)}"
        for fault, found in (("words", words), ("missing values", gaps))
        if found
    ]
    if not faults:
        return None
    return (
        f"This --kernel needs a number in every cell, but there are {' and '.join(faults)}. "
        "Drop --kernel, since the default one takes any column, or leave those out with --ignore."
    )


def validate(model: Any, data: Dataset, folds: Folds, *, remote: bool) -> Validation:
    classes = np.unique(data.y) if data.task == "classification" else None
    # The kinds are those of the whole table, so that no fold takes a column of counts for bits.
    frozen = dict(enumerate(data.kinds)) if isinstance(model.kernel, str) else {}
    template = clone(model).set_params(column_types=frozen | data.column_types or None)
    parts, baselines = [], []
    with stage("Predicting held-out rows", len(folds.folds)) as advance:
        for fold in folds.folds:
            baselines.append(_baseline(data, fold, classes))
            if classes is not None and len(np.unique(data.y[fold.train])) < 2:
                warnings.warn(f"Fold {fold.name} has only one class to learn from.", stacklevel=2)
                parts.append(baselines[-1])
            else:
                parts.append(
                    _predict(
                        fit_on(clone(template), data, fold.train, remote=remote),
                        data,
                        fold,
                        classes,
                    )
                )
            advance()
    return Validation(data, folds, classes, parts, baselines)


def _predict(model: Any, data: Dataset, fold: Fold, classes: Array | None) -> Predictions:
    table = data.table[fold.test]
    if classes is None:
        return Predictions(fold.test, *model.predict(table, return_std=True))
    probabilities = np.zeros((len(table), len(classes)))
    probabilities[:, np.searchsorted(classes, model.classes_)] = model.predict_proba(table)
    return Predictions(fold.test, classes[probabilities.argmax(axis=1)], None, probabilities)


def _baseline(data: Dataset, fold: Fold, classes: Array | None) -> Predictions:
    y, count = data.y[fold.train], len(fold.test)
    weights = None if data.weights is None else data.weights[fold.train]
    if classes is None:
        return Predictions(fold.test, np.full(count, np.average(y, weights=weights)))
    totals = np.bincount(np.searchsorted(classes, y), weights, len(classes))
    shares = np.tile(totals / totals.sum(), (count, 1))
    return Predictions(fold.test, np.full(count, classes[totals.argmax()]), None, shares)
