"""The columns of an ordinary table, each as one coordinate with a distance of its own."""

from dataclasses import dataclass

import numpy as np

from eukern.data.hashing import category_codes
from eukern.data.table import Table
from eukern.encoding.schema import Schema, as_texts
from eukern.runtime.arrays import Array

_KNOTS = 33
# Standard scores stop here, so that a wild value at prediction overflows no variance.
_FURTHEST_SCORE = 1e50


@dataclass(frozen=True, eq=False)
class NumberScale:
    """A column's numbers as ranks in [0, 1], and as standard scores.

    The rank is the limit of a thermometer code on quantile bins: the Hamming distance between
    two codes is the difference of their ranks. It is the mean of the ranks among the rows and
    among the distinct values, so that one common value, such as 0, does not crowd out the rest.
    """

    column: int
    knots: Array
    ranks: Array
    median: float
    mean: float
    spread: float
    levels: tuple[str, ...] | None = None

    @classmethod
    def fitted_to(cls, column: int, values: Array, levels: tuple[str, ...] | None) -> "NumberScale":
        known = np.sort(values[~np.isnan(values)])
        orders = known, np.unique(known)
        shares = np.linspace(0, 1, _KNOTS)
        knots = np.union1d(*(np.quantile(order, shares, method="nearest") for order in orders))
        ranks = np.mean([_middle_ranks(order, knots) for order in orders], axis=0)
        size = np.abs(known).max()  # so that the squares of huge numbers do not overflow
        mean, spread = size * np.mean(known / size), size * np.std(known / size)
        return cls(
            column, knots, ranks, float(np.median(known)), float(mean), float(spread), levels
        )


def _middle_ranks(ordered: Array, values: Array) -> Array:
    below, upto = np.searchsorted(ordered, values), np.searchsorted(ordered, values, side="right")
    return (below + upto) / (2 * len(ordered))


def _numbers(table: Table, column: int, levels: tuple[str, ...] | None) -> Array:
    values = table.column(column)
    if levels is None and values.dtype != object:
        return values
    positions = {level: position for position, level in enumerate(levels or ())}
    return np.array([positions.get(value, np.nan) for value in as_texts(values)], dtype=float)


@dataclass(frozen=True, eq=False)
class CoordinateEncoder:
    """Gives, side by side: category codes, flags for missing numbers, ranks and standard scores.

    Constant columns are left out. A missing number is its column's median, with its flag set.

    Attributes
    ----------
    categories
        (column, the sorted codes of its levels). An unseen level differs from all of these.
    flags
        (column, its ordered levels or None) for each column in which some numbers were missing.
    """

    categories: tuple[tuple[int, Array], ...]
    flags: tuple[tuple[int, tuple[str, ...] | None], ...]
    numbers: tuple[NumberScale, ...]

    @classmethod
    def fitted_to(cls, table: Table, schema: Schema, columns: Array) -> "CoordinateEncoder":
        unordered = set(schema.columns("category", "bit").tolist())
        categories, flags, numbers = [], [], []
        for column in columns.tolist():
            if column in unordered:
                codes = np.unique(category_codes(table.column(column)))
                if len(codes) > 1:
                    categories.append((column, codes))
                continue
            levels = dict(schema.levels).get(column)
            values = _numbers(table, column, levels)
            known = values[~np.isnan(values)]
            if 0 < len(known) < len(values):
                flags.append((column, levels))
            if len(known) and known.min() < known.max():
                numbers.append(NumberScale.fitted_to(column, values, levels))
        return cls(tuple(categories), tuple(flags), tuple(numbers))

    def labels(self, table: Table) -> tuple[str, ...]:
        """A name for each coordinate."""
        return (
            *(table.label(column) for column, _ in self.categories),
            *(f"{table.label(column)} is missing" for column, _ in self.flags),
            *(table.label(scale.column) for scale in self.numbers),
        )

    def encode(self, table: Table) -> Table:
        codes, ranks, scores = [], [], []
        for column, known in self.categories:
            cells = category_codes(table.column(column))
            level = np.minimum(np.searchsorted(known, cells), len(known) - 1)
            codes.append(np.where(known[level] == cells, level, -1 - cells % (1 << 23)))
        codes += [np.isnan(_numbers(table, column, levels)) for column, levels in self.flags]
        for scale in self.numbers:
            values = np.nan_to_num(_numbers(table, scale.column, scale.levels), nan=scale.median)
            ranks.append(np.interp(values, scale.knots, scale.ranks))
            with np.errstate(over="ignore"):
                score = (values - scale.mean) / scale.spread
            scores.append(score.clip(-_FURTHEST_SCORE, _FURTHEST_SCORE))
        return Table(np.array([*codes, *ranks, *scores], dtype=float).T)

    def unfamiliar(self, table: Table) -> Array:
        """Rows with an unseen category, or a number beyond its range by a tenth of that range."""
        outside = np.zeros(len(table), dtype=bool)
        for column, known in self.categories:
            outside |= ~np.isin(category_codes(table.column(column)), known)
        for scale in self.numbers:
            values, (low, high) = _numbers(table, scale.column, scale.levels), scale.knots[[0, -1]]
            margin = high / 10 - low / 10
            with np.errstate(over="ignore"):
                outside |= (values < low - margin) | (values > high + margin)
            if scale.levels is not None:
                cells = as_texts(table.column(scale.column))
                outside |= np.isnan(values) & np.array([bool(cell) for cell in cells], dtype=bool)
        return outside
