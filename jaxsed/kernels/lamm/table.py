"""A Lamm solution as a table, and its values at any time and radius.

The solution is a *front*, which leaves the source wall, plus a *layer* at the sink wall. Each is
tabulated on a window that follows it, so that sampling costs one polynomial per point.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.polynomial.chebyshev import chebpts1, chebpts2

from jaxsed._core.blocking import map_in_blocks, map_items
from jaxsed._core.polynomials import (
    clamp,
    decay,
    evaluate_powers,
    power_coefficients,
    traced_lagrange_basis,
)
from jaxsed.kernels.lamm import potentials, walls
from jaxsed.kernels.lamm.species import REACH, Instant, Species

_FRONT_NODES = chebpts2(24)
_LAYER_NODES = chebpts2(14)
_SPAN_NODES = [chebpts1(size) for size in (20, 20, 26)]
_SPAN = np.repeat(range(3), [len(nodes) for nodes in _SPAN_NODES])
_LAYER_DEPTH = 17.0  # e-folds of the equilibrium profile that the layer's window covers


class _Windows(NamedTuple):
    """Distances from the source wall (front) and from the sink wall (layer), cm."""

    front_start: Array
    front_width: Array
    layer_width: Array
    layer_steepness: Array  # of the exponential that is taken out of the layer, 1/cm^2


def _release(species: Species) -> tuple[Array, Array]:
    """The phase at which the front's window stops growing from the wall, and whether it lets go.

    A steep front detaches and takes its window along. A broad one has filled the column by then.
    """
    speed = jnp.abs(species.rate) * species.source + 1e-9 * species.diffusion / species.length
    reach = REACH * jnp.sqrt(species.diffusion)
    lead = 1.02 * reach / speed
    lag = 2 / 3 * species.ramp
    in_ramp = (3 * lead * species.ramp**2) ** 0.4
    detach = jnp.where(
        in_ramp < species.ramp, in_ramp, (lead / 2 + jnp.sqrt(lead**2 / 4 + lag)) ** 2
    )
    fill = (2 * species.length / (reach + jnp.sqrt(reach**2 + 4 * speed * species.length))) ** 2
    detaches = 2 * reach * jnp.sqrt(detach) < species.length
    return species.phase(jnp.where(detaches, detach, fill + lag)), detaches


def _windows(species: Species, now: Instant, released: Array, detaches: Array) -> _Windows:
    growth, spread = species.since_start(now)
    travel = species.direction * species.source * growth
    reach = REACH * jnp.sqrt(spread)
    start = jnp.where(released & detaches, travel - reach, 0.0)
    end = jnp.where(released & ~detaches, species.length, travel + reach)
    # A smooth minimum of the diffusion length, the layer's thickness and the column.
    depth = now.steepness * species.sink / _LAYER_DEPTH
    layer = ((0.85 * reach) ** -4 + depth**4 + (2 * species.length) ** -4) ** -0.25
    # The layer takes the equilibrium shape only once drift has outrun diffusion.
    settled = travel**2 / (travel**2 + 15 * spread)
    return _Windows(start, end - start, layer, now.steepness * settled)


def _fall(species: Species, steepness: Array, depth: Array) -> Array:
    """By how many e-folds the equilibrium profile falls from the sink wall to ``depth``."""
    return steepness * (depth * (species.direction * species.sink - depth / 2))


class LammTable(NamedTuple):
    """Lamm solutions for all times and radii, in a few thousand numbers per species."""

    species: Species
    front: Float[Array, "species node phase"]
    layer: Float[Array, "species node phase"]


def _spans(species: Species) -> tuple[Array, Array, Array]:
    """Edges of three spans of the phase, split where the ramp ends and the window changes.

    Also whether the window is released in each span, and whether it then detaches.
    """
    release, detaches = _release(species)
    limits = np.reshape([[-1, -1, 0, 1], [-1, 0, 1, 1]], (2, 4) + (1,) * release.ndim)
    edges = jnp.clip(release, *limits)
    return edges, edges[:3] >= release, detaches


def _tabulate(species: Species) -> LammTable:
    edges, released, detaches = _spans(species)
    share = (np.concatenate(_SPAN_NODES)[:, None] + 1) / 2
    grid = edges[_SPAN] * (1 - share) + edges[_SPAN + 1] * share
    now = species.at(grid)
    windows = _windows(species, now, released[_SPAN], detaches)
    ahead = species.direction * (
        windows.front_start + (_FRONT_NODES[:, None, None] + 1) / 2 * windows.front_width
    )
    depth = windows.layer_width * ((_LAYER_NODES[:, None, None] + 1) / 2)
    offsets = ahead, -species.direction * depth
    front, layer = walls.wall_fields(species, grid, offsets)
    front += potentials.loading(species, now, species.source + ahead)[1]
    layer *= jnp.exp(_fall(species, windows.layer_steepness, depth))
    return LammTable(species, jnp.moveaxis(front, -1, 0), jnp.moveaxis(layer, -1, 0))


def _sample(table: LammTable, times: Array, radii: Array) -> Float[Array, "time radius"]:
    species = table.species
    edges, is_released, detaches = _spans(species)
    phase = species.phase(times - species.delay)
    span = (phase > edges[1]).astype(int) + (phase > edges[2])
    position = 2 * (phase - edges[span]) / (edges[span + 1] - edges[span]) - 1
    weights = jnp.hstack([traced_lagrange_basis(nodes, position) for nodes in _SPAN_NODES])
    weights *= span[:, None] == _SPAN
    front = power_coefficients(_FRONT_NODES, weights @ table.front.T)
    layer = power_coefficients(_LAYER_NODES, weights @ table.layer.T)
    now = species.at(phase)
    at_rest = times[:, None] <= species.delay
    front = jnp.where(at_rest, np.eye(len(_FRONT_NODES))[0], front)
    layer = jnp.where(at_rest, 0.0, layer * species.pile_up(now)[:, None])
    windows = _windows(species, now, is_released[span], detaches)

    # Stay smooth a hair past the walls, so that gradients hold for radii that lie on them.
    margin = 1 / (1e4 + jnp.abs(species.rate / species.diffusion) * species.sink)
    distance = clamp(species.direction * (radii - species.source), -margin, species.length + margin)
    in_front = (distance - windows.front_start[:, None]) * (2 / windows.front_width[:, None]) - 1
    lowest = jnp.where(windows.front_start == 0, -1.01, -1.0)[:, None]
    highest = jnp.where(windows.front_width == species.length, 1.01, 1.0)[:, None]
    depth = species.length - distance
    in_layer = clamp(depth * (2 / windows.layer_width[:, None]) - 1, -1.01, 1.0)
    envelope = decay(_fall(species, windows.layer_steepness[:, None], depth))
    in_front = clamp(in_front, lowest, highest)
    return evaluate_powers(front, in_front) + envelope * evaluate_powers(layer, in_layer)


def tabulate(species: Species) -> LammTable:
    """Solve the Lamm equation for each species."""
    return map_in_blocks(_tabulate, species)


def batch_first(arrays: Any) -> Any:
    """The same arrays, which under ``vmap`` have their batch axis first.

    Within ``jit``, JAX takes a custom derivative to have that axis where the function has it.
    """
    return jax.tree.map(lambda x: x.ravel().reshape(x.shape), arrays)


@jax.custom_jvp
def sample(
    table: LammTable, times: Float[Array, " time"], radii: Float[Array, " radius"]
) -> Float[Array, "species time radius"]:
    """Concentrations from a table."""
    return batch_first(jax.vmap(_sample, (0, None, None))(table, times, radii))


@sample.defjvp
def _sample_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """Take the species in turn, or reverse mode would keep some thirty copies of the output."""

    def in_turn(table: LammTable, times: Array, radii: Array) -> Array:
        one = jax.checkpoint(lambda row: _sample(row, times, radii))
        return map_items(one, table, 64)

    return batch_first(jax.jvp(in_turn, primals, tangents))
