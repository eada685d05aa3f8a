"""Least squares over x >= 0 by Lawson and Hanson's active set, for solutions with few terms.

Its cost grows with the number of terms and hardly with the number of unknowns, and it starts from
a nearby solution. That suits many resampled data sets. It has no derivative; `nnls` does.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int

from jaxsed.solvers.nonnegative import Solution, positive_solver


class _State(NamedTuple):
    unknown: Int[Array, " slot"]
    x: Float[Array, " slot"]
    used: Bool[Array, " slot"]
    steps: Array
    done: Array
    full: Array


@jax.jit
def sparse_nnls(
    kernel: Float[Array, "n point"],
    data: Float[Array, " point"],
    *,
    gram: Float[Array, "n n"],
    free: Bool[Array, " n"],
    index: Int[Array, " slot"],
    start: Float[Array, " slot"],
    tolerance: ArrayLike = 0.0,
) -> Solution:
    """Minimise |x @ kernel - data|^2, from the amounts ``start`` of the unknowns ``index``.

    ``gram`` is kernel @ kernel.T. A solution with more terms than there are slots does not
    converge. Slots that start at 0 are empty. It stops within about ``tolerance`` of the least
    chi2.
    """
    slots, moment = jnp.arange(len(index)), kernel @ data
    norms = jnp.sqrt(jnp.diag(gram))
    scale = jnp.where(free & (norms > 1e-7 * norms.max()), 1 / norms, 0.0)
    size = jnp.linalg.norm(data) + 1e-300
    negligible = jnp.maximum(1e-11 * size, tolerance / (2 * size))

    def residual(index: Array, x: Array) -> Array:
        return data - x @ kernel[index]

    def step(state: _State) -> _State:
        index, x, used = state[:3]
        matrix = jnp.where(used & used[:, None], gram[index[:, None], index], jnp.eye(len(used)))
        goal = positive_solver(matrix)(moment[index] * used)
        room = jnp.where(used & (goal <= 0), x / (x - goal + 1e-300), jnp.inf)
        blocked, first = room.min() <= 1, jnp.argmin(room)
        used &= ~(blocked & (slots == first))
        moved = jnp.maximum(x + jnp.minimum(room.min(), 1) * (goal - x), 0) * used

        pull = (scale * (kernel @ residual(index, moved))).at[index].multiply(1.0 - used)
        enters = ~blocked & (pull.max() > negligible)
        slot = enters & (slots == jnp.argmin(used)) & ~used
        # A newcomer that leaves at once had entered by rounding alone.
        done = jnp.where(blocked, x[first] == 0, ~enters)
        index = jnp.where(slot, jnp.argmax(pull), index)
        return _State(index, moved, used | slot, state.steps + 1, done, enters & used.all())

    used = (start > 0) & (scale[index] > 0)
    end = jax.lax.while_loop(
        lambda state: ~(state.done | state.full) & (state.steps < 50 * len(slots)),
        step,
        _State(index, start * used, used, jnp.array(0), jnp.array(False), jnp.array(False)),
    )
    chi2 = jnp.sum(residual(end.unknown, end.x) ** 2)
    x = jnp.zeros(len(kernel)).at[end.unknown].add(end.x)
    return Solution(x, chi2, end.done & jnp.isfinite(chi2))
