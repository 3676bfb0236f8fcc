"""A Gram matrix whose rows stay on Dask's workers.

The solver runs where it was called, and holds vectors. Each product is a graph of tasks, which
Dask schedules, and repeats if a worker is lost. Sums are taken in a fixed order.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eukern.data.partitions import Lazy, Partitions, compute, constant, later, persist
from eukern.data.table import Table
from eukern.runtime.arrays import Array, Index, spans
from eukern.solvers.gram import ALL, ComputedGram

# Up to this many rows are copied to one place, so that a task sees them as one block.
_FEW_ROWS = 4096
_TASK_ROWS = 8192
_TASK_PARTITIONS = 8
_REMEMBERED = 2


@dataclass(frozen=True, eq=False)
class DistributedGram:
    """The Gram matrix of the rows of `partitions` that stand at `positions`."""

    partitions: Partitions
    positions: Array
    kernel: Lazy
    prepared: tuple[Lazy, ...]
    cost: float
    _copies: dict[bytes, Lazy] = field(default_factory=dict)
    is_remote = True

    @classmethod
    def of(cls, kernel: Any, partitions: Partitions) -> "DistributedGram":
        (sent,) = persist([constant(kernel)])
        prepared = persist([later(_prepare, sent, table) for table in partitions.tables])
        cost = max(compute([later(_cost, rows) for rows in prepared]))
        return cls(partitions, np.arange(len(partitions)), sent, tuple(prepared), cost)

    def __len__(self) -> int:
        return len(self.positions)

    def subset(self, rows: Array) -> "DistributedGram":
        return replace(self, positions=self.positions[rows])

    def diagonal(self) -> Array:
        tiles, out = list(self._tiles(ALL)), np.empty(len(self))
        tasks = [later(_diagonal, self.kernel, rows) for _, rows in tiles]
        for (among, _), values in zip(tiles, compute(tasks), strict=True):
            out[among] = values
        return out

    def block(self, rows: Index, columns: Index | None = None) -> Array:
        columns = rows if columns is None else columns
        height, width = len(self.positions[rows]), len(self.positions[columns])
        out, sides = np.empty((height, width)), list(self._tiles(columns))
        for among, tile in self._tiles(rows):
            tasks = [later(_matrix, self.kernel, tile, side) for _, side in sides]
            for (places, _), values in zip(sides, compute(tasks), strict=True):
                out[np.ix_(among, places)] = values
        return out

    def matmul(self, coef: Array, rows: Index = ALL, columns: Index = ALL) -> Array:
        terms = [later(_term, side, coef=coef[places]) for places, side in self._tiles(columns)]
        targets, tasks = [], []
        for among, tile in self._tiles(rows):
            sums = [
                later(_product, self.kernel, tile, *terms[span])
                for span in spans(len(terms), _TASK_PARTITIONS)
            ]
            targets.append(among)
            tasks.append(sums[0] if len(sums) == 1 else later(_total, *sums))
        out = np.zeros((len(self.positions[rows]), *coef.shape[1:]))
        for among, values in zip(targets, compute(tasks), strict=True):
            out[among] = values
        return out

    def _tiles(self, rows: Index) -> Iterator[tuple[Array, Lazy]]:
        """The rows in lazy, prepared pieces, each with its places among them."""
        positions = self.positions[rows]
        if 0 < len(positions) <= min(_FEW_ROWS, len(self.partitions) // 2):
            yield np.arange(len(positions)), self._copy(positions)
            return
        for owner, among, own in self.partitions.locate(positions):
            for span in spans(len(own), _TASK_ROWS):
                yield among[span], later(_slice, self.prepared[owner], rows=own[span])

    def _copy(self, positions: Array) -> Lazy:
        """A few rows on one worker. The latest are kept, as centres are asked for again."""
        key = positions.tobytes()
        rows = self._copies.pop(key, None)
        if rows is None:
            (rows,) = persist([later(_prepare, self.kernel, self.partitions.take(positions))])
        self._copies[key] = rows
        if len(self._copies) > _REMEMBERED:
            del self._copies[next(iter(self._copies))]
        return rows


def _prepare(kernel: Any, table: Table) -> Any:
    return kernel.prepare(table)


def _cost(rows: Any) -> float:
    return ComputedGram(None, rows).cost


def _slice(prepared: Any, rows: Array) -> Any:
    return prepared[rows]


def _diagonal(kernel: Any, rows: Any) -> Array:
    return kernel.diagonal(rows)


def _matrix(kernel: Any, rows: Any, columns: Any) -> Array:
    return kernel.matrix(rows, columns)


def _term(rows: Any, coef: Array) -> tuple[Any, Array]:
    return rows, coef


def _product(kernel: Any, rows: Any, *terms: tuple[Any, Array]) -> Array:
    return _total(*(kernel.matmul(rows, columns, coef) for columns, coef in terms))


def _total(*parts: Array) -> Array:
    return np.sum(parts, axis=0)
