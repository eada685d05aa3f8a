"""Alignment by flat walls (Berlin, O'Leary and Fushman, J. Magn. Reson. 201:25, 2009).

A molecule that is wide along a wall's normal has less room between the walls. The tensor is the
second-rank part of that width, as a function of the normal.
"""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import NDArray

from jaxsed.kernels.reductions import reduce_together

#: the N-H coupling at full order, for an effective bond length of 1.041 A
NH_DIPOLAR_HZ = 21585.2
_WALL_A = 40.0  # thickness of a bicelle
_ORDER = 0.8  # of the liquid crystal
_EXACT_DEGREE = 8


def _on_sphere(z: NDArray, azimuth: NDArray) -> NDArray:
    ring = np.sqrt(1 - z**2)
    return np.stack([ring * np.cos(azimuth), ring * np.sin(azimuth), z], -1)


@cache
def _quadrature(count: int) -> tuple[NDArray, NDArray, NDArray]:
    """Normals on a hemisphere, and the weights that give <f> and <f (3nn' - I) / 2> for even f.

    Equal weights would let the large mean width leak into the small tensor. These are exact for
    every even polynomial up to `_EXACT_DEGREE`.
    """
    steps = np.arange(count)
    normals = _on_sphere((steps + 0.5) / count, steps * np.pi * (3 - np.sqrt(5)))
    order = 2 * _EXACT_DEGREE
    z, shares = np.polynomial.legendre.leggauss(order)
    nodes = _on_sphere(z.repeat(order), np.tile(np.arange(order) * 2 * np.pi / order, order))
    top = _EXACT_DEGREE
    powers = np.array([(i, j, top - i - j) for i in range(top + 1) for j in range(top + 1 - i)])
    at_nodes, at_normals = (np.prod(n[:, None] ** powers, -1) for n in (nodes, normals))
    weights = shares.repeat(order)[:, None] / (2 * order) * at_nodes @ np.linalg.pinv(at_normals)
    second_rank = (3 * nodes[:, :, None] * nodes[:, None] - np.eye(3)) / 2
    return normals, weights.sum(0), np.einsum("qn,qij->nij", weights, second_rank)


def _half_widths(xyz: Array, radii_a: Array, normals: Array) -> Array:
    x, y, z = (xyz[..., k, None] for k in range(3))
    height = x * normals[:, 0] + y * normals[:, 1] + z * normals[:, 2]
    radii = radii_a[:, None]
    above, below = reduce_together(jnp.maximum, -np.inf, (height + radii, radii - height))
    return (above + below) / 2


def steric_alignment(
    xyz: Float[Array, "*batch atom 3"],
    radii_a: Float[Array, " atom"],
    *,
    volume_fraction: Float[Array, ""] | float = 0.05,
    directions: int = 128,
) -> Float[Array, "*batch 3 3"]:
    """The Saupe matrix, with PALES's sign and size. Times `NH_DIPOLAR_HZ` it is in Hz.

    It is computed in the precision of ``xyz``, and is NaN if the molecule does not fit between
    the walls.
    """
    normals, mean, second_rank = (jnp.asarray(a, xyz.dtype) for a in _quadrature(directions))
    half_widths = _half_widths(xyz, jnp.asarray(radii_a, xyz.dtype), normals)
    average = jnp.sum(half_widths * mean, -1)
    excess = half_widths - average[..., None]
    moment = jnp.tensordot(excess, second_rank, 1, precision=jax.lax.Precision.HIGHEST)
    room = (_WALL_A / (2 * volume_fraction) - average)[..., None, None]
    return jnp.where(room > 0, -_ORDER / 2 * moment / room, jnp.nan)
