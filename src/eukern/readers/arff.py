"""Weka's ARFF files, dense and sparse. SciPy's reader takes neither sparse rows nor strings."""

import datetime
import math
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eukern.readers import limits
from eukern.readers.rows import Cell, Record, Rows, batches
from eukern.readers.source import Source
from eukern.readers.text import TextFile

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|[{{}},%'"]|[^\s{{}},%'"][^\s{{}},%]*""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"} | {
    "dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "mm": "%M", "ss": "%S", "SSS": "%f", "Z": "%z"
}  # fmt: skip


class _Malformed(Exception):
    """Why one line cannot be read."""


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    levels: dict[str, None] | None = None
    pattern: str | None = None

    @property
    def zero(self) -> Cell:
        """What a sparse row means by leaving the attribute out."""
        if self.levels:
            return next(iter(self.levels))
        return 0.0 if self.kind == "number" else "1970-01-01" if self.kind == "date" else ""

    @property
    def is_numeric(self) -> bool:
        return self.kind == "number" or list(self.levels or ()) == ["0", "1"]

    def read(self, token: str) -> Cell:
        if token == "?":
            return ""
        text = _unquoted(token)
        try:
            if self.kind == "number" and not math.isinf(value := float(text)):
                return "" if math.isnan(value) else value
            if self.pattern:
                return datetime.datetime.strptime(text, self.pattern).isoformat(" ")
        except (ValueError, re.error):
            pass
        else:
            if self.kind != "number" and (self.levels is None or text in self.levels):
                return text
        raise _Malformed(
            f"{self.name!r} is {text[:40]!r}, which its @attribute line does not allow"
        )


def open_arff(file: TextFile) -> Source:
    attributes, start, is_sparse = _header(file)
    in_matrix = [is_sparse and attribute.is_numeric for attribute in attributes]
    apart = [position for position, numeric in enumerate(in_matrix) if not numeric]

    def records() -> Iterator[Record]:
        """Each row as its positions and values in turn, so that a sparse row stays short."""
        for number, line in file.lines():
            if number > start and (tokens := _tokens(line)):
                try:
                    pairs = [
                        (at, attributes[at].read(t)) for at, t in _row(tokens, len(attributes))
                    ]
                except _Malformed as error:
                    yield Record(number, (), str(error))
                else:
                    yield Record(number, [item for pair in pairs for item in pair])

    def chunks() -> Generator[Rows, None, None]:
        for batch in batches(records()):
            dense, values, indices, ends = [], [], [], [0]
            for line, cells, problem in batch:
                given = dict(zip(map(int, cells[::2]), cells[1::2], strict=True))
                row = [given.get(at, "" if problem else attributes[at].zero) for at in apart]
                dense.append(Record(line, row, problem))
                for position in sorted(given) if is_sparse else ():
                    if in_matrix[position]:
                        indices.append(position)
                        values.append(math.nan if given[position] == "" else float(given[position]))
                ends.append(len(indices))
            matrix = None
            if is_sparse:
                arrays = (np.array(values), np.array(indices, int), ends)
                matrix = sparse.csr_array(arrays, shape=(len(batch), len(attributes)))
                matrix.eliminate_zeros()
            yield Rows.of(dense, apart, matrix)

    names = tuple(attribute.name for attribute in attributes)
    kinds = {
        position: attribute.kind
        for position, attribute in enumerate(attributes)
        if attribute.kind in ("category", "date") and not attribute.is_numeric
    }
    return Source(file.request.label, names, chunks, kinds, target=len(names) - 1, markers=False)


def _header(file: TextFile) -> tuple[list[_Attribute], int, bool]:
    """The attributes, the line of @data, and whether the first row is sparse."""
    label, attributes = file.request.label, list[_Attribute]()
    with closing(file.lines()) as lines:
        for number, line in lines:
            keyword, *rest = _tokens(line) or [""]
            if keyword.lower() == "@data" and attributes:
                first = next(filter(None, (_tokens(text) for _, text in lines)), [""])
                return attributes, number, first[0] == "{"
            try:
                if keyword.lower() == "@attribute" and len(rest) > 1:
                    attributes.append(_attribute(_unquoted(rest[0]), rest[1:]))
                    limits.check_width(label, len(attributes))
                elif keyword.lower() not in ("", "@relation"):
                    raise _Malformed("expected @attribute NAME TYPE, or @data after the attributes")
            except _Malformed as error:
                raise ValueError(f"{label}, line {number:,}: {error}.") from None
    raise ValueError(f"{label} has no @data line, so it is not a whole ARFF file.")


def _attribute(name: str, tokens: list[str]) -> _Attribute:
    kind = tokens[0].lower()
    if kind == "{" and tokens[-1] == "}" and len(tokens) > 2:
        return _Attribute(name, "category", dict.fromkeys(map(_unquoted, _fields(tokens[1:-1]))))
    if kind.partition("[")[0] in ("numeric", "real", "integer"):
        return _Attribute(name, "number")
    if kind == "string":
        return _Attribute(name, "text")
    if kind == "date":
        java = _unquoted(" ".join(tokens[1:]))
        fields = re.findall(r"('[^']*'|([a-zA-Z])\2*|.)", java)
        pattern = "".join(_DATE_FIELDS.get(field, field.strip("'")) for field, _ in fields)
        return _Attribute(name, "date", pattern=pattern or None)
    raise _Malformed(f"{name!r} is not numeric, string, date or a list of values in braces")


def _tokens(line: str) -> list[str]:
    tokens = _TOKEN.findall(line)
    return tokens[: tokens.index("%")] if "%" in tokens else tokens


def _fields(tokens: Sequence[str]) -> list[str]:
    """The values of a list. Without any comma, spaces separate them, as in Weka."""
    if {"'", '"'}.intersection(tokens):
        raise _Malformed("a quote is opened and never closed")
    if {"{", "}"}.intersection(tokens):
        raise _Malformed("a brace is out of place (row weights in braces are not read)")
    return [" ".join(group) for group in _groups(tokens)] if "," in tokens else list(tokens)


def _groups(tokens: Sequence[str]) -> list[list[str]]:
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            groups.append([])
        else:
            groups[-1].append(token)
    return groups


def _row(tokens: list[str], width: int) -> list[tuple[int, str]]:
    """A row's values, each with the position of its attribute."""
    if tokens[0] != "{" or tokens[-1] != "}":
        values = _fields(tokens)
        if len(values) != width:
            raise _Malformed(f"the row has {len(values):,} cells where {width:,} are expected")
        return list(enumerate(values))
    _fields(tokens[1:-1])
    pairs = {}
    for group in filter(None, _groups(tokens[1:-1])):
        index = int(group[0]) if len(group) == 2 and re.fullmatch("[0-9]{1,9}", group[0]) else width
        if index >= width or index in pairs:
            raise _Malformed(f"{' '.join(group)[:40]!r} is not a new attribute's index and a value")
        pairs[index] = group[1]
    return list(pairs.items())


def _unquoted(token: str) -> str:
    if not re.fullmatch(_QUOTED, token):
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])
