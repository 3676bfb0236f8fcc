"""Results on standard output and messages on standard error, with users' text kept inert."""

import json
import math
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.cells import cell_len

# Control characters, and the marks that reverse the direction of text.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# The library's messages name its arguments. These are the same things on the command line.
_FLAGS = {
    r"Leave it out, or declare its type to keep it": "Name it with --id, --ignore or --type",
    r"(?<![\w'/])max_memory\b": "--max-memory",
    r"(?<![\w'/])n_jobs\b": "--jobs",
    r"(?<![\w'/])column_types\b": "--type",
    r"None or a non-zero integer": "a whole number other than 0",
    r"\bkernels\.MinMax\(\)": "--kernel min-max",
    r"(?:a kernel such as )?\bkernels\.Gaussian\(\)": "--kernel gaussian",
    r"`layer`": "--layer",
    r"^X (?=[a-z])": "The data ",
}


def inert(text: str) -> str:
    """The text with whatever a terminal would act on spelled out."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)


def tell(level: str, message: str, *, translate: bool = True) -> None:
    """One line on standard error."""
    for pattern, flag in _FLAGS.items() if translate else ():
        message = re.sub(pattern, flag, message)
    print(f"{level}: {inert(' '.join(message.split()))}", file=sys.stderr, flush=True)


@contextmanager
def reporting_warnings() -> Iterator[None]:
    """Show each different warning once, as one line."""
    shown: set[str] = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        # Each fold repeats a warning with numbers of its own.
        gist = re.sub(r"('[^']*')|[-+.,e\d]*\d", r"\1", str(message))
        if gist not in shown:
            shown.add(gist)
            tell("warning", str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        yield


def print_line(text: str = "") -> None:
    print(inert(text).replace("\n", "\\n"), flush=True)


def print_table(rows: Sequence[Sequence[Any]], *, indent: int = 2) -> None:
    """Aligned columns: to the right if they hold numbers, and otherwise to the left."""
    texts = [[inert(shown(cell)).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    numeric = [any(isinstance(cell, (int, float)) for cell in c) for c in zip(*rows, strict=True)]
    for row in texts:
        cells = []
        for text, width, right in zip(row, widths, numeric, strict=True):
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if right else text + padding)
        print_line((" " * indent + "  ".join(cells)).rstrip())


def shown(value: Any) -> str:
    """A value for people: at least three significant digits, and "-" if there is none."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        if abs(value) >= 1000:
            return f"{value:,.0f}" if abs(value) < 1e12 else f"{value:.3g}"
        return f"{value:.3f}" if abs(value) >= 0.01 or not value else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_json(result: Any) -> None:
    print(json.dumps(jsonable(result), indent=2), flush=True)


def jsonable(value: Any) -> Any:
    """The value in plain Python types, with null for NaN."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
