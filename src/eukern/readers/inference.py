"""Whether a column of cells holds numbers, dates, categories or text."""

import re
import warnings
from collections import defaultdict

import numpy as np

from eukern.data.column_types import KINDS, infer_kinds
from eukern.data.table import Table, some
from eukern.readers.notation import NEITHER, date_readings, is_code, number_readings
from eukern.readers.rows import Cells, written
from eukern.readers.source import name_key
from eukern.readers.values import CellReader
from eukern.runtime.arrays import Array

# Words among numbers: up to this share of the rows are slips, and their rows are left out.
STRAY_SHARE = 0.1
# Past that share, a column with this few different numbers is a scale such as 2, 4, "more".
FEW_NUMBERS = 12
_WITH_UNIT = re.compile(r"[<>≤≥~]? ?[-+]?\d[\d.,]* ?[^\d.,]{0,8}")


class StrayCellWarning(UserWarning):
    """A few cells of a column are not what the rest are."""


class MixedColumnError(ValueError):
    """A column has too many words to be numbers, and too many numbers to be words."""

    def __init__(self, finding: str, advice: str) -> None:
        super().__init__(f"{finding}. {advice}")
        self.finding = finding


def measured_kind(reader: CellReader, cells: Cells, position: int) -> str | None:
    """One of "number", "date", "empty", or None for a column of words."""
    counts = cells.counts()
    texts = [written(cell) for cell in cells.distinct]
    if _holds_codes(texts, counts):
        return None
    for kind, readings in (("number", number_readings), ("date", date_readings)):
        # Counted without choosing between readings: an odd "1,234" among words needs no choice.
        valid = np.array([readings(text) != NEITHER for text in texts])
        is_most = counts[valid].sum() > counts[~valid].sum()
        if not is_most and valid.sum() <= FEW_NUMBERS < (~valid).sum():
            continue
        values = (reader.numbers if kind == "number" else reader.dates)(cells, position)
        if np.isnan(values).all():
            return "empty"
        if _is_measured(reader, cells, position, values, kind):
            return kind
    return None


def _holds_codes(texts: list[str], counts: Array) -> bool:
    """Whether the column is postcodes or the like, rather than numbers with a careless 05."""
    coded = np.array([is_code(text) for text in texts])
    if not coded.any() or any("." in text or "," in text for text in texts):
        return False
    lengths = {len(text) for text in texts if text.isdecimal()}
    return len(lengths) == 1 or bool(counts[coded].sum() > STRAY_SHARE * counts.sum())


def _is_measured(reader: CellReader, cells: Cells, position: int, values: Array, kind: str) -> bool:
    counts, good, bad = cells.counts(), np.isfinite(values), np.isinf(values)
    read, strays = int(counts[good].sum()), int(counts[bad].sum())
    if not strays:
        return True
    if read <= strays and good.sum() <= max(FEW_NUMBERS, bad.sum()):
        return False
    name = reader.source.names[position]
    examples = [written(cells.distinct[at])[:30] for at in np.argsort(-counts) if bad[at]]
    finding = f"{name!r} holds {kind}s, but also {some(examples, 3)} in {strays:,} of its rows"
    advice = f"--missing {examples[0]!r} reads that as a missing value"
    if strays <= max(1, STRAY_SHARE * (read + strays)):
        warnings.warn(f"{finding}, which cannot be used. {advice}.", StrayCellWarning, stacklevel=2)
        return True
    if good.sum() <= FEW_NUMBERS:
        warnings.warn(f"{finding}, so it is read as categories. {advice}.", stacklevel=2)
        return False
    raise MixedColumnError(
        finding,
        f"{advice}, --type {name + '=' + kind!r} leaves those rows out, and "
        f"--type {name + '=category'!r} makes every value a category.",
    )


def kind_of_words(reader: CellReader, cells: Cells, position: int, *, alone: bool) -> str:
    """Either "text" or "category", by the estimators' own rule. A column `alone` is text."""
    name, width = reader.source.names[position], 1 if alone else 2
    words = reader.column(cells, position, "text").values
    table = Table(np.zeros((len(words), width), dtype=bool), {0: words}, (name, "")[:width])
    declared = np.array([-1, KINDS.index("ignore")][:width])
    if KINDS[infer_kinds(table, declared)[0]] == "text":
        return "text"
    levels = set(words.tolist()) - {None}
    measures = sorted(level for level in levels if _WITH_UNIT.fullmatch(level))
    if len(measures) > max(FEW_NUMBERS, 0.8 * len(levels)) and not measures[-1].isdecimal():
        warnings.warn(
            f"{name!r} is read as categories, because its numbers come with text, as in "
            f"{measures[-1]!r}. To use them as numbers, remove the text.",
            stacklevel=2,
        )
    return "category"


def warn_of_spellings(reader: CellReader, cells: Cells, position: int) -> None:
    """Warn if categories seem to be one spelled in two ways, or two that are read as one."""
    name = reader.source.names[position]
    by_look, by_category = defaultdict(set), defaultdict(set)
    for cell, category in zip(cells.distinct, reader.categories(cells, position), strict=True):
        if category is not None and category[-1:].isdigit():
            by_category[category].add(re.sub(r"[.,]0*$|^\+", "", written(cell).lower()))
        elif category is not None and len(category) > 2:  # Aa and aa are genotypes
            by_look[name_key(category).rstrip(".")].add(category)
    for groups, verdict in ((by_look, "different categories"), (by_category, "one category")):
        if alike := next((group for group in groups.values() if len(group) > 1), None):
            warnings.warn(f"In {name!r}, {some(sorted(alike))} count as {verdict}.", stacklevel=2)
