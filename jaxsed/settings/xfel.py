"""Settings of the XFEL commands."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from jaxsed.settings.fields import Check, Settings, choice, integer, number, option, text

MOST_STATES = 8


def _numbers(each: Check, lengths: range, form: str) -> Callable[[Any], tuple[Any, ...]]:
    def check(value: Any) -> tuple[Any, ...]:
        if isinstance(value, str):
            value = re.split(r"[:;]" if re.search(r"[:;]", value) else r"[,xX\s]+", value.strip())
        parts = [value] if isinstance(value, int | float) else list(value)
        if len(parts) not in lengths:
            raise ValueError(f"give {form}.")
        return tuple(map(each, parts))

    return check


_length = number(0.1, 1e5, "A", "Give it in angstroms.")


def _seed() -> Any:
    return option(0, integer(0, 2**31 - 1), "N", "Seed of the random numbers.")


@dataclass(frozen=True, kw_only=True)
class Geometry(Settings):
    """Where the pixels lie. Options take the place of what a CXI file says."""

    detector: str | None = option(
        None, text, "FILE", "A Dragonfly detector file (text or HDF5), or its config.ini."
    )
    wavelength: float | None = option(
        None, number(0.05, 2000, "A", "Give it in angstroms."), "A", "Of the X-rays, in angstroms."
    )
    distance: float | None = option(
        None, number(1, 1e5, "mm", "Give it in mm."), "MM", "From the particle to the detector."
    )
    pixel_size: float | None = option(
        None, number(1e-3, 20, "mm", "Give it in mm."), "MM", "Side of a pixel."
    )
    center: tuple[float, float] | None = option(
        None,
        _numbers(number(-1e5, 1e5), range(2, 3), "ROW,COLUMN"),
        "ROW,COLUMN",
        "Where the beam meets the frame, in pixels from 0. Default: the middle.",
    )
    beamstop: float | None = option(
        None, number(0, 1e5), "PIXELS", "Leave out pixels nearer the beam than this."
    )
    polarization: str | None = option(
        None,
        choice("x", "y", "none"),
        "x|y|none",
        "Direction of the field. In a CXI file x is horizontal; elsewhere it runs down the "
        "columns, as in Dragonfly. Default: x.",
    )
    mask: str | None = option(
        None,
        text,
        "FILE",
        "Pixels to leave out: .npy, HDF5 or text with 1 for bad, or Dragonfly's bytes (0 good, "
        "1 merged only, 2 bad).",
    )


@dataclass(frozen=True, kw_only=True)
class Reading(Geometry):
    """Options of `jaxsed.xfel.read`."""

    dataset: str | None = option(
        None, text, "NAME", "The frames' place in a CXI or HDF5 file. Default: entry_1/data_1/data."
    )
    adu_per_photon: float | None = option(
        None, number(1e-30, 1e30), "ADU", "Turn raw detector units into whole photons."
    )
    background: str | None = option(
        None,
        text,
        "FILE",
        "A frame without a particle, or several to average, in the frames' units. "
        "Default: the photons of the blank frames, if there are any.",
    )


@dataclass(frozen=True, kw_only=True)
class XfelSimulate(Geometry):
    """Options of `jaxsed.xfel.simulate`."""

    topology: str | None = option(None, text, "FILE", "The atoms of a trajectory.")
    chain: str | None = option(None, text, "A,B", "Keep only these chains.")
    conformers: int | None = option(
        None, integer(1, 10**5), "N", "Take this many of each input's conformers, evenly spaced."
    )
    populations: tuple[float, ...] | None = option(
        None,
        _numbers(number(0, 1e9), range(1, 10**5), "one share for each conformer"),
        "P,P,...",
        "Share of each conformer. Default: equal.",
    )
    frames: int = option(2000, integer(1, 10**8), "N", "How many patterns.")
    photons: float | None = option(
        None, number(1e-3, 1e8), "N", "Mean photons in a frame. Default: 2000."
    )
    shannon_photons: float | None = option(
        None, number(1e-9, 1e6), "N", "Instead: mean photons per Shannon pixel at the edge."
    )
    jitter: float = option(
        0.3, number(0, 2), "SD", "Standard deviation of the logarithm of the pulse intensity."
    )
    axis: str | None = option(
        None, choice("x", "y", "z"), "x|y|z", "Turn in even steps about this axis, not at random."
    )
    shape: tuple[int, ...] | None = option(
        None,
        _numbers(integer(5, 2048), range(1, 3), "N or ROWSxCOLUMNS"),
        "ROWSxCOLUMNS",
        "Pixels. Default: 41x41, of 0.3 mm at 20 mm, with 2.5 A X-rays and a beam stop of 3.",
    )
    format: str = option("emc", choice("emc", "cxi"), "emc|cxi", "Of the file of frames.")
    seed: int = _seed()


@dataclass(frozen=True, kw_only=True)
class XfelOrient(Settings):
    """Options of `jaxsed.xfel.orient`, which `sort` and `reconstruct` have too."""

    states: int | None = option(
        None, integer(1, MOST_STATES), "N", "How many states. Default: as many as the data show."
    )
    diameter: float | None = option(
        None, _length, "A", "The particle's longest extent. Default: from the speckles' size."
    )
    resolution: float | None = option(
        None,
        _length,
        "A",
        "The finest detail to use. Default: the detector's edge, or an eighth of the diameter "
        "in fitting poses and a twentieth in merging.",
    )
    min_photons: float | None = option(
        None,
        number(1, 1e12),
        "N",
        "A frame with fewer above the background is blank. Default: 5% of a typical hit's.",
    )
    seed: int = _seed()


@dataclass(frozen=True, kw_only=True)
class XfelSort(XfelOrient):
    """Options of `jaxsed.xfel.sort`."""

    method: str = option(
        "likelihood",
        choice("likelihood", "diffusion", "isomap"),
        "likelihood|diffusion|isomap",
        "Fit a volume to each state, or embed the patterns as they are, with their orientation.",
    )


@dataclass(frozen=True, kw_only=True)
class XfelReconstruct(XfelOrient):
    """Options of `jaxsed.xfel.reconstruct`."""

    starts: int = option(12, integer(4, 1024), "N", "Random starts of the phase retrieval.")


@dataclass(frozen=True, kw_only=True)
class Sorted(Settings):
    """What a command takes from an earlier sort. In Python it may also be an array or a result."""

    labels: str | None = option(
        None,
        text,
        "PATH",
        "The folder of a sort, or a file with a label for each frame. Default: sort first.",
    )


@dataclass(frozen=True, kw_only=True)
class Oriented(Sorted):
    """What a command takes from an earlier orient."""

    orientations: str | None = option(
        None,
        text,
        "PATH",
        "The folder of an orient or a simulation, or a file of quaternions. Default: orient first.",
    )
