"""The grid of a distribution. Densities are linear between its points."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


def quadrature_weights(grid: NDArray) -> NDArray:
    """Trapezoid weights: amount = density x weight."""
    return np.convolve(np.diff(grid), [0.5, 0.5])


class Axis(NamedTuple):
    name: str  # as in rows of peaks: s, molar_mass_kda or ff0
    unit: str
    grid: NDArray
    #: at each point, the distance within which two species look like one broader one
    resolution: NDArray
    #: signal that rises toward the grid's smallest size, below this, trades off with the baseline
    unresolved_below: float = 0.0

    @property
    def weights(self) -> NDArray:
        return quadrature_weights(self.grid)

    def step(self, position: float) -> float:
        return float(np.interp(position, self.grid, np.gradient(self.grid)))

    def spread(self, positions: NDArray, areas: NDArray) -> NDArray:
        """Amounts with the same area and mean as these points. Those off the grid are lost."""
        size = len(self.grid)
        place = np.interp(positions, self.grid, np.arange(size))
        areas = areas * ((positions >= self.grid[0]) & (positions <= self.grid[-1]))
        left = np.minimum(place.astype(int), size - 2)
        right = areas * (place - left)
        return np.bincount(left, areas - right, size) + np.bincount(left + 1, right, size)

    def share(self, low: float, high: float) -> NDArray:
        """How much of each point's amount lies between two values."""
        steps = np.diff(self.grid)
        start, end = (np.clip((edge - self.grid[:-1]) / steps, 0, 1) for edge in (low, high))
        upper = steps * (end**2 - start**2) / 2
        lower = steps * (end - start) - upper
        return (np.append(lower, 0) + np.append(0, upper)) / self.weights

    def words(self, low: float, high: float | None = None) -> str:
        ends = dict.fromkeys(f"{end:.4g}" for end in (low, low if high is None else high))
        return f"{' to '.join(ends)} {self.unit}" if self.unit else f"f/f0 {' to '.join(ends)}"
