"""Bytes to text, for every reader of text files."""

from jaxsed._core.errors import InputError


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
