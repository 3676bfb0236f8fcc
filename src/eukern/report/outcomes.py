"""Predictions beside the truth, and where the rows came from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from eukern.data.conversion import as_text, is_missing
from eukern.data.hashing import row_keys
from eukern.data.table import Table, some
from eukern.encoding.fingerprints import fingerprints
from eukern.encoding.schema import Schema
from eukern.kernels.precomputed import Precomputed
from eukern.report.chart import NothingToPlot, counted
from eukern.report.summary import fitted
from eukern.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What a model predicted for some rows.

    Attributes
    ----------
    observed, predicted
        Positions in `names` for a classifier, and a column for each target for a regressor.
    names
        The classes, the model's own first, or the targets.
    spread
        The probabilities of the model's classes, or the standard deviations, if there are any.
    seen
        Whether the model that predicted each row was trained on the same inputs.
    origin
        A sentence on where the rows came from.
    """

    observed: Array
    predicted: Array
    names: tuple[str, ...]
    spread: Array | None
    seen: Array
    origin: str

    def __len__(self) -> int:
        return len(self.observed)

    @property
    def has_classes(self) -> bool:
        return self.observed.ndim == 1

    def unseen(self) -> "Outcomes":
        new = ~self.seen
        return replace(
            self,
            observed=self.observed[new],
            predicted=self.predicted[new],
            spread=None if self.spread is None else self.spread[new],
            seen=self.seen[new],
        )


def outcomes_of(model: Any, X: Any, y: Any) -> Outcomes:
    """The model's predictions of X or, without X and y, the held-out ones that it carries."""
    fitted(model)
    if (X is None) != (y is None):
        raise ValueError("Give both X and y, or neither.")
    if X is not None:
        return _predicted(model, X, y)
    stored = model.metadata_.get("held_out")
    if not stored:
        raise NothingToPlot(
            "The model carries no held-out predictions. Give X and y: rows that it was not "
            "trained on, and their true targets."
        )
    spread = stored.get("probabilities" if is_classifier(model) else "std")
    seen = np.zeros(len(stored["predicted"]), dtype=bool)
    origin = f"{stored['method']} Scored on {counted(len(seen), 'row')}."
    return _assembled(model, stored["observed"], stored["predicted"], spread, seen, origin)


def _predicted(model: Any, X: Any, y: Any) -> Outcomes:
    table = model._table(X)
    if not len(table):
        raise ValueError("X has no rows to score.")
    if is_classifier(model):
        predicted, spread = model.predict(table), model.predict_proba(table)
    else:
        predicted, spread = model.predict(table, return_std=True)
    seen = _seen(model, table)
    rows = counted(len(table), "row")
    if seen.all():
        origin = f"Scored on {rows} that the model was trained on, so these figures flatter it."
    elif seen.any():
        origin = (
            f"Scored on {rows}, of which {seen.sum():,} repeat the inputs of a training row, so "
            "these figures may flatter the model."
        )
    else:
        origin = f"Scored on {rows} that the model was not trained on."
    return _assembled(model, y, predicted, spread, seen, origin)


def _seen(model: Any, table: Table) -> Array:
    """Whether each row is a training row."""
    state = fitted(model)
    table = state.schema.encode(table)
    if isinstance(state.kernel, Precomputed):
        table = table.select(state.examples.origins.tolist())
    return np.isin(_keys(table, state.schema), _keys(state.examples.table, state.schema))


def _keys(table: Table, schema: Schema) -> Array:
    """Hashes that survive a file that drops digits, or that spells a molecule another way."""
    texts = dict(table.texts)
    for at, settings in schema.fingerprints:
        keys = row_keys(Table(fingerprints(texts[at], settings, table.label(at))))
        texts[at] = keys.astype(str).astype(object)
    with np.errstate(over="ignore"):
        numbers = table.numbers if table.numbers.dtype.itemsize < 4 else table.numbers.astype("f4")
    return row_keys(Table(numbers, texts))


def _assembled(model: Any, y: Any, guesses: Any, spread: Any, seen: Array, origin: str) -> Outcomes:
    truth = np.asarray(y, dtype=object)
    predicted = np.asarray(guesses).reshape(len(seen), -1)
    if truth.shape[:1] != seen.shape or truth.size != predicted.size:
        raise ValueError(
            f"y has shape {truth.shape}, but the predictions have {np.shape(guesses)}."
        )
    if missing := sum(map(is_missing, truth.flat)):
        raise ValueError(f"y has {counted(missing, 'missing value')}. Leave those rows out.")
    spread = None if spread is None else np.asarray(spread, dtype=float).reshape(len(seen), -1)
    if is_classifier(model):
        observed, predicted, names = _as_classes(model.classes_, truth.ravel(), predicted.ravel())
    else:
        observed, names = _as_numbers(truth).reshape(predicted.shape), _targets(model, y, predicted)
        spread = None if spread is None else np.broadcast_to(spread, predicted.shape)
    return Outcomes(observed, predicted, names, spread, seen, origin)


def _as_classes(
    classes: Array, truth: Array, guesses: Array
) -> tuple[Array, Array, tuple[str, ...]]:
    # Files and JSON do not keep the labels' types, so 1, 1.0 and "1" are one class.
    names = [str(label) for label in classes]
    places = {form(label): at for form in (as_text, str) for at, label in enumerate(classes)}
    labels = list(map(as_text, truth))
    if places.keys().isdisjoint(labels):
        raise ValueError(
            f"y holds {some(sorted(set(labels)))}, but the model's classes are {some(names)}."
        )
    for label in sorted(set(labels) - places.keys()):
        places[label] = len(names)
        names.append(label)
    observed = np.array([places[label] for label in labels])
    return observed, np.array([places[as_text(label)] for label in guesses]), tuple(names)


def _as_numbers(truth: Array) -> Array:
    try:
        numbers = truth.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The model predicts numbers, but y holds something else: {error}"
        ) from None
    if not np.isfinite(numbers).all():
        raise ValueError("y contains NaN or infinity. Leave those rows out.")
    return numbers


def _targets(model: Any, y: Any, predicted: Array) -> tuple[str, ...]:
    count = predicted.shape[1]
    for known in (
        model.metadata_.get("target"),
        getattr(y, "columns", None),
        getattr(y, "name", None),
    ):
        names = [known] if isinstance(known, str) or not np.iterable(known) else list(known)
        if len(names) == count and all(isinstance(name, str) and name for name in names):
            return tuple(map(str, names))
    return ("target",) if count == 1 else tuple(f"target {at}" for at in range(count))
