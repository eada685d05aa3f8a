"""Rotations. Quaternions are (w, x, y, z), and matrices act on column vectors.

Products are written as sums, so they keep their precision on any device.
"""

import math

import jax.numpy as jnp
from jaxtyping import Array, Float

type Quaternions = Float[Array, "*shape 4"]
type Matrices = Float[Array, "*shape 3 3"]


def _stack(rows: list[list[Array]]) -> Array:
    return jnp.stack([jnp.stack(row, -1) for row in rows], -2)


def compose(outer: Matrices, inner: Matrices) -> Matrices:
    """The matrix product, broadcast over leading axes."""
    return jnp.sum(outer[..., :, :, None] * inner[..., None, :, :], axis=-2)


def quaternion_to_matrix(quaternions: Quaternions) -> Matrices:
    """The quaternions need not have unit length."""
    w, x, y, z = jnp.moveaxis(jnp.asarray(quaternions), -1, 0)
    s = 2 / (w * w + x * x + y * y + z * z)
    return _stack(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)],
        ]
    )


def _outer_form(matrices: Matrices) -> Float[Array, "*shape 4 4"]:
    """4 q q^T for a rotation. For any matrix M, q^T (this) q is 1 + <M, R(q)>."""
    (a, b, c), (d, e, f), (g, h, i) = jnp.moveaxis(jnp.asarray(matrices), (-2, -1), (0, 1))
    return _stack(
        [
            [1 + a + e + i, h - f, c - g, d - b],
            [h - f, 1 + a - e - i, b + d, c + g],
            [c - g, b + d, 1 - a + e - i, f + h],
            [d - b, c + g, f + h, 1 - a - e + i],
        ]
    )


def _upper_unit(q: Array) -> Quaternions:
    return jnp.where(q[..., :1] < 0, -q, q) / jnp.linalg.norm(q, axis=-1, keepdims=True)


def nearest_rotation(matrices: Matrices) -> Matrices:
    """The proper rotation closest to each matrix, in the Frobenius norm."""
    return quaternion_to_matrix(jnp.linalg.eigh(_outer_form(matrices))[1][..., -1])


def vector_to_matrix(vectors: Float[Array, "*shape 3"]) -> Matrices:
    """A turn about each vector, by its length in radians."""
    half = jnp.sqrt(jnp.sum(jnp.square(vectors), -1, keepdims=True) + 1e-30) / 2
    return quaternion_to_matrix(
        jnp.concatenate([jnp.cos(half), vectors * jnp.sin(half) / (2 * half)], -1)
    )


def euler_to_matrix(degrees: Float[Array, "*shape 3"]) -> Matrices:
    """RELION's matrix of (rot, tilt, psi). Its rows are the image's x, y and beam, in the map."""
    angles = jnp.radians(jnp.moveaxis(jnp.asarray(degrees), -1, 0))
    (ca, cb, cg), (sa, sb, sg) = jnp.cos(angles), jnp.sin(angles)
    return _stack(
        [
            [cg * cb * ca - sg * sa, cg * cb * sa + sg * ca, -cg * sb],
            [-sg * cb * ca - cg * sa, -sg * cb * sa + cg * ca, sg * sb],
            [sb * ca, sb * sa, cb],
        ]
    )


def uniform_quaternions(count: int) -> Float[Array, "count 4"]:
    """An even cover of SO(3), of any size, with equal weights: the super-Fibonacci spiral.

    Neighbours lie about (8 pi^2 / count)^(1/3) radians apart.
    """
    step = jnp.arange(count) + 0.5
    inner, outer = jnp.sqrt(step / count), jnp.sqrt(1 - step / count)
    a, b = math.tau * step / math.sqrt(2), math.tau * step / 1.533751168755204288118041
    parts = [inner * jnp.sin(a), inner * jnp.cos(a), outer * jnp.sin(b), outer * jnp.cos(b)]
    return _upper_unit(jnp.stack(parts, -1))


def uniform_directions(count: int) -> Float[Array, "count 3"]:
    """An even cover of the sphere: the Fibonacci spiral, from +z to -z."""
    step = jnp.arange(count) + 0.5
    z, turn = 1 - 2 * step / count, step * math.pi * (3 - math.sqrt(5))
    radius = jnp.sqrt(1 - z * z)
    return jnp.stack([radius * jnp.cos(turn), radius * jnp.sin(turn), z], -1)
