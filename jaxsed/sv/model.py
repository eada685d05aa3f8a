"""The models of one run: which species its unknowns stand for, and their profiles."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float
from numpy.polynomial.chebyshev import chebpts1
from numpy.typing import NDArray

from jaxsed import kernels
from jaxsed._core.blocking import in_blocks, pad
from jaxsed._core.polynomials import lagrange_basis
from jaxsed._core.together import shared
from jaxsed.auc.conditions import Conditions
from jaxsed.sv.parameters import Parameters
from jaxsed.sv.reduction import Profiles
from jaxsed.sv.rotor import Rotor


@dataclass(frozen=True)
class Model:
    """c(s): a Lamm solution for each s, all with one frictional ratio.

    Species and scans go through the kernel in blocks of one size, so it compiles once.
    """

    rotor: Rotor
    conditions: Conditions

    def species(self, s: NDArray, at: Parameters) -> tuple[NDArray, NDArray]:
        """The s and f/f0 of each unknown."""
        return s, at.ff0 * np.ones(len(s))

    def _solved(self, s: NDArray, at: Parameters) -> tuple[NDArray, NDArray]:
        return self.species(s, at)

    def sharpest_ff0(self, at: Parameters) -> float:
        return at.all("ff0").max()

    def tables(self, s: NDArray, at: Parameters, chosen: NDArray | None = None) -> list[Any]:
        """What `profiles` needs, for the whole model or for the ``chosen`` unknowns."""
        s, ff0 = self._solved(s, at) if chosen is None else np.array(self.species(s, at))[:, chosen]
        return [
            shared(kernels.lamm_table)(
                *block,
                rpm=self.rotor.rpm,
                meniscus_cm=at.meniscus,
                bottom_cm=at.bottom,
                ramp_s=self.rotor.ramp_s,
            )
            for block in zip(
                in_blocks(s), in_blocks(self.conditions.diffusion(s, ff0)), strict=True
            )
        ]

    def profiles(self, tables: list[Any], radii: NDArray) -> Iterator[Profiles]:
        on_device, tiles = jax.device_put((radii, list(in_blocks(self.rotor.times_s))))
        for times in tiles:
            yield [
                shared(kernels.sample_lamm)(table, times_s=times, radii_cm=on_device)
                for table in tables
            ]


@dataclass(frozen=True)
class TwoShapes(Model):
    """c(s) with a second frictional ratio for what is faster than ``split``."""

    split: float

    def species(self, s: NDArray, at: Parameters) -> tuple[NDArray, NDArray]:
        return s, at.all("ff0")[1 * (np.abs(s) > abs(self.split))]


@dataclass(frozen=True)
class Discrete(Model):
    """A few species whose s and f/f0 are all parameters. The grid only counts them."""

    def species(self, s: NDArray, at: Parameters) -> tuple[NDArray, NDArray]:
        return at.all("s"), at.all("ff0")


@dataclass(frozen=True)
class SizeShape(Model):
    """c(s, f/f0). A profile is smooth in log D, so a few solutions per s give all the rest."""

    shapes: NDArray

    @property
    def _nodes(self) -> NDArray:
        """Chebyshev points in log f/f0, enough for an rms error of 3e-5 of the loading."""
        low, high = np.log(self.shapes[[0, -1]])
        # Profiles are analytic in log D to a distance of pi / 2, and D goes as f/f0^-1.5.
        count = int(np.ceil(8.7 / np.arcsinh(np.pi / (1.5 * (high - low)))))
        if count >= len(self.shapes):
            return np.log(self.shapes)
        return (low + high) / 2 + (high - low) / 2 * chebpts1(max(count, 2))

    @property
    def mixing(self) -> NDArray:
        """[shape, node]: each shape's profile as a sum of the solved ones."""
        return lagrange_basis(self._nodes, np.log(self.shapes))

    def species(self, s: NDArray, at: Parameters) -> tuple[NDArray, NDArray]:
        return np.tile(s, len(self.shapes)), np.repeat(self.shapes, len(s))

    def _solved(self, s: NDArray, at: Parameters) -> tuple[NDArray, NDArray]:
        return np.tile(s, len(self._nodes)), np.repeat(np.exp(self._nodes), len(s))

    def sharpest_ff0(self, at: Parameters) -> float:
        return self.shapes[-1]


@dataclass(frozen=True)
class Steps(Model):
    """ls-g*(s): species that do not diffuse, spread between the neighbours of each s."""

    def tables(self, s: NDArray, at: Parameters, chosen: NDArray | None = None) -> list[Any]:
        hats = np.lib.stride_tricks.sliding_window_view(np.pad(s, 1, "edge"), 3)
        return [(block, at) for block in in_blocks(hats if chosen is None else hats[chosen])]

    def profiles(self, tables: list[Any], radii: NDArray) -> Iterator[Profiles]:
        for omega2t in in_blocks(self.rotor.omega2t):
            yield [
                kernels.step_profiles(
                    hats,
                    omega2t=omega2t,
                    meniscus_cm=at.meniscus,
                    bottom_cm=at.bottom,
                    radii_cm=radii,
                )
                for hats, at in tables
            ]


@shared
@jax.jit
def _add(total: Array, weights: Float[Array, " species"], profiles: Array) -> Array:
    return total + (weights @ profiles.reshape(len(weights), -1)).reshape(total.shape)


def mixture(profiles: Profiles, amounts: NDArray) -> Float[Array, "scan node"]:
    weights = pad(amounts, len(profiles) * len(profiles[0])).reshape(len(profiles), -1)
    total = jax.device_put(np.zeros(profiles[0].shape[1:]))
    for own, block in zip(weights, profiles, strict=True):
        total = _add(total, own, block)
    return total
