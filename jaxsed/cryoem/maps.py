"""Direct Fourier inversion of two half-sets, with a Wiener filter from their agreement."""

from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from jaxsed._core.fusion import program
from jaxsed.cryoem.geometry import soft_sphere
from jaxsed.cryoem.spectra import Band, Block, of_rows
from jaxsed.kernels import half_spectra, projection, slices
from jaxsed.manifold.shells import fourier_shell_correlation, resolution

THRESHOLD = 0.143
#: Added to the weights of a half map, as a share of their mean over the shell.
_FLOOR = 1e-3


class Merged(NamedTuple):
    volume: NDArray
    halves: NDArray  # [2, z, y, x], unfiltered
    fsc: NDArray  # by shell, from 0

    def resolution(self, field_a: float) -> float | None:
        return resolution(np.arange(len(self.fsc)) / field_a, self.fsc, THRESHOLD)


@program(donate_argnames="sums", static_argnames="quick")
def insert(
    sums: jax.Array,
    images: jax.Array,
    ctf: jax.Array,
    poses: jax.Array,
    pixels: jax.Array,
    quick: bool,
) -> tuple[jax.Array, jax.Array]:
    """Returns the summed weight of each pixel too."""
    add = slices.insert_nearest if quick else half_spectra.insert_slices
    return add(sums, images, ctf, poses, pixels), jnp.sum(ctf**2, axis=0)


@jax.jit
def invert(sums: jax.Array, ridge: jax.Array, power: jax.Array, blurred: jax.Array) -> jax.Array:
    """``blurred`` is the share of the sums that a point group interpolated a second time."""
    weights = sums[..., 2] + half_spectra.by_shell(sums, ridge)
    volume = half_spectra.to_maps(sums[..., :2] / weights[..., None])[0]
    once = projection.apodization(len(volume), 1)
    return volume / (once**power * (1 - blurred + blurred * once**2))


@jax.jit(static_argnums=(0, 1))
def zeros(size: int, channels: int) -> jax.Array:
    return jnp.zeros((*half_spectra.grid_shape(size), channels), jnp.float32)


complete = jax.jit(half_spectra.completed, donate_argnums=0)


def _summed(
    blocks: Iterable[Block], poses: NDArray, band: Band, group: NDArray, quick: bool
) -> tuple[jax.Array, NDArray]:
    """The sums, and the mean weight of a voxel in each shell."""
    sums = zeros(band.size, 3)
    total = np.zeros(len(band.pixels))
    for block in blocks:
        sums, weights = insert(
            sums, block.images, block.ctf, of_rows(poses, block), band.pixels, quick
        )
        total += np.asarray(weights)
    # A shell of radius k has 2 pi k pixels in an image, and 4 pi k^2 voxels before oversampling.
    radii = np.maximum(np.arange(band.shells.max() + 1), 0.5)
    means = band.means(total) * len(group) / (2 * radii * projection.OVERSAMPLING**3)
    return complete(sums, group[1:]), np.maximum(means, 1e-6 * means.max() + 1e-20)


def correlation(halves: NDArray, radius: float) -> NDArray:
    """Inside a soft sphere, which is too smooth to add correlation of its own."""
    size = halves.shape[-1]
    curve = fourier_shell_correlation(*(halves * soft_sphere(size, radius)))[: (size + 1) // 2]
    return np.concatenate([[1], np.nan_to_num(curve[1:])])


def merge(
    halves: Iterable[Iterable[Block]],
    poses: NDArray,
    band: Band,
    group: NDArray,
    radius: float,
    *,
    quick: bool = True,
) -> Merged:
    """``radius`` is the particle's, as a fraction of the box."""
    blurred = np.mean(np.abs(group - np.rint(group)).max(axis=(1, 2)) > 1e-6)
    blur = np.float32(1 if quick else 2), np.float32(blurred)
    sums, weights = zip(
        *(_summed(blocks, poses, band, group, quick) for blocks in halves), strict=True
    )
    pairs = zip(sums, weights, strict=True)
    maps = np.array([invert(own, np.float32(_FLOOR * mean), *blur) for own, mean in pairs])
    fsc = correlation(maps, radius)
    noise = np.clip((1 - fsc) / np.maximum(2 * fsc, 1e-3), _FLOOR, None)
    noise[np.cumsum(fsc < 0) > 2] = 1e3  # chance correlation far beyond the signal lets nothing in
    ridge = sum(weights) * np.resize([*noise, noise[-1]], len(weights[0]))
    return Merged(np.asarray(invert(sums[0] + sums[1], np.float32(ridge), *blur)), maps, fsc)
