"""OpenDocument spreadsheets, streamed.

The libraries for this format either load all of it, or lose merged cells and leading zeros.
"""

import datetime
import zipfile
from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element, iterparse

from eukern.readers import limits
from eukern.readers.notation import is_code
from eukern.readers.rows import Cell, stored_cell
from eukern.readers.sheets import Merges, Sheet, blaming, checked_parts, sheet_source
from eukern.readers.source import Request, Source

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "style", "table", "text")
)
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}


def is_ods(request: Request) -> bool:
    return any(part.filename == "content.xml" for part in checked_parts(request))


def open_ods(request: Request) -> Source:
    sheets: list[Sheet] = []
    merges: list[Merges] = []
    hidden, cells = set(), 0
    with blaming(request):
        for place, number, element in _elements(request):
            if element.tag == f"{_STYLE}style":
                if any(part.get(f"{_TABLE}display") == "false" for part in element):
                    hidden.add(element.get(f"{_STYLE}name"))
            elif element.tag == f"{_TABLE}table":
                title = element.get(f"{_TABLE}name", "")
                visible = element.get(f"{_TABLE}style-name") not in hidden
                merges.append({})
                sheets.append(
                    Sheet(title, visible, partial(_rows, request, place), merges[-1].copy)
                )
            else:
                width = 0
                for column, cell in _filled(element):
                    width = column + _count(cell, "columns-repeated")
                    if (height := _count(cell, "rows-spanned")) > 1:
                        merges[place].setdefault(number, {})[column] = number + height - 1
                cells += width * _count(element, "rows-repeated")
    # The format says "this cell, a million times" in a few bytes.
    limits.check_expansion(request.label, request.path.stat().st_size, 8 * cells)
    return sheet_source(sheets, request)


def _elements(request: Request) -> Iterator[tuple[int, int, Element]]:
    """Each style, each sheet's start, and each row, with the sheet's place and the row's number."""
    place, number = -1, 1
    parents: list[Element] = []
    with zipfile.ZipFile(request.path) as archive, archive.open("content.xml") as xml:
        for event, element in iterparse(xml, ("start", "end")):
            if event == "start":
                if element.tag == f"{_TABLE}table":
                    place, number = place + 1, 1
                    yield place, number, element
                parents.append(element)
                continue
            parents.pop()
            if element.tag in (f"{_STYLE}style", f"{_TABLE}table-row"):
                yield place, number, element
                number += _count(element, "rows-repeated")
                parents[-1].remove(element)


def _count(element: Element, what: str) -> int:
    return max(1, int(element.get(f"{_TABLE}number-{what}", 1)))


def _filled(row: Element) -> Iterator[tuple[int, Element]]:
    """The cells that hold something, each with its column."""
    column = 0
    for cell in row:
        start, column = column, column + _count(cell, "columns-repeated")
        if cell.get(f"{_OFFICE}value-type") or cell.find(f"{_TEXT}p") is not None:
            if column > limits.MAX_SHEET_COLUMNS:
                raise ValueError(f"it has more than {limits.MAX_SHEET_COLUMNS:,} columns")
            yield start, cell


def _rows(request: Request, wanted: int) -> Iterator[tuple[int, list[Cell]]]:
    for place, number, row in _elements(request):
        if place > wanted:
            return
        if place == wanted and row.tag == f"{_TABLE}table-row":
            cells: list[Cell] = []
            for column, cell in _filled(row):
                cells += [""] * (column - len(cells))
                cells += [_cell(cell)] * _count(cell, "columns-repeated")
            for repeat in range(_count(row, "rows-repeated") if cells else 0):
                yield number + repeat, cells.copy()


def _cell(cell: Element) -> Cell:
    shown = "\n".join(map(_text, cell.iterfind(f"{_TEXT}p")))
    kind = cell.get(f"{_OFFICE}value-type")
    if kind in ("float", "percentage", "currency"):
        value = float(cell.attrib[f"{_OFFICE}value"])
        is_error = shown.startswith("Err:") or (shown.startswith("#") and shown.strip("#"))
        return shown if is_error or (is_code(shown) and float(shown) == value) else value
    if kind == "date":
        return stored_cell(datetime.datetime.fromisoformat(cell.attrib[f"{_OFFICE}date-value"]))
    if kind == "boolean":
        return stored_cell(cell.get(f"{_OFFICE}boolean-value", "").lower() == "true")
    return shown or cell.get(f"{_OFFICE}string-value", "")


def _text(element: Element) -> str:
    if element.tag in _SPACES:
        return _SPACES[element.tag] * min(int(element.get(f"{_TEXT}c", 1)), 100)
    return (element.text or "") + "".join(_text(part) + (part.tail or "") for part in element)
