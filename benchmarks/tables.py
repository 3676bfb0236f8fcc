"""Whole tables beside a grid-searched RBF SVM, LightGBM and a random forest.

Parts: the groups categorical, numeric, mixed, fitness and genotypes.
"""

import warnings
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from benchmarks.common import names_in, print_header, print_row, read, timed
from benchmarks.peers import grid_searched_svm, precomputed_search, split, standardiser
from eukern import KernelClassifier, KernelRegressor

GROUPS = ("categorical", "numeric", "mixed", "fitness", "genotypes")
REGRESSIONS = ("fitness/", "genotypes/", "airfoil", "concrete", "wine-quality", "abalone")
MODELS = ["eukern", "Grid SVM", "LightGBM", "Forest"]
TIMES = [f"{model}, s" for model in MODELS]
LOSSES = ["eukern log loss", "SVC log loss"]
TRAINING_ROWS = 3000
# With so many columns, scikit-learn's own kernel and full forests would take hours.
WIDE = 1000


def run(data: Path, *parts: str) -> None:
    warnings.simplefilter("ignore")
    names = [name for group in parts or GROUPS for name in names_in(data, group)]
    compare(
        (name, *read(data, name), not any(word in name for word in REGRESSIONS)) for name in names
    )


def compare(sets: Iterable[tuple[str, pd.DataFrame, np.ndarray, bool]]) -> None:
    """Print the contest on each ("group/name", X, y, whether y holds classes), and a summary."""
    X, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    contest(X, labels.to_numpy(), True, 0)  # loads code and starts workers
    print_header("Set", *MODELS, *TIMES, *LOSSES)
    rows = {}
    for name, frame, y, classify in sets:
        seeds = range(3 if len(y) > 1400 else 5)
        results = pd.DataFrame([contest(frame, y, classify, seed) for seed in seeds])
        rows[name] = pd.concat(
            [results[MODELS].mean(), results.loc[0, TIMES], results[LOSSES].mean()]
        )
        print_row([name, *rows[name]])
    summarise(pd.DataFrame(rows).T)


def summarise(table: pd.DataFrame) -> None:
    print_header("Group", *MODELS)
    for group, scores in table[MODELS].groupby(lambda name: name.split("/")[0], sort=False):
        print_row([group, *(f"{value:.4f}" for value in scores.mean())])
    print_row(["Mean rank", *table[MODELS].rank(axis=1, ascending=False).mean()])
    print_row(["Total seconds", *table[TIMES].sum()])
    print_row(["Mean log loss", *table[LOSSES].mean(), "", ""])


def contest(frame: pd.DataFrame, y: np.ndarray, classify: bool, seed: int) -> dict[str, float]:
    """Accuracy or R^2, seconds and log loss on one split."""
    train, test = split(len(y), seed, TRAINING_ROWS)
    y = np.unique(y, return_inverse=True)[1] if classify else (y - y[train].mean()) / y[train].std()
    standard = standardiser().fit(frame.iloc[train]).transform
    A, B = standard(frame.iloc[train]), standard(frame.iloc[test])
    typed = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    typed = typed.set_axis([f"c{at}" for at in range(frame.shape[1])], axis=1)
    forest: Any = (RandomForestClassifier if classify else RandomForestRegressor)(random_state=0)
    forest.set_params(n_jobs=-1, **({"max_features": "sqrt"} if frame.shape[1] > WIDE else {}))
    entries = {
        "eukern": ((KernelClassifier if classify else KernelRegressor)(), frame),
        "LightGBM": ((LGBMClassifier if classify else LGBMRegressor)(verbose=-1), typed),
    }
    inputs = {name: (model, X.iloc[train], X.iloc[test]) for name, (model, X) in entries.items()}
    found = dict.fromkeys(LOSSES, np.nan)
    for name, (model, known, new) in {**inputs, "Forest": (forest, A, B)}.items():
        found[f"{name}, s"] = timed(partial(model.fit, known, y[train]))[1]
        found[name] = model.score(new, y[test])

    if seed == 0 and frame.shape[1] <= WIDE:
        search, found["Grid SVM, s"] = timed(
            lambda: grid_searched_svm(A, classify).fit(A, y[train])
        )
        best = search.best_params_
    else:
        best, found["Grid SVM, s"] = timed(lambda: precomputed_search(A, y[train], classify))
    A, B = (rbf_kernel(rows, A, gamma=best["gamma"]) for rows in (A, B))
    calibrated = partial(SVC, probability=True, random_state=0)
    svm = (calibrated if classify else SVR)(kernel="precomputed", C=best["C"]).fit(A, y[train])
    found["Grid SVM"] = svm.score(B, y[test])
    if classify:
        ours, _, new = inputs["eukern"]
        found |= zip(LOSSES, (log_loss(ours, new, y[test]), log_loss(svm, B, y[test])), strict=True)
    return found


def log_loss(model: Any, X: Any, y: np.ndarray) -> float:
    """A class that training never saw counts as having the probability 1e-6."""
    given = np.sum(model.predict_proba(X) * (model.classes_ == y[:, None]), axis=1)
    return float(-np.log(np.maximum(given, 1e-6)).mean())
