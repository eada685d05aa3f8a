"""Snapshots as rows of numbers, read in blocks from an array or a file."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.arrays import NPY, binary_faults, check_stored, datasets, map_npy, read_numbers
from jaxsed.io.checksums import checksum
from jaxsed.io.grids import ROW_TITLE, Grid, counts_rows

MOST_SNAPSHOTS, MOST_FEATURES = 2**26, 2**24
_CLASS = re.compile(r"(?:class|cluster|state|group|target)(?:es|s|[ _]?id)?", re.IGNORECASE)


def _features(grid: Grid, name: str) -> tuple[NDArray, list[str]]:
    """Whole numbers under a title such as frame or class name a snapshot, and do not place it."""

    def names(column: NDArray, title: str) -> bool:
        if len(title) < 2:
            return title in ("", "#") and counts_rows(column)
        return (
            bool(ROW_TITLE.fullmatch(title) or _CLASS.fullmatch(title)) and not (column % 1).any()
        )

    with np.errstate(invalid="ignore"):
        left = [k for k, title in enumerate(grid.titles) if names(grid.values[:, k], title)]
    if not left:
        return grid.values, grid.warnings
    listed = ", ".join(repr(grid.titles[k] or "#") for k in left)
    warning = f"Columns of {name} that were taken for labels, not for features: {listed}."
    return np.delete(grid.values, left, axis=1), [*grid.warnings, warning]


class Snapshots:
    """A lazy view of anything with a ``shape`` and slices, with one flat row per snapshot."""

    def __init__(self, array: Any, name: str = "The array", path: Path | None = None) -> None:
        self.warnings: list[str] = []
        if isinstance(array, Grid):
            array, self.warnings = _features(array, name)
        self._array: Any = array
        self.name, self.path = name, path
        shape, kind = tuple(array.shape), np.dtype(getattr(array, "dtype", float))
        if kind.kind not in "fiub" or not shape or not math.prod(shape):
            raise InputError(
                f"{name} holds {kind} of shape {shape}. Give real numbers, with one snapshot along "
                "the first axis."
            )
        self.shape, self.ndim = (shape[0], math.prod(shape[1:])), len(shape)
        if self.shape[0] > MOST_SNAPSHOTS or self.shape[1] > MOST_FEATURES:
            raise InputError(
                f"{name} has {self.shape[0]:,} snapshots of {self.shape[1]:,} values. The limits "
                f"are {MOST_SNAPSHOTS:,} and {MOST_FEATURES:,}."
            )

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> NDArray:
        """Rows that hold NaN or infinity are refused."""
        try:
            block: Any = self._array[rows]
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error}. It may be damaged.") from None
        if isinstance(block, np.ma.MaskedArray):
            block = np.ma.filled(block.astype(float), np.nan)
        block = np.asarray(block.toarray() if hasattr(block, "toarray") else block)
        block = block.reshape(-1, self.shape[1])
        if block.size and not np.isfinite([block.min(), block.max()]).all():
            bad = np.flatnonzero(~np.isfinite(block).all(1))[0] + rows.indices(len(self))[0]
            raise InputError(
                f"{self.name} has NaN or infinity in row {bad}, counting from 0. Remove such rows, "
                "or fill in their missing values."
            )
        return block

    def checksums(self) -> dict[str, str]:
        return {} if self.path is None else {self.path.name: checksum(self.path)}


def _dataset(path: Path, name: str | None) -> h5py.Dataset:
    sets = datasets(h5py.File(path, "r"))
    stacks = {n: d for n, d in sets.items() if d.ndim > 1 and d.dtype.kind in "fiub"} or sets
    only = next(iter(stacks)) if len(stacks) == 1 else ""
    item = sets.get(name.strip("/") if name else only)
    if item is None:
        listed = ", ".join(f"{n} {d.shape}" for n, d in list(stacks.items())[:8]) or "no arrays"
        raise InputError(f"{path} holds {listed}. Name the one to use with --dataset.")
    check_stored(item, path)
    return item


def _file(path: Path, dataset: str | None) -> Any:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(NPY)) == NPY:
                return map_npy(path)
        if h5py.is_hdf5(path):
            return _dataset(path, dataset)
    return read_numbers(path)


def open_snapshots(source: Any, dataset: str | None = None) -> Snapshots:
    """An array, a .npy or HDF5 file, a table of text, or an object with a shape and slices."""
    if isinstance(source, Snapshots):
        return source
    if isinstance(source, str | os.PathLike):
        with binary_faults(source):
            return Snapshots(_file(Path(source), dataset), str(source), Path(source))
    try:
        lazy = hasattr(source, "shape") and not hasattr(source, "iloc")
        array = source if lazy else np.asarray(source, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The points are not an array of real numbers: {error}") from None
    return Snapshots(array.tocsr() if hasattr(array, "tocsr") else array)  # pyright: ignore


def is_stack(path: Path) -> bool:
    """A binary array that is no table, such as a stack of images."""
    with suppress(InputError):
        return path.suffix.lower() in (".npy", ".h5", ".hdf5") and open_snapshots(path).ndim > 2
    return False


def describe(path: Path) -> dict[str, Any]:
    count, features = open_snapshots(path).shape
    return {"kind": "snapshots", "count": count, "groups": [{"values": features}]}
