"""Mixtures of the Johnson scheme's vertices: the kernels of sets."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from eukern.kernels.euclidean import EuclideanKernel
from eukern.kernels.terms import check_list, in_steps
from eukern.pairs.bits import Bits
from eukern.runtime.arrays import Array
from eukern.schemes.cross_layer import zonal_table


def link_table(p: Array, q: Array, links: Array) -> Array:
    """(min(p, q) / max(p, q))^s for each link s (rows) and code (columns), with 0/0 = 1."""
    ratio = np.divide(np.minimum(p, q), np.maximum(p, q), out=np.ones(len(p)), where=p != q)
    # The codes of a pair of layers stand together, so few powers are needed.
    firsts = np.flatnonzero(np.diff(ratio, prepend=-1.0))
    return np.repeat(ratio[firsts] ** links[:, None], np.diff(firsts, append=len(p)), axis=1)


@dataclass(frozen=True)
class JohnsonKernel(EuclideanKernel):
    """k(x, y) = sum_i weights_i Z_{degrees_i}(p, q, t) c_i(p, q), a member of `JohnsonFamily`.

    The rows are bits: p and q count the ones of each, t those that they share, and Z is
    `schemes.zonal`. The factor c_i is (min(p, q) / max(p, q))^links_i; with `layers` it is 1 if
    p = q = layers_i and otherwise 0.

    Parameters
    ----------
    weights : sequence of float
        The weight of each term. None is negative.
    degrees : sequence of int
        The degree, or interaction order, of each term.
    links : sequence of float, optional
        For each term, how fast it falls as the numbers of ones differ. By default, 0.
    layers : sequence of int, optional
        For each term, the only layer on which it is not zero. Excludes `links`.
    """

    weights: tuple[float, ...]
    degrees: tuple[int, ...]
    _: KW_ONLY
    links: tuple[float, ...] | None = None
    layers: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        check_list(self, "weights")
        check_list(self, "degrees", whole=True, like="weights")
        if self.links is not None and self.layers is not None:
            raise ValueError("A JohnsonKernel has links or layers, not both.")
        if self.links is not None:
            check_list(self, "links", like="weights")
        if self.layers is not None:
            check_list(self, "layers", whole=True, like="weights")

    @cached_property
    def _grid(self) -> tuple[Array, Array, Array]:
        """The distinct links or layers, the distinct degrees, and the weight of each pair."""
        factors = self.layers or self.links or np.zeros(len(self.weights))
        factors, row = np.unique(factors, return_inverse=True)
        degrees, column = np.unique(self.degrees, return_inverse=True)
        weights = np.zeros((len(factors), len(degrees)))
        np.add.at(weights, (row, column), self.weights)
        return factors, degrees, weights

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        shape = np.broadcast(p, q, t).shape
        p, q, t = (np.broadcast_to(part, shape).reshape(-1) for part in (p, q, t))
        evaluate = self._linked if self.layers is None else self._layered
        return evaluate(n, p, q, t).reshape(shape)

    def _linked(self, n: int, p: Array, q: Array, t: Array) -> Array:
        links, degrees, weights = self._grid

        def part(at: slice) -> Array:
            by_link = weights @ zonal_table(n, p[at], q[at], t[at], degrees).T
            return np.einsum("sc,sc->c", by_link, link_table(p[at], q[at], links))

        return in_steps(len(t), len(degrees) // 3 + 1, part)

    def _layered(self, n: int, p: Array, q: Array, t: Array) -> Array:
        layers, degrees, weights = self._grid
        out, within = np.zeros(len(t)), np.flatnonzero(p == q)
        for row in np.flatnonzero(np.isin(layers, p[within])):
            at, used = within[p[within] == layers[row]], weights[row] > 0
            shared, inverse = np.unique(t[at], return_inverse=True)
            layer = np.full(len(shared), layers[row])
            table = zonal_table(n, layer, layer, shared, degrees[used])
            out[at] = (table @ weights[row, used])[inverse]
        return out

    def unseen_layers(self, rows: Bits) -> Array:
        """Which rows lie outside `layers`, so that the kernel is zero on them.

        Parameters
        ----------
        rows
            What `prepare` gave.
        """
        if self.layers is None:
            return np.zeros(len(rows), dtype=bool)
        return ~np.isin(rows.weights, self._grid[0])
