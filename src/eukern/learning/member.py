"""One kernel of a family, on the training rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eukern.data.table import Table
from eukern.kernels.base import Kernel, Rows
from eukern.kernels.family import Family
from eukern.kernels.single import SingleKernel
from eukern.runtime.arrays import Array

# The noise with which learning starts, against a kernel with a unit diagonal.
NOISE = 0.1
_PROBED_ROWS = 256


@dataclass(frozen=True, eq=False)
class Member:
    """A family's weights, the C that a criterion found for them, and that criterion's values.

    `optimism` is the factor by which held-out training rows flatter the kernel, as they shaped it.
    """

    family: Family
    table: Table
    family_rows: Rows
    weights: Array
    C: float = 1 / NOISE
    history: tuple[float, ...] = ()
    optimism: float = 1.0

    @cached_property
    def kernel(self) -> Kernel:
        return self.family.at(self.weights)

    @cached_property
    def rows(self) -> Rows:
        """The table, prepared by the kernel."""
        same = isinstance(self.family, SingleKernel) and self.kernel is self.family.kernel
        return self.family_rows if same else self.kernel.prepare(self.table)

    def plain(self) -> "list[Member]":
        """The family's smooth members with nothing learned."""
        return [replace(self, weights=weights) for weights in self.family.plain_weights()]

    def reweighted(self, weights: Array) -> "Member":
        """From the equal mixture: the member with a unit diagonal in proportion to `weights`."""
        return replace(self, weights=weights / np.mean(weights / self.weights))

    def variance_shares(self) -> Array:
        """Each amplitude's share of the variance between rows, on a sample of them."""
        rows = self.family_rows[:_PROBED_ROWS]
        _, pullback = self.family.on(rows)(self.weights)
        variances = (self.weights * pullback(np.eye(len(rows)) - 1 / len(rows))).clip(0)
        variances = variances[self.family.amplitudes()]
        return variances / (variances.sum() or 1.0)


def equal_mixture(family: Family, table: Table, rows: Rows = None) -> Member:
    """The member of a linear family to which each kernel adds the same mean diagonal, 1 in all."""
    rows = family.prepare(table) if rows is None else rows
    probe = rows[:_PROBED_ROWS]
    _, pullback = family.on(probe)(np.ones(len(family.labels)))
    diagonals = pullback(np.eye(len(probe)) / len(probe))
    return Member(family, table, rows, 1 / (len(diagonals) * np.where(diagonals > 0, diagonals, 1)))
