"""The family of kernels of sets: the Johnson scheme's vertices, linked or layer by layer."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eukern.data.table import Table
from eukern.kernels.arguments import check_whole
from eukern.kernels.family import Evaluator, Family, Pullback
from eukern.kernels.johnson import JohnsonKernel, link_table
from eukern.kernels.terms import check_set
from eukern.kernels.value import Value
from eukern.pairs.bits import Bits, require_bits
from eukern.pairs.codes import CodeMatrix, set_codes
from eukern.runtime.arrays import Array
from eukern.runtime.memory import require_memory
from eukern.schemes.cross_layer import zonal_table

DEGREES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24)
LINKS = (0.0, 1.0, 8.0)


@dataclass(frozen=True, kw_only=True)
class JohnsonFamily(Family, Value):
    """K = sum over degrees j and links s of w_js Z_j(p, q, t) (min(p, q) / max(p, q))^s.

    The rows are bits: p and q count the ones of each, t those that they share, and Z_j is
    `schemes.zonal`. The rows with p ones form layer p. Members are `JohnsonKernel`.

    Parameters
    ----------
    link_layers : bool, default True
        False gives the family of Kothari and Livni: a weight for each degree of each training
        layer, and zero between layers and on all others.
    degrees : sequence of int, optional
        The interaction orders. By default 0, 1, 2, 3, 4, 6, 8, 12, 16 and 24, and also the highest
        if all training rows lie in one layer; without `link_layers`, all. Those that are zero on
        every training layer are left out.
    links : sequence of float, default (0, 1, 8)
        The powers s. Only the least is kept if all training rows lie in one layer. Not used
        without `link_layers`.
    layers, width : optional
        The training layers and the number of bits, which `fitted_to` fills in if `link_layers`
        is False.
    """

    link_layers: bool = True
    degrees: tuple[int, ...] | None = None
    links: tuple[float, ...] = LINKS
    layers: tuple[int, ...] | None = None
    width: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.link_layers, (bool, np.bool_)):
            raise ValueError(f"link_layers must be True or False, not {self.link_layers!r}.")
        check_set(self, "links")
        if self.degrees is not None:
            check_set(self, "degrees", whole=True)
        if self.layers is not None:
            if self.link_layers:
                raise ValueError("JohnsonFamily takes layers only with link_layers=False.")
            check_set(self, "layers", whole=True)
        if self.width is not None:
            check_whole(self, "width", least=max(self.layers or (0,)))

    def fitted_to(self, table: Table) -> "JohnsonFamily":
        bits = self.prepare(table)
        if not len(bits):
            raise ValueError("JohnsonFamily cannot be fitted to no rows.")
        top = int(np.minimum(bits.layers, bits.width - bits.layers).max())
        if self.degrees is not None and self.degrees[0] > top:
            raise ValueError(
                f"Every degree of {self} is zero on these rows, whose highest degree is {top}."
            )
        if not self.link_layers:
            return replace(self, layers=tuple(bits.layers), width=bits.width)
        one_layer = len(bits.layers) == 1
        # Without its top degree, a layer's kernels could not approach the identity.
        degrees = self.degrees or (*DEGREES, *[top] * one_layer)
        links = self.links[:1] if one_layer else self.links
        return replace(self, degrees=tuple(j for j in degrees if j <= top), links=links)

    @cached_property
    def _terms(self) -> tuple[Array, Array]:
        """For each weight, its degree and its link or layer."""
        if self.link_layers:
            degrees = self.degrees or DEGREES
            return np.repeat(degrees, len(self.links)), np.tile(self.links, len(degrees))
        if self.layers is None or self.width is None:
            raise ValueError(f"{self} depends on the training rows. Call fitted_to first.")
        every = [np.arange(min(p, self.width - p) + 1) for p in self.layers]
        kept = every if self.degrees is None else [j[np.isin(j, self.degrees)] for j in every]
        return np.concatenate(kept), np.repeat(self.layers, [len(j) for j in kept])

    @property
    def labels(self) -> tuple[str, ...]:
        if not self.link_layers:
            return tuple(f"layer {p}, degree {j}" for j, p in zip(*self._terms, strict=True))
        if self.links == (0,):
            return tuple(f"degree {j}" for j in self._terms[0])
        return tuple(f"degree {j}, link {s:g}" for j, s in zip(*self._terms, strict=True))

    def plain_weights(self) -> list[Array]:
        if not self.link_layers:
            return []
        degrees, links = self._terms
        weights = 0.25**degrees * (links == links.min())
        return [weights / weights.sum()]

    def simplices(self) -> Array:
        if self.link_layers:
            return super().simplices()
        return np.unique(self._terms[1], return_inverse=True)[1]

    def prepare(self, table: Table) -> Bits:
        return require_bits(table, "JohnsonFamily")

    def at(self, weights: Array) -> JohnsonKernel:
        degrees, factors = map(tuple, self._terms)
        if self.link_layers:
            return JohnsonKernel(tuple(weights), degrees, links=factors)
        return JohnsonKernel(tuple(weights), degrees, layers=factors)

    def on(self, rows: Bits) -> Evaluator:
        purpose = f"Learning a JohnsonFamily on {len(rows):,} rows at once"
        require_memory(12 * len(rows) ** 2, purpose)
        codes, p, q, t = set_codes(rows)
        if not self.link_layers:
            return self._on_layers(rows.width, codes, p, q, t)
        degrees, links = self.degrees or DEGREES, np.array(self.links)
        require_memory(8 * codes.count * (len(degrees) + 2 * len(links) + 8), purpose)
        # The table of all vertices is the product of these two, and several times their size.
        vertices, linkage = zonal_table(rows.width, p, q, t, degrees), link_table(p, q, links)

        def pullback(W: Array) -> Array:
            return ((linkage * codes.histogram(W)) @ vertices).T.reshape(-1)

        def evaluate(weights: Array) -> tuple[Array, Pullback]:
            by_link = np.reshape(weights, (len(degrees), len(links))).T @ vertices.T
            return codes.lookup(np.einsum("sc,sc->c", by_link, linkage)), pullback

        return evaluate

    def _on_layers(self, n: int, codes: CodeMatrix, p: Array, q: Array, t: Array) -> Evaluator:
        degrees, layers = self._terms
        within, parts = np.flatnonzero(p == q), []
        for layer in np.intersect1d(p[within], layers):
            at, terms = within[p[within] == layer], np.flatnonzero(layers == layer)
            parts.append((at, terms, zonal_table(n, p[at], q[at], t[at], degrees[terms])))

        def pullback(W: Array) -> Array:
            sums, gradient = codes.histogram(W), np.zeros(len(degrees))
            for at, terms, vertices in parts:
                gradient[terms] = sums[at] @ vertices
            return gradient

        def evaluate(weights: Array) -> tuple[Array, Pullback]:
            table = np.zeros(codes.count)
            for at, terms, vertices in parts:
                table[at] = vertices @ weights[terms]
            return codes.lookup(table), pullback

        return evaluate

    def order_variances(self, weights: Array, rows: Bits) -> Array:
        # A vertex is 1 on the diagonal of the layers where it lives, and 0 elsewhere.
        degrees, factors = self._terms
        layers = rows.layers[:, None]
        alive = degrees <= np.minimum(layers, rows.width - layers)
        if not self.link_layers:
            alive &= factors == layers
        return np.bincount(degrees, weights * (np.bincount(rows.ranks) @ alive) / len(rows))
