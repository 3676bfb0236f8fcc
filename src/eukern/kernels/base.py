"""What every kernel is and does."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import reduce
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn, TypeAlias

import numpy as np

from eukern.data.conversion import as_table
from eukern.data.table import Table, some
from eukern.kernels.arguments import is_number
from eukern.kernels.value import Value
from eukern.runtime.arrays import Array, Index, spans
from eukern.runtime.memory import available_memory, format_size
from eukern.runtime.threads import checkpoint, parallel_map

# Whatever `prepare` gives: it has a length, pickles, and takes a slice or an array of positions.
Rows: TypeAlias = Any

_TILE_ROWS = 128
_TILE_COLUMNS = 1024
_TASKS = 16
_SMALL_MATRIX_BYTES = 2**26


@dataclass(frozen=True)
class Parts:
    """Several views of the same rows, sliced together."""

    parts: tuple[Rows, ...]

    def __len__(self) -> int:
        return len(self.parts[0])

    def __getitem__(self, rows: Index) -> "Parts":
        return Parts(tuple(part[rows] for part in self.parts))


class Kernel(Value, ABC):
    """A positive semidefinite function k(x, y) of two rows.

    A kernel is a frozen dataclass whose fields are its constructor's arguments and all its state.
    Kernels combine with ``+``, ``*``, ``/ number`` and ``** integer``.
    """

    __array_ufunc__ = None  # so that a NumPy number times a kernel is a kernel

    @abstractmethod
    def prepare(self, table: Table) -> Rows:
        """Check the rows and put them in the form that `block` reads."""

    @abstractmethod
    def block(self, a: Rows, b: Rows) -> Array:
        """A new float64 array of k(a_i, b_j), computed on the calling thread."""

    def diagonal(self, rows: Rows) -> Array:
        """k(x, x) for each prepared row."""
        tiles = [rows[span] for span in spans(len(rows), 32)]
        return np.concatenate([np.empty(0), *(self.block(t, t).diagonal() for t in tiles)])

    def matrix(self, a: Rows, b: Rows | None = None) -> Array:
        """The matrix of k(a_i, b_j) on all threads. Without `b`, that of `a` with itself."""
        other = a if b is None else b
        out = np.empty((len(a), len(other)))

        def fill(rows: slice) -> None:
            tile = a[rows]
            for columns in spans(rows.stop if b is None else len(other), _TILE_COLUMNS):
                out[rows, columns] = values = self.block(tile, other[columns])
                if b is None:
                    out[columns, rows] = values.T

        parallel_map(fill, spans(len(a), _TILE_ROWS)[::-1])
        return out

    def matmul(self, a: Rows, b: Rows, coef: Array) -> Array:
        """matrix(a, b) @ coef on all threads, without holding the matrix."""
        if a is b and len(a) > _TILE_COLUMNS and _TASKS * coef.nbytes <= _SMALL_MATRIX_BYTES:
            return _symmetric_product(self, a, coef)
        out = np.zeros((len(a), *coef.shape[1:]))
        tiles = [(b[columns], coef[columns]) for columns in spans(len(b), _TILE_COLUMNS)]

        def fill(rows: slice) -> None:
            tile = a[rows]
            for others, weights in tiles:
                out[rows] += self.block(tile, others) @ weights

        parallel_map(fill, spans(len(a), _TILE_ROWS))
        return out

    def __call__(self, X: Any, Y: Any = None) -> Array:
        """The matrix of k(x, y) for the rows x of X and y of Y.

        Parameters
        ----------
        X
            An array, a sparse matrix, a data frame or a list of strings.
        Y
            Rows like those of X; X itself by default. If both have column names, Y's columns are
            matched to X's by name.
        """
        left = as_table(X)
        right = None if Y is None or Y is X else self._matched(as_table(Y), left, "Y", "X")
        if right is not None and right.names and not left.names and left.width == right.width:
            left = replace(left, names=right.names)
        shape = len(left), len(left if right is None else right)
        if 0 in shape:  # no rows show neither numbers nor text
            return np.empty(shape)
        _require_room(*shape)
        return self.matrix(self.prepare(left), None if right is None else self.prepare(right))

    def diag(self, X: Any) -> Array:
        """k(x, x) for each row x of X.

        Parameters
        ----------
        X
            An array, a sparse matrix, a data frame or a list of strings.
        """
        table = as_table(X)
        return self.diagonal(self.prepare(table)) if len(table) else np.empty(0)

    def _matched(self, table: Table, model: Table, name: str, model_name: str) -> Table:
        return matched_columns(table, model, name, model_name)

    def _finite(self, values: Array) -> Array:
        """The values, unless some overflowed."""
        if not np.isfinite(values).all():
            raise ValueError(
                f"{self!r} overflows on these rows. Scale the data or the kernel down."
            )
        return values

    def normalized(self) -> "Kernel":
        """The kernel k(x, y) / sqrt(k(x, x) k(y, y))."""
        return import_module("eukern.kernels.normalized").Normalized(self)

    def exp(self) -> "Kernel":
        """The kernel exp(k(x, y))."""
        return _algebra().Exp(self)

    def as_sklearn(self) -> Any:
        """This kernel in the form that KernelRidge and GaussianProcessRegressor take."""
        return import_module("eukern.kernels.adapter").SklearnKernel(self)

    def __add__(self, other: "Kernel | float") -> "Kernel":
        return _algebra().add(self, other) if _is_operand(other) else NotImplemented

    def __radd__(self, other: float) -> "Kernel":
        return _algebra().add(other, self) if _is_operand(other) else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        return _algebra().multiply(self, other) if _is_operand(other) else NotImplemented

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Kernel":
        if isinstance(divisor, Kernel):
            _refuse("A quotient of kernels", _RECIPROCAL)
        return self * (1 / divisor) if is_number(divisor) else NotImplemented

    def __pow__(self, exponent: int) -> "Kernel":
        return _algebra().Power(self, exponent)

    def __rtruediv__(self, other: object) -> NoReturn:
        _refuse("The reciprocal of a kernel", _RECIPROCAL)

    def __neg__(self) -> NoReturn:
        _refuse("The negative of a kernel", "k(x, x) would be negative")

    def __sub__(self, other: object) -> NoReturn:
        _refuse("A difference", "k(x, x) can come out negative")

    __rsub__ = __sub__


def _symmetric_product(kernel: Kernel, rows: Rows, coef: Array) -> Array:
    """matrix(rows) @ coef, from the lower triangle alone. Each task adds into its own array."""
    stripes = spans(len(rows), _TILE_ROWS)

    def share(task: int) -> Array:
        out = np.zeros(coef.shape)
        for stripe in stripes[task::_TASKS]:
            checkpoint()
            tile = rows[stripe]
            out[stripe] += kernel.block(tile, tile) @ coef[stripe]
            for columns in spans(stripe.start, _TILE_COLUMNS):
                values = kernel.block(tile, rows[columns])
                out[stripe] += values @ coef[columns]
                out[columns] += values.T @ coef[stripe]
        return out

    return reduce(np.add, parallel_map(share, range(_TASKS)))


def matched_columns(table: Table, model: Table, name: str, model_name: str) -> Table:
    """`table` with the columns of `model`, in their order."""
    if table.names and model.names:
        if table.names == model.names:
            return table
        known = set(table.names)
        if missing := [column for column in model.names if column not in known]:
            raise ValueError(f"{name} lacks these columns of {model_name}: {some(missing)}.")
        return table.select(model.names)
    # Sequences of tokens may differ in length.
    sequences = all(len(side.texts) == side.width for side in (table, model))
    if table.width != model.width and not sequences and len(table) and len(model):
        raise ValueError(
            f"{name} has {table.width:,} columns, but {model_name} has {model.width:,}."
        )
    return (
        replace(table, names=model.names) if model.names and table.width == model.width else table
    )


_RECIPROCAL = "the entries of [[2, 1], [1, 2]], inverted, have a negative eigenvalue"


def _refuse(what: str, reason: str) -> NoReturn:
    raise ValueError(f"{what} is not in general positive semidefinite, so not a kernel: {reason}.")


def _is_operand(value: object) -> bool:
    return isinstance(value, Kernel) or is_number(value)


def _algebra() -> ModuleType:
    return import_module("eukern.kernels.algebra")  # late, as its classes are kernels


def _require_room(rows: int, columns: int) -> None:
    size = 8 * rows * columns
    if size > _SMALL_MATRIX_BYTES and size > (free := available_memory()):
        raise MemoryError(
            f"A kernel matrix of {rows:,} by {columns:,} needs {format_size(size)}, but "
            f"{format_size(free)} is free. Ask for fewer rows at a time."
        )
