"""Images as rings of angular harmonics, which turn by a phase and mirror by conjugation."""

from collections.abc import Iterator
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy import special

from jaxsed.cryoem.geometry import soft_sphere
from jaxsed.cryoem.spectra import Band, Block


@jax.jit
def product(left: jax.Array, right: jax.Array) -> jax.Array:
    return jnp.matmul(left.reshape(len(left), -1), right, precision=jax.lax.Precision.HIGHEST)


class Rings:
    """Coefficients are such that their squares add up to those of the image, within a circle.

    The image of ``turn(angle) @ pose`` has those of ``pose`` times exp(-i order angle).
    """

    def __init__(self, band: Band, radius: float) -> None:
        self.band, self.radius = band, radius
        rings = range(1, band.top + 1)
        pairs = [(k, m) for k in rings for m in range(int(2 * np.pi * radius * k) + 2)]
        self.ring, self.order = np.array(pairs).T
        self.y, self.x = (np.indices((band.size,) * 2).reshape(2, -1) - band.size // 2) / band.size

    @cached_property
    def _to_pixels(self) -> NDArray:
        turn = 2 * np.pi * self.band.pixels @ np.array([self.x, self.y])
        return (np.concatenate([np.cos(turn), -np.sin(turn)]) * 2 / self.band.size**2).astype("f4")

    @cached_property
    def _to_rings(self) -> NDArray:
        radii, which = np.unique(np.hypot(self.x, self.y), return_inverse=True)
        waves = special.jv(self.order, 2 * np.pi * self.ring * radii[:, None])[which]
        waves = waves * np.exp(-1j * self.order * np.arctan2(self.y, self.x)[:, None])
        waves *= np.sqrt(np.pi * self.ring * np.where(self.order, 2, 1))
        waves *= soft_sphere(self.band.size, self.radius, 2).reshape(-1, 1)
        return np.stack([waves.real, waves.imag], -1).reshape(len(waves), -1).astype(np.float32)

    def pixels(self, images: jax.Array | NDArray) -> NDArray:
        """Half-planes as flattened pictures."""
        return np.asarray(product(images, self._to_pixels))

    def coefficients(self, pictures: NDArray) -> NDArray:
        return np.asarray(product(pictures, self._to_rings)).view(np.complex64)

    def unit_noise(self) -> NDArray:
        """Coefficients whose second moments, summed, are those of noise of unit variance."""
        return self.coefficients(self._to_pixels)

    def orders(self) -> Iterator[tuple[int, NDArray]]:
        return ((m, np.flatnonzero(self.order == m)) for m in range(self.order.max() + 1))


def ring_transfer(block: Block, band: Band) -> NDArray:
    """[image, shell]: the mean size of the CTF."""
    members = band.shells[:, None] == np.arange(band.shells.max() + 1)
    return np.abs(block.ctf) @ np.float32(members / np.maximum(members.sum(0), 1))
