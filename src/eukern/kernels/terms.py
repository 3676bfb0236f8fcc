"""Checks of the lists that describe a mixture of vertices, and sums over such lists."""

from collections.abc import Callable

import numpy as np

from eukern.kernels.arguments import store
from eukern.kernels.value import show
from eukern.runtime.arrays import Array, spans


def check_list(owner: object, name: str, *, whole: bool = False, like: str | None = None) -> None:
    """Require numbers that are not negative, as many as in the field `like`. Store a tuple."""
    given = getattr(owner, name)
    values = np.asarray(given)
    is_list = values.ndim == 1 and len(values) and values.dtype.kind in "iuf"
    valid = is_list and ((values >= 0) & (values < (2**31 if whole else np.inf))).all()
    if not valid or (whole and (values != values.round()).any()):
        raise ValueError(
            f"The {name} of {type(owner).__name__} must be a list of one or more "
            f"{'whole' if whole else 'finite'} numbers that are not negative, not {show(given)}."
        )
    if like is not None and len(values) != len(getattr(owner, like)):
        raise ValueError(
            f"{type(owner).__name__} has {len(getattr(owner, like))} {like} but {len(values)} "
            f"{name}. Give one of each for every term."
        )
    store(owner, name, tuple(values.astype(int if whole else float).tolist()))


def check_set(owner: object, name: str, *, whole: bool = False) -> None:
    """Like `check_list`, but store the distinct values in order."""
    check_list(owner, name, whole=whole)
    store(owner, name, tuple(sorted(set(getattr(owner, name)))))


def in_steps(count: int, terms: int, values: Callable[[slice], Array]) -> Array:
    """values(slice(0, count)), in steps whose tables of `terms` columns stay in cache."""
    out = np.empty(count)
    for span in spans(count, max((1 << 16) // terms, 256)):
        out[span] = values(span)
    return out
