"""The mixture with the greatest centred alignment to the targets (Cortes et al., 2012)."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from eukern.kernels.base import Rows
from eukern.kernels.family import Family
from eukern.learning.problem import Problem
from eukern.runtime.arrays import Array
from eukern.runtime.threads import checkpoint, parallel_map


def learn_by_alignment(family: Family, rows: Rows, blocks: Sequence[Problem]) -> Array:
    """The weights w >= 0 that bring the centred sum w_j K_j closest to the centred y y'."""
    units = np.eye(len(family.labels))

    def products(block: Problem) -> Array:
        evaluate, shares = family.on(rows[block.rows]), block.weights / block.weights.sum()

        def centred(matrix: Array) -> Array:
            matrix = matrix - shares @ matrix
            matrix -= (matrix @ shares)[:, None]
            return matrix * np.outer(block.weights, block.weights)

        y = block.y.reshape(len(block.y), -1)
        found = []
        for unit in units:
            checkpoint()
            gram, pullback = evaluate(unit)
            found.append(pullback(centred(gram)))
        return np.array([*found, pullback(centred(y @ y.T))])

    total = np.sum(parallel_map(products, blocks), axis=0)
    between, with_target = total[:-1], total[-1]
    sizes = np.sqrt(np.maximum(between.diagonal(), 0))
    used = sizes > 1e-10 * np.abs(with_target).max() / max(np.abs(with_target).max() ** 0.5, 1e-300)
    weights = np.zeros(len(units))
    if used.any():
        values, vectors = np.linalg.eigh(
            between[np.ix_(used, used)] / np.outer(sizes[used], sizes[used])
        )
        roots, vectors = np.sqrt(values[values > 1e-12]), vectors[:, values > 1e-12].T
        aim = vectors @ (with_target[used] / sizes[used]) / roots
        weights[used] = nnls(roots[:, None] * vectors, aim)[0] / sizes[used]
    return weights if weights.any() else np.ones(len(units))
