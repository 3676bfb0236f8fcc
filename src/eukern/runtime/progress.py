"""Progress bars on standard error, shown only inside `showing_progress`."""

import contextvars
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

_display: contextvars.ContextVar[Progress | None] = contextvars.ContextVar("bars", default=None)


@contextmanager
def showing_progress(enabled: bool) -> Iterator[None]:
    """Show a bar for each outermost `stage` of the body."""
    if not enabled or _display.get() is not None:
        yield
        return
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, redirect_stdout=False) as display:
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


@contextmanager
def stage(description: str, steps: int | None = None) -> Iterator[Callable[[], None]]:
    """A named part of a job. Yields a function to call after each of its `steps`."""
    display = _display.get()
    if display is None:
        yield lambda: None
        return
    task = display.add_task(description, total=steps)
    token = _display.set(None)
    try:
        yield lambda: display.advance(task)
    finally:
        _display.reset(token)
    display.update(task, total=steps or 1, completed=steps or 1)
