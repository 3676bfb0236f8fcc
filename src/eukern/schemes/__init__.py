"""The algebra of the Johnson and Hamming schemes, exactly and in float64."""

from eukern.schemes.cross_layer import zonal
from eukern.schemes.cube import Cube
from eukern.schemes.hamming import Hamming
from eukern.schemes.johnson import Johnson

__all__ = ["Cube", "Hamming", "Johnson", "zonal"]
