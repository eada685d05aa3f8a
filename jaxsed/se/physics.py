"""How a solute of a given mass spreads over a column, and how long that takes."""

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.blocking import in_blocks, on_host
from jaxsed.auc.conditions import Conditions
from jaxsed.kernels.boltzmann import GAS_CONSTANT, boltzmann_profile

#: Masses and radii in one call of the kernel, so that every run shares one compiled program.
_TILE = (32, 256)


def steepness(conditions: Conditions, rpm: float | NDArray) -> float | NDArray:
    """The change of ln c with r^2, in 1/cm^2, for each kDa of molar mass."""
    omega2 = (rpm * np.pi / 30) ** 2
    return 1e3 * conditions.buoyancy * omega2 / (2 * GAS_CONSTANT * conditions.solvent.kelvin)


@on_host()
def profiles(
    conditions: Conditions,
    mass_kda: NDArray,
    radii: NDArray,
    column: tuple[float, float],
    rpm: float,
) -> NDArray:
    """[mass, radius]: the equilibrium of unit loadings between a meniscus and a bottom."""
    run = {"meniscus_cm": column[0], "bottom_cm": column[1], "rpm": rpm}
    run = {name: float(value) for name, value in run.items()}
    kelvin, tiles = float(conditions.solvent.kelvin), in_blocks(radii, _TILE[1])
    blocks = [
        [boltzmann_profile(masses[:, None], some[None], kelvin=kelvin, **run) for some in tiles]
        for masses in in_blocks(1e3 * conditions.buoyancy * mass_kda, _TILE[0])
    ]
    whole = np.block([[np.asarray(block) for block in row] for row in blocks])
    return whole[: len(mass_kda), : len(radii)]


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
