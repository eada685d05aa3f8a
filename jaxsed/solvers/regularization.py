"""The most regular solution that fits the data as well as the best one, statistically."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float

from jaxsed.solvers.nonnegative import nnls, penalized
from jaxsed.solvers.normal import NormalEquations
from jaxsed.solvers.penalties import Penalty

_TOLERANCE = 1e-5  # of the rise in chi2
_REACH = 30.0  # of log(alpha) from its first guess
#: A rise in chi2 below this fraction of y'y is lost in rounding.
_SMALLEST_RISE = 1e-10
#: So are the data, once the penalty's curvature exceeds theirs by this factor.
_STIFFEST = 1e10


class Regularized(NamedTuple):
    x: Float[Array, " n"]
    chi2: Float[Array, ""]
    converged: Bool[Array, ""]
    alpha: Float[Array, ""]
    best_chi2: Float[Array, ""]  # without the penalty


def f_ratio(confidence: float, degrees_of_freedom: float) -> float:
    """The factor by which chi2 may rise before an F test at this confidence notices."""
    from scipy.special import fdtri

    return float(fdtri(degrees_of_freedom, degrees_of_freedom, confidence))


class _Search(NamedTuple):
    at: Array
    previous: Array
    value: Array  # at `previous`
    low: Array
    high: Array
    steps: Array


def _rising_root(function: Callable[[Array], Array], start: Array) -> tuple[Array, Array]:
    """A bracketed secant search. It stops at the end of its reach if there is no root."""

    def done(state: _Search) -> Array:
        return (jnp.abs(state.value) < _TOLERANCE) | (state.high - state.low < 1e-6)

    def step(state: _Search) -> _Search:
        at, value = state.at, function(state.at)
        low, high = jnp.where(value < 0, at, state.low), jnp.where(value < 0, state.high, at)
        slope = jnp.where(state.steps == 0, 1.0, (value - state.value) / (at - state.previous))
        guess = jnp.clip(at - jnp.clip(value / jnp.maximum(slope, 1e-9), -5, 5), -_REACH, _REACH)
        inside = (guess > low) & (guess < high) | (jnp.abs(guess) == _REACH)
        guess = jnp.where(inside, guess, (low + high) / 2)
        return _Search(guess, at, value, low, high, state.steps + 1)

    first = _Search(start, start, jnp.inf + start, start - _REACH, start + _REACH, jnp.array(0))
    end = jax.lax.while_loop(lambda state: ~done(state) & (state.steps < 60), step, first)
    return end.previous, done(end).astype(float)


@jax.jit
def regularize(problem: NormalEquations, penalty: Penalty, *, chi2_ratio: ArrayLike) -> Regularized:
    """Minimise chi2 + alpha * penalty over x >= 0, with alpha raising chi2 by ``chi2_ratio``.

    `f_ratio` gives the ratio for a confidence level. If even the prior fits that well, alpha is
    as large as makes a difference.
    """
    best = nnls(problem, penalty.prior > 0)
    penalty = penalty.scaled(problem, best.x)
    allowed = jnp.maximum((chi2_ratio - 1) * best.chi2, _SMALLEST_RISE * problem.total + 1e-300)
    guess = allowed / (penalty.value(best.x) + 1e-100)
    give = jnp.where(penalty.prior > 0, 1 / jnp.diag(penalty.hessian(penalty.prior)), 0.0)
    ceiling = _STIFFEST * problem.gram.max() * give.mean()
    guess, ceiling = jax.lax.stop_gradient((jnp.minimum(guess, ceiling), ceiling))

    def alpha_at(position: Array) -> Array:
        return 1 / (jnp.exp(-position) / guess + 1 / ceiling)

    def excess(position: Array) -> Array:
        x = penalized(problem, penalty, alpha_at(position)).x
        rise = (x - best.x) @ (problem.gram @ (x + best.x) - 2 * problem.moment)
        return jnp.log(jnp.maximum(rise / allowed, 1e-6))

    def divide(linear: Callable[[Array], Array], y: Array) -> Array:
        slope = linear(jnp.ones(()))
        return y / jnp.where(slope > 1e-6, slope, jnp.inf)

    position, found = jax.lax.custom_root(excess, jnp.zeros(()), _rising_root, divide, has_aux=True)
    alpha = alpha_at(position)
    result = penalized(problem, penalty, alpha)
    converged = best.converged & result.converged & (found > 0)
    return Regularized(result.x, result.chi2, converged, alpha, best.chi2)
