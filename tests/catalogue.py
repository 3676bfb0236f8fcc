"""An example of every public kernel, by the widest kind of rows that it takes."""

import numpy as np

from eukern import kernels as K


def squares(X):
    return X * X


def row_sums(X):
    return X.sum(axis=1)


def inner_products(X, Y):
    return X @ Y.T


def inner_product(x, y):
    return x @ y


def geometric(p, q, t):
    return 0.99 ** (p + q - 2 * t)


REALS = [
    K.Linear(),
    K.Polynomial(degree=3, scale=0.1, offset=2),
    K.Cosine(),
    *(K.ArcCosine(degree=degree) for degree in range(3)),
    K.Gaussian(sigma=4),
    K.Exponential(sigma=4),
    K.Laplacian(sigma=40),
    *(K.Matern(nu=nu, sigma=4) for nu in (1.5, 2.5, 0.8)),
    K.Constant(2),
    K.StronglyEuclidean((0.25, 0.5, 0.25)),
    K.Gaussian(sigma=4) + K.Linear(),
    K.Laplacian(sigma=40) * K.Cosine(),
    0.5 * K.Exponential(sigma=3),
    K.Cosine() ** 3,
    K.Cosine().exp(),
    K.PowerSeries(K.Gaussian(sigma=4), [1, 0, 2]),
    K.Polynomial().normalized(),
    K.OnColumns(K.Gaussian(), [2, 0]),
    K.OnColumns(K.Linear(), 0).normalized() + K.OnColumns(K.Laplacian(), [1, 2]) + 1,
    K.Composed(K.Gaussian(sigma=9), squares),
    K.FeatureMap(squares),
    K.FeatureMap(row_sums),
    K.Custom(inner_products),
    K.Custom(inner_product, pairwise=True),
]
COUNTS = [K.MinMax(), K.MinMax() ** 2 + K.Gaussian(sigma=4)]
BITS = [
    K.Tanimoto(),
    K.Dice(),
    K.MonotoneConjunctive(degree=2),
    K.MonotoneDNF(clauses=3, degree=2),
    K.MonotoneDNF().normalized(),
    0.5 * K.Tanimoto() + K.Gaussian(sigma=3) ** 2,
    K.Tanimoto() + K.Custom(inner_products) + K.Dice(),
    K.Euclidean(geometric),
    K.JohnsonKernel((1, 0.5), (1, 2), links=(0, 8)),
    K.HammingKernel((1, 0.5), (1, 4), 10.0),
    K.KrawtchoukKernel((1, 0.5), (1, 2)),
    K.LayerUniversal(),
    K.Conjunction(2),
]
STRINGS = [
    K.Subsequence(),
    K.Subsequence(decay=0.7, normalize=False),
    K.GapWeighted(3),
    K.GapWeighted([1, 3], weights=[1, 2], normalize=False),
    K.Spectrum(2),
    K.Spectrum([1, 4], normalize=False),
    K.SubsequenceMixture(
        contiguous=(1, 2), spaced=(1,), aligned=(1,), composition=1, mismatches=1, size=1
    ),
    (K.Spectrum(1, normalize=False) + 1).normalized() * K.Subsequence(),
]
NUMERIC = [*REALS, *COUNTS, *BITS]
EVERY = [*NUMERIC, *STRINGS]
ABSTRACT = {K.Kernel, K.EuclideanKernel, K.RadialKernel, K.Family}


def bits(rng, rows, width=12):
    return rng.random((rows, width)) < rng.uniform(0.2, 0.7, (rows, 1))


def strings(rng, rows):
    words = ["".join(rng.choice(list("abcé"), rng.integers(3, 10))) for _ in range(rows)]
    return np.array(words, dtype=object)


def rows_for(kernel, rng, rows):
    """Random rows of the widest kind that a kernel of this catalogue takes."""
    if kernel in STRINGS:
        return strings(rng, rows)
    if kernel in COUNTS:
        return rng.poisson(1.0, (rows, 12))
    return bits(rng, rows) if kernel in BITS else rng.normal(size=(rows, 12))


def assert_close(actual, expected, tolerance=1e-11):
    """Equal in shape, and in value to a share of the largest entry."""
    expected = np.asarray(expected, dtype=float)
    assert np.shape(actual) == expected.shape
    assert np.isfinite(expected).all()
    scale = np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


def assert_psd(matrix):
    assert_close(matrix, matrix.T)
    values = np.linalg.eigvalsh(matrix)
    assert values[0] >= -1e-10 * values[-1]
