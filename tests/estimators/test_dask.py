"""Fits and predictions on a real cluster of two worker processes."""

import os

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import eukern
from eukern import KernelClassifier, KernelRegressor, kernels
from eukern.data.conversion import as_table
from eukern.data.partitions import Partitions
from eukern.estimators import distributed as fitting
from eukern.solvers import ApproximationWarning, nystrom
from eukern.solvers import distributed as remote
from eukern.solvers.gram import ALL

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def bits(rng):
    X = rng.random((300, 70)) < 0.2
    X[250:] = X[:50]  # repeats, in another partition
    return X, X[:, :6] @ np.arange(6.0) + 3 * (X[:, 6] ^ X[:, 7]) + 0.1 * rng.normal(size=300)


def chunked(X):
    return da.from_array(X, chunks=((130, 0, len(X) - 130), 40))


def test_the_distributed_gram_is_the_local_one(client, bits, rng, monkeypatch):
    monkeypatch.setattr(remote, "_TASK_ROWS", 100)
    monkeypatch.setattr(remote, "_TASK_PARTITIONS", 2)
    X, order = bits[0], rng.permutation(300)[:280]
    K = kernels.Linear()(X[order])
    gram = remote.DistributedGram.of(kernels.Linear(), Partitions.of(chunked(X))).subset(order)
    np.testing.assert_array_equal(gram.diagonal(), K.diagonal())
    for rows, columns in [
        (ALL, ALL),
        (np.array([7, 200, 3]), ALL),
        (slice(5, 270), order[:9] // 2),
    ]:
        expected = K[rows][:, columns]
        coef = rng.normal(size=(expected.shape[1], 2))
        np.testing.assert_array_equal(gram.block(rows, columns), expected)
        np.testing.assert_allclose(gram.matmul(coef, rows, columns), expected @ coef)


def test_the_default_regression_agrees_with_the_local_fit(client, bits, rng, tmp_path):
    (X, y), weights = bits, rng.integers(0, 3, 300)
    local = KernelRegressor().fit(X, y, sample_weight=weights)
    model = KernelRegressor(tol=1e-10).fit(chunked(X), da.from_array(y), da.from_array(weights))
    assert (model.solver_, model.kernel_, model.C_) == ("cg", local.kernel_, local.C_)
    mean, std = model.predict(chunked(X), return_std=True)
    assert isinstance(mean, da.Array) and mean.shape == (300,)
    np.testing.assert_allclose(da.compute(mean, std), local.predict(X, return_std=True), atol=1e-4)
    np.testing.assert_array_equal(model.neighbors(chunked(X), 1)[0], local.neighbors(X, 1)[0])
    model.save(tmp_path / "model.eukern")
    np.testing.assert_allclose(eukern.load(tmp_path / "model.eukern").predict(X), mean.compute())


def test_a_data_frame_with_three_classes_agrees_with_the_local_fit(client, rng):
    frame = pd.DataFrame({"size": rng.normal(size=150), "kind": rng.choice(list("abc"), 150)})
    frame["note"] = [None] * 75 + list(rng.choice(["x", "y"], 75))  # one partition has none
    frame["label"] = np.where(frame["size"] > 0.5, "big", np.where(frame["kind"] == "a", "a", "z"))
    spread = dd.from_pandas(frame, npartitions=2)
    X, lazy = frame.drop(columns="label"), spread.drop(columns="label")
    local = KernelClassifier(loss="hinge", tol=1e-6).fit(X, frame["label"])
    model = KernelClassifier(loss="hinge", tol=1e-6).fit(lazy, spread["label"])
    assert (model.solver_, model.column_types_) == ("decomposition", local.column_types_)
    np.testing.assert_allclose(
        model.predict_proba(lazy).compute(), local.predict_proba(X), atol=0.01
    )
    assert model.predict(lazy).compute().tolist() == local.predict(X).tolist()
    assert model.score(lazy, spread["label"]) == local.score(X, frame["label"])


def test_only_the_sample_and_the_centres_leave_the_workers(client, bits, monkeypatch):
    monkeypatch.setattr(fitting, "SAMPLE_ROWS", 40)
    monkeypatch.setattr(nystrom, "MAX_CENTRES", 20)
    X, y = bits
    lazy = da.from_array(X, chunks=(150, -1)).map_blocks(sparse.csr_array, dtype=bool)
    options = {"kernel": kernels.Tanimoto(), "C": 1, "solver": "nystrom"}
    with pytest.warns(ApproximationWarning):
        local, model = (KernelRegressor(**options).fit(rows, y) for rows in (X, lazy))
    assert len(model._model.examples) <= 60
    np.testing.assert_array_equal(model.support_, local.support_)
    np.testing.assert_allclose(model.predict(X), local.predict(X), atol=1e-6)


def test_prediction_is_lazy_and_keeps_the_model_that_was_asked(client, bits):
    X, y = bits
    model = KernelRegressor(kernels.Tanimoto(), C=1).fit(X, y)
    expected, lazy, bad = model.predict(X), model.predict(chunked(X)), model.predict(chunked(2 * X))
    model.fit(X, -y)
    np.testing.assert_allclose(lazy.compute(), expected)
    with pytest.raises(ValueError, match="needs bits"):
        bad.compute()


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"criterion": "margin"}, slice(None), "whole Gram matrix"),
        ({}, slice(0), "X is empty"),
        ({}, slice(10), "inconsistent numbers"),
    ],
)
def test_what_cannot_be_done_is_named(client, bits, options, rows, message):
    with pytest.raises(ValueError, match=message):
        KernelRegressor(**options).fit(chunked(bits[0])[rows], bits[1])


def test_a_fit_survives_the_loss_of_a_worker(client, bits, monkeypatch):
    X, y = bits[0], bits[1] > 4
    options = {"kernel": kernels.Tanimoto(), "C": 3, "loss": "logistic", "tol": 1e-7}
    multiply, calls, lost = remote.DistributedGram.matmul, [], []

    def multiply_and_lose_a_worker(gram, *arguments):
        calls.append(gram)
        if len(calls) == 2:
            holders = client.who_has(distributed.futures_of(list(gram.prepared)))
            lost.append(next(iter(holders.values()))[0])
            with pytest.raises(OSError):  # it dies before it can answer
                client.run(os._exit, 1, workers=lost)
        return multiply(gram, *arguments)

    monkeypatch.setattr(remote.DistributedGram, "matmul", multiply_and_lose_a_worker)
    with fitting.on_cluster(client.scheduler.address):
        model = KernelClassifier(**options).fit(Partitions.of(as_table(X)), y)
    assert len(calls) > 2 and lost[0] not in client.nthreads()
    expected = KernelClassifier(**options).fit(X, y).decision_function(X)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=2e-3)
