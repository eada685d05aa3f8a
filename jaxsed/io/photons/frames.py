"""Frames that stay on disk until they are asked for."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from jaxsed._core.errors import InputError
from jaxsed.io import watching
from jaxsed.io.photons import hdf
from jaxsed.io.photons.links import Found, has_gaps

MOST_FRAMES, MOST_PIXELS = 10**8, 2**25
#: CXI's mask: invalid, saturated, hot, dead, shadowed, bad, gap and noisy. Other bits are no fault.
BAD_BITS = 0x1 | 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x200 | 0x400


def runs(indices: NDArray) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of consecutive indices."""
    firsts = np.flatnonzero(np.diff(indices, prepend=-2) != 1)
    stops = indices[np.roll(firsts, -1) - 1] + 1
    return zip(indices[firsts].tolist(), stops.tolist(), strict=True)


class Frames:
    """Those of one file or array. Subclasses read a run of them."""

    def __init__(self, name: str, count: int, shape: tuple[int, ...]) -> None:
        self.name, self.count, self.shape, self.pixels = name, count, shape, math.prod(shape)
        #: other files that hold them
        self.sources: list[Path] = []
        if not count or not self.pixels:
            raise InputError(f"{name} holds no frames. Check that it is the right file.")
        if count > MOST_FRAMES or self.pixels > MOST_PIXELS:
            raise InputError(
                f"{name} claims {count:,} frames of {self.pixels:,} pixels, over the limit of "
                f"{MOST_FRAMES:,} frames or {MOST_PIXELS:,} pixels. Check the file, or split it."
            )

    def take(self, indices: NDArray) -> NDArray | sparse.csr_array:
        """[frame, pixel] for ascending indices: sparse if that is how they are stored."""
        raise NotImplementedError


class ArrayFrames(Frames):
    """An array, a memory map or a SciPy sparse matrix, with frames along its first axis."""

    def __init__(self, name: str, values: Any) -> None:
        if values.dtype.kind not in "fiub" or values.ndim < 2:
            raise InputError(
                f"{name} holds {values.dtype} of shape {values.shape}. Give an array of numbers, "
                "with frames along its first axis."
            )
        super().__init__(name, values.shape[0], values.shape[1:])
        self._values: Any = sparse.csr_array(values) if sparse.issparse(values) else values

    def take(self, indices: NDArray) -> NDArray | sparse.csr_array:
        values = self._values
        if isinstance(values, np.memmap) and values.filename and values.base is values._mmap:  # type: ignore[attr-defined]
            # A map that lasts would keep every page that it has read.
            order = "C" if values.flags.c_contiguous else "F"
            values = np.memmap(
                values.filename, values.dtype, "r", values.offset, values.shape, order
            )
        return values[indices].reshape(len(indices), self.pixels)


def _written(item: Any) -> int:
    """Cheetah grows a stack in steps, and trims it to numEvents only if the run ends well."""
    events = np.ravel(item.attrs.get("numEvents", 0))
    stated = int(events[0]) if events.size == 1 and events.dtype.kind in "iu" else 0
    return stated if 0 < stated < item.shape[0] else item.shape[0]


class DatasetFrames(Frames):
    """An HDF5 dataset of several frames, or of a ``single`` one."""

    def __init__(self, path: Path, data: Found, *, single: bool, mask: Found | None = None) -> None:
        item = data.item
        super().__init__(str(path), 1 if single else _written(item), item.shape[not single :])
        self._path, self._dataset, self._single = path, data.name, single
        self._mask = mask and mask.name
        self._stamps = data.files | (mask.files if mask else {})
        self.sources = list(self._stamps)
        flagged = mask and has_gaps(mask.item) and int(mask.item.fillvalue) & BAD_BITS
        if np.isfinite(item.fillvalue) and not flagged and has_gaps(item):
            raise InputError(
                f"{path}: parts of {data.name} have no source, and would count as measurements "
                f"of {item.fillvalue}. Write the virtual dataset without gaps, or with a fill "
                "value of NaN."
            )

    def _unchanged(self) -> bool:
        """Whether the sources are as they were checked. There may be hundreds to open."""
        for path in self.sources:
            watching.note(path)
        return all(p.is_file() and watching.stamp(p) == was for p, was in self._stamps.items())

    def take(self, indices: NDArray) -> NDArray:
        def rows(name: str) -> NDArray:
            item: Any = file[name] if self.sources and self._unchanged() else hdf.member(file, name)
            parts = [item[()]] if self._single else [item[a:b] for a, b in runs(indices)]
            return np.concatenate(parts).reshape(len(indices), self.pixels)

        with hdf.opened(self._path) as file:
            values = rows(self._dataset)
            if self._mask is None:
                return values
            bad = rows(self._mask).astype(np.int64) & BAD_BITS
            return np.where(bad, np.float32("nan"), values)
