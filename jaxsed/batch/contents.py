"""Checksums of everything that a job reads, which decide whether its result still stands."""

import functools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jaxsed._core.errors import InputError
from jaxsed.batch.jobs import Job
from jaxsed.batch.shelf import STAGING
from jaxsed.io.checksums import checksum
from jaxsed.io.watching import Seen, Stamp, stamp

#: Files from this size on are summed once for all the jobs of a worker that share them.
_LARGE = 2**24


@functools.lru_cache(4096)
def _remembered(path: Path, _: Stamp) -> str:
    return checksum(path)


def _checksum(path: Path) -> str:
    try:
        if not path.is_file():
            return "absent"
        now = stamp(path)
        return _remembered(path, now) if now[0] >= _LARGE else checksum(path)
    except (OSError, InputError):
        return "unreadable"


def _combined(parts: Iterable[Any]) -> str:
    return checksum(ascii(list(parts)).encode())


def _files(top: Path, output: Path) -> Iterator[Path]:
    """A file itself, or all in a folder but hidden ones and the batch's own results."""
    if not top.is_dir():
        yield top
    for folder, subfolders, names in os.walk(top):
        kept = (name for name in subfolders if Path(folder, name).resolve() != output)
        subfolders[:] = sorted(name for name in kept if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _listing(folder: Path, suffixes: list[str]) -> str:
    try:
        return _combined(sorted(p.name for p in folder.iterdir() if p.suffix in suffixes))
    except OSError:
        return "unreadable"


class Contents:
    """Made before the job reads anything, so that a file that changes meanwhile is noticed."""

    def __init__(self, job: Job, output: Path) -> None:
        self._job, self._output = job, output
        self._named = {file: _checksum(file) for top in job.paths for file in _files(top, output)}
        sums = ((job.relative(file), own) for file, own in self._named.items())
        self._key = _combined([job.fingerprint, *sums])

    def record(self, seen: Seen) -> dict[str, Any]:
        """With the files that the inputs led to, and the like of them in folders searched."""
        others, suffixes = {}, {}
        for file, first in seen.files.items():
            if file not in self._named and not file.is_relative_to(self._output / STAGING):
                own = _checksum(file)
                steady = file.exists() and stamp(file) == first
                others[self._job.relative(file)] = own if steady else "changed while read"
                if file.parent in seen.folders:
                    suffixes.setdefault(file.parent, set()).add(file.suffix)
        folders = {
            self._job.relative(folder): [sorted(kinds), _listing(folder, sorted(kinds))]
            for folder, kinds in suffixes.items()
        }
        return {"key": self._key, "others": others, "folders": folders}

    def match(self, record: dict[str, Any]) -> bool:
        base = self._job.base
        return (
            record["key"] == self._key
            and all(_checksum(base / name) == was for name, was in record["others"].items())
            and all(
                _listing(base / n, kinds) == was for n, (kinds, was) in record["folders"].items()
            )
        )
