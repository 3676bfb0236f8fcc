"""Kernels made from a user's functions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from eukern.data.table import Table
from eukern.kernels.arguments import check_function, store
from eukern.kernels.base import Kernel
from eukern.kernels.value import show
from eukern.runtime.arrays import Array
from eukern.runtime.threads import checkpoint

_PAIRWISE = "If it compares two single rows, use kernels.Custom(function, pairwise=True)."


@dataclass(frozen=True)
class Custom(Kernel):
    """k(x, y) = function(x, y), for a function that you know to be positive semidefinite.

    `check_psd` tests that on a sample. The function is called on pieces of the data, from several
    threads. A model that holds it can be pickled, but not saved.

    Parameters
    ----------
    function
        Takes two sets of rows X and Y and returns their matrix, as a kernel for scikit-learn's SVC
        does. The rows are a float64 matrix (sparse if the data is) or an array of strings.
    pairwise
        If true, the function takes two single rows and returns a number. This is far slower.
    """

    function: Callable[[Any, Any], Any]
    pairwise: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        check_function(self, "function")
        store(self, "pairwise", bool(self.pairwise))

    def __repr__(self) -> str:
        return f"Custom({show(self.function)}{', pairwise=True' if self.pairwise else ''})"

    def prepare(self, table: Table) -> Table:
        return table

    def block(self, a: Table, b: Table) -> Array:
        shape = (len(a), len(b))
        if 0 in shape:
            return np.zeros(shape)
        if not self.pairwise:
            try:
                result = self.function(a.plain(), b.plain())
            except (TypeError, ValueError) as error:
                error.add_note(f"{self!r} was given {shape[0]} and {shape[1]} rows. {_PAIRWISE}")
                raise
            return returned(self, result, shape, _PAIRWISE)
        others, out = _single_rows(b), np.empty(shape)
        for i, x in enumerate(_single_rows(a)):
            checkpoint()
            out[i] = self._numbers([self.function(x, y) for y in others])
        return out

    def diagonal(self, rows: Table) -> Array:
        if not self.pairwise:
            return super().diagonal(rows)
        return self._numbers([self.function(x, x) for x in _single_rows(rows)])

    def _numbers(self, results: list[Any]) -> Array:
        advice = "With pairwise=True it must return one number for each pair."
        return returned(self, results, (len(results),), advice)


def _single_rows(table: Table) -> list[Any]:
    rows = table.plain()
    return list(rows.toarray() if sparse.issparse(rows) else rows)


def returned(kernel: Kernel, result: Any, shape: tuple[int, ...], advice: str) -> Array:
    """What a user's function gave, as a new float64 array that is finite and has this shape."""
    try:
        values = np.asarray(result.toarray() if sparse.issparse(result) else result)
        if values.dtype.kind not in "biufO" or result is None:
            raise TypeError
        values = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError):
        raise ValueError(f"{kernel!r} must return real numbers, not {result!r:.80}.") from None
    if values.shape != shape:
        raise ValueError(
            f"{kernel!r} returned shape {values.shape} where {shape} was expected. {advice}"
        )
    if not np.isfinite(values).all():
        raise ValueError(f"{kernel!r} returned NaN or infinity.")
    return values


def as_kernel(kernel: Any) -> Kernel:
    """A kernel as it is, or a function f(X, Y) -> matrix as a kernel."""
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, type):
        raise TypeError(f"{kernel.__name__} is a class. Call it to make one: {kernel.__name__}().")
    if not callable(kernel):
        raise TypeError(
            "Expected a kernel, such as kernels.Gaussian(), or a function f(X, Y) that returns a "
            f"matrix, not {kernel!r:.80}."
        )
    return Custom(kernel)


def as_kernels(kernels: Any, owner: str) -> tuple[Kernel, ...]:
    """A list of one or more kernels or functions as a tuple of kernels."""
    if isinstance(kernels, str) or not np.iterable(kernels):
        raise TypeError(f"{owner} takes a list of kernels, not {kernels!r:.80}.")
    checked = tuple(map(as_kernel, kernels))
    if not checked:
        raise ValueError(f"{owner} needs at least one kernel, but the list is empty.")
    return checked
