"""Saving a fitted estimator to a model file, and loading it."""

import dataclasses
import os
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from eukern.estimators.consistency import require
from eukern.estimators.model import FittedModel
from eukern.estimators.snapshot import CLASSES, EMBEDDINGS, Snapshot, restore, take_snapshot
from eukern.runtime.arrays import Array
from eukern.storage.archive import ModelFileError, damaged, read_archive, write_archive
from eukern.storage.codec import Decoder, Encoder


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator. Nothing is written unless it can be read back."""
    check_is_fitted(model)
    encoder = Encoder(CLASSES)
    content = {"written_by": import_module("eukern").__version__}
    content |= encoder.encode(take_snapshot(model))["fields"]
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
            _try_out(getattr(estimator, "estimator_", estimator)._fitted)
        except (ModelFileError, MemoryError, ImportError):
            raise
        except Exception as error:  # from a constructor or an encoder, given values from the file
            raise damaged(error) from error
    except ModelFileError as error:
        raise ValueError(f"Cannot load {path}: {error}.") from error.__cause__
    return estimator


def _rebuild(document: dict[str, Any], arrays: list[Array]) -> Any:
    names = [field.name for field in dataclasses.fields(Snapshot)]
    node = {"class": "Snapshot", "fields": {name: document.get(name) for name in names}}
    snapshot = Decoder(CLASSES, arrays).decode(node)
    estimator = restore(snapshot)
    require(snapshot.state and not isinstance(estimator, EMBEDDINGS), "it holds no fitted model")
    return estimator


def _try_out(model: FittedModel) -> None:
    """Predict a training row, so that a kernel that does not suit its data fails at once."""
    with np.errstate(all="ignore"):
        if not np.isfinite(model.decisions(model.rows[:1])).all():
            raise damaged("its predictions are not finite")
