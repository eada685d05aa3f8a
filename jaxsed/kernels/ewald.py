"""Curved slices through a volume of intensities, and the pose at which one best fits a frame.

Volumes are [x, y, z] with q = 0 at their centre, and ``q`` is in voxels. The coordinates of points
stay three separate arrays, which lets XLA make one vectorised loop of a whole slice.
"""

import itertools
from collections.abc import Sequence

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Inexact

from jaxsed._core.fusion import finished
from jaxsed.kernels.rotations import compose, vector_to_matrix

type Volume = Float[Array, "side side side"]
type Poses = Float[Array, "*batch 3 3"]
type Pixels = Float[Array, "pixel 3"]
type Frames = Float[Array, "*batch pixel"]


def slice_coordinates(poses: Poses, q: Pixels) -> list[Frames]:
    """x, y and z of R^T q: where the pixels lie in the particle's frame."""
    x, y, z = finished(list(q.T))
    a, b, c = (poses[..., row, :, None] for row in range(3))
    return [a[..., k, :] * x + b[..., k, :] * y + c[..., k, :] * z for k in range(3)]


def _take(volume: Array, index: Array) -> Array:
    return jnp.ravel(volume).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _flat(shape: tuple[int, ...], whole: Sequence[Array], spare: int) -> Array:
    x, y, z = (axis.astype(jnp.int32) for axis in whole)
    last = ((shape[0] - spare) * shape[1] - spare) * shape[2] - spare - 1
    return jnp.clip((x * shape[1] + y) * shape[2] + z, 0, last)


def interpolate(volume: Inexact[Array, "a b c"], points: Sequence[Array]) -> Array:
    """Trilinear values at points inside the volume, counted from its first voxel."""
    low = [jnp.floor(axis) for axis in points]
    # A loop that gathers is vectorised only with AVX-512, so it is left as little as possible.
    parts = [axis - whole for axis, whole in zip(points, low, strict=True)]
    (parts, index), (_, b, c) = finished((parts, _flat(volume.shape, low, 1))), volume.shape
    corners = itertools.product((0, b * c), (0, c), (0, 1))
    values = [_take(volume, index + sum(corner)) for corner in corners]
    for part in parts[::-1]:
        values = [u + part * (v - u) for u, v in zip(values[::2], values[1::2], strict=True)]
    return values[0]


def sample_slices(volume: Volume, poses: Poses, q: Pixels) -> Frames:
    return interpolate(volume, [axis + len(volume) // 2 for axis in slice_coordinates(poses, q)])


def nearest_slices(volumes: Sequence[Volume], poses: Poses, q: Pixels) -> list[Frames]:
    """The nearest voxels of several volumes of one size."""
    points = [axis + (len(volumes[0]) // 2 + 0.5) for axis in slice_coordinates(poses, q)]
    index = finished(_flat(volumes[0].shape, points, 0))
    return finished([_take(volume, index) for volume in volumes])


def log_likelihood(counts: Frames, contrast: Frames, baseline: Float[Array, " pixel"]) -> Array:
    """Of ``baseline x contrast`` over the baseline alone, each at the fluence that fits best."""
    total = jnp.sum(baseline * contrast, -1) / baseline.sum()
    return jnp.sum(counts * jnp.log(contrast), -1) - counts.sum(-1) * jnp.log(total)


def turning_rates(volume: Volume) -> list[Volume]:
    """How fast the logarithm changes as a slice turns about each axis of the particle."""
    at = [axis - len(volume) // 2 for axis in jnp.indices(volume.shape, volume.dtype, sparse=True)]
    slopes = [slope / volume for slope in jnp.gradient(volume)]
    return [at[k - 2] * slopes[k - 1] - at[k - 1] * slopes[k - 2] for k in range(3)]


def refine_poses(
    volume: Volume,
    rates: Sequence[Volume],
    poses: Poses,
    counts: Frames,
    *,
    q: Pixels,
    baseline: Float[Array, " pixel"],
    steps: int,
    reach: Float[Array, ""] | float,
) -> Poses:
    """Fisher scoring of the Poisson likelihood, with the fluence free.

    The mean counts go as ``baseline`` times the volume, which has these `turning_rates`. No step
    exceeds ``reach`` radians.
    """
    photons = counts.sum(-1, keepdims=True)

    def step(_: int, poses: Array) -> Array:
        contrast, turns = finished(sample_slices(volume, poses, q)), nearest_slices(rates, poses, q)
        mean = baseline * contrast
        total = mean.sum(-1, keepdims=True)
        drift = jnp.stack([jnp.sum(mean * turn, -1) for turn in turns], -1) / total
        slope = jnp.stack([jnp.sum(counts * turn, -1) for turn in turns], -1) - photons * drift
        pairs = {
            pair: jnp.sum(mean * turns[pair[0]] * turns[pair[1]], -1)
            for pair in itertools.combinations_with_replacement(range(3), 2)
        }
        rows = []
        for i in range(3):
            moments = jnp.stack([pairs[min(i, j), max(i, j)] for j in range(3)], -1) / total
            prior = jnp.eye(3, dtype=volume.dtype)[i] / reach**2
            rows.append(photons * (moments - drift[..., i, None] * drift) + prior)
        # Cramer's rule: a batch of LAPACK calls would cost more than the slices.
        size = (rows[0][..., 0] + rows[1][..., 1] + rows[2][..., 2])[..., None]
        minors = [jnp.cross(rows[i - 2] / size, rows[i - 1] / size) for i in range(3)]
        move = jnp.stack([jnp.sum(minor * slope, -1) for minor in minors], -1)
        move /= jnp.maximum(jnp.sum(minors[0] * rows[0], -1, keepdims=True), 1e-9 * size)
        move *= reach / jnp.sqrt(jnp.maximum(jnp.sum(move**2, -1, keepdims=True), reach**2))
        return compose(poses, finished(vector_to_matrix(finished(-move))))

    return lax.fori_loop(0, steps, step, poses)
