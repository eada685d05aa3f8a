"""The contrast transfer function of an electron microscope, in RELION's convention."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from jaxsed._core.fusion import finished
from jaxsed._core.polynomials import sine_of_turns


class Optics(NamedTuple):
    """Numbers, or arrays with one entry per image. Underfocus is positive."""

    defocus_u_a: ArrayLike
    defocus_v_a: ArrayLike
    angle_deg: ArrayLike = 0.0
    voltage_kv: ArrayLike = 300.0
    cs_mm: ArrayLike = 2.7
    amplitude_contrast: ArrayLike = 0.1
    phase_deg: ArrayLike = 0.0
    b_factor_a2: ArrayLike = 0.0
    scale: ArrayLike = 1.0


def electron_wavelength_a(voltage_kv: Array) -> Array:
    volts = 1e3 * voltage_kv
    return 12.2643247 / jnp.sqrt(volts * (1 + 0.978466e-6 * volts))


def contrast_transfer(
    frequencies: Float[Array, "pixel 2"], optics: Optics
) -> Float[Array, "*image pixel"]:
    """At (x, y) frequencies in 1/A, in their precision.

    It is positive at the origin, as in RELION. ASPIRE and ManifoldEM have the opposite sign.
    """
    x, y = jnp.asarray(frequencies).T
    u, v, angle, voltage, cs, amplitude, phase, b_factor, scale = (
        jnp.asarray(each, x.dtype)[..., None] for each in optics
    )
    wavelength, square, twice = (
        electron_wavelength_a(voltage),
        x * x + y * y,
        jnp.radians(2 * angle),
    )
    offset = jnp.radians(phase) + jnp.arcsin(amplitude)
    along, across = (u - v) / 2 * jnp.cos(twice), (u - v) * jnp.sin(twice)
    wavelength, offset, along, across, x, y = finished((wavelength, offset, along, across, x, y))
    defocus = (u + v) / 2 * square + along * (x * x - y * y) + across * (x * y)
    aberration = 0.5e7 * cs * wavelength**2 * square**2
    wave = sine_of_turns(wavelength / 2 * (defocus - aberration) + offset / math.tau)
    return scale * jnp.exp(-b_factor / 4 * square) * wave
