"""All parallel work: Python threads over loops that release the GIL, with BLAS on one thread.

Tiles are cut without regard to the number of threads and their results are kept in order, so
that results do not depend on `n_jobs`.
"""

import contextvars
import numbers
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before threadpoolctl looks for libraries)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_threads: contextvars.ContextVar[int | None] = contextvars.ContextVar("threads", default=None)
_abandoned: contextvars.ContextVar[threading.Event | None] = contextvars.ContextVar(
    "abandoned", default=None
)


class _Abandoned(BaseException):
    """Ends a task whose result nobody waits for any more."""


class _Shared:
    """The pool and the hold on BLAS, which all calling threads of a process share."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.pool = ThreadPoolExecutor(max_workers=256, thread_name_prefix="eukern")
        self.holders = 0
        self.limiter: Any = None


_shared = _Shared()
if hasattr(os, "register_at_fork"):  # a child inherits the pool but not its threads
    os.register_at_fork(after_in_child=lambda: _Shared.__init__(_shared))


@cache
def usable_cores() -> int:
    """The cores that this process may use, within affinity and container limits."""
    return int(cpu_count())


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """How many threads `parallel_map` would use here."""
    return _threads.get() or usable_cores()


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Run the body on `n_jobs` threads. None keeps the current number; -1 is all cores."""
    if n_jobs is None:
        count = thread_count()
    elif isinstance(n_jobs, bool) or not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    else:
        count = int(n_jobs) if n_jobs > 0 else max(usable_cores() + 1 + int(n_jobs), 1)
    token = _threads.set(count)
    try:
        with _serial_blas():
            yield
    finally:
        _threads.reset(token)


@contextmanager
def _serial_blas() -> Iterator[None]:
    # The setting is global, so the first caller in sets it and the last one out restores it.
    with _shared.lock:
        if _shared.holders == 0:
            _shared.limiter = _blas().limit(limits=1)
        _shared.holders += 1
    try:
        yield
    finally:
        with _shared.lock:
            _shared.holders -= 1
            if _shared.holders == 0:
                _shared.limiter.restore_original_limits()


def checkpoint() -> None:
    """Call between the steps of a long task: ends it if Ctrl-C or an error ended its siblings."""
    abandoned = _abandoned.get()
    if abandoned is not None and abandoned.is_set():
        raise _Abandoned


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], *, brief: bool = False
) -> list[Result]:
    """[function(item) for item in items], on all threads. A nested call runs on its own thread.

    So do `brief` tasks, which are mostly Python: threads would only pass the GIL back and forth.
    """
    tasks = list(items)
    results: list[Any] = [None] * len(tasks)
    queue = iter(range(len(tasks)))

    def work() -> None:
        for position in queue:
            checkpoint()
            results[position] = function(tasks[position])

    workers = 1 if brief else min(thread_count(), len(tasks))
    with _serial_blas():
        if workers > 1:
            _run_together(work, workers)
        else:
            work()
    return results


def _run_together(work: Callable[[], None], workers: int) -> None:
    abandoned = threading.Event()

    def guarded() -> None:
        _threads.set(1)
        _abandoned.set(abandoned)
        try:
            work()
        except _Abandoned:
            pass
        except BaseException:
            abandoned.set()
            raise

    helpers = []
    try:
        for _ in range(workers - 1):
            helpers.append(_shared.pool.submit(contextvars.copy_context().run, guarded))
        contextvars.copy_context().run(guarded)
        for helper in helpers:
            helper.result()
    finally:
        abandoned.set()
        wait(helpers)
