"""The checksums by which a result names its inputs."""

import hashlib
import os
from pathlib import Path

from jaxsed.io.text import reading


def checksum(content: bytes | str | os.PathLike) -> str:
    """SHA-256 of bytes, or of the file at a path as it lies on the disk."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with reading(content), Path(content).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
