"""Excel workbooks, through openpyxl, which streams the rows and knows each cell's format."""

import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

import openpyxl

from eukern.data.table import some
from eukern.readers import limits
from eukern.readers.layout import HEAD_ROWS, find_header, grid_source, is_blank
from eukern.readers.rows import Cell, Record, stored_cell
from eukern.readers.source import Request, Source, name_key

_ZERO_PADDED = re.compile("00+")
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_NEVER_CALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_BLOCK = 1 << 20

# By the row on which it starts: the column of each merged cell, and its last row.
_Merges = dict[int, dict[int, int]]


def open_workbook(request: Request, resources: ExitStack) -> Source:
    with _blaming(request), zipfile.ZipFile(request.path) as archive:
        parts = archive.infolist()
    limits.check_expansion(
        request.label, request.path.stat().st_size, sum(p.file_size for p in parts)
    )
    held = sum(part.file_size for part in parts if "worksheets/" not in part.filename)
    limits.check_part(request.label, "its text and styles", held)
    # Given a stream, openpyxl does not insist on the name's ending.
    stream = resources.enter_context(request.path.open("rb"))
    with _blaming(request):
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    resources.callback(book.close)
    sheet = _choose_sheet(book.worksheets, request)
    merges = _scan(sheet, request)

    def records() -> Iterator[Record]:
        return _filled_down(_records(sheet, request), merges)

    head = list(_filled_down(_head(sheet, request), merges))
    return grid_source(request, records, head, ragged=True, unit="row")


@contextmanager
def _blaming(request: Request) -> Iterator[None]:
    """openpyxl raises errors of many types on damage, and warns of features that it skips."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except Exception as error:
        raise ValueError(
            f"{request.label} is damaged, or is an archive but not an .xlsx workbook ({error})."
        ) from None


def _choose_sheet(sheets: list[Any], request: Request) -> Any:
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
        head = _head(sheet, request) if sheet.sheet_state == "visible" else []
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


def _scan(sheet: Any, request: Request) -> _Merges:
    """Find what openpyxl hides when it streams: merged cells, and formulas with no saved value."""
    merges: _Merges = {}
    text, formula = b"", None
    with _blaming(request), sheet._get_source() as xml:
        while block := xml.read(_BLOCK):
            text = text[-1000:] + block
            formula = formula or _NEVER_CALCULATED.search(text)
            for letters, first, last in _MERGE.findall(text):
                column = openpyxl.utils.column_index_from_string(letters.decode()) - 1
                merges.setdefault(int(first), {})[column] = int(last)
    if formula:
        warnings.warn(
            f"{request.label} has formulas, as in {formula[1].decode()}, that were never "
            "calculated, so they count as missing. Open it in a spreadsheet program and save it.",
            stacklevel=2,
        )
    return merges


def _filled_down(records: Iterable[Record], merges: _Merges) -> Iterator[Record]:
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


def _head(sheet: Any, request: Request) -> list[Record]:
    return list(islice(_records(sheet, request), HEAD_ROWS + (request.options.header_row or 0)))


def _records(sheet: Any, request: Request) -> Iterator[Record]:
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    rows, number = sheet.iter_rows(), 0
    while True:
        with _blaming(request):
            block = [[_cell(cell) for cell in row] for row in islice(rows, 100)]
        if not block:
            return
        for cells in block:
            number += 1
            while cells and cells[-1] == "":
                cells.pop()
            if not is_blank(record := Record(number, cells)):
                yield record
        if number > limits.MAX_SHEET_ROWS:
            raise ValueError(f"{request.label} has more than {limits.MAX_SHEET_ROWS:,} rows.")


def _cell(cell: Any) -> Cell:
    value = cell.value
    if isinstance(value, int) and value >= 0 and _ZERO_PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))  # 7 that is shown as 007
    if isinstance(value, str) and "_x" in value:
        return openpyxl.utils.escape.unescape(value).replace("\r\n", "\n")
    return stored_cell(value)
