"""The most regular solution that fits the data as well as the best one, statistically."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float

from jaxsed.solvers.nonnegative import GAP, Iterate, Objective, Solution, nnls
from jaxsed.solvers.normal import NormalEquations
from jaxsed.solvers.penalties import Penalty

_TOLERANCE = 1e-5  # of the rise in chi2
_REACH = 30.0  # of log(alpha) from its first guess
_STRIDE = 4.0  # its longest step
_LOOSEST = 0.3  # of the rise in chi2: the gap at which the first solve stops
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


class _Target(NamedTuple):
    """The rise in chi2 to aim for, and alpha as a function of a position that starts at 0."""

    problem: NormalEquations
    best: Array
    allowed: Array
    guess: Array
    ceiling: Array

    def alpha(self, position: Array) -> Array:
        return 1 / (jnp.exp(-position) / self.guess + 1 / self.ceiling)

    def excess(self, x: Array) -> Array:
        rise = (x - self.best) @ (self.problem.gram @ (x + self.best) - 2 * self.problem.moment)
        return jnp.log(jnp.maximum(rise / self.allowed, 1e-6))


class _Search(NamedTuple):
    at: Array
    solved: Array  # the position of `iterate`
    iterate: Iterate
    gap: Array
    low: Array
    high: Array
    rounds: Array
    done: Array


def _search(target: _Target, penalty: Penalty, root: Array | None) -> _Search:
    """Newton's method in a bracket. It stops at the end of its reach if there is no root.

    Each solve starts from the last, and goes only as far as the error in alpha makes worthwhile.
    """
    objective = Objective(target.problem, penalty, root)
    unit = target.allowed / objective.total

    def step(state: _Search) -> _Search:
        at, alpha, exact = state.at, target.alpha(state.at), state.gap <= GAP
        iterate = objective.follow(state.iterate, alpha, state.gap)
        change = iterate.response * (1 - alpha / target.ceiling)
        value, slope = jax.jvp(lambda x: target.excess(x * objective.free), (iterate.x,), (change,))
        # Stopping short adds up to the gap to chi2, so a small excess says nothing of the root.
        sure = exact | (jnp.abs(jnp.expm1(value)) > 2.5 * state.gap / unit)
        low = jnp.where((value < 0) & sure, at, state.low)
        high = jnp.where((value > 0) & sure, at, state.high)
        move = jnp.clip(-value / jnp.maximum(slope, 1e-9), -_STRIDE, _STRIDE)
        guess = jnp.clip(at + move, -_REACH, _REACH)
        inside = (guess > low) & (guess < high) | (jnp.abs(guess) == _REACH)
        guess = jnp.where(inside, guess, (low + high) / 2)
        error = jnp.minimum(jnp.abs(value), jnp.abs(guess - at))
        gap = jnp.minimum(_LOOSEST * unit * error**2, state.gap * jnp.where(error > 2, 0.9, 0.3))
        gap = jnp.where(error < 0.1, GAP, jnp.maximum(gap, GAP))
        done = exact & ((jnp.abs(value) < _TOLERANCE) | (high - low < 1e-6))
        return _Search(guess, at, iterate, gap, low, high, state.rounds + 1, done)

    zero = jnp.zeros(())
    first = objective.first(target.alpha(zero))
    gap = jnp.maximum(_LOOSEST * unit, GAP)
    start = _Search(zero, zero, first, gap, zero - _REACH, zero + _REACH, zero, jnp.array(False))
    return jax.lax.while_loop(lambda state: ~state.done & (state.rounds < 60), step, start)


@jax.jit
def regularize(
    problem: NormalEquations,
    penalty: Penalty,
    *,
    chi2_ratio: ArrayLike,
    best: Float[ArrayLike, " n"] | None = None,
    root: Float[Array, "n rank"] | None = None,
) -> Regularized:
    """Minimise chi2 + alpha * penalty over x >= 0, with alpha raising chi2 by ``chi2_ratio``.

    `f_ratio` gives the ratio for a confidence level. If even the prior fits that well, alpha is
    as large as makes a difference. ``best`` is the `nnls` solution, if that is known already.
    With `Entropy`, a ``root`` of low rank, with gram = root @ root.T, saves most of the time.
    """
    if best is None:
        plain = nnls(problem, penalty.prior > 0)
    else:
        plain = Solution(jnp.asarray(best), problem.chi2(jnp.asarray(best)), jnp.array(True))
    penalty = penalty.scaled(problem, plain.x)
    objective = Objective(problem, penalty)
    allowed = jnp.maximum((chi2_ratio - 1) * plain.chi2, _SMALLEST_RISE * problem.total + 1e-300)
    guess = 10 * allowed / (penalty.value(plain.x) + 1e-100)
    give = jnp.where(objective.free, 1 / jnp.diag(objective.bending(penalty.prior)), 0.0)
    ceiling = _STIFFEST * problem.gram.max() * give.mean()
    limits = jax.lax.stop_gradient((jnp.minimum(guess, ceiling), ceiling))
    target = _Target(problem, plain.x, allowed, *limits)
    end = _search(*jax.lax.stop_gradient((target, penalty, root)))

    def divide(linear: Callable[[Array], Array], y: Array) -> Array:
        slope = linear(jnp.ones(()))
        return y / jnp.where(slope > 1e-6, slope, jnp.inf)

    position = jax.lax.custom_root(
        lambda at: target.excess(objective.solution(end.iterate, target.alpha(at)).x),
        end.solved,
        lambda _, found: found,
        divide,
    )
    alpha = target.alpha(position)
    result = objective.solution(end.iterate, alpha)
    converged = plain.converged & result.converged & end.done
    return Regularized(result.x, result.chi2, converged, alpha, plain.chi2)
