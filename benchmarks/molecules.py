"""Fingerprints: MoleculeACE, speed on its largest set, and two classification sets.

Parts: accuracy, speed, classes.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, SVR

from benchmarks.common import morgan, names_in, print_header, print_row, read, run_parts, timed
from benchmarks.peers import FOLDS, split
from eukern import KernelClassifier, KernelRegressor, kernels

QUERY_ROWS = 20_000
SPLITS = 10
FIRST_CALL = """
import time, numpy as np
from eukern import KernelRegressor
X = np.random.default_rng(0).random((1200, 1024)) < 0.05
start = time.perf_counter()
KernelRegressor().fit(X, X[:, :99].sum(axis=1)).predict(X)
print(time.perf_counter() - start)
"""


def run(data: Path, *parts: str) -> None:
    jobs = {"accuracy": accuracy, "speed": speed, "classes": classes}
    run_parts({name: partial(job, data) for name, job in jobs.items()}, parts)


def potency_set(data: Path, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count fingerprints, potencies, and which rows are for training."""
    frame, y = read(data, name)
    counts = morgan(frame["smiles"], 1024, counts=True)[0].astype(np.uint8)
    return counts, y, (frame["split"] == "train").to_numpy()


def accuracy(data: Path) -> None:
    published = pd.read_csv(data / "moleculeace/published.csv", index_col="dataset")["svm_rmse"]
    print_header("Set", "Published SVM", "Bits", "Counts", "90% interval covers")
    rows = []
    for name in names_in(data, "moleculeace"):
        counts, y, train = potency_set(data, name)
        bits, short = counts > 0, name.split("/")[1]
        mean, std = KernelRegressor().fit(bits[train], y[train]).predict(bits[~train], True)
        by_counts = KernelRegressor().fit(counts[train], y[train]).predict(counts[~train])
        errors = [root_mean_squared_error(y[~train], found) for found in (mean, by_counts)]
        rows.append([published[short], *errors, np.mean(np.abs(mean - y[~train]) < 1.645 * std)])
        print_row([short, *rows[-1]])
    print_row(["Mean", *(f"{value:.4f}" for value in np.mean(rows, axis=0))])


def speed(data: Path) -> None:
    counts, y, train = potency_set(data, "moleculeace/CHEMBL234_Ki")
    bits = (counts > 0).astype(np.uint8)
    queries = np.resize(bits, (QUERY_ROWS, bits.shape[1]))
    contestants = {"eukern": (KernelRegressor(), 5), "scikit-learn": (SVR(C=10, gamma=0.01), 1)}
    if find_spec("sklearnex"):
        from sklearnex.svm import SVR as FastSVR

        contestants["scikit-learn-intelex"] = (FastSVR(C=10, gamma=0.01), 5)
    print_header("CHEMBL234_Ki", "RMSE", "Fit, s", "Ratio", "Predict 20,000, s", "Ratio")
    ours: list[float] = []
    for name, (model, repeats) in contestants.items():
        times = [timed(partial(model.fit, bits[train], y[train]), repeats)[1]]
        times.append(timed(partial(model.predict, queries), repeats)[1])
        ours = ours or times
        error = root_mean_squared_error(y[~train], model.predict(bits[~train]))
        print_row([name, error, times[0], times[0] / ours[0], times[1], times[1] / ours[1]])
    print_header("First fit and prediction in a process", "Seconds")
    with tempfile.TemporaryDirectory() as cache:
        for state in ("Compiling", "From the cache"):
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            output = subprocess.check_output([sys.executable, "-c", FIRST_CALL], env=environment)
            print_row([state, float(output)])


def classes(data: Path) -> None:
    print_header("ROC-AUC", "eukern", "Tanimoto SVC", "Standard error of the difference")
    for name in ("bace", "bbbp"):
        frame, y = read(data, f"molecules/{name}")
        X, parsed = morgan(frame["smiles"], 2048)
        y, gram, scores = y[parsed], kernels.Tanimoto()(X), []
        for seed in range(SPLITS):
            train, test = split(len(y), seed, len(y))
            grid = {"C": [0.1, 0.3, 1, 3, 10, 30, 100]}
            peer = GridSearchCV(SVC(kernel="precomputed"), grid, cv=FOLDS, scoring="roc_auc")
            peer.fit(gram[np.ix_(train, train)], y[train])
            decisions = (
                KernelClassifier().fit(X[train], y[train]).decision_function(X[test]),
                peer.decision_function(gram[np.ix_(test, train)]),
            )
            scores.append([roc_auc_score(y[test], found) for found in decisions])
        error = np.std(np.diff(scores), ddof=1) / SPLITS**0.5
        print_row([name, *(f"{value:.4f}" for value in (*np.mean(scores, axis=0), error))])
