"""Patterns embedded as they are, with no model of the particle. Orientation stays in them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsed import manifold
from jaxsed._core.progress import Progress
from jaxsed.manifold.states import find_states
from jaxsed.xfel import fitting
from jaxsed.xfel.cells import Cells
from jaxsed.xfel.mixture import OVERSAMPLING, SPECKLES
from jaxsed.xfel.results import OUTLYING
from jaxsed.xfel.survey import Survey

_PRINCIPAL, _COORDINATES, _NEIGHBORS = 24, 3, 20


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


def embed(data: Survey, method: str, progress: Progress) -> tuple[dict[str, Any], NDArray, NDArray]:
    """The fields of a result, the labels of the kept frames, and the coordinates of all."""
    cells, settings, set_aside = (
        data.cells(OVERSAMPLING, SPECKLES),
        data.settings,
        data.set_aside.copy(),
    )
    spiky = np.concatenate(
        [fitting.spiky(counts, cells) for _, counts in data.blocks(data.kept, cells)]
    )
    set_aside[data.kept[spiky]], kept = OUTLYING, data.kept[~spiky]
    patterns = _Patterns(data, kept, cells)
    count = min(_PRINCIPAL, *patterns.shape)
    points = manifold.compress(patterns, count, seed=settings.seed, progress=progress).scores
    run = manifold.isomap if method == "isomap" else manifold.diffusion_map
    found = run(
        points,
        n_components=_COORDINATES,
        n_neighbors=_NEIGHBORS,
        seed=settings.seed,
        progress=progress,
    )
    states = find_states(found.coordinates, states=settings.states, seed=settings.seed)
    coordinates = np.full((len(set_aside), _COORDINATES), np.nan, np.float32)
    coordinates[kept] = found.coordinates
    fields = data.fields(
        set_aside, list(found.failures), [w for w in found.warnings if w not in found.failures]
    )
    fields |= {"heterogeneity": states.kind, "fits": [], "explained": None}
    return (
        fields | {"eigenvalues": np.asarray(found.eigenvalues).tolist()},
        states.labels,
        coordinates,
    )
