"""Settles text that has two readings from the rest of its column, or of its file."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from eukern.readers.notation import NEITHER, Readings, date_readings, number_readings
from eukern.readers.rows import Rows, written
from eukern.readers.source import ReadOptions, Source


class AmbiguityError(ValueError):
    """Nothing in the file says which of two readings is meant."""


class Convention:
    """The choice between the first and second readings of a notation.

    The evidence is the cells that allow one reading only. It is gathered in a pass of its own,
    only as far as needed, so the choice does not depend on which chunk is being read.
    """

    def __init__(
        self,
        source: Source,
        readings: Callable[[str], Readings],
        advice: str,
        *,
        chosen: int | None,
        is_usual: Callable[[str], bool] = lambda text: False,
        trusted: tuple[int, ...] = (0, 1),
    ) -> None:
        """Where the file has no evidence, text that `is_usual` takes its first reading.

        `trusted` lists the choices that other columns can establish.
        """
        self.readings = readings
        self._source, self._advice = source, advice
        self._chosen, self._is_usual, self._trusted = chosen, is_usual, trusted
        self._unread: Iterator[Rows] | None = None
        self._evidence: dict[int, set[int]] = defaultdict(set)
        self._is_contested = False  # whether any cell allows only the second reading
        self._settled: dict[int, int | None] = {}

    def read(self, text: str, position: int) -> float | None:
        """The value of a cell in a column, or None if it has none."""
        first, second = both = self.readings(text)
        if self._chosen is not None:
            return both[self._chosen]
        if first is None or second is None or first == second:
            return second if first is None else first
        if position not in self._settled:
            self._settled[position] = self._settle(position)
        if (choice := self._settled[position]) is None:
            if not self._is_contested and self._is_usual(text):
                return first
            raise AmbiguityError(
                f"{self._source.label}: {text!r} in column {self._source.names[position]!r} can "
                f"be read in two ways. {self._advice}"
            )
        return both[choice]

    def _settle(self, position: int) -> int | None:
        self._unread = self._unread or self._source.chunks()
        while True:
            if own := self._evidence[position]:
                return min(own) if len(own) == 1 else None
            anywhere = set().union(*self._evidence.values())
            if len(anywhere) == 1 and min(anywhere) in self._trusted:
                return min(anywhere)
            if (rows := next(self._unread, None)) is None:
                return None
            self._gather(rows)

    def _gather(self, rows: Rows) -> None:
        for position, cells in rows.columns.items():
            texts = [written(cell) for cell in cells.distinct if isinstance(cell, str)]
            readings = [self.readings(text) for text in texts if text]
            valid = [pair for pair in readings if pair != NEITHER]
            if 2 * len(valid) >= len(readings):  # a column of words is no evidence
                self._evidence[position] |= {int(pair[0] is None) for pair in valid if None in pair}
                self._is_contested |= 1 in self._evidence[position]


def decimal_convention(source: Source, options: ReadOptions) -> Convention:
    return Convention(
        source,
        number_readings,
        "Give the decimal mark: --decimal point or --decimal comma.",
        chosen=None if options.decimal is None else ("point", "comma").index(options.decimal),
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        is_usual=lambda text: source.delimiter != ";" and "," not in text,
        trusted=(0,) if source.delimiter == "," else (0, 1),
    )


def date_convention(source: Source, options: ReadOptions) -> Convention:
    orders = ("day-first", "month-first")
    return Convention(
        source,
        date_readings,
        "Give the order: --dates day-first or --dates month-first.",
        chosen=None if options.dates is None else orders.index(options.dates),
    )
