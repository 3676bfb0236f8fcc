"""Checks of what was read from a file, before any compiled loop sees it.

Each field must have its annotated type. A class's `__post_init__` then checks the values.
"""

import types
import typing
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
from scipy import sparse

from eukern.data.table import Table
from eukern.kernels.value import show
from eukern.runtime.arrays import Array
from eukern.storage.archive import damaged

_annotations = cache(typing.get_type_hints)


def check_fields(kind: type, fields: Mapping[str, Any]) -> None:
    """Require each field to have the type that the class declares."""
    for name, value in fields.items():
        if not _has_type(value, _annotations(kind)[name]):
            raise damaged(f"the {name} of a {kind.__name__} cannot be {show(value):.80}")


def _has_type(value: Any, annotation: Any) -> bool:
    kind, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if kind is Any:
        return True
    if annotation == Array:
        return isinstance(value, np.ndarray)
    if kind in (typing.Union, types.UnionType):
        return any(_has_type(value, option) for option in inner)
    if kind is Literal:
        return any(type(value) is type(option) and value == option for option in inner)
    if kind in (int, float):
        return type(value) in (int, kind)
    if getattr(kind, "_is_protocol", False):
        return all(hasattr(value, name) for name in vars(kind) if not name.startswith("_"))
    if not isinstance(value, kind):
        return False
    if inner and isinstance(value, Mapping):
        return all(_has_type(k, inner[0]) and _has_type(v, inner[1]) for k, v in value.items())
    if kind is tuple and inner and inner[-1] is not ...:
        return len(value) == len(inner) and all(map(_has_type, value, inner))
    return not (inner and isinstance(value, Sequence)) or all(_has_type(v, inner[0]) for v in value)


def check_object(made: Any) -> None:
    """Check the classes that are made too often to check themselves."""
    if isinstance(made, Table) and (fault := _table_fault(made)):
        raise damaged(f"a table {fault}")


def _table_fault(table: Table) -> str | None:
    numbers: Any = table.numbers
    values = numbers.data if sparse.issparse(numbers) else numbers
    if numbers.ndim != 2 or (values.dtype.kind not in "biu" and values.dtype not in ("f4", "f8")):
        return "does not hold a matrix of numbers"
    if values.dtype.kind == "f" and np.isinf(values).any():
        return "holds infinity"
    if sparse.issparse(numbers) and not (numbers.has_canonical_format and values.all()):
        return "holds a sparse matrix that is not in order"
    if table.names is not None and not len(set(table.names)) == len(table.names) == table.width:
        return "does not have one name for each column"
    if not all(0 <= position < table.width for position in (*table.texts, *table.hints)):
        return "describes a column that it does not have"
    for cells in table.texts.values():
        if cells.dtype != object or cells.shape != (len(table),) or not all(map(_is_text, cells)):
            return "does not have text in each row of a text column"
    return None


def _is_text(cell: Any) -> bool:
    tokens = cell if isinstance(cell, tuple) else [cell]
    return cell is None or all(isinstance(token, str) for token in tokens)
