"""The array steps of a beam search for a few non-negative columns that fit the data.

Columns have unit length. A support is a row of column numbers.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_solve, solve_triangular
from jaxtyping import Array, Float, Int

from jaxsed._core.blocking import map_items, on_cpu
from jaxsed._core.fusion import finished

#: Screening keeps one number for each block of this many columns.
BLOCK = 64
_TILE = 128  # parents whose products stay in a CPU's cache
#: A column is redundant if its part outside the others' span has a squared length below this.
_REDUNDANT = 1e-12
_EXACT = jax.lax.Precision.HIGHEST


@jax.jit
def block_peaks(
    residuals: Float[Array, "parent row"], columns: Float[Array, "block member row"]
) -> Float[Array, "parent block"]:
    """The largest product of each residual with the columns of each block."""

    def peaks(tile: Array) -> Array:
        products = finished(
            jnp.matmul(columns.reshape(-1, tile.shape[1]), tile.T, precision=_EXACT)
        )
        return products.reshape(*columns.shape[:2], -1).max(axis=1).T

    tile = _TILE if on_cpu() else len(residuals)
    found = jax.lax.map(peaks, residuals.reshape(-1, min(tile, len(residuals)), columns.shape[-1]))
    return found.reshape(len(residuals), -1)


@jax.jit
def block_products(
    residuals: Float[Array, "pair row"],
    columns: Float[Array, "block member row"],
    block: Int[Array, " pair"],
) -> Float[Array, "pair member"]:
    return (columns[block] * residuals[:, None]).sum(-1)


class Fit(NamedTuple):
    weights: Float[Array, "*support size"]
    residual: Float[Array, "*support row"]
    #: infinite unless every weight is positive
    chi2: Float[Array, " *support"]


def _fit(members: Array, data: Array) -> tuple[Fit, Array]:
    gram = jnp.matmul(members, members.T, precision=_EXACT)
    factor = jax.lax.linalg.cholesky(gram, symmetrize_input=False)
    weights = cho_solve((factor, True), (members * data).sum(-1))
    residual = data - (weights[:, None] * members).sum(0)
    sound = (weights > 0).all() & (jnp.diag(factor) ** 2 > _REDUNDANT).all()
    return Fit(weights, residual, jnp.where(sound, (residual**2).sum(), jnp.inf)), factor


@jax.jit
def fit_supports(members: Float[Array, "support size row"], data: Float[Array, " row"]) -> Fit:
    """Least squares of each support's columns."""
    return jax.vmap(lambda own: _fit(own.astype(data.dtype), data)[0])(members)


@jax.jit
def extended_chi2(
    members: Float[Array, "support size row"],
    data: Float[Array, " row"],
    columns: Float[Array, "*column row"],
) -> Float[Array, "support column"]:
    """chi2 once a column joins a support and all weights are fitted again; infinite as in `Fit`."""
    columns = columns.reshape(-1, len(data)).astype(data.dtype)
    lengths = (columns**2).sum(-1)

    def extend(own: Array) -> Array:
        own = own.astype(data.dtype)
        fit, factor = _fit(own, data)
        basis = solve_triangular(factor, own, lower=True)
        rows = jnp.vstack([fit.residual, basis, solve_triangular(factor.T, basis)])
        pull, *rest = jnp.matmul(rows, columns.T, precision=_EXACT)
        outside = lengths - sum(part**2 for part in rest[: len(own)])
        weight = pull / outside
        sound = (pull > 0) & (outside > _REDUNDANT)
        for old, change in zip(fit.weights, rest[len(own) :], strict=True):
            sound &= old > change * weight
        return jnp.where(sound, (fit.residual**2).sum() - pull * weight, jnp.inf)

    return map_items(extend, members, 64)


@jax.jit
def best_pair_gains(
    firsts: Float[Array, "first row"], seconds: Float[Array, "second row"], data: Array
) -> Float[Array, " first"]:
    """For each first column, the most that it and a second one lower chi2, both being positive."""
    own, other = firsts @ data, (seconds @ data)[:, None]
    overlap = jnp.matmul(seconds, firsts.T, precision=_EXACT)
    pull, outside = other - overlap * own, 1 - overlap**2
    sound = (pull > 0) & (own > overlap * other) & (outside > _REDUNDANT)
    return jnp.where(sound, own**2 + pull**2 / outside, 0).max(axis=0)
