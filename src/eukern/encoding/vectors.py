"""Many columns read together: as a set of bits, or as one vector of numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from eukern.data.column_types import column_ranges
from eukern.data.table import Matrix, Table
from eukern.encoding.fingerprints import Fingerprint, fingerprints
from eukern.runtime.arrays import Array

_MOST_LEVELS = 32
_MOST_DOMINANT_MARKERS = 4096


def _numbers(table: Table, columns: Array) -> Any:
    return table.numbers if len(columns) == table.width else table.numbers[:, columns]


def _known_numbers(table: Table, columns: Array) -> Any:
    """The numbers, with a missing bit or count read as absent."""
    matrix = _numbers(table, columns)
    values = matrix.data if table.is_sparse else matrix
    if values.dtype.kind != "f" or not np.isnan(values.sum()):
        return matrix
    if not table.is_sparse:
        return np.nan_to_num(matrix)
    matrix = matrix.copy()
    np.nan_to_num(matrix.data, copy=False)
    matrix.eliminate_zeros()
    return matrix


@dataclass(frozen=True, eq=False)
class SetEncoder:
    """Bits as they are, and a count c as the bits c >= 1, c >= 2 and so on.

    Attributes
    ----------
    columns
        The columns of bits and counts, or the one column of SMILES.
    fingerprint
        How the SMILES become counts.
    levels
        How many bits each count has. None if all are bits already.
    """

    columns: Array
    fingerprint: Fingerprint | None = None
    levels: Array | None = None

    @classmethod
    def for_counts(
        cls, table: Table, columns: Array, fingerprint: Fingerprint | None = None
    ) -> "SetEncoder":
        counts = cls(columns, fingerprint)._counts(table)
        highest = counts.max(axis=0)
        highest = highest.toarray().ravel() if sparse.issparse(highest) else highest
        # One spare bit, so that a count above all seen still differs from them.
        levels = np.minimum(highest, _MOST_LEVELS - 1).astype(np.uint8) + 1
        return cls(columns, fingerprint, levels)

    @classmethod
    def for_smiles(cls, table: Table, column: int, fingerprint: Fingerprint) -> "SetEncoder":
        if fingerprint.counts:
            return cls.for_counts(table, np.array([column]), fingerprint)
        return cls(np.array([column]), fingerprint)

    def _counts(self, table: Table) -> Any:
        if self.fingerprint is None:
            return _known_numbers(table, self.columns)
        position = int(self.columns[0])
        return fingerprints(table.column(position), self.fingerprint, table.label(position))

    def encode(self, table: Table) -> Table:
        counts = self._counts(table)
        return Table(counts if self.levels is None else _thermometer(counts, self.levels))


def _thermometer(matrix: Matrix, levels: Array) -> sparse.csr_array:
    counts = sparse.csr_array(matrix)
    first_bit = np.cumulative_sum(levels, dtype=np.int64, include_initial=True)
    heights = np.minimum(counts.data, levels[counts.indices]).astype(np.int64)
    ends = np.cumulative_sum(heights, include_initial=True)
    bits = np.repeat(first_bit[counts.indices] - ends[:-1], heights) + np.arange(ends[-1])
    shape = (counts.shape[0], int(first_bit[-1]))
    return sparse.csr_array((np.ones(len(bits), np.uint8), bits, ends[counts.indptr]), shape=shape)


def _unit(size: Any) -> Any:
    """A power of two near the size. Dividing by it is exact, and keeps squares within range."""
    return np.ldexp(1.0, np.frexp(size)[1].clip(-900) - 1)


@dataclass(frozen=True, eq=False)
class VectorEncoder:
    """(x - centre) * gain, scaled so that the mean squared distance between rows is about 2.

    A missing value is the centre. Sparse rows are not centred, so that they stay sparse.
    """

    columns: Array
    centre: Array | None
    gain: Array

    @classmethod
    def fitted_to(cls, table: Table, columns: Array, *, standardise: bool) -> "VectorEncoder":
        if table.is_sparse:
            matrix = _known_numbers(table, columns).astype(float)
            unit = _unit(np.abs(matrix.data).max(initial=0.0))
            matrix = matrix / unit
            variance = matrix.power(2).sum() / len(table) - np.sum(matrix.mean(axis=0) ** 2)
            return cls(columns, None, np.array([variance**-0.5 / unit if variance > 0 else 1.0]))
        matrix = _numbers(table, columns).astype(float)
        known = ~np.isnan(matrix)
        sizes = np.max(np.abs(matrix), axis=0, where=known, initial=0.0)
        unit = _unit(sizes if standardise else sizes.max())
        matrix /= unit
        counts = np.maximum(known.sum(axis=0), 1)
        centre = np.sum(matrix, axis=0, where=known) / counts
        matrix -= centre
        variances = np.sum(np.square(matrix, out=matrix), axis=0, where=known) / counts
        varies = variances > (1e-12 * centre) ** 2
        gain = np.zeros(len(columns))
        if varies.any():
            total = variances[varies] * varies.sum() if standardise else variances.sum()
            gain[varies] = total**-0.5
        return cls(columns, centre * unit, gain / unit)

    def encode(self, table: Table) -> Table:
        if self.centre is None:
            return Table(_known_numbers(table, self.columns).astype(float) * self.gain[0])
        matrix = _numbers(table, self.columns)
        matrix = ((matrix.toarray() if table.is_sparse else matrix) - self.centre) * self.gain
        matrix[np.isnan(matrix)] = 0
        return Table(matrix)


@dataclass(frozen=True, eq=False)
class HeterozygosityEncoder:
    """Dosages as a vector of 1 - |x - 1|: 1 for a heterozygote, whichever allele is counted."""

    columns: Array
    vector: VectorEncoder

    @classmethod
    def fitted_to(cls, table: Table, columns: Array) -> "HeterozygosityEncoder | None":
        """None if it would add nothing to the dosages: for inbred lines, or markers of 0 and 1."""
        # Linkage makes neighbouring markers alike, so an even sample of them says as much.
        columns = columns[:: -(-len(columns) // _MOST_DOMINANT_MARKERS)]
        folded = _heterozygosity(table, columns)
        dosages, shares = column_ranges(table.select(columns.tolist())), column_ranges(folded)
        if not np.any((dosages.low < 1) & (dosages.high > 1) & (shares.low < shares.high)):
            return None
        every = np.arange(len(columns))
        return cls(columns, VectorEncoder.fitted_to(folded, every, standardise=False))

    def encode(self, table: Table) -> Table:
        return self.vector.encode(_heterozygosity(table, self.columns))


def _heterozygosity(table: Table, columns: Array) -> Table:
    matrix = _numbers(table, columns).astype(float)
    values = matrix.data if table.is_sparse else matrix
    np.minimum(values, 2 - values, out=values)
    return Table(matrix)


@dataclass(frozen=True, eq=False)
class ColumnPicker:
    """Some of the columns, as they are."""

    columns: Array

    def encode(self, table: Table) -> Table:
        return table.select(self.columns.tolist())
