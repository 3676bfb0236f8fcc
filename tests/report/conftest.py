import numpy as np
import pandas as pd
import pytest

from eukern import KernelClassifier, KernelRegressor


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.normal(size=120), "noise": rng.normal(size=120)})
    X["site"] = rng.choice(["north", "south"], 120)
    y = (2 * X["dose"] + (X["site"] == "north") + 0.3 * rng.normal(size=120)).rename("yield")
    return X, y


@pytest.fixture(scope="module")
def regressor(table):
    X, y = table
    return KernelRegressor().fit(X[:80], y[:80])


@pytest.fixture(scope="module")
def labels(table):
    return np.where(table[1] + table[0]["noise"][::-1].to_numpy() > 0.5, "high", "low")


@pytest.fixture(scope="module")
def classifier(table, labels):
    return KernelClassifier().fit(table[0][:80], labels[:80])
