"""Training rows in a canonical form: no zero weights, no repeats, and one fixed order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eukern.data.hashing import row_keys
from eukern.data.table import Table
from eukern.runtime.arrays import Array, spans

_MOST_TALLIED = 10**7


@dataclass(frozen=True, eq=False)
class Examples:
    """The distinct (row, target) pairs of the training data.

    Attributes
    ----------
    table, y, weights
        The rows; their class numbers, or one column for each target; and their summed weights.
    origins
        Where each one first stood in the X that was given to `fit`.
    points
        Equal for equal rows, which stand together.
    groups
        Equal for rows that must be held out together.
    """

    table: Table
    y: Array
    weights: Array
    origins: Array
    points: Array
    groups: Array

    def __len__(self) -> int:
        return len(self.y)

    @property
    def replicated(self) -> bool:
        """Whether many equal rows have different targets, and so show the noise itself."""
        return bool(self.points[-1] + 1 < 0.75 * len(self))

    def tallies(self) -> Array | None:
        """How often each example was observed, if replicates agree often, as ratings and counts do.

        Anywhere else, equal examples are taken for copies, which hold no more evidence than one.
        """
        if not self.replicated or self.weights.max() > 2**53 or (self.weights % 1).any():
            return None
        counts = self.weights.astype(np.int64)
        counts //= np.gcd.reduce(counts)
        return counts if 1.5 * len(self) < counts.sum(dtype=float) < _MOST_TALLIED else None

    def pooled(self) -> tuple[Array, Array, Array]:
        """One example for each point: its position, mean target and total weight."""
        starts = np.flatnonzero(np.diff(self.points, prepend=-1))
        weights = np.add.reduceat(self.weights, starts)
        sums = np.add.reduceat(self.weights[:, None] * self.y, starts)
        return starts, sums / weights[:, None], weights


def merge_examples(
    table: Table, y: Array, weights: Array, groups: Array | None, dosages: Sequence[int] = ()
) -> Examples:
    """Drop zero weights, merge repeats into weights, and sort by a hash of the row.

    The result depends on neither the order of the rows nor, for the `dosages` columns, on which
    allele is counted.
    """
    keys = row_keys(_with_minor_alleles(table, weights, dosages) if len(dosages) else table)
    kept = np.flatnonzero(weights)
    targets = y.reshape(len(y), -1)
    order = kept[np.lexsort((*targets[kept].T, keys[kept]))]
    new_point = np.append(True, keys[order][1:] != keys[order][:-1])
    starts = np.flatnonzero(
        new_point | np.append(True, np.diff(targets[order], axis=0).any(axis=1))
    )
    origins = order[starts]
    points = np.cumsum(new_point)[starts] - 1
    if groups is not None:
        groups = np.unique(np.minimum.reduceat(groups[order], starts), return_inverse=True)[1]
    return Examples(
        _compact_rows(table, origins),
        y[origins],
        np.add.reduceat(weights[order], starts),
        origins,
        points,
        points if groups is None else groups,
    )


def _with_minor_alleles(table: Table, weights: Array, dosages: Sequence[int]) -> Table:
    matrix: Any = table.numbers
    matrix = matrix.toarray().astype(float) if table.is_sparse else matrix.astype(float)
    centred = np.round(matrix[:, dosages] - 1, 6)
    known = np.nan_to_num(centred)
    first = known[(known != 0).argmax(axis=0), np.arange(len(dosages))]
    lean = np.round(weights @ known / weights.sum(), 9)
    matrix[:, dosages] = np.where(np.where(lean == 0, first, lean) > 0, -centred, centred)
    return replace(table, numbers=matrix)


def _compact_rows(table: Table, rows: Array) -> Table:
    """A copy of the rows, in single bytes where nothing is lost: the model keeps them."""
    matrix: Any = table.numbers
    if table.is_sparse or matrix.itemsize == 1:
        return table[rows]
    small = np.empty((len(rows), table.width), dtype=np.uint8)
    for span in spans(len(rows), (1 << 16) // max(table.width, 1)):
        tile = matrix[rows[span]]
        with np.errstate(invalid="ignore"):
            small[span] = tile
        if not np.array_equal(small[span], tile):
            return table[rows]
    return replace(table, numbers=small, texts={at: v[rows] for at, v in table.texts.items()})
