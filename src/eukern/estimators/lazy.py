"""Prediction on Dask collections, one partition at a time."""

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from eukern.data.partitions import Lazy, constant, is_distributed, later, lazy_tables
from eukern.data.table import Table
from eukern.runtime.arrays import Array

Method = TypeVar("Method", bound=Callable[..., Any])


def by_partition(method: Method) -> Method:
    """Let a method of rows take a Dask collection, and give lazy Dask arrays for it."""

    @wraps(method)
    def dispatch(self: Any, X: Any, *args: Any, **options: Any) -> Any:
        if not is_distributed(X):
            return method(self, X, *args, **options)
        # One training row shows the form of the results, and any fault in the options.
        example = method(self, self._fitted.examples.table[:1], *args, **options)
        tables, lengths = lazy_tables(X)
        sent = constant(copy.copy(self))  # a later fit must not change what is computed
        call = {"name": method.__name__, "args": args, "options": options}
        results = [later(_answer, sent, table, **call) for table in tables]
        if not isinstance(example, tuple):
            return _as_array(results, lengths, example)
        return tuple(
            _as_array([result[at] for result in results], lengths, part)
            for at, part in enumerate(example)
        )

    return cast(Method, dispatch)


def scoring_partitions(score: Method, metric: Callable[..., float]) -> Method:
    """A mixin's `score`, which also takes a Dask collection. It computes the predictions once."""

    @wraps(score)
    def dispatch(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        if not is_distributed(X):
            return score(self, X, y, sample_weight)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        return metric(np.asarray(y), self.predict(X).compute(), sample_weight=weights)

    return cast(Method, dispatch)


def _answer(model: Any, table: Table, name: str, args: tuple[Any, ...], options: Any) -> Any:
    if len(table):
        return getattr(model, name)(table, *args, **options)
    example = getattr(model, name)(model._fitted.examples.table[:1], *args, **options)
    return tuple(part[:0] for part in example) if isinstance(example, tuple) else example[:0]


def _as_array(pieces: list[Lazy], lengths: list[float], example: Array) -> Any:
    import dask.array

    chunks = [
        dask.array.from_delayed(piece, (length, *example.shape[1:]), meta=example[:0])
        for piece, length in zip(pieces, lengths, strict=True)
    ]
    return dask.array.concatenate(chunks, allow_unknown_chunksizes=True)
