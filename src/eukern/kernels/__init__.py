"""Kernels, their algebra, and families of kernels to learn."""

from eukern.kernels.algebra import Constant, Exp, Power, PowerSeries, Product, Scaled, Sum
from eukern.kernels.base import Kernel
from eukern.kernels.composition import Composed, OnColumns
from eukern.kernels.custom import Custom
from eukern.kernels.euclidean import Euclidean, EuclideanKernel, RadialKernel
from eukern.kernels.family import Family
from eukern.kernels.function import KernelFunction
from eukern.kernels.hamming import HammingFamily, HammingKernel, KrawtchoukKernel
from eukern.kernels.inner import ArcCosine, Cosine, FeatureMap, Linear, Polynomial
from eukern.kernels.johnson import JohnsonKernel
from eukern.kernels.johnson_family import JohnsonFamily
from eukern.kernels.manhattan import Laplacian, MinMax
from eukern.kernels.mixture import Mixture
from eukern.kernels.normalized import Normalized
from eukern.kernels.psd import check_psd
from eukern.kernels.radial import Exponential, Gaussian, Matern
from eukern.kernels.sets import Dice, MonotoneConjunctive, MonotoneDNF, Tanimoto
from eukern.kernels.string_family import SubsequenceFamily, SubsequenceMixture
from eukern.kernels.strings import GapWeighted, Spectrum, Subsequence
from eukern.kernels.universal import Conjunction, LayerUniversal, StronglyEuclidean

__all__ = [
    "ArcCosine",
    "Composed",
    "Conjunction",
    "Constant",
    "Cosine",
    "Custom",
    "Dice",
    "Euclidean",
    "EuclideanKernel",
    "Exp",
    "Exponential",
    "Family",
    "FeatureMap",
    "GapWeighted",
    "Gaussian",
    "HammingFamily",
    "HammingKernel",
    "JohnsonFamily",
    "JohnsonKernel",
    "Kernel",
    "KernelFunction",
    "KrawtchoukKernel",
    "Laplacian",
    "LayerUniversal",
    "Linear",
    "Matern",
    "MinMax",
    "Mixture",
    "MonotoneConjunctive",
    "MonotoneDNF",
    "Normalized",
    "OnColumns",
    "Polynomial",
    "Power",
    "PowerSeries",
    "Product",
    "RadialKernel",
    "Scaled",
    "Spectrum",
    "StronglyEuclidean",
    "Subsequence",
    "SubsequenceFamily",
    "SubsequenceMixture",
    "Sum",
    "Tanimoto",
    "check_psd",
]
