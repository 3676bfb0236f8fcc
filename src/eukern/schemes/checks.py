"""Checks of the numbers that the algebra and the theorems take."""

import math
import numbers
from typing import Any

import numpy as np

from eukern.runtime.arrays import Array


def whole(name: str, value: Any, least: int = 0, most: float = math.inf) -> int:
    """The value as a Python integer, which cannot overflow."""
    integral = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not integral or not least <= value <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be an integer {limits}, not {value!r}.")
    return int(value)


def real(
    name: str,
    value: Any,
    *,
    least: float = -math.inf,
    above: float = -math.inf,
    below: float = math.inf,
) -> float:
    """The value as a finite float within the given limits."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not (least <= value and above < value < below):
        limits = {"at least": least, "above": above, "below": below}
        need = " and ".join(f"{word} {at:g}" for word, at in limits.items() if math.isfinite(at))
        raise ValueError(f"{name} must be a finite number {need}, not {value!r}.")
    return float(value)


def whole_array(name: str, values: Any, most: float = 2**62) -> Array:
    """The values as int64, which must be whole numbers from 0 to `most`."""
    array = np.asarray(values)
    if array.dtype.kind not in "iuf" or (
        array.dtype.kind == "f" and (array != array.round()).any()
    ):
        raise ValueError(f"{name} must hold whole numbers.")
    if array.size and not 0 <= array.min().item() <= array.max().item() <= most:
        worst = array.min() if array.min() < 0 else array.max()
        limits = "not be negative" if worst < 0 else f"be at most {most}"
        raise ValueError(f"{name} must {limits}, but holds {worst}.")
    return array.astype(np.int64, copy=False)


def layer(n: Any, p: Any) -> tuple[int, int]:
    """The width and the number of ones."""
    n = whole("n", n)
    return n, whole("p", p, most=n)


def pair_codes(n: int, p: Any, q: Any, t: Any) -> tuple[Array, Array, Array]:
    """p, q and t broadcast together. Some two points of the n-cube must have each code."""
    p, q, t = np.broadcast_arrays(*map(whole_array, "pqt", (p, q, t), (n, n, n)))
    impossible = (t > np.minimum(p, q)) | (t < p + q - n)
    if impossible.any():
        code = tuple(int(part[impossible][0]) for part in (p, q, t))
        raise ValueError(
            f"No two points of {n} bits have (p, q, t) = {code}: "
            "t must lie between max(0, p + q - n) and min(p, q)."
        )
    return p, q, t
