"""Which of the user's files some work reads, those that its inputs refer to included.

Python tells an audit hook of each file that it opens, so a new reader needs no entry here. Only
one that leaves the opening to a C library calls `note`.
"""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

_EVENTS = frozenset({"open", "os.listdir", "os.scandir"})
#: What these open is software, a cache or a description of the machine.
_LIBRARIES = ("importlib", "_frozen_importlib", "zipimport", "linecache", "platform", "ctypes")
_LIBRARIES += ("jax", "matplotlib", "threadpoolctl", "joblib", "sysconfig", "zoneinfo", "tempfile")
_PACKAGE = Path(__file__).parents[1]

type Stamp = tuple[int, int, int, int]


class Seen(NamedTuple):
    #: each file, as it was when first opened
    files: dict[Path, Stamp]
    #: the folders that were listed
    folders: set[Path]


_seen: ContextVar[Seen | None] = ContextVar("seen", default=None)


def stamp(path: Path) -> Stamp:
    """What changes when a file is written or replaced."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def note(name: str | os.PathLike) -> None:
    """Count a file as read, or a folder as listed."""
    if (seen := _seen.get()) is None:
        return
    path = Path(name).absolute()
    with suppress(OSError, ValueError):
        if path.is_dir():
            seen.folders.add(path)
        elif path not in seen.files and path.is_file() and not path.is_relative_to(_PACKAGE):
            seen.files[path] = stamp(path)


def _for_a_library() -> bool:
    frame: Any = sys._getframe(2)
    while frame and (package := frame.f_globals.get("__name__", "").partition(".")[0]) != "jaxsed":
        if package in _LIBRARIES or frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and _seen.get() is not None:
        writes = event == "open" and arguments[2] & os.O_WRONLY
        if isinstance(arguments[0], str | os.PathLike) and not writes and not _for_a_library():
            note(arguments[0])


@functools.cache
def _listen() -> None:
    sys.addaudithook(_hear)


@contextmanager
def watched() -> Iterator[Seen]:
    """What this thread reads from here on."""
    _listen()
    token = _seen.set(seen := Seen({}, set()))
    try:
        yield seen
    finally:
        _seen.reset(token)
