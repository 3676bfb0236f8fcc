"""The training rows that are most like a new one, and whether any is like it at all."""

from functools import cached_property

import numpy as np

from eukern.data.examples import Examples
from eukern.kernels.base import Kernel, Rows
from eukern.runtime.arrays import Array, spans
from eukern.runtime.threads import parallel_map

_TILE_VALUES = 1 << 19
_PROBED_ROWS = 1000
# The share of the training rows that would themselves be flagged, if each were new.
_FLAGGED_SHARE = 0.02


class Neighbourhood:
    """Similarity is 2 k(x, y) / (k(x, x) + k(y, y)): 1 for equal rows; k for a unit diagonal."""

    def __init__(self, kernel: Kernel, rows: Rows, examples: Examples) -> None:
        self.kernel, self.rows, self.points = kernel, rows, examples.points
        self.norms = kernel.diagonal(rows)

    def _similarities(self, rows: Rows) -> Array:
        values, sums = self.kernel.matrix(rows, self.rows), self.kernel.diagonal(rows)[:, None]
        values /= np.maximum((sums + self.norms) / 2, 1e-300)
        return np.minimum(values, 1, out=values)

    def _tiles(self, count: int) -> list[slice]:
        return spans(count, _TILE_VALUES // len(self.norms))

    def nearest(self, rows: Rows, count: int) -> tuple[Array, Array]:
        """For each prepared row, the `count` most similar examples and their similarities."""
        found, values = np.empty((len(rows), count), dtype=np.intp), np.empty((len(rows), count))

        def search(span: slice) -> None:
            tile = self._similarities(rows[span])
            if count == 1:
                best = tile.argmax(axis=1)[:, None]
            else:
                best = np.sort(np.argpartition(tile, -count, axis=1)[:, -count:], axis=1)
                order = np.argsort(-np.take_along_axis(tile, best, 1), axis=1, kind="stable")
                best = np.take_along_axis(best, order, 1)
            found[span], values[span] = best, np.take_along_axis(tile, best, 1)

        parallel_map(search, self._tiles(len(rows)))
        return found, values

    @cached_property
    def threshold(self) -> float:
        """Nearly every training row has another that is at least this similar to it."""

        def nearest_other(span: slice) -> Array:
            tile = self._similarities(self.rows[span])
            return tile.max(axis=1, where=self.points[span, None] != self.points, initial=-1.0)

        found = parallel_map(nearest_other, self._tiles(min(len(self.norms), _PROBED_ROWS)))
        return float(np.quantile(np.concatenate(found), _FLAGGED_SHARE)) - 1e-9
