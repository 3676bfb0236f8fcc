"""How close held-out predictions are to the truth."""

from dataclasses import dataclass, fields
from statistics import NormalDist
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from eukern.runtime.arrays import Array

DEFAULT_LEVEL = 0.9
TITLES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R^2",
    "correlation": "correlation",
    "coverage_90": "in 90% interval",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC-AUC",
    "log_loss": "log loss",
}
_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Predictions:
    """Predictions for some rows of a data set. Probabilities have a column for every class."""

    rows: Array
    predicted: Array
    std: Array | None = None
    probabilities: Array | None = None

    @classmethod
    def joined(cls, parts: list["Predictions"]) -> "Predictions":
        """All the parts, in the order of the rows."""
        order = np.argsort(np.concatenate([part.rows for part in parts]))
        columns: Any = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        joined: Any = (
            None if any(a is None for a in c) else np.concatenate(c)[order] for c in columns
        )
        return cls(*joined)


def half_width(std: Array, level: float) -> Array:
    return NormalDist().inv_cdf((1 + level) / 2) * std


def scores(
    held: Predictions, y: Array, weights: Array | None, classes: Array | None
) -> dict[str, float]:
    """Weighted scores of the predictions against y[held.rows]. NaN is a score with no meaning."""
    observed = y[held.rows]
    shares = np.ones(len(observed)) if weights is None else weights[held.rows]
    shares = shares / shares.sum()
    if classes is None:
        return _regression(held, observed, shares)
    return _classification(held, observed, shares, classes)


def _regression(held: Predictions, observed: Array, shares: Array) -> dict[str, float]:
    errors = held.predicted - observed
    truth, guess = observed - shares @ observed, held.predicted - shares @ held.predicted
    varies = np.ptp(observed) > 0
    spread = np.sqrt((shares @ truth**2) * (shares @ guess**2))
    inside = None if held.std is None else abs(errors) <= half_width(held.std, DEFAULT_LEVEL)
    return {
        "rmse": float(np.sqrt(shares @ errors**2)),
        "mae": float(shares @ abs(errors)),
        "r2": float(1 - (shares @ errors**2) / (shares @ truth**2)) if varies else np.nan,
        "correlation": (
            float(shares @ (truth * guess) / spread)
            if varies and np.ptp(held.predicted)
            else np.nan
        ),
        "coverage_90": np.nan if inside is None else float(shares @ inside),
    }


def _classification(
    held: Predictions, observed: Array, shares: Array, classes: Array
) -> dict[str, float]:
    probabilities: Any = held.probabilities
    right, truth = held.predicted == observed, observed[:, None] == classes
    present = np.flatnonzero(truth.any(axis=0))
    recalls = [shares @ (right & truth[:, at]) / (shares @ truth[:, at]) for at in present]
    areas = [
        roc_auc_score(truth[:, at], probabilities[:, at], sample_weight=shares)
        for at in (present if len(present) > 1 else ())
    ]
    return {
        "accuracy": float(shares @ right),
        "balanced_accuracy": float(np.mean(recalls)),
        "roc_auc": float(np.mean(areas)) if areas else np.nan,
        "log_loss": float(-shares @ np.log(np.maximum(probabilities[truth], _LEAST_PROBABILITY))),
    }
