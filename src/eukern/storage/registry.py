"""The classes that a model file may hold, under the names that it gives them.

These names, and those of the classes' fields, are the format. A class may move, or be renamed if
it keeps its name here. A field may be added if it has a default.
"""

from eukern import kernels
from eukern.data.examples import Examples
from eukern.data.table import Table
from eukern.encoding.coordinates import CoordinateEncoder, NumberScale
from eukern.encoding.embedding import RandomMap, ThermometerMap
from eukern.encoding.fingerprints import Fingerprint
from eukern.encoding.schema import Schema
from eukern.encoding.vectors import ColumnPicker, HeterozygosityEncoder, SetEncoder, VectorEncoder
from eukern.kernels.columnwise import ColumnwiseKernel
from eukern.kernels.encoded import Encoded
from eukern.kernels.precomputed import Precomputed

STORED_CLASSES: dict[str, type] = {
    # Data and its encodings
    "Table": Table,
    "Examples": Examples,
    "Schema": Schema,
    "Fingerprint": Fingerprint,
    "ColumnPicker": ColumnPicker,
    "CoordinateEncoder": CoordinateEncoder,
    "NumberScale": NumberScale,
    "SetEncoder": SetEncoder,
    "VectorEncoder": VectorEncoder,
    "HeterozygosityEncoder": HeterozygosityEncoder,
    "RandomMap": RandomMap,
    "ThermometerMap": ThermometerMap,
    # Kernels
    "ArcCosine": kernels.ArcCosine,
    "Conjunction": kernels.Conjunction,
    "Constant": kernels.Constant,
    "Cosine": kernels.Cosine,
    "Dice": kernels.Dice,
    "Exponential": kernels.Exponential,
    "GapWeighted": kernels.GapWeighted,
    "Gaussian": kernels.Gaussian,
    "HammingKernel": kernels.HammingKernel,
    "JohnsonKernel": kernels.JohnsonKernel,
    "KrawtchoukKernel": kernels.KrawtchoukKernel,
    "Laplacian": kernels.Laplacian,
    "LayerUniversal": kernels.LayerUniversal,
    "Linear": kernels.Linear,
    "Matern": kernels.Matern,
    "MinMax": kernels.MinMax,
    "MonotoneConjunctive": kernels.MonotoneConjunctive,
    "MonotoneDNF": kernels.MonotoneDNF,
    "Polynomial": kernels.Polynomial,
    "Spectrum": kernels.Spectrum,
    "StronglyEuclidean": kernels.StronglyEuclidean,
    "Subsequence": kernels.Subsequence,
    "SubsequenceMixture": kernels.SubsequenceMixture,
    "Tanimoto": kernels.Tanimoto,
    "ColumnwiseKernel": ColumnwiseKernel,
    "Precomputed": Precomputed,
    # Kernels made from kernels
    "Encoded": Encoded,
    "Exp": kernels.Exp,
    "Normalized": kernels.Normalized,
    "OnColumns": kernels.OnColumns,
    "Power": kernels.Power,
    "PowerSeries": kernels.PowerSeries,
    "Product": kernels.Product,
    "Scaled": kernels.Scaled,
    "Sum": kernels.Sum,
    # Families, which an estimator's parameters may hold
    "HammingFamily": kernels.HammingFamily,
    "JohnsonFamily": kernels.JohnsonFamily,
    "Mixture": kernels.Mixture,
    "SubsequenceFamily": kernels.SubsequenceFamily,
}
