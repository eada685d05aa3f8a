"""Bytes to text, for every reader of text files."""

import gzip
import os
import zlib
from pathlib import Path

from jaxsed._core.errors import InputError


def read_bytes(path: str | os.PathLike, most: int) -> bytes:
    """A file of at most ``most`` bytes, unpacked if it is gzipped."""
    file = Path(path)
    try:
        if file.exists() and not file.is_file():
            raise InputError(f"{path} is not a regular file. Give the data file itself.")
        with file.open("rb") as stream:
            packed = stream.peek(2)[:2] == b"\x1f\x8b"
            raw = (gzip.GzipFile(fileobj=stream) if packed else stream).read(most + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is truncated or damaged. Copy or download it again.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror or error}. Check the path and its permissions."
        ) from None
    if len(raw) > most:
        raise InputError(
            f"{path} is over the limit of {most / 2**20:g} MiB. Check that it is the right file."
        )
    return raw


def decode(raw: bytes, name: str) -> str:
    """The text of a file as instruments, Windows editors and spreadsheets save it."""
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "utf_16_le", "cp1252", "cp932"]
    match = from_bytes(raw, cp_isolation=encodings, steps=50).best()
    if match is None:
        raise InputError(
            f"{name} is not a text file. Give the file as the instrument wrote it, "
            "or save it as plain text."
        )
    return str(match)
