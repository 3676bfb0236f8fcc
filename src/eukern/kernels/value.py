"""Objects that are nothing but their arguments: they print, compare and change by them."""

import copy
import dataclasses
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from eukern.data.table import Table, some

_SHOWN_ITEMS = 12


class Value:
    """Equality, hashing, printing and parameters for a frozen dataclass, array fields included."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # `@dataclass` would replace these if they were only inherited.
        for name in ("__eq__", "__hash__", "__repr__"):
            setattr(cls, name, getattr(cls, name))

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return self is other or same(_arguments(self), _arguments(other))

    def __hash__(self) -> int:
        return hash((type(self).__name__, *map(_outline, _arguments(self).values())))

    def __repr__(self) -> str:
        fields: Any = dataclasses.fields(self) if dataclasses.is_dataclass(self) else ()
        defaults = {field.name: field.default for field in fields}
        hidden = {field.name for field in fields if not field.repr}
        shown = [
            f"{name}={show(value)}"
            for name, value in _arguments(self).items()
            if name not in hidden and not same(value, defaults.get(name, dataclasses.MISSING))
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __getstate__(self) -> dict[str, Any]:
        return _without_caches(self)

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments by name.

        Parameters
        ----------
        deep
            Also give those of the kernels inside, under names such as ``parts__0__sigma``.
        """
        arguments = _arguments(self)
        if deep:
            for path, inner in list(_inner_values(arguments)):
                arguments[path] = inner
                arguments |= {f"{path}__{name}": v for name, v in inner.get_params().items()}
        return arguments

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments changed, such as ``k.replace(sigma=2)``.

        Parameters
        ----------
        **changes
            New values, under the names that `get_params` gives.
        """
        direct = {name: value for name, value in changes.items() if "__" not in name}
        arguments = _arguments(self)
        for name, value in changes.items():
            head, _, rest = name.partition("__")
            try:
                current = direct.get(head, arguments[head])
                direct[head] = _changed(current, rest, value) if rest else current
            except LookupError:
                raise ValueError(
                    f"{self!r} has no parameter {name!r}. "
                    f"Its parameters are: {some(list(self.get_params()), 20) or 'none'}."
                ) from None
        return type(self)(**(arguments | direct))


def _changed(current: Any, path: str, value: Any) -> Any:
    head, _, rest = path.partition("__")
    if isinstance(current, Value):
        return current.replace(**{path: value})
    if not isinstance(current, tuple) or not head.isdecimal():
        raise LookupError(path)
    items = list(current)
    items[int(head)] = _changed(items[int(head)], rest, value) if rest else value
    return tuple(items)


def walk(value: Value) -> Iterator[Value]:
    """The value itself, then every kernel or family inside it, at any depth."""
    yield value
    for _, inner in _inner_values(_arguments(value)):
        yield from walk(inner)


def _inner_values(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Value]]:
    for name, value in arguments.items():
        if isinstance(value, Value):
            yield name, value
        elif isinstance(value, tuple):
            yield from _inner_values({f"{name}__{at}": item for at, item in enumerate(value)})


def _arguments(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    return {name: item for name, item in _without_caches(value).items() if name[0] != "_"}


def _without_caches(value: Any) -> dict[str, Any]:
    return {
        name: item
        for name, item in vars(value).copy().items()
        if not isinstance(getattr(type(value), name, None), cached_property)
    }


def same(a: Any, b: Any) -> bool:
    """Equality that looks into arrays, sparse matrices and dataclasses, and for which NaN = NaN."""
    if a is b:
        return True
    if sparse.issparse(a) and sparse.issparse(b):
        return a.shape == b.shape and all(map(same, sparse.find(a), sparse.find(b)))
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f")
    if any(isinstance(side, np.ndarray) or sparse.issparse(side) for side in (a, b)):
        return False
    if isinstance(a, (tuple, list)) and isinstance(b, (tuple, list)):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if type(a) is type(b) and dataclasses.is_dataclass(a) and not isinstance(a, type):
        return same(_arguments(a), _arguments(b))
    return (a == b) is True or (a == b) is np.True_ or (_is_nan(a) and _is_nan(b))


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and value != value


def _outline(value: Any) -> Hashable:
    """As much of a value as is cheap to hash, and equal whenever the values are `same`."""
    if isinstance(value, (tuple, list)):
        return tuple(map(_outline, value))
    if isinstance(value, np.ndarray):
        return value.shape
    if isinstance(value, np.generic):
        return _outline(value.item())
    return value if isinstance(value, (Value, str, int, float)) and not _is_nan(value) else None


def show(value: Any) -> str:
    """An argument as it would be typed, with long ones cut short."""
    if isinstance(value, (float, np.floating)):
        return f"{value:.6g}"
    if isinstance(value, Table):
        return f"<{len(value):,} rows>"
    if isinstance(value, np.ndarray):
        if value.ndim != 1 or len(value) > _SHOWN_ITEMS:
            return f"<array of shape {value.shape}>"
        value = value.tolist()
    if isinstance(value, (tuple, list)):
        more = [f"... {len(value) - _SHOWN_ITEMS:,} more"] if len(value) > _SHOWN_ITEMS else []
        return f"[{', '.join([*map(show, value[:_SHOWN_ITEMS]), *more])}]"
    return str(getattr(value, "__name__", None) or repr(value))
