"""Particle images as band-limited half-planes, cropped as they are read."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import on_cpu, pad
from jaxsed._core.fusion import finished, program
from jaxsed._core.shrinking import shrunk
from jaxsed.io.particles import Particles
from jaxsed.kernels import projection, slices
from jaxsed.kernels.ctf import Optics, contrast_transfer

#: Without a CTF: no defocus, and nothing but amplitude contrast.
_PLAIN = np.array(Optics(0.0, 0.0, cs_mm=0.0, amplitude_contrast=1.0))


class Band:
    """The frequencies of a box of ``size`` pixels, with one of each Friedel pair."""

    def __init__(self, size: int, *, origin: bool = False) -> None:
        self.size, self.top = size, (size - 1) // 2
        y, x = np.meshgrid(np.arange(-self.top, self.top + 1), np.arange(self.top + 1))
        kept = (np.hypot(x, y) <= (size - 1) / 2) & ((x > 0) | (y >= (0 if origin else 1)))
        self.pixels = np.column_stack([x[kept], y[kept]]).astype(np.float32)
        self.shells = np.rint(np.hypot(x, y)[kept]).astype(int)

    def means(self, values: NDArray) -> NDArray:
        """Of one value per pixel, over each shell. Shell 0 borrows from the next if it is empty."""
        counts = np.bincount(self.shells)
        means = np.bincount(self.shells, values) / np.maximum(counts, 1)
        return np.where(counts > 0, means, means[1])


def _filled(rows: NDArray, count: int) -> NDArray:
    return rows if len(rows) == count else pad(rows, count, repeat=True)


class Block(NamedTuple):
    """Rows beyond ``rows`` are padding, whose images and CTFs are zero."""

    rows: NDArray
    images: jax.Array  # [image, 2, pixel], centred by the table's origins
    ctf: jax.Array  # [image, pixel]


@program()
def transform(
    images: jax.Array,
    ctf: jax.Array,
    extras: jax.Array,
    cycles: jax.Array,
    pixels: jax.Array,
    center: jax.Array,
    field_a: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    """``extras`` holds each image's two shifts, its scale, and whether its CTF was applied."""
    spectra = projection.cropped_spectra(images, center, cycles, pixels)
    scale, multiplied, flipped = (extras[:, n, None] for n in (2, 3, 4))
    transfer = finished(contrast_transfer(pixels / field_a, Optics(*ctf.T)))
    transfer = jnp.where(flipped * (1 - multiplied) > 0, jnp.abs(transfer), transfer)
    gain = scale * jnp.where(multiplied > 0, transfer / (transfer**2 + 1e-4), 1)
    return slices.shifted(spectra, extras[:, :2], pixels) * gain[:, None], transfer * (scale != 0)


@dataclass(frozen=True, eq=False)
class Reader:
    """Optics groups may differ in box and pixel size: all are put on the commonest field."""

    particles: Particles
    #: multiplies every image, to set the sign of the contrast and to suit single precision
    scale: float = 1.0
    #: whether odd boxes are centred as RELION centres them, rather than on their middle pixel
    relion_center: bool = True
    #: in place of the table's
    shifts_px: NDArray | None = None

    @cached_property
    def _geometry(self) -> tuple[NDArray, NDArray, int]:
        """Each kind's box and pixel size, each particle's kind, and the commonest kind."""
        boxes, pixel = self.particles.stacks.boxes, self.particles.pixel_a
        kinds, kind = np.unique(boxes + 1j * (1 if pixel is None else pixel), return_inverse=True)
        return np.column_stack([kinds.real, kinds.imag]), kind, int(np.bincount(kind).argmax())

    @property
    def pixel_a(self) -> NDArray:
        """Of each particle."""
        return self._geometry[0][self._geometry[1], 1]

    @property
    def field_a(self) -> float:
        return float(self._geometry[0][self._geometry[2]].prod())

    @property
    def box(self) -> int:
        return int(self._geometry[0][self._geometry[2], 0])

    @property
    def largest(self) -> int:
        """The finest box that every image supports."""
        return int(self.field_a / self._geometry[0][:, 1].max() + 0.01)

    def block_size(self, band: Band) -> int:
        """It suits the cache of a CPU, and fills a GPU."""
        if on_cpu():
            return shrunk(128 if band.size <= 80 else 32)
        return shrunk(int(np.clip(2**27 // self._geometry[0][:, 0].max() ** 2, 32, 2048)))

    def read(self, rows: NDArray, band: Band) -> Block:
        (kinds, kind, usual), count, parts = self._geometry, self.block_size(band), []
        particles, padded = self.particles, _filled(rows, count)
        shifts = (particles.shifts_px if self.shifts_px is None else self.shifts_px)[padded]
        ctf = np.tile(_PLAIN, (count, 1)) if particles.ctf is None else particles.ctf[padded]
        for each in np.unique(kind[rows]):
            box, pixel = int(kinds[each, 0]), kinds[each, 1]
            own = (kind[padded] == each) & (np.arange(count) < len(rows))
            images = found = particles.stacks.read(padded[own])
            if not own.all():
                images = np.zeros((count, box, box), np.float32)
                images[own] = found
            step, scale = pixel / self.field_a, self.scale * (pixel / kinds[usual, 1]) ** 2
            applied = particles.premultiplied[padded], particles.phase_flipped[padded]
            parts.append(
                transform(
                    images,
                    ctf.astype(np.float32),
                    np.column_stack([shifts * step, own * scale, *applied]).astype(np.float32),
                    np.arange(band.top + 1) * step,
                    band.pixels,
                    projection.image_center(box) if self.relion_center else box // 2,
                    np.float32(self.field_a),
                )
            )
        return Block(rows, *(reduce(jnp.add, each) for each in zip(*parts, strict=True)))

    def blocks(self, rows: NDArray, band: Band) -> Iterator[Block]:
        """Each block holds the next of the rows, in the order of the table."""
        count = self.block_size(band)
        for start in range(0, len(rows), count):
            yield self.read(np.sort(rows[start : start + count]), band)

    def held(self, sets: list[NDArray], band: Band) -> list[list[Block]]:
        """The blocks of each set of rows, from one pass through the stacks in the table's order."""
        count, width = self.block_size(band), len(band.pixels)
        parts = [np.split(rows, range(count, len(rows), count)) for rows in sets]
        chosen = [rows for own in parts for rows in own]
        store = [np.zeros((count, 3, width), np.float32) for _ in chosen]
        places = {
            row: at[n]
            for at, rows in zip(store, chosen, strict=True)
            for n, row in enumerate(rows.tolist())
        }
        for rows, images, ctf in self.blocks(np.sort(np.concatenate(sets)), band):
            values = np.concatenate([images, np.asarray(ctf)[:, None]], axis=1)
            for row, own in zip(rows.tolist(), values, strict=False):
                places.pop(row)[:] = own

        def block(rows: NDArray) -> Block:
            values = store.pop(0)  # and so freed
            return Block(rows, *jax.device_put((values[:, :2].copy(), values[:, 2].copy())))

        return [list(map(block, own)) for own in parts]


def of_rows(values: NDArray, block: Block) -> NDArray:
    """Per-particle values for a block, padded, in single precision."""
    return values[_filled(block.rows, len(block.ctf))].astype(np.float32)


def half_sets(particles: Particles, seed: int) -> list[NDArray]:
    """The rows of each half, shuffled: the table's halves, or else random ones."""
    order = np.random.default_rng(seed).permutation(len(particles))
    if particles.halves is None:
        return [order[::2], order[1::2]]
    return [order[particles.halves[order] == half] for half in (0, 1)]


def by_view(rows: NDArray, poses: NDArray, ends: list[int]) -> NDArray:
    """Reordered between the ``ends``, so that the slices of a block share a CPU's cache."""
    ordered = []
    for part in np.split(rows, ends):
        x, y, z = poses[part, 2].T
        zone = np.floor(np.arccos(np.minimum(np.abs(z), 1)) * (len(part) / 800) ** 0.5)
        ordered.append(part[np.lexsort((np.arctan2(y * z, x * z), zone))])
    return np.concatenate(ordered)
