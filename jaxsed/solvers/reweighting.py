"""Maximum-entropy weights, by Newton's method on the dual, which has one unknown per datum."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float

from jaxsed._core.blocking import on_cpu
from jaxsed.solvers.nonnegative import positive_solver

_TOLERANCE, _MAX_STEPS = 1e-13, 400
_EXACT = jax.lax.Precision.HIGHEST
#: The Hessian is summed over blocks of this many states, if that divides their number.
STATE_BLOCK = 1024


class Reweighted(NamedTuple):
    weights: Float[Array, " state"]
    multipliers: Float[Array, " row"]
    converged: Bool[Array, ""]


class _Dual(NamedTuple):
    matrix: Array
    data: Array
    log_prior: Array
    theta: Array
    scales: Array
    bounds: Array

    def logits(self, multipliers: Array) -> Array:
        return self.log_prior - jnp.matmul(self.matrix, self.scales * multipliers, precision=_EXACT)

    def value(self, multipliers: Array) -> Array:
        quadratic = multipliers @ (self.data + self.theta / 2 * multipliers)
        return jax.nn.logsumexp(self.logits(multipliers)) + quadratic

    def allowed(self, multipliers: Array) -> Array:
        return jnp.where(multipliers * self.bounds < 0, 0.0, multipliers)

    def newton(self, multipliers: Array) -> tuple[Array, Array]:
        """The step, and the gradient. A bound that holds keeps its multiplier at 0."""
        weights = jax.nn.softmax(self.logits(multipliers))
        mean = jnp.matmul(weights, self.matrix, precision=_EXACT)
        gradient = self.data + self.theta * multipliers - self.scales * mean
        free = ~((multipliers == 0) & (gradient * self.bounds > 0))

        def add(total: Array, block: tuple[Array, Array]) -> tuple[Array, None]:
            spread = (block[0] - mean) * jnp.sqrt(block[1])[:, None]
            return total + jnp.matmul(spread.T, spread, precision=_EXACT), None

        even = on_cpu() and not len(weights) % STATE_BLOCK
        size, rows = STATE_BLOCK if even else len(weights), len(mean)
        blocks = self.matrix.reshape(-1, size, rows), weights.reshape(-1, size)
        covariance, _ = jax.lax.scan(add, jnp.zeros((rows, rows)), jax.lax.stop_gradient(blocks))
        scales = free * self.scales
        hessian = covariance * scales * scales[:, None] + self.theta * jnp.eye(rows)
        return -positive_solver(jax.lax.stop_gradient(hessian))(free * gradient), gradient


def _minimize(dual: _Dual, start: Array) -> tuple[Array, Array]:
    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        at, value, count, _ = state
        direction, gradient = dual.newton(at)
        negligible = _TOLERANCE * (1 + jnp.abs(at) @ jnp.abs(dual.data))

        def attempt(length: Array) -> tuple[Array, ...]:
            moved = dual.allowed(at + length * direction)
            return length, moved, dual.value(moved)

        def too_far(trial: tuple[Array, ...]) -> Array:
            length, moved, reached = trial
            enough = value + 0.1 * gradient @ (moved - at) + negligible
            return (reached > enough) & (length > 1e-14)

        _, moved, reached = jax.lax.while_loop(
            too_far, lambda trial: attempt(trial[0] / 3), attempt(jnp.ones(()))
        )
        return moved, reached, count + 1, -gradient @ direction < negligible

    end = jax.lax.while_loop(
        lambda state: ~state[3] & (state[2] < _MAX_STEPS) & jnp.isfinite(state[1]),
        step,
        (start, dual.value(start), jnp.array(0), jnp.array(False)),
    )
    return end[0], end[3]


@jax.jit
def maximum_entropy(
    matrix: Float[Array, "state row"],
    data: Float[Array, " row"],
    *,
    prior: Float[Array, " state"],
    theta: ArrayLike,
    scales: ArrayLike = 1.0,
    bounds: ArrayLike = 0.0,
    start: ArrayLike = 0.0,
) -> Reweighted:
    """Minimise |scales * (weights @ matrix) - data|^2 / 2 + theta * KL(weights, prior).

    The weights sum to 1. Where ``bounds`` is 1 or -1, the datum is an upper or a lower bound, and
    only its violation counts. ``start`` takes the multipliers of a similar problem.
    """
    scales, bounds, start = (jnp.full(len(data), value, float) for value in (scales, bounds, start))
    log_prior = jnp.where(prior > 0, jnp.log(jnp.where(prior > 0, prior, 1)), -jnp.inf)
    dual = _Dual(matrix, data, log_prior, jnp.asarray(theta, float), scales, bounds)
    found, converged = _minimize(*jax.lax.stop_gradient((dual, dual.allowed(start))))
    # At the minimum one more step is 0, and its derivative is that of the solution.
    found = dual.allowed(found + dual.newton(found)[0])
    return Reweighted(jax.nn.softmax(dual.logits(found)), found, converged)
