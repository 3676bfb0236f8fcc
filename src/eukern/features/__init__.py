"""Explicit feature maps, as scikit-learn transformers."""

from eukern.features.embedding import DeterministicPairEmbedding, RandomPairEmbedding
from eukern.features.polynomial import PolynomialMap
from eukern.features.projection import KernelProjection
from eukern.features.span import ExactMap, NystromMap

__all__ = [
    "DeterministicPairEmbedding",
    "ExactMap",
    "KernelProjection",
    "NystromMap",
    "PolynomialMap",
    "RandomPairEmbedding",
]
