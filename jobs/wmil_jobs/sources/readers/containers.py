"""What lies around a file's text: compression, a zip archive, and an encoding."""

import codecs
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import IO, TextIO

import pyarrow as pa

from wmil.errors import DataError
from wmil_jobs.sources.files import DATA_SUFFIXES, is_hidden
from wmil_jobs.store.storage import Location

_BUFFER_BYTES = 1 << 20
_START_BYTES = 300  # a tar archive's signature is at 257
_SIGNATURES = {
    "parquet": rb"PAR1",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d(1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd",
}
_UNREADABLE = {
    rb"\xd0\xcf\x11": "an old or password-protected workbook; save it as xlsx or CSV",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive; unpack it first",
    rb"(?s).{257}ustar[ \x00][ 0][0\x00]": "a tar archive; unpack it first",
    rb"SQLite format 3\x00": "an SQLite database; export the reviews to CSV",
    rb"Obj\x01|ORC[^ -~]|ARROW1\x00": "an Avro, ORC or Arrow file; convert it to Parquet",
    rb"\x80[\x02-\x05]": "a Python pickle, which could run code; save it as Parquet",
    rb"%PDF-": "a PDF document; export the reviews to CSV",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html)": "XML or a web page; convert it to CSV",
    rb"version https://git-lfs": "only a Git LFS pointer; fetch the file with `git lfs pull`",
    b"|".join(_SIGNATURES.values()): "packed in a way that hides its format; unpack it first",
}
# UTF-32's mark starts like UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_NOTES = re.compile(r"(read_?me|licen[cs]e)\b.*", re.IGNORECASE)


def container_of(file: Location) -> str:
    """Tell a file's outer format from its first bytes, since names mislead."""
    with file.open() as stream:
        start = stream.read(_START_BYTES)
        kind = next((kind for kind, mark in _SIGNATURES.items() if re.match(mark, start)), "text")
        if kind == "zip" and zipfile.is_zipfile(stream):
            names = zipfile.ZipFile(stream).namelist()
            return "xlsx" if any(name.startswith("xl/") for name in names) else kind
    return kind


@dataclass(frozen=True)
class Content:
    """The unpacked bytes of a file, or of one file in an archive. They can be read many times."""

    name: str
    open_bytes: Callable[[], IO[bytes]]

    @cached_property
    def _start(self) -> bytes:
        with self.open_bytes() as stream:
            return stream.read(_START_BYTES)

    def encoding(self, given: str) -> str:
        """Return the encoding that a byte-order mark names, or else the given one.

        Content that is known to be no text is refused.
        """
        start = self._start
        for signature, kind in _UNREADABLE.items():
            if re.match(signature, start):
                raise ValueError(f"it is {kind}")
        marked = (name for name, marks in _BYTE_ORDER_MARKS.items() if start.startswith(marks))
        return next(marked, "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given)

    def open(self, encoding: str) -> TextIO:
        return io.TextIOWrapper(self.open_bytes(), self.encoding(encoding))


def _unpacked(file: Location, container: str) -> IO[bytes]:
    if container == "xz":
        return lzma.open(file.open())
    return pa.input_stream(file.open(), None if container == "text" else container, _BUFFER_BYTES)


def _is_data(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename)
    is_aside = member.is_dir() or any(map(is_hidden, path.parts)) or _NOTES.fullmatch(path.name)
    return not is_aside and path.suffix.lower() in {"", *DATA_SUFFIXES}


def _open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except RuntimeError:
        raise ValueError("it is encrypted, or packed in a rare way; unpack it first") from None


@contextmanager
def contents_of(file: Location) -> Iterator[list[Content]]:
    """Give the content of a text file, or of each data file in a zip archive, in name order."""
    if (container := container_of(file)) != "zip":
        name = file.name if container == "text" else PurePosixPath(file.name).stem
        yield [Content(name, partial(_unpacked, file, container))]
        return
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        names = sorted(member.filename for member in archive.infolist() if _is_data(member))
        if not names:
            raise ValueError("it is a zip archive with no CSV, JSON or text file in it")
        yield [Content(name, partial(_open_member, archive, name)) for name in names]


def open_text(file: Location, encoding: str) -> TextIO:
    """Open one text file, which may be compressed."""
    if (container := container_of(file)) in {"zip", "xlsx", "parquet"}:
        raise DataError(f"{file} is a {container} file, and text is needed. Unpack or convert it.")
    return Content(file.name, partial(_unpacked, file, container)).open(encoding)
