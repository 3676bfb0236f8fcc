"""CSV, TSV and other tables of delimited text."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from eukern.readers import limits
from eukern.readers.layout import HEAD_ROWS, find_header, grid_source
from eukern.readers.rows import Record
from eukern.readers.source import Request, Source
from eukern.readers.text import TextFile

_DELIMITERS = "\t;|, "  # the earlier wins a tie: a comma is the likeliest to be inside a cell
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def open_delimited(file: TextFile) -> Source:
    request = file.request
    csv.field_size_limit(2 * limits.MAX_LINE)
    lines = file.head(HEAD_ROWS + (request.options.header_row or 0))
    # Excel reads a first line such as "sep=;" as the delimiter.
    announced = re.fullmatch(r'"?sep=(.)"?\n?', lines[0][1], re.IGNORECASE)
    skipped = lines.pop(0)[0] if announced else 0
    delimiter = request.options.delimiter or (announced[1] if announced else None)
    delimiter = delimiter or max(_DELIMITERS, key=lambda mark: _suitability(lines, mark, request))
    delimiter = _NAMED.get(delimiter, delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f"--delimiter takes one character, tab or space, not {delimiter!r}.")

    def records() -> Iterator[Record]:
        return split_records((item for item in file.lines() if item[0] > skipped), delimiter)

    head = list(split_records(lines, delimiter))
    return grid_source(request, records, head, ragged=False, delimiter=delimiter)


def _suitability(lines: list[tuple[int, str]], mark: str, request: Request) -> tuple[Any, ...]:
    """A key by which the best delimiter is the greatest."""
    limits.check_width(request.label, max((line.count(mark) for _, line in lines), default=0))
    records = list(split_records(lines, mark))
    header = find_header(records, request)
    if header is None:
        return (-1,)
    width = len(header.names)
    widths = [len(record.cells) for record in records if record.line > header.line]
    # R leaves the row names out of the header.
    has_row_names = mark != "," and width > 1 and set(widths) == {width + 1}
    agreeing = [has_row_names or found == width for found in widths]
    share = sum(agreeing) / len(agreeing) if agreeing else 1.0
    plausible = width > 1 and share >= (1 if mark == " " else 0.5)
    return header.hits, plausible, mark != " ", share


def split_records(lines: Iterable[tuple[int, str]], delimiter: str) -> Iterator[Record]:
    """The rows of numbered lines. A quote that is never closed spoils its own line only."""
    unread, returned = iter(lines), deque[tuple[int, str]]()

    def pull() -> tuple[int, str] | None:
        return returned.popleft() if returned else next(unread, None)

    def feed(taken: list[tuple[int, str]]) -> Iterator[str]:
        yield taken[0][1]
        size = 0
        while len(taken) < limits.MAX_LINES_IN_ROW and size < limits.MAX_LINE and (more := pull()):
            taken.append(more)
            size += len(more[1])
            yield more[1]
        raise csv.Error

    while item := pull():
        number, line = item
        if '"' not in line:
            yield Record(number, _split(line, delimiter))
            continue
        taken = [item if delimiter != " " else (number, line.rstrip() + "\n")]
        try:
            cells = _parse(feed(taken), delimiter, strict=False)
            if len(taken) > 1:  # two stray quotes would swallow the rows between them
                _parse((text for _, text in taken), delimiter, strict=True)
        except csv.Error:
            returned.extendleft(reversed(taken[1:]))
            yield Record(number, _split(line, delimiter), "a quote is opened and never closed")
        else:
            yield Record(number, list(map(_unguarded, cells)) if '="' in line else cells)


def _unguarded(cell: str) -> str:
    """Exports write ="007" so that Excel keeps the zeros."""
    return match[1] if (match := re.fullmatch(r'="([0-9]+)"', cell)) else cell


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " " or line.isspace():
        return line.split()
    return line.rstrip("\n").split(delimiter)


def _parse(lines: Iterable[str], delimiter: str, *, strict: bool) -> list[str]:
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict))
