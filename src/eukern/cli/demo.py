"""`eukern demo`."""

import time
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.svm import SVC

from eukern.cli.models import using
from eukern.cli.options import Resources
from eukern.cli.terminal import print_json, print_line, print_table, tell
from eukern.estimators import KernelClassifier
from eukern.runtime.threads import usable_cores

INK = 8  # of the 16 grey levels
GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.003, 0.01, 0.03, 0.1]}
_BAR = 40


def run(*, as_json: bool) -> None:
    pixels, digits = load_digits(return_X_y=True)
    split = train_test_split(pixels >= INK, digits, test_size=0.3, stratify=digits, random_state=0)
    tell("note", "The first run after installing compiles eukern's loops for this processor.")
    with using(Resources()):
        first = _trial("eukern, first call", KernelClassifier(), split)
    model = KernelClassifier()
    trials = [
        _trial("eukern, kernel learned", model, split),
        _trial("scikit-learn SVC, defaults", SVC(), split),
        _trial("scikit-learn SVC, grid search", GridSearchCV(SVC(), GRID, n_jobs=-1), split),
    ]
    result = {
        "training_rows": len(split[0]),
        "test_rows": len(split[1]),
        "cores": usable_cores(),
        "models": trials,
        "first_call_seconds": first["fit_seconds"] + first["predict_seconds"],
        "order_weights": model.order_weights_,
    }
    (print_json if as_json else _print)(result)


def _trial(name: str, model: Any, split: list[Any]) -> dict[str, Any]:
    X, X_test, y, y_test = split
    start = time.perf_counter()
    with parallel_config(backend="threading"):  # SVC frees the GIL, and threads start at once
        model.fit(X, y)
    fitted = time.perf_counter()
    predicted = model.predict(X_test)
    return {
        "model": name,
        "accuracy": float(np.mean(predicted == y_test)),
        "fit_seconds": fitted - start,
        "predict_seconds": time.perf_counter() - fitted,
    }


def _print(result: dict[str, Any]) -> None:
    print_line(
        f"Handwritten digits as 64 black or white pixels: {result['training_rows']:,} to learn "
        f"from, {result['test_rows']:,} held out."
    )
    print_line()
    header = ("", "accuracy", "fit (s)", "predict (s)")
    print_table([header, *(tuple(trial.values()) for trial in result["models"])])
    print_line()
    print_line(
        f"Timed on {result['cores']} cores, after a first fit and prediction of "
        f"{result['first_call_seconds']:.1f} s that compiled eukern's loops or loaded them."
    )
    print_line()
    print_line("The learned kernel's share of variance, by how many pixels interact:")
    print_table(
        [
            (name, f"{share:6.1%}", "#" * round(_BAR * share))
            for name, share in _bands(result["order_weights"])
        ]
    )


def _bands(weights: Any) -> list[tuple[str, float]]:
    """The weights of orders 0 to 8 one by one, and of the higher ones together."""
    bands = [(f"order {order}", float(share)) for order, share in enumerate(weights[:9])]
    return [*bands, ("higher", float(np.sum(weights[9:])))]
