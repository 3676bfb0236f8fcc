"""Finds the table in a grid of cells: below any titles, and without blank rows or totals."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from eukern.readers import limits
from eukern.readers.notation import number_readings
from eukern.readers.rows import Cell, Record, Rows, batches, fitted_to, written
from eukern.readers.source import Request, Source, name_key
from eukern.readers.summaries import marking_summaries

HEAD_ROWS = 100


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
    if not ragged and header.line and _has_row_names(header, below, details.get("delimiter")):
        warnings.warn(
            f"{label}: every row has one cell more than the header, so the first is taken to be "
            "the row's name, as R writes it.",
            stacklevel=2,
        )
        header = replace(header, names=["", *header.names])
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
            if len(record.cells) != width:
                record = record._replace(cells=record.cells[:width]) if ragged else record
                record = fitted_to(record, least, width)
            if header.line and _repeats(record.cells, titles):
                record = record._replace(problem="the row repeats the header")
            if len(kept) < width:
                record = record._replace(cells=[record.cells[at] for at in kept])
            yield record

    def chunks() -> Generator[Rows, None, None]:
        long_cells = any(len(written(cell)) > 200 for row in below for cell in row)
        for batch in batches(marking_summaries(body()), long_cells=long_cells):
            yield Rows.of(batch, range(len(kept)))

    aside = frozenset(
        new for new, at in enumerate(kept) if at in used or titles[at] == "Unnamed: 0"
    )
    names = tuple(titles[at] or f"column{at + 1}" for at in kept)
    return Source(
        label, names, chunks, aside=aside, identifier=0 if 0 in aside else None, **details
    )


def _has_row_names(header: Header, below: Sequence[Sequence[Cell]], delimiter: str | None) -> bool:
    """Whether R's write.table wrote this. Between commas, a decimal comma is as likely a cause."""
    rows = [row for row in below if any(map(written, row))]
    if delimiter == "," or not rows or any(len(row) != len(header.names) + 1 for row in rows):
        return False
    is_unique = len({written(row[0]) for row in rows} - {""}) == len(rows)
    return is_unique and all(written(row[-1]) for row in rows) and name_key(header.names[0]) != "id"


def _is_quoted(record: Record, width: int) -> bool:
    return width == 1 and list(record.cells) == [""]


def _repeats(cells: Sequence[Cell], titles: list[str]) -> bool:
    if written(cells[0]) != titles[0] or list(map(written, cells)) != titles:
        return False
    return len(titles) > 1 and not _is_data(cells)
