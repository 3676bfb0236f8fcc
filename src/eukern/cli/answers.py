"""The columns that are written for each row: prediction, uncertainty and nearest training row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from eukern.cli.metrics import DEFAULT_LEVEL, half_width
from eukern.data.conversion import as_text
from eukern.data.table import Table, objects, some
from eukern.readers.notation import number_readings
from eukern.runtime.arrays import Array

_TYPES = {"f": float, "b": bool, "i": int, "u": int}


@dataclass(frozen=True)
class Question:
    """What the user wants to know of each row."""

    level: float | None = None
    positive: str | None = None
    threshold: float | None = None
    brief: bool = False


@dataclass(frozen=True)
class Answers:
    """Columns for a writer."""

    layout: dict[str, type]
    columns: list[list[Any]]

    @classmethod
    def of(
        cls, copied: Mapping[str, Array], values: Mapping[str, Array], rows: Array, problems: Array
    ) -> "Answers":
        """The `copied` columns, the `values` of `rows` with the rest blank, and the problems."""
        layout, columns = {}, []
        for name, column in copied.items():
            while name in values or name == "problem" or name in layout:
                name = f"input_{name}"
            layout[name] = _TYPES.get(column.dtype.kind, str)
            columns.append(column.tolist())
        for name, column in values.items():
            spread = np.full(len(problems), None)
            spread[rows] = column
            if column.dtype.kind == "f":
                spread[rows[~np.isfinite(column)]] = None
            layout[name] = _TYPES.get(column.dtype.kind, str)
            columns.append(spread.tolist())
        return cls({**layout, "problem": str}, [*columns, problems.tolist()])


def number_answers(mean: Array, std: Array | None, level: float) -> dict[str, Array]:
    """The prediction and its interval. Several targets are numbered."""
    columns = {"prediction": mean}
    if std is not None:
        percent, width = f"{100 * level:g}", half_width(std, level)
        columns |= {"std": std, f"lower_{percent}": mean - width, f"upper_{percent}": mean + width}
    if mean.ndim == 1:
        return columns
    targets = range(mean.shape[1])
    return {f"{name}_{at + 1}": values[:, at] for at in targets for name, values in columns.items()}


def class_answers(
    probabilities: Array,
    classes: Array,
    positive: int | None = None,
    threshold: float | None = None,
) -> dict[str, Array]:
    """The class and the probabilities. Below the threshold, the likeliest other class wins."""
    ranks = probabilities.copy()
    if threshold is not None:
        ranks[:, positive] = np.where(probabilities[:, positive] >= threshold, 2, -1)
    names = objects(class_names(classes))
    wanted = range(len(names)) if positive is None else [positive]
    shares = {f"probability_{names[at]}": probabilities[:, at] for at in wanted}
    return {"prediction": names[ranks.argmax(axis=1)], **shares}


def class_names(classes: Array) -> list[str]:
    """The classes as a file's reader names them."""
    return [str(c).lower() if isinstance(c, bool) else as_text(c) for c in classes.tolist()]


class Predictor:
    """Puts one question to a model, a table at a time."""

    def __init__(self, model: Any, question: Question) -> None:
        self._model, self._question = model, question
        self._classes = getattr(model, "classes_", None)
        self._positive = self._checked_positive()
        ids = model.metadata_.get("ids")
        self._ids = objects(list(map(str, ids))) if isinstance(ids, list) else None

    def _checked_positive(self) -> int | None:
        question = self._question
        if question.level is not None and not 0 < question.level < 1:
            raise ValueError(f"--interval is a share such as 0.95, not {question.level:g}.")
        if question.threshold is not None and not 0 <= question.threshold <= 1:
            raise ValueError(
                f"--threshold is a probability such as 0.3, not {question.threshold:g}."
            )
        if self._classes is None:
            if question.positive is not None or question.threshold is not None:
                raise ValueError(
                    "--positive and --threshold need classes; this model gives numbers."
                )
            return None
        if question.level is not None:
            raise ValueError("--interval needs numbers; this model gives classes.")
        names = class_names(self._classes)
        if question.positive is None:
            if question.threshold is None:
                return None
            if names in (["0", "1"], ["-1", "1"], ["false", "true"]):
                return 1
            raise ValueError(f"--threshold needs --positive, one of the classes {some(names)}.")
        asked = question.positive.strip()
        number = number_readings(asked)[0]
        spellings = [asked, *(name for name in names if name.casefold() == asked.casefold())]
        for spelling in spellings if number is None else [*spellings, as_text(number)]:
            if spelling in names:
                return names.index(spelling)
        raise ValueError(f"--positive {asked!r} is not one of the classes {some(names)}.")

    def __call__(self, table: Table) -> dict[str, Array]:
        model, question = self._model, self._question
        if self._classes is not None:
            shares = model.predict_proba(table)
            values = class_answers(shares, self._classes, self._positive, question.threshold)
        elif question.brief:
            values = number_answers(model.predict(table), None, DEFAULT_LEVEL)
        else:
            mean, std = model.predict(table, return_std=True)
            values = number_answers(mean, std, question.level or DEFAULT_LEVEL)
        if question.brief:
            return values
        positions, similarities, flags = model._nearest_and_outside(table)
        nearest = positions[:, 0] + 1 if self._ids is None else self._ids[positions[:, 0]]
        return values | {
            "nearest": nearest,
            "similarity": similarities[:, 0],
            "out_of_domain": flags,
        }
