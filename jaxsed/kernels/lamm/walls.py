"""The sources on the two walls that keep the mass inside the column.

Their strengths are polynomials in the phase, one over the ramp and one after it, found by
collocation: one small dense solve replaces time stepping. The species are the last axis of every
array here, which lets XLA vectorise without transposing.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.polynomial.legendre import leggauss
from numpy.typing import NDArray

from jaxsed._core.blocking import map_items, on_cpu
from jaxsed._core.polynomials import lagrange_basis, traced_lagrange_basis
from jaxsed.kernels.lamm import potentials
from jaxsed.kernels.lamm.species import Instant, Species

_RAMP_NODES = leggauss(26)[0]
_RUN_NODES = leggauss(38)[0]
_PHASES = np.concatenate([(_RAMP_NODES - 1) / 2, (_RUN_NODES + 1) / 2])


def _graded_rule(size: int, grading: float) -> tuple[NDArray, NDArray]:
    """Points and weights on [0, 1] that crowd geometrically toward 1, the present."""
    y, weights = (part[size:] for part in leggauss(2 * size))
    root_lag = np.sinh(grading * y) / np.sinh(grading)
    jacobian = 2 * root_lag * grading * np.cosh(grading * y) / np.sinh(grading)
    return 1 - root_lag**2, weights * jacobian


# The past of a phase is the rest of its own panel and, if that is the run, the whole ramp.
_OWN_RULE, _RAMP_RULE = _graded_rule(38, 5.5), _graded_rule(30, 5.2)
_POINTS, _WEIGHTS = np.hstack([_OWN_RULE, _RAMP_RULE])


def _past_basis() -> NDArray:
    """[node, point, basis]: the basis polynomials at the quadrature points behind each node."""
    ramp, own = len(_RAMP_NODES), len(_OWN_RULE[0])
    basis = np.zeros((len(_PHASES), len(_POINTS), len(_PHASES)))
    for nodes, panel in ((_RAMP_NODES, slice(ramp)), (_RUN_NODES, slice(ramp, None))):
        basis[panel, :own, panel] = lagrange_basis(nodes, np.outer(nodes + 1, _OWN_RULE[0]) - 1)
    basis[ramp:, own:, :ramp] = lagrange_basis(_RAMP_NODES, 2 * _RAMP_RULE[0] - 1)
    return basis


_PAST = _past_basis()


class _History(NamedTuple):
    """The past of some phases. Each array ends in the axes (phase, species)."""

    now: Instant
    memory: Array  # the spread up to which `potentials.recent_field` stands in for quadrature
    pile_up: Array
    pulses: potentials.Pulses  # per quadrature point, for unit strength
    earlier_pile_up: Array  # per quadrature point


def _history(species: Species, phase: Array) -> _History:
    shape = phase.shape
    # One long axis vectorises better than two short ones.
    species, phase = jax.tree.map(lambda x: jnp.broadcast_to(x, shape).ravel(), (species, phase))
    now = species.at(phase)
    ramp_end, run_end = 1 + jnp.minimum(phase, 0), jnp.maximum(phase, 0)
    memory = 4e-5 * species.diffusion * (10 * species.ramp * ramp_end + now.pace * run_end)

    def emitted(rule: tuple[Array, Array, Array]) -> tuple[potentials.Pulses, Array]:
        own, point, weight = rule
        start = jnp.where(own & (phase >= 0), 0.0, -1.0)
        extent = jnp.where(own, phase - start, phase >= 0)
        then = species.at(start + extent * point)
        growth, spread = now.since(then.shrink, then.heat)
        spread = jnp.maximum(spread, 1e-6 * memory)  # a phase in the ramp has no earlier panel
        strength = species.diffusion * then.pace * extent * weight
        strength *= potentials.fade_in(spread, memory)
        return potentials.emit(growth, spread, strength), species.pile_up(then)

    is_own = np.arange(len(_POINTS)) < len(_OWN_RULE[0])
    earlier = map_items(jax.checkpoint(emitted), (is_own, _POINTS, _WEIGHTS))
    past = _History(now, memory, species.pile_up(now), *earlier)
    return jax.tree.map(lambda x: x.reshape(x.shape[:-1] + shape), past)


def _per_wall(source: Array | float, sink: Array) -> Array:
    """Stack along a new leading axis of 2, in a way that XLA still vectorises."""
    return jnp.where(np.array([False, True])[:, None, None], sink, source)


def _solve_strengths(species: Species, past: _History) -> Float[Array, "species 2 node"]:
    """Strengths that hold the cumulative mass constant on both walls, at the collocation nodes.

    The source wall's comes first. The sink wall's is relative to `Species.pile_up`.
    """
    walls = _per_wall(species.source, species.sink)
    receiver = walls[:, None]
    scale = jnp.sqrt(receiver * walls)

    def influence(point: tuple[potentials.Pulses, Array]) -> Array:
        pulses, pile_up = jax.tree.map(lambda x: x[: len(_PHASES)], point)
        green, _ = potentials.pulse_field(pulses, walls, receiver - walls, 1 / receiver)
        return green * scale * _per_wall(1.0, pile_up)

    green = map_items(jax.checkpoint(influence), (past.pulses, past.earlier_pile_up))
    matrix = jnp.einsum("pweis,ipj->swiej", green, _PAST)
    now, memory, pile_up = jax.tree.map(lambda x: x[: len(_PHASES)], past[:3])
    own, _ = potentials.recent_field(walls, 0.0, 1.0, now.steepness, memory)
    front, _ = potentials.loading(species, now, walls)
    missing = (walls - species.source) * (walls + species.source) / 2 - front
    size = 2 * len(_PHASES)
    own = (own * _per_wall(1.0, pile_up)).reshape(size, -1).T[..., None]
    system = matrix.reshape(-1, size, size) / own + jnp.eye(size)
    systems = system, missing.reshape(size, -1).T[..., None] / own
    # A batch for LAPACK waits on the CPU's thread pool from within it, so two at once can hang.
    strengths = map_items(lambda one: jnp.linalg.solve(*one), systems)
    return strengths.reshape(-1, 2, len(_PHASES))


def _interpolate(strengths: Array, phase: Array) -> tuple[Array, Array]:
    """The strengths at each phase, and at the quadrature points behind it."""
    ramp = traced_lagrange_basis(_RAMP_NODES, 2 * jnp.minimum(phase.T, 0) + 1)
    run = traced_lagrange_basis(_RUN_NODES, 2 * jnp.maximum(phase.T, 0) - 1)
    in_ramp = phase.T[..., None] < 0
    basis = jnp.concatenate([ramp * in_ramp, run * ~in_ramp], axis=-1)
    # A polynomial taken at a fixed share of the phase is again a polynomial of that degree.
    earlier = jnp.einsum("swpi,sti->pwts", jnp.einsum("swj,ipj->swpi", strengths, _PAST), basis)
    return jnp.einsum("swi,sti->wts", strengths, basis), earlier


def wall_fields(
    species: Species,
    phase: Float[Array, "phase species"],
    offsets: tuple[Float[Array, "front phase species"], Float[Array, "layer phase species"]],
) -> list[Array]:
    """Concentration due to the source and the sink wall, each at its ``offsets`` from that wall.

    The sink wall's is relative to `Species.pile_up`.
    """
    nodes = jnp.broadcast_to(_PHASES[:, None], (len(_PHASES), phase.shape[1]))
    past = _history(species, jnp.concatenate([nodes, phase]))
    present, earlier = _interpolate(_solve_strengths(species, past), phase)
    walls, inward = (species.source, species.sink), (species.direction, -species.direction)
    inverse_radii = [1 / (wall + offset) for wall, offset in zip(walls, offsets, strict=True)]

    def emitted(point: tuple[Array, ...]) -> list[Array]:
        pulses, pile_up = jax.tree.map(lambda x: x[len(_PHASES) :], point[:2])
        strengths = point[2][0], point[2][1] * pile_up
        return [
            strengths[w] * potentials.pulse_field(pulses, walls[w], offsets[w], inverse_radii[w])[1]
            for w in (0, 1)
        ]

    def add(fields: list[Array], point: tuple[Array, ...]) -> tuple[list[Array], None]:
        return jax.tree.map(jnp.add, fields, emitted(point)), None

    points: Any = past.pulses, past.earlier_pile_up, earlier
    if on_cpu():  # XLA's fused reductions run this ten times slower than a loop there
        old, _ = jax.lax.scan(jax.checkpoint(add), [*map(jnp.zeros_like, offsets)], points)
    else:
        old = [field.sum(0) for field in jax.vmap(emitted)(points)]
    now, memory, pile_up = jax.tree.map(lambda x: x[len(_PHASES) :], past[:3])
    return [
        old[w] * jnp.sqrt(walls[w] * inverse_radii[w]) / (1.0, pile_up)[w]
        + present[w]
        * potentials.recent_field(walls[w], offsets[w], inward[w], now.steepness, memory)[1]
        for w in (0, 1)
    ]
