"""Type names for arrays, and the cutting of a range into tiles."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Index: TypeAlias = Array | slice


def spans(total: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` items that cover range(total)."""
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
