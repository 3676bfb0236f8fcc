"""Parquet files, through PyArrow."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from eukern.readers import limits
from eukern.readers.rows import CHUNK_CELLS, CHUNK_ROWS, Cells, Rows, stored_cell
from eukern.readers.source import Request, Source

try:
    import pyarrow as pa
    from pyarrow import parquet as pq
except ImportError:
    raise ImportError('Parquet files need PyArrow: install eukern\'s "parquet" extra.') from None

_PANDAS_INDEX = "__index_level_0__"


def open_parquet(request: Request) -> Source:
    label = request.label
    with _blaming(label), pq.ParquetFile(request.path) as file:
        schema, metadata = file.schema_arrow, file.metadata
        sizes = [metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups)]
        names, types = schema.names, schema.types
    unpacked = max(sum(sizes), metadata.num_rows * len(names))  # at least a byte a cell
    limits.check_width(label, len(names))
    limits.check_expansion(label, request.path.stat().st_size, unpacked)
    limits.check_part(label, "one row group", max(sizes, default=0))
    # Read as a dictionary, a long string that fills a column is held once.
    strings = [name for name, kind in zip(names, types, strict=True) if _is_string(kind)]
    size = max(1, min(CHUNK_ROWS, CHUNK_CELLS // max(len(names), 1)))

    def chunks() -> Generator[Rows, None, None]:
        done = 0
        settings = {"read_dictionary": strings, "buffer_size": 1 << 16, "pre_buffer": False}
        with _blaming(label), pq.ParquetFile(request.path, **settings) as file:
            for batch in file.iter_batches(size, use_threads=False):
                count = batch.num_rows
                columns = dict(enumerate(map(_cells, batch.columns)))
                yield Rows(np.arange(count) + done + 1, np.full(count, None), columns)
                done += count

    kinds = {at: "category" for at, kind in enumerate(types) if pa.types.is_dictionary(kind)}
    index = names.index(_PANDAS_INDEX) if _PANDAS_INDEX in names else None
    aside = {at for at, kind in enumerate(types) if pa.types.is_nested(kind) or at == index}
    names = tuple(name.strip() for name in names)
    return Source(label, names, chunks, kinds, identifier=index, aside=frozenset(aside), unit="row")


@contextmanager
def _blaming(label: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise ValueError(f"{label} is a damaged or incomplete Parquet file ({error}).") from None


def _is_string(kind: Any) -> bool:
    checks = ("is_string", "is_large_string", "is_binary", "is_large_binary")
    return any(getattr(pa.types, check)(kind) for check in checks)


def _cells(column: Any) -> Cells:
    kind = column.type
    if pa.types.is_dictionary(kind):
        used = Cells.of(column.indices.to_pylist())
        values = column.dictionary.take(pa.array(used.distinct, kind.index_type)).to_pylist()
        merged = Cells.of([stored_cell(value) for value in values])
        return Cells(merged.distinct, merged.codes[used.codes])
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return _cells(column.cast(pa.float64()))
    if pa.types.is_floating(kind) or (pa.types.is_integer(kind) and not column.null_count):
        return Cells.of_numbers(column.to_numpy(zero_copy_only=False))
    if pa.types.is_timestamp(kind):  # Python's own times stop at microseconds
        column = column.cast(pa.timestamp("us", kind.tz), safe=False)
    return Cells.of([stored_cell(value) for value in column.to_pylist()])
