"""Saving a fitted estimator to a model file, and loading it."""

import os
from typing import Any

import numpy as np

from eukern import __version__
from eukern.estimators.base import KernelEstimator
from eukern.estimators.classifier import KernelClassifier
from eukern.estimators.consistency import check_model
from eukern.estimators.model import FitRecord, FittedModel
from eukern.estimators.regressor import KernelRegressor
from eukern.runtime.arrays import Array
from eukern.storage.archive import ModelFileError, damaged, read_archive, write_archive
from eukern.storage.codec import Decoder, Encoder, newer
from eukern.storage.registry import STORED_CLASSES

# As in `storage.registry`, these names are the format.
ESTIMATORS: dict[str, type[KernelEstimator]] = {
    "KernelClassifier": KernelClassifier,
    "KernelRegressor": KernelRegressor,
}
CLASSES = STORED_CLASSES | {"FittedModel": FittedModel, "FitRecord": FitRecord}


def save_model(model: KernelEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator. Nothing is written unless it can be read back."""
    state, names = model._fitted, {kind: name for name, kind in ESTIMATORS.items()}
    if type(model) not in names:
        raise ValueError(
            f"Cannot save a {type(model).__name__}: a model file holds no code, so only eukern's "
            "own estimators. Use pickle, and then load only files that you trust."
        )
    parameters = model.get_params(deep=False)
    if isinstance(parameters.get("random_state"), (np.random.Generator, np.random.RandomState)):
        parameters["random_state"] = None  # it matters only to a new fit
    encoder = Encoder(CLASSES)
    content = {
        "written_by": __version__,
        "estimator": names[type(model)],
        "parameters": {name: encoder.encode(value) for name, value in parameters.items()},
        "state": encoder.encode(state),
        "metadata": encoder.encode(model.metadata_),
    }
    try:
        _rebuild(content, encoder.arrays)
    except ModelFileError as error:
        raise ValueError(f"Cannot save this model, as it would not load: {error}.") from None
    write_archive(path, content, encoder.arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. The file holds no code, and loading runs none from it.

    Parameters
    ----------
    path
        The model file.

    Returns
    -------
    The fitted estimator, with its parameters and `metadata_`.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or needs a newer eukern.
    """
    path = os.fspath(path)
    try:
        document, arrays = read_archive(path)
        try:
            estimator = _rebuild(document, arrays)
            _try_out(estimator._fitted)
        except (ModelFileError, MemoryError, ImportError):
            raise
        except Exception as error:  # from a constructor or an encoder, given values from the file
            raise damaged(error) from error
    except ModelFileError as error:
        raise ValueError(f"Cannot load {path}: {error}.") from error.__cause__
    return estimator


def _rebuild(document: dict[str, Any], arrays: list[Array]) -> KernelEstimator:
    match document:
        case {"estimator": str(name), "parameters": dict(parameters), "state": _, "metadata": _}:
            if name not in ESTIMATORS:
                raise newer(f"the estimator {name!r:.80}")
        case _:
            raise damaged("it lacks its estimator, parameters, state or metadata")
    estimator, decode = ESTIMATORS[name](), Decoder(CLASSES, arrays).decode
    if unknown := parameters.keys() - estimator.get_params(deep=False).keys():
        raise newer(f"the parameter {min(unknown)!r:.80}")
    estimator.set_params(**{key: decode(value) for key, value in parameters.items()})
    state, metadata = decode(document["state"]), decode(document["metadata"])
    if not isinstance(state, FittedModel) or not isinstance(metadata, dict):
        raise damaged("its state is not a fitted model, or its metadata is not a dict")
    check_model(state, classifies=isinstance(estimator, KernelClassifier))
    estimator._keep(state).metadata_ = metadata
    return estimator


def _try_out(model: FittedModel) -> None:
    """Predict a training row, so that a kernel that does not suit its data fails at once."""
    with np.errstate(all="ignore"):
        if not np.isfinite(model.decisions(model.rows[:1])).all():
            raise damaged("its predictions are not finite")
