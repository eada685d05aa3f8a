"""Files as streams, bytes and text, for every reader."""

import gzip
import lzma
import math
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from jaxsed._core.errors import InputError

#: What unpacking a damaged file raises.
DAMAGE = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)
ZIP = b"PK\x03\x04"
#: The first of these in which the bytes are text is taken.
_ENCODINGS = ("ascii", "utf_8", "utf_16", "cp1252", "cp932", "latin_1", "utf_16_le")
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_AT_ONCE, _ALWAYS_UNPACKED, _MOST_PACKING = 2**25, 2**27, 200


def open_zip(stream: IO[bytes]) -> zipfile.ZipFile:
    """Only plain and deflated members, since the others cannot be unpacked a piece at a time."""
    try:
        archive = zipfile.ZipFile(stream)
    except (ValueError, NotImplementedError) as error:
        raise zipfile.BadZipFile(error) from None
    for member in archive.infolist():
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise NotImplementedError("compression method")
    return archive


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Says why a file cannot be read."""
    try:
        yield
    except DAMAGE:
        raise InputError(f"{path} is truncated or damaged. Copy or download it again.") from None
    except OSError as error:
        raise InputError(
            f"{error.filename or path} cannot be read: {error.strerror or error}. "
            "Check the path and its permissions."
        ) from None


def _unpacked(stream: Any, path: Path) -> Any:
    start = stream.peek(4)[:4]
    if start.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=stream)
    if start == ZIP:
        try:
            archive = open_zip(stream)
            names = [
                n for n in archive.namelist() if not n.startswith("__MACOSX") and n[-1:] != "/"
            ]
            if len(names) == 1:
                return archive.open(names[0])
        except (RuntimeError, UnicodeError):
            raise InputError(
                f"{path} is encrypted, or packed by an unusual method. Unpack it first."
            ) from None
        stream.seek(0)
    return stream


@contextmanager
def opened(path: str | os.PathLike) -> Iterator[IO[bytes]]:
    """Unpacked, if it is gzipped or the only file in a zip."""
    file = Path(path)
    with reading(path):
        if file.exists() and not file.is_file():
            raise InputError(f"{path} is not a regular file. Give the data file itself.")
        with file.open("rb") as stream:
            yield _unpacked(stream, file)


def _believable(path: str | os.PathLike) -> int:
    return max(_ALWAYS_UNPACKED, _MOST_PACKING * Path(path).stat().st_size)


def check_unpacked(path: str | os.PathLike, size: int) -> None:
    """Measurements pack about five to one. A file that swells far more holds something else."""
    if size > _believable(path):
        raise InputError(
            f"{path} unpacks to over {_MOST_PACKING} times its size. If it is the right file, "
            "unpack it first."
        )


def read_bytes(path: str | os.PathLike, most: int, remedy: str = "") -> bytes:
    """What `opened` gives, if that is at most ``most`` bytes. A larger file is never held."""
    with opened(path) as stream:
        raw = stream.read(min(most, _AT_ONCE))
        if not stream.read(1):
            return raw
        stream.seek(reach := min(most, _believable(path)))
        if stream.read(1):
            check_unpacked(path, min(reach + 1, most))
            raise InputError(
                f"{path} is over the limit of {most / 2**20:g} MiB. "
                f"{remedy or 'Check that it is the right file.'}"
            )
        stream.seek(0)
        return stream.read(reach)


def _rank(match: Any) -> tuple[bool, float]:
    """The library's own ranking is made for prose, and takes a table with a µ for Japanese."""
    place = min(map(_ENCODINGS.index, match.could_be_from_charset))
    kana = _ENCODINGS[place] == "cp1252" and any(lead in match.raw for lead in b"\x82\x83")
    start = str(match)[:512].rstrip("\0")
    return 20 * len(_CONTROL.findall(start)) > len(start) + 20, place + 1.5 * kana


def decode(raw: bytes, name: str) -> str:
    """The text of a file as instruments, Windows editors and spreadsheets save it.

    Lines end with a line feed. A byte-order mark, DOS's Ctrl-Z, a terminal's colour codes and the
    NULs that an interrupted write leaves at the end are dropped.
    """
    from charset_normalizer import from_bytes

    options: Any = {"steps": 1, "threshold": math.inf, "preemptive_behaviour": False}
    match = min(from_bytes(raw, cp_isolation=list(_ENCODINGS), **options), key=_rank, default=None)
    if match is None or _rank(match)[0]:
        raise InputError(
            f"{name} is not a text file. Give the file as the instrument wrote it, "
            "or save it as plain text."
        )
    text = str(match).lstrip("\ufeff").rstrip("\x1a\0")
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text


def read_text(path: str | os.PathLike, most: int, remedy: str = "") -> str:
    return decode(read_bytes(path, most, remedy), str(path))
