"""Phase retrieval: a compact, positive density from the moduli of its Fourier transform.

Fienup's hybrid input-output and error reduction alternate, and the support shrinks onto the
density between rounds (Marchesini's shrink-wrap). Spectra are laid out as by ``rfftn``, and the
density lies about voxel 0.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float

_FEEDBACK = 0.9
_HYBRID_STEPS, _REDUCING_STEPS, _FINAL_STEPS = 16, 4, 20


class Phased(NamedTuple):
    density: Float[Array, "a b c"]
    #: the share of the density's norm that is negative or outside the support
    error: Float[Array, ""]
    support: Bool[Array, "a b c"]


def retrieve_phases(
    moduli: Float[Array, "a b half"],
    known: Bool[Array, "a b half"],
    support: Bool[Array, "a b c"],
    key: Array,
    *,
    rounds: int = 16,
    blur: tuple[ArrayLike, ArrayLike] = (2.0, 0.8),
    threshold: float = 0.12,
) -> Phased:
    """One run from a random start. Where a modulus is not ``known``, it is free.

    After each round the support becomes all that exceeds ``threshold`` of the maximum, in the
    density blurred by a Gaussian that narrows from ``blur[0]`` voxels to ``blur[1]``.
    """
    shape, dtype = support.shape, moduli.dtype
    axes = [jnp.fft.fftfreq(size, dtype=dtype) for size in shape]
    squares = (
        axes[0][:, None, None] ** 2 + axes[1][:, None] ** 2 + axes[2][: shape[2] // 2 + 1] ** 2
    )

    def measured(density: Array) -> Array:
        spectrum = jnp.fft.rfftn(density)
        gain = moduli * lax.rsqrt(spectrum.real**2 + spectrum.imag**2 + 1e-20)
        return jnp.fft.irfftn(spectrum * jnp.where(known, gain, 1), shape)

    def iterate(density: Array, inside: Array, hybrid: int, reducing: int) -> Array:
        def step(number: Array, density: Array) -> Array:
            fitted = measured(density)
            rest = jnp.where(number < hybrid, density - _FEEDBACK * fitted, 0)
            return jnp.where(inside & (fitted > 0), fitted, rest)

        return lax.fori_loop(0, hybrid + reducing, step, density)

    def round_(state: tuple[Array, Array], width: Array) -> tuple[tuple[Array, Array], None]:
        density = iterate(*state, _HYBRID_STEPS, _REDUCING_STEPS)
        filtered = jnp.fft.rfftn(density) * jnp.exp(-2 * (math.pi * width) ** 2 * squares)
        smooth = jnp.fft.irfftn(filtered, shape)
        return (density, smooth > threshold * smooth.max()), None

    start = jax.random.uniform(key, shape, dtype) * support
    start *= jnp.linalg.norm(moduli * known) / jnp.linalg.norm(jnp.fft.rfftn(start) * known)
    widths = jnp.geomspace(*blur, rounds, dtype=dtype)
    (density, support), _ = lax.scan(round_, (start, support), widths)
    density = measured(iterate(density, support, 0, _FINAL_STEPS))
    wrong = jnp.where(support & (density > 0), 0, density)
    return Phased(density, jnp.linalg.norm(wrong) / jnp.linalg.norm(density), support)
