"""Explicit feature maps, as scikit-learn transformers."""

from eukern.features.polynomial import PolynomialMap
from eukern.features.span import ExactMap, NystromMap

__all__ = ["ExactMap", "NystromMap", "PolynomialMap"]
