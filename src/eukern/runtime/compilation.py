"""The one way that loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums be reordered, so that they vectorise, while NaN and infinity keep their meaning.
_REORDER = {"reassoc", "contract", "nsz"}


def compiled(function: Function) -> Function:
    """Compile for this CPU on first use, without the GIL, and cache the code on disk.

    Numba's cache misses edits in other files, so keep compiled callers and callees together.
    """
    return _compile(function, fastmath=False)


def compiled_sums(function: Function) -> Function:
    """Like `compiled`, for loops whose floating-point sums may be reordered."""
    return _compile(function, fastmath=_REORDER)


def host_has(feature: str) -> bool:
    """Whether this CPU has one of LLVM's features."""
    try:
        return bool(binding.get_host_cpu_features().get(feature))
    except RuntimeError:  # LLVM cannot tell on some systems
        return False


def _compile(function: Function, fastmath: bool | set[str]) -> Function:
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(**options)(function))
