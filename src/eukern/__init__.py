"""Kernel machines that learn their kernel."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eukern import features, kernels, report, schemes, theory
    from eukern.estimators import (
        ApproximationWarning,
        ConjunctionClassifier,
        EmbeddedClassifier,
        EmbeddedRegressor,
        Fingerprint,
        KernelClassifier,
        KernelRegressor,
        load,
    )

__version__ = "0.1.0"
__all__ = [
    "ApproximationWarning",
    "ConjunctionClassifier",
    "EmbeddedClassifier",
    "EmbeddedRegressor",
    "Fingerprint",
    "KernelClassifier",
    "KernelRegressor",
    "features",
    "kernels",
    "load",
    "report",
    "schemes",
    "theory",
]

_MODULES = {"features", "kernels", "report", "schemes", "theory"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `eukern --help` waits for neither Numba nor scikit-learn.
    if name in _MODULES:
        return import_module(f"eukern.{name}")
    if name in __all__:
        return getattr(import_module("eukern.estimators"), name)
    raise AttributeError(f"module 'eukern' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
