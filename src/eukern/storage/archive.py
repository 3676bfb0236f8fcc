"""The container: a zip of one JSON document and some .npy arrays."""

import json
import math
import os
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from eukern.runtime.arrays import Array, spans
from eukern.runtime.memory import available_memory, format_size
from eukern.storage.atomic import replacing

FORMAT = "eukern model"
VERSION = 1
DOCUMENT = "model.json"
ARRAY_KINDS = "biufUSMm"

# A file may expand to this allowance plus so many times its own size.
_FREE_BYTES = 2**22
_MOST_EXPANSION = 100
_MOST_DOCUMENT_BYTES = 2**28
MOST_DIMENSION = 2**31 - 1
_CHUNK_BYTES = 2**22
_SAMPLE_BYTES = 2**16


class ModelFileError(ValueError):
    """Why a file cannot be loaded, as the end of a sentence that begins with its name."""


def damaged(cause: object) -> ModelFileError:
    """The error for a file that is ours but is not whole."""
    return ModelFileError(f"it is damaged ({' '.join(str(cause).split()).rstrip('.'):.300})")


def write_archive(
    path: str | os.PathLike[str], content: dict[str, Any], arrays: Sequence[Array]
) -> None:
    """Write the file atomically. The same content always gives the same bytes."""
    header = {"format": FORMAT, "version": VERSION}
    document = json.dumps(header | content, allow_nan=False, separators=(",", ":")).encode()
    if len(document) > _MOST_DOCUMENT_BYTES:
        raise ValueError(
            f"The model holds {format_size(len(document))} of text and metadata, but a model file "
            f"takes at most {format_size(_MOST_DOCUMENT_BYTES)}."
        )
    with replacing(path) as file:
        expanded = _write_members(file, document, arrays, compress=True)
        if _expands_too_far(expanded, file.tell()):  # the reader would refuse it
            file.seek(0)
            file.truncate()
            _write_members(file, document, arrays, compress=False)


def _write_members(file: BinaryIO, document: bytes, arrays: Sequence[Array], compress: bool) -> int:
    def member(name: str, sample: bytes) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(name)
        info.external_attr = 0o644 << 16
        if compress and 2 * len(zlib.compress(sample, 1)) < len(sample):
            info.compress_type = zipfile.ZIP_DEFLATED
        return info

    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member(DOCUMENT, document[:_SAMPLE_BYTES]), document)
        for number, array in enumerate(arrays):
            sample = array.flat[: _SAMPLE_BYTES // array.itemsize + 1].tobytes()
            info = member(_array_name(number), sample)
            info.file_size = array.nbytes  # tells zipfile whether it needs 64-bit sizes
            with archive.open(info, "w") as stream:
                npy.write_array(stream, array, version=(1, 0), allow_pickle=False)
        return sum(info.file_size for info in archive.infolist())


def read_archive(path: str | os.PathLike[str]) -> tuple[dict[str, Any], list[Array]]:
    """The document and the arrays. Every size is checked before anything is expanded."""
    with open(path, "rb") as file:
        start, size = file.read(4), os.fstat(file.fileno()).st_size
        if start != b"PK\x03\x04":
            raise ModelFileError(_what_it_is(start))
        if not zipfile.is_zipfile(file):
            raise ModelFileError("it is truncated or damaged (the end of the archive is missing)")
        try:
            with zipfile.ZipFile(file) as archive:
                _check_sizes(archive, size)
                document = _read_document(archive)
                count = sum(name.endswith(".npy") for name in archive.namelist())
                return document, [_read_array(archive, _array_name(at)) for at in range(count)]
        except (ModelFileError, MemoryError):
            raise
        except Exception as error:  # zipfile, zlib, json and NumPy have a dozen kinds between them
            raise damaged(error) from error


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"


def _expands_too_far(expanded: int, size: int) -> bool:
    return expanded > _FREE_BYTES + _MOST_EXPANSION * size


def _what_it_is(start: bytes) -> str:
    if len(start) < 4:
        return "it is truncated" if start else "it is empty"
    hint = "; it looks like a pickle, which load never runs" if start[0] == 0x80 else ""
    return f"it is not an eukern model file{hint}"


def _check_sizes(archive: zipfile.ZipFile, size: int) -> None:
    members = archive.infolist()
    if DOCUMENT not in archive.namelist():
        raise ModelFileError(f"it is not an eukern model file, or is damaged (no {DOCUMENT})")
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise damaged("it uses a kind of compression that model files do not")
    expanded = sum(member.file_size for member in members)
    if _expands_too_far(expanded, size):
        raise ModelFileError(
            f"it is too large when expanded: {format_size(expanded)} from {format_size(size)}, "
            f"past the limit of {_MOST_EXPANSION} times"
        )
    if archive.getinfo(DOCUMENT).file_size > _MOST_DOCUMENT_BYTES:
        limit = format_size(_MOST_DOCUMENT_BYTES)
        raise ModelFileError(f"its {DOCUMENT} is too large, past the limit of {limit}")
    if expanded > _FREE_BYTES and expanded > (free := available_memory()):
        raise MemoryError(
            f"Loading the model needs {format_size(expanded)}, but {format_size(free)} is free."
        )


def _read_document(archive: zipfile.ZipFile) -> dict[str, Any]:
    with archive.open(DOCUMENT) as stream:
        # With no count, zipfile would inflate everything before it compared it with the size.
        document = json.loads(stream.read(archive.getinfo(DOCUMENT).file_size + 1))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelFileError("it is not an eukern model file")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise damaged(f"its version is {version!r}")
    if version > VERSION:
        raise ModelFileError(
            f"it has format version {version}, which is newer than the {VERSION} that this eukern "
            "reads. Upgrade eukern"
        )
    return document


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as stream:
        shape, by_column, dtype = _read_header(stream, name)
        size = math.prod(shape) * dtype.itemsize
        if size != archive.getinfo(name).file_size - stream.tell():
            raise damaged(f"{name} is not as long as its header says")
        data = np.empty(size, dtype=np.uint8)
        for span in spans(size, _CHUNK_BYTES):
            data[span] = np.frombuffer(stream.read(span.stop - span.start), dtype=np.uint8)
    array = data.view(dtype).reshape(shape, order="F" if by_column else "C")
    array = array.astype(dtype.newbyteorder("="), copy=False)
    largest = {"b": (np.uint8, 1), "U": (np.uint32, 0x10FFFF)}.get(dtype.kind)
    if largest and array.ravel("K").view(largest[0]).max(initial=0) > largest[1]:
        raise damaged(f"{name} holds values that its type does not allow")
    return array


def _read_header(stream: IO[bytes], name: str) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    if npy.read_magic(stream) != (1, 0):
        raise damaged(f"{name} is not in version 1.0 of the .npy format")
    with warnings.catch_warnings(action="ignore"):  # NumPy warns of some damaged headers
        shape, by_column, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in ARRAY_KINDS or not dtype.itemsize:
        raise damaged(f"{name} has the type {dtype}, which model files never hold")
    if not all(0 <= length <= MOST_DIMENSION for length in shape):
        raise damaged(f"{name} has the shape {shape}")
    return shape, by_column, dtype
