"""HDF5 files whose data lie in the file itself, or in others of its folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io import watching
from jaxsed.io.photons.links import Found

_MOST_BYTES = 2**30


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    watching.note(path)
    try:
        # The files that it links to lie beside the file itself, not beside a symbolic link.
        with h5py.File(path.resolve() if path.is_symlink() else path, "r") as file:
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
    """The group or dataset at a path, or None."""
    return Found(file, name).item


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
    for home, group in [("", file), *found.items()]:
        for name in group if isinstance(group, h5py.Group) else ():
            if isinstance(group.get(name, getlink=True), h5py.ExternalLink):
                found[f"{home}/{name}".lstrip("/")] = member(file, f"{home}/{name}")
    sets = {name: item for name, item in found.items() if isinstance(item, h5py.Dataset)}
    return [name for name, item in sets.items() if item.ndim > 1 and item.dtype.kind in "fiub"]
