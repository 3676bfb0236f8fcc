"""A fixed kernel as a family, so that the criteria can choose its scale."""

from dataclasses import dataclass

import numpy as np

from eukern.data.table import Table
from eukern.kernels.base import Kernel, Rows
from eukern.kernels.family import Evaluator, Family
from eukern.runtime.arrays import Array


@dataclass(frozen=True)
class SingleKernel(Family):
    """K = w kernel. Its rows are the kernel's own, and its member at w = 1 is the kernel itself."""

    kernel: Kernel

    @property
    def labels(self) -> tuple[str, ...]:
        return (repr(self.kernel),)

    def prepare(self, table: Table) -> Rows:
        return self.kernel.prepare(table)

    def on(self, rows: Rows) -> Evaluator:
        gram = self.kernel.matrix(rows)
        return lambda weights: (weights[0] * gram, lambda W: np.array([np.vdot(gram, W)]))

    def at(self, weights: Array) -> Kernel:
        return self.kernel if weights[0] == 1 else float(weights[0]) * self.kernel
