"""LIBSVM and SVMlight files, through scikit-learn's parser.

A column's name is its index as the file writes it, so files that count from 0 or from 1, or
that stop at different indices, agree on what each column is.
"""

import io
import re
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from eukern.readers import limits
from eukern.readers.rows import Record, Rows, batches
from eukern.readers.source import Source
from eukern.readers.text import TextFile

_INDEX = re.compile(r"(?<!\S)\+?([0-9]+):")
_QUERY = re.compile(r"qid:(\S+)\s*")
_MALFORMED = "the row is not pairs of index:value, with rising indices and finite values"


def open_libsvm(file: TextFile) -> Source:
    label = file.request.label
    first, last, has_queries = 1, 0, False
    for line, (_, query, pairs), _ in _records(file):
        has_queries = has_queries or bool(query)
        if indices := _INDEX.findall(str(pairs)):
            values = list(map(float, indices))
            if max(values) > limits.MAX_COLUMNS:
                raise ValueError(
                    f"{label}, line {line:,}, has the column index {max(indices, key=float)[:30]}, "
                    f"and the limit is {limits.MAX_COLUMNS:,}."
                )
            first, last = min(first, int(min(values))), max(last, int(max(values)))
    leading = ("label", "qid") if has_queries else ("label",)
    names = (*leading, *map(str, range(first, last + 1)))

    def chunks() -> Generator[Rows, None, None]:
        for batch in batches(_records(file), long_cells=True):
            matrix, failed = _parse([str(record.cells[2]) for record in batch], last + 1)
            arrays = (matrix.data, matrix.indices + (len(leading) - first), matrix.indptr)
            shifted = sparse.csr_array(arrays, shape=(len(batch), len(names)))
            records = [
                Record(line, cells[: len(leading)], _MALFORMED if bad else None)
                for (line, cells, _), bad in zip(batch, failed, strict=True)
            ]
            yield Rows.of(records, range(len(leading)), shifted)

    aside = frozenset(range(len(leading)))
    return Source(label, names, chunks, target=0, aside=aside, open_ended=True)


def _records(file: TextFile) -> Iterator[Record]:
    """Each row as its label, its query and the text of its pairs."""
    for number, line in file.lines():
        if text := line.partition("#")[0].strip():
            start, *rest = text.split(None, 1)
            target, pairs = ("", text) if ":" in start else (start, "".join(rest))
            query = _QUERY.match(pairs)
            yield Record(
                number, (target, query[1] if query else "", pairs[query.end() if query else 0 :])
            )


def _parse(rows: list[str], width: int) -> tuple[Any, list[bool]]:
    """The rows as a matrix, and which are malformed. Halving the list finds those."""
    text = "".join(f"0 {row}\n" for row in rows).encode()
    try:
        matrix = load_svmlight_file(io.BytesIO(text), n_features=width, zero_based=True)[0]
        if not np.isinf(matrix.data).any():
            matrix.eliminate_zeros()
            return matrix, [False] * len(rows)
    except (ValueError, OverflowError):
        pass
    if len(rows) == 1:
        return sparse.csr_array((1, width)), [True]
    half = len(rows) // 2
    (top, above), (bottom, below) = _parse(rows[:half], width), _parse(rows[half:], width)
    return sparse.vstack([top, bottom], format="csr"), above + below
