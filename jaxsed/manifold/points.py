"""Snapshots as the centred points that the search works on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.errors import InputError
from jaxsed.io.snapshots import Snapshots
from jaxsed.io.snapshots import open_snapshots as as_source

__all__ = ["Frame", "as_source", "distinct", "framed", "sampled"]

#: With this few values float64 costs little, and neighbours are often too close for float32.
_FEW = 8


def sampled(source: Snapshots, runs: int = 32) -> NDArray:
    """A few rows from all through the source."""
    step, length = -(-len(source) // runs), max(min(2**16 // source.shape[1], 8), 1)
    starts = range(0, len(source), step)
    return np.concatenate([source[at : at + min(length, step)] for at in starts], dtype=float)


class Frame(NamedTuple):
    """An origin and a unit in which float32 neither loses the differences nor overflows."""

    origin: NDArray
    unit: float

    @classmethod
    def around(cls, source: Snapshots) -> "Frame":
        rows = sampled(source)
        origin = np.median(rows, axis=0)
        spread = np.abs(rows - origin).max() or np.abs(origin).max() or 1.0
        return cls(origin, 1.0 if 1e-3 < spread < 1e3 else 2.0 ** round(np.log2(spread)))


def framed(source: Snapshots, frame: Frame, start: int = 0, stop: int | None = None) -> NDArray:
    if source.shape[1] != len(frame.origin):
        raise InputError(
            f"The new points have {source.shape[1]} values each, but the first had "
            f"{len(frame.origin)}."
        )
    real = float if source.shape[1] <= _FEW else np.float32
    points = np.empty((len(range(len(source))[start:stop]), source.shape[1]), real)
    step = max(2**17 // source.shape[1], 16)
    for at in range(0, len(points), step):
        block = source[start + at : start + min(at + step, len(points))]
        own = block - frame.origin.astype(real if block.dtype == real else float)
        own = own if frame.unit == 1 else own.astype(float) / frame.unit
        if max(own.max(), -own.min()) > 1e9:
            row = start + at + np.abs(own).max(1).argmax()
            raise InputError(
                f"Row {row} of {source.name} is over a million times farther out than the rest. "
                "Remove it, or replace the values that stand for missing data."
            )
        points[at : at + step] = own
    return points


def distinct(points: NDArray) -> tuple[NDArray, NDArray] | None:
    """If any points are equal: the first row of each kind, and each row's place among those."""
    random = np.random.default_rng(0)
    factors = random.integers(0, 2**63, 2 * points.shape[1], np.uint64) * 2 + 1

    def hashes(columns: slice) -> NDArray:
        blocks = (points[at : at + 4096, columns] + 0 for at in range(0, len(points), 4096))
        return np.concatenate(
            [(w := own.view(np.uint32)) @ factors[: w.shape[1]] for own in blocks]
        )

    if np.diff(np.sort(hashes(slice(None, None, max(points.shape[1] // 8, 1))))).all():
        return None
    _, first, inverse = np.unique(hashes(slice(None)), return_index=True, return_inverse=True)
    order = np.argsort(first)
    return None if len(first) == len(points) else (first[order], np.argsort(order)[inverse])
