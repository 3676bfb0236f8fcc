"""Kernels, their algebra, and families of kernels to learn."""

from eukern.kernels.base import Kernel
from eukern.kernels.family import Family

__all__ = ["Family", "Kernel"]
