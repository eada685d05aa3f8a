"""Projection matching: a search of all rotations against the consensus map, then local steps."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from jaxsed._core.fusion import finished
from jaxsed._core.progress import Progress
from jaxsed.cryoem.consensus import Consensus, Fitted
from jaxsed.cryoem.geometry import point_group
from jaxsed.cryoem.spectra import Band
from jaxsed.cryoem.survey import Survey
from jaxsed.kernels import half_spectra, rotations, slices

#: Rotations about 10 degrees apart, which suit the shells that the search uses.
_ROTATIONS, _SHELLS, _RANK, _GROUP = 16_384, 11, 96, 128
_ROUNDS, _CHUNK = 8, 16_384
_HIGHEST = jax.lax.Precision.HIGHEST


class Templates(NamedTuple):
    poses: jax.Array
    basis: jax.Array  # [part and pixel, component]
    scores: jax.Array  # [component, template]
    powers: jax.Array  # [shell, template]
    shells: jax.Array  # [pixel, shell]: means over each


@jax.jit
def _templates(
    volume: jax.Array, pixels: jax.Array, whitening: jax.Array, shells: jax.Array
) -> Templates:
    poses = rotations.quaternion_to_matrix(rotations.uniform_quaternions(_ROTATIONS)).astype("f4")
    seen = half_spectra.sample_slices(half_spectra.to_grid(volume[None]), poses, pixels)
    seen = jnp.swapaxes(finished(seen), 1, 2) * whitening
    flat = seen.reshape(len(poses), -1)
    basis = jnp.linalg.eigh(jnp.matmul(flat.T, flat, precision=_HIGHEST))[1][:, -_RANK:]
    powers = jnp.matmul(jnp.sum(seen**2, axis=1), shells, precision=_HIGHEST).T
    scores = jnp.matmul(flat, basis, precision=_HIGHEST).T
    return Templates(poses, basis, scores, powers, shells / jnp.sum(shells, axis=0))


@jax.jit
def _best(
    templates: Templates, images: jax.Array, ctf: jax.Array, shifts: jax.Array, pixels: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The pose, and which of the [trial, image, 2] shifts, with the highest correlation."""
    squares = jnp.matmul(ctf**2, templates.shells, precision=_HIGHEST)
    scale = jax.lax.rsqrt(jnp.matmul(squares, templates.powers, precision=_HIGHEST) + 1e-20)

    def search(shift: jax.Array) -> tuple[jax.Array, jax.Array]:
        moved = (slices.shifted(images, shift, pixels) * ctf[:, None]).reshape(len(images), -1)
        moved = jnp.matmul(moved, templates.basis, precision=_HIGHEST)
        scores = jnp.matmul(moved, templates.scores, precision=_HIGHEST) * scale
        groups = scores.reshape(len(images), -1, _GROUP)  # maxima are faster than their places
        group = jnp.argmax(finished(groups.max(axis=2)), axis=1)
        own = groups[jnp.arange(len(images)), group]
        return own.max(axis=1), group * _GROUP + jnp.argmax(own, axis=1)

    scores, places = jax.lax.map(search, shifts)
    trial, image = jnp.argmax(scores, axis=0), jnp.arange(len(images))
    return templates.poses[places[trial, image]], shifts[trial, image]


class Matcher:
    """``reach`` is how far, as a fraction of the box, the shifts may be off.

    If they are ``near``, only the closest shifts to the fitted ones are tried.
    """

    def __init__(self, model: Consensus, reach: float, *, near: bool = False) -> None:
        band, self.near = model.band, near
        self.used = np.flatnonzero(band.shells <= _SHELLS)
        self.pixels, self.whitening = band.pixels[self.used], model.whitening[self.used]
        shells = np.float32(band.shells[self.used, None] == np.unique(band.shells[self.used]))
        self.templates = _templates(model.volume, self.pixels, self.whitening, shells)
        # A local step recovers a shift of up to a quarter of the finest wave.
        steps = min(int(reach * 4 * _SHELLS + 0.4), 1 if near else 2)
        line = np.arange(-steps, steps + 1) / (3 * _SHELLS)
        self.offsets: NDArray = np.float32(np.meshgrid(line, line)).reshape(2, -1).T  # type: ignore

    def place(self, items: list[Fitted]) -> None:
        """Start each image's placement again, from its best template."""
        for item in items:
            images, ctf = (np.asarray(a)[..., self.used] * self.whitening for a in item.block[1:])
            trials = self.offsets[:, None] + np.float32(self.near) * np.asarray(
                item.placement.shifts
            )
            poses, shifts = _best(self.templates, images, ctf, trials, self.pixels)
            contrast = np.full(len(ctf), np.median(item.placement.contrast), np.float32)
            item.placement = item.placement._replace(poses=poses, shifts=shifts, contrast=contrast)


def degrees_between(first: NDArray, second: NDArray) -> NDArray:
    return np.degrees(np.arccos(np.clip((np.sum(first * second, (1, 2)) - 1) / 2, -1, 1)))


def refine(
    found: Survey,
    band: Band,
    base: NDArray,
    rest: NDArray,
    start: NDArray,
    progress: Progress,
    *,
    reach: float = 0.0,
) -> tuple[NDArray, NDArray]:
    """Poses and shifts. The ``base`` images make the map, and the ``rest`` are matched to it."""
    # Rough poses understate the signal, and a map that was held to that would sharpen slowly.
    found = found._replace(signal=np.maximum(found.signal, 0.2 * found.power / found.transfer))
    model, reader = Consensus(found, band, point_group("C1")), found.reader
    poses, moves = start.copy(), np.zeros((len(start), 2))

    def settle(items: list[Fitted], step: Callable[[list[Fitted]], object]) -> None:
        for _ in range(3):
            step(items)
        for item in items:
            rows = item.block.rows
            poses[rows], moves[rows] = (
                np.asarray(each)[: len(rows)] for each in item.placement[:2]
            )

    items = [Fitted.at(block, poses) for block in reader.blocks(base, band)]
    settle(items, partial(model.refine, noise=True))
    for done in range(_ROUNDS):
        progress(f"Matching projections, round {done + 1}")
        before = poses[base]
        reach = max(reach, 2 * moves[base].std())
        Matcher(model, reach, near=done % 3 > 0).place(items)
        settle(items, model.refine)
        if np.quantile(degrees_between(before, poses[base]), 0.9) < 4:
            break
    matcher = Matcher(model, max(reach, 2 * moves[base].std()))
    for first in range(0, len(rest), _CHUNK):
        progress(f"Matching image {len(base) + first:,} of {len(poses):,}")
        items = [Fitted.at(b, poses) for b in reader.blocks(rest[first : first + _CHUNK], band)]
        matcher.place(items)
        settle(items, model.step)
    shifts = np.asarray(reader.shifts_px) + moves * reader.field_a / reader.pixel_a[:, None]
    return Rotation.from_matrix(poses).as_matrix(), shifts
