"""Linear finite elements in r^2, advanced by extrapolated Euler steps.

An implicit Euler step of transport is one tridiagonal solve per species, and one of the reaction
is a quadratic at each node. Taking them in turn spreads a boundary as if the complex lived
h / 2 longer. That error is linear in h at any rate, so extrapolating from 1, 2, 3 and 4 substeps
removes it for slow, stiff and instantaneous reactions alike.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import NDArray

from jaxsed.kernels.mass_action import associate, stoichiometry
from jaxsed.kernels.reacting.mesh import shortfall

#: Five rounds in two lanes. One lane runs the chains of 1 and 4 substeps, the other 2 and 3.
_CHAIN = np.array([[1, 2], [4, 2], [4, 3], [4, 3], [4, 3]])
_PLACE = np.array([[0, 0], [0, 1], [1, 0], [2, 1], [3, 2]])
_WEIGHT = np.array([0, -1 / 6, 4, -27 / 2, 32 / 3])[_CHAIN] * (_PLACE == _CHAIN - 1)


class System(NamedTuple):
    squares: Float[Array, " node"]  # of the radii
    rates: Float[Array, " species"]  # s omega^2 at full speed
    diffusion: Float[Array, " species"]
    ramp_s: Array
    affinity: Array  # 1 / K_D
    koff_per_s: Array


def _driven(time: Array, ramp: Array) -> Array:
    """The integral of (speed / full speed)^2."""
    rising = time < ramp
    return jnp.where(rising, time**3 / (3 * jnp.where(rising, ramp, 1) ** 2), time - 2 / 3 * ramp)


def _change(species: int) -> NDArray:
    """Of each species, when one complex forms."""
    return np.append(-stoichiometry(species - 1)[:, -1], 1.0)[:, None, None]


def _formed(c: Float[Array, "species lane node"], span: Array, system: System) -> Array:
    """The net gain of complex. What does not survive the step comes to a weaker equilibrium."""
    instant = jnp.isinf(system.koff_per_s)
    events = span * jnp.where(instant, 1, system.koff_per_s)
    turnover = jnp.where(instant, 1, events / (1 + events))
    pool = c[:-1] - _change(len(c))[:-1] * turnover * c[-1]
    formed = associate(jnp.where(pool < 0, 0, pool), turnover * system.affinity)[-1]
    return formed - turnover * c[-1]


def march(system: System, start: Array, clock: Array) -> Float[Array, "step species node"]:
    """The concentrations at each time of ``clock``, from uniform ones at its first."""
    inner, outer = system.squares[:-1], system.squares[1:]
    widths = outer - inner
    # An element passes (spread + drift_inner) c_inner + (drift_outer - spread) c_outer outwards.
    spread = system.diffusion[:, None, None] * 2 * (inner + outer) / widths
    drift_inner = system.rates[:, None, None] * (2 * inner + outer) / 3
    drift_outer = system.rates[:, None, None] * (inner + 2 * outer) / 3

    def from_left(x: Array) -> Array:
        return jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(1, 0)])

    def from_right(x: Array) -> Array:
        return jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, 1)])

    below, above = from_left(widths / 6), from_right(widths / 6)

    def transport(c: Float[Array, "species lane node"], span: Array, drive: Array) -> Array:
        lower = below - span * from_left(spread) - drive * from_left(drift_inner)
        upper = above - span * from_right(spread) + drive * from_right(drift_outer)
        middle = 2 * (below + above) + span * (from_left(spread) + from_right(spread))
        middle += drive * (from_right(drift_inner) - from_left(drift_outer))
        mass = below * (from_left(c[..., :-1]) + 2 * c) + above * (from_right(c[..., 1:]) + 2 * c)
        # Diffusion acts on the true values at the nodes. Their small excess may be explicit.
        inflow = span * spread * jnp.diff(shortfall(system.squares, c))
        mass += from_right(inflow) - from_left(inflow)
        return jax.lax.linalg.tridiagonal_solve(lower, middle, upper, mass[..., None])[..., 0]

    def react(c: Float[Array, "species lane node"], span: Array) -> Array:
        """Mass action holds for the true values at the nodes, not for the elements' fit."""
        formed = _formed(c + shortfall(system.squares, c), span, system)
        return c + _change(len(c)) * (formed - shortfall(system.squares, formed))

    @jax.checkpoint
    def step(old: Array, times: Array) -> tuple[Array, Array]:
        spans = (times[1] - times[0]) / _CHAIN
        begins = times[0] + spans * _PLACE
        drives = _driven(begins + spans, system.ramp_s) - _driven(begins, system.ramp_s)

        def substep(state: tuple[Array, Array], own: Array) -> tuple[tuple[Array, Array], None]:
            span, drive, place, weight = own[..., None]
            c = jnp.where(place == 0, old[:, None], state[0])
            c = react(transport(c, span, drive), span)
            return (c, state[1] + weight * c), None

        nothing = jnp.zeros((len(old), 2, old.shape[1]))
        rounds = jnp.stack([spans, drives, _PLACE.astype(float), _WEIGHT], axis=1)
        total = jax.lax.scan(substep, (nothing, nothing), rounds)[0][1]
        return total[:, 0] + total[:, 1], old

    uniform = jnp.broadcast_to(start[:, None], (len(start), len(system.squares)))
    last, earlier = jax.lax.scan(step, uniform, jnp.column_stack([clock[:-1], clock[1:]]))
    return jnp.concatenate([earlier, last[None]])
