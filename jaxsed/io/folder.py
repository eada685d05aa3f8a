"""Output folders, which appear whole or not at all and replace only what jaxsed wrote."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum

#: Lists the files that jaxsed wrote, with their checksums.
MANIFEST = ".jaxsed.json"
#: What file managers drop into any folder that they show.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
#: Starts the name of a file until it is whole.
_PART = ".jaxsed-part-"

#: A file's bytes or, for one too large to hold twice, a function that writes them.
type Content = bytes | Callable[[BinaryIO], object]


def _write(folder: Path, content: Content) -> Path:
    """Under a name that nothing will mistake for a finished file."""
    part = folder / f"{_PART}{uuid.uuid4().hex}"
    try:
        with part.open("w+b") as file:
            content(file) if callable(content) else file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        part.unlink(missing_ok=True)
        raise
    return part


def read_manifest(folder: Path) -> dict[str, Any]:
    """Empty unless jaxsed wrote the folder. ``files`` has the checksum of each that it wrote."""
    try:
        found = dict(json.loads((folder / MANIFEST).read_bytes()))
        return found | {"files": dict(found["files"])}
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return {}


def unfinished(name: str) -> bool:
    return name.startswith(_PART)


def entries(folder: Path) -> set[str]:
    """The names in a folder that are worth keeping."""
    return {entry.name for entry in folder.iterdir() if not unfinished(entry.name)} - _LITTER


def foreign(folder: Path, names: set[str]) -> list[str]:
    """Those of the entries that jaxsed did not write, or that have changed since."""
    if not (manifest := read_manifest(folder)):
        return sorted(names)
    return sorted(
        name
        for name in names - {MANIFEST}
        if not (folder / name).is_file() or manifest["files"].get(name) != checksum(folder / name)
    )


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """A full disk, or the like, becomes an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Could not write {folder}: {error.strerror or error}. Free some space, close its "
            "files, or choose another folder with -o."
        ) from None


def _add(folder: Path, files: Mapping[str, Content], notes: dict[str, Any]) -> None:
    parts, manifest = {}, {"files": {}} | read_manifest(folder) | notes
    try:
        for name, content in files.items():
            parts[name] = _write(folder, content)
            manifest["files"][name] = checksum(parts[name])
        # The list comes first: a listed file may be missing, but an unlisted one is the user's.
        parts = {MANIFEST: _write(folder, json.dumps(manifest).encode())} | parts
        for name, part in parts.items():
            part.replace(folder / name)
    finally:
        for part in parts.values():
            part.unlink(missing_ok=True)


def add_files(folder: Path, files: Mapping[str, Content], **notes: Any) -> None:
    """Write into a folder that exists, each file whole. ``notes`` go into its manifest."""
    with writing(folder):
        _add(folder, files, notes)


def check_target(path: str | os.PathLike, *, overwrite: bool) -> Path:
    """Refuse a folder that `write_folder` would refuse. Call it before long work."""
    folder = Path(path).resolve()
    try:
        existing = next(place for place in (folder, *folder.parents) if place.exists())
        if not existing.is_dir():
            raise InputError(f"{existing} is a file, not a folder. Choose another with -o.")
        if folder == Path.cwd():
            raise InputError(
                "The output needs a folder of its own, not the current one. Use -o NAME."
            )
        if not os.access(folder.parent if existing == folder else existing, os.W_OK):
            raise InputError(f"There is no permission to write {folder}. Choose another with -o.")
        names = entries(folder) if existing == folder else set()
        others = foreign(folder, names)
    except OSError as error:
        raise InputError(
            f"Cannot use {folder}: {error.strerror}. Choose another with -o."
        ) from None
    if others:
        listed = ", ".join(others[:3]) + (", ..." if len(others) > 3 else "")
        raise InputError(
            f"{folder} holds files that jaxsed did not write, or that have changed since "
            f"({listed}), so it is never replaced. Move them, or choose another folder with -o."
        )
    if names and not overwrite:
        raise InputError(
            f"{folder} holds an earlier result. Replace it with --overwrite, or choose another "
            "folder with -o."
        )
    return folder


def write_folder(path: str | os.PathLike, files: Mapping[str, Content], *, overwrite: bool) -> Path:
    """Write a sibling folder, then swap it in."""
    folder = check_target(path, overwrite=overwrite)
    new, old = (folder.with_name(f".jaxsed-{age}-{uuid.uuid4().hex}") for age in ("new", "old"))
    try:
        with writing(folder):
            new.mkdir(parents=True)
            _add(new, files, {})
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(new, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)
    return folder
