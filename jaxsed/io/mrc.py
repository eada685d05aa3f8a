"""MRC maps and image stacks.

Headers in the wild lack the MAP mark or the machine stamp, give a voxel size of 0, and call a
stack a volume. All of that is accepted. A size that the file cannot hold is not.
"""

import io
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError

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

    def take(self, sections: NDArray | range) -> NDArray:
        """Some sections, as float32. Each run of consecutive ones is one read."""
        wanted = np.asarray(sections)
        found = np.empty((len(wanted), *self.shape[1:]), self.dtype)
        starts = np.flatnonzero(np.diff(wanted, prepend=-2) != 1).tolist()
        raw, step = found.reshape(-1).view(np.uint8).data, found[:1].nbytes
        try:
            with io.BufferedReader(io.FileIO(self.path), 16) as file:  # a larger one copies twice
                for start, stop in zip(starts, [*starts[1:], len(wanted)], strict=False):
                    file.seek(self.offset + int(wanted[start]) * step)
                    run = raw[start * step : stop * step]
                    if file.readinto(run) != len(run):
                        raise InputError(f"{self.path} was cut short while it was being read.")
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror}.") from None
        return found.astype(np.float32, copy=False)


def open_mrc(path: str | os.PathLike) -> MrcFile:
    from mrcfile import dtypes, utils

    file = Path(path)
    try:
        if file.exists() and not file.is_file():
            raise InputError(f"{path} is not a regular file. Give the MRC file itself.")
        with file.open("rb") as stream:
            raw, size = stream.read(_HEADER_BYTES), os.fstat(stream.fileno()).st_size
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    if raw[:2] == b"\x1f\x8b" and raw[2:4] in (b"\x08\x00", b"\x08\x08"):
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
    offset = _HEADER_BYTES + max(int(header["nsymbt"]), 0)
    if offset + shape[0] * shape[1] * shape[2] * dtype.itemsize > size:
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
    )


def read_map(path: str | os.PathLike) -> Map:
    """A whole map, with its axes put in the order z, y, x."""
    file = open_mrc(path)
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
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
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
    """A cube is taken for a map unless it is named .mrcs."""
    file = open_mrc(path)
    count, rows, columns = file.shape
    group = {"size": f"{columns} x {rows}", "pixel_size": file.voxel_size or ""}
    if count == rows == columns and file.path.suffix.lower() != ".mrcs":
        return {"kind": "map", "count": 1, "groups": [group | {"size": f"{rows}^3"}]}
    return {"kind": "images", "count": count, "groups": [group]}
