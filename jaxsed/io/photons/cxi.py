"""Finding the frames of a CXI file, and writing one."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.hdf_writing import new_hdf5
from jaxsed.io.photons import hdf
from jaxsed.io.photons.detector import BAD, Detector, Panel
from jaxsed.io.photons.frames import DatasetFrames, Frames
from jaxsed.io.photons.links import Found
from jaxsed.io.photons.recorded import HC, Recorded, first_axis, homes, read_recorded

_PLACES = ("data_1/data", "instrument_1/detector_1/data", "image_1/data")
_SHADOWED = 0x10


def _datasets(file: h5py.File, chosen: str | None) -> list[Found]:
    """That of each entry, or the one that is named, or the only one there is."""
    entries = [name for name in file if re.fullmatch(r"entry_\d+", str(name))]
    entries.sort(key=lambda name: int(str(name)[6:]))
    places = [[chosen]] if chosen else [[f"{e}/{place}" for place in _PLACES] for e in entries]
    if not places and len(only := hdf.images(file)) == 1:
        places = [only]
    found = [
        next((f for n in own if (f := Found(file, n)).item is not None), None) for own in places
    ]
    sets = [each for each in found if each and isinstance(each.item, h5py.Dataset)]
    usable = [each for each in sets if each.item.dtype.kind in "fiub" and each.item.ndim > 1]
    if not usable:
        listed = ", ".join(hdf.images(file)[:6])
        raise InputError(
            f"{file.filename} has no frames at {chosen or 'entry_1/data_1/data'}. "
            + (f"Name one of these with --dataset: {listed}." if listed else "Check the file.")
        )
    return usable


def _is_single(item: Any, cxi: bool) -> bool:
    first = first_axis(item)
    return first == "module_identifier" or (cxi and item.ndim == 2 and first in ("", "y"))


def open_cxi(path: Path, file: h5py.File, dataset: str | None) -> tuple[list[Frames], Recorded]:
    """Any other HDF5 file of frames is read too, with no geometry."""
    found, parts = _datasets(file, dataset), []
    cxi = found[0].name.startswith("/entry_")
    for data in found:
        single = _is_single(data.item, cxi)
        masks = [] if single or not cxi else [Found(file, f"{h}/mask") for h in homes(data.name)]
        own = next((m for m in masks if getattr(m.item, "shape", None) == data.item.shape), None)
        parts.append(DatasetFrames(path, data, single=single, mask=own))
    return parts, read_recorded(file, found[0].name, parts[0]) if cxi else Recorded()


def write_cxi(
    stream: BinaryIO,
    blocks: Iterable[NDArray],
    count: int,
    detector: Detector,
    panel: Panel,
    polarization: str,
) -> None:
    """Blocks of [frame, pixel] counts. The polarisation is an attribute of the source."""
    shape, first, basis = panel.shape, panel.first / 1e3, panel.basis / 1e3
    chunk = (max(1, min(count, 2**16 // len(detector))), *shape)
    with new_hdf5(stream) as file:
        file["cxi_version"] = 160
        source = file.create_group("entry_1/instrument_1/source_1")
        source["energy"] = HC / (detector.wavelength or np.nan)
        source.attrs["polarization"] = polarization
        group = file.create_group("entry_1/instrument_1/detector_1")
        sizes = np.linalg.norm(basis, axis=1)
        group.update(distance=first[2], y_pixel_size=sizes[0], x_pixel_size=sizes[1])
        group.update(corner_position=first - basis.sum(0) / 2, basis_vectors=basis)
        group["mask"] = (_SHADOWED * (detector.mask == BAD)).astype(np.uint32).reshape(shape)
        packing = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
        data = group.create_dataset("data", (count, *shape), np.int32, chunks=chunk, **packing)
        data.attrs["axes"] = "experiment_identifier:y:x"
        file["entry_1/data_1/data"] = h5py.SoftLink(data.name)
        start = 0
        for block in blocks:
            data[start : (start := start + len(block))] = block.reshape(-1, *shape)
