"""Finds the table in a grid of cells: below any titles, and without blank rows or totals."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from eukern.readers import limits
from eukern.readers.notation import number_readings
from eukern.readers.rows import Cell, Record, Rows, batches, fitted_to, written
from eukern.readers.source import Request, Source, name_key

HEAD_ROWS = 100
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale", "合计"}


@dataclass(frozen=True)
class Header:
    """The header's line and cells, and how many wanted names it has. Line 0: there is none."""

    line: int
    names: list[str]
    hits: int = 0


def is_blank(record: Record) -> bool:
    return not any(map(written, record.cells))


def find_header(head: Sequence[Record], request: Request) -> Header | None:
    """The row that has the most wanted names, or else the first that spans the table."""
    chosen = request.options.header_row
    rows = [record for record in head if not is_blank(record)]
    if not rows:
        return None
    unnamed = Header(0, [""] * Counter(len(row.cells) for row in rows).most_common(1)[0][0])
    if chosen == 0:
        return unnamed
    wanted = set(map(name_key, request.wanted))
    headers = []
    for row in rows:
        names = [unicodedata.normalize("NFC", written(cell)) for cell in row.cells]
        hits = len(wanted.intersection(map(name_key, names))) if wanted else 0
        headers.append(Header(row.line, names, hits))
    if chosen is not None:
        return next((header for header in headers if header.line == chosen), None)
    # pandas and R leave the first name blank, above the row numbers.
    filled = [
        len(names) if len(names) > 2 and all(names[1:]) else sum(map(bool, names))
        for names in (header.names for header in headers)
    ]
    usual = sorted(filled)[len(filled) // 2]
    if most := max(header.hits for header in headers):
        # A line of export details may name a wanted column too, but it is narrower.
        hit = [pair for pair in zip(headers, filled, strict=True) if pair[0].hits == most]
        return max(hit, key=lambda pair: min(pair[1], usual))[0]
    first = next(at for at, count in enumerate(filled) if count > 0.7 * usual or count > 9)
    return unnamed if not wanted and _is_data(rows[first].cells) else headers[first]


def _is_data(cells: Sequence[Cell]) -> bool:
    """Whether a row is all numbers, other than the 0, 1, 2... that pandas writes as a header."""
    texts = [text for text in map(written, cells) if text]
    counting = len(texts) > 2 and texts == [str(count) for count in range(len(texts))]
    return not counting and all(any(v is not None for v in number_readings(t)) for t in texts)


def grid_source(
    request: Request,
    records: Callable[[], Iterable[Record]],
    head: Sequence[Record],
    *,
    ragged: bool,
    **details: Any,
) -> Source:
    """The table among the records. In a `ragged` grid, a row ends at its last filled cell."""
    header, label = find_header(head, request), request.label
    if header is None:
        chosen = request.options.header_row
        raise ValueError(
            f"{label} has no header in row {chosen}." if chosen else f"{label} is empty."
        )
    limits.check_width(label, len(header.names))
    above = [record for record in head if record.line < header.line and not is_blank(record)]
    if above and request.options.header_row is None:
        warnings.warn(
            f"{label}: the header is taken to be row {header.line}, and what is above it is "
            "skipped. --header-row names another.",
            stacklevel=2,
        )
    below = [record.cells for record in head if record.line > header.line]
    width = max(map(len, [header.names, *below])) if ragged else len(header.names)
    titles = header.names + [""] * (width - len(header.names))
    named = [at for at, title in enumerate(titles) if title or not header.line]
    blank = {at for at, title in enumerate(titles) if not title and header.line}
    used = {at for at in blank if any(at < len(row) and written(row[at]) for row in below)}
    kept = sorted({*named, *used})
    least = 0 if ragged else named[-1] + 1

    def body() -> Iterator[Record]:
        for record in records():
            # In a table of one column, `""` is a row with a missing value.
            if record.line <= header.line or (is_blank(record) and not _is_quoted(record, width)):
                continue
            line, cells, problem = record
            record = fitted_to(
                Record(line, cells[:width], problem) if ragged else record, least, width
            )
            if header.line and _repeats(record.cells, titles):
                record = record._replace(problem="the row repeats the header")
            if len(kept) < width:
                record = record._replace(cells=[record.cells[at] for at in kept])
            yield record

    def chunks() -> Generator[Rows, None, None]:
        long_cells = any(len(written(cell)) > 200 for row in below for cell in row)
        for batch in batches(_marking_totals(body()), long_cells=long_cells):
            yield Rows.of(batch, range(len(kept)))

    aside = frozenset(
        new for new, at in enumerate(kept) if at in used or titles[at] == "Unnamed: 0"
    )
    names = tuple(titles[at] or f"column{at + 1}" for at in kept)
    return Source(
        label, names, chunks, aside=aside, identifier=0 if 0 in aside else None, **details
    )


def _is_quoted(record: Record, width: int) -> bool:
    return width == 1 and list(record.cells) == [""]


def _repeats(cells: Sequence[Cell], titles: list[str]) -> bool:
    if written(cells[0]) != titles[0] or list(map(written, cells)) != titles:
        return False
    return len(titles) > 1 and not _is_data(cells)


def _marking_totals(records: Iterable[Record]) -> Iterator[Record]:
    """Give a problem to a last row that starts with a word such as "Total", if no other does."""
    previous, before, seen = None, 0, False
    for record in records:
        if previous is not None:
            seen = seen or _starts_with_total(previous)
            before += 1
            yield previous
        previous = record
    if previous is not None:
        is_total = before > 1 and not seen and _starts_with_total(previous)
        yield previous._replace(problem="the row holds totals") if is_total else previous


def _starts_with_total(record: Record) -> bool:
    for cell in record.cells:
        if text := written(cell):
            return text.lower().rstrip(":") in _TOTALS
    return False
