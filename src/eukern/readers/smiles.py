"""SMILES files: a molecule on each line, then its name and any values. A header is optional."""

import re
from collections.abc import Generator, Iterable, Iterator

from eukern.readers.layout import HEAD_ROWS
from eukern.readers.rows import Record, Rows, batches, fitted_to
from eukern.readers.source import Source, name_key
from eukern.readers.text import TextFile

# A ChemAxon extension, such as |&1:3|, follows a space but is part of the molecule.
_MOLECULE = re.compile(r"(\S+(?: \|[^|\s]*\|)?)[ ]*\t?(.*)")
_SMILES = re.compile(
    r"(?=(?:[^CcNnOo]*+[CcNnOo]){3})(?:Cl|Br|\[[^][]+\]|[BCNOPSFIcnops0-9()=#/\\%.+-])++"
)
_NAME_COLUMNS = ("id", "name", "title")


def names_smiles(name: str) -> bool:
    """Whether a column's name says that it holds SMILES."""
    return re.fullmatch(r"#?((canonical|isomeric)[ _]?)?smiles", name_key(name)) is not None


def looks_like_smiles(text: str) -> bool:
    """Whether text is spelled like an organic molecule. It may still not be a valid one."""
    return _SMILES.fullmatch(text) is not None


def open_smiles(file: TextFile) -> Source:
    lines = file.head(HEAD_ROWS)
    separator = "\t" if any("\t" in line.strip() for _, line in lines) else None
    head = list(_records(lines, separator, -1))
    if not head:
        raise ValueError(f"{file.request.label} has no molecules.")
    first = [str(cell).strip() for cell in head[0].cells]
    declared = [position for position, name in enumerate(first) if names_smiles(name)]
    widths = {len(record.cells) for record in head}
    if declared:
        names, start = tuple(name.lstrip("#") for name in first), head[0].line
    else:
        # Lines of different lengths mean that the names hold spaces.
        width = max(2, *widths) if separator or len(widths) == 1 else 2
        second = "id" if max(widths) > 1 else "column2"  # without names, the rows are numbered
        names, start = ("smiles", second, *(f"column{at + 1}" for at in range(2, width))), 0
    splits = len(names) - 2 if len(names) == 2 and not separator else -1

    def chunks() -> Generator[Rows, None, None]:
        least = 1 if len(names) <= 2 or separator or not declared else len(names)
        records = (row for row in _records(file.lines(), separator, splits) if row.line > start)
        for batch in batches(fitted_to(record, least, len(names)) for record in records):
            yield Rows.of(batch, range(len(names)))

    named = [at for at, name in enumerate(names) if name_key(name) in _NAME_COLUMNS]
    molecule = declared[0] if declared else 0
    return Source(
        file.request.label,
        names,
        chunks,
        {molecule: "smiles"},
        identifier=named[0] if named else None,
        aside=frozenset(range(len(names))) - {molecule},
    )


def _records(
    lines: Iterable[tuple[int, str]], separator: str | None, splits: int
) -> Iterator[Record]:
    for number, line in lines:
        match = _MOLECULE.match(line.strip())
        if match and (not match[1].startswith("#") or names_smiles(match[1])):
            yield Record(
                number, [match[1], *(match[2].split(separator, splits) if match[2] else ())]
            )
