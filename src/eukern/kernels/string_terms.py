"""Sums of kernels on counts of substrings. The cost is linear in the strings' lengths."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import sparse

from eukern.data.table import Table
from eukern.kernels.base import Kernel
from eukern.pairs.sequences import Sequences, encode, joined
from eukern.pairs.substrings import Overlaps, Pattern, count, squared_norms
from eukern.runtime.arrays import Array, spans
from eukern.runtime.linalg import mirror_lower
from eukern.runtime.threads import parallel_map, thread_count, using_threads

# From some rows of a, and a number of leading rows of b, to a new array of their values.
Tiles: TypeAlias = Callable[[slice, int], Array]

_TILE_ROWS = 64
_SYMBOLS_AT_A_TIME = 1_000_000


class Term(ABC):
    """One kernel of the sum. Without `b`, it compares `a` with itself."""

    @abstractmethod
    def tiles(self, a: Sequences, b: Sequences | None) -> Tiles: ...

    def diagonal(self, rows: Sequences) -> Array:
        return np.ones(len(rows))

    def matmul(self, a: Sequences, b: Sequences, coef: Array) -> Array:
        tile = self.tiles(a, b)
        parts = parallel_map(lambda rows: tile(rows, len(b)) @ coef, spans(len(a), _TILE_ROWS))
        return np.concatenate(parts)


@dataclass(frozen=True)
class Counts(Term):
    """The inner product of the counts of a pattern."""

    pattern: Pattern

    def vectors(self, rows: Sequences) -> sparse.csr_array:
        return count(rows, self.pattern)

    def both(self, a: Sequences, b: Sequences | None) -> tuple[sparse.csr_array, sparse.csr_array]:
        vectors = self.vectors(a if b is None else joined(a, b))
        return (vectors, vectors) if b is None else (vectors[: len(a)], vectors[len(a) :])

    def tiles(self, a: Sequences, b: Sequences | None) -> Tiles:
        return Overlaps(*self.both(a, b)).block

    def diagonal(self, rows: Sequences) -> Array:
        return squared_norms(self.vectors(rows))

    def matmul(self, a: Sequences, b: Sequences, coef: Array) -> Array:
        left, right = self.both(a, b)
        return np.asarray(left @ (right.T @ coef))


@dataclass(frozen=True)
class Cosine(Counts):
    """The cosine of the counts, each raised to `power`. A string with no counts gives 0."""

    power: float = 0.5

    def vectors(self, rows: Sequences) -> sparse.csr_array:
        vectors = count(rows, self.pattern)
        vectors.data **= self.power
        vectors.data /= np.repeat(np.sqrt(squared_norms(vectors)), np.diff(vectors.indptr))
        return vectors

    def diagonal(self, rows: Sequences) -> Array:
        return (rows.lengths >= self.pattern.length + min(self.pattern.gaps)).astype(float)


@dataclass(frozen=True)
class Closeness(Term):
    """exp(-|u - v|^2 / scale), where u and v are the unit vectors of `cosine`."""

    cosine: Cosine
    scale: float

    def tiles(self, a: Sequences, b: Sequences | None) -> Tiles:
        cosines = self.cosine.tiles(a, b)
        left, right = (self.cosine.diagonal(x) / self.scale for x in (a, a if b is None else b))

        def tile(rows: slice, columns: int) -> Array:
            exponents = cosines(rows, columns)
            exponents *= 2 / self.scale
            exponents -= left[rows, None]
            exponents -= right[:columns]
            return np.exp(exponents, out=exponents)

        return tile


class Size(Term):
    """(1 + the shorter string's length) / (1 + the longer one's)."""

    def tiles(self, a: Sequences, b: Sequences | None) -> Tiles:
        left, right = (x.lengths + 1.0 for x in (a, a if b is None else b))

        def tile(rows: slice, columns: int) -> Array:
            p, q = left[rows, None], right[:columns]
            return np.asarray(np.minimum(p, q) / np.maximum(p, q))

        return tile


class SumOfTerms(Kernel):
    """A weighted sum of terms. Each counts its substrings once for a whole matrix or product."""

    @property
    @abstractmethod
    def _terms(self) -> list[tuple[float, Term]]:
        """The terms and their weights."""

    def prepare(self, table: Table) -> Sequences:
        return encode(table.sequences(self))

    def block(self, a: Sequences, b: Sequences) -> Array:
        with using_threads(1):
            return self.matrix(a, b)

    def diagonal(self, rows: Sequences) -> Array:
        return sum((w * term.diagonal(rows) for w, term in self._terms), np.zeros(len(rows)))

    def matrix(self, a: Sequences, b: Sequences | None = None) -> Array:
        out = np.zeros((len(a), len(a if b is None else b)))

        def add(ready: list[tuple[float, Tiles]], rows: slice) -> None:
            columns = rows.stop if b is None else len(b)
            for weight, tile in ready:
                values = tile(rows, columns)
                values *= weight
                out[rows, :columns] += values

        terms = self._terms
        for wave in spans(len(terms), thread_count()):  # holds one term's counts for each thread
            ready = parallel_map(lambda term: (term[0], term[1].tiles(a, b)), terms[wave])
            parallel_map(partial(add, ready), spans(len(a), _TILE_ROWS)[::-1])
        if b is None:
            mirror_lower(out)
        return out

    def matmul(self, a: Sequences, b: Sequences, coef: Array) -> Array:
        def product(rows: Sequences, term: tuple[float, Term]) -> Array:
            return term[0] * term[1].matmul(rows, b, coef)

        # Terms with explicit counts run side by side; the others spread their own tiles.
        linear = [term for term in self._terms if isinstance(term[1], Counts)]
        others = [term for term in self._terms if not isinstance(term[1], Counts)]
        out = np.zeros((len(a), *coef.shape[1:]))
        share = max(_SYMBOLS_AT_A_TIME, len(b.symbols)) / max(len(a.symbols), 1)
        for span in spans(len(a), int(share * len(a))):
            job = partial(product, a[span])
            out[span] = sum([*parallel_map(job, linear), *map(job, others)])
        return out
