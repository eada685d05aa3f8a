"""Rotations from the nine leading eigenfunctions of snapshots that cover SO(3).

Those eigenfunctions are linear mixtures of the entries of each snapshot's rotation matrix. The
fit finds the 81 coefficients that make the matrices most nearly rotations. It cannot tell R from
P R Q, for fixed rotations P and Q, nor from its transpose: `turn_axis` serves to settle that.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

_HIGHEST = jax.lax.Precision.HIGHEST


class RotationFit(NamedTuple):
    #: nearly rotations; `kernels.rotations.nearest_rotation` makes them exact
    matrices: Float[Array, "snapshot 3 3"]
    #: mean of |M^T M - I|^2 + (det M - 1)^2: under 0.2 if the fit holds, near 1 if it does not
    loss: Float[Array, ""]


def _defects(entries: Float[Array, " 9"]) -> Float[Array, " 7"]:
    a, b, c = entries.reshape(3, 3).T
    lengths = [jnp.sum(each * each) - 1 for each in (a, b, c)]
    angles = [2**0.5 * jnp.sum(one * other) for one, other in ((a, b), (b, c), (a, c))]
    return jnp.stack([*lengths, *angles, jnp.sum(a * jnp.cross(b, c)) - 1])


def _loss(entries: Float[Array, "snapshot 9"]) -> Array:
    return jnp.mean(jnp.sum(jax.vmap(_defects)(entries) ** 2, axis=1))


def _descend(basis: Array, start: Array, steps: int) -> tuple[Array, Array]:
    """Levenberg-Marquardt. The Jacobian is a Kronecker product for each snapshot."""
    dot, width = partial(jnp.matmul, precision=_HIGHEST), basis.shape[1]
    pairs = (basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1)

    def step(_: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        mix, loss, damping = state
        entries = dot(basis, mix)
        slopes = jax.vmap(jax.jacfwd(_defects))(entries)
        gradient = dot(basis.T, jnp.sum(slopes * jax.vmap(_defects)(entries)[..., None], axis=1))
        squares = jnp.sum(slopes[..., :, None] * slopes[..., None, :], axis=1).reshape(-1, 81)
        normal = dot(pairs.T, squares).reshape(width, width, 9, 9).transpose(0, 2, 1, 3)
        normal = normal.reshape(mix.size, -1) + damping * len(basis) * jnp.eye(mix.size)
        trial = mix - jnp.linalg.solve(normal, gradient.ravel()).reshape(mix.shape)
        better = (found := _loss(dot(basis, trial))) < loss
        damping = jnp.clip(damping * jnp.where(better, 0.4, 4), 1e-6, 1e6)
        return jnp.where(better, trial, mix), jnp.where(better, found, loss), damping

    return jax.lax.fori_loop(0, steps, step, (start, _loss(dot(basis, start)), jnp.ones(())))[:2]


@partial(jax.jit, static_argnames=("starts", "steps", "sample"))
def fit_rotations(
    eigenfunctions: Float[Array, "snapshot function"],
    key: Array,
    *,
    starts: int = 6,
    steps: int = 40,
    sample: int = 1500,
) -> RotationFit:
    """The best of several random starts, each fitted to a ``sample`` of the snapshots.

    Give nine eigenfunctions without the constant one, or a few more if others intrude among them.
    """
    basis = jnp.asarray(eigenfunctions, float)
    basis /= jnp.sqrt(jnp.mean(basis**2, axis=0)) + 1e-30
    picking, starting = jax.random.split(key)
    few = basis[jax.random.randint(picking, (sample,), 0, len(basis))]
    mixes = jax.random.normal(starting, (starts, basis.shape[1], 9)) / (3 * basis.shape[1]) ** 0.5
    mixes, losses = jax.lax.map(lambda start: _descend(few, start, steps), mixes)
    entries = jnp.matmul(basis, mixes[jnp.argmin(losses)], precision=_HIGHEST)
    return RotationFit(entries.reshape(-1, 3, 3), _loss(entries))


def turn_axis(
    before: Float[Array, "pair 3 3"],
    after: Float[Array, "pair 3 3"],
    radians: Float[Array, " pair"],
) -> tuple[Float[Array, " 3"], Float[Array, ""]]:
    """The axis n for which after = turn(n, radians) @ before, and how well one axis serves.

    The agreement is 1 if the relation is exact, and near 0 if the matrices need transposing.
    """
    turns = jnp.sum(after[:, :, None, :] * before[:, None, :, :], axis=-1)
    skew = (turns - jnp.swapaxes(turns, 1, 2))[:, (2, 0, 1), (1, 2, 0)] / 2
    sines = jnp.sin(radians)[:, None]
    axis = jnp.sum(skew * sines, axis=0) / jnp.sum(sines**2)
    agreement = jnp.linalg.norm(axis)
    return axis / agreement, agreement
