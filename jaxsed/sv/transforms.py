"""A distribution in s and f/f0, on the axes of mass, Stokes radius and D."""

import numpy as np
from numpy.typing import NDArray

from jaxsed.auc.axis import Axis, quadrature_weights
from jaxsed.io.tables import Table

#: Each quantity is that of a 1 S sphere, times these powers of s and of f/f0.
POWERS = {"molar_mass_kda": (1.5, 1.5), "stokes_radius_nm": (0.5, 1.5), "d_cm2_s": (-0.5, -1.5)}
_FINER, _POINTS = 8, 300


def values_of(name: str, unit: float, s: NDArray, ff0: NDArray | float) -> NDArray:
    return unit * np.abs(s) ** POWERS[name][0] * ff0 ** POWERS[name][1]


def one_shape(x: NDArray, s: NDArray, c: NDArray) -> tuple[NDArray, NDArray]:
    """The same points on the axis ``x``, each with the signal that it had."""
    order = np.argsort(x)
    return x[order], (c * quadrature_weights(s))[order] / quadrature_weights(x[order])


def subdivided(grid: NDArray) -> tuple[NDArray, NDArray]:
    """Finer points, and [fine, grid]: the signal of each for a density of 1 at a grid point."""
    place = np.linspace(0, len(grid) - 1, _FINER * (len(grid) - 1) + 1)
    fine = np.interp(place, np.arange(len(grid)), grid)
    hats = np.maximum(1 - np.abs(place[:, None] - np.arange(len(grid))), 0)
    return fine, hats * quadrature_weights(fine)[:, None]


def rebinned(x: NDArray, signal: NDArray) -> tuple[NDArray, NDArray]:
    """The density of signal at scattered positions, with the same area and mean."""
    grid = np.geomspace(x.min(), x.max(), _POINTS)
    axis = Axis("", "", grid, grid)
    return grid, axis.spread(np.clip(x, grid[0], grid[-1]).ravel(), signal.ravel()) / axis.weights


def size_shape_table(s: NDArray, ff0: NDArray, c: NDArray, units: dict[str, float]) -> Table:
    """One row for each point of c(s, f/f0), with the density in the plane of s and each axis."""
    signal = c * np.outer(quadrature_weights(ff0), quadrature_weights(s))
    size, shape = (part[:, s != 0] for part in np.meshgrid(s, ff0))
    c, signal = c[:, s != 0], signal[:, s != 0]
    table = {"s": size, "ff0": shape, "signal": signal, "c": c}
    for name, unit in units.items():
        table[name] = values_of(name, unit, size, shape)
        table[f"c_{name}"] = c * shape / (abs(POWERS[name][1]) * table[name])
    return {name: column.ravel() for name, column in table.items()}
