"""Small categorical sets as one-hot bits, and wheat's markers on their official folds.

Parts: one-hot, wheat.
"""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from benchmarks.common import names_in, print_header, print_row, read, run_parts, timed
from benchmarks.peers import grid_searched_svm, one_hot, split
from eukern import KernelClassifier, KernelRegressor, kernels

TRAINING_ROWS = 600
SPLITS = 5


def run(data: Path, *parts: str) -> None:
    run_parts({"one-hot": partial(one_hot_sets, data), "wheat": partial(wheat, data)}, parts)


def one_hot_sets(data: Path) -> None:
    warnings.simplefilter("ignore")
    print_header("Set", "eukern", "Grid SVC", "eukern, s", "Grid SVC, s")
    rows = []
    for number, name in enumerate(names_in(data, "categorical")):
        frame, y = read(data, name)
        X, results = one_hot(frame).astype(float), []
        for seed in range(SPLITS):
            train, test = split(len(y), seed, TRAINING_ROWS)
            models = KernelClassifier(), grid_searched_svm(X[train], classify=True)
            # The first fit of all loads compiled code, or starts the search's workers.
            repeats = 2 if number == seed == 0 else 1
            times = [timed(partial(model.fit, X[train], y[train]), repeats)[1] for model in models]
            results.append([*(model.score(X[test], y[test]) for model in models), *times])
        rows.append(np.mean(results, axis=0))
        print_row([name.split("/")[1], *rows[-1]])
    print_row(["Mean", *(f"{value:.4f}" for value in np.mean(rows, axis=0))])


def wheat(data: Path) -> None:
    folds = PredefinedSplit(pd.read_csv(data / "genotypes/official_folds/wheat.csv")["fold"])
    print_header("Pooled correlation", "eukern", "Linear kernel (GBLUP)")
    rows = []
    for trait in range(1, 5):
        X, y = read(data, f"genotypes/wheat-env{trait}")
        models = KernelRegressor(), KernelRegressor(kernels.Linear(), criterion="evidence")
        found = [cross_val_predict(model, X.to_numpy(), y, cv=folds) for model in models]
        rows.append(np.corrcoef(y, found)[0, 1:])
        print_row([f"Trait {trait}", *rows[-1]])
    print_row(["Mean", *(f"{value:.4f}" for value in np.mean(rows, axis=0))])
