"""Kernels that see a pair of rows only through two norms and an inner product."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from eukern.data.table import Table
from eukern.kernels.base import Kernel, Rows
from eukern.pairs import points
from eukern.pairs.bits import Bits, packed_together, require_bits, require_same_width, try_pack
from eukern.pairs.codes import coded, overlaps
from eukern.pairs.packed import FUSED_COLUMNS, Coding, Pairs, tiled_product
from eukern.pairs.tables import tables_of
from eukern.runtime.arrays import Array, spans
from eukern.runtime.threads import checkpoint

_STEP_VALUES = 1 << 15  # evaluated at once, so that a formula's temporaries stay in cache


class EuclideanKernel(Kernel):
    """k(x, y) = g(p, q, t), with p = |x|^2, q = |y|^2 and t = <x, y>.

    A subclass gives `values`. On bits it is tabulated once, and compiled loops look pairs up.
    On real numbers it is applied to tiles of inner products.
    """

    @abstractmethod
    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        """g for rows of width n. The arguments are float64 arrays that broadcast; leave them be."""

    @property
    def needs_bits(self) -> bool:
        """Whether the kernel is defined only on zeros and ones."""
        return True

    @property
    def by_distance(self) -> bool:
        """Whether it depends on the squared distance p + q - 2t alone."""
        return False

    @property
    def uses_distance(self) -> bool:
        """Whether `real_values` reads the squared distance."""
        return self.by_distance

    def real_values(self, n: int, p: Array, q: Array, t: Array, squared: Array) -> Array:
        """`values`, given also p + q - 2t free of cancellation. Called if `uses_distance`."""
        if self.by_distance:
            return self.values(n, np.zeros(()), squared, np.zeros(()))
        return self.values(n, p, q, t)

    def prepare(self, table: Table) -> Rows:
        if self.needs_bits:
            return require_bits(table, self)
        bits = None if table.texts else try_pack(table.numbers)
        return points.as_points(table.matrix(self)) if bits is None else bits

    def diagonal(self, rows: Rows) -> Array:
        if not len(rows):
            return np.empty(0)
        if isinstance(rows, Bits):
            return self._evaluate(rows.width, *[rows.layers] * 3)[rows.ranks]
        p = rows.norms
        if self.uses_distance:
            return _filled(self.real_values(rows.width, p, p, p, np.zeros_like(p)), p.shape)
        return self._evaluate(rows.width, p, p, p)

    def block(self, a: Rows, b: Rows) -> Array:
        coding = self._coding(a, b)
        if not len(a) or not len(b):
            return np.empty((len(a), len(b)))
        if coding is not None:
            if a.is_packed and b.is_packed:
                return Pairs(a, b, coding).values(threaded=False)
            return coding.table[coded(a, b, coding)]
        if isinstance(a, Bits) and isinstance(b, Bits):
            return self._block_pair_by_pair(a, b)
        return self._block_of_points(*points.alike(a, b))

    def matrix(self, a: Rows, b: Rows | None = None) -> Array:
        other = a if b is None else b
        coding = self._coding(a, other)
        if coding is not None and (packed := packed_together(a, other)):
            return Pairs(*packed, coding).values(threaded=True)
        return super().matrix(a, b)

    def matmul(self, a: Rows, b: Rows, coef: Array) -> Array:
        if len(coef) != len(b):
            raise ValueError(f"There are {len(b)} rows, but {len(coef)} coefficients.")
        coding = self._coding(a, b)
        if coding is None or not coef.size or not (packed := packed_together(a, b)):
            return super().matmul(a, b, coef)
        columns = coef.reshape(len(b), -1)
        if columns.shape[1] <= FUSED_COLUMNS:
            out = Pairs(*packed, coding).product(columns)
        else:
            out = tiled_product(*packed, coding, columns)
        return out.reshape(len(a), *coef.shape[1:])

    def _coding(self, a: Rows, b: Rows) -> Coding | None:
        """How to look these pairs up, if they are bits and have a table."""
        require_same_width(a.width, b.width)
        if not (isinstance(a, Bits) and isinstance(b, Bits) and len(a) and len(b)):
            return None
        tables = tables_of(self)
        tabulate = tables.by_distance if self.by_distance else tables.by_layers
        return tabulate(a, b, lambda p, q, t: self._evaluate(a.width, p, q, t))

    def _evaluate(self, n: int, p: Array, q: Array, t: Array) -> Array:
        # Floats, because integer powers and products would overflow silently.
        p, q, t = (np.asarray(part, dtype=float) for part in (p, q, t))
        return _filled(self.values(n, p, q, t), t.shape)

    def _block_pair_by_pair(self, a: Bits, b: Bits) -> Array:
        t, out = overlaps(a, b), np.empty((len(a), len(b)))
        for rows in spans(len(a), _STEP_VALUES // len(b)):
            checkpoint()
            sides = a.weights[rows, None], b.weights
            out[rows] = self._evaluate(a.width, np.minimum(*sides), np.maximum(*sides), t[rows])
        return out

    def _block_of_points(self, a: points.Points, b: points.Points) -> Array:
        n, p, q = a.width, a.norms[:, None], b.norms[None, :]
        steps = spans(len(a), _STEP_VALUES // len(b))
        if self.by_distance:
            out, zero = points.squared_distances(a, b), np.zeros(())
            for rows in steps:
                out[rows] = self.real_values(n, zero, out[rows], zero, out[rows])
            return out
        out = points.inner_products(a, b)
        squared = points.squared_distances(a, b, out) if self.uses_distance else None
        for rows in steps:
            if squared is None:
                out[rows] = self.values(n, p[rows], q, out[rows])
            else:
                out[rows] = self.real_values(n, p[rows], q, out[rows], squared[rows])
        return out


def _filled(values: Any, shape: tuple[int, ...]) -> Array:
    """A new array, even if a formula gave a constant or one of its arguments."""
    out = np.empty(shape)
    out[...] = values
    return out


class RadialKernel(EuclideanKernel):
    """k(x, y) = f(|x - y|^2), on bits or real numbers. A subclass gives `of_distance`."""

    @abstractmethod
    def of_distance(self, n: int, squared: Array) -> Array:
        """f for rows of width n, at squared distances that are never negative."""

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        return self.of_distance(n, np.maximum(p + q - 2 * t, 0.0))

    def real_values(self, n: int, p: Array, q: Array, t: Array, squared: Array) -> Array:
        return self.of_distance(n, squared)

    @property
    def needs_bits(self) -> bool:
        return False

    @property
    def by_distance(self) -> bool:
        return True


@dataclass(frozen=True)
class Euclidean(EuclideanKernel):
    """k(x, y) = g(p, q, t), with p = |x|^2, q = |y|^2 and t = <x, y>, for your own g.

    On bits, p and q count the ones of each row and t those that they share. g is tabulated, so
    the kernel is as fast as a built-in one. `theory.certify` says whether g is a kernel.

    Parameters
    ----------
    g : callable
        A symmetric function of (p, q, t). It is given NumPy arrays if it takes them, and
        otherwise one triple at a time, as Python integers on bits. On bits it is asked only about
        triples that two rows can have, and its answers are kept.
    bits_only : bool, default True
        Refuse input other than zeros and ones. Pass False if g is a kernel on real vectors too.
    """

    g: Callable[..., Any]
    _: KW_ONLY
    bits_only: bool = True

    def __post_init__(self) -> None:
        if not callable(self.g):
            raise TypeError(f"Euclidean needs a function g(p, q, t), not {self.g!r}.")

    @property
    def needs_bits(self) -> bool:
        return self.bits_only

    def values(self, n: int, p: Array, q: Array, t: Array) -> Array:
        p, q, t = np.broadcast_arrays(p, q, t)
        values, swapped = self._call(p, q, t), self._call(q, p, t)
        with np.errstate(invalid="ignore"):
            margin = 1e-9 * np.abs(values).max(initial=0.0)
            faults = [
                (~np.isfinite(values), "is not finite"),
                (~(np.abs(values - swapped) <= margin), "changes when p and q are swapped"),
            ]
        for wrong, fault in faults:
            if wrong.any():
                triple = ", ".join(f"{part.flat[wrong.argmax()]:g}" for part in (p, q, t))
                raise ValueError(f"{self} is not a kernel: at (p, q, t) = ({triple}), g {fault}.")
        return values

    def _call(self, p: Array, q: Array, t: Array) -> Array:
        flat = [part.reshape(-1) for part in (p, q, t)]

        def on_arrays(at: slice) -> Array:
            parts = [part[at].astype(float) for part in flat]
            return _filled(self.g(*parts), parts[0].shape)

        with np.errstate(all="ignore"):
            # Code for single numbers fails on arrays or, like np.max([p, q]), mixes their entries.
            with suppress(TypeError, ValueError, IndexError):
                values, probes = on_arrays(slice(None)), [0, t.size // 2, t.size - 1]
                alone = [on_arrays(slice(at, at + 1))[0] for at in probes]
                if np.allclose(alone, values[probes], atol=0, equal_nan=True):
                    return values.reshape(t.shape)
            triples = zip(*(part.tolist() for part in flat), strict=True)
            return np.array([self._call_once(*triple) for triple in triples]).reshape(t.shape)

    def _call_once(self, *triple: float) -> float:
        try:
            return float(self.g(*(int(x) if float(x).is_integer() else x for x in triple)))
        except (ZeroDivisionError, OverflowError):
            return np.nan
