"""How the variance of a product kernel splits among interaction orders."""

import numpy as np

from eukern.runtime.arrays import Array


def product_orders(shares: Array, highest: int | None = None) -> Array:
    """The share of each order 0..highest in a product of unit kernels, one for each column.

    A factor is its mean over pairs, 1 - share, plus a part that varies. Order j gathers the
    products with j varying parts, so the result is the Poisson-binomial distribution of the
    `shares`. By default it goes on until less than 1e-12 is left.
    """
    shares = np.asarray(shares, dtype=float)
    shares = shares[shares > 0]
    if highest is None:  # by Bernstein's inequality
        highest = min(int(shares.sum() + 7.5 * np.sqrt(shares.sum()) + 19), len(shares))
    # Multiply the polynomials 1 - share + share * z in pairs. No term is negative, so none cancels.
    factors = np.array([np.append(1 - shares, 1.0), np.append(shares, 0.0)])
    while factors.shape[1] > 1:
        if factors.shape[1] % 2:
            factors = np.column_stack([factors, np.eye(len(factors), 1)])
        left, right = np.hsplit(factors, 2)
        length = len(factors)
        factors = np.zeros((min(2 * length - 1, highest + 1), left.shape[1]))
        for order in range(min(length, len(factors))):
            factors[order : order + length] += left[order] * right[: len(factors) - order]
    found = factors[: highest + 1, 0]
    return np.pad(found, (0, highest + 1 - len(found)))
