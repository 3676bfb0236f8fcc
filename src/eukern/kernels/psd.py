"""Whether a function is positive semidefinite on a sample of rows."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from eukern.data.conversion import as_table
from eukern.kernels.arguments import is_number
from eukern.kernels.custom import as_kernel
from eukern.runtime.arrays import Array
from eukern.runtime.memory import require_memory

_MOST_ROWS_TO_PRUNE = 64


@dataclass(frozen=True, eq=False)
class PsdWitness:
    """A few rows that prove that a function k is not a kernel.

    Attributes
    ----------
    rows
        Their positions in the sample. Let K be k on these rows.
    coef
        A vector c with c' K c < 0. It is None if the fault is that K is not symmetric.
    value
        c' K c, or K[0, 1] - K[1, 0] if K is not symmetric.
    """

    rows: Array
    coef: Array | None
    value: float


@dataclass(frozen=True, eq=False)
class PsdCheck:
    """The outcome of `check_psd`. As a bool, it is `is_psd`.

    Attributes
    ----------
    is_psd
        False is a proof that the function is no kernel. True speaks only for this sample.
    least_eigenvalue
        That of the sample's matrix, or of its symmetric part.
    witness
        The proof, or None.
    """

    is_psd: bool
    least_eigenvalue: float
    witness: PsdWitness | None

    def __bool__(self) -> bool:
        return self.is_psd


def check_psd(kernel: Any, X: Any, *, tol: float = 1e-9) -> PsdCheck:
    """Test that K = k(X, X) is symmetric, and that c' K c >= 0 for every c.

    Parameters
    ----------
    kernel
        A kernel, or a function f(X, Y) that returns a matrix.
    X
        The sample. The time grows as the cube of its rows.
    tol
        What to put down to rounding, relative to the largest eigenvalue once K is scaled to a unit
        diagonal. Use about 1e-5 for a function that computes in float32.
    """
    kernel, table = as_kernel(kernel), as_table(X)
    if not is_number(tol) or not 0 <= tol < math.inf:
        raise ValueError(f"tol must be a finite number that is not negative, not {tol!r}.")
    if not len(table):
        raise ValueError("X has no rows, so there is nothing to check.")
    require_memory(40 * len(table) ** 2, f"Checking {len(table):,} rows", "Give fewer rows.")
    rows = kernel.prepare(table)
    matrix = kernel.matrix(rows, rows)  # both halves, so that asymmetry shows
    if not np.isfinite(matrix).all():
        raise ValueError(f"{kernel!r} returned NaN or infinity.")
    witness = _find_witness(matrix, tol)
    return PsdCheck(witness is None, _least_eigenvalue((matrix + matrix.T) / 2), witness)


def _find_witness(matrix: Array, tol: float) -> PsdWitness | None:
    # Scaled, so that a fault among small rows is not lost in the rounding of large ones.
    floor = 1e-5 * np.abs(matrix).max() or 1.0
    scales = np.maximum(np.abs(matrix.diagonal()), floor) ** -0.5
    scaled = matrix * scales * scales[:, None]
    values, vectors = linalg.eigh((scaled + scaled.T) / 2)
    rounding = tol * np.abs(values).max()

    skew = np.abs(scaled - scaled.T)
    if skew.max() > rounding:
        i, j = np.unravel_index(skew.argmax(), skew.shape)
        return PsdWitness(np.array([i, j]), None, float(matrix[i, j] - matrix[j, i]))
    if values[0] >= -rounding:
        return None

    clearly_negative = min(-rounding, 1e-3 * values[0])
    rows = _few_rows(scaled, np.argsort(-np.abs(vectors[:, 0]), kind="stable"), clearly_negative)
    coef = linalg.eigh(scaled[np.ix_(rows, rows)])[1][:, 0] * scales[rows]
    coef /= coef[np.abs(coef).argmax()]
    return PsdWitness(rows, coef, float(coef @ matrix[np.ix_(rows, rows)] @ coef))


def _few_rows(matrix: Array, ranked: Array, bound: float) -> Array:
    """Few of the ranked rows on which the matrix still has an eigenvalue below the bound."""

    def fails(rows: Array) -> bool:
        return len(rows) > 0 and _least_eigenvalue(matrix[np.ix_(rows, rows)]) < bound

    kept = ranked[: bisect_left(range(len(ranked)), True, key=lambda size: fails(ranked[:size]))]
    if len(kept) <= _MOST_ROWS_TO_PRUNE:
        for row in kept[::-1]:
            kept = fewer if fails(fewer := kept[kept != row]) else kept
    return np.sort(kept)


def _least_eigenvalue(matrix: Array) -> float:
    return float(linalg.eigvalsh(matrix, subset_by_index=(0, 0))[0])
