"""Data sets as one linear system in units of their errors. Its columns are made as needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.observations import Observations

_BLOCK_VALUES = 2**20


@dataclass(frozen=True)
class Part:
    """Some rows of one data set, made linear in the weights and free of a background."""

    source: Observations
    rows: NDArray  # bool
    scale: float = 1.0

    @cached_property
    def _linear(self) -> tuple[NDArray, NDArray]:
        """All values and errors. Errors of distances are propagated to first order."""
        values, errors, power = self.source.values, self.source.errors, self.source.power
        return (
            (values**-power, power * errors * values ** (-power - 1)) if power else (values, errors)
        )

    @property
    def bound(self) -> float:
        """1 if the linear values are upper bounds, and -1 if lower."""
        side = {"": 0.0, "upper": 1.0, "lower": -1.0}[self.source.bound]
        return -side if self.source.power else side

    def _raw(self, index: slice | NDArray) -> NDArray:
        block = np.array(self.source.matrix[:, index].T, float, order="C")
        if not np.isfinite(block).all() or (self.source.power and block.min() <= 0):
            column, row = np.argwhere(~np.isfinite(block) | (self.source.power * (block <= 0) > 0))[
                0
            ]
            raise InputError(
                f"The matrix of {self.source.name} holds {block[column, row]:g} for observation "
                f"{row} of conformer {np.arange(self.source.matrix.shape[1])[index][column]}, "
                "counting from 0. Every row needs a finite value for each conformer, and a "
                "distance must be positive."
            )
        return block**-self.source.power if self.source.power else block

    def _whitened(self, values: NDArray) -> NDArray:
        inverse = 1 / self._linear[1][self.rows]
        values = (values if self.rows.all() else values[..., self.rows]) * inverse
        if self.source.background:
            values = values - (values @ inverse)[..., None] * inverse / (inverse @ inverse)
        return values

    @property
    def data(self) -> NDArray:
        return self._whitened(self._linear[0])

    def columns(self, index: slice | NDArray) -> NDArray:
        """[conformer, row]"""
        found = self._whitened(self._raw(index))
        return found if self.scale == 1 else self.scale * found

    def _average(self, weights: NDArray) -> NDArray:
        used, size = np.flatnonzero(weights), max(_BLOCK_VALUES // len(self.rows), 1)
        blocks = np.split(used, range(size, len(used), size))
        return sum((weights[own] @ self._raw(own) for own in blocks if len(own)), 0.0 * self.rows)

    def with_best_scale(self, weights: NDArray) -> "Part":
        model = self._whitened(self._average(weights))
        return replace(self, scale=float(model @ self.data / max(model @ model, 1e-300)))

    def predict(self, weights: NDArray) -> tuple[NDArray, NDArray, float]:
        """For every row, the prediction in the data's units and its residual; the background."""
        (values, errors), model = self._linear, self.scale * self._average(weights)
        background = 0.0
        if self.source.background:
            background = np.average((values - model)[self.rows], weights=errors[self.rows] ** -2)
        residuals = (values - model - background) / errors
        residuals *= residuals * self.bound <= 0
        if power := self.source.power:
            model = np.maximum(model, 1e-300) ** (-1 / power)
        return model + background, residuals, float(background)


@dataclass(frozen=True)
class System:
    parts: list[Part]

    @property
    def size(self) -> int:
        return self.parts[0].source.matrix.shape[1]

    @cached_property
    def data(self) -> NDArray:
        return np.concatenate([part.data for part in self.parts])

    @property
    def owner(self) -> NDArray:
        """The part of each row."""
        return np.repeat(range(len(self.parts)), [part.rows.sum() for part in self.parts])

    def columns(self, index: slice | NDArray) -> NDArray:
        found = [part.columns(index) for part in self.parts]
        return found[0] if len(found) == 1 else np.hstack(found)

    def blocks(self) -> Iterator[tuple[slice, NDArray]]:
        step = max(_BLOCK_VALUES // sum(len(part.rows) for part in self.parts), 1)
        for start in range(0, self.size, step):
            where = slice(start, min(start + step, self.size))
            yield where, self.columns(where)

    @cached_property
    def gram(self) -> NDArray:
        """[row, row]"""
        return sum((block.T @ block for _, block in self.blocks()), np.zeros(2 * self.data.shape))

    def with_scales(self, scales: NDArray | tuple[float, ...]) -> "System":
        pairs = zip(self.parts, scales, strict=True)
        return System([replace(part, scale=float(scale)) for part, scale in pairs])


def spectrum(gram: NDArray) -> tuple[NDArray, NDArray]:
    """Singular values, largest first and good to 1e-8 of that, and left vectors as columns."""
    squares, vectors = np.linalg.eigh(gram)
    return np.sqrt(np.maximum(squares[::-1], 0)), vectors[:, ::-1]


def check_memory(values: int, size: int, budget_gb: float) -> None:
    if values * size > budget_gb * 1e9:
        raise InputError(
            f"The compressed matrix takes {values * size / 1e9:.2g} GB, over the budget of "
            f"{budget_gb:g} GB. Raise --memory, or use fewer conformers."
        )
