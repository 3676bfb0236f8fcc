"""String kernels against strkernels, and the default classifier against an n-gram SVM.

Parts: "gram", "accuracy" and "long". The name of a data set limits "accuracy" to that set.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.svm import LinearSVC

import eukern
from benchmarks.common import names_in, print_header, print_row, read, timed
from eukern.kernels import GapWeighted

SPLITS = 3
# One split of a set with so few rows says little.
FEW_ROWS, SPLITS_OF_FEW = 500, 30


class NgramSVM:
    """A linear SVM on TF-IDF of characters, with C and the longest n-gram cross-validated."""

    def fit(self, X: list[str], y: np.ndarray) -> "NgramSVM":
        searches = []
        for longest in (3, 5):
            counter = TfidfVectorizer(
                analyzer="char", ngram_range=(1, longest), lowercase=False, sublinear_tf=True
            )
            search = GridSearchCV(LinearSVC(random_state=0), {"C": [0.1, 1, 10]}, n_jobs=-1)
            searches.append((counter, search.fit(counter.fit_transform(X), y)))
        self.counter, self.search = max(searches, key=lambda pair: pair[1].best_score_)
        return self

    def predict(self, X: list[str]) -> np.ndarray:
        return self.search.predict(self.counter.transform(X))


def gram(data: Path) -> None:
    try:
        from strkernels import SubsequenceStringKernel
    except ImportError:
        print('\nSkipping "gram": it needs the package strkernels.')
        return
    strings = read(data, "sequences/splice")[0]["sequence"].to_numpy(dtype=str)[:300]
    ours = GapWeighted(range(1, 6), decay=0.5)
    ours(strings[:2])
    values, seconds = timed(lambda: ours(strings), 5)
    peer = SubsequenceStringKernel(maxlen=5, ssk_lambda=0.5)
    expected, peer_seconds = timed(lambda: peer(strings, strings), 3)
    print_header("Gram matrix", "eukern, s", "strkernels, s", "Ratio", "Largest difference")
    ratio, difference = f"{peer_seconds / seconds:.1f}x", f"{abs(values - expected).max():.0e}"
    print_row(["300 splice sequences, lengths 1-5", seconds, peer_seconds, ratio, difference])


def accuracy(data: Path, names: list[str]) -> None:
    print_header("Set", "Strings", "eukern", "n-gram SVM", "eukern, s", "n-gram SVM, s")
    warm_up()
    table = []
    for name in names:
        frame, y = read(data, name)
        X = frame["sequence"].fillna("")
        first = ~X.duplicated().to_numpy()  # or test strings would also be training strings
        X, y = X[first].to_numpy(dtype=object), y[first]
        count = SPLITS_OF_FEW if len(X) < FEW_ROWS else SPLITS
        splits = StratifiedShuffleSplit(count, test_size=0.25, random_state=0).split(X, y)
        results = [
            [held_out(model, X, y, *split) for model in (eukern.KernelClassifier(), NgramSVM())]
            for split in splits
        ]
        table.append(np.mean(results, axis=0).T.ravel())
        print_row(
            [name.split("/")[1], len(X), *(f"{x:.4f}" for x in table[-1][:2]), *table[-1][2:]]
        )
    means = np.mean(table, axis=0)
    print_row(["Mean", "", *(f"{x:.4f}" for x in means[:2]), *means[2:]])


def held_out(
    model: Any, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray
) -> tuple[float, float]:
    """The accuracy, and the seconds to fit and predict."""
    predicted, seconds = timed(lambda: model.fit(list(X[train]), y[train]).predict(list(X[test])))
    return float(np.mean(predicted == y[test])), seconds


def long_strings() -> None:
    rng = np.random.default_rng(0)
    letters = list("ACDEFGHIKLMNPQRSTVWY")
    X = ["".join(rng.choice(letters, size)) for size in rng.integers(500, 1500, 4000)]
    y = np.array(["WW" in x[:300] for x in X])
    warm_up()
    model, fitting = timed(partial(eukern.KernelClassifier().fit, X[:3000], y[:3000]))
    _, predicting = timed(partial(model.predict, X[3000:]))
    print_header("Random proteins of 500-1,500 letters", "Fit 3,000, s", "Predict 1,000, s")
    print_row(["eukern", fitting, predicting])


def warm_up() -> None:
    X = [f"the string {number:b}" for number in range(60)]
    eukern.KernelClassifier(column_types="text").fit(X, np.arange(60) % 2).predict(X)


def run(data: Path, *parts: str) -> None:
    names = names_in(data, "sequences")
    chosen = [name for name in names if name.split("/")[1] in parts]
    if not parts or "gram" in parts:
        gram(data)
    if not parts or "accuracy" in parts or chosen:
        accuracy(data, chosen or names)
    if not parts or "long" in parts:
        long_strings()
