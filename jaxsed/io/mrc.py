"""MRC maps and image stacks.

Headers in the wild lack the MAP mark or the machine stamp, give a voxel size of 0, and call a
stack a volume. All of that is accepted. A size that the file cannot hold is not.
"""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.text import check_unpacked, opened, reading

SUFFIXES = (".mrc", ".mrcs", ".map", ".ccp4")
#: Voxels along one side of a map that is read whole.
LARGEST_MAP = 1024
_HEADER_BYTES = 1024


class Map(NamedTuple):
    values: NDArray  # float32 [z, y, x]
    voxel_size: float | None  # A; None if the header gives none


@dataclass(frozen=True)
class MrcFile:
    """A checked header. It holds no file open, so a particle set can have thousands."""

    path: Path
    shape: tuple[int, int, int]  # sections, rows, columns
    dtype: np.dtype
    offset: int
    voxel_size: float | None
    #: which of x, y and z (1, 2 and 3) runs along the sections, the rows and the columns
    axes: tuple[int, int, int]
    cubic_voxels: bool
    space_group: int
    packed: bool

    def take(self, sections: NDArray | range) -> NDArray:
        """Some sections, as float32. Each run of consecutive ones is one read."""
        wanted = np.asarray(sections)
        found = np.empty((len(wanted), *self.shape[1:]), self.dtype)
        starts = np.flatnonzero(np.diff(wanted, prepend=-2) != 1).tolist()
        raw, step = found.reshape(-1).view(np.uint8).data, found[:1].nbytes
        with reading(self.path), self._open() as file:
            for start, stop in zip(starts, [*starts[1:], len(wanted)], strict=False):
                file.seek(self.offset + int(wanted[start]) * step)
                run = raw[start * step : stop * step]
                if file.readinto(run) != len(run):
                    raise InputError(f"{self.path} is truncated. Copy it again.")
        return found.astype(np.float32, copy=False)

    def _open(self) -> Any:
        if self.packed:
            return opened(self.path)
        return io.BufferedReader(io.FileIO(self.path), 16)  # a larger buffer copies twice


def is_mrc(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(SUFFIXES)


def _is_cubic(header: Any) -> bool:
    """Whether the voxels are cubes, as far as the header says."""
    lengths, counts = np.array(header["cella"].tolist()), [header[f"m{axis}"] for axis in "xyz"]
    sizes = [a / int(n) for a, n in zip(lengths.tolist(), counts, strict=True) if a > 0 and n > 0]
    square = all(abs(angle - 90) < 0.1 for angle in header["cellb"].tolist() if angle > 1)
    return square and (not sizes or max(sizes) <= 1.01 * min(sizes))


def open_mrc(path: str | os.PathLike, *, whole: bool = False) -> MrcFile:
    """A file that will be read ``whole`` may be gzipped, as those of the EMDB are."""
    from mrcfile import dtypes, utils

    file = Path(path)
    with opened(file) as stream:
        raw, packed = stream.read(_HEADER_BYTES), not isinstance(stream, io.BufferedReader)
        size = file.stat().st_size
    if packed and not whole:
        raise InputError(f"{path} is compressed. Unpack it with gunzip.")
    orders = "<>" if len(raw) == _HEADER_BYTES else ""
    headers = [np.frombuffer(raw, dtypes.HEADER_DTYPE.newbyteorder(o))[0] for o in orders]  # type: ignore[arg-type]
    for order, header in zip(orders, headers, strict=True):
        shape = (int(header["nz"]), int(header["ny"]), int(header["nx"]))
        if header["mode"] in (0, 1, 2, 6, 12) and min(shape) > 0 and max(shape[1:]) < 2**16:
            dtype = utils.dtype_from_mode(int(header["mode"])).newbyteorder(order)  # type: ignore[arg-type]
            break
    else:
        raise InputError(f"{path} is not an MRC file of real numbers. Check that it is the file.")
    if header["mode"] == 0 and header["dmin"] >= 0 and header["dmax"] > 127:
        dtype = np.dtype(np.uint8)  # bytes had no agreed sign before MRC2014
    offset = _HEADER_BYTES + max(int(header["nsymbt"]), 0)
    end = offset + shape[0] * shape[1] * shape[2] * dtype.itemsize
    if packed:
        check_unpacked(file, end)
    elif end > size:
        raise InputError(
            f"{path} is truncated: its {size:,} bytes cannot hold the {shape[0]:,} sections of "
            f"{shape[2]} x {shape[1]} that its header claims. Copy it again."
        )
    voxel = float(header["cella"]["x"]) / (int(header["mx"]) or shape[2])
    axes = (int(header["maps"]), int(header["mapr"]), int(header["mapc"]))
    return MrcFile(
        file,
        shape,
        dtype,
        offset,
        float(f"{voxel:.7g}") if 0 < voxel < np.inf else None,
        axes if sorted(axes) == [1, 2, 3] else (3, 2, 1),
        _is_cubic(header),
        int(header["ispg"]),
        packed,
    )


def read_map(path: str | os.PathLike) -> Map:
    """A whole map, with its axes put in the order z, y, x."""
    file = open_mrc(path, whole=True)
    if not file.cubic_voxels:
        raise InputError(
            f"{path} has voxels that are not cubes. Resample it on a cubic grid or, if the cell "
            "in its header is wrong, correct that."
        )
    if max(file.shape) > LARGEST_MAP:
        raise InputError(f"{path} has over {LARGEST_MAP} voxels a side. Give a map, or bin it.")
    values = file.take(range(file.shape[0])).transpose([file.axes.index(a) for a in (3, 2, 1)])
    if not np.isfinite(values).all():
        raise InputError(f"{path} holds values that are not finite. Write the map again.")
    return Map(np.ascontiguousarray(values), file.voxel_size)


def write_sections(
    stream: BinaryIO, blocks: Iterable[NDArray], voxel_size: float, *, stack: bool
) -> None:
    """Write blocks of sections as they come, then go back for the header."""
    from mrcfile.mrcobject import MrcObject

    start, count, moments, low, high, shape = stream.tell(), 0, np.zeros(2), np.inf, -np.inf, (0, 0)
    stream.write(bytes(_HEADER_BYTES))
    for block in blocks:
        values = np.ascontiguousarray(block, np.float32)
        stream.write(values.data)
        flat, count, shape = values.ravel(), count + len(values), values.shape[1:]
        moments += flat.sum(dtype=float), np.square(flat).sum(dtype=float)
        low, high = min(low, flat.min()), max(high, flat.max())
    mean, square = moments / (count * shape[0] * shape[1])
    template: Any = MrcObject()
    template._create_default_attributes()
    header, depth = template.header, 1 if stack else count
    header.nz, header.ny, header.nx = count, *shape
    header.mz, header.my, header.mx = depth, *shape
    header.mode, header.ispg, header.label[0] = 2, 0 if stack else 1, "jaxsed"
    header.cella = (shape[1] * voxel_size, shape[0] * voxel_size, depth * voxel_size)
    header.dmin, header.dmax, header.dmean = low, high, mean
    header.rms = np.sqrt(max(square - mean**2, 0))
    stream.seek(start)
    stream.write(header.tobytes())
    stream.seek(0, os.SEEK_END)


def write_map(stream: BinaryIO, values: NDArray, voxel_size: float) -> None:
    """A [z, y, x] map, as float32. For `Result.files`: ``partial(write_map, values=..., ...)``."""
    write_sections(stream, [values], voxel_size, stack=False)


def describe(path: str | os.PathLike) -> dict[str, Any]:
    """Stacks often claim space group 1, so a map is known by its shape, name or symmetry."""
    file = open_mrc(path, whole=True)
    count, rows, columns = file.shape
    group = {"size": f"{columns} x {rows}", "pixel_size": file.voxel_size or ""}
    name, cube = file.path.name.lower().removesuffix(".gz"), count == rows == columns
    named = name.endswith((".map", ".ccp4")) or 1 < file.space_group <= 230
    if (cube or named) and not name.endswith(".mrcs"):
        sides = " x ".join(str(file.shape[file.axes.index(axis)]) for axis in (1, 2, 3))
        size = f"{rows}^3" if cube else sides
        return {"kind": "map", "count": 1, "groups": [group | {"size": size}]}
    return {"kind": "images", "count": count, "groups": [group]}
