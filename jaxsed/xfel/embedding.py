"""Patterns embedded as they are, with no model of the particle. Orientation stays in them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed import manifold
from jaxsed._core.progress import Progress
from jaxsed.manifold.states import States, find_states
from jaxsed.xfel.cells import Cells, spiky
from jaxsed.xfel.mixture import OVERSAMPLING, SPECKLES
from jaxsed.xfel.results import OUTLYING
from jaxsed.xfel.survey import Survey

_PRINCIPAL, _COORDINATES, _NEIGHBORS = 24, 6, 20
#: Orientation alone makes shallow valleys, such as the hollow of a ring.
_VALLEY = 0.25


class _Patterns:
    """A source of snapshots: shares of each frame's photons, weighted for equal shot noise."""

    def __init__(self, data: Survey, frames: NDArray, cells: Cells) -> None:
        self._data, self._frames, self._cells = data, frames, cells
        self.shape, self.dtype = (len(frames), cells.count), np.dtype(np.float32)

    def __getitem__(self, rows: slice) -> NDArray:
        cells = self._cells
        counts = self._data.counts(self._frames[rows], cells)[:, : cells.count]
        shares = cells.baseline[: cells.count] / cells.baseline.sum()
        return counts / np.maximum(counts.sum(1, keepdims=True), 1) / np.sqrt(shares)


def _states(coordinates: NDArray, wanted: int | None, seed: int) -> States:
    """Along the one coordinate that divides the frames most clearly."""
    found = [
        find_states(c, states=wanted, varies=True, valley=_VALLEY, seed=seed) for c in coordinates.T
    ]
    return max(found, key=lambda each: (each.kind == "discrete", each.separation or 0))


def embed(data: Survey, method: str, progress: Progress) -> tuple[dict[str, Any], NDArray, NDArray]:
    """The fields of a result, the labels of the kept frames, and the coordinates of all."""
    cells, seed = data.cells(OVERSAMPLING, SPECKLES), data.settings.seed
    odd = np.concatenate([spiky(counts, cells) for _, counts in data.blocks(data.kept, cells)])
    set_aside, kept = data.set_aside.copy(), data.kept[~odd]
    set_aside[data.kept[odd]] = OUTLYING
    patterns = _Patterns(data, kept, cells)
    common = {"seed": seed, "progress": progress}
    points = manifold.compress(patterns, min(_PRINCIPAL, *patterns.shape), **common).scores
    run = manifold.isomap if method == "isomap" else manifold.diffusion_map
    found = run(points, n_components=_COORDINATES, n_neighbors=_NEIGHBORS, **common)
    states = _states(found.coordinates, data.settings.states, seed)
    coordinates = np.full((len(set_aside), found.coordinates.shape[1]), np.nan, np.float32)
    coordinates[kept] = found.coordinates
    warnings = [text for text in found.warnings if text not in found.failures]
    if states.kind != "discrete" and len(states.populations) > 1:
        warnings.append(
            f"{len(states.populations)} states were asked for, and no gap divides them."
        )
    fields = data.fields(set_aside, found.failures, warnings) | {"fits": [], "explained": None}
    fields |= {"heterogeneity": states.kind, "eigenvalues": np.asarray(found.eigenvalues).tolist()}
    return fields, states.labels, coordinates
