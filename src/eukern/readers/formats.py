"""Opens a file of any format. Its content decides, or else its name."""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path

from eukern.readers.smiles import looks_like_smiles
from eukern.readers.source import ReadOptions, Request, Source
from eukern.readers.text import TextFile, open_text

_ENDINGS = {
    "csv": (".csv", ".tsv", ".tab"),
    "arff": (".arff",),
    "libsvm": (".libsvm", ".svm", ".svmlight"),
    "fasta": (".fasta", ".fa", ".faa", ".fna", ".fas"),
    "smiles": (".smi", ".smiles", ".cxsmiles"),
}
_MODULES = {"csv": "delimited", "tsv": "delimited"}
_NOT_READ = {
    b"%PDF": "a PDF document. Export the table as .xlsx or CSV",
    **dict.fromkeys(
        (b"<html", b"<HTML", b"<!DOCTYP", b"<!doctyp", b"<?xml", b"<table"),
        "a web page or XML. Open it in a spreadsheet program, and save it as .xlsx or CSV",
    ),
    b"BZh91AY": "packed with bzip2. Unpack it, or pack it with gzip",
    b"\xfd7zXZ": "packed with xz. Unpack it, or pack it with gzip",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard. Unpack it, or pack it with gzip",
}
_NOT_READ_ENDINGS = (".xlsb", ".numbers", ".sdf", ".json", ".jsonl", ".html", ".zip")
_LIBSVM_ROW = re.compile(r"\s*(\S+\s+)?(qid:\S+\s+)?\d+:[-+.\deE]+(\s+\d+:[-+.\deE]+)*\s*(#.*\s*)?")


@contextmanager
def open_source(
    path: Path, options: ReadOptions | None = None, wanted: Sequence[str] = ()
) -> Iterator[Source]:
    """Open a file, or standard input if the path is "-".

    `wanted` holds the names of columns that the caller will ask for. They help to find the
    header, the delimiter and the sheet.
    """
    label = "standard input" if str(path) == "-" else str(path)
    with ExitStack() as resources:
        request = Request(_rereadable(path, resources), label, options or ReadOptions(), wanted)
        yield _open(request, resources)


def _rereadable(path: Path, resources: ExitStack) -> Path:
    """The path itself, or a copy of what comes through a pipe, which can be read only once."""
    if str(path) != "-":
        if path.is_file():
            return path
        if path.is_dir():
            raise ValueError(f"{path} is a folder, not a file.")
    stream = sys.stdin.buffer if str(path) == "-" else resources.enter_context(path.open("rb"))
    copy = Path(resources.enter_context(tempfile.TemporaryDirectory())) / "input"
    with copy.open("wb") as target:
        shutil.copyfileobj(stream, target)
    return copy


def _open(request: Request, resources: ExitStack) -> Source:
    label, chosen = request.label, request.options.format
    with request.path.open("rb") as file:
        start = file.read(8)
    ending = Path(request.path.name.lower().removesuffix(".gz")).suffix
    for magic, description in _NOT_READ.items():
        if start.startswith(magic):
            raise ValueError(f"{label} is {description}.")
    if ending in _NOT_READ_ENDINGS and not chosen:
        raise ValueError(f"{label}: eukern does not read {ending} files. Save it as .xlsx or CSV.")
    if ending == ".eukern":
        raise ValueError(f"{label} is a model, where a file of data is expected.")
    # Each reader is imported on demand, since some of their libraries are slow to load.
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        from eukern.readers.xls import open_xls

        return open_xls(request)
    if chosen == "xlsx" or start.startswith(b"PK\x03\x04"):
        from eukern.readers.ods import is_ods, open_ods

        if is_ods(request):
            return open_ods(request)
        from eukern.readers.workbook import open_workbook

        return open_workbook(request, resources)
    if request.options.sheet is not None:
        raise ValueError(f"--sheet is for workbooks, and {label} is not one.")
    if chosen == "parquet" or (
        start.startswith(b"PAR1") and not start[4:].decode("latin-1").isprintable()
    ):
        from eukern.readers.parquet import open_parquet

        return open_parquet(request)
    text = open_text(request)
    by_name = next((name for name, endings in _ENDINGS.items() if ending in endings), None)
    name = chosen or by_name or _by_content(text)
    if (
        name == "csv"
        and not chosen
        and request.options.header_row is None
        and _lists_molecules(text)
    ):
        name = "smiles"
    name = _MODULES.get(name, name)
    return getattr(import_module(f"eukern.readers.{name}"), f"open_{name}")(text)


def _lists_molecules(file: TextFile) -> bool:
    """Whether the lines start with molecules from the very first, so that there is no header."""
    starts = [looks_like_smiles(line.split()[0]) for _, line in file.head(20)]
    return starts[0] and sum(starts) > 0.7 * len(starts)


def _by_content(file: TextFile) -> str:
    lines = [line.strip() for _, line in file.head(500)]
    lines = [line for line in lines if line[0] not in "#%;"][:20] or ["%"]
    if lines[0].lower().startswith(("@relation", "@attribute")):
        return "arff"
    if lines[0].startswith(">"):
        return "fasta"
    sparse_rows = sum(_LIBSVM_ROW.fullmatch(line) is not None for line in lines)
    return "libsvm" if sparse_rows > len(lines) / 2 and "," not in lines[0] else "csv"
