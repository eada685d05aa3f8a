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
from jaxsed.solvers.penalties import Entropy, Penalty, Tikhonov

#: The objective is minimised to this fraction of y'y.
GAP = 1e-14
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


class Iterate(NamedTuple):
    x: Array
    z: Array  # multipliers of x >= 0
    response: Array  # dx / dlog(alpha)
    steps: Array
    converged: Array


class Objective:
    """(chi2 + alpha * penalty) / y'y, and the path to its minimum over x >= 0."""

    def __init__(
        self, problem: NormalEquations, penalty: Penalty, root: Array | None = None
    ) -> None:
        if root is not None and not isinstance(penalty, Entropy):
            raise ValueError("root needs a penalty whose Hessian is diagonal, such as Entropy")
        self._root = root
        self.problem, self.penalty, self.bending = problem, penalty, penalty.hessian()
        self.free = free = penalty.prior > 0
        self.total = jax.lax.stop_gradient(jnp.where(problem.total > 0, problem.total, 1.0))
        norms = jax.lax.stop_gradient(jnp.diag(problem.gram) * free)
        largest = jnp.where(norms.max() > 0, norms.max(), 1.0)
        self._start = jnp.sqrt(self.total / (norms + 1e-8 * largest)) / len(free)
        # Keeps an unknown that the data cannot see at 0, and those that are held out of the way.
        self._cost = jnp.where(free, 1e-12 * jnp.sqrt(largest / self.total), 1 / self._start)

    def _pull(self, x: Array, alpha: ArrayLike) -> Array:
        return self.free * alpha * self.penalty.gradient(x) / self.total

    def _plain_gradient(self, x: Array) -> Array:
        misfit = 2 * (self.problem.gram @ (x * self.free) - self.problem.moment)
        return self.free * misfit / self.total + self._cost

    def gradient(self, x: Array, alpha: ArrayLike) -> Array:
        return self._plain_gradient(x) + self._pull(x, alpha)

    def _newton(self, x: Array, barrier: Array, alpha: ArrayLike) -> Callable[[Array], Array]:
        """Divides by the Hessian; given a root of low rank, by Woodbury's identity."""
        if self._root is None:
            hessian = (2 * self.problem.gram + alpha * self.bending(x)) / self.total
            return positive_solver(self.free * self.free[:, None] * hessian + jnp.diag(barrier))
        scale = jax.lax.rsqrt(self.free * alpha / (self.total * x) + barrier)
        root = self._root * (self.free * scale * jnp.sqrt(2 / self.total))[:, None]
        inner = positive_solver(jnp.eye(root.shape[1]) + root.T @ root)

        def rough(vector: Array) -> Array:
            return vector - root @ inner(vector @ root)

        def solve(vector: Array) -> Array:
            first = rough(scale * vector)
            return scale * (first + rough(scale * vector - first - root @ (first @ root)))

        return solve

    def first(self, alpha: ArrayLike) -> Iterate:
        x = self._start
        z = jnp.maximum(self.gradient(x, alpha), 1 / (len(x) * x))
        return Iterate(x, z, 0 * x, jnp.array(0), jnp.array(False))

    def follow(self, start: Iterate, alpha: ArrayLike, gap: Array | float = GAP) -> Iterate:
        """Mehrotra's method, as far as the point where x * gradient(x) = gap / n."""
        floor = gap / len(self.free)

        def step(state: Iterate) -> Iterate:
            x, z, pull = state.x, state.z, self._pull(state.x, alpha)
            slope = self._plain_gradient(x) + pull
            solve = self._newton(x, z / x, alpha)

            def toward(product: Array) -> tuple[Array, Array, Array]:
                dx = solve(product / x - slope)
                dz = (product - z * dx) / x - z
                return dx, dz, 1 / jnp.maximum(jnp.maximum(-dx / x, -dz / z).max() / 0.99, 1.0)

            mean = jnp.mean(x * z)
            dx, dz, length = toward(jnp.zeros(()))
            reachable = jnp.mean((x + length * dx) * (z + length * dz))
            target = mean * (reachable / mean) ** 3
            product = jnp.where(target > floor, target - length * dx * dz, floor)
            dx, dz, length = toward(product)
            moved = x + length * dx, z + length * dz
            # A point on the way needs no more than to be near the path.
            final = gap <= GAP
            drift = jnp.abs(jnp.where(final, x * z, moved[0] * moved[1]) / floor - 1).max()
            centred = (drift < jnp.where(final, 0.5, 2.0)) & (length == 1)
            settled = jnp.abs(dx @ (product / x - slope)) < gap
            return Iterate(*moved, -solve(pull), state.steps + 1, centred & settled)

        return jax.lax.while_loop(
            lambda state: ~state.converged & (state.steps < start.steps + _MAX_STEPS),
            step,
            start._replace(converged=jnp.array(False)),
        )

    def solution(self, end: Iterate, alpha: ArrayLike) -> Solution:
        """The end of the path, with the derivative that its optimality conditions give it."""
        x = jax.lax.custom_root(
            lambda x: self.gradient(x, alpha) - GAP / len(x) / x,
            end.x,
            lambda _, found: found,
            lambda linear, y: positive_solver(jax.jacfwd(linear)(self._start))(y),
        )
        x = jnp.where(self.free & (self.problem.total > 0), x, 0.0)
        return Solution(x, self.problem.chi2(x), end.converged)


@jax.jit
def penalized(problem: NormalEquations, penalty: Penalty, alpha: ArrayLike) -> Solution:
    """Minimise chi2(x) + alpha * penalty(x) over x >= 0."""
    held = Objective(jax.lax.stop_gradient(problem), jax.lax.stop_gradient(penalty))
    weight = jax.lax.stop_gradient(alpha)
    return Objective(problem, penalty).solution(held.follow(held.first(weight), weight), alpha)


@jax.jit
def nnls(problem: NormalEquations, free: Bool[Array, " n"] | None = None) -> Solution:
    """Minimise chi2(x) over x >= 0, holding x at 0 where ``free`` is false.

    Unknowns on their bound come out vanishingly small rather than exactly 0.
    """
    size = len(problem.moment)
    prior = jnp.ones(size) if free is None else free.astype(float)
    return penalized(problem, Tikhonov(prior, jnp.zeros((0, size))), 0.0)
