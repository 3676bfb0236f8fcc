"""Residuals of held-out rows, in closed form, from the inverse of a Gram matrix plus noise."""

import numpy as np

from eukern.runtime.arrays import Array
from eukern.runtime.linalg import cholesky, cholesky_invert


def precision(gram: Array, noise: Array, fit_intercept: bool) -> tuple[Array, float]:
    """Overwrite K with A = (K + diag(noise))^-1, and give the log determinant of that sum too.

    An intercept is a constant of unbounded variance: it takes A 1 1' A / 1' A 1 from A.
    """
    gram[np.diag_indices_from(gram)] += noise
    log_determinant = 2 * np.log(cholesky(gram).diagonal(), dtype=float).sum()
    inverse = cholesky_invert(gram)
    if fit_intercept:
        sums = inverse.sum(axis=1)
        inverse -= np.outer(sums / sums.sum(), sums)
        log_determinant += np.log(sums.sum())
    return inverse, float(log_determinant)


class Holdout:
    """Rows that leave together. With D the groups' blocks of A, their residuals are D^-1 A y."""

    def __init__(self, groups: Array) -> None:
        _, which, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        order = np.lexsort((which, sizes[which]))
        # One (groups, size) array of rows for each size of group, to solve many groups at once.
        self.batches = [
            order[sizes[which[order]] == size].reshape(-1, size) for size in np.unique(sizes)
        ]
        self.count = len(sizes)

    def inverse_blocks(self, inverse: Array) -> list[Array]:
        """D^-1 for each batch: the covariance of its groups' residuals."""
        blocks = (inverse[rows[:, :, None], rows[:, None, :]] for rows in self.batches)
        return [1 / block if block.shape[1] == 1 else np.linalg.inv(block) for block in blocks]

    def apply(self, inverse_blocks: list[Array], columns: Array) -> Array:
        """D^-1 columns."""
        out = np.empty_like(columns)
        for rows, blocks in zip(self.batches, inverse_blocks, strict=True):
            out[rows] = blocks @ columns[rows]
        return out

    def variances(self, inverse_blocks: list[Array]) -> Array:
        """The diagonal of D^-1."""
        out = np.empty(sum(rows.size for rows in self.batches))
        for rows, blocks in zip(self.batches, inverse_blocks, strict=True):
            out[rows] = blocks.diagonal(axis1=1, axis2=2)
        return out
