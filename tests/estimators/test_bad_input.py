import numpy as np
import pandas as pd
import pytest
from samples import fingerprints, mixed_table

from eukern import KernelClassifier, KernelRegressor


def spoiled(values, value):
    values = np.array(values, dtype=float)
    values[3] = value
    return values


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X, spoiled(y, np.nan)), "y contains NaN, first in row 3"),
        (lambda X, y: (X, spoiled(y, np.inf)), "y contains infinity"),
        (lambda X, y: (spoiled(X, -np.inf), y), "X contains infinity in column 0"),
        (lambda X, y: (X[:0], y[:0]), "0 sample"),
        (lambda X, y: ([], []), "0 sample"),
        (lambda X, y: (X[:, :0], y), "0 feature"),
        (lambda X, y: (X, y[:-1]), "X has 100 rows, but y has shape"),
        (lambda X, y: (X[:, 0], y), "Reshape your data"),
        (lambda X, y: ([[1, 2], [3]], y[:2]), "different lengths"),
        (lambda X, y: (X, y, spoiled(np.ones(100), -1)), "Negative values in sample_weight"),
        (lambda X, y: (X, y, np.zeros(100)), "non-zero"),
        (lambda X, y: (X, y, None, np.ones(100)), "only one group"),
        (lambda X, y: (X, y, None, [None, *range(99)]), "groups has a missing value"),
        (lambda X, y: (pd.DataFrame(X[:, :2], columns=["a", "a"]), y), "more than one column"),
    ],
)
def test_bad_data_names_the_cause_and_keeps_the_old_model(task, change, message):
    estimator, X, y, output = task
    model = estimator().fit(X[:40], y[:40])
    before = output(model, X)
    with pytest.raises(ValueError, match=message):
        model.fit(*change(X, y))
    np.testing.assert_array_equal(output(model, X), before)


@pytest.mark.parametrize(
    "option",
    [
        {"kernel": "rbf"},
        {"criterion": "aic"},
        {"loss": "cubic"},
        {"C": 0},
        {"C": "big"},
        {"solver": "lbfgs"},
        {"solver": "dual", "loss": "squared"},
        {"fit_intercept": "yes"},
        {"weight_norm": 0.5},
        {"tol": -1},
        {"max_iter": 0},
        {"n_jobs": 0},
        {"max_memory": "lots"},
        {"random_state": "seed"},
        {"column_types": "float"},
    ],
)
def test_an_unknown_option_is_named(task, option):
    estimator, X, y, _ = task
    with pytest.raises(ValueError, match=next(iter(option))):
        estimator(**option).fit(X, y)


def test_a_wrong_width(task):
    estimator, X, y, _ = task
    with pytest.raises(ValueError, match=r"X has 95 features, but Kernel\w+ is expecting 96"):
        estimator().fit(X, y).predict(X[:, 1:])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"] * 40, "only one class, 'a'"),
        (np.linspace(0, 1, 40), "use KernelRegressor"),
        (np.array(["a", None] * 20, dtype=object), "None, first in row 1"),
        (np.array(["a", 1] * 20, dtype=object), "mix text and numbers"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        KernelClassifier().fit(fingerprints(40)[0], labels)


def test_labels_given_to_the_regressor():
    with pytest.raises(ValueError, match="use KernelClassifier"):
        KernelRegressor().fit(fingerprints(40)[0], ["a", "b"] * 20)


def test_counts_given_to_a_model_of_bits():
    X, y = fingerprints(40)
    with pytest.raises(ValueError, match=r"column 0 holds 2\.0, which is not a bit"):
        KernelRegressor().fit(X, y).predict(2 * X)


def test_cells_and_columns_that_do_not_match_the_fit():
    frame, y = mixed_table(40)
    model = KernelRegressor().fit(frame, y)
    with pytest.raises(ValueError, match="lacks columns that were there at fit: 'dose'"):
        model.predict(frame.drop(columns="dose"))
    with pytest.raises(ValueError, match="column 'dose' holds 'high', which is not a number"):
        model.predict(frame.assign(dose="high"))
    with pytest.raises(ValueError, match="no column 'does'"):
        KernelRegressor(column_types={"does": "number"}).fit(frame, y)
    with pytest.raises(ValueError, match="not a dosage"):
        KernelRegressor(column_types={"dose": "dosage"}).fit(frame, y)
    with pytest.raises(ValueError, match="order is unknown"):
        KernelRegressor(column_types={"batch": "ordered"}).fit(frame, y)
