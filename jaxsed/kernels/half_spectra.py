"""Oversampled spectra of real maps, of which only the half with x >= 0 is kept.

A grid is [z, y, x, channel], centred in z and y. Its channels are real: first the real parts of
its maps' spectra, then their imaginary parts, and then perhaps one channel of weights. Real
arithmetic vectorises on a CPU, where complex arithmetic does not.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsed.kernels import gridding
from jaxsed.kernels.projection import OVERSAMPLING, padded, slice_points, unpadded

type Grid = Float[Array, "wide wide half channel"]
type Maps = Float[Array, "map size size size"]


def grid_shape(size: int) -> tuple[int, int, int]:
    wide = OVERSAMPLING * size
    return wide, wide, wide // 2 + 1


def to_grid(maps: Maps) -> Grid:
    spectra = jnp.fft.fftshift(jnp.fft.rfftn(padded(maps), axes=(1, 2, 3)), (1, 2))
    return jnp.moveaxis(jnp.concatenate([spectra.real, spectra.imag]), 0, -1)


def to_maps(grid: Grid) -> Maps:
    spectra = jax.lax.complex(*jnp.split(jnp.moveaxis(grid, -1, 0), 2))
    wide = (len(grid),) * 3
    return unpadded(jnp.fft.irfftn(jnp.fft.ifftshift(spectra, (1, 2)), wide, axes=(1, 2, 3)))


def conjugated(values: Array, signs: Array | float) -> Array:
    """Channels with their imaginary parts multiplied by ``signs``."""
    maps, channel = values.shape[-1] // 2, jnp.arange(values.shape[-1])
    imaginary = (channel >= maps) & (channel < 2 * maps)
    return values * jnp.where(imaginary, jnp.asarray(signs, values.dtype)[..., None], 1)


def folded(points: Array) -> tuple[Array, Array]:
    """Frequencies (z, y, x) or their opposites, whichever has x >= 0, and the sign of each."""
    signs = jnp.where(points[..., 2] < 0, -1, 1).astype(points.dtype)
    return points * signs[..., None], signs


def _origin(grid: Array) -> Array:
    return jnp.asarray([len(grid) // 2, len(grid) // 2, 0], grid.dtype)


def insert_slices(
    grid: Grid, images: Float[Array, "image 2 pixel"], ctf: Array, poses: Array, pixels: Array
) -> Grid:
    """Add half-planes times their CTFs, and the squared CTFs, trilinearly. See `completed`."""
    points, signs = folded(slice_points(poses, OVERSAMPLING * pixels))
    parts = [images[:, 0] * ctf, images[:, 1] * ctf * signs, ctf**2]
    return gridding.spread_into(grid, points + _origin(grid), jnp.stack(parts, axis=-1))


def sample_slices(grid: Grid, poses: Array, pixels: Array) -> Float[Array, "image pixel channel"]:
    return _sample(grid, slice_points(poses, OVERSAMPLING * pixels))


def _sample(grid: Grid, points: Array) -> Array:
    points, signs = folded(points)
    return conjugated(gridding.sample(grid, points + _origin(grid)), signs)


def _frequencies(grid: Grid) -> Float[Array, "wide wide half 3"]:
    return jnp.moveaxis(jnp.indices(grid.shape[:3], grid.dtype), 0, -1) - _origin(grid)


def completed(grid: Grid, symmetry: Float[Array, "other 3 3"]) -> Grid:
    """Sums of half-planes, with their Friedel mates and their copies under a point group.

    ``symmetry`` lists the group's rotations other than the identity.
    """
    mates = conjugated(jnp.roll(grid[::-1, ::-1, 0], (1, 1), (0, 1)), -1.0)
    grid = grid.at[:, :, 0].add(mates)
    if not len(symmetry):
        return grid

    def section(points: Array) -> Array:
        def add(total: Array, turn: Array) -> tuple[Array, None]:
            return total + _sample(grid, jnp.sum(points[..., None] * turn[::-1, ::-1], -2)), None

        return jax.lax.scan(add, jnp.zeros_like(grid[0]), symmetry.astype(grid.dtype))[0]

    return grid + jax.lax.map(section, _frequencies(grid))


def by_shell(grid: Grid, values: Float[Array, " shell"]) -> Float[Array, "wide wide half"]:
    """One value for each shell of the map, spread over its grid. The last holds beyond it."""
    radii = jnp.sqrt(jnp.sum(_frequencies(grid) ** 2, axis=-1)) / OVERSAMPLING
    return values[jnp.minimum(jnp.rint(radii).astype(jnp.int32), len(values) - 1)]


def blurred_weights(weights: Float[Array, "wide wide half"], mask: Array) -> Array:
    """The weight that each frequency has for maps that are confined to a mask."""
    window = to_grid(mask[None])
    shape = (len(weights),) * 3
    spread, kernel = (
        jnp.fft.irfftn(jnp.fft.ifftshift(each, (0, 1)), shape)
        for each in (weights, jnp.sum(window**2, axis=-1))
    )
    blurred = jnp.fft.fftshift(jnp.fft.rfftn(spread * kernel / kernel[0, 0, 0]).real, (0, 1))
    return jnp.maximum(blurred, 1e-6 * blurred.max())
