"""The files that a path, a list of paths, a pattern, a folder or an archive stands for."""

import glob
import os
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any

from jaxsed._core.errors import InputError
from jaxsed.io.text import DAMAGE, open_zip, opened, read_bytes, reading

type Source = str | os.PathLike | Iterable[str | os.PathLike]
type Wanted = Callable[[str], bool]

MAX_FILES = 100_000
MAX_FILE_BYTES = 64 * 2**20
MAX_TOTAL_BYTES = 2 * 2**30
ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")


@dataclass(frozen=True)
class File:
    folder: str  # as the user wrote it; an archive counts as a folder
    name: str
    raw: bytes = field(repr=False)

    @property
    def path(self) -> str:
        return Path(self.folder, self.name).as_posix()


@dataclass
class _Budget:
    """Refuses input beyond the limits, from its stated size and before it is read."""

    files: int = 0
    size: int = 0

    def count(self, where: object, size: int = 0, files: int = 1) -> None:
        self.files += files
        self.size += size
        if self.files > MAX_FILES or self.size > MAX_TOTAL_BYTES:
            raise InputError(
                f"{where}: the input is over the limit of {MAX_FILES:,} files or "
                f"{MAX_TOTAL_BYTES / 2**30:g} GiB unpacked. Give the files of one run or one cell."
            )


class _Capped:
    """A tar's stream. tarfile gathers a long name or an extended header whole, whatever its size.

    It seeks to each member, so what it reads between two seeks is one member and some headers.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.tell, self._start = stream, stream.tell, 0

    def seek(self, position: int, whence: int = os.SEEK_SET) -> int:
        self._start = self._stream.seek(position, whence)
        return self._start

    def read(self, size: int) -> bytes:
        end = self.tell() + size
        if size < 0 or end - self._start > MAX_FILE_BYTES + 2**20 or end > MAX_TOTAL_BYTES + 2**30:
            raise tarfile.ReadError
        return self._stream.read(size)


@contextmanager
def _open_tar(path: Path) -> Iterator[tarfile.TarFile]:
    with opened(path) as stream:
        capped: Any = _Capped(stream)
        with tarfile.open(fileobj=capped, mode="r:") as archive:
            yield archive


def paths_of(source: Source) -> list[Path]:
    given = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not given or not all(os.fspath(path) for path in given):
        raise InputError("No input was named. Give a folder, an archive or files.")
    return [Path(os.path.expanduser(path)) for path in given]  # noqa: PTH111  (never raises)


def files(source: Source, wanted: Wanted) -> Iterator[File]:
    """Each file once: those named outright, and those with a ``wanted`` name among the rest."""
    budget = _Budget()
    found: dict[Path, None] = {}
    spellings: dict[Path, Path] = {}  # one for each folder, however it was reached
    for given in paths_of(source):
        with reading(given):
            for path in _expand(given, wanted, budget):
                if path.parent not in spellings:
                    real = path.parent.resolve()
                    spellings[path.parent] = spellings.setdefault(real, path.parent)
                found[spellings[path.parent] / path.name] = None
    for path in found:
        with reading(path):
            if _is_archive(path.name):
                yield from _unpack(path, wanted, budget)
            else:
                raw = read_bytes(path, MAX_FILE_BYTES)
                budget.count(path, len(raw) - path.stat().st_size, files=0)
                yield File(path.parent.as_posix(), path.name, raw)


def _is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVES)


def _is_hidden(name: str) -> bool:
    return name == "__MACOSX" or (name.startswith(".") and name != "..")


def _check_size(where: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{where} has {size / 2**20:,.0f} MiB, over the limit of {MAX_FILE_BYTES // 2**20} MiB "
            "for one file. Check that it is the right file."
        )


def _admit(path: Path, budget: _Budget) -> Path:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError(f"{path} is not a regular file. Save the data to a file first.")
    if _is_archive(path.name):
        size = 0  # its members are counted instead
    _check_size(path, size)
    budget.count(path, size)
    return path


def _expand(given: Path, wanted: Wanted, budget: _Budget) -> Iterator[Path]:
    named = given.exists()
    # Windows shells hand patterns over unexpanded.
    matches = [given] if named else [Path(p) for p in sorted(glob.glob(str(given)))]  # noqa: PTH207
    if not matches:
        cause = "matches no file" if set("*?") & set(str(given)) else "does not exist"
        raise InputError(f"{given} {cause}. Check the path.")
    if not named:
        matches = [path for path in matches if not _is_hidden(path.name)]
        # A pattern such as run/* stands for the folder; scan*.txt for the files themselves.
        named = not any(wanted(path.name) or path.is_dir() for path in matches)
    for path in matches:
        if path.is_dir():
            yield from _search(path, wanted, budget)
        elif named or wanted(path.name):
            yield _admit(path, budget)


def _search(top: Path, wanted: Wanted, budget: _Budget) -> Iterator[Path]:
    """The wanted files of a folder or, if it has none, those of its subfolders."""

    def refuse(error: OSError) -> None:
        if Path(error.filename) == top:
            raise error

    for folder, subfolders, names in os.walk(top, onerror=refuse):
        budget.count(top)
        here = []
        for name in sorted(names):
            if wanted(name) and not _is_hidden(name):
                here.append(_admit(Path(folder, name), budget))
            else:
                budget.count(top)
        subfolders[:] = [] if here else sorted(name for name in subfolders if not _is_hidden(name))
        yield from here


def _unpack(path: Path, wanted: Wanted, budget: _Budget) -> Iterator[File]:
    def admit(name: str, size: int, regular: bool) -> PurePosixPath | None:
        budget.count(path, size)
        member = PurePosixPath(name.replace("\\", "/").lstrip("/"))
        if not regular or not wanted(member.name) or any(map(_is_hidden, member.parts)):
            return None
        _check_size(path / member, size)
        return member

    with path.open("rb") as stream:
        try:
            if path.suffix.lower() == ".zip":
                with open_zip(stream) as zipped:
                    listed = zipped.infolist()
                    members = [
                        admit(i.filename, i.file_size, i.filename[-1:] != "/") for i in listed
                    ]
                    for info, member in zip(listed, members, strict=True):
                        if member:
                            with zipped.open(info) as content:
                                yield _member(path, member, content.read(info.file_size + 1))
            else:
                with _open_tar(path) as tarred:
                    for entry in tarred:
                        member = admit(entry.name, entry.size, entry.isfile())
                        if member and (content := tarred.extractfile(entry)):
                            yield _member(path, member, content.read())
                    _check_end(tarred)
        except (*DAMAGE, tarfile.TarError, OSError, UnicodeError, OverflowError):
            raise InputError(
                f"{path} is truncated or damaged, or is not an archive. Copy or download it again."
            ) from None
        except RuntimeError:
            raise InputError(
                f"{path} is encrypted, or packed by an unusual method. "
                "Unpack it and give the folder."
            ) from None


def _member(archive: Path, member: PurePosixPath, raw: bytes) -> File:
    return File((archive / member.parent).as_posix(), member.name, raw)


def _check_end(tarred: tarfile.TarFile) -> None:
    """tarfile takes a cut between members for the end, and stops before gzip's checksum."""
    rest = tarred.fileobj.read(2**20) if tarred.fileobj else b""
    if not rest or any(rest[: tarfile.BLOCKSIZE]):
        raise EOFError
