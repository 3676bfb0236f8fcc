"""Kernels that first change each row: they pick columns, or apply a map."""

import numbers
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from eukern.data.conversion import as_table
from eukern.data.table import Table
from eukern.kernels.arguments import check_function, store
from eukern.kernels.base import Kernel, Rows
from eukern.kernels.custom import as_kernel
from eukern.kernels.value import show
from eukern.runtime.arrays import Array


class Mapped(Kernel):
    """k(x, y) = kernel(m(x), m(y)). A subclass gives the field `kernel` and the map m."""

    kernel: Kernel

    @abstractmethod
    def mapped(self, table: Table) -> Table:
        """m(x) for each row x."""

    def prepare(self, table: Table) -> Rows:
        return self.kernel.prepare(self.mapped(table))

    def block(self, a: Rows, b: Rows) -> Array:
        return self.kernel.block(a, b)

    def diagonal(self, rows: Rows) -> Array:
        return self.kernel.diagonal(rows)

    def matrix(self, a: Rows, b: Rows | None = None) -> Array:
        return self.kernel.matrix(a, b)

    def matmul(self, a: Rows, b: Rows, coef: Array) -> Array:
        return self.kernel.matmul(a, b, coef)


@dataclass(frozen=True)
class OnColumns(Mapped):
    """k(x, y) = kernel(x[columns], y[columns]).

    Parameters
    ----------
    kernel
        The kernel that sees only these columns.
    columns
        Their names or positions, or a Boolean mask. A single one needs no list.
    """

    kernel: Kernel
    columns: tuple[str | int, ...]

    def __post_init__(self) -> None:
        store(self, "kernel", as_kernel(self.kernel))
        store(self, "columns", _column_keys(self.columns))

    def __repr__(self) -> str:
        return f"OnColumns({self.kernel!r}, {show(self.columns)})"

    def mapped(self, table: Table) -> Table:
        return table.select(self.columns)


def _column_keys(columns: Any) -> tuple[str | int, ...]:
    if isinstance(columns, slice):
        raise ValueError("OnColumns takes a list or a range of columns, not a slice.")
    single = isinstance(columns, str) or not np.iterable(columns)
    keys: list[Any] = [columns] if single else list(columns)
    if keys and all(isinstance(key, (bool, np.bool_)) for key in keys):
        keys = np.flatnonzero(keys).tolist()
    if not keys:
        raise ValueError("OnColumns needs at least one column.")
    for key in keys:
        if isinstance(key, bool) or not isinstance(key, (str, numbers.Integral)):
            raise ValueError(f"OnColumns takes column names or positions, not {key!r}.")
    return tuple(str(key) if isinstance(key, str) else int(key) for key in keys)


@dataclass(frozen=True)
class Composed(Mapped):
    """k(x, y) = kernel(function(x), function(y)).

    A model that holds it can be pickled, but not saved.

    Parameters
    ----------
    kernel
        The kernel that sees the mapped rows.
    function
        Takes many rows (a float64 matrix, or an array of strings) and returns a row, a number or a
        string for each. A fitted transformer's `transform` will do. It must treat each row alone.
    """

    kernel: Kernel
    function: Callable[[Any], Any]

    def __post_init__(self) -> None:
        store(self, "kernel", as_kernel(self.kernel))
        check_function(self, "function")

    def __repr__(self) -> str:
        return f"Composed({self.kernel!r}, {show(self.function)})"

    def mapped(self, table: Table) -> Table:
        return apply_map(self, self.function, table)


def apply_map(kernel: Kernel, function: Callable[[Any], Any], table: Table) -> Table:
    """A user's function of the rows, checked. One number for each row becomes one column."""
    result = function(table.plain())
    try:
        if not sparse.issparse(result) and len(result) and isinstance(_first(result), numbers.Real):
            result = np.asarray(result)[:, None]
        mapped = as_table(result)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The function of {kernel!r} did not return usable rows: {error}"
        ) from None
    if len(mapped) != len(table):
        raise ValueError(
            f"The function of {kernel!r} turned {len(table):,} rows into {len(mapped):,}. It is "
            "given many rows at once, and must return one for each."
        )
    return mapped


def _first(result: Any) -> Any:
    """The first item of a flat collection as a Python object, or None if it is not flat."""
    if getattr(result, "ndim", len(getattr(result, "shape", [0]))) != 1:
        return None
    item = next(iter(result))
    return item.item() if isinstance(item, np.generic) else item
