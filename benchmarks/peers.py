"""The models that people use today, set up as a careful user would."""

from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

COSTS = [0.1, 1.0, 10.0, 100.0, 1000.0]
# Multiples of scikit-learn's default gamma.
GAMMAS = [0.03, 0.1, 0.3, 1.0, 3.0]
FOLDS = KFold(5, shuffle=True, random_state=0)


def split(rows: int, seed: int, most: int, test_rows: int = 3000) -> tuple[np.ndarray, np.ndarray]:
    """A seeded split: 80% of the rows for training, but at most `most`; others for testing."""
    order = np.random.default_rng(seed).permutation(rows)
    cut = min(int(0.8 * rows), most)
    return order[:cut], order[cut : cut + test_rows]


def standardiser() -> ColumnTransformer:
    """Standardised numbers, with the median where one is missing, and one-hot categories."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer(
        [("numbers", numbers, make_column_selector(dtype_include="number"))], remainder=categories
    )


def one_hot(frame: pd.DataFrame) -> np.ndarray:
    """Every column as a category, with a missing value as one more level."""
    return pd.get_dummies(frame.astype(str), dummy_na=True).pipe(lambda f: f.loc[:, f.any()]).values


def grid_searched_svm(X: np.ndarray, classify: bool) -> Any:
    """An unfitted 25-point, 5-fold search on all cores. A regression target must be scaled."""
    gammas = np.array(GAMMAS) / X.var(axis=0).sum()
    # An SVR with a cost of 1,000 takes minutes, so its grid stops at 100.
    costs = np.array(COSTS) if classify else np.array([0.1, 0.5, 3.0, 15.0, 100.0])
    grid = {"C": costs, "gamma": gammas}
    return GridSearchCV(SVC() if classify else SVR(), grid, cv=FOLDS, n_jobs=-1)


def precomputed_search(A: np.ndarray, y: np.ndarray, classify: bool) -> dict[str, float]:
    """What `grid_searched_svm` would choose, found sooner by sharing each kernel matrix."""
    search, squared = grid_searched_svm(A, classify), euclidean_distances(A, squared=True)
    scores = []
    with parallel_config(backend="threading"):
        for gamma in search.param_grid["gamma"]:
            model, costs = (
                clone(search.estimator).set_params(kernel="precomputed"),
                search.param_grid["C"],
            )
            costs_search = GridSearchCV(model, {"C": costs}, cv=FOLDS, n_jobs=-1, refit=False)
            scores.append(
                costs_search.fit(np.exp(-gamma * squared), y).cv_results_["mean_test_score"]
            )
    best = np.unravel_index(np.argmax(np.transpose(scores)), (len(costs), len(scores)))
    return {"C": costs[best[0]], "gamma": search.param_grid["gamma"][best[1]]}
