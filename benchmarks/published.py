"""The learners of Kothari and Livni: their speed, and their accuracy beside the default."""

import warnings
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, r2_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC

from benchmarks.common import morgan, print_header, print_row, read, run_parts, timed
from benchmarks.peers import one_hot, split
from eukern import EmbeddedRegressor, KernelClassifier, KernelRegressor, kernels, theory

MOLECULES = [
    "CHEMBL2835_Ki",
    "CHEMBL2047_EC50",
    "CHEMBL4616_EC50",
    "CHEMBL1871_Ki",
    "CHEMBL4203_Ki",
]
CATEGORICAL = ["car", "kr-vs-kp", "monks-2", "promoters", "splice", "tic-tac-toe"]
NUMERIC = ["airfoil", "concrete"]
DEGREES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24)
COSTS = [0.1, 1.0, 10.0, 100.0]
MOST_ROWS = 600
SEEDS = range(3)

# Training rows and targets, then test rows and targets.
Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def run(data: Path, *parts: str) -> None:
    jobs = {
        "margin": margin,
        "easymkl": easymkl,
        "certify": certify,
        "molecules": molecules,
        "categorical": categorical,
        "numeric": numeric,
    }
    warnings.filterwarnings("ignore", ".*not seen in training")
    run_parts({name: partial(job, data) for name, job in jobs.items()}, parts)


def fingerprints(data: Path, name: str) -> Split:
    frame, y = read(data, f"moleculeace/{name}")
    X, parsed = morgan(frame["smiles"], 1024)
    y, train = y[parsed], (frame["split"] == "train").to_numpy()[parsed]
    return X[train], y[train], X[~train], y[~train]


def by_median(data: Path) -> Split:
    X, y, X_test, y_test = fingerprints(data, "CHEMBL234_Ki")
    return X, 1 * (y > np.median(y)), X_test, 1 * (y_test > np.median(y))


def vertices() -> list[kernels.Kernel]:
    return [kernels.JohnsonKernel([1.0], [degree]) for degree in DEGREES]


def margin(data: Path) -> None:
    """The whole fit from the bits: kernels, the programme to its default gap, and calibration."""
    X, y, X_test, y_test = by_median(data)
    cases = [
        ("10 vertices", kernels.JohnsonFamily(degrees=DEGREES, links=[0]), 1),
        ("10 vertices", kernels.JohnsonFamily(degrees=DEGREES, links=[0]), 10),
        ("the same as a list", vertices(), 1),
        ("linked family", kernels.JohnsonFamily(), 1),
        ("layer by layer", kernels.JohnsonFamily(link_layers=False), 1),
    ]
    KernelClassifier(cases[0][1], criterion="margin", C=1).fit(X[:300], y[:300])  # compiles
    print_header("Margin programme", "Kernels", "C", "Steps", "Gap", "Accuracy", "Seconds")
    for name, family, C in cases:
        model = KernelClassifier(family, criterion="margin", loss="hinge", C=C)
        _, seconds = timed(partial(model.fit, X, y))
        found = [len(model.kernel_weights_), C, model.n_iter_, f"{model.duality_gap_:.1e}"]
        print_row([name, *found, model.score(X_test, y_test), seconds])


def easymkl(data: Path) -> None:
    """The peer on the same 10 vertices, whose matrices are computed before the clock starts."""
    try:
        import torch
        from MKLpy.algorithms import EasyMKL
    except ImportError:
        print("\nEasyMKL is skipped: it needs `pip install torch MKLpy`.")
        return
    X, y, X_test, y_test = by_median(data)
    grams = [torch.from_numpy(kernel(X)) for kernel in vertices()]
    tests = [torch.from_numpy(kernel(X_test, X)) for kernel in vertices()]
    print_header("EasyMKL's final learner", "Kernels", "Accuracy", "Seconds")
    for name, options in [("KOMD, its default", {}), ("SVC(C=1)", {"learner": SVC(C=1)})]:
        model = EasyMKL(**options)
        _, seconds = timed(partial(model.fit, grams, y))
        print_row([name, len(grams), np.mean(np.asarray(model.predict(tests)) == y_test), seconds])


def certify(data: Path) -> None:
    def tanimoto(p: Fraction, q: Fraction, t: Fraction) -> Fraction:
        return t / (p + q - t) if p + q else Fraction(1)

    def near(p: Fraction, q: Fraction, t: Fraction) -> bool:
        return p + q - 2 * t <= 1

    print_header("g", "n", "Layer", "Verdict", "Seconds")
    for g, n, layer in [(tanimoto, 64, None), (near, 64, None), (tanimoto, 2048, 60)]:
        certificate, seconds = timed(partial(theory.certify, g, n, layer=layer))
        print_row([g.__name__, n, layer or "all", certificate.verdict, seconds])


def tuned(model: Any) -> GridSearchCV:
    """The model with its C chosen by cross-validation on the training rows."""
    return GridSearchCV(model, {"C": COSTS}, cv=KFold(3, shuffle=True, random_state=0))


def learners(estimator: Callable[..., Any], loss: str) -> dict[str, Any]:
    """The published ones get an intercept, which the paper's lack."""
    layered = kernels.JohnsonFamily(link_layers=False)
    return {
        "Default": estimator(),
        "Theorem 1": tuned(estimator(kernels.LayerUniversal(), loss=loss)),
        "Theorem 2": tuned(estimator(layered, criterion="margin", loss=loss)),
        "Margin, linked": tuned(estimator(kernels.JohnsonFamily(), criterion="margin", loss=loss)),
    }


def random_splits(X: np.ndarray, y: np.ndarray) -> Iterator[Split]:
    for seed in SEEDS:
        train, test = split(len(y), seed, MOST_ROWS)
        yield X[train], y[train], X[test], y[test]


def compare(
    title: str, models: dict[str, Any], sets: dict[str, list[Split]], metric: Callable[..., float]
) -> None:
    print_header(title, *models)
    rows = []
    for name, splits in sets.items():
        scores = [
            [metric(y_test, model.fit(X, y).predict(X_test)) for model in models.values()]
            for X, y, X_test, y_test in splits
        ]
        rows.append(np.mean(scores, axis=0))
        print_row([name, *rows[-1]])
    print_row(["Mean", *np.mean(rows, axis=0)])


def molecules(data: Path) -> None:
    sets = {name: [fingerprints(data, name)] for name in MOLECULES}
    models = learners(KernelRegressor, "epsilon_insensitive")
    compare("Test RMSE", models, sets, root_mean_squared_error)


def categorical(data: Path) -> None:
    tables = {name: read(data, f"categorical/{name}") for name in CATEGORICAL}
    sets = {name: list(random_splits(one_hot(frame), y)) for name, (frame, y) in tables.items()}
    compare("Test accuracy", learners(KernelClassifier, "hinge"), sets, accuracy_score)


def numeric(data: Path) -> None:
    tables = {name: read(data, f"numeric/{name}") for name in NUMERIC}
    sets = {
        name: list(random_splits(frame.to_numpy(float), y)) for name, (frame, y) in tables.items()
    }
    models = {
        "Default": KernelRegressor(),
        "Theorem 3": EmbeddedRegressor(fit_intercept=True),
        "Theorem 3, linked": EmbeddedRegressor(link_layers=True, fit_intercept=True),
    }
    compare("Test R^2", models, sets, r2_score)
