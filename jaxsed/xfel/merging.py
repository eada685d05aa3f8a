"""Frames of known orientation merged into a volume of intensities, in two halves."""

from collections.abc import Iterator
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import pad
from jaxsed.manifold.shells import voxel_radii
from jaxsed.xfel import steps
from jaxsed.xfel.cells import Cells
from jaxsed.xfel.mixture import BATCH
from jaxsed.xfel.orienting import half_correlation
from jaxsed.xfel.survey import Survey, evenly

_SCALING_FRAMES, _SCALING_ROUNDS = 768, 4


class Merged(NamedTuple):
    #: per unit of correction, at the mean fluence; NaN where nothing was measured
    intensity: NDArray
    curve: NDArray
    reach: float
    coverage: float


def _batches(counts: NDArray, poses: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    for start in range(0, len(counts), BATCH):
        rows = slice(start, start + BATCH)
        yield pad(counts[rows], BATCH), pad(poses[rows], BATCH, repeat=True)


def merge(data: Survey, cells: Cells, frames: NDArray, poses: NDArray, halves: NDArray) -> Merged:
    """``poses`` and ``halves`` are those of the ascending ``frames``.

    Some orientations send more photons to the detector than others, so a frame's fluence depends
    on the volume. A sample of the frames settles that first.
    """
    band, side = steps.Band(jnp.asarray(cells.q), jnp.asarray(cells.baseline)), cells.side()

    def summed(counts: NDArray, turns: NDArray, volume: object) -> NDArray:
        total = np.zeros((side, side, side, 2))
        for batch, own in _batches(counts, turns):
            levels = steps.slice_levels(volume, own, band)
            total += steps.deposit(batch, own, np.ones(BATCH, np.float32), levels, band, side=side)
        return total

    sample = evenly(np.arange(len(frames)), _SCALING_FRAMES)
    counts, volume = data.counts(frames[sample], cells), jnp.ones((side,) * 3, jnp.float32)
    for _ in range(_SCALING_ROUNDS):
        volume = steps.estimate(summed(counts, poses[sample], volume).astype(np.float32)).volume
    sums = np.zeros((2, side, side, side, 2))
    for own, counts in data.blocks(frames, cells):
        places = np.searchsorted(frames, own)
        for half in range(2):
            chosen = halves[places] == half
            sums[half] += summed(counts[chosen], poses[places[chosen]], volume)
    total, radii = sums.sum(0).astype(np.float32), voxel_radii(sums.shape[1:4])
    touched = total[..., 1] + total[::-1, ::-1, ::-1, 1] > 0
    measured = touched & (radii >= cells.radii[0]) & (radii <= cells.radii[-1])
    intensity = np.asarray(steps.estimate(total).volume) * data.profile(radii * cells.voxel)
    merged = np.where(measured, intensity, np.nan).astype(np.float32)
    return Merged(merged, *half_correlation(sums[0], sums[1], cells))
