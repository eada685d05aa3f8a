"""Leading eigenpairs of a sparse symmetric matrix S with eigenvalues in [-1, 1].

The method is LOBPCG (Knyazev 2001) on L = I - S, whose small eigenvalues keep their relative
precision. It is preconditioned by a Chebyshev polynomial and, if given, by a coarse graph.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxsed._core.blocking import on_cpu
from jaxsed.solvers.sparse import SparseRows, multiply

_LONGEST_POLYNOMIAL, _RUN = 200, 256


class Coarse(NamedTuple):
    """The eigenpairs of L among vectors that are a multiple of ``profile`` in each patch."""

    patches: Int[Array, " row"]
    profile: Float[Array, " row"]  # of unit length in each patch
    values: Float[Array, " mode"]  # ascending
    vectors: Float[Array, "patch mode"]

    def expand(self, amounts: Float[Array, "mode vector"]) -> Float[Array, "row vector"]:
        return self.profile[:, None] * _dot(self.vectors, amounts)[self.patches]

    def reduce(self, vectors: Float[Array, "row vector"]) -> Float[Array, "mode vector"]:
        sums = jax.ops.segment_sum(self.profile[:, None] * vectors, self.patches, len(self.vectors))
        return _dot(self.vectors.T, sums)


class Eigenpairs(NamedTuple):
    """The whole block, descending. Only the first ``count`` pairs were asked to converge."""

    values: Float[Array, " vector"]
    vectors: Float[Array, "row vector"]
    residuals: Float[Array, " vector"]  # |S v - value v|
    converged: Bool[Array, ""]
    iterations: Int[Array, ""]


class _State(NamedTuple):
    basis: Array  # [vector, row]: the Ritz vectors, then the last step's directions
    image: Array  # L basis
    values: Array
    residuals: Array
    roughness: Array  # how many times further off than the block's end the residuals' modes lie
    iterations: Array


def _dot(a: Array, b: Array) -> Array:
    return jnp.matmul(a, b.astype(a.dtype), precision="highest")


def _whitening(gram: Array, floor: float) -> Array:
    """Combinations that are orthonormal. Those that would be made of rounding are zero."""
    scale = jnp.where(jnp.diag(gram) > 1e-24, lax.rsqrt(jnp.diag(gram)), 0)
    values, vectors = jnp.linalg.eigh(gram * scale * scale[:, None])
    return scale[:, None] * vectors * jnp.where(values > floor, lax.rsqrt(jnp.abs(values)), 0)


def _overlaps(basis: Array, image: Array) -> Array:
    """Of the basis with itself and with its image. A CPU takes runs of rows that fit its cache."""
    rows = basis.shape[1]
    run = _RUN if on_cpu() and rows % _RUN == 0 else rows

    def add(index: Array, total: Array) -> Array:
        own, other = (lax.dynamic_slice_in_dim(x, index * run, run, 1) for x in (basis, image))
        return total + jnp.stack([_dot(own, own.T), _dot(own, other.T)])

    return lax.fori_loop(0, rows // run, add, jnp.zeros((2, len(basis), len(basis))))


def _rayleigh_ritz(basis: Array, image: Array, block: int) -> tuple[Array, Array]:
    """The best values, and the combinations that give their vectors and then their steps."""
    gram, energy = _overlaps(basis, image)
    white = _whitening(gram, 1e3 * float(jnp.finfo(basis.dtype).eps))
    unused = jnp.diag(4.0 * (white == 0).all(0))
    values, vectors = jnp.linalg.eigh(white.T @ energy @ white + unused)
    best, rest = white @ vectors[:, :block], white @ vectors[:, block:]
    steps = jnp.linalg.qr(rest.T @ gram[:, :block])[0]
    return values[:block], jnp.hstack([best, rest @ steps])


def _precondition(
    matrix: SparseRows, coarse: Coarse | None, residuals: Array, last: Array
) -> Array:
    """A rough solution z of L z = residuals: smooth, correct on the coarse graph, smooth again.

    That is symmetric and positive definite, as convergence requires. ``last`` is the block's last
    Ritz value.
    """
    real, low, inverse = residuals.dtype, last, 0.0
    if coarse is not None:
        # Steps between patches make the coarse values too high, all by about the same factor.
        values = coarse.values / jnp.maximum(coarse.values[residuals.shape[1] - 1] / last, 1)
        inverse = (1.5 / jnp.maximum(values, last)).astype(real)[:, None]
        low = jnp.maximum(jnp.median(values), last)
    low = jnp.clip(2 * low, 2 / _LONGEST_POLYNOMIAL**2, 0.5)
    middle, half = (2 + low) / 2, (2 - low) / 2
    degree = jnp.ceil(0.8 * jnp.sqrt(2 / low)).astype(int)

    def step(index: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        z, change, rho = state
        left = residuals - z + multiply(matrix, z)
        restart, new = index == degree + 1, 1 / (2 * middle / half - rho)
        keep = jnp.where(restart, 0, new * rho).astype(real)
        gain = jnp.where(restart, 1 / middle, 2 * new / half).astype(real)
        change = lax.cond(
            index == degree,
            lambda: 0 * left if coarse is None else coarse.expand(coarse.reduce(left) * inverse),
            lambda: keep * change + gain * left,
        )
        return z + change, change, jnp.where(restart, half / middle, new)

    first = residuals / middle.astype(real)
    return lax.fori_loop(1, 2 * degree + 1, step, (first, first, half / middle))[0]


@partial(jax.jit, static_argnames="count")
def eigenpairs(
    matrix: SparseRows,
    start: Float[Array, "row vector"],
    *,
    count: int,
    coarse: Coarse | None = None,
    tolerance: float = 1e-6,
    max_iterations: int = 200,
) -> Eigenpairs:
    """Refine a block of vectors, a few more than ``count``, in the precision of ``start``.

    A value's error is taken as its squared residual over the gap to the modes that make up that
    residual. It must fall below ``tolerance``, and below 1e-4 of the distance of value ``count``
    from 1. The iteration stops short of that if the residuals reach rounding. Rows of zeros may
    pad the matrix, if they are zero in ``start`` too.
    """
    block, real = start.shape[1], start.dtype

    def unsettled(state: _State, rounding: float) -> Array:
        error = jnp.minimum(tolerance, 1e-4 * jnp.abs(state.values[count - 1]))
        gaps = jnp.maximum((state.values[-1] - state.values) * state.roughness, error)
        return (state.residuals > jnp.maximum(jnp.sqrt(error * gaps), rounding))[:count].any()

    def unfinished(state: _State) -> Array:
        going = unsettled(state, 10 * float(jnp.finfo(real).eps))
        return going & (state.iterations < max_iterations)

    def residual_vectors(basis: Array, image: Array, values: Array) -> Array:
        return image[:block] - basis[:block] * values.astype(real)[:, None]

    def directions(state: _State) -> tuple[Array, Array]:
        vectors = residual_vectors(state.basis, state.image, state.values)
        vectors = (vectors / jnp.maximum(state.residuals, 1e-30)[:, None]).T
        new = _precondition(matrix, coarse, vectors, state.values[-1])
        # The product is about 1 over the typical eigenvalue of L in each residual.
        slowness = 2 * state.values[-1] * (new * vectors).sum(0)
        return new, 1 / jnp.clip(slowness, 0.01, 1)

    def iterate(state: _State) -> _State:
        first = state.iterations == 0
        new, roughness = lax.cond(first, lambda _: (start, state.roughness), directions, state)
        new -= _dot(state.basis.T, _dot(state.basis, new))
        basis = jnp.vstack([state.basis, new.T])
        image = jnp.vstack([state.image, (new - multiply(matrix, new)).T])
        values, mixing = _rayleigh_ritz(basis, image, block)
        basis, image = (_dot(mixing.T.astype(real), each) for each in (basis, image))
        norms = jnp.linalg.norm(residual_vectors(basis, image, values), axis=1)
        return _State(basis, image, values, norms, roughness, state.iterations + 1)

    empty, ones = jnp.zeros((2 * block, len(start)), real), jnp.ones(block)
    first = _State(empty, empty, ones, ones.astype(real), ones, jnp.asarray(0))
    last = lax.while_loop(unfinished, iterate, first)
    converged = ~unsettled(last, 1e-14) & jnp.isfinite(last.residuals).all()
    return Eigenpairs(
        1 - last.values, last.basis[:block].T, last.residuals, converged, last.iterations
    )
