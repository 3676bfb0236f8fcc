"""The scikit-learn classes: they check input and assemble the parts."""

from eukern.encoding.fingerprints import Fingerprint
from eukern.estimators.classifier import KernelClassifier
from eukern.estimators.persistence import load
from eukern.estimators.published import ConjunctionClassifier, EmbeddedClassifier, EmbeddedRegressor
from eukern.estimators.regressor import KernelRegressor
from eukern.solvers import ApproximationWarning

__all__ = [
    "ApproximationWarning",
    "ConjunctionClassifier",
    "EmbeddedClassifier",
    "EmbeddedRegressor",
    "Fingerprint",
    "KernelClassifier",
    "KernelRegressor",
    "load",
]
