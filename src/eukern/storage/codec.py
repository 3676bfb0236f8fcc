"""Objects to JSON and arrays, and back. Only the classes of a registry are ever made."""

import dataclasses
import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from eukern.data.table import objects
from eukern.kernels.base import Kernel
from eukern.kernels.family import Family
from eukern.kernels.value import show
from eukern.runtime.arrays import Array
from eukern.storage.archive import ARRAY_KINDS, MOST_DIMENSION, ModelFileError, damaged
from eukern.storage.validation import check_fields, check_object

# Objects may copy their arrays, so unlimited sharing would let a small file fill the memory.
_MOST_USES = 8
_MOST_DEPTH = 100


class Encoder:
    """Turns values into JSON, and collects their arrays."""

    def __init__(self, registry: Mapping[str, type]) -> None:
        self.arrays: list[Array] = []
        self._names = {kind: name for name, kind in registry.items()}
        self._numbers: dict[int, int] = {}
        self._uses: Counter[int] = Counter()

    def encode(self, value: Any, depth: int = 0) -> Any:
        def each(values: Any) -> list[Any]:
            return [self.encode(item, depth + 1) for item in values]

        if depth > _MOST_DEPTH:
            raise ValueError(f"Cannot save a model that is nested more than {_MOST_DEPTH} deep.")
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, (bool, int, float, str)):
            return value
        if isinstance(value, list):
            return each(value)
        if isinstance(value, tuple):
            return {"tuple": each(value)}
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            return {"dict": dict(zip(value, each(value.values()), strict=True))}
        if isinstance(value, Mapping):
            return {"dict": [each(pair) for pair in value.items()]}
        if isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS:
            return {"array": self._number(value)}
        if isinstance(value, np.ndarray) and value.dtype.kind in "OT" and value.ndim == 1:
            return {"objects": each(value.tolist())}
        if isinstance(value, sparse.csr_array):
            return {"csr": each([value.data, value.indices, value.indptr, value.shape[1]])}
        if type(value) in self._names:
            names = [field.name for field in dataclasses.fields(value) if field.init]
            fields = dict(zip(names, each(getattr(value, name) for name in names), strict=True))
            return {"class": self._names[type(value)], "fields": fields}
        raise ValueError(_refusal(value))

    def _number(self, array: Array) -> int:
        if self._uses[id(array)] % _MOST_USES == 0:
            self._numbers[id(array)] = len(self.arrays)
            self.arrays.append(array)
        self._uses[id(array)] += 1
        return self._numbers[id(array)]


def _refusal(value: Any) -> str:
    if callable(value) or isinstance(value, (Kernel, Family)):
        return (
            f"Cannot save this model: it holds your own code, {show(value):.200}, and a model file "
            "holds no code, so that it is safe to load. Build the kernel from those in "
            "eukern.kernels, or use pickle, and then load only files that you trust."
        )
    return (
        f"Cannot save this model: it holds {value!r:.80} of type {type(value).__name__}, but a "
        "model file holds only numbers, text, lists, dicts, arrays and eukern's own classes."
    )


class Decoder:
    """Turns JSON back into values, and checks each."""

    def __init__(self, registry: Mapping[str, type], arrays: list[Array]) -> None:
        self._registry, self._arrays = registry, arrays
        self._uses: Counter[int] = Counter()

    def decode(self, node: Any, depth: int = 0) -> Any:
        def each(nodes: Any) -> list[Any]:
            return [self.decode(item, depth + 1) for item in nodes]

        if depth > _MOST_DEPTH:
            raise damaged(f"it is nested more than {_MOST_DEPTH} deep")
        match node:
            case None | bool() | int() | float() | str():
                return node
            case list():
                return each(node)
            case {"float": "nan" | "inf" | "-inf" as text}:
                return float(text)
            case {"tuple": list(items)}:
                return tuple(each(items))
            case {"dict": dict(items)}:
                return dict(zip(items, each(items.values()), strict=True))
            case {"dict": list(pairs)}:
                return dict(map(each, pairs))
            case {"array": int(number)} if 0 <= number < len(self._arrays):
                self._uses[number] += 1
                if self._uses[number] > _MOST_USES:
                    raise damaged(f"array {number} is used more than {_MOST_USES} times")
                return self._arrays[number]
            case {"objects": list(items)}:
                return objects(each(items))
            case {"csr": [_, _, _, _] as parts}:
                return _sparse(*each(parts))
            case {"class": str(name), "fields": dict(fields)}:
                return self._make(name, dict(zip(fields, each(fields.values()), strict=True)))
        raise damaged(f"{node!r:.80} is not a value")

    def _make(self, name: str, fields: dict[str, Any]) -> Any:
        if name not in self._registry:
            raise newer(f"the class {name!r:.80}")
        kind = self._registry[name]
        if unknown := fields.keys() - {field.name for field in dataclasses.fields(kind)}:
            raise newer(f"the field {min(unknown)!r:.80} of {name}")
        check_fields(kind, fields)
        made = kind(**fields)
        check_object(made)
        return made


def newer(what: str) -> ModelFileError:
    """The error for a name that this version does not know."""
    return ModelFileError(
        f"it holds {what}, which this eukern does not know. Either a newer eukern wrote it, so "
        "upgrade, or it is damaged"
    )


def _sparse(data: Any, indices: Any, indptr: Any, width: Any) -> sparse.csr_array:
    # SciPy's compiled loops trust these arrays, and its own check passes some that they must not.
    parts = [(data, "biuf"), (indices, "i"), (indptr, "i")]
    valid = (
        all(isinstance(a, np.ndarray) and a.ndim == 1 and a.dtype.kind in k for a, k in parts)
        and type(width) is int
        and 0 <= width <= MOST_DIMENSION
        and len(indptr) > 0
        and indptr[0] == 0
        and indptr[-1] == len(indices) == len(data)
        and (indptr[:-1] <= indptr[1:]).all()
        and ((indices >= 0) & (indices < width)).all()
    )
    if not valid:
        raise damaged("the arrays of a sparse matrix do not fit together")
    return sparse.csr_array((data, indices, indptr), shape=(len(indptr) - 1, width))
