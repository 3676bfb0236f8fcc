"""Arrays, sparse matrices, data frames and lists become a `Table`."""

import datetime
import numbers
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from eukern.data.table import Hint, Table, objects, some
from eukern.runtime.arrays import Array

_Column = tuple[Array, Hint | None]


def as_table(X: Any, *, used: Callable[[Table], Table] | None = None) -> Table:
    """Check X and give it as a table, sharing its memory where that is possible.

    `used` gives the part of the table that will be read. The rest may hold infinities.
    """
    if isinstance(X, Table):
        return X
    if sparse.issparse(X):
        table = _from_sparse(X)
    elif nw.dependencies.is_into_dataframe(X):
        table = _from_frame(nw.from_native(_with_unique_names(X), eager_only=True))
    elif isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        fields = [_from_values(X[name]) for name in X.dtype.names]
        table = _from_columns(fields, len(X), X.dtype.names)
    else:
        table = _from_array(_as_array(X))
    if _infinite_column(table) is not None:
        part = table if used is None else used(table)
        if (position := _infinite_column(part)) is not None:
            raise ValueError(f"X contains infinity in {part.label(position)}.")
    return table


def as_text(value: Any) -> str:
    """A value as the name of a category, such that 1, 1.0 and True are one category."""
    if isinstance(value, (numbers.Real, np.bool_)) and float(value).is_integer():
        return str(int(value))  # type: ignore[arg-type]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def is_missing(value: Any) -> bool:
    """Whether a cell is None, NaN, NaT or pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # NA refuses to be a bool
        return True
    except ValueError:  # an array
        return False


def _from_sparse(X: Any) -> Table:
    if X.ndim != 2:
        raise ValueError(_not_two_dimensional(X.shape))
    matrix = sparse.csr_array(_real(X))
    if not matrix.has_canonical_format or not matrix.data.all():
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return Table(matrix)


def _real(values: Any) -> Any:
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers or text.")
    if values.dtype.kind == "f" and values.dtype.itemsize not in (4, 8):
        return values.astype(float)
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))


def _as_array(X: Any) -> Array:
    if isinstance(X, (str, bytes)):
        raise ValueError("X is a single string. Give a list with one string for each row.")
    if np.ma.isMaskedArray(X):
        missing: Any = np.nan if X.dtype.kind in "biuf" else None
        return np.where(np.ma.getmaskarray(X), missing, X.data)
    if not isinstance(X, (list, tuple)):
        values = np.asarray(X)
        if values.ndim == 0 and values.dtype == object:
            raise ValueError(
                "X must be an array, a sparse matrix, a data frame in memory or a list of rows, "
                f"not of type {type(X).__name__}."
            )
        return values
    if X and any(isinstance(row, (str, bytes)) for row in X):
        return objects(X)
    try:
        values = np.asarray(X)
    except ValueError:
        rows = [row for row in X if row is not None]
        if all(np.iterable(row) and all(isinstance(t, str) for t in row) for row in rows):
            return objects(X)
        raise ValueError("The rows of X have different lengths.") from None
    # NumPy turns numbers into text when a list holds both.
    return np.array(X, dtype=object) if values.dtype.kind in "US" else values


def _from_array(values: Array) -> Table:
    if values.ndim == 1 and (values.dtype.kind in "OUST" or not len(values)):
        column = _from_cells(values)
        if column[0].dtype == object or np.isnan(column[0]).all():  # strings, or all missing
            return _from_columns([column], len(values), None)
    if values.ndim != 2:
        raise ValueError(_not_two_dimensional(values.shape))
    if values.dtype.kind in "biufc":
        return Table(_real(values))
    return _from_columns([_from_cells(column) for column in values.T], len(values), None)


def _not_two_dimensional(shape: tuple[int, ...]) -> str:
    return (
        f"Expected a 2D array with one row for each example, but X has shape {shape}. Reshape "
        "your data with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
    )


def _from_cells(cells: Array) -> _Column:
    """A column of unknown content: numbers, dates, token sequences or text."""
    if cells.dtype.kind in "mM":
        origin = np.datetime64(0, "s") if cells.dtype.kind == "M" else np.timedelta64(0, "s")
        return (cells - origin) / np.timedelta64(
            1, "s"
        ), "date" if cells.dtype.kind == "M" else None
    values = cells.tolist()
    if set(map(type, values)) == {str}:
        return objects(values), None
    values = [None if is_missing(value) else value for value in values]
    kinds = {type(value) for value in values if value is not None}
    if all(issubclass(kind, (numbers.Real, np.bool_, Decimal)) for kind in kinds):
        return np.array([np.nan if value is None else float(value) for value in values]), None
    if all(issubclass(kind, (datetime.date, np.datetime64)) for kind in kinds):
        return np.array([np.nan if value is None else seconds(value) for value in values]), "date"
    if all(issubclass(kind, datetime.timedelta) for kind in kinds):
        return np.array([np.nan if v is None else v.total_seconds() for v in values]), None
    if all(issubclass(kind, (list, tuple, np.ndarray)) for kind in kinds):
        return objects([None if v is None else tuple(map(as_text, v)) for v in values]), None
    return objects([None if value is None else as_text(value) for value in values]), None


def seconds(moment: datetime.date | np.datetime64) -> float:
    """Seconds since 1970. A time with no zone is read as UTC."""
    if isinstance(moment, datetime.datetime) and moment.tzinfo is not None:
        return moment.timestamp()
    instant = np.asarray(moment, dtype="datetime64[us]")
    return float((instant - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _unique(names: tuple[Any, ...]) -> tuple[Any, ...]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"X has more than one column named {some(repeated)}.")
    return names


def _with_unique_names(frame: Any) -> Any:
    if nw.dependencies.is_pandas_like_dataframe(frame):
        _unique(tuple(frame.columns))
    return frame


def _from_frame(frame: nw.DataFrame[Any]) -> Table:
    # Integers are what pandas gives to columns that have no names.
    numbered = all(isinstance(name, numbers.Integral) for name in frame.columns)
    names = None if numbered else _unique(tuple(map(str, frame.columns)))
    native = frame.to_native()
    if nw.dependencies.is_pandas_like_dataframe(native):
        dtypes = set(native.dtypes)
        if dtypes and all(
            isinstance(dtype, np.dtype) and dtype.kind in "biufc" for dtype in dtypes
        ):
            return Table(_real(native.to_numpy(dtype=np.result_type(*dtypes))), names=names)
    columns = [_from_series(series) for series in frame.iter_columns()]  # type: ignore[arg-type]
    return _from_columns(columns, len(frame), names)


def _from_series(series: nw.Series[Any]) -> _Column:
    dtype = series.dtype
    if dtype == nw.Categorical or dtype == nw.Enum:
        labels = objects([None if is_missing(v) else as_text(v) for v in series.to_list()])
        if isinstance(dtype, nw.Enum):
            return labels, tuple(as_text(level) for level in dtype.categories)
        return labels, "category"
    wider_than_numpy = dtype in (nw.Int128, nw.UInt128)
    values = (series.cast(nw.Float64) if wider_than_numpy else series).to_numpy()
    native = values.ndim == 1 and values.dtype.kind in "biufcmM"
    return _from_values(values if native else objects(series.to_list()))


def _from_values(values: Array) -> _Column:
    if values.ndim == 1 and values.dtype.kind in "biufc":
        return _real(values), None
    return _from_cells(values)


def _from_columns(columns: Sequence[_Column], rows: int, names: tuple[str, ...] | None) -> Table:
    texts = {at: values for at, (values, _) in enumerate(columns) if values.dtype == object}
    dtypes = {values.dtype for values, _ in columns if values.dtype != object}
    matrix = np.zeros((rows, len(columns)), dtype=np.result_type(np.bool_, *dtypes))
    for position, (values, _) in enumerate(columns):
        if position not in texts:
            matrix[:, position] = values
    hints = {at: hint for at, (_, hint) in enumerate(columns) if hint is not None}
    return Table(matrix, texts, names, hints)


def _infinite_column(table: Table) -> int | None:
    matrix: Any = table.numbers
    values = matrix.data if table.is_sparse else matrix
    if values.dtype.kind != "f":
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()):  # one quick pass settles the usual case
            return None
    where = np.nonzero(np.isinf(values))[-1]
    if not len(where):
        return None
    return int(matrix.indices[where[0]] if table.is_sparse else where[0])
