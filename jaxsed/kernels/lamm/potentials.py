"""Exact solutions of the Lamm equation without walls, of which the full solution is a sum.

They are written for the cumulative mass M(r) = integral of c r dr, because no flux through a wall
just means that M is constant there. Each returns M and c = M' / r.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array

from jaxsed._core.polynomials import decay, erfc
from jaxsed.kernels.lamm.species import Instant, Species


def _free_front(
    radius: Array, wall: Array, direction: Array, growth: Array, spread: Array
) -> tuple[Array, Array]:
    """Unit loading that began on one side of ``wall``. M is 0 far behind the front.

    Radial dilution is left to the caller.

    This is a step plus the time integral of the Green's function in the co-moving frame, which
    the large-argument series of the Bessel function I1 gives in closed form.
    """
    centre = wall * (1 + growth)
    x = (radius - wall) - wall * growth
    side = jnp.where(x * direction >= 0, direction, -direction)
    root = jnp.sqrt(spread)
    bell = root * jnp.exp(-(x**2) / (4 * spread)) / jnp.sqrt(4 * jnp.pi)
    slope = -side / 2 * erfc(side * x / (2 * root))
    value = 2 * bell + x * slope
    total, total_slope = value, slope + value / (2 * radius)
    for k, coefficient in enumerate((-3 / 4, -15 / 32, -105 / 128), start=1):
        bell *= spread
        slope = -x / 2 * value
        value = (bell - x**2 / 4 * value) * (1 / (k + 0.5))
        scale = coefficient / (radius * centre) ** k
        total += scale * value
        total_slope += scale * (slope + (0.5 - k) * value / radius)
    ahead = side == direction
    amplitude = direction * jnp.sqrt(radius * centre)
    mass = jnp.where(ahead, x * (radius + centre) / 2, 0.0) + amplitude * total
    concentration = jnp.where(ahead, 1.0, 0.0) + amplitude * total_slope / radius
    return mass, concentration


def loading(species: Species, now: Instant, radius: Array) -> tuple[Array, Array]:
    """What the initial loading has become. M starts at 0 on the source wall.

    Outside the column the loading is ours to choose. It is empty behind a steep front, so that the
    source wall falls silent, and uniform as s goes to 0, so that c = 1 comes out exactly.
    """
    growth, spread = species.since_start(now)
    cut = _free_front(radius, species.source, species.direction, growth, spread)
    centre = species.source * (1 + growth)
    uniform = ((radius - species.source) - species.source * growth) * (radius + centre) / 2, 1.0
    peclet = species.rate / species.diffusion * species.source * species.length
    empty, dilution = -jnp.expm1(-((peclet / 2) ** 2)), (1 + growth) ** -2
    mass, concentration = (empty * a + (1 - empty) * b for a, b in zip(cut, uniform, strict=True))
    return dilution * mass, dilution * concentration


class Pulses(NamedTuple):
    """Point sources of M that a wall emitted earlier, as they have drifted and spread since."""

    growth: Array
    sharpness: Array  # 1 / (4 spread)
    curvature: Array  # spread / (1 + growth)
    height: Array


def emit(growth: Array, spread: Array, strength: Array) -> Pulses:
    """Pulses of ``strength`` = D dt, whose radius has since grown by the fraction ``growth``."""
    sharpness = 1 / (4 * spread)
    height = strength * jnp.sqrt((1 + growth) * sharpness * (1 / jnp.pi))
    return Pulses(growth, sharpness, spread / (1 + growth), height)


def pulse_field(
    pulses: Pulses, wall: Array, offset: Array, inverse_radius: Array
) -> tuple[Array, Array]:
    """M / sqrt(r * wall) and c * sqrt(r / wall) of each pulse, at ``offset`` from its wall."""
    x = offset - wall * pulses.growth
    q = pulses.curvature * (inverse_radius * (1 / wall))
    pull = x * pulses.sharpness
    # The polynomials are the series of log(I1) and of its derivative.
    green = pulses.height * decay(x * pull + q * (3 / 4 + q * (3 / 4 + q * (21 / 16))))
    slope = inverse_radius * (1 / 2 + q * (3 / 4 + q * (3 / 2 + q * (63 / 16)))) - 2 * pull
    return green, green * slope


def fade_in(spread: Array, memory: Array) -> Array:
    """The share of a pulse that quadrature handles; `recent_field` has the rest."""
    return (1 - decay(spread / memory)) ** 3


def recent_field(
    wall: Array, offset: Array | float, inward: Array | float, steepness: Array, memory: Array
) -> tuple[Array, Array]:
    """Field of the newest pulses of a steady unit source, whose integrand is singular.

    Over so short a time the drift is constant, and each term of 1 - `fade_in` has a closed form.
    """
    drift = steepness * wall / 2
    mass = slope = jnp.zeros(())
    for k, coefficient in enumerate((3, -3, 1), start=1):
        rate = jnp.sqrt(drift**2 + k / memory)
        gradient = drift - inward * rate
        term = coefficient * decay(-gradient * offset) / (2 * rate)
        mass, slope = mass + term, slope + term * gradient
    radius = wall + offset
    scale = jnp.sqrt(radius * wall)
    return scale * mass, scale * (slope + mass / (2 * radius)) / radius
