"""A first look at a particle set: its sign, its centre, its size, and its signal and noise."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from jaxsed._core.errors import InputError
from jaxsed.cryoem.geometry import soft_sphere
from jaxsed.cryoem.maps import Merged, merge
from jaxsed.cryoem.spectra import Band, Block, Reader
from jaxsed.manifold.shells import shell_means, voxel_radii
from jaxsed.settings.cryoem import MapSettings

_IMAGES = 2048  # of each half
_SIZE = 64
_WIDEST = 0.44
#: Neither the sign nor the centre can be told from fewer images than this, or from half maps
#: that do not agree in so many shells.
FEWEST, _SHELLS = 100, 5


class Survey(NamedTuple):
    reader: Reader
    radius: float  # of the particle, as a fraction of the box
    #: by shell, the variance of either part of a pixel: of the map, and of the images
    signal: NDArray
    power: NDArray
    transfer: NDArray  # mean square of the CTF
    volume: NDArray
    #: whether the half maps agree at all
    reliable: bool
    warnings: list[str]


def unit_reader(reader: Reader, rows: NDArray) -> Reader:
    """Scaled so that a pixel of an image's spectrum is near 1, whatever the stack's units."""
    boxes = reader.particles.stacks.boxes
    rows = np.sort(rows[boxes[rows] == boxes[rows[0]]][:64])
    spread = reader.particles.images(rows).std(axis=(1, 2), dtype=float)
    if not spread.any():
        raise InputError(f"The images of {reader.particles.label} are blank. Check the stacks.")
    return replace(reader, scale=1 / float(np.median(spread[spread > 0]) * boxes[rows[0]]))


def _cross_power(halves: NDArray, radius: float) -> NDArray:
    first, second = fft.fftshift(
        fft.fftn(halves * soft_sphere(halves.shape[-1], radius), axes=(1, 2, 3)), (1, 2, 3)
    )
    return shell_means((first * second.conj()).real) / 2


def _radius(merged: Merged) -> float:
    """It holds 99% of the squared density that the halves agree on, with a margin."""
    size = len(merged.volume)
    smooth = [ndimage.gaussian_filter(half, size / 48) for half in merged.halves]
    shell = np.rint(voxel_radii(merged.volume.shape)).astype(int)
    solvent = [half[shell == size // 2].mean() for half in smooth]
    product = (smooth[0] - solvent[0]) * (smooth[1] - solvent[1])
    energy = np.cumsum(np.bincount(shell.ravel(), product.ravel())[: size // 2])
    return float(np.clip((np.argmax(energy >= 0.99 * energy[-1]) + 1) / size, 0.12, _WIDEST))


def image_power(blocks: list[Block], band: Band) -> tuple[NDArray, NDArray]:
    """By shell, the mean squares of either part of a pixel, and of the CTF."""
    count = sum(len(block.rows) for block in blocks)
    power = np.sum([np.square(block.images).sum((0, 1)) for block in blocks], 0, float) / 2
    transfer = np.sum([np.square(block.ctf).sum(0) for block in blocks], 0, float)
    return band.means(power + 1e-9 * power.max()) / count, band.means(transfer) / count


def given_radius(settings: MapSettings, reader: Reader) -> float | None:
    if settings.diameter is None:
        return None
    if not 0.05 <= (radius := settings.diameter / 2 / reader.field_a) <= 0.6:
        raise InputError(
            f"--diameter: {settings.diameter:g} A does not suit a box of {reader.field_a:.0f} A. "
            "Give it in angstroms, and check the pixel size."
        )
    return radius


def survey(
    reader: Reader,
    poses: NDArray,
    halves: list[NDArray],
    group: NDArray,
    settings: MapSettings,
    size: int = _SIZE,
) -> Survey:
    """Programs differ by a pixel on the centre of an odd box, so the sharper map decides."""
    reader, radius = unit_reader(reader, np.concatenate(halves)), given_radius(settings, reader)
    # A box that is little larger is kept, so that the same programs serve the final maps.
    band = Band(reader.largest if reader.largest <= 1.25 * size else size, origin=True)

    def look(trial: Reader) -> tuple[float, Reader, Merged, NDArray, NDArray]:
        blocks = [list(trial.blocks(rows[:_IMAGES], band)) for rows in halves]
        merged = merge(blocks, poses, band, group, _WIDEST)
        power, transfer = image_power(blocks[0] + blocks[1], band)
        shells = np.arange(1, min(band.size // 3, 20) + 1)
        ratios = _cross_power(merged.halves, _WIDEST)[shells] * transfer[shells] / power[shells]
        return float(shells @ ratios), trial, merged, power, transfer

    found, warnings = look(reader), []
    enough = sum(map(len, halves)) >= FEWEST
    reliable = enough and bool(found[2].fsc[1 : _SHELLS + 1].mean() > 0.5)
    if reliable and reader.shifts_px is None and (reader.particles.stacks.boxes % 2).any():
        found = max(found, look(replace(reader, relion_center=False)), key=lambda each: each[0])
    _, reader, merged, power, transfer = found
    radius = radius or (_radius(merged) if reliable else _WIDEST)
    inside = merged.volume[voxel_radii(merged.volume.shape) < radius * band.size].astype(float)
    negative = reliable and np.mean((inside - np.median(merged.volume)) ** 3) < 0
    sign = -1 if settings.contrast == "invert" or (settings.contrast == "auto" and negative) else 1
    if negative and settings.contrast == "auto":
        warnings.append("The particles are dark on light, so their contrast was inverted.")
    if reader.particles.ctf is None:
        warnings.append("The table has no defocus values, so no CTF is corrected.")
    if reader.particles.pixel_a is None:
        warnings.append("No pixel size is given, so 1 A is assumed. Give it with --pixel-size.")
    signal = _cross_power(merged.halves, radius)[: len(power)]
    signal = np.maximum(signal, 1e-5 * np.median(power))
    reader = replace(reader, scale=sign * reader.scale)
    return Survey(reader, radius, signal, power, transfer, sign * merged.volume, reliable, warnings)
