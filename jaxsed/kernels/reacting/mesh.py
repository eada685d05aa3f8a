"""Where the nodes and the time steps lie, and how a solution is read between them.

Both follow the steepness v L / D of the run: a boundary that has crossed the share x of the
column is sqrt(2 x / steepness) of it wide, and the pellet is 1 / steepness thick.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def _rounded(value: Array) -> Array:
    """In steps of sqrt(2), so that a small change in a parameter leaves the mesh where it is."""
    return 2 ** (jnp.round(2 * jnp.log2(jax.lax.stop_gradient(value))) / 2)


def _spread(effort: Callable[[Array], Array], count: int) -> Array:
    """Points from 0 to 1, between which the rising function ``effort`` grows evenly."""
    wanted = jnp.linspace(effort(jnp.zeros(())), effort(jnp.ones(())), count + 1)

    def halve(low: Array, width: Array) -> tuple[Array, None]:
        return jnp.where(effort(low + width) < wanted, low + width, low), None

    points = jax.lax.scan(halve, jnp.zeros(count + 1), 0.5 ** jnp.arange(1, 45))[0]
    return points.at[0].set(0).at[-1].set(1)


def nodes(steepness: Array, cells: int) -> Float[Array, " node"]:
    """Shares of the column, from the wall that the species leave to the one where they land."""
    steep = _rounded(steepness)

    def effort(x: Array) -> Array:
        return jnp.sqrt(2 * steep * x + 0.6) - 2 * jnp.log(1 - x + 2 / steep) + 3 * x

    return _spread(effort, cells)


def clock(steepness: Array, crossing_s: Array, end_s: Array, steps: int) -> Float[Array, " step"]:
    """Times in which a boundary moves by a fixed share of its width, whatever its speed.

    The fastest species takes ``crossing_s`` to cross the column. Any boundary that is still there
    afterwards is slower, so the steps grow, as fast as the build-up of the pellet allows.
    """
    steep, end = _rounded(steepness), _rounded(end_s * 2**0.25)
    reach = jnp.sqrt(end / _rounded(crossing_s))

    def effort(root: Array) -> Array:
        onset, gone = 3 * (1 + steep) / jnp.sqrt(steep), reach * root
        travel = jnp.sqrt(2 * steep) * jnp.arctan(gone)
        return travel + 2 * jnp.log1p(onset * gone) + 20 * jnp.log1p(gone**2)

    return end * _spread(effort, steps) ** 2


def at_times(clock: Array, history: Float[Array, "step ..."], times: Array) -> Array:
    """The polynomial through the six nearest steps."""
    first = jnp.searchsorted(clock, times, method="compare_all") - 3
    near = jnp.clip(first, 0, len(clock) - 6)[:, None] + jnp.arange(6)
    knots, own = clock[near], jnp.eye(6, dtype=bool)
    gaps = jnp.where(own, 1, knots[:, :, None] - knots[:, None, :])
    weights = jnp.where(own, 1, (times[:, None] - knots)[:, None, :] / gaps).prod(axis=2)
    return jnp.einsum("tk,tk...->t...", weights, history[near])


def shortfall(nodes: Array, values: Float[Array, "... node"]) -> Array:
    """By how much linear elements miss a curve at their nodes, because they fit it in the mean.

    It is h^2 / 12 of the second derivative. Adding it back gains two orders.
    """
    widths = jnp.diff(nodes)
    scale = widths[1:] * widths[:-1] / (6 * (widths[1:] + widths[:-1]))
    inside = scale * jnp.diff(jnp.diff(values) * (1 / widths))
    first, last = 2 * inside[..., :1] - inside[..., 1:2], 2 * inside[..., -1:] - inside[..., -2:-1]
    return jnp.concatenate([first, inside, last], axis=-1)


def at_positions(nodes: Array, values: Float[Array, "... node"], positions: Array) -> Array:
    """Parabolas that join up and hold each element's mass."""
    widths, lift = jnp.diff(nodes), shortfall(nodes, values)
    left = jnp.clip(jnp.searchsorted(nodes, positions) - 1, 0, len(widths) - 1)
    x = (positions - nodes[left]) / widths[left]
    hump = 3 * x * (1 - x)
    line = values[..., left] * (1 - x) + values[..., left + 1] * x
    return line + lift[..., left] * (1 - x - hump) + lift[..., left + 1] * (x - hump)
