"""A table whose rows lie in partitions on Dask's workers. Dask is imported only once one is met.

Every partition keeps the recipe that made it, so Dask computes it again if its worker is lost.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from eukern.data.conversion import as_table, as_text
from eukern.data.table import Table, objects
from eukern.runtime.arrays import Array, spans
from eukern.runtime.threads import using_threads

# A value that Dask will compute, or holds on a worker.
Lazy: TypeAlias = Any

_PARTITION_ROWS = 16_384


def later(function: Callable[..., Any], *inputs: Lazy, **constants: Any) -> Lazy:
    """function(*inputs, **constants) as a task on one thread: Dask runs tasks side by side."""
    from dask import delayed

    # Dask would take dataclasses among the arguments apart, but it leaves a partial whole.
    task = partial(_on_one_thread, partial(function, **constants))
    return delayed(task, name=function.__name__.strip("_"), pure=False)(*inputs)


def constant(value: Any) -> Lazy:
    """A value that is sent to each worker once, however many tasks read it."""
    return later(_same, value=value)


def _same(value: Any) -> Any:
    return value


def _on_one_thread(function: Callable[..., Any], *inputs: Any) -> Any:
    with using_threads(1):
        return function(*inputs)


def _allowing_large_graphs() -> AbstractContextManager[Any]:
    """Coefficients travel inside the graph, since scattered data would be lost with its worker."""
    import dask

    if "distributed" not in sys.modules:  # undoing the setting would wipe its defaults
        return nullcontext()
    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})


def compute(values: Sequence[Lazy]) -> list[Any]:
    import dask

    with _allowing_large_graphs():
        return list(dask.compute(*values, optimize_graph=False))


def persist(values: Sequence[Lazy]) -> list[Lazy]:
    import dask

    with _allowing_large_graphs():
        return list(dask.persist(*values, optimize_graph=False))


def is_distributed(X: Any) -> bool:
    """Whether X is a Dask array, data frame or series, or is already in partitions."""
    if isinstance(X, Partitions):
        return True
    return "dask" in sys.modules and hasattr(X, "to_delayed") and hasattr(X, "__dask_graph__")


def lazy_tables(X: Any) -> tuple[list[Lazy], list[float]]:
    """A lazy table for each partition of X, and their lengths, which are NaN until known."""
    if isinstance(X, Partitions):
        return list(X.tables), list(X.lengths)
    if hasattr(X, "chunks"):
        X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1)) if max(X.numblocks[1:] or [1]) > 1 else X
        pieces, lengths = X.to_delayed().ravel(), list(X.chunks[0])
    else:
        pieces, lengths = X.to_delayed(), [np.nan] * X.npartitions
    return [later(as_table, piece) for piece in pieces], lengths


@dataclass(frozen=True, eq=False)
class Partitions:
    """Tables on the workers, none of them empty, whose rows are numbered end to end."""

    tables: tuple[Lazy, ...]
    lengths: tuple[int, ...]

    @classmethod
    def of(cls, X: Any) -> "Partitions":
        """Load a Dask collection onto the workers, or send them a table that is held here."""
        if isinstance(X, Partitions):
            return X
        if is_distributed(X):
            tables = lazy_tables(X)[0]
        else:
            whole = as_table(X)
            size = min(_PARTITION_ROWS, -(-len(whole) // 4))
            tables = [constant(whole[span]) for span in spans(len(whole), size)]
        tables = persist(tables)
        lengths = compute([later(len, table) for table in tables])
        kept = np.flatnonzero(lengths)
        return cls(tuple(tables[at] for at in kept), tuple(lengths[at] for at in kept))

    def __len__(self) -> int:
        return sum(self.lengths)

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum([0, *self.lengths])

    def map(self, function: Callable[..., Table], *inputs: Lazy) -> "Partitions":
        """function(*inputs, table) of each partition, kept on the workers."""
        tables = persist([later(function, *inputs, table) for table in self.tables])
        return replace(self, tables=tuple(tables))

    def locate(self, rows: Array) -> Iterator[tuple[int, Array, Array]]:
        """Each partition that has some of the rows: its number, which ones, and where in it."""
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        order = np.argsort(owners, kind="stable")
        for among in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
            if len(among):
                owner = int(owners[among[0]])
                yield owner, among, rows[among] - self._starts[owner]

    def take(self, rows: Array) -> Lazy:
        """One lazy table of the rows, in the order given."""
        found = list(self.locate(rows))
        pieces = [later(_select, self.tables[owner], rows=own) for owner, _, own in found]
        order = np.argsort(np.concatenate([among for _, among, _ in found]))
        return later(_assemble, *pieces, order=order)


def _select(table: Table, rows: Array) -> Table:
    return table[rows]


def _assemble(*pieces: Table, order: Array) -> Table:
    first, parts = pieces[0], [piece.numbers for piece in pieces]
    if any((piece.width, piece.names) != (first.width, first.names) for piece in pieces):
        raise ValueError("The partitions of X do not all have the same columns.")
    if any(piece.is_sparse for piece in pieces):
        numbers = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    else:
        numbers = np.concatenate(parts)  # type: ignore[arg-type]
    # A column of text reads as numbers in a partition in which all of it is missing.
    texts = {}
    for position in sorted({position for piece in pieces for position in piece.texts}):
        texts[position] = np.concatenate([_text_column(piece, position) for piece in pieces])
        numbers[:, position] = 0
    hints = {position: hint for piece in pieces[::-1] for position, hint in piece.hints.items()}
    return Table(numbers, texts, first.names, hints)[order]


def _text_column(table: Table, position: int) -> Array:
    values = table.column(position)
    if values.dtype == object:
        return values
    return objects([None if np.isnan(value) else as_text(value) for value in values])
