"""Small generated data sets for the estimators' tests."""

import numpy as np
import pandas as pd


def fingerprints(rows, seed=0, width=96):
    """Sparse bits, and a target with additive effects and one interaction."""
    rng = np.random.default_rng(seed)
    X = (rng.random((rows, width)) < np.where(np.arange(width) < 6, 0.5, 0.08)).astype(np.uint8)
    signal = X[:, :6] @ np.array([2.0, -1.5, 1, 1, -1, 0.5]) + 2.0 * X[:, 0] * X[:, 1]
    return X, signal + 0.3 * rng.normal(size=rows)


def classes_of(y, count=2):
    return np.searchsorted(np.quantile(y, np.arange(1, count) / count), y)


def mixed_table(rows, seed=0):
    """Numbers and categories, of which `idle` and `batch` have no effect."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "dose": rng.uniform(0, 6, rows),
            "idle": rng.normal(size=rows),
            "solvent": rng.choice(["water", "ethanol", "None"], rows),
            "batch": rng.choice(list("abcd"), rows),
        }
    )
    y = np.sin(frame.dose) + 1.5 * (frame.solvent == "water") + 0.1 * rng.normal(size=rows)
    return frame, y.to_numpy()


def rmse(predicted, observed):
    return float(np.sqrt(np.mean((predicted - observed) ** 2)))
