"""Checks of a kernel's arguments. Each stores the argument back in its plain Python form."""

import math
import numbers
import sys
from typing import Any

import numpy as np

_LARGEST = sys.float_info.max


def store(owner: object, name: str, value: Any) -> None:
    """Set a field of a frozen dataclass, from its `__post_init__`."""
    object.__setattr__(owner, name, value)


def is_number(value: Any) -> bool:
    """Whether a value is a real number and not a bool."""
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def check_number(
    owner: object, name: str, *, zero: bool = False, most: float = math.inf, why: str = ""
) -> None:
    """Require a finite number up to `most` that is positive or, with `zero`, not negative."""
    value = _plain(getattr(owner, name))
    if not is_number(value) or not 0 <= value <= min(most, _LARGEST) or not (value or zero):
        need = "a finite number that is not negative" if zero else "a finite positive number"
        raise ValueError(_refusal(owner, name, need + (f" up to {most}" * (most < math.inf)), why))
    store(owner, name, float(value))


def check_whole(
    owner: object, name: str, *, least: int = 0, most: int | None = None, why: str = ""
) -> None:
    """Require a whole number from `least` to `most`."""
    value = getattr(owner, name)
    if not is_number(value) or not least <= value <= (most or 2**31 - 1) or value != int(value):
        need = f"a whole number from {least} {f'to {most:,}' if most else 'upwards'}"
        raise ValueError(_refusal(owner, name, need, why))
    store(owner, name, int(value))


def check_function(owner: object, name: str) -> None:
    """Require something that can be called."""
    if not callable(getattr(owner, name)):
        raise TypeError(_refusal(owner, name, "a function", ""))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _refusal(owner: object, name: str, need: str, why: str) -> str:
    shown = _plain(getattr(owner, name))
    return f"The {name} of {type(owner).__name__} must be {need}, not {shown!r}. {why}".rstrip()
