"""Sizes past which a file is refused. docs/files.md lists them."""

from eukern.runtime.memory import format_size

MAX_COLUMNS = 5_000_000
MAX_INDEX = 100_000_000  # in a LIBSVM file
MAX_LINE = 64_000_000  # characters in a line, or in a FASTA record
MAX_LINES_IN_ROW = 1_000  # a quoted cell may hold line breaks
MAX_SHEET_ROWS = 1_048_576  # Excel's own limit
MAX_SHEET_COLUMNS = 16_384
MAX_PART_IN_MEMORY = 2_000_000_000  # bytes: a workbook's strings, or a Parquet row group

# Deflate cannot pass 1,032 to 1, and sparse fingerprints as text reach about 100 to 1.
MAX_EXPANSION = 400
ALWAYS_ALLOWED = 100_000_000


def check_expansion(label: str, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_ALLOWED, MAX_EXPANSION * packed):
        raise ValueError(
            f"{label} expands more than {MAX_EXPANSION} times, from {format_size(packed)} to "
            f"{format_size(unpacked)}. If it really holds data, save it as plain CSV."
        )


def check_part(label: str, part: str, size: int) -> None:
    if size > MAX_PART_IN_MEMORY:
        raise ValueError(
            f"{label}: {part} would take {format_size(size)}, and the limit is "
            f"{format_size(MAX_PART_IN_MEMORY)}."
        )


def check_width(label: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"{label} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
