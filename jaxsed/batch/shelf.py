"""A batch's folder. One driver at a time moves whole results into it, and destroys none unasked."""

import errno
import itertools
import os
import shutil
import sys
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from jaxsed._core.errors import InputError
from jaxsed.batch.names import SUPERSEDED, folded
from jaxsed.io.folder import Content, add_files, entries, foreign, read_manifest, writing

#: Marks the folder as a batch's. It holds the lock, and results that are not yet published.
STAGING = ".jaxsed-batch"
CHECKPOINTS = ".checkpoints"


def is_batch(folder: Path) -> bool:
    return (folder / STAGING).is_dir()


def check_shelf(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder, or a job's place in it, that holds something else."""
    with writing(folder):
        if folder.exists() and not is_batch(folder) and entries(folder):
            raise InputError(
                f"{folder} holds files, and is not the folder of an earlier batch. Choose another "
                "with -o."
            )
        for place in (folder / name for name in names):
            taken = place.is_symlink() or place.is_file()
            if taken or (place.exists() and entries(place) and not read_manifest(place)):
                raise InputError(
                    f"{place} is not a result that jaxsed wrote, so it is never replaced. Move "
                    "it, or rename the job."
                )


def _lock(file: BinaryIO) -> bool:
    """The system releases it however the driver ends. Some network file systems have no locks."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in (errno.EAGAIN, errno.EACCES)
    return True


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    with writing(folder):
        (folder / STAGING).mkdir(parents=True, exist_ok=True)
        file = (folder / STAGING / "lock").open("ab")
    with file:
        if not _lock(file):
            raise InputError(
                f"Another jaxsed is at work in {folder}. Wait for it, or choose another folder "
                "with -o."
            )
        yield


class Shelf:
    """Open it while the folder is `locked`."""

    def __init__(self, folder: Path, overwrite: bool) -> None:
        self.folder, self._overwrite, self._staging = folder, overwrite, folder / STAGING
        #: by job: the staged folders of its attempts, in this run or in one that was stopped
        self._left: dict[str, list[Path]] = defaultdict(list)
        #: the names that were moved to superseded/ in this run
        self.set_aside: list[str] = []
        self.sweep()
        for entry in sorted(self._staging.glob("*@*")):
            self._left[entry.name.rpartition("@")[0]].append(entry)

    def sweep(self) -> None:
        """Remove what killed processes left unfinished."""
        for entry in self._staging.iterdir():
            finished = "@" in entry.name and "job" in read_manifest(entry)
            if entry.is_dir() and not finished and not entry.name.endswith(CHECKPOINTS):
                shutil.rmtree(entry, ignore_errors=True)

    def earlier(self, name: str) -> list[Path]:
        return [*self._left.get(name, ()), self.folder / name]

    def staged(self, name: str) -> Path:
        """New each time, since the Dask task of a driver that was killed may still be running."""
        self._left[name].append(self._staging / f"{name}@{uuid.uuid4().hex[:12]}")
        return self._left[name][-1]

    def settle(self, name: str) -> None:
        """The job's result is in its place, so any other attempt at it can go."""
        for spent in self._left.pop(name, ()):
            shutil.rmtree(spent, ignore_errors=True)

    def _move_aside(self, place: Path) -> None:
        stem, suffix = (place.stem, place.suffix) if place.is_file() else (place.name, "")
        names = (self.folder / SUPERSEDED / f"{stem}-{n}{suffix}" for n in itertools.count(1))
        (self.folder / SUPERSEDED).mkdir(exist_ok=True)
        place.rename(next(name for name in names if not os.path.lexists(name)))
        self.set_aside.append(place.name)

    def publish(self, staged: Path, name: str) -> None:
        """An earlier result is deleted only with ``overwrite``, and only if it is all jaxsed's."""
        place, old = self.folder / name, self._staging / uuid.uuid4().hex
        with writing(place):
            if place.exists():
                held = entries(place)
                if held and (not self._overwrite or foreign(place, held)):
                    self._move_aside(place)
                else:
                    place.rename(old)
            try:
                staged.rename(place)
            except OSError:
                if old.exists():
                    old.rename(place)
                raise
        shutil.rmtree(old, ignore_errors=True)

    def write_index(self, files: Mapping[str, Content]) -> None:
        """Replace the summary and the report. One that the user has edited is set aside."""
        with writing(self.folder):
            ours = set(read_manifest(self.folder).get("files", ())) | set(files)
            present = ours & entries(self.folder)
            edited = set(foreign(self.folder, present))
            for name in sorted(edited):
                self._move_aside(self.folder / name)
            add_files(self.folder, files)
            for name in present - edited - set(files):
                (self.folder / name).unlink()

    def strangers(self, names: Iterable[str]) -> list[str]:
        """Results of jobs that the batch file no longer has."""
        listed = set(map(folded, names))
        others = (entry for entry in self.folder.iterdir() if folded(entry.name) not in listed)
        return sorted(entry.name for entry in others if os.path.exists(entry / "result.h5"))  # noqa: PTH110
