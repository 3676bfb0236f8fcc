"""Kernels, their algebra, and families of kernels to learn."""

from eukern.kernels.algebra import Constant, Exp, Power, PowerSeries, Product, Scaled, Sum
from eukern.kernels.base import Kernel
from eukern.kernels.composition import Composed, OnColumns
from eukern.kernels.custom import Custom
from eukern.kernels.family import Family
from eukern.kernels.function import KernelFunction
from eukern.kernels.mixture import Mixture

__all__ = [
    "Composed",
    "Constant",
    "Custom",
    "Exp",
    "Family",
    "Kernel",
    "KernelFunction",
    "Mixture",
    "OnColumns",
    "Power",
    "PowerSeries",
    "Product",
    "Scaled",
    "Sum",
]
