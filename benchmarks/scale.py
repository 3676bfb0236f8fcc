"""Large fits: time, score and peak memory, each contestant in a process of its own.

Parts: svm, connect-4, hiv, adult, gb1, million, solvers. With the word "alone", the peers are
left out.
"""

import multiprocessing
import resource
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.metrics import accuracy_score, log_loss, r2_score, roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks.common import check_parts, morgan, print_header, print_row, read, timed
from benchmarks.peers import one_hot
from eukern import KernelClassifier, KernelRegressor, kernels
from eukern.data.conversion import as_table
from eukern.runtime.arrays import spans
from eukern.solvers import ApproximationWarning
from eukern.solvers.gram import StoredGram
from eukern.solvers.losses import make_loss
from eukern.solvers.solve import solve

GAMMA, COST = 1 / 28, 10.0
SVM_KERNEL = kernels.Gaussian(sigma=(2 * GAMMA) ** -0.5)
LARGE_SETS = {
    "connect-4": ("categorical/connect-4", "accuracy"),
    "hiv": ("molecules/hiv", "ROC-AUC"),
    "adult": ("mixed/adult", "accuracy"),
    "gb1": ("fitness/gb1", "R^2"),
}
PARTS = ("svm", *LARGE_SETS, "million", "solvers")
WARM_UP_ROWS = 4000


def run(data: Path, *parts: str) -> None:
    check_parts(set(parts) - {"alone"}, PARTS)
    chosen, peers = [part for part in PARTS if part in parts] or PARTS, "alone" not in parts
    intelex = ["scikit-learn-intelex"] * (peers and find_spec("sklearnex") is not None)
    if "svm" in chosen:
        print_header("20,000 rows of connect-4", "Fit, s", "Accuracy", "Gap", "Peak GiB")
        tol = 1e-4
        for name in [*["scikit-learn"] * peers, *intelex, "eukern"]:
            seconds, accuracy, gap, peak = in_child(fixed_svm, data, name, tol)
            tol = min(tol, gap)  # ours is solved at least as exactly as any peer's
            print_row([name, seconds, accuracy, f"{gap:.1e}", peak])
    if sets := [name for name in LARGE_SETS if name in chosen]:
        print_header("Set", "Rows", "Model", "Fit, s", "Metric", "Score", "Log loss", "Peak GiB")
        for name in sets:
            ours = ["eukern", *["eukern, logistic"] * (name == "adult")]
            for model in [*ours, *["LightGBM"] * peers, *intelex * (name == "connect-4")]:
                print_row([name, *in_child(large_fit, data, name, model)])
    if "million" in chosen:
        print_header("Generated rows", "Solver", "Fit, s", "R^2", "Peak GiB")
        small = in_child(generated_fit, 100_000, "nystrom")
        print_row(["100,000", *small])
        large = in_child(generated_fit, 1_000_000, "auto")
        print_row(["1,000,000", *large])
        print_row(["growth", "", large[1] / small[1], "", large[3] / small[3]])
    if "solvers" in chosen:
        compare_stored_solvers(data)


def in_child(job: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
    """The job's results, followed by the peak memory of a new process that ran it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, job, *arguments).result()


def _with_peak(job: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
    results, unit = job(*arguments), 1 if sys.platform == "darwin" else 1024
    return [*results, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30]


def warm_fit(model: Any, X: Any, y: np.ndarray) -> float:
    """The seconds of a fit, after a small one has loaded the compiled code."""
    model.fit(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS])
    return timed(lambda: model.fit(X, y))[1]


def peer_svm(name: str) -> Any:
    if name == "scikit-learn":
        from sklearn.svm import SVC
    else:
        from sklearnex.svm import SVC
    return SVC(C=COST, gamma=GAMMA)


def fixed_svm(data: Path, name: str, tol: float) -> list[Any]:
    frame, labels = read(data, "categorical/connect-4")
    X, X_test, y, y_test = train_test_split(
        one_hot(frame).astype(np.float32),
        np.unique(labels, return_inverse=True)[1],
        train_size=20_000,
        test_size=10_000,
        random_state=0,
    )
    ours = name == "eukern"
    model = KernelClassifier(SVM_KERNEL, loss="hinge", C=COST, tol=tol) if ours else peer_svm(name)
    seconds = warm_fit(model, X, y)
    gap = model.duality_gap_ if ours else libsvm_gap(model, X, y)
    return [seconds, accuracy_score(y_test, model.predict(X_test)), gap]


def libsvm_gap(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    """The largest relative duality gap among a fitted SVC's pairs of classes."""
    prepared, gaps = SVM_KERNEL.prepare(as_table(X)), []
    for number, (a, b) in enumerate(combinations(range(len(model.classes_)), 2)):
        rows, coef = np.flatnonzero((y == a) | (y == b)), np.zeros(len(y))
        coef[model.support_] = np.where(y[model.support_] == a, *model.dual_coef_[[b - 1, a]])
        fitted = SVM_KERNEL.matmul(prepared[rows], prepared[rows], coef[rows])
        margins = np.where(y[rows] == a, 1, -1) * (fitted + model.intercept_[number])
        norm = coef[rows] @ fitted
        primal = norm / 2 + COST * np.maximum(1 - margins, 0).sum()
        gaps.append(1 - (np.abs(coef[rows]).sum() - norm / 2) / primal)
    return float(max(gaps))


def large_fit(data: Path, name: str, contestant: str) -> list[Any]:
    """A fit on a random 80% of a set, scored on the rest."""
    path, metric = LARGE_SETS[name]
    X, y = read(data, path)
    if name == "hiv":
        X, parsed = morgan(X["smiles"], 2048)
        y = y[parsed]
    if name != "gb1":
        y = np.unique(y, return_inverse=True)[1]
    if ours := contestant.startswith("eukern"):
        estimator = KernelRegressor if name == "gb1" else KernelClassifier
        model = estimator(loss=contestant.partition(", ")[2] or "auto", max_memory="2GB")
    elif contestant == "LightGBM":
        from lightgbm import LGBMClassifier, LGBMRegressor

        model = (LGBMRegressor if name == "gb1" else LGBMClassifier)(verbose=-1)
        if name != "hiv":
            X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    else:
        model, X = peer_svm(contestant), one_hot(X).astype(np.float32)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    seconds = warm_fit(model, X, y)
    if metric == "ROC-AUC":
        score = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
    else:
        score = (r2_score if metric == "R^2" else accuracy_score)(y_test, model.predict(X_test))
    loss = log_loss(y_test, model.predict_proba(X_test)) if hasattr(model, "predict_proba") else ""
    if ours:
        contestant += f" ({model.loss_}, {model.solver_})"
    return [f"{len(y):,}", contestant, seconds, metric, score, loss]


def generate(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Noisy copies of 500 sparse prototypes. The target has additive and prototype effects."""
    fixed, random = np.random.default_rng(0), np.random.default_rng(seed)
    prototypes = fixed.random((500, 1024)) < 0.035
    slopes, levels = fixed.normal(size=1024) / 7, fixed.normal(size=500)
    family = random.integers(500, size=rows)
    X, y = np.empty((rows, 1024), dtype=bool), levels[family] + 0.5 * random.normal(size=rows)
    for span in spans(rows, 4096):
        X[span] = prototypes[family[span]] ^ (
            random.integers(64, size=X[span].shape, dtype="u1") < 1
        )
        y[span] += X[span] @ slopes
    return X, y


def generated_fit(rows: int, solver: str) -> list[Any]:
    warnings.simplefilter("ignore", ApproximationWarning)  # the table names the solver
    (X, y), (X_test, y_test) = generate(rows, 1), generate(10_000, 2)
    model = KernelRegressor(solver=solver, max_memory="4GB")
    seconds = warm_fit(model, X, y)
    return [model.solver_, seconds, r2_score(y_test, model.predict(X_test))]


def compare_stored_solvers(data: Path) -> None:
    """Our solvers beside LAPACK and LIBSVM, on the same matrix."""
    from sklearn.svm import SVC, SVR

    frame, labels = read(data, "categorical/connect-4")
    rows = np.random.default_rng(0).choice(len(labels), 3000, replace=False)
    K, y = SVM_KERNEL(one_hot(frame)[rows]), np.where(labels[rows] == "win", 1.0, -1.0)
    weights, ridged = np.full(len(y), COST), K + np.eye(len(y)) / COST
    peers = {
        "squared": ("SciPy", lambda: cho_solve(cho_factor(ridged, check_finite=False), y)),
        "hinge": ("LIBSVM", lambda: SVC(C=COST, kernel="precomputed").fit(K, y)),
        "epsilon_insensitive": ("LIBSVM", lambda: SVR(C=COST, kernel="precomputed").fit(K, y)),
    }
    print_header("Loss, 3,000 stored rows", "Ours, s", "Gap", "Peer", "Peer, s")
    for name, (peer, job) in peers.items():
        found, seconds = timed(lambda n=name: solve(StoredGram(K), make_loss(n), y, weights), 5)
        print_row([name, seconds, f"{found.gap:.0e}", peer, timed(job, 3)[1]])
