"""Tables of numbers as text, .npy, HDF5 or the binary form of the SES program."""

import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.grids import Grid, read_grid
from jaxsed.io.sheets import read_table_text

_MOST_TEXT, _MOST_BYTES = 2**29, 2**36


def _hdf5(path: Path) -> NDArray:
    with h5py.File(path, "r") as file:
        found: dict[str, Any] = {}
        file.visititems(lambda name, item: found.update({name: item}))
        sets = {n: d for n, d in found.items() if isinstance(d, h5py.Dataset) and d.ndim in (1, 2)}
        planes = {name: item for name, item in sets.items() if item.ndim == 2} or sets
        if "matrix" not in planes and len(planes) != 1:
            raise InputError(
                f"{path} holds {len(planes)} tables ({', '.join(list(planes)[:5])}). Name the one "
                "to use 'matrix'."
            )
        item = planes.get("matrix") or next(iter(planes.values()))
        if item.external or item.is_virtual or item.nbytes > _MOST_BYTES:
            raise ValueError("its table lies in other files, or exceeds 64 GiB")
        if (offset := item.id.get_offset()) is not None and item.dtype.kind == "f":
            return np.memmap(path, item.dtype, "r", offset, item.shape)
        return item[()]


def _binary(path: Path) -> NDArray | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"\x93NUMPY"):
        return np.load(path, mmap_mode="r", allow_pickle=False)
    if h5py.is_hdf5(path):
        return _hdf5(path)
    shape = np.frombuffer(start.ljust(8, b"\0"), ">u4").tolist()
    if 0 < 8 * shape[0] * shape[1] == path.stat().st_size - 8:
        return np.memmap(path, ">f8", "r", 8, tuple(shape))
    return None


def read_numbers(source: str | os.PathLike) -> Grid:
    """Large binary files are mapped, not read."""
    path = Path(source)
    try:
        if (values := _binary(path)) is None:
            text = read_table_text(path, _MOST_TEXT, "Save it as .npy or HDF5.")
            return read_grid(text, str(path))
    except InputError:
        raise
    except (OSError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot read {path}: {cause}. Give a table of numbers as text, .npy or HDF5."
        ) from None
    if values.dtype.kind not in "fiub" or values.ndim not in (1, 2) or not values.size:
        raise InputError(f"{path} holds {values.dtype} of shape {values.shape}, not a table.")
    return Grid(values.reshape(len(values), -1), [], [], "", [])
