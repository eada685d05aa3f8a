"""Tables of numbers as text, .npy, HDF5 or the binary form of the SES program."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.grids import Grid, read_grid
from jaxsed.io.sheets import read_table_text

_MOST_TEXT, _MOST_BYTES = 2**29, 2**36
NPY = b"\x93NUMPY"
#: Deflate packs at most 1,032 to one.
_MOST_PACKING = 2000
_FAULTS = (OSError, ValueError, EOFError, RuntimeError, KeyError, TypeError, OverflowError)
_FAULTS += (SyntaxError, TokenError, MemoryError)


@contextmanager
def binary_faults(path: object) -> Iterator[None]:
    """What NumPy and h5py raise on a damaged file, as an `InputError`."""
    try:
        with warnings.catch_warnings(action="ignore"):  # from Python's parser, on a .npy header
            yield
    except InputError:
        raise
    except _FAULTS as error:
        cause = getattr(error, "strerror", None) or str(error)[:200]
        raise InputError(
            f"Cannot read {path}: {'it is truncated' if 'mmap length' in cause else cause}. "
            "Copy or save it again."
        ) from None


def map_npy(path: Path) -> NDArray:
    """Mapped, so that a header that claims too much fails at once. Nothing is unpickled."""
    with binary_faults(path):
        return np.lib.format.open_memmap(path, "r", max_header_size=2**17)


def datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    """Those that have any axis. Links are not followed."""
    found: dict[str, Any] = {}
    file.visititems(found.__setitem__)
    return {n: item for n, item in found.items() if isinstance(item, h5py.Dataset) and item.shape}


def check_stored(item: h5py.Dataset, path: Path) -> None:
    """A dataset may claim any shape while the file holds next to nothing."""
    if item.external or item.is_virtual:
        raise InputError(f"{item.name} in {path} lies in other files. Copy it into this one.")
    if item.nbytes > _MOST_PACKING * min(item.id.get_storage_size(), path.stat().st_size):
        raise InputError(f"{item.name} in {path} was never filled. Write the file again.")


def _hdf5(path: Path) -> NDArray:
    with h5py.File(path, "r") as file:
        sets = {name: item for name, item in datasets(file).items() if item.ndim < 3}
        planes = {name: item for name, item in sets.items() if item.ndim == 2} or sets
        if "matrix" not in planes and len(planes) != 1:
            raise InputError(
                f"{path} holds {len(planes)} tables ({', '.join(list(planes)[:5])}). Name the one "
                "to use 'matrix'."
            )
        item = planes["matrix"] if "matrix" in planes else next(iter(planes.values()))
        check_stored(item, path)
        if (offset := item.id.get_offset()) is not None and item.dtype.kind == "f":
            return np.memmap(path, item.dtype, "r", offset, item.shape)
        if item.nbytes > _MOST_BYTES or item.dtype.kind not in "fiub":
            raise InputError(f"{path} holds no numbers, or over 64 GiB. Give a smaller table.")
        return item[()]


def _binary(path: Path) -> NDArray | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(NPY):
        return map_npy(path)
    if h5py.is_hdf5(path):
        return _hdf5(path)
    shape = np.frombuffer(start.ljust(8, b"\0"), ">u4").tolist()
    if 0 < 8 * shape[0] * shape[1] == path.stat().st_size - 8:
        return np.memmap(path, ">f8", "r", 8, tuple(shape))
    return None


def read_numbers(source: str | os.PathLike) -> Grid:
    """Large binary files are mapped, not read."""
    path = Path(source)
    with binary_faults(path):
        values = _binary(path)
    if values is None:
        return read_grid(read_table_text(path, _MOST_TEXT, "Save it as .npy or HDF5."), str(path))
    if values.dtype.kind not in "fiub" or values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{path} holds {values.dtype} of shape {values.shape}, not a table.")
    return Grid(values.reshape(len(values), -1), [], [], "", [])
