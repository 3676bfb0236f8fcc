"""Rows of totals and statistics, which people put below a table."""

from collections.abc import Iterable, Iterator

from eukern.readers.rows import Record, written

TOTALS_PROBLEM = "the row holds totals or statistics of the rows above"

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale", "合计"}
# "Average" is also a rating, so these count only below rows that each have a name of their own.
_MEANS = {"mean", "average", "avg", "mittelwert", "moyenne", "平均"}
# Max is a name and SD a state, so these count only after one of the words above.
_OTHERS = {"median", "sd", "std", "stdev", "std dev", "standard deviation", "se", "sem", "cv"}
_OTHERS |= {"min", "max", "minimum", "maximum", "variance", "count", "n"}
_WORDS = _TOTALS | _MEANS | _OTHERS
_MOST_ROWS = 12
_LEAST_NAMED, _MOST_NAMED = 5, 100


def marking_summaries(records: Iterable[Record]) -> Iterator[Record]:
    """Give a problem to last rows that start with words such as "Total", if no others do."""
    held: list[Record] = []
    names: list[str] = []
    ordinary: set[str] = set()  # the words that have started a row within the table
    for record in records:
        word = _first_word(record)
        if word in _WORDS and len(held) < _MOST_ROWS:
            held.append(record)
            continue
        if held:
            ordinary.update(map(_first_word, held))
            yield from held
            held = []
        if len(names) < _MOST_NAMED:
            names.append(word)
        yield record
    are_named = len(names) >= _LEAST_NAMED and len(set(names)) > 0.9 * len(names)
    sure = (_TOTALS | _MEANS if are_named else _TOTALS if len(names) > 1 else set()) - ordinary
    is_summary = False
    for record in held:
        is_summary = is_summary or _first_word(record) in sure
        yield record._replace(problem=TOTALS_PROBLEM) if is_summary else record


def _first_word(record: Record) -> str:
    for cell in record.cells:
        if text := written(cell):
            return text.lower().rstrip(":.")
    return ""
