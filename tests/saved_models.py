"""Tiny models that between them hold every stored class, and what to compare of them."""

import dataclasses
import warnings

import numpy as np
import pandas as pd
from scipy import sparse

from eukern import Fingerprint, KernelClassifier, KernelRegressor
from eukern import kernels as K
from eukern.estimators.published import ConjunctionClassifier, EmbeddedClassifier, EmbeddedRegressor
from eukern.estimators.snapshot import CLASSES, ESTIMATORS
from eukern.features import RandomPairEmbedding

TRAINING, NEW = 36, 4
ROWS = TRAINING + NEW
ON_BITS = [
    K.Tanimoto() * K.Dice() ** 2,
    K.MonotoneConjunctive().normalized() + K.MonotoneDNF().normalized(),
    K.Conjunction(2) + K.LayerUniversal() + K.KrawtchoukKernel((1, 0.5), (1, 2)),
]
ON_NUMBERS = (
    K.PowerSeries(K.Cosine(), [1, 0, 2]).exp() / 20
    + K.OnColumns(K.MinMax() * K.Laplacian(), [0, 2])
    + K.Matern(nu=1) * K.Exponential(sigma=9) * K.ArcCosine(degree=0)
    + K.Polynomial(degree=2, scale=0.1) * K.StronglyEuclidean((0.5, 0.5))
    + 1
)
ON_STRINGS = K.Subsequence() + K.GapWeighted([1, 2], weights=[1, 2]) + K.Spectrum(2)


def cases():
    """For each name: an estimator, the rows to fit and then to predict, and the targets."""
    rng = np.random.RandomState(0)
    bits, numbers = 1 * (rng.rand(ROWS, 70) < 0.2), rng.rand(ROWS, 3).round(3)
    counts, vectors = rng.poisson(0.3, (ROWS, 70)), rng.randn(ROWS, 300).round(1)
    words = ["".join(rng.choice(list("acgé"), rng.randint(4, 9))) for _ in range(ROWS)]
    smiles = ["C" * (1 + i % 5) + "NOSP"[i % 4] + "C" * (i // 20) for i in range(ROWS)]
    y = numbers[:, 0] + bits[:, :9].sum(axis=1) + counts[:, 0] + [w.count("a") for w in words]
    sizes = np.array(["low", "mid", "high"], dtype=object)[y.argsort().argsort() * 3 // ROWS]
    table = pd.DataFrame(
        {
            "dose": np.where(np.arange(ROWS) % 9, y + numbers[:, 1], np.nan),
            "site": rng.choice(["None", "007", "é"], ROWS),
            "grade": sizes,
            "day": [f"2024-01-{1 + i % 28:02}" for i in range(ROWS)],
            "note": words,
            "id": range(ROWS),
        }
    )
    types = {"grade": ["low", "mid", "high"], "day": "date", "note": "text", "id": "ignore"}
    margin = {"criterion": "margin", "loss": "hinge", "C": 1, "fit_intercept": False}
    return {
        "bits": (KernelRegressor(), bits, y),
        "counts": (
            KernelClassifier(class_weight={True: 2}, column_types="count"),
            sparse.csr_array(counts),
            y > 4,
        ),
        "table": (KernelClassifier(column_types=types), table, sizes),
        "targets": (KernelRegressor(), numbers, np.c_[y, numbers[:, 1]]),
        "vectors": (KernelRegressor(), vectors, y + vectors[:, 0]),
        "dosages": (KernelRegressor(column_types="dosage"), counts[:, :9].clip(0, 2), y),
        "strings": (KernelClassifier(K.SubsequenceFamily(max_length=2)), words, sizes.astype(str)),
        "tokens": (KernelRegressor(ON_STRINGS), [[c * 2 for c in w] for w in words], y),
        "smiles": (KernelRegressor(column_types=Fingerprint(n_bits=64)), smiles, y),
        "hamming": (KernelRegressor(K.HammingFamily(), loss="huber"), bits, y),
        "margin": (KernelClassifier(K.JohnsonFamily(), **margin), bits[:, :9], 1 * (y > 4)),
        "mixture": (KernelRegressor(K.Mixture(ON_BITS)), bits[:, :9], y),
        "algebra": (KernelRegressor([ON_NUMBERS, K.Linear(), K.Gaussian()]), numbers, y),
        "precomputed": (KernelRegressor("precomputed"), K.Tanimoto()(bits, bits[:TRAINING]), y),
        "online": (KernelRegressor(K.Gaussian()), numbers, y),
        "conjunction": (ConjunctionClassifier(2, C=1), bits[:, :9], bits[:, 0] == 1),
        "embedded": (EmbeddedRegressor(link_layers=True, C=1), table[["id"]], y),
        "random": (EmbeddedClassifier(RandomPairEmbedding(2), C=1), numbers[:, :2], y > 4),
    }


def fitted_models():
    """For each name: a fitted model, and new rows in a form that JSON can hold."""
    models = {}
    for name, (estimator, X, y) in cases().items():
        with warnings.catch_warnings(action="ignore"):
            (estimator.partial_fit if name == "online" else estimator.fit)(
                X[:TRAINING], y[:TRAINING]
            )
        new = X[TRAINING:].toarray() if sparse.issparse(X) else X[TRAINING:]
        if isinstance(new, pd.DataFrame):
            models[name] = estimator, new.astype(object).where(new.notna(), None).to_dict("list")
        else:
            models[name] = estimator, new if isinstance(new, list) else new.tolist()
    return models


def as_input(rows):
    return pd.DataFrame(rows) if isinstance(rows, dict) else rows


def has_diagonal(model):
    """Whether it knows k(x, x) for new rows, as error bars and neighbours need."""
    return str(getattr(model, "kernel", "precomputed")) != "precomputed"


def predictions(model, rows):
    """What a file must go on giving in every later version."""
    X = as_input(rows)
    if hasattr(model, "predict_proba"):
        return {"label": model.predict(X).tolist(), "proba": model.predict_proba(X).tolist()}
    if hasattr(model, "decision_function"):
        return {"label": model.predict(X).tolist(), "score": model.decision_function(X).tolist()}
    if not has_diagonal(model):
        return {"mean": model.predict(X).tolist()}
    mean, std = model.predict(X, return_std=True)
    return {"mean": mean.tolist(), "std": std.tolist()}


def everything(model, rows):
    """The output of every method and fitted attribute, as text that keeps every digit."""
    X = as_input(rows)
    outputs = {
        name: getattr(model, name, None)
        for name in dir(model)
        if name.endswith("_") and not name.startswith("_")
    }
    outputs |= predictions(model, rows) | model.get_params(deep=False)
    if hasattr(model, "function_"):
        outputs["function"] = model.function_(X)
    if has_diagonal(model):
        outputs |= {"neighbors": model.neighbors(X), "outside": model.out_of_domain(X)}
    with np.printoptions(floatmode="unique", threshold=10**6):
        return {name: repr(value) for name, value in outputs.items()}


def stored_names():
    """The fields of each stored class, and the parameters of each estimator."""
    fields = {name: [f.name for f in dataclasses.fields(kind)] for name, kind in CLASSES.items()}
    parameters = {name: kind().get_params(deep=False) for name, kind in ESTIMATORS.items()}
    return {name: sorted(names) for name, names in sorted((fields | parameters).items())}
