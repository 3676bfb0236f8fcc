"""`kernel="auto"`: the families that suit the kinds of the columns."""

from dataclasses import replace

import numpy as np

from eukern.data.column_types import WIDE
from eukern.data.table import Table
from eukern.encoding.coordinates import CoordinateEncoder
from eukern.encoding.schema import Schema
from eukern.encoding.vectors import ColumnPicker, HeterozygosityEncoder, SetEncoder, VectorEncoder
from eukern.kernels.algebra import Constant
from eukern.kernels.columnwise import ColumnwiseFamily
from eukern.kernels.encoded import EncodedFamily, FamilySum
from eukern.kernels.family import Family
from eukern.kernels.gaussian_family import GaussianFamily
from eukern.kernels.hamming import HammingFamily
from eukern.kernels.johnson_family import JohnsonFamily
from eukern.kernels.mixture import Mixture
from eukern.kernels.string_family import SubsequenceFamily
from eukern.pairs.codes import code_count
from eukern.runtime.arrays import Array

# Beyond this many pair codes, a table over them is no smaller than a block's Gram matrix.
_MOST_CODES = 250_000
_DENSEST_SETS = 1 / 3


def automatic_families(table: Table, schema: Schema) -> list[Family]:
    """A family that treats columns alike and then, if there is one, a family that weighs them."""
    sets, numbers = schema.set_columns(), schema.columns("number")
    if is_one_hot(table, schema):
        sets = schema.columns("bit")
    single = [schema.columns("category", "ordered", "date")]
    parts = []
    if len(sets):
        counted = len(schema.columns("count")) > 0
        encoder = SetEncoder.for_counts(table, sets) if counted else SetEncoder(sets)
        parts.append(_set_family(table, encoder, "bits"))
    else:
        single.append(schema.columns("bit", "count"))
    if len(numbers) >= WIDE:
        parts.append(_vector_family(table, numbers, "numbers", standardise=True))
    else:
        single.append(numbers)
    if len(dosages := schema.columns("dosage")):
        parts.append(_vector_family(table, dosages, "dosages", standardise=False))
        if dominance := HeterozygosityEncoder.fitted_to(table, dosages):
            parts.append(EncodedFamily(dominance, GaussianFamily(rates=()), "dominance"))
    for position, settings in schema.fingerprints:
        encoder = SetEncoder.for_smiles(table, position, settings)
        parts.append(_set_family(table, encoder, table.label(position)))
    for position in schema.columns("text").tolist():
        picker = ColumnPicker(np.array([position]))
        text = EncodedFamily(picker, SubsequenceFamily(), table.label(position))
        parts.append(text.fitted_to(table))

    coordinates = CoordinateEncoder.fitted_to(table, schema, np.sort(np.concatenate(single)))
    names = coordinates.labels(table)
    if not names:
        return [_summed(parts)]
    alike = ColumnwiseFamily(names, len(names) - len(coordinates.numbers))
    choices = [alike, replace(alike, relevance=True)] if 1 < len(names) < WIDE else [alike]
    return [_summed([*parts, EncodedFamily(coordinates, choice, "table")]) for choice in choices]


def is_one_hot(table: Table, schema: Schema) -> bool:
    """Whether the rows are bits on one layer, where the Johnson vertices give every kernel."""
    if len(schema.columns("bit")) < schema.width:
        return False
    ones = table.numbers.sum(axis=1)
    return bool(0 < ones.min() == ones.max())


def _set_family(table: Table, encoder: SetEncoder, name: str) -> EncodedFamily:
    bits = encoder.encode(table)
    rows = JohnsonFamily().prepare(bits)
    # Where ones are about as common as zeros, as in markers, sharing a one means no more.
    sets = len(rows.layers) == 1 or rows.weights.mean() < _DENSEST_SETS * rows.width
    family = JohnsonFamily() if sets and code_count(rows) <= _MOST_CODES else HammingFamily()
    return EncodedFamily(encoder, family.fitted_to(bits), name)


def _vector_family(table: Table, columns: Array, name: str, *, standardise: bool) -> EncodedFamily:
    encoder = VectorEncoder.fitted_to(table, columns, standardise=standardise)
    return EncodedFamily(encoder, GaussianFamily(), name)


def _summed(parts: list[EncodedFamily]) -> Family:
    if not parts:  # no column varies
        return Mixture((Constant(1.0),))
    return replace(parts[0], name="") if len(parts) == 1 else FamilySum(tuple(parts))
