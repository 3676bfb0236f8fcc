"""Rows of results, written as they come. Text never turns into a spreadsheet formula."""

import csv
import gzip
import io
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeAlias

from eukern.cli.terminal import inert
from eukern.readers.limits import MAX_SHEET_COLUMNS, MAX_SHEET_ROWS
from eukern.storage.atomic import replacing

# One list for each column. A cell is None, or of its column's type: str, float, int or bool.
Write: TypeAlias = Callable[[Sequence[list[Any]]], None]
Layout: TypeAlias = Mapping[str, type]

_FORMATS = {".csv": "csv", ".txt": "csv", "": "csv", ".tsv": "tsv", ".tab": "tsv"}
_FORMATS |= {".jsonl": "jsonl", ".xlsx": "xlsx", ".parquet": "parquet"}
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠].|\t", re.DOTALL)
_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?")
# Where the comma is the decimal mark, a spreadsheet cuts a CSV line at semicolons.
_INNER_FORMULA = re.compile(r"(?<=[;\t\n])(?=[\s\"]*(?:[=@]|[-+][^;]*[(|]))")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class _Probe(Exception):
    pass


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse, before any work, an output that is one of the inputs or cannot be written."""
    if output is None:
        return
    for given in inputs:
        if given and given.exists() and output.exists() and output.samefile(given):
            raise ValueError(f"The output {output} would overwrite the input {given}.")
    with suppress(_Probe), replacing(output):
        raise _Probe


def table_format(path: Path) -> str:
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending not in _FORMATS or (_is_packed(path) and ending in (".xlsx", ".parquet")):
        raise ValueError(
            f"Cannot write {path}: end its name in .csv, .tsv, .jsonl, .xlsx or .parquet."
        )
    return _FORMATS[ending]


def _is_packed(path: Path) -> bool:
    return path.name.lower().endswith(".gz")


@contextmanager
def open_writer(path: Path | None, layout: Layout, *, as_json: bool = False) -> Iterator[Write]:
    """Write to a file, which appears only if the body ends well, or else to standard output."""
    name = table_format(path) if path else "jsonl" if as_json else "csv"
    with ExitStack() as stack:
        stream: Any = stack.enter_context(replacing(path)) if path else sys.stdout.buffer
        if path and _is_packed(path):
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        if name == "xlsx":
            yield stack.enter_context(_workbook(stream, layout))
        elif name == "parquet":
            yield stack.enter_context(_parquet(stream, layout))
        else:
            yield _lines(stream, layout, name)
            stream.flush()


def without_formula(text: str) -> str:
    """The text with an apostrophe wherever a spreadsheet would start to calculate."""
    if text.isalnum():
        return text
    text = _INNER_FORMULA.sub("'", text.replace("\r\n", "\n").replace("\r", "\n"))
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _lines(stream: IO[bytes], layout: Layout, name: str) -> Write:
    on_terminal = stream.isatty()
    spellings: dict[type, Callable[[Any], str]] = {
        str: without_formula,
        float: "{:.10g}".format,
        int: str,
        bool: lambda flag: "true" if flag else "false",
    }

    def send(text: str) -> None:
        stream.write((inert(text) if on_terminal else text).encode(errors="backslashreplace"))

    def write_delimited(columns: Sequence[list[Any]], types: Sequence[type]) -> None:
        texts = [
            ["" if cell is None else spell(cell) for cell in column]
            for column, spell in zip(columns, map(spellings.__getitem__, types), strict=True)
        ]
        buffer = io.StringIO()
        writer = csv.writer(buffer, delimiter="\t" if name == "tsv" else ",", lineterminator="\n")
        writer.writerows(zip(*texts, strict=True))
        send(buffer.getvalue())

    def write_json(columns: Sequence[list[Any]]) -> None:
        rows = (dict(zip(layout, row, strict=True)) for row in zip(*columns, strict=True))
        send("".join(json.dumps(row) + "\n" for row in rows))

    if name == "jsonl":
        return write_json
    write_delimited([[title] for title in layout], [str] * len(layout))
    return lambda columns: write_delimited(columns, list(layout.values()))


@contextmanager
def _workbook(stream: IO[bytes], layout: Layout) -> Iterator[Write]:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("predictions")
    sheet.freeze_panes = "A2"
    room = MAX_SHEET_ROWS

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _NOT_IN_XML.sub(lambda m: f"_x{ord(m[0]):04X}_", value))
        text.data_type = "s"  # openpyxl would store "=..." as a formula
        return text

    def write(columns: Sequence[list[Any]]) -> None:
        nonlocal room
        room -= len(columns[0])
        if room < 0 or len(columns) > MAX_SHEET_COLUMNS:
            raise ValueError("A sheet has too few rows or columns for this. Write a .csv file.")
        for row in zip(*columns, strict=True):
            sheet.append(list(map(cell, row)))

    try:
        write([[title] for title in layout])
        yield write
    finally:
        book.save(stream)  # which also removes openpyxl's temporary file


@contextmanager
def _parquet(stream: IO[bytes], layout: Layout) -> Iterator[Write]:
    from eukern.readers.parquet import pa, pq

    types = {str: pa.string(), float: pa.float64(), int: pa.int64(), bool: pa.bool_()}
    schema = pa.schema([(title, types[kind]) for title, kind in layout.items()])
    with pq.ParquetWriter(stream, schema) as writer:
        yield lambda columns: writer.write_table(pa.table(list(columns), schema=schema))
