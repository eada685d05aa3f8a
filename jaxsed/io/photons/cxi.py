"""CXI files: their frames, and as much of the geometry as they record. CXI's units are SI."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.hdf_writing import new_hdf5
from jaxsed.io.photons import hdf
from jaxsed.io.photons.detector import BAD, Detector, Panel
from jaxsed.io.photons.frames import BAD_BITS, DatasetFrames, Frames
from jaxsed.io.photons.links import Found

#: Planck's constant times the speed of light, in joule angstroms.
_HC = 1.98644586e-15
_PLACES = ("data_1/data", "instrument_1/detector_1/data", "image_1/data")
_SHADOWED = 0x10


class Recorded(NamedTuple):
    """What a file says of its detector, in millimetres and angstroms."""

    wavelength: float | None = None
    distance: float | None = None
    corners: NDArray | None = None  # [module, 3]
    basis: NDArray | None = None  # [module, 2, 3]
    bad: NDArray | None = None
    polarization: str | None = None
    #: whether it is a CXI file, whose axes are not Dragonfly's
    cxi: bool = False
    warnings: tuple[str, ...] = ()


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
    axes = item.attrs.get("axes", "")
    first = (axes.decode(errors="replace") if isinstance(axes, bytes) else str(axes)).split(":")[0]
    return first == "module_identifier" or (cxi and item.ndim == 2 and first in ("", "y"))


def _homes(name: str) -> list[str]:
    """The groups that may describe a dataset, nearest first."""
    home = posixpath.dirname(name)
    entry = "/" + name.split("/")[1]
    number = re.search(r"_(\d+)$", home)
    return [
        home,
        f"{home}/detector_1",
        f"{entry}/instrument_1/detector_{number[1] if number else 1}",
    ]


def _recorded(file: h5py.File, dataset: str, frames: Frames) -> Recorded:
    homes, warnings = _homes(dataset), []
    entry = "/" + dataset.split("/")[1]

    def find(name: str, places: list[str] = homes) -> NDArray | None:
        found = (hdf.numbers(file, f"{place}/{name}") for place in places)
        return next((values for values in found if values is not None), None)

    def scalar(name: str, low: float, high: float, places: list[str] = homes) -> float | None:
        if (values := find(name, places)) is None or not np.isfinite(values).any():
            return None
        lower, middle, upper = np.quantile(values[np.isfinite(values)], [0.05, 0.5, 0.95])
        if not low <= middle <= high:
            warnings.append(f"Its {name} of {middle:g} is not in CXI's SI units, and is ignored.")
            return None
        if upper - lower > 0.02 * middle:
            warnings.append(f"Its {name} varies by {(upper - lower) / middle:.0%} between frames.")
        return float(middle)

    def vectors(name: str, *shape: int) -> NDArray | None:
        values, modules = find(name), int(np.prod(frames.shape[:-2]))
        fits = values is not None and values.size == modules * np.prod(shape)
        usable = values is not None and fits and np.isfinite(values).all()
        return 1e3 * values.reshape(modules, *shape) if values is not None and usable else None

    source = [f"{entry}/instrument_1/source_1"]
    energy, distance = scalar("energy", 1e-18, 4e-14, source), scalar("distance", 1e-3, 100)
    dx, dy = (scalar(f"{axis}_pixel_size", 1e-6, 0.02) for axis in "xy")
    basis = vectors("basis_vectors", 2, 3)
    if basis is None and dx and dy:
        basis = 1e3 * np.array([[[0, -dy, 0], [-dx, 0, 0]]] * int(np.prod(frames.shape[:-2])))
    masks = (hdf.member(file, f"{home}/mask") for home in homes)
    mask = next((m for m in masks if getattr(m, "size", 0) == frames.pixels), None)
    named = hdf.member(file, source[0])
    polarization = None if named is None else str(named.attrs.get("polarization"))
    second = hdf.member(file, f"{entry}/data_2") is not None
    if second and hdf.member(file, dataset) == hdf.member(file, f"{entry}/data_1/data"):
        warnings.append(
            f"Only its first detector is read. --dataset {entry[1:]}/data_2/data reads the next."
        )
    return Recorded(
        energy and _HC / energy,
        distance and 1e3 * distance,
        vectors("corner_position", 3),
        basis,
        None if mask is None else (mask[()].ravel().astype(np.int64) & BAD_BITS) > 0,
        polarization if polarization in ("x", "y", "none") else None,
        True,
        tuple(f"{Path(frames.name).name}: {warning}" for warning in warnings),
    )


def open_cxi(path: Path, file: h5py.File, dataset: str | None) -> tuple[list[Frames], Recorded]:
    """Any other HDF5 file of frames is read too, with no geometry."""
    found, parts = _datasets(file, dataset), []
    cxi = found[0].name.startswith("/entry_")
    for data in found:
        single = _is_single(data.item, cxi)
        masks = [] if single or not cxi else [Found(file, f"{h}/mask") for h in _homes(data.name)]
        own = next((m for m in masks if getattr(m.item, "shape", None) == data.item.shape), None)
        parts.append(DatasetFrames(path, data, single=single, mask=own))
    return parts, _recorded(file, found[0].name, parts[0]) if cxi else Recorded()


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
        source["energy"] = _HC / (detector.wavelength or np.nan)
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
