"""Workbooks of Excel 97 to 2003, through xlrd, which knows each cell's format."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import xlrd

from eukern.readers import limits
from eukern.readers.rows import Cell, stored_cell
from eukern.readers.sheets import Merges, Sheet, blaming, formatted_cell, sheet_source
from eukern.readers.source import Request, Source


def open_xls(request: Request) -> Source:
    limits.check_part(request.label, "the workbook", request.path.stat().st_size)
    content = request.path.read_bytes()
    with blaming(request):
        # Without a log of its own, xlrd writes its remarks among the results.
        book = xlrd.open_workbook(
            file_contents=content, logfile=io.StringIO(), formatting_info=True, ragged_rows=True
        )
    sheets = [
        Sheet(sheet.name, not sheet.visibility, partial(_rows, sheet), partial(_merges, sheet))
        for sheet in book.sheets()
    ]
    return sheet_source(sheets, request)


def _merges(sheet: Any) -> Merges:
    merges: Merges = {}
    for top, bottom, left, _ in sheet.merged_cells:
        merges.setdefault(top + 1, {})[left] = bottom
    return merges


def _rows(sheet: Any) -> Iterator[tuple[int, list[Cell]]]:
    for number, row in enumerate(sheet.get_rows(), 1):
        yield number, [_cell(cell, sheet.book) for cell in row]


def _cell(cell: Any, book: Any) -> Cell:
    value = cell.value
    if cell.ctype == xlrd.XL_CELL_DATE:
        moment = xlrd.xldate_as_datetime(value, book.datemode)
        return stored_cell(moment.time() if value < 1 else moment)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return stored_cell(bool(value))
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code[value]
    if cell.ctype == xlrd.XL_CELL_NUMBER and value.is_integer() and abs(value) < 1e15:
        style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return formatted_cell(int(value), (style and style.format_str) or "")
    return value
