"""What the kernel depends on besides the grid, and how far each of those values may move."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Parameters(NamedTuple):
    meniscus: float
    bottom: float
    ff0: float
    #: of models with several shapes or with discrete species: pairs of ff0 or s, and a value
    more: tuple[tuple[str, float], ...] = ()

    @property
    def names(self) -> NDArray:
        return np.array([*self._fields[:3], *(name for name, _ in self.more)])

    @property
    def vector(self) -> NDArray:
        return np.array([*self[:3], *(value for _, value in self.more)])

    def all(self, name: str) -> NDArray:
        return self.vector[self.names == name]

    def moved_to(self, vector: NDArray) -> "Parameters":
        meniscus, bottom, ff0, *rest = vector.tolist()
        more = zip((name for name, _ in self.more), rest, strict=True)
        return Parameters(meniscus, bottom, ff0, tuple(more))

    @property
    def scales(self) -> NDArray:
        """For each value, a change that is large but still roughly linear."""
        relative = np.where(self.names == "s", 0.1, 0.3) * np.abs(self.vector)
        return np.append([0.05, 0.05], relative[2:])


class Limits(NamedTuple):
    """One entry for each of a `Parameters.vector`. A value whose limits are equal is fixed."""

    low: NDArray
    high: NDArray

    @property
    def free(self) -> NDArray:
        return self.low < self.high

    def reached(self, at: Parameters) -> NDArray:
        """Marks the free values that sit on a limit."""
        return self.free & (np.minimum(at.vector - self.low, self.high - at.vector) < 1e-9)
