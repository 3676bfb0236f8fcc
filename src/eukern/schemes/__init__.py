"""The algebra of the Johnson and Hamming schemes, exactly and in float64."""

from eukern.schemes.cross_layer import zonal

__all__ = ["zonal"]
