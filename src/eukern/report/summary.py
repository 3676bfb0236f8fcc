"""A fitted model, in words."""

from typing import Any

from sklearn.base import is_classifier

from eukern.data.column_types import KINDS
from eukern.estimators.base import KernelEstimator
from eukern.estimators.model import FittedModel
from eukern.report.chart import counted, number, shortened

CRITERIA = {
    "loo": "leave-one-out error",
    "evidence": "Bayesian evidence",
    "alignment": "centred alignment",
    "margin": "the margin programme",
}
_MOST_NAMES = 8


def fitted(model: Any) -> FittedModel:
    """What the fit left behind, or an error that says what is wrong with `model`."""
    if not isinstance(model, KernelEstimator):
        raise TypeError(
            f"Expected a fitted KernelRegressor or KernelClassifier, not {type(model).__name__}. "
            "Of a Pipeline, give the last step; of a search, its best_estimator_."
        )
    return model._fitted


def kinds_read(model: Any) -> set[str]:
    """The known kinds of the columns that the model reads."""
    return set(model.column_types_.values()) - {"ignore"}


def reads_strings(model: Any) -> bool:
    """Whether all that the model reads is text."""
    table, kinds = fitted(model).examples.table, kinds_read(model)
    return kinds == {"text"} if kinds else len(table.texts) == table.width


def title(model: Any, y: Any) -> str:
    name = model.metadata_.get("target") or getattr(y, "name", None)
    if isinstance(name, str) and name not in ("", "target"):
        return f"Predicting {shortened(name, 80)}"
    return "Classification report" if is_classifier(model) else "Regression report"


def sentence(model: Any) -> str:
    state = fitted(model)
    if state.classes is not None:
        task = f"A classifier of {len(state.classes):,} classes"
    else:
        targets = state.coef.shape[1]
        task = f"A regression model of {targets:,} targets" if targets > 1 else "A regression model"
    kernel = "a learned" if len(state.record.labels) > 1 else "a fixed"
    columns = state.schema.width - len(state.schema.columns("ignore"))
    return (
        f"{task} with {kernel} kernel, trained on {counted(len(state.examples), 'distinct row')} "
        f"of {counted(columns, 'column')}."
    )


def facts(model: Any) -> list[tuple[str, str]]:
    """Names and values, for the table at the foot of the page."""
    state = fitted(model)
    record, rows = state.record, len(state.examples)
    found = [] if state.classes is None else [("Classes", _listed(state.classes))]
    for kind in KINDS:
        if len(columns := state.schema.columns(kind)):
            names = state.schema.names
            which = (
                _listed([names[at] for at in columns]) if names else counted(len(columns), "column")
            )
            heading = {"ignore": "Ignored", "smiles": "SMILES"}.get(kind, kind.capitalize())
            found.append((f"{heading} columns", which))
    if len(record.labels) == 1:
        kernel = shortened(repr(state.kernel), 300)
    elif record.criterion is None:
        kernel = "An equal mixture, as there was nothing to learn from"
    else:
        kernel = f"{len(record.labels):,} weights, learned by {CRITERIA[record.criterion]}"
    loss = record.loss.replace("_", "-").capitalize()
    steps = counted(record.iterations, "iteration")
    solver = "nystrom (an approximation)" if record.solver == "nystrom" else record.solver
    return [
        *found,
        ("Kernel", kernel),
        ("Loss", f"{loss}, with C = {number(record.C)}"),
        ("Solver", f"{solver}: {steps}, to a relative duality gap of {record.gap:.1g}"),
        ("Support", f"Predictions depend on {len(state.support):,} of the {counted(rows, 'row')}"),
    ]


def _listed(names: Any) -> str:
    shown = ", ".join(shortened(name, 40) for name in names[:_MOST_NAMES])
    return shown + (f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else "")
