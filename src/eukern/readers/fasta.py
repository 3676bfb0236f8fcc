"""FASTA files: the columns id, description and sequence, and one for each key=value."""

import re
from collections.abc import Generator, Iterator

from eukern.readers import limits
from eukern.readers.rows import Record, Rows, batches
from eukern.readers.source import Source
from eukern.readers.text import TextFile

_FIXED = ("id", "description", "sequence")
_FIELD = re.compile(r"(?:^|(?<=[\s|;\[]))(\w+)=(\"[^\"]*\"|[^\s|;\]]*)")
_MAX_KEYS = 1_000


def open_fasta(file: TextFile) -> Source:
    label = file.request.label
    keys: dict[str, None] = {}
    for _, title, _ in _entries(file):
        keys |= dict.fromkeys(key for key in _fields(title) if key not in _FIXED)
        if len(keys) > _MAX_KEYS:
            raise ValueError(f"The titles in {label} have more than {_MAX_KEYS:,} different keys.")

    def records() -> Iterator[Record]:
        for line, title, sequence in _entries(file):
            name, description = [*title.split(None, 1), "", ""][:2]
            fields = _fields(title)
            cells = [name, description, sequence, *(fields.get(key, "") for key in keys)]
            yield Record(line, cells, None if sequence else "the sequence is empty")

    def chunks() -> Generator[Rows, None, None]:
        for batch in batches(records(), long_cells=True):
            yield Rows.of(batch, range(len(names)))

    names = (*_FIXED, *keys)
    aside = frozenset(range(len(names))) - {2}
    return Source(label, names, chunks, {2: "text"}, identifier=0, aside=aside)


def _fields(title: str) -> dict[str, str]:
    return {key: value.strip('"') for key, value in _FIELD.findall(title)}


def _entries(file: TextFile) -> Iterator[tuple[int, str, str]]:
    """Each entry's line, title and sequence. Lower case only marks repeats, so it is undone."""
    start, title, parts, size = 0, "", list[str](), 0
    for number, line in file.lines():
        text = line.strip()
        if text.startswith(">"):
            if start:
                yield start, title, "".join(parts)
            start, title, parts, size = number, text[1:].strip(), [], 0
        elif text and text[0] not in ";#":
            size += len(text)
            if not start or size > limits.MAX_LINE:
                fault = "the sequence is too long" if start else "a FASTA entry must start with >"
                raise ValueError(f"{file.request.label}, line {number:,}: {fault}.")
            parts.append("".join(text.split()).upper())
    if start:
        yield start, title, "".join(parts)
