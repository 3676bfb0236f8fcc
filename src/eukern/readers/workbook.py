"""Excel workbooks, through openpyxl, which streams the rows and knows each cell's format."""

import posixpath
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any
from xml.etree import ElementTree

import openpyxl

from eukern.readers import limits
from eukern.readers.rows import Cell, stored_cell
from eukern.readers.sheets import (
    Merges,
    Sheet,
    blaming,
    checked_parts,
    formatted_cell,
    sheet_source,
)
from eukern.readers.source import Request, Source

_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_NEVER_CALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_BLOCK = 1 << 20


def open_workbook(request: Request, resources: ExitStack) -> Source:
    parts = checked_parts(request)
    held = sum(part.file_size for part in parts if "worksheets/" not in part.filename)
    limits.check_part(request.label, "its text and styles", held)
    # Given a stream, openpyxl does not insist on the name's ending.
    stream = resources.enter_context(request.path.open("rb"))
    with blaming(request):
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    resources.callback(book.close)
    sheets = [
        Sheet(
            sheet.title,
            sheet.sheet_state == "visible",
            partial(_rows, sheet),
            partial(_scan, sheet.title, request),
        )
        for sheet in book.worksheets
    ]
    return sheet_source(sheets, request)


def _scan(title: str, request: Request) -> Merges:
    """Find what openpyxl hides when it streams: merged cells, and formulas with no saved value."""
    merges: Merges = {}
    text, formula = b"", None
    with zipfile.ZipFile(request.path) as archive, archive.open(_sheet_part(archive, title)) as xml:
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


def _sheet_part(archive: zipfile.ZipFile, title: str) -> str:
    """The name in the archive of a sheet's XML."""
    books = _related(archive, "", "Type")
    book = next(
        (books[kind] for kind in books if kind.endswith("/officeDocument")), "xl/workbook.xml"
    )
    sheets = ElementTree.fromstring(archive.read(book)).iterfind("{*}sheets/{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == title)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    return _related(archive, book, "Id")[link]


def _related(archive: zipfile.ZipFile, part: str, key: str) -> dict[str, str]:
    """The parts that a part links to, by an attribute of the link."""
    folder, name = posixpath.split(part)
    links = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    return {
        link.attrib[key]: posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip(
            "/"
        )
        for link in links
    }


def _rows(sheet: Any) -> Iterator[tuple[int, list[Cell]]]:
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield number, [_cell(cell) for cell in row]


def _cell(cell: Any) -> Cell:
    value = cell.value
    if isinstance(value, str) and "_x" in value:
        return openpyxl.utils.escape.unescape(value).replace("\r\n", "\n")
    return (
        formatted_cell(value, cell.number_format) if isinstance(value, int) else stored_cell(value)
    )
