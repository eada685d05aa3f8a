"""How a solute of a given mass spreads over a column, and how long that takes."""

import jax
import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsed._core.blocking import in_blocks, on_host
from jaxsed.auc.conditions import Conditions
from jaxsed.kernels.boltzmann import GAS_CONSTANT, boltzmann_profile

#: One call of the kernel takes so many tiles of so many radii, and few or many masses.
_TILES, _RADII, _FEW, _MANY = 6, 128, 4, 32
_RUN = ("meniscus_cm", "bottom_cm", "rpm", "kelvin")


def steepness(conditions: Conditions, rpm: float | NDArray) -> float | NDArray:
    """The change of ln c with r^2, in 1/cm^2, for each kDa of molar mass."""
    omega2 = (rpm * np.pi / 30) ** 2
    return 1e3 * conditions.buoyancy * omega2 / (2 * GAS_CONSTANT * conditions.solvent.kelvin)


@jax.jit
def _tiles(masses: jax.Array, tiles: jax.Array) -> jax.Array:
    """A tile is a row of its meniscus, bottom, speed and temperature, and then its radii."""
    run = dict(zip(_RUN, tiles.T[: len(_RUN), :, None], strict=True))
    found = boltzmann_profile(masses[:, None, None], tiles[:, len(_RUN) :], **run)
    return found.reshape(len(masses), -1)


class Layout:
    """The radii of each of some speeds, in tiles of one size, which every run can share."""

    def __init__(self, conditions: Conditions, radii: list[NDArray], rpm: ArrayLike) -> None:
        parts = [in_blocks(own, _RADII) for own in radii]
        counts = [len(part) for part in parts]
        self._speed, self._per_kda = np.repeat(range(len(parts)), counts), 1e3 * conditions.buoyancy
        run = np.broadcast_arrays(0, 0, np.take(rpm, self._speed), conditions.solvent.kelvin)
        self._table = np.column_stack([*run, np.vstack(parts)])
        starts = _RADII * (np.cumsum(counts) - counts)
        self._used = np.hstack([k + np.arange(len(r)) for k, r in zip(starts, radii, strict=True)])

    @on_host()
    def profiles(self, mass_kda: NDArray, columns: ArrayLike) -> NDArray:
        """[mass, point]: unit loadings at equilibrium, in each speed's (meniscus, bottom)."""
        self._table[:, :2] = np.asarray(columns)[self._speed]
        masses = in_blocks(self._per_kda * mass_kda, _FEW if len(mass_kda) <= 2 * _FEW else _MANY)
        tables = in_blocks(self._table, _TILES)
        whole = np.vstack([np.hstack([_tiles(some, each) for each in tables]) for some in masses])
        return whole[: len(mass_kda)].take(self._used, axis=1)


def usual_speeds(
    conditions: Conditions, mass_kda: float, column: tuple[float, float], count: int = 3
) -> NDArray:
    """Those at which ln c rises by 2 to 7 over the column."""
    rises = np.interp(np.linspace(0, 2, count) if count > 1 else [1], range(3), [2.0, 4.0, 7.0])
    at_one_rpm = mass_kda * abs(steepness(conditions, 1.0)) * np.ptp(np.square(column))
    return np.sqrt(rises / at_one_rpm)


def diffusion(conditions: Conditions, mass_kda: NDArray, ff0: float) -> NDArray:
    # At a fixed f/f0, mass goes as s^(3/2).
    one = np.sign(conditions.buoyancy) * np.ones(1)
    return conditions.diffusion((mass_kda / conditions.molar_mass_kda(one, ff0)) ** (2 / 3), ff0)


def relaxation_s(
    conditions: Conditions, mass_kda: NDArray, ff0: float, column: tuple[float, float], rpm: float
) -> NDArray:
    """The time constant of the slowest step toward equilibrium (Mason and Weaver)."""
    per_cm = mass_kda * steepness(conditions, rpm) * sum(column)
    slowest = (np.pi / (column[1] - column[0])) ** 2 + per_cm**2 / 4
    return 1 / (diffusion(conditions, mass_kda, ff0) * slowest)
