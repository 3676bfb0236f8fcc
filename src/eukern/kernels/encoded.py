"""Kernels and families that read encoded columns, and sums of families."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from eukern.data.table import Table
from eukern.kernels.algebra import Sum
from eukern.kernels.base import Kernel, Parts, Rows
from eukern.kernels.composition import Mapped
from eukern.kernels.family import Evaluator, Family, Pullback
from eukern.runtime.arrays import Array


class Encoder(Protocol):
    def encode(self, table: Table) -> Table: ...


@dataclass(frozen=True)
class Encoded(Mapped):
    """k(x, y) = kernel(e(x), e(y)), for an encoding e that was frozen at fit."""

    encoder: Encoder
    kernel: Kernel

    def __repr__(self) -> str:
        return repr(self.kernel)

    def mapped(self, table: Table) -> Table:
        return self.encoder.encode(table)


@dataclass(frozen=True)
class EncodedFamily(Family):
    """A family on encoded columns. `name` tells its labels from those of other columns."""

    encoder: Encoder
    family: Family
    name: str = ""

    def fitted_to(self, table: Table) -> "EncodedFamily":
        return replace(self, family=self.family.fitted_to(self.encoder.encode(table)))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(
            f"{self.name}: {label}" if self.name else label for label in self.family.labels
        )

    def amplitudes(self) -> Array:
        return self.family.amplitudes()

    def plain_weights(self) -> list[Array]:
        return self.family.plain_weights()

    def prepare(self, table: Table) -> Rows:
        return self.family.prepare(self.encoder.encode(table))

    def on(self, rows: Rows) -> Evaluator:
        return self.family.on(rows)

    def at(self, weights: Array) -> Kernel:
        return Encoded(self.encoder, self.family.at(weights))

    def order_variances(self, weights: Array, rows: Rows) -> Array | None:
        return self.family.order_variances(weights, rows)


@dataclass(frozen=True)
class FamilySum(Family):
    """The sum of one member of each family. Its weights are theirs, end to end."""

    families: tuple[Family, ...]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for family in self.families for label in family.labels)

    def amplitudes(self) -> Array:
        return np.concatenate([family.amplitudes() for family in self.families])

    def _split(self, weights: Array) -> list[Array]:
        return np.split(weights, np.cumsum([len(family.labels) for family in self.families[:-1]]))

    def prepare(self, table: Table) -> Parts:
        return Parts(tuple(family.prepare(table) for family in self.families))

    def on(self, rows: Parts) -> Evaluator:
        evaluators = [f.on(part) for f, part in zip(self.families, rows.parts, strict=True)]

        def evaluate(weights: Array) -> tuple[Array, Pullback]:
            terms = [f(share) for f, share in zip(evaluators, self._split(weights), strict=True)]
            gram, pullbacks = terms[0][0], [pullback for _, pullback in terms]
            for other, _ in terms[1:]:
                gram += other
            return gram, lambda W: np.concatenate([pullback(W) for pullback in pullbacks])

        return evaluate

    def at(self, weights: Array) -> Kernel:
        return Sum(tuple(f.at(w) for f, w in zip(self.families, self._split(weights), strict=True)))

    def order_variances(self, weights: Array, rows: Parts) -> Array | None:
        total = np.zeros(1)
        for family, share, part in zip(
            self.families, self._split(weights), rows.parts, strict=True
        ):
            variances = family.order_variances(share, part)
            if variances is None:
                return None
            total = np.pad(total, (0, max(len(variances) - len(total), 0)))
            total[: len(variances)] += variances
        return total
