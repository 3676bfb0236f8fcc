"""The lines of a text file, whatever its compression, encoding and line ends."""

import codecs
import gzip
import io
import warnings
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

from eukern.readers import limits
from eukern.readers.source import Request

GZIP_MAGIC = b"\x1f\x8b"
_BLOCK = 1 << 20
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@dataclass(frozen=True)
class TextFile:
    request: Request
    encoding: str

    def lines(self) -> Generator[tuple[int, str], None, None]:
        """Each line and its number. Every kind of line end becomes a line feed."""
        with (
            _unpacked(self.request) as (stream, _),
            io.TextIOWrapper(stream, self.encoding) as text,
        ):
            for number, line in enumerate(iter(lambda: text.readline(limits.MAX_LINE), ""), 1):
                if len(line) == limits.MAX_LINE:
                    raise ValueError(
                        f"{self.request.label}, line {number:,}, is longer than the limit of "
                        f"{limits.MAX_LINE:,} characters."
                    )
                # Files that were joined end to end have a byte-order mark inside.
                yield number, line.lstrip("\ufeff")

    def head(self, count: int) -> list[tuple[int, str]]:
        """The first lines that are not blank: `count` of them, or fewer if they are long."""
        head, size = [], 0
        with closing(self.lines()) as lines:
            for number, line in islice((item for item in lines if item[1].strip()), count):
                head.append((number, line))
                size += len(line)
                if size > 4 * _BLOCK and len(head) > 2:
                    break
        if not head:
            raise ValueError(f"{self.request.label} is empty.")
        return head


def open_text(request: Request) -> TextFile:
    """Settle the encoding. This reads the whole file, so damage shows before any work is done."""
    label, chosen = request.label, request.options.encoding
    with _unpacked(request) as (stream, _):
        start = stream.read(4096)
    encoding = _known(chosen) if chosen else _wide_encoding(start)
    if encoding is None and _is_binary(start):
        raise ValueError(f"{label} is not text, nor a table in a format that eukern reads.")
    if _decodes(request, encoding or "utf-8"):
        return TextFile(request, encoding or "utf-8")
    if encoding or start.startswith(codecs.BOM_UTF8) or not _decodes(request, "cp1252"):
        raise ValueError(
            f"{label} is not valid {encoding or 'UTF-8'} text. Name its encoding with --encoding."
        )
    warnings.warn(
        f"{label} is not UTF-8, so it was read as Windows-1252. --encoding names another.",
        stacklevel=2,
    )
    return TextFile(request, "cp1252")


def _known(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, UnicodeError):
        raise ValueError(
            f"--encoding {encoding!r} is unknown. Examples: utf-8, cp1251, shift-jis."
        ) from None
    return encoding


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 40:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _is_binary(start: bytes) -> bool:
    controls = sum(0 < byte < 9 or 13 < byte < 26 for byte in start)
    return controls > len(start) / 50 or start.count(0) > len(start) / 2


def _decodes(request: Request, encoding: str) -> bool:
    decoder = codecs.getincrementaldecoder(encoding)()
    with _unpacked(request) as (stream, packed):
        try:
            while block := stream.read(_BLOCK):
                limits.check_expansion(request.label, packed.tell(), stream.tell())
                decoder.decode(block)
            decoder.decode(b"", final=True)
        except UnicodeError:
            return False
    return True


@contextmanager
def _unpacked(request: Request) -> Iterator[tuple[Any, IO[bytes]]]:
    """The file's bytes after any gzip is undone, and the file itself."""
    with request.path.open("rb") as packed:
        if not packed.peek(2).startswith(GZIP_MAGIC):
            yield packed, packed
            return
        try:
            with gzip.GzipFile(fileobj=packed) as stream:
                yield stream, packed
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise ValueError(f"{request.label} is a damaged or incomplete gzip file.") from None
