"""Settings of the cryo-EM commands."""

import re
from dataclasses import dataclass
from typing import Any

from jaxsed.settings.fields import (
    Settings,
    boolean,
    choice,
    integer,
    interval,
    number,
    option,
    text,
)

MOST_STATES = 8
LARGEST_MAP = 400
_seed, _pixel = integer(0, 2**31 - 1), number(0.05, 200, "A")


def _point_group(value: Any) -> str:
    name = str(value).strip().upper()
    if not re.fullmatch(r"[CD][1-9][0-9]?|T|O|I[1-4]?", name):
        raise ValueError(f"{value!r} is not a point group. Give Cn, Dn, T, O, I or I1 to I4.")
    return name


def _shares(value: Any) -> tuple[float, ...]:
    parts = re.split("[,:]", value) if isinstance(value, str) else value
    shares = tuple(map(number(0, 1e9), parts))
    if not sum(shares):
        raise ValueError("at least one must be above 0.")
    return shares


def _defocus(value: Any) -> tuple[float, float]:
    single = ":" not in value if isinstance(value, str) else not hasattr(value, "__len__")
    ends = number(0, 20, "um", "Underfocus is positive.")
    return interval(ends, closed=True)((value, value) if single else value)


@dataclass(frozen=True, kw_only=True)
class ParticleChoice(Settings):
    """Options of `jaxsed.cryoem.read`, which the analyses take too."""

    images: str | None = option(
        None,
        text,
        "DIR",
        "The folder from which the stacks' paths start. Default: the table's, or one above it.",
    )
    pixel_size: float | None = option(
        None, _pixel, "A", "Pixel size of the stored images, in place of the table's."
    )
    passthrough: str | None = option(
        None, text, "FILE", "A .cs file with further fields. Default: those beside the input."
    )


@dataclass(frozen=True, kw_only=True)
class MapSettings(ParticleChoice):
    """What every analysis that makes a map takes."""

    box: int | None = option(
        None,
        integer(8, LARGEST_MAP),
        "N",
        "Voxels along a side of the maps; images are Fourier-cropped to it. Default: the "
        "images' box, up to 256 for reconstruct and 128 otherwise.",
    )
    diameter: float | None = option(
        None, number(1, 1e5, "A"), "A", "Of a sphere that holds the particle. Default: measured."
    )
    contrast: str = option(
        "auto",
        choice("auto", "keep", "invert"),
        "auto|keep|invert",
        "Whether to change the images' sign. auto makes the particle's density positive.",
    )
    seed: int = option(0, _seed, "N", "Seed of the random numbers.")


@dataclass(frozen=True, kw_only=True)
class Reconstruction(MapSettings):
    """Options of `jaxsed.cryoem.reconstruct`."""

    symmetry: str = option("C1", _point_group, "GROUP", "Point group, on RELION's axes.")


@dataclass(frozen=True, kw_only=True)
class Sorting(Reconstruction):
    """Options of `jaxsed.cryoem.sort`."""

    states: int | None = option(
        None, integer(1, MOST_STATES), "N", "Number of states. Default: from the data."
    )
    method: str = option(
        "residual",
        choice("residual", "angular"),
        "residual|angular",
        "residual: 3-D components of what the consensus map leaves. angular: a diffusion map of "
        "double-filtered distances between nearby views.",
    )
    mask: str | None = option(
        None, text, "FILE", "An MRC mask, in the frame of the poses, of the region to sort on."
    )
    resolution: float | None = option(
        None, number(1, 1e4, "A"), "A", "Finest detail to sort on. Default: from the signal."
    )
    components: int | None = option(
        None, integer(1, 16), "N", "Coordinates to seek. Default: 4, or 10 for angular."
    )
    cutoff: float | None = option(
        None,
        number(0.005, 1, "radians"),
        "RADIANS",
        "angular: the largest angle between views that are compared. Default: 0.08, or more if "
        "the views are sparse.",
    )
    neighbors: int = option(3, integer(1, 200), "N", "angular: distances kept for each image.")


@dataclass(frozen=True, kw_only=True)
class Orienting(MapSettings):
    """Options of `jaxsed.cryoem.orient`."""

    no_refine: bool = option(
        False, boolean, "", "Keep the poses of the eigenfunctions, without projection matching."
    )
    samples: int = option(
        40_000,
        integer(4000, 10**6),
        "N",
        "Points of the diffusion map: images, each with up to 40 turned and mirrored copies.",
    )


@dataclass(frozen=True, kw_only=True)
class ParticleSimulation(Settings):
    """Options of `jaxsed.cryoem.simulate`."""

    count: int = option(10_000, integer(1, 10**7), "N", "Number of particles.")
    snr: float = option(
        0.1,
        number(1e-6, float("inf")),
        "RATIO",
        "Variance of the signal over that of the noise, across the whole box; inf for no noise.",
    )
    populations: tuple[float, ...] | None = option(
        None, _shares, "A,B,...", "Share of each state. Default: equal."
    )
    continuous: bool = option(
        False, boolean, "", "Draw from a series that fades from each state into the next."
    )
    pixel_size: float | None = option(
        None, _pixel, "A", "Of the images. Default: the map's, or what fits a model into the box."
    )
    box: int | None = option(
        None, integer(8, LARGEST_MAP), "N", "Pixels along a side. Default: the map's, or 64."
    )
    defocus: tuple[float, float] | None = option(
        None, _defocus, "LO:HI", "In microns, or one value; 0 for no CTF. Default: 1.5:2.5."
    )
    astigmatism: float = option(
        0.0, number(0, 1e4, "A"), "A", "Standard deviation of the gap between the two defoci."
    )
    voltage: float = option(300.0, number(10, 3000, "kV"), "KV", "Accelerating voltage.")
    cs: float = option(2.7, number(0, 100, "mm"), "MM", "Spherical aberration.")
    amplitude_contrast: float = option(0.1, number(0, 1), "SHARE", "Amplitude contrast.")
    shift: float = option(
        0.0, number(0, 100, "pixels"), "PIXELS", "Standard deviation of each origin."
    )
    contrast_spread: float = option(
        0.0, number(0, 1), "SHARE", "Standard deviation of the logarithm of each image's contrast."
    )
    preferred: float = option(
        0.0, number(0, 1), "SHARE", "Share of the particles that lie near one of three views."
    )
    pose_error: float = option(
        0.0, number(0, 180, "degrees"), "DEGREES", "RMS error of the poses in particles.star."
    )
    no_poses: bool = option(False, boolean, "", "Leave poses and origins out of particles.star.")
    poses: str | None = option(
        None, text, "FILE", "Take the count, poses, origins and CTFs from a STAR or .cs file."
    )
    seed: int = option(0, _seed, "N", "Seed of the random numbers.")
