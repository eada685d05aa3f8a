"""Dragonfly's photon files: the binary .emc, sparse or dense, and its HDF5 form.

A sparse frame lists the pixels that saw one photon, then those that saw more, with their counts.
"""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from jaxsed._core.errors import InputError
from jaxsed.io.photons import hdf
from jaxsed.io.photons.frames import ArrayFrames, Frames, runs

_HEADER = 256  # 32-bit words
_INT = np.dtype("<i4")
_DENSE = {1: _INT, 2: np.dtype("<f8")}
_LISTS = ("place_ones", "place_multi", "count_multi")


def _assemble(frames: Frames, lengths: list[NDArray], lists: list[NDArray]) -> sparse.csr_array:
    ones, places, counts = lists
    outside = any(len(at) and not 0 <= at.min() <= at.max() < frames.pixels for at in lists[:2])
    if outside or len(places) != len(counts) or (len(counts) and counts.min() < 0):
        raise InputError(
            f"{frames.name} is damaged: it has photons outside its {frames.pixels:,} pixels, or "
            "counts that are missing or negative. Write or copy it again."
        )
    single, several = (
        sparse.csr_array(
            (values.astype(np.float32), at, np.concatenate([[0], np.cumsum(own)]).astype(at.dtype)),
            shape=(len(own), frames.pixels),
        )
        for values, at, own in (
            (np.ones(len(ones)), ones, lengths[0]),
            (counts, places, lengths[1]),
        )
    )
    return sparse.csr_array(single + several)


def _check_size(path: Path, needed: int, *, exact: bool = True) -> None:
    if (size := path.stat().st_size) < needed:
        raise InputError(
            f"{path} is truncated: it has {size:,} bytes, and its header asks for {needed:,}. "
            "Copy or write it again."
        )
    if exact and size > needed:
        raise InputError(
            f"{path} has {size - needed:,} bytes more than its header describes. Write it again; "
            "several runs are given as several files, not joined."
        )


class SparseFrames(Frames):
    def __init__(self, path: Path, count: int, pixels: int) -> None:
        super().__init__(str(path), count, (pixels,))
        _check_size(path, 4 * (_HEADER + 2 * count), exact=False)
        self._lengths = np.fromfile(path, _INT, 2 * count, offset=4 * _HEADER).reshape(2, count)
        if not 0 <= self._lengths.min() <= self._lengths.max() <= pixels:
            raise InputError(f"{path} is damaged: its frames' sizes are impossible. Copy it again.")
        ones, multi = np.pad(np.cumsum(self._lengths, 1, dtype=np.int64), ((0, 0), (1, 0)))
        ones += _HEADER + 2 * count
        self._path, self._starts = path, (ones, ones[-1] + multi, ones[-1] + multi[-1] + multi)
        _check_size(path, 4 * int(self._starts[2][-1]))

    def take(self, indices: NDArray) -> sparse.csr_array:
        def read(file: BinaryIO, start: int, stop: int) -> bytes:
            file.seek(4 * start)
            if len(raw := file.read(4 * (stop - start))) < 4 * (stop - start):
                raise InputError(f"{self.name} was cut short while it was being read.")
            return raw

        with self._path.open("rb") as file:
            lists = [
                np.frombuffer(b"".join(read(file, at[a], at[b]) for a, b in runs(indices)), _INT)
                for at in self._starts
            ]
        return _assemble(self, list(self._lengths[:, indices]), lists)


class ListedFrames(Frames):
    """The HDF5 form: one array of variable length for each frame and list."""

    def __init__(self, path: Path, file: h5py.File) -> None:
        items, pixels = [hdf.member(file, name) for name in _LISTS], hdf.numbers(file, "num_pix")
        lists = [i for i in items if isinstance(i, h5py.Dataset) and h5py.check_vlen_dtype(i.dtype)]
        if pixels is None or len(lists) < 3 or len({item.shape for item in lists}) > 1:
            raise InputError(
                f"{path} is incomplete: Dragonfly's HDF5 needs num_pix, and {', '.join(_LISTS)} "
                "of one length. Write it again."
            )
        super().__init__(str(path), len(lists[0]), (int(pixels.flat[0]),))
        self._path = path

    def take(self, indices: NDArray) -> sparse.csr_array:
        with hdf.opened(self._path) as file:
            items = [hdf.member(file, name) for name in _LISTS]
            rows = [[row for a, b in runs(indices) for row in item[a:b]] for item in items]
        lengths = [np.array([len(row) for row in own]) for own in rows]
        lists: list[NDArray] = [np.concatenate(own).astype(np.int32) for own in rows]
        if (lengths[1] != lengths[2]).any():
            lists[2] = np.array([-1], np.int32)
        return _assemble(self, lengths, lists)


def open_emc(path: Path) -> Frames:
    _check_size(path, 4 * _HEADER, exact=False)
    count, pixels, kind = np.fromfile(path, _INT, 3).tolist()
    if count < 0 or pixels < 1 or kind not in (0, *_DENSE):
        raise InputError(f"{path} does not have the header of a .emc file. Check the file.")
    if kind == 0 or count == 0:
        return SparseFrames(path, count, pixels)
    _check_size(path, 4 * _HEADER + count * pixels * _DENSE[kind].itemsize)
    return ArrayFrames(str(path), np.memmap(path, _DENSE[kind], "r", 4 * _HEADER, (count, pixels)))


def write_emc(stream: BinaryIO, blocks: Iterable[NDArray], count: int, pixels: int) -> None:
    """Blocks of [frame, pixel] counts. The later lists wait in files beside the stream's."""
    lengths: list[NDArray] = []
    stream.seek(4 * (_HEADER + 2 * count))
    folder = Path(stream.name).parent if hasattr(stream, "name") else None
    with tempfile.TemporaryFile(dir=folder) as places, tempfile.TemporaryFile(dir=folder) as counts:
        for block in blocks:
            columns = np.tile(np.arange(pixels, dtype=_INT), len(block))
            found = [np.flatnonzero(chosen) for chosen in (block == 1, block > 1)]
            edges = np.arange(len(block) + 1) * pixels
            lengths.append(np.diff([np.searchsorted(at, edges) for at in found]))
            stream.write(columns[found[0]].data)
            places.write(columns[found[1]].data)
            counts.write(block.ravel()[found[1]].astype(_INT).data)
        for part in (places, counts):
            part.seek(0)
            shutil.copyfileobj(part, stream, 2**22)
    stream.seek(0)
    stream.write(np.pad(np.array([count, pixels], _INT), (0, _HEADER - 2)).tobytes())
    stream.write(np.concatenate(lengths, axis=1).astype(_INT).tobytes())
