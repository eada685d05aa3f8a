"""The one map that fits all images best, with each image's contrast, pose and shift."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxsed.cryoem.geometry import resampled, soft_sphere
from jaxsed.cryoem.maps import zeros
from jaxsed.cryoem.spectra import Band, Block, of_rows
from jaxsed.cryoem.survey import Survey
from jaxsed.kernels import half_spectra, projection, slices

#: The noise is never taken to be less than this share of a shell's power, so that in images
#: without noise the errors of interpolation do not count as signal.
_QUIETEST = 0.02


class Residuals(NamedTuple):
    """What `slices.vary_slices` takes of a block."""

    residuals: jax.Array
    transfer: jax.Array
    poses: jax.Array


@dataclass
class Fitted:
    block: Block
    placement: slices.Placement

    @classmethod
    def at(cls, block: Block, poses: NDArray) -> "Fitted":
        """Padding and blank images get no weight."""
        used = np.array(np.any(np.asarray(block.images), axis=(1, 2)), np.float32)
        shifts = np.zeros((len(used), 2), np.float32)
        start = slices.Placement(of_rows(poses, block), shifts, np.ones_like(used), used)  # type: ignore[arg-type]
        return cls(block, start)

    def moves(self, poses: NDArray) -> NDArray:
        """[image, 6]: how far the placement has come from the table's, in the steps' terms."""
        rows = self.block.rows
        found, shifts, contrast, _ = (np.asarray(each)[: len(rows)] for each in self.placement)
        turns = np.swapaxes(found, 1, 2) @ poses[rows]
        angles = (turns - np.swapaxes(turns, 1, 2))[:, (2, 0, 1), (1, 2, 0)] / 2
        return np.column_stack([np.log(contrast), angles, shifts])


@jax.jit
def wiener_gain(weights: jax.Array, mask: jax.Array, prior: jax.Array) -> jax.Array:
    """What turns sums into a map within a mask. ``prior`` is its variance in each shell."""
    ridge = jnp.sum(mask**2) / len(weights) ** 3 / half_spectra.by_shell(weights, prior)
    return 1 / (half_spectra.blurred_weights(weights, mask) + ridge)


@jax.jit
def updated(
    volume: jax.Array, sums: jax.Array, mask: jax.Array, prior: jax.Array, symmetry: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The map after a step along the back-projected residuals, and the weights."""
    sums = half_spectra.completed(sums, symmetry)
    gain = wiener_gain(sums[..., 2], mask, prior)[..., None]
    step = half_spectra.to_maps(sums[..., :2] * gain)[0] / projection.apodization(len(mask), 1)
    return volume + mask * step, sums[..., 2]


tabulate = jax.jit(slices.consensus_grid)


class Consensus:
    def __init__(self, found: Survey, band: Band, group: NDArray) -> None:
        shells = np.minimum(np.arange(band.shells.max() + 1), len(found.power) - 1)
        self.band, self.symmetry = band, group[1:].astype(np.float32)
        self.power, self.signal = found.power[shells], found.signal[shells].astype(np.float32)
        self.noise = self.power
        self.mask = soft_sphere(band.size, min(found.radius + 0.03, 0.46))
        start = resampled(found.volume, band.size) * (len(found.volume) / band.size) ** 3
        self.volume = jnp.asarray(start * self.mask)
        self.weights = zeros(band.size, 1)[..., 0]

    @property
    def whitening(self) -> NDArray:
        return (self.noise**-0.5)[self.band.shells].astype(np.float32)

    def _steps(self, items: list[Fitted]) -> Iterator[tuple[Fitted, slices.Aligned]]:
        grid, sums, whitening = tabulate(self.volume), zeros(self.band.size, 3), self.whitening
        for item in items:
            _, images, ctf = item.block
            found = slices.align_slices(
                sums, grid, images, ctf, item.placement, self.band.pixels, whitening
            )
            yield item, found
            sums, item.placement = found.sums, found.placement
        self._sums = sums

    def step(self, items: list[Fitted]) -> None:
        """One step for each image, against the map as it is."""
        for _ in self._steps(items):
            pass

    def refine(self, items: list[Fitted], *, noise: bool = False) -> float:
        """One step for each image and one for the map. Returns the median fall in chi-square."""
        gains, power, count = [], np.zeros(len(self.band.pixels)), 0
        for item, found in self._steps(items):
            gains.append(np.asarray(found.gains)[: len(item.block.rows)])
            if noise:
                power += np.square(found.residuals).sum(axis=(0, 1), dtype=float)
                count += 2 * np.count_nonzero(item.placement.weights)
        self.volume, self.weights = updated(
            self.volume, self._sums, self.mask, self.signal, self.symmetry
        )
        if noise:
            floor = _QUIETEST * np.maximum(self.power, 0.01 * self.power[1:].max())
            measured = np.maximum(self.noise * self.band.means(power / count), floor)
            self.noise = measured
            for item in items:  # they have just been scaled to the former noise
                weights = np.sign(item.placement.weights)
                item.placement = item.placement._replace(weights=weights)
        return float(np.median(np.concatenate(gains)))

    def residuals(self, items: list[Fitted]) -> list[Residuals]:
        """The images are given up for them, to halve the memory."""
        kept = []
        for item, found in self._steps(items):
            kept.append(Residuals(found.residuals, found.transfer, item.placement.poses))
            item.block = item.block._replace(images=found.residuals, ctf=found.transfer)
        self.weights = updated(self.volume, self._sums, self.mask, self.signal, self.symmetry)[1]
        return kept
