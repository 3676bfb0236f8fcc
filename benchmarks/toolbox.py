"""The stock kernels and their algebra, beside scikit-learn and SciPy, on generated rows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import pairwise

from benchmarks.common import print_header, print_row, timed
from eukern import kernels
from eukern.runtime.arrays import Array

ROWS = 2000


def _tanimoto(X: Array, Y: Array) -> Array:
    t = (X.astype(np.float32) @ Y.T.astype(np.float32)).astype(float)
    return t / (X.sum(axis=1)[:, None] + Y.sum(axis=1) - t)


def _expression(X: Array, Y: Array) -> Array:
    gaussian, cosine = pairwise.rbf_kernel(X, Y, gamma=1 / 128), pairwise.cosine_similarity(X, Y)
    return 0.5 * _tanimoto(X, Y) + gaussian**2 * np.exp(cosine)


def _min_max(X: Array, Y: Array) -> Array:
    distances, sums = cdist(X, Y, "cityblock"), X.sum(axis=1)[:, None] + Y.sum(axis=1)
    return (sums - distances) / (sums + distances)


def run(data: Path, *parts: str) -> None:
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.05, (2, ROWS, 1024))
    rows = {"1,024 bits": 1.0 * (counts > 0), "1,024 counts": 1.0 * counts}
    rows["50 numbers"] = rng.normal(size=(2, ROWS, 50))
    gaussian, polynomial = kernels.Gaussian(sigma=8), kernels.Polynomial(scale=0.02)
    expression = 0.5 * kernels.Tanimoto() + gaussian**2 * kernels.Cosine().exp()
    cases: list[tuple[kernels.Kernel, str, str, Callable[[Array, Array], Array]]] = [
        (kernels.Tanimoto(), "1,024 bits", "NumPy", _tanimoto),
        (expression, "1,024 bits", "scikit-learn", _expression),
        (kernels.MinMax(), "1,024 counts", "SciPy", _min_max),
        (kernels.Linear(), "50 numbers", "scikit-learn", pairwise.linear_kernel),
        (polynomial, "50 numbers", "scikit-learn", pairwise.polynomial_kernel),
        (gaussian, "50 numbers", "scikit-learn", partial(pairwise.rbf_kernel, gamma=1 / 128)),
        (kernels.Laplacian(sigma=50), "50 numbers", "scikit-learn", pairwise.laplacian_kernel),
        (kernels.Matern(sigma=8), "50 numbers", "scikit-learn", Matern(8)),
    ]
    print_header(f"k(X, Y), {ROWS:,} rows each", "Rows", "ms", "Peer", "Peer's ms", "Ratio")
    for kernel, kind, name, peer in cases:
        X, Y = rows[kind]
        kernel(X[:9], Y[:9])  # compiles
        # A new copy each time, so that filling its table is timed too.
        ours, seconds = timed(lambda k=kernel, X=X, Y=Y: k.replace()(X, Y), 5)
        theirs, peer_seconds = timed(partial(peer, X, Y), 1 if name == "SciPy" else 3)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-10)
        times = [f"{1000 * value:,.0f}" for value in (seconds, peer_seconds)]
        print_row([f"`{kernel}`", kind, times[0], name, times[1], f"{peer_seconds / seconds:.1f}"])
