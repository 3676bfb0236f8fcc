"""Named functions g(p, q, t), and their whole matrices by brute force."""

from fractions import Fraction
from itertools import product

import numpy as np

FUNCTIONS = {
    "tanimoto": lambda p, q, t: t / (p + q - t) if p + q else 1,
    "rbf_half": lambda p, q, t: Fraction(1, 2) ** (p + q - 2 * t),
    "dice": lambda p, q, t: 2 * t / (p + q) if p + q else 1,
    "distance_le_1": lambda p, q, t: p + q - 2 * t <= 1,
    "overlap": lambda p, q, t: t / min(p, q) if p * q else int(p == q),
}


def cube(n, layer=None):
    points = np.array(list(product([0, 1], repeat=n)))
    return points if layer is None else points[points.sum(axis=1) == layer]


def codes(X):
    X = np.asarray(X, dtype=int)
    return np.broadcast_arrays(X.sum(axis=1)[:, None], X.sum(axis=1), X @ X.T)


def whole_matrix(g, X, dtype=float):
    known = {}

    def entry(*code):
        if code not in known:
            known[code] = g(*map(Fraction, code))
        return known[code]

    return np.frompyfunc(entry, 3, 1)(*codes(X)).astype(dtype)


def fractions(texts):
    return [Fraction(text) for text in texts]
