"""Fits of particle images to central slices of maps.

An image is the half-plane of its spectrum, as [part, pixel] with the real part first, scaled so
that its noise has unit variance. Maps are `half_spectra` grids. Each pixel touches only its
nearest voxel, which costs an eighth of trilinear interpolation. The consensus map, whose errors
would pass for variability, is corrected by its gradient, which the pose derivatives need anyway.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsed._core.fusion import finished, program
from jaxsed.kernels import rotations
from jaxsed.kernels.half_spectra import Grid, to_grid
from jaxsed.kernels.projection import OVERSAMPLING, shift_phases

type Images = Float[Array, "image 2 pixel"]
#: The standard deviations allowed to an image's contrast, its three angles (radians) and its two
#: shifts (fractions of the box). They matter only to images with next to no signal.
NUISANCE_WIDTHS = (1.0, 0.1, 0.1, 0.1, 0.02, 0.02)
_HIGHEST = jax.lax.Precision.HIGHEST


class Placement(NamedTuple):
    """What is fitted to each image besides its state."""

    poses: Float[Array, "image 3 3"]
    shifts: Float[Array, "image 2"]  # that centre the particle, as fractions of the box
    contrast: Float[Array, " image"]
    weights: Float[Array, " image"]  # one over the standard deviation of its noise


class _Voxels(NamedTuple):
    flat: Array
    signs: Array
    points: list[Array]  # z, y and x, folded, in voxels of the grid


def _nearest(grid: Grid, poses: Array, pixels: Array) -> _Voxels:
    across, down = finished(OVERSAMPLING * pixels.T)
    points = [poses[:, 0, n, None] * across + poses[:, 1, n, None] * down for n in (2, 1, 0)]
    signs = jnp.where(points[2] < 0, -1, 1).astype(across.dtype)
    points = [each * signs for each in points]
    z, y, x = (jnp.rint(each).astype(jnp.int32) for each in points)
    wide, _, half = grid.shape[:3]
    index = ((z + wide // 2) * wide + y + wide // 2) * half + x
    return _Voxels(*finished((index, signs)), points)


def _rows(grid: Grid, at: _Voxels) -> Float[Array, "image pixel channel"]:
    return finished(grid.reshape(-1, grid.shape[-1]).at[at.flat].get(mode="promise_in_bounds"))


def _gather(grid: Grid, at: _Voxels) -> Float[Array, "image map 2 pixel"]:
    return finished(_rows(grid, at).reshape(*at.flat.shape, 2, -1).transpose(0, 3, 2, 1))


def _scatter(grid: Grid, at: _Voxels, values: Float[Array, "image pixel channel"]) -> Grid:
    rows = grid.reshape(-1, grid.shape[-1]).at[at.flat].add(values, mode="promise_in_bounds")
    return rows.reshape(grid.shape)


def _back_project(grid: Grid, at: _Voxels, images: Images, transfer: Array) -> Grid:
    """Adds the images and their weights."""
    parts = [images[:, 0] * transfer, images[:, 1] * transfer * at.signs, transfer**2]
    return _scatter(grid, at, jnp.stack(finished(parts), axis=-1))


def insert_nearest(grid: Grid, images: Images, ctf: Array, poses: Array, pixels: Array) -> Grid:
    """A quick `half_spectra.insert_slices`, which loses about a twentieth of the signal."""
    return _back_project(grid, _nearest(grid, poses, pixels), images, ctf)


def _gains(transfer: Array, at: _Voxels) -> Float[Array, "image 1 2 pixel"]:
    """They apply the CTF, and undo the folding."""
    return finished(jnp.stack([transfer, transfer * at.signs], axis=1))[:, None]


def _gram(*parts: Float[Array, "image vector 2 pixel"]) -> Float[Array, "image vector vector"]:
    vectors = jnp.concatenate(finished(parts), axis=1)
    flat = vectors.reshape(*vectors.shape[:2], -1)
    return jnp.einsum("nap,nbp->nab", flat, flat, precision=_HIGHEST)


def consensus_grid(volume: Float[Array, "size size size"]) -> Grid:
    """A map's spectrum, and its derivatives along z, y and x."""
    size = len(volume)
    moments = (jnp.indices(volume.shape, volume.dtype) - size // 2) * math.tau / OVERSAMPLING / size
    real, imaginary = jnp.split(to_grid(jnp.concatenate([volume[None], moments * volume])), 2, -1)
    parts = [real[..., :1], imaginary[..., 1:], imaginary[..., :1], -real[..., 1:]]
    return jnp.concatenate(parts, axis=-1)


def _nuisances(consensus: Grid, at: _Voxels, transfer: Array, pixels: Array) -> Array:
    """The model of each image, then its derivatives by three angles and two shifts."""
    found = finished(_gather(consensus, at) * _gains(transfer, at))
    value, dz, dy, dx = (found[:, n] for n in range(4))
    z, y, x = (each[:, None] for each in finished(at.points))
    model = finished(
        value + (z - jnp.rint(z)) * dz + (y - jnp.rint(y)) * dy + (x - jnp.rint(x)) * dx
    )
    turned = finished(math.tau * jnp.stack([-model[:, 1], model[:, 0]], axis=1))
    angles = [y * dz - z * dy, z * dx - x * dz, x * dy - y * dx]
    return jnp.stack(
        finished([model, *angles, turned * pixels[:, 0], turned * pixels[:, 1]]), axis=1
    )


def shifted(images: Images, shifts: Float[Array, "image 2"], pixels: Array) -> Images:
    (real, imaginary), (cos, sin) = (
        jnp.moveaxis(images, 1, 0),
        finished(shift_phases(shifts, pixels)),
    )
    return finished(jnp.stack([real * cos - imaginary * sin, real * sin + imaginary * cos], axis=1))


def _ridge(dtype: jnp.dtype) -> Array:
    return jnp.diag(jnp.asarray(NUISANCE_WIDTHS, dtype) ** -2)


class Aligned(NamedTuple):
    placement: Placement
    residuals: Images  # free of all that the placement can explain
    transfer: Float[Array, "image pixel"]  # from the map to the residuals
    gains: Float[Array, " image"]  # by how much the step lowered chi-square
    sums: Grid


@program(donate_argnames="sums")
def align_slices(
    sums: Grid,
    consensus: Grid,
    images: Images,
    ctf: Float[Array, "image pixel"],
    placement: Placement,
    pixels: Float[Array, "pixel 2"],
    whitening: Float[Array, " pixel"],
) -> Aligned:
    """One Gauss-Newton step of each image's placement. Residuals and weights go into ``sums``."""
    poses, shifts, contrast, weights = placement
    at, scale = _nearest(consensus, poses, pixels), whitening * weights[:, None]
    transfer = ctf * scale * contrast[:, None]
    basis = finished(_nuisances(consensus, at, transfer, pixels))
    misfit = shifted(images, shifts, pixels) * scale[:, None] - basis[:, 0]
    gram = _gram(basis, misfit[:, None])
    step = jnp.linalg.solve(gram[:, :6, :6] + _ridge(gram.dtype), gram[:, :6, 6:])[..., 0]
    residuals = misfit - sum(step[:, n, None, None] * basis[:, n] for n in range(6))
    residuals = finished(residuals)
    spread = jnp.sqrt(jnp.mean(residuals**2, axis=(1, 2)))
    moved = Placement(
        rotations.compose(poses, rotations.vector_to_matrix(-step[:, 1:4])),
        shifts + step[:, 4:],
        jnp.clip(contrast * (1 + step[:, 0]), 0.1, 10),
        weights / jnp.maximum(spread, 0.5),
    )
    gains = jnp.sum(step * gram[:, :6, 6], axis=1)
    return Aligned(moved, residuals, transfer, gains, _back_project(sums, at, residuals, transfer))


@program(donate_argnames="sums")
def vary_slices(
    sums: Grid,
    components: Grid,
    residuals: Images,
    transfer: Float[Array, "image pixel"],
    poses: Float[Array, "image 3 3"],
    pixels: Float[Array, "pixel 2"],
) -> tuple[Grid, Float[Array, "2 component component"]]:
    """The E step of probabilistic PCA.

    It adds each residual, times each of its coordinates, to ``sums``, and returns with them the
    summed products of the coordinates and their summed posterior covariances.
    """
    at, count = _nearest(components, poses, pixels), components.shape[-1] // 2
    rows, weighted = _rows(components, at), finished(residuals * _gains(transfer, at)[:, 0])
    seen, re, im = rows * transfer[..., None], np.s_[:count], np.s_[count:]
    gram = jnp.einsum("npa,npb->nab", seen, seen, precision=_HIGHEST)
    pulls = jnp.matmul(weighted, rows, precision=_HIGHEST)
    spread = jnp.linalg.inv(gram[:, re, re] + gram[:, im, im] + jnp.eye(count, dtype=gram.dtype))
    place = jnp.sum(spread * (pulls[:, 0, re] + pulls[:, 1, im])[:, None], axis=-1)
    shares = (jnp.eye(2, dtype=place.dtype)[..., None] * place[:, None, None]).reshape(pulls.shape)
    values = jnp.einsum("nap,nab->npb", weighted, shares, precision=_HIGHEST)
    real = jnp.any(transfer != 0, axis=1)[:, None, None]
    moments = jnp.sum(real * jnp.stack([place[:, :, None] * place[:, None], spread]), axis=1)
    return _scatter(sums, at, values), moments


class Scores(NamedTuple):
    """Each image's normal equations for its coordinates, with its placement integrated out."""

    grams: Float[Array, "image component component"]
    sums: Float[Array, "image component"]
    #: how far a unit of each coordinate moves the fitted placement, and the noise of that fit
    drifts: Float[Array, "image 6 component"]
    errors: Float[Array, "image 6 6"]


@program()
def score_slices(
    consensus: Grid,
    components: Grid,
    residuals: Images,
    transfer: Float[Array, "image pixel"],
    poses: Float[Array, "image 3 3"],
    pixels: Float[Array, "pixel 2"],
) -> Scores:
    at = _nearest(components, poses, pixels)
    seen = _gather(components, at) * _gains(transfer, at)
    basis = _nuisances(consensus, at, transfer, pixels)
    gram = _gram(basis, seen, residuals[:, None])
    errors = jnp.linalg.inv(gram[:, :6, :6] + _ridge(gram.dtype))
    drifts = jnp.sum(errors[..., None] * gram[:, None, :6, 6:-1], axis=2)
    shared = jnp.sum(gram[:, :6, 6:-1, None] * drifts[:, :, None], axis=1)
    return Scores(gram[:, 6:-1, 6:-1] - shared, gram[:, 6:-1, -1], drifts, errors)
