"""Small non-linear least-squares problems with bounds, made to be mapped over a batch."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

_TOLERANCE = 1e-7  # of chi2


class Minimum(NamedTuple):
    x: Float[Array, " n"]
    residuals: Float[Array, " point"]
    #: of x, for residuals of unit variance
    covariance: Float[Array, "n n"]
    converged: Bool[Array, ""]


def levenberg_marquardt(
    residuals: Callable[[Array], Array], start: Array, low: Array, high: Array, *, steps: int = 60
) -> Minimum:
    """Minimise the sum of squares. An unknown that presses on a bound stays there."""
    identity = jnp.eye(len(start))

    def linearised(x: Array) -> tuple[Array, Array, Array]:
        value, derivative = jax.linearize(residuals, x)
        slopes = jax.vmap(derivative)(identity)
        gram = jnp.matmul(slopes, slopes.T, precision="highest")
        return value, gram, jnp.matmul(slopes, value, precision="highest")

    def damped(gram: Array, damping: Array | float) -> Array:
        return gram + identity * (damping * jnp.diag(gram) + 1e-14 * jnp.trace(gram) + 1e-300)

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        x, damping, count, _ = state
        value, gram, gradient = linearised(x)
        free = ~((x <= low) & (gradient > 0) | (x >= high) & (gradient < 0))
        system = damped(gram * free * free[:, None], damping)
        trial = jnp.clip(x - jnp.linalg.solve(system, gradient * free), low, high)
        chi2 = jnp.sum(value**2)
        gain = chi2 - jnp.sum(residuals(trial) ** 2)
        done = jnp.abs(gain) <= _TOLERANCE * chi2 + 1e-24
        better = gain > 0
        return jnp.where(better, trial, x), damping * jnp.where(better, 0.2, 6.0), count + 1, done

    first = (jnp.clip(start, low, high), jnp.array(1e-3), jnp.array(0), jnp.array(False))
    x, _, _, done = jax.lax.while_loop(lambda s: ~s[3] & (s[2] < steps), step, first)
    value, gram, _ = linearised(x)
    return Minimum(x, value, jnp.linalg.inv(damped(gram, 0.0)), done)
