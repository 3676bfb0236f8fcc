"""The `eukern` command. Private: the command line is the interface."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from eukern.cli.app import app
from eukern.cli.terminal import reporting_warnings, tell


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. Any failure is one line on standard error."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _unwinding_when_terminated(), reporting_warnings():
            return app(arguments, prog_name="eukern", standalone_mode=False) or 0
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "eukern")
        cause = error.format_message().replace("Value error, ", "")
        tell("error", f"{cause} (See '{command} --help'.)", translate=False)
        return 2
    except Exception as error:
        if os.environ.get("EUKERN_TRACEBACK"):
            raise
        tell("error", _cause(error))
        return 1


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror.lower()}."
    if isinstance(error, MemoryError) and not error.args:
        return "Out of memory. Try a smaller --max-memory."
    if isinstance(error, (ValueError, OSError, MemoryError, ImportError)):
        return str(error)
    return f"{error} (an unexpected {type(error).__name__}; EUKERN_TRACEBACK=1 shows where)"


@contextmanager
def _unwinding_when_terminated() -> Iterator[None]:
    """Let `kill` end the run as Ctrl-C does, so that no half-written draft stays behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
