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
from eukern.runtime.arrays import Array

_INDEX = re.compile(r"(?<!\S)\+?([0-9]+):")
_QUERY = re.compile(r"qid:(\S+)\s*")
_ALL_COLUMNS_UP_TO = 100_000  # beyond this, an index that never occurs is no column
_MALFORMED = "the row is not pairs of index:value, with rising indices and finite values"


def open_libsvm(file: TextFile) -> Source:
    indices, has_queries = _survey(file)
    leading = ("label", "qid") if has_queries else ("label",)
    names = (*leading, *map(str, indices.tolist()))

    def chunks() -> Generator[Rows, None, None]:
        for batch in batches(_records(file), long_cells=True):
            matrix, failed = _parse([str(record.cells[2]) for record in batch], indices)
            arrays = (matrix.data, matrix.indices + len(leading), matrix.indptr)
            shifted = sparse.csr_array(arrays, shape=(len(batch), len(names)))
            records = [
                Record(line, cells[: len(leading)], _MALFORMED if bad else None)
                for (line, cells, _), bad in zip(batch, failed, strict=True)
            ]
            yield Rows.of(records, range(len(leading)), shifted)

    aside = frozenset(range(len(leading)))
    return Source(file.request.label, names, chunks, target=0, aside=aside, open_ended=True)


def _survey(file: TextFile) -> tuple[Array, bool]:
    """The indices that become columns, and whether any row has a query."""
    label, seen, has_queries = file.request.label, set[str](), False
    for line, (_, query, pairs), _ in _records(file):
        has_queries = has_queries or bool(query)
        for index in set(_INDEX.findall(str(pairs))) - seen:
            if float(index) > limits.MAX_INDEX:
                raise ValueError(
                    f"{label}, line {line:,}, has the column index {index[:30]}, and the limit is "
                    f"{limits.MAX_INDEX:,}."
                )
            seen.add(index)
        limits.check_width(label, len(seen))
    used = np.unique(np.array(list(seen), dtype=float).astype(int))
    if not len(used) or used[-1] > _ALL_COLUMNS_UP_TO:
        return used, has_queries
    return np.arange(min(used[0], 1), used[-1] + 1), has_queries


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


def _parse(rows: list[str], indices: Array) -> tuple[Any, list[bool]]:
    """The rows as a matrix, and which are malformed. Halving the list finds those."""
    text = "".join(f"0 {row}\n" for row in rows).encode()
    try:
        matrix = load_svmlight_file(io.BytesIO(text), zero_based=True)[0]
        if np.isin(matrix.indices, indices).all() and not np.isinf(matrix.data).any():
            matrix.eliminate_zeros()
            arrays = (matrix.data, np.searchsorted(indices, matrix.indices), matrix.indptr)
            return sparse.csr_array(arrays, shape=(len(rows), len(indices))), [False] * len(rows)
    except (ValueError, OverflowError):
        pass
    if len(rows) == 1:
        return sparse.csr_array((1, len(indices))), [True]
    half = len(rows) // 2
    (top, above), (bottom, below) = _parse(rows[:half], indices), _parse(rows[half:], indices)
    return sparse.vstack([top, bottom], format="csr"), above + below
