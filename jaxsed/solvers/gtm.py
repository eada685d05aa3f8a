"""The steps of the generative topographic mapping (Bishop, Svensen and Williams 1998).

Snapshots are a mixture over latent nodes, whose centres are ``basis @ weights`` or, for counts,
the exponential of that.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsed.solvers.neighbors import squared_distances

_NEWTON_STEPS = 4
_STEP_LENGTHS = (0.0, 1 / 64, 1 / 8, 0.5, 1.0)


class Tallies(NamedTuple):
    """Sums over snapshots, which add up from block to block."""

    shares: Float[Array, " node"]
    sums: Float[Array, "node feature"]
    log_likelihood: Float[Array, ""]


def gaussian_scores(
    points: Float[Array, "n feature"], centers: Float[Array, "node feature"], variance: Array
) -> Float[Array, "n node"]:
    """The log-likelihood of each point under each node."""
    constant = points.shape[1] * jnp.log(2 * jnp.pi * variance)
    return -(squared_distances(points, centers) / variance + constant) / 2


def poisson_scores(
    counts: Float[Array, "n feature"], log_rates: Float[Array, "node feature"]
) -> Float[Array, "n node"]:
    """The log-likelihood of each snapshot under each node, but for the factorials of its counts."""
    return jnp.matmul(counts, log_rates.T, precision="highest") - jnp.exp(log_rates).sum(1)


def responsibilities(
    scores: Float[Array, "n node"],
) -> tuple[Float[Array, "n node"], Float[Array, " n"]]:
    """The chance of each node, all being equally likely at first, and the log of the evidence."""
    best = jax.lax.stop_gradient(scores.max(1, keepdims=True))
    relative = jnp.exp(scores - best)
    total = relative.sum(1, keepdims=True)
    return relative / total, (best + jnp.log(total / scores.shape[1]))[:, 0]


def tally(
    points: Float[Array, "n feature"], scores: Float[Array, "n node"], counted: Float[Array, " n"]
) -> Tallies:
    chances, evidence = responsibilities(scores)
    weighted = counted[:, None] * jnp.hstack([jnp.ones_like(points[:, :1]), points])
    sums = jnp.matmul(weighted.T, chances, precision="highest").T.astype(jnp.float64)
    return Tallies(sums[:, 0], sums[:, 1:], (counted * evidence).sum(dtype=jnp.float64))


def _curvature(basis: Array, shares: Array, ridge: Array | float) -> Array:
    normal = basis.T @ (shares[:, None] * basis)
    return normal + (ridge + 1e-10 * jnp.trace(normal)) * jnp.eye(len(normal))


@jax.jit
def gaussian_update(
    basis: Float[Array, "node basis"], tallies: Tallies, squares: Array, ridge: Array
) -> tuple[Float[Array, "basis feature"], Float[Array, ""]]:
    """The best weights and noise variance. ``squares`` sums the squares of all values."""
    shares, sums = tallies.shares, tallies.sums
    weights = jnp.linalg.solve(_curvature(basis, shares, ridge), basis.T @ sums)
    centers = basis @ weights
    misfit = squares + (centers * (shares[:, None] * centers - 2 * sums)).sum()
    # Below this floor the scores of float32 points would be rounding.
    return weights, jnp.maximum(misfit, 1e-5 * squares) / (shares.sum() * sums.shape[1])


@jax.jit
def poisson_update(
    basis: Float[Array, "node basis"],
    tallies: Tallies,
    weights: Float[Array, "basis feature"],
    log_means: Float[Array, " feature"],
) -> Float[Array, "basis feature"]:
    """Better weights of the log-rates ``log_means + basis @ weights``, under a unit normal prior.

    Newton's steps share one curvature, scaled to each feature's mean rate, and each feature takes
    the length that serves it best. So the likelihood never falls.
    """
    shares, sums = tallies.shares[:, None], tallies.sums
    values, vectors = jnp.linalg.eigh(_curvature(basis, tallies.shares, 0.0))
    lengths = jnp.array(_STEP_LENGTHS)

    def improve(_: int, weights: Array) -> Array:
        logs = log_means + basis @ weights
        gradient = basis.T @ (sums - shares * jnp.exp(logs)) - weights
        step = vectors @ (vectors.T @ gradient / (values[:, None] * jnp.exp(log_means) + 1))
        change = basis @ step

        def merit(length: Array) -> Array:
            moved = jnp.minimum(logs + length * change, 80)
            prior = ((weights + length * step) ** 2).sum(0) / 2
            return (sums * moved - shares * jnp.exp(moved)).sum(0) - prior

        return weights + lengths[jax.lax.map(merit, lengths).argmax(0)] * step

    return jax.lax.fori_loop(0, _NEWTON_STEPS, improve, weights)
