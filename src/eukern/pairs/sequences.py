"""Strings and tuples of tokens, as one array of integer symbols."""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from eukern.runtime.arrays import Array, Index


@dataclass(frozen=True, eq=False)
class Sequences:
    """Row i is symbols[starts[i]:starts[i + 1]]. Symbols are non-negative."""

    symbols: Array
    starts: Array

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: Index) -> "Sequences":
        old = self.starts[:-1][rows]
        lengths = self.starts[1:][rows] - old
        starts = _starts(lengths)
        positions = np.repeat(old - starts[:-1], lengths) + np.arange(starts[-1])
        return Sequences(self.symbols[positions], starts)

    @property
    def lengths(self) -> Array:
        return np.diff(self.starts)


def _starts(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def encode(rows: Sequence[str | tuple[str, ...]] | Array) -> Sequences:
    """A character is its code point and a longer token its hash, so no vocabulary is needed."""
    starts = _starts(np.fromiter(map(len, rows), dtype=np.int64, count=len(rows)))
    if all(isinstance(row, str) for row in rows):
        text = "".join(rows).encode("utf-32-le", "surrogatepass")  # type: ignore[arg-type]
        return Sequences(np.frombuffer(text, dtype="<u4").astype(np.int64), starts)
    symbols = map(cache(_symbol), chain.from_iterable(rows))
    return Sequences(np.fromiter(symbols, dtype=np.int64, count=starts[-1]), starts)


def _symbol(token: str) -> int:
    if len(token) == 1:
        return ord(token)
    digest = hashlib.blake2b(token.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return sys.maxunicode + 1 + (int.from_bytes(digest, "little") >> 2)


def joined(a: Sequences, b: Sequences) -> Sequences:
    """The rows of `a`, then those of `b`."""
    starts = np.concatenate([a.starts, b.starts[1:] + a.starts[-1]])
    return Sequences(np.concatenate([a.symbols, b.symbols]), starts)
