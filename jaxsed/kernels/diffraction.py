"""Coherent X-ray diffraction from the atoms of one particle, and its shot noise.

    photons = fluence x correction x |sum_j f_j(q) exp(2 pi i (R^T q) . x_j)|^2

Here q = 2 sin(theta) / wavelength, one over the resolution in angstroms. The correction holds each
pixel's solid angle and polarisation, and is zero where it is masked. The arithmetic has the
precision of the coordinates.
"""

import math

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Complex, Float, Int

from jaxsed._core.blocking import map_items
from jaxsed.kernels.ewald import interpolate, slice_coordinates

_HIGHEST = lax.Precision.HIGHEST
#: Up to this mean the Poisson distribution is summed, in this many terms.
_SUMMED_MEAN, _TERMS = 10, 30


def form_factors(
    coefficients: Float[Array, "element 9"], q_squared: Float[Array, "*shape"]
) -> Float[Array, "*shape element"]:
    """In electrons, from the International Tables' a1 to a4, b1 to b4 and c."""
    a, b, c = coefficients[:, :4], coefficients[:, 4:8], coefficients[:, 8]
    return sum((a[:, k] * jnp.exp(-b[:, k] * q_squared[..., None] / 4) for k in range(4)), c)


def _wave(cycles: Array) -> tuple[Array, Array]:
    """cos and sin of 2 pi cycles. In float32 a series is exact enough, and XLA vectorises it."""
    if cycles.dtype != jnp.float32:
        return jnp.cos(math.tau * cycles), jnp.sin(math.tau * cycles)
    half = math.pi * (cycles - jnp.floor(cycles + 0.5))
    square, cos, sin = half * half, 1.0, 1.0
    for order in range(12, 0, -2):
        cos = 1 - cos * square * (1 / (order * (order - 1)))
        sin = 1 - sin * square * (1 / (order * (order + 1)))
    return 2 * cos * cos - 1, 2 * half * sin * cos  # type: ignore[return-value]


def diffraction_patterns(
    xyz: Float[Array, "atom 3"],
    composition: Float[Array, "atom element"],
    coefficients: Float[Array, "element 9"],
    rotations: Float[Array, "frame 3 3"],
    *,
    q: Float[Array, "pixel 3"],
    correction: Float[Array, " pixel"] | float = 1.0,
    fluence: Float[Array, " frame"] | float = 1.0,
) -> Float[Array, "frame pixel"]:
    """Mean photons, by the direct sum. ``composition`` is each atom's share of each element."""
    factors = form_factors(coefficients, jnp.sum(q * q, -1))

    def pattern(rotation: Array) -> Array:
        cycles = sum(
            axis[:, None] * xyz[:, k] for k, axis in enumerate(slice_coordinates(rotation, q))
        )
        real, imaginary = (
            jnp.sum(jnp.matmul(wave, composition, precision=_HIGHEST) * factors, -1)
            for wave in _wave(jnp.asarray(cycles))
        )
        return real**2 + imaginary**2

    patterns = map_items(pattern, rotations, 16)
    return jnp.asarray(fluence)[..., None] * correction * patterns


def amplitude_volume(
    xyz: tuple[Float[Array, "_ 3"], ...],
    coefficients: Float[Array, "element 9"],
    voxel: Float[Array, ""] | float,
    radius: int,
    *,
    interpolated: bool = True,
) -> Complex[Array, "half side side"]:
    """The structure factor at voxel x (0..radius, -radius..radius, -radius..radius).

    ``xyz`` has the atoms of each element, about the particle's centre. The waves factor by axis, so
    each plane is a matrix product. If it is to be ``interpolated``, each atom is weighted up by as
    much as trilinear sampling will damp it.
    """
    steps = (jnp.arange(-radius, radius + 1) * voxel).astype(xyz[0].dtype)
    waves = [jnp.exp(1j * math.tau * atoms.T[:, None, :] * steps[:, None]) for atoms in xyz]
    if interpolated:
        waves = [w / jnp.sinc(a.T * voxel)[:, None] ** 2 for w, a in zip(waves, xyz, strict=True)]
    across = [jnp.concatenate([z[radius:].real, z[radius:].imag]).T for _, _, z in waves]

    def plane(index: Array) -> Array:
        factors = form_factors(coefficients, steps[index] ** 2 + steps[:, None] ** 2 + steps**2)
        total = jnp.zeros(factors.shape[:2], waves[0].dtype)
        for element, ((x, y, _), z) in enumerate(zip(waves, across, strict=True)):
            rows = x[index] * y
            parts = jnp.matmul(jnp.stack([rows.real, rows.imag]), z, precision=_HIGHEST)
            even, odd = jnp.split(lax.complex(parts[0], parts[1]), 2, axis=1)
            both = jnp.concatenate([(even - 1j * odd)[:, :0:-1], even + 1j * odd], axis=1)
            total += factors[..., element] * both
        return total

    return lax.map(plane, jnp.arange(radius, 2 * radius + 1))


def interpolated_patterns(
    amplitudes: Complex[Array, "half side side"],
    rotations: Float[Array, "frame 3 3"],
    q_voxels: Float[Array, "pixel 3"],
) -> Float[Array, "frame pixel"]:
    """|F|^2 from an `amplitude_volume` and Friedel's law."""
    x, y, z = slice_coordinates(rotations, q_voxels)
    sign, radius = jnp.where(x < 0, -1, 1).astype(x.dtype), len(amplitudes) - 1
    values = interpolate(amplitudes, [sign * x, sign * y + radius, sign * z + radius])
    return values.real**2 + values.imag**2


def poisson_quantile(share: Float[Array, "*shape"], mean: Float[Array, "*shape"]) -> Array:
    """The inverse of the Poisson distribution function, without a loop or a branch.

    Large means take the asymptotic series about the normal quantile.
    """
    # The upper tail is summed, a little short so that rounding leaves nothing at its end.
    left = (share - 1) - jnp.expm1(-mean) * (1 - 2e-6)
    term, summed = jnp.exp(-mean), jnp.zeros_like(mean)
    for count in range(1, _TERMS):
        summed = jnp.where(left > 0, count, summed)
        term *= mean * (1 / count)
        left -= term
    w = math.sqrt(2) * lax.erf_inv(2 * share - 1)
    root = jnp.sqrt(jnp.maximum(mean, _SUMMED_MEAN))
    square = w * w
    tail = (-8 / 405 + square * (7 / 810 + square / 270)) / root - w * (1 / 36 + square / 72)
    series = jnp.floor(mean + root * w + (1 / 3 + square / 6) + tail / root)
    return jnp.where(mean <= _SUMMED_MEAN, summed, jnp.maximum(series, 0)).astype(jnp.int32)


def shot_noise(key: Array, mean: Float[Array, "*shape"]) -> Int[Array, "*shape"]:
    """Poisson counts, from one uniform number each."""
    share = jax.random.uniform(key, mean.shape, mean.dtype, minval=2.0**-24)
    return poisson_quantile(share, mean)
