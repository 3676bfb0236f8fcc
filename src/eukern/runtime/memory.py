"""The memory budget: what a fit or a prediction may allocate."""

import contextvars
import math
import numbers
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

DEFAULT_SHARE = 0.5
_PREFIXES = "kmgt"
_budget: contextvars.ContextVar[int | None] = contextvars.ContextVar("budget", default=None)


def parse_size(size: float | str) -> int:
    """Bytes in a number of bytes, or in text such as "2GB" (2e9) or "512 MiB" (2**29)."""
    amount = math.nan
    if isinstance(size, str):
        if match := re.fullmatch(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?))?b?\s*", size.lower()):
            power = _PREFIXES.index(match[2]) + 1 if match[2] else 0
            amount = float(match[1]) * (1024 if match[3] else 1000) ** power
    elif isinstance(size, numbers.Real) and not isinstance(size, bool):
        amount = float(size)
    if not 1 <= amount < math.inf:
        raise ValueError(
            f'max_memory must be a positive number of bytes or a size such as "2GB", not {size!r}.'
        )
    return int(amount)


def format_size(size: float) -> str:
    """A number of bytes as people write it."""
    power = min(int(math.log10(max(size, 1)) // 3), len(_PREFIXES))
    return f"{size / 1000**power:,.1f} {_PREFIXES[power - 1].upper()}B" if power else f"{size} B"


def available_memory() -> int:
    """Bytes that are free for this process, within the limits of its container."""
    return min([int(psutil.virtual_memory().available), *container_headroom()])


def container_headroom(
    root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> list[int]:
    """Bytes left under each control group (version 1 or 2) that limits this process."""
    try:
        lines = membership.read_text().splitlines()
    except OSError:
        return []
    headroom = []
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if controllers == "":
            top, names = root, ("memory.max", "memory.current", "inactive_file")
        elif "memory" in controllers.split(","):
            top = root / "memory"
            names = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")
        else:
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            try:
                limit, used = (int((top / folder / name).read_text()) for name in names[:2])
                stat = (top / folder / "memory.stat").read_text()
            except (OSError, ValueError):  # absent, or "max"
                continue
            # Cached files count as used, but are given back on demand.
            cached = re.search(rf"^{names[2]} (\d+)", stat, re.MULTILINE)
            headroom.append(max(limit - used + (int(cached[1]) if cached else 0), 0))
    return headroom


def memory_budget() -> int:
    """Bytes of working memory that the current job may use."""
    budget = _budget.get()
    return int(DEFAULT_SHARE * available_memory()) if budget is None else budget


@contextmanager
def using_memory(max_memory: float | str | None) -> Iterator[None]:
    """Run the body within `max_memory`. None keeps the current budget."""
    token = _budget.set(memory_budget() if max_memory is None else parse_size(max_memory))
    try:
        yield
    finally:
        _budget.reset(token)


def require_memory(size: float, purpose: str, advice: str = "Raise max_memory.") -> None:
    """Refuse, before anything is allocated, a step that needs more than the budget."""
    budget = memory_budget()
    if size > budget:
        raise MemoryError(
            f"{purpose} needs {format_size(size)}, but the memory budget is "
            f"{format_size(budget)}. {advice}"
        )
