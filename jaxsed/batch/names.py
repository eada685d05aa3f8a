"""Names of jobs. Each is one folder inside the batch's, on any file system."""

import re
import unicodedata

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum

SUPERSEDED = "superseded"
_LONGEST = 200  # bytes, which leaves room for a suffix
_UNSAFE = '<>:"/\\|?*'
_RESERVED = re.compile(
    rf"{SUPERSEDED}|summary\.csv|report\.html|result\.h5|(overlay|values)-\d+\.svg"
    r"|(con|prn|aux|nul|com\d|lpt\d)(\..*)?",
    re.IGNORECASE,
)


def folded(name: str) -> str:
    """Names that agree in this are one folder on Windows or macOS."""
    return unicodedata.normalize("NFKC", name).casefold()


def check_name(name: str) -> str:
    if not name or not name.isprintable() or set(name) & set(_UNSAFE) or name != name.strip(". "):
        raise InputError(
            f"{name!r} cannot name a folder. Use none of {' '.join(_UNSAFE)}, no invisible "
            "characters, and no dot or space at either end."
        )
    if len(name.encode()) > _LONGEST:
        raise InputError(f"The name {name[:30]!r}... is over {_LONGEST} bytes. Shorten it.")
    if _RESERVED.fullmatch(name):
        raise InputError(f"The name {name!r} is reserved. Choose another.")
    return name


def marked(label: str, source: str) -> str:
    """Told apart from its like by where it came from, and so the same in every run."""
    return f"{label}-{checksum(ascii(source).encode())[:6]}"


def safe_label(text: str) -> str:
    """Any text from a file's name or header, as part of a job's name."""
    label = "".join(c if c.isprintable() and c not in _UNSAFE else "_" for c in text).strip(". ")
    short = label.encode()[-120:].decode(errors="ignore").strip(". ")
    return label if short == text and not _RESERVED.fullmatch(text) else marked(short, text)
