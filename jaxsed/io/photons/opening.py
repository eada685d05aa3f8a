"""The frames of one or more files as photon counts, with their detector."""

import copy
import dataclasses
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from jaxsed._core.errors import InputError
from jaxsed.io.checksums import checksum
from jaxsed.io.photons import dragonfly, emc, geometry, hdf
from jaxsed.io.photons.cxi import open_cxi
from jaxsed.io.photons.detector import BAD, Detector
from jaxsed.io.photons.frames import ArrayFrames, Frames
from jaxsed.io.photons.recorded import Recorded
from jaxsed.io.sources import paths_of
from jaxsed.io.structures.pools import summarise
from jaxsed.settings.xfel import Reading

#: The files of a simulation's folder.
EMC_NAME, CXI_NAME, DETECTOR_NAME = "photons.emc", "photons.cxi", "detector.h5"
_BLOCK_VALUES = 2**23


class Photons:
    """Frames that are read, and turned into photons, as they are sliced.

    ``photons[a:b]`` is a float32 [frame, pixel] array and `take` its sparse form. A value that
    is not finite in the file, or that the file's own mask rejects in that frame, is NaN.
    """

    def __init__(
        self,
        parts: list[Frames],
        options: Reading,
        recorded: Recorded,
        *,
        paths: list[Path],
        detector: Detector | None = None,
    ) -> None:
        self.options, self._parts, self._recorded = options, parts, recorded
        self.frame_shape, self._detector = parts[0].shape, detector
        self._starts = np.cumsum([0, *(part.count for part in parts)])
        self.shape = (int(self._starts[-1]), parts[0].pixels)
        self.label = summarise(paths, [""] * len(paths))[0] if paths else parts[0].name
        self._paths = paths + list(dict.fromkeys(path for part in parts for path in part.sources))
        self.warnings = list(recorded.warnings)
        if odd := next((part for part in parts if part.shape != self.frame_shape), None):
            raise InputError(
                f"{odd.name} has frames of {odd.shape} pixels, and {parts[0].name} of "
                f"{self.frame_shape}. Give files of one detector."
            )
        #: mean photons without a particle, which the analyses allow for and frames still hold
        self.background: NDArray | None = None
        self._offset: NDArray | float = 0.0
        if options.background is not None:
            images = geometry.read_image(Path(options.background), self.frame_shape, several=True)
            with np.errstate(invalid="ignore"):
                mean = images.mean(0, dtype=float).astype(np.float32)
            if options.adu_per_photon is not None:
                self._offset = mean
            elif np.isfinite(mean).all() and mean.min() >= 0:
                self.background = mean
            else:
                raise InputError(
                    f"{options.background} has values that are negative or not finite, so they "
                    "are not photons. For raw frames give --adu-per-photon."
                )

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<Photons {self.label}: {len(self):,} frames of {self.shape[1]:,} pixels>"

    @property
    def detector(self) -> Detector:
        """Frames open without their geometry. Asking for it then says what is missing."""
        if self._detector is None:
            self._detector, warnings = geometry.make_detector(
                self.options, self._parts[0].name, self.frame_shape, self._recorded
            )
            self.warnings += warnings
        return self._detector

    def masked(self, mask: NDArray) -> "Photons":
        """The same frames with more bad pixels."""
        other = copy.copy(self)
        other._detector = self.detector.masked(mask)
        return other

    @cached_property
    def _digests(self) -> list[str]:
        return [checksum(path) for path in self._paths]

    @property
    def checksum(self) -> str | None:
        """Of the files of frames in their order, whatever their names."""
        return checksum("".join(self._digests).encode()) if self._paths else None

    @property
    def checksums(self) -> dict[str, str]:
        named = (self.options.detector, self.options.mask, self.options.background)
        others = {Path(name).name: checksum(Path(name)) for name in named if name}
        return others | (summarise(self._paths, self._digests)[1] if self._paths else {})

    def _counts(self, values: Any) -> sparse.csr_array:
        gain = self.options.adu_per_photon
        if gain is not None:
            raw = values.toarray() if sparse.issparse(values) else values
            with np.errstate(invalid="ignore", over="ignore"):
                raw = raw.astype(np.float32) - self._offset
                values = np.where(np.isfinite(raw), np.maximum(np.rint(raw / gain), 0), np.nan)
        counts = sparse.csr_array(values, dtype=np.float32)
        counts.data[~np.isfinite(counts.data)] = np.nan
        return counts

    def take(self, indices: NDArray) -> sparse.csr_array:
        """Sparse [frame, pixel] counts of ascending indices."""
        edges = np.searchsorted(indices, self._starts)
        parts = [
            self._counts(self._parts[k].take(indices[edges[k] : edges[k + 1]] - self._starts[k]))
            for k in np.flatnonzero(np.diff(edges))
        ] or [sparse.csr_array((0, self.shape[1]), dtype=np.float32)]
        return parts[0] if len(parts) == 1 else sparse.csr_array(sparse.vstack(parts))

    def __getitem__(self, rows: slice | int) -> NDArray:
        chosen = range(len(self))[rows]
        indices, order = np.unique(np.asarray(chosen, np.int64), return_inverse=True)
        return self.take(indices).toarray()[order]

    def blocks(self, indices: NDArray) -> Iterator[tuple[NDArray, sparse.csr_array]]:
        """Ascending indices and their frames, a few tens of megabytes at a time."""
        size = max(1, _BLOCK_VALUES // self.shape[1])
        for start in range(0, len(indices), size):
            yield (own := indices[start : start + size]), self.take(own)


def _open(path: Path, dataset: str | None) -> tuple[list[Frames], Recorded]:
    try:
        if not path.is_file():
            cause = "is not a file of frames" if path.exists() else "does not exist"
            raise InputError(f"{path} {cause}. Give CXI, .emc, HDF5 or .npy files.")
        with path.open("rb") as file:
            start = file.read(8)
        if start.startswith(b"\x93NUMPY"):
            return [ArrayFrames(str(path), geometry.load_array(path))], Recorded()
        if h5py.is_hdf5(path):
            with hdf.opened(path) as file:
                if dataset is None and hdf.member(file, "place_ones") is not None:
                    return [emc.ListedFrames(path, file)], Recorded()
                return open_cxi(path, file, dataset)
        if path.suffix.lower() == ".emc":
            return [emc.open_emc(path)], Recorded()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    cause = "is empty" if not start else "is neither HDF5, as CXI is, nor .emc nor .npy"
    raise InputError(f"{path} {cause}. Check that it is the file of frames, and unpacked.")


def open_photons(source: Any, options: Reading, detector: Detector | None = None) -> Photons:
    """Files of one detector, in the order given; a simulation's folder; or an array."""
    if isinstance(source, np.ndarray) or sparse.issparse(source):
        frames: list[Frames] = [ArrayFrames("array", source)]
        if detector is not None and len(detector) != frames[0].pixels:
            raise InputError(f"The detector has {len(detector):,} pixels, unlike the frames.")
        return Photons(frames, options, Recorded(), paths=[], detector=detector)
    paths = paths_of(source)
    for place, path in enumerate(paths):
        if inside := [path / name for name in (EMC_NAME, CXI_NAME) if (path / name).is_file()]:
            paths[place] = inside[0]
            if inside[0].name == EMC_NAME and options.detector is None:
                options = dataclasses.replace(options, detector=path / DETECTOR_NAME)
    opened = [_open(path, options.dataset) for path in paths]
    first = opened[0][1]
    for path, (_, own) in zip(paths, opened, strict=True):
        for name in ("wavelength", "distance"):
            pair = getattr(first, name), getattr(own, name)
            if all(pair) and abs(pair[0] / pair[1] - 1) > 0.01 and vars(options)[name] is None:
                raise InputError(
                    f"{path} and {paths[0]} differ in {name} ({pair[1]:g} and {pair[0]:g}). "
                    "Give files of one geometry."
                )
    parts = [part for own, _ in opened for part in own]
    if len(masks := [own.bad for _, own in opened if own.bad is not None]) > 1:
        same = [mask for mask in masks if len(mask) == parts[0].pixels]
        first = first._replace(bad=np.any(same, 0) if same else None)
    return Photons(parts, options, first, paths=paths, detector=detector)


def is_photons(path: Path) -> bool:
    """Whether its name or its contents are those of CXI or of one of Dragonfly's files."""
    if path.suffix.lower() in (".cxi", ".emc"):
        return True
    if path.is_file() and h5py.is_hdf5(path):
        with hdf.opened(path) as file:
            return any(name in list(file) for name in ("entry_1", "place_ones", "qx"))
    if path.is_file() and path.suffix.lower() == ".ini":
        with suppress(InputError):
            return bool(dragonfly.read_config(path))
    if path.is_file() and path.suffix.lower() == ".dat":
        with path.open("rb") as file:
            head = [file.readline(200).split() for _ in range(3)]
        sizes = [len(line) for line in head]
        return sizes in ([1, 5, 5], [3, 5, 5]) and head[0][0].isdigit() and head[1][4].isdigit()
    return False


def _facts(detector: Detector) -> dict[str, Any]:
    found: dict[str, Any] = {"bad_pixels": int(np.sum(detector.mask == BAD))}
    found["edge_degrees"] = round(float(np.degrees(2 * np.arcsin(detector.edge / 2))), 2)
    if edge := detector.angstroms(1 / detector.edge):
        return found | {"wavelength": round(detector.wavelength or 0, 4), "edge_A": round(edge, 2)}
    return found


def describe(path: Path) -> dict[str, Any]:
    """What `jaxsed info` says of frames, or of a detector file."""
    is_detector = path.suffix.lower() in (".dat", ".ini")
    if path.is_file() and h5py.is_hdf5(path):
        with hdf.opened(path) as file:
            is_detector = "qx" in list(file)
    if is_detector:
        detector, _ = geometry.make_detector(Reading(detector=str(path)), "", None, Recorded())
        group = {"pixels": len(detector)} | _facts(detector)
        return {"kind": "detector", "count": 1, "pixels": len(detector), "groups": [group]}
    photons = open_photons(path, Reading())
    group: dict[str, Any] = {"pixels": " x ".join(map(str, photons.frame_shape))}
    group["geometry"] = "missing"
    with suppress(InputError):
        group |= _facts(photons.detector) | {"geometry": "recorded"}
    found = {"kind": "images", "count": len(photons), "pixels": photons.shape[1]}
    return found | {"groups": [group], "warnings": photons.warnings}
