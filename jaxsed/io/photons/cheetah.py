"""Frames that Cheetah saves beside a pixel size that does not describe them."""

import re

import h5py
import numpy as np

from jaxsed.io.photons import hdf

_CONFIGURATION, _MOST_BYTES = "/cheetah/configuration/input", 2**20


def _settings(file: h5py.File, name: str) -> list[bytes]:
    """The values of a key in the copy of cheetah.ini, one for each detector that has it."""
    item = hdf.member(file, _CONFIGURATION)
    if not isinstance(item, h5py.Dataset) or item.dtype.kind != "S" or item.nbytes > _MOST_BYTES:
        return []
    key = rf"(?im)^[ \t]*(?:[^\s#=/]+/)?{name}[ \t]*=[ \t]*([^\s#\0]+)"
    return re.findall(key.encode(), np.asarray(item[()]).tobytes())


def _is_downsampled(file: h5py.File, number: int) -> bool:
    """Each detector's downsampled images come after the full ones of all detectors."""
    if not any(value.isdigit() and int(value) > 1 for value in _settings(file, "downsampling")):
        return False
    single = hdf.member(file, "/entry_1/instrument_1/detector_2") is None
    return not (single and hdf.member(file, f"/entry_1/image_{number + 1}") is not None)


def doubt(file: h5py.File, dataset: str) -> str:
    """The rest of a sentence that starts with the file's name, or nothing."""
    if image := re.search(r"/image_(\d+)/", dataset):
        return _is_downsampled(file, int(image[1])) * (
            "holds downsampled images, and records only the detector's own pixel size. Give "
            "--pixel-size in mm, as that times the factor of the downsampling."
        )
    if "/modular_" not in dataset and _settings(file, "geometry"):
        return (
            "holds the panels as they were read out, and not where they lie. Give --detector, or "
            "assembled images with --dataset. If it is one flat panel, give --pixel-size in mm."
        )
    return ""
