"""What the spreadsheet formats share: choosing a sheet, merged cells, and padded numbers."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

from eukern.data.table import some
from eukern.readers import limits
from eukern.readers.layout import HEAD_ROWS, find_header, grid_source, is_blank
from eukern.readers.rows import Cell, Record, stored_cell
from eukern.readers.source import Request, Source, name_key

_ZERO_PADDED = re.compile("00+")

# By the row on which it starts: the column of each merged cell, and its last row.
Merges: TypeAlias = dict[int, dict[int, int]]


@dataclass(frozen=True)
class Sheet:
    """One sheet. Its `rows` are numbered from 1, and blank ones may be absent."""

    title: str
    visible: bool
    rows: Callable[[], Iterable[tuple[int, list[Cell]]]]
    merges: Callable[[], Merges]


def sheet_source(sheets: Sequence[Sheet], request: Request) -> Source:
    """The table in the sheet that the request names, or else in the one that suits it."""
    sheet = _choose_sheet(sheets, request)
    with blaming(request):
        merges = sheet.merges()

    def records() -> Iterator[Record]:
        return _filled_down(_records(sheet, request), merges)

    head = list(_filled_down(_head(sheet, request), merges))
    return grid_source(request, records, head, ragged=True, unit="row")


@contextmanager
def blaming(request: Request) -> Iterator[None]:
    """The libraries raise errors of many types on damage, and warn of features that they skip."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")
            yield
    except Exception as error:
        raise ValueError(
            f"{request.label} is damaged, has a password, or is not a workbook ({error})."
        ) from None


def checked_parts(request: Request) -> list[zipfile.ZipInfo]:
    """The parts of a workbook that is a zip archive, unless they expand past the limit."""
    with blaming(request), zipfile.ZipFile(request.path) as archive:
        parts = archive.infolist()
    unpacked = sum(part.file_size for part in parts)
    limits.check_expansion(request.label, request.path.stat().st_size, unpacked)
    return parts


def formatted_cell(value: Any, number_format: str) -> Cell:
    """The cell for a stored value. A 7 that is shown as 007 is the text 007."""
    if isinstance(value, int) and value >= 0 and _ZERO_PADDED.fullmatch(number_format):
        return str(value).zfill(len(number_format))
    return stored_cell(value)


def _choose_sheet(sheets: Sequence[Sheet], request: Request) -> Sheet:
    label, chosen = request.label, request.options.sheet
    titles = [sheet.title for sheet in sheets]
    if chosen is not None:
        keys = [name_key(title) for title in titles]
        if name_key(chosen) in keys:
            return sheets[keys.index(name_key(chosen))]
        if chosen.isdecimal() and 1 <= int(chosen) <= len(sheets):
            return sheets[int(chosen) - 1]
        raise ValueError(f"{label} has no sheet {chosen!r}. Its sheets are {some(titles)}.")
    # The sheet with the most wanted columns; a note of a line or two is not a table.
    scores = {}
    for position, sheet in enumerate(sheets):
        head = _head(sheet, request) if sheet.visible else []
        if header := find_header(head, request):
            scores[position] = (header.hits, len(head) > 1 and len(header.names) > 1)
    if not scores:
        raise ValueError(f"{label} has no visible sheet with a table in it.")
    best = [position for position, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        advice = "Choose one with --sheet."
        if request.wanted and not scores[best[0]][0]:
            advice = f"None has a column {request.wanted[0]!r}: check that name, or give --sheet."
        tables = some([titles[position] for position in best])
        raise ValueError(f"{label} has tables in the sheets {tables}. {advice}")
    return sheets[best[0]]


def _filled_down(records: Iterable[Record], merges: Merges) -> Iterator[Record]:
    """Give the value of a cell that is merged over several rows to each of them."""
    running: dict[int, tuple[int, Cell]] = {}
    for record in records:
        cells = list(record.cells)
        running = {at: merge for at, merge in running.items() if merge[0] >= record.line}
        for column, (_, value) in running.items():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = value
        for column, last in merges.get(record.line, {}).items():
            if column < len(cells):
                running[column] = (last, cells[column])
        yield record._replace(cells=cells)


def _head(sheet: Sheet, request: Request) -> list[Record]:
    return list(islice(_records(sheet, request), HEAD_ROWS + (request.options.header_row or 0)))


def _records(sheet: Sheet, request: Request) -> Iterator[Record]:
    rows = iter(sheet.rows())
    while True:
        with blaming(request):
            block = list(islice(rows, 100))
        if not block:
            return
        for number, cells in block:
            if number > limits.MAX_SHEET_ROWS:
                raise ValueError(f"{request.label} has more than {limits.MAX_SHEET_ROWS:,} rows.")
            while cells and cells[-1] == "":
                cells.pop()
            if not is_blank(record := Record(number, cells)):
                yield record
