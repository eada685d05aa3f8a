"""Output folders, which appear whole or not at all and replace only what jaxsed wrote."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

from jaxsed._core.errors import InputError

#: Lists the files that jaxsed wrote, with their checksums.
MANIFEST = ".jaxsed.json"
#: What file managers drop into any folder that they show.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


#: A file's bytes or, for one too large to hold twice, a function that writes them.
Content = bytes | Callable[[BinaryIO], object]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _write(path: Path, content: Content) -> str:
    with path.open("w+b") as file:
        content(file) if callable(content) else file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return _digest(path)


def _foreign(folder: Path, names: set[str]) -> list[str]:
    """The entries that jaxsed did not write, or that have changed since."""
    try:
        written = dict(json.loads((folder / MANIFEST).read_bytes())["files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return sorted(names)
    return sorted(
        name
        for name in names - {MANIFEST}
        if not (folder / name).is_file() or written.get(name) != _digest(folder / name)
    )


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
        names = (
            {entry.name for entry in folder.iterdir()} - _LITTER if existing == folder else set()
        )
        foreign = _foreign(folder, names)
    except OSError as error:
        raise InputError(
            f"Cannot use {folder}: {error.strerror}. Choose another with -o."
        ) from None
    if foreign:
        listed = ", ".join(foreign[:3]) + (", ..." if len(foreign) > 3 else "")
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
        new.mkdir(parents=True)
        digests = {name: _write(new / name, content) for name, content in files.items()}
        _write(new / MANIFEST, json.dumps({"files": digests}).encode())
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    except OSError as error:
        raise InputError(
            f"Could not write {folder}: {error.strerror}. Free some space, close its files, or "
            "choose another folder with -o."
        ) from None
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(new, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)
    return folder
