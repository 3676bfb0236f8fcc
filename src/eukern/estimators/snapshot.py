"""Estimators as plain dataclasses, which a model file can hold, and back."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from eukern.data.table import Table
from eukern.encoding.embedding import RandomMap, ThermometerMap
from eukern.estimators.base import KernelEstimator
from eukern.estimators.classifier import KernelClassifier
from eukern.estimators.consistency import check_model, require
from eukern.estimators.model import FitRecord, FittedModel
from eukern.estimators.published import ConjunctionClassifier, EmbeddedClassifier, EmbeddedRegressor
from eukern.estimators.regressor import KernelRegressor
from eukern.features.embedding import DeterministicPairEmbedding, RandomPairEmbedding
from eukern.runtime.arrays import Array
from eukern.storage.codec import newer
from eukern.storage.registry import STORED_CLASSES

_EMBEDDED = (EmbeddedClassifier, EmbeddedRegressor)
EMBEDDINGS = (DeterministicPairEmbedding, RandomPairEmbedding)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An estimator by its stored name. `state` is None if it is not fitted."""

    estimator: str
    parameters: dict[str, Any]
    state: "FittedModel | EmbeddedState | EmbeddingState | ConjunctionState | None"
    metadata: dict[Any, Any]


@dataclass(frozen=True, eq=False)
class EmbeddedState:
    embedding: Snapshot
    model: Snapshot


@dataclass(frozen=True, eq=False)
class EmbeddingState:
    """`first_row` gives the columns, and `scaling` their least values and ranges."""

    first_row: Table
    scaling: tuple[Array, Array] | None
    maps: tuple[RandomMap, RandomMap] | tuple[ThermometerMap, ThermometerMap]
    error: float | None


@dataclass(frozen=True, eq=False)
class ConjunctionState:
    model: Snapshot
    classes: Array
    threshold: float
    degree: int


# As in `storage.registry`, these names are the format.
ESTIMATORS: dict[str, Any] = {
    "KernelClassifier": KernelClassifier,
    "KernelRegressor": KernelRegressor,
    "ConjunctionClassifier": ConjunctionClassifier,
    "EmbeddedClassifier": EmbeddedClassifier,
    "EmbeddedRegressor": EmbeddedRegressor,
    "DeterministicPairEmbedding": DeterministicPairEmbedding,
    "RandomPairEmbedding": RandomPairEmbedding,
}
CLASSES: dict[str, type] = STORED_CLASSES | {
    "Snapshot": Snapshot,
    "FittedModel": FittedModel,
    "FitRecord": FitRecord,
    "ConjunctionState": ConjunctionState,
    "EmbeddedState": EmbeddedState,
    "EmbeddingState": EmbeddingState,
}


def take_snapshot(estimator: Any, *, fitted: bool = True) -> Snapshot:
    """The parameters of an estimator and, if `fitted`, all that its fit left."""
    name = next((name for name, kind in ESTIMATORS.items() if kind is type(estimator)), None)
    if name is None:
        raise ValueError(
            f"Cannot save a {type(estimator).__name__}: a model file holds no code, so only "
            "eukern's own estimators. Use pickle, and then load only files that you trust."
        )
    parameters = {key: _stored(value) for key, value in estimator.get_params(deep=False).items()}
    state = _state_of(estimator) if fitted else None
    return Snapshot(name, parameters, state, getattr(estimator, "metadata_", {}))


def _stored(parameter: Any) -> Any:
    if isinstance(parameter, (np.random.Generator, np.random.RandomState)):
        return None  # it matters only to a new fit
    is_estimator = isinstance(parameter, BaseEstimator)
    return take_snapshot(parameter, fitted=False) if is_estimator else parameter


def _state_of(fit: Any) -> Any:
    if isinstance(fit, _EMBEDDED):
        return EmbeddedState(take_snapshot(fit.embedding_), take_snapshot(fit.estimator_))
    if isinstance(fit, ConjunctionClassifier):
        model = take_snapshot(fit.estimator_)
        return ConjunctionState(model, fit.classes_, fit.threshold_, fit.degree_)
    if isinstance(fit, EMBEDDINGS):
        maps: Any = (fit._first, fit._second)
        return EmbeddingState(fit._first_row, fit._range, maps, getattr(fit, "error_", None))
    return fit._fitted


def restore(snapshot: Snapshot) -> Any:
    """The estimator, once its state has been found to suit it."""
    if snapshot.estimator not in ESTIMATORS:
        raise newer(f"the estimator {snapshot.estimator!r:.80}")
    estimator, state = ESTIMATORS[snapshot.estimator](), snapshot.state
    if unknown := snapshot.parameters.keys() - estimator.get_params(deep=False).keys():
        raise newer(f"the parameter {min(unknown)!r:.80}")
    for name, value in snapshot.parameters.items():
        setattr(estimator, name, restore(value) if isinstance(value, Snapshot) else value)

    if isinstance(estimator, KernelEstimator) and isinstance(state, FittedModel):
        check_model(state, classifies=is_classifier(estimator))
        estimator._keep(state)
    elif isinstance(estimator, _EMBEDDED) and isinstance(state, EmbeddedState):
        _restore_embedded(estimator, state)
    elif isinstance(estimator, EMBEDDINGS) and isinstance(state, EmbeddingState):
        _restore_embedding(estimator, state)
    elif isinstance(estimator, ConjunctionClassifier) and isinstance(state, ConjunctionState):
        _restore_conjunction(estimator, state)
    else:
        require(state is None, f"a {snapshot.estimator} cannot have a {type(state).__name__}")
    if snapshot.metadata:
        estimator.metadata_ = snapshot.metadata
    return estimator


def _fitted_part(snapshot: Snapshot, kinds: Any) -> Any:
    part = restore(snapshot)
    require(snapshot.state and isinstance(part, kinds), f"a {snapshot.estimator} is out of place")
    return part


def _restore_embedded(fit: Any, state: EmbeddedState) -> None:
    fit.embedding_ = _fitted_part(state.embedding, EMBEDDINGS)
    inner = KernelClassifier if is_classifier(fit) else KernelRegressor
    fit.estimator_ = _fitted_part(state.model, inner)
    width = fit.embedding_.n_features_in_ * fit.embedding_.n_bits_
    require(width == fit.estimator_.n_features_in_, "the embedding does not suit the model")
    fit.duality_gap_ = fit.estimator_.duality_gap_
    fit._take_columns(fit.embedding_)


def _restore_embedding(fit: Any, state: EmbeddingState) -> None:
    width = fit._training_table(state.first_row).width
    for bound in state.scaling or ():
        require(bound.shape == (width,) and bound.dtype == float, "the scaling lacks a column")
    sizes = set(map(_bits_of, state.maps))
    require(len(sizes) == 1, "the two maps differ in size")
    fit._range, (fit._first, fit._second), fit.n_bits_ = state.scaling, state.maps, sizes.pop()
    if state.error is not None:
        fit.error_ = state.error


def _bits_of(column_map: RandomMap | ThermometerMap) -> int:
    if isinstance(column_map, ThermometerMap):
        ranks = column_map.ranks
        require(ranks.ndim == 1 and ranks.dtype.kind == "i", "a map's ranks are not integers")
        return len(ranks)
    table, octets = column_map.table, (column_map.bits + 7) // 8
    valid = table.dtype == np.uint8 and table.shape[1:] == (octets,) and table.size
    require(valid, "a map's table does not hold its bits")
    return column_map.bits


def _restore_conjunction(fit: Any, state: ConjunctionState) -> None:
    fit.estimator_ = _fitted_part(state.model, KernelRegressor)
    require(np.ndim(fit.estimator_.intercept_) == 0, "a conjunction has one output")
    require(state.classes.shape == (2,), "a conjunction has two classes")
    require(math.isfinite(state.threshold), "the threshold is not finite")
    fit.classes_, fit.threshold_, fit.degree_ = state.classes, state.threshold, state.degree
    fit._take_columns(fit.estimator_)
