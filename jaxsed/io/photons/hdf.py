"""HDF5 files whose data must lie in the file itself."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io import watching

_MOST_LINKS, _MOST_BYTES = 32, 2**30


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    watching.note(path)
    try:
        with h5py.File(path, "r") as file:
            yield file
    except InputError:
        raise
    except (OSError, RuntimeError, KeyError, ValueError, TypeError) as error:
        if "truncated" in str(error):
            raise InputError(f"{path} is truncated. Copy or download it again.") from None
        raise InputError(
            f"{path} cannot be read as HDF5: {error}. Copy it again, or save it without "
            "compression plug-ins."
        ) from None


def member(file: h5py.File, name: str) -> Any:
    """The group or dataset at a path, under its own name, or None. Soft links are followed."""
    item: Any = file
    parts, links = [part for part in name.split("/") if part], 0
    while parts:
        part = parts.pop(0)
        link = item.get(part, getlink=True) if isinstance(item, h5py.Group) else None
        if link is None or (links := links + isinstance(link, h5py.SoftLink)) > _MOST_LINKS:
            return None
        if isinstance(link, h5py.SoftLink):
            target = posixpath.normpath(posixpath.join(str(item.name), link.path))
            item, parts = file, [step for step in target.split("/") if step] + parts
            continue
        item = item[part] if isinstance(link, h5py.HardLink) else None
        if item is None or (isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)):
            raise InputError(
                f"{file.filename}: {name} lies in other files, which are not followed. Give "
                "those files themselves."
            )
    return item


def numbers(file: h5py.File, name: str) -> NDArray | None:
    """A dataset of numbers, read whole, or None."""
    item = member(file, name)
    if not isinstance(item, h5py.Dataset) or item.dtype.kind not in "fiub" or not item.size:
        return None
    if item.nbytes > _MOST_BYTES:
        raise InputError(f"{file.filename}: {name} exceeds 1 GiB. Check that it is the right file.")
    return item[...]


def images(file: h5py.File) -> list[str]:
    """The names of the datasets of numbers that have two or more axes."""
    found: dict[str, Any] = {}
    file.visititems(found.__setitem__)
    sets = {name: item for name, item in found.items() if isinstance(item, h5py.Dataset)}
    return [name for name, item in sets.items() if item.ndim > 1 and item.dtype.kind in "fiub"]
