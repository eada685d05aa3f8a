"""Least squares over x >= 0, plain or penalised, by a primal-dual interior-point method.

It takes some 20 Cholesky factorisations whatever the data, which suits ``vmap`` and a GPU better
than an active-set method does. Derivatives come from the optimality conditions.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_factor, cho_solve
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float

from jaxsed.solvers.normal import NormalEquations
from jaxsed.solvers.penalties import Penalty, Tikhonov

#: The objective is minimised to this fraction of y'y.
_GAP = 1e-14
_MAX_STEPS = 100


class Solution(NamedTuple):
    x: Float[Array, " n"]
    chi2: Float[Array, ""]
    converged: Bool[Array, ""]


def positive_solver(matrix: Array) -> Callable[[Array], Array]:
    """Factorise a positive matrix that rounding may have left slightly singular."""
    scale = jax.lax.rsqrt(jnp.diag(matrix))
    factor = cho_factor(matrix * scale * scale[:, None] + 1e-13 * jnp.eye(len(scale)), lower=True)
    return lambda vector: scale * cho_solve(factor, scale * vector)


class _Iterate(NamedTuple):
    x: Array
    z: Array  # multipliers of x >= 0
    steps: Array
    converged: Array


def _follow_path(
    gradient: Callable[[Array], Array], hessian: Callable[[Array], Array], start: Array
) -> tuple[Array, Array]:
    """Mehrotra's method, as far as the point where x * gradient(x) = _GAP / n."""
    floor = _GAP / len(start)

    def step(state: _Iterate) -> _Iterate:
        x, z = state.x, state.z
        slope, solve = gradient(x), positive_solver(hessian(x) + jnp.diag(z / x))

        def toward(product: Array | float) -> tuple[Array, Array, Array]:
            dx = solve(product / x - slope)
            dz = (product - z * dx) / x - z
            return dx, dz, 1 / jnp.maximum(jnp.maximum(-dx / x, -dz / z).max() / 0.99, 1.0)

        gap = jnp.mean(x * z)
        dx, dz, length = toward(0.0)
        reachable = jnp.mean((x + length * dx) * (z + length * dz))
        target = gap * (reachable / gap) ** 3
        product = jnp.where(target > floor, target - length * dx * dz, floor)
        dx, dz, length = toward(product)
        centred = (jnp.abs(x * z / floor - 1).max() < 0.5) & (length == 1)
        settled = jnp.abs(dx @ (product / x - slope)) < _GAP
        return _Iterate(x + length * dx, z + length * dz, state.steps + 1, centred & settled)

    multipliers = jnp.maximum(gradient(start), 1 / (len(start) * start))
    end = jax.lax.while_loop(
        lambda state: ~state.converged & (state.steps < _MAX_STEPS),
        step,
        _Iterate(start, multipliers, jnp.array(0), jnp.array(False)),
    )
    return end.x, end.converged.astype(float)  # custom_root cannot return a boolean


@jax.jit
def penalized(problem: NormalEquations, penalty: Penalty, alpha: ArrayLike) -> Solution:
    """Minimise chi2(x) + alpha * penalty(x) over x >= 0."""
    free = penalty.prior > 0
    total = jax.lax.stop_gradient(jnp.where(problem.total > 0, problem.total, 1.0))
    norms = jax.lax.stop_gradient(jnp.diag(problem.gram) * free)
    largest = jnp.where(norms.max() > 0, norms.max(), 1.0)
    start = jnp.sqrt(total / (norms + 1e-8 * largest)) / len(free)
    # Keeps an unknown that the data cannot see at 0, and those that are held out of the way.
    cost = jnp.where(free, 1e-12 * jnp.sqrt(largest / total), 1 / start)

    def gradient(x: Array) -> Array:
        misfit = 2 * (problem.gram @ (x * free) - problem.moment)
        return free * (misfit + alpha * penalty.gradient(x)) / total + cost

    def hessian(x: Array) -> Array:
        return free * free[:, None] * (2 * problem.gram + alpha * penalty.hessian(x)) / total

    barrier = _GAP / len(free)
    x, converged = jax.lax.custom_root(
        lambda x: gradient(x) - barrier / x,
        start,
        lambda _, start: _follow_path(gradient, hessian, start),
        lambda linear, y: positive_solver(jax.jacfwd(linear)(start))(y),
        has_aux=True,
    )
    x = jnp.where(free & (problem.total > 0), x, 0.0)
    return Solution(x, problem.chi2(x), converged > 0)


@jax.jit
def nnls(problem: NormalEquations, free: Bool[Array, " n"] | None = None) -> Solution:
    """Minimise chi2(x) over x >= 0, holding x at 0 where ``free`` is false.

    Unknowns on their bound come out vanishingly small rather than exactly 0.
    """
    size = len(problem.moment)
    prior = jnp.ones(size) if free is None else free.astype(float)
    return penalized(problem, Tikhonov(prior, jnp.zeros((0, size))), 0.0)
