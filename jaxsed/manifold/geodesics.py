"""Landmark Isomap (de Silva and Tenenbaum 2003): classical scaling of path lengths."""

from typing import NamedTuple

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from scipy.sparse import csgraph

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress
from jaxsed.io import checkpoints
from jaxsed.manifold.graph import Graph, Layout, join, lay_out, signs
from jaxsed.manifold.neighbors import Neighbors

_FLAT = 1e-6  # of the largest eigenvalue: what float32 distances can tell from nothing
_BLOCK, _MOST_PATHS = 2**23, 2**33


class Chart(NamedTuple):
    """Of one component. A point lies at ``paths**2 @ axes + origin``."""

    paths: NDArray  # [node, landmark]
    landmarks: NDArray
    axes: NDArray
    origin: NDArray


class Isomap(NamedTuple):
    layout: Layout
    charts: list[Chart]
    nodes: NDArray  # each point's row in its chart

    def place(self, found: Neighbors, component: NDArray) -> NDArray:
        """A new point's paths lead through whichever of its neighbours is best."""
        placed = np.zeros((len(component), self.layout.coordinates.shape[1]))
        for label in np.unique(component[component < len(self.charts)]):
            chart, own = self.charts[label], component == label
            paths = np.full((own.sum(), len(chart.axes)), np.inf)
            for rows, squared in zip(found.indices[own].T, found.distances[own].T, strict=True):
                inside = self.layout.component[rows] == label
                step = np.where(inside, np.sqrt(squared), np.inf)[:, None]
                np.minimum(paths, step + chart.paths[self.nodes[rows] * inside], out=paths)
            placed[own, : len(chart.origin)] = paths**2 @ chart.axes + chart.origin
        return placed

    def residual_variances(self) -> NDArray:
        """1 - R^2 between path lengths and distances in the first 1, 2, ... coordinates."""
        chart, random = self.charts[0], np.random.default_rng(0)
        nodes, marks = (random.integers(size, size=20_000) for size in chart.paths.shape)
        ends = [chart.paths[at].astype(float) ** 2 for at in (nodes, chart.landmarks[marks])]
        straight = np.sqrt(np.cumsum(((ends[0] - ends[1]) @ chart.axes) ** 2, axis=1))
        return 1 - np.corrcoef(chart.paths[nodes, marks], straight.T)[0, 1:] ** 2


class _Paths(NamedTuple):
    lengths: NDArray  # [node, landmark]


def _paths(graph: Graph, landmarks: NDArray, progress: Progress) -> _Paths:
    if (size := len(graph.rows)) * len(landmarks) > _MOST_PATHS:
        raise InputError(f"Paths from {len(landmarks)} landmarks exceed 32 GiB. Lower --landmarks.")
    paths, edges = np.empty((size, len(landmarks)), np.float32), graph.edges.astype(float)
    for at in range(0, len(landmarks), step := max(_BLOCK // size, 1)):
        if size > 10_000:
            progress(f"Measuring paths from landmark {at + 1} of {len(landmarks)}")
        paths[:, at : at + step] = csgraph.dijkstra(edges, indices=landmarks[at : at + step]).T
    return _Paths(paths)


def _axes(squared: NDArray, count: int) -> NDArray:
    """Axes that the distances among the landmarks do not need are zero."""
    mean, size = squared.mean(0), len(squared)
    gram = (mean + mean[:, None] - mean.mean() - squared) / 2
    values, vectors = scipy.linalg.eigh(gram, subset_by_index=(size - count, size - 1))
    return -0.5 * vectors / np.sqrt(np.where(values > _FLAT * values[-1], values, np.inf))


def _chart(
    graph: Graph, count: int, wanted: int | None, progress: Progress
) -> tuple[Chart, NDArray]:
    """Landmarks come at even steps through the graph's order, and so from every region."""
    size = len(graph.rows)
    marks = min(wanted or max(10**6 // size, 100, 10 * count), size)
    landmarks = np.linspace(0, size - 1, marks).astype(int)
    inputs = graph.edges.data, graph.edges.indices, graph.edges.indptr, landmarks
    (paths,) = checkpoints.stage(
        "paths", _Paths, lambda: inputs, lambda: _paths(graph, landmarks, progress)
    )
    axes = _axes(paths[landmarks].astype(float) ** 2, min(count, marks - 1))
    blocks = np.array_split(paths, paths.size // _BLOCK + 1)
    points = np.concatenate([block.astype(float) ** 2 @ axes for block in blocks])
    points -= (mean := points.mean(0))
    # The principal axes of all points, which are those of the landmarks if every point is one.
    turn = np.linalg.eigh(points.T @ points)[1][:, ::-1]
    turn = turn * signs(points @ turn)
    return Chart(paths, landmarks, axes @ turn, -mean @ turn), points @ turn


def unfold(
    neighbors: Neighbors, count: int, landmarks: int | None, unit: float, progress: Progress
) -> Isomap:
    """``unit`` is the length, in the user's units, of a distance of 1."""
    if landmarks is not None and landmarks <= count:
        raise InputError(
            f"{count} coordinates need more than {count} landmarks. Raise --landmarks."
        )
    lengths = np.where(neighbors.indices < 0, 0, np.sqrt(np.maximum(neighbors.distances, 1e-37)))
    charts, nodes = [], np.zeros(len(lengths), np.int32)

    def embed(part: Graph) -> tuple[NDArray, NDArray]:
        chart, points = _chart(part, count, landmarks, progress)
        charts.append(chart._replace(axes=unit * chart.axes, origin=unit * chart.origin))
        nodes[part.rows] = np.arange(len(part.rows))
        return unit * points, unit**2 * (points**2).sum(0)

    return Isomap(lay_out(join(neighbors, lengths), count, embed), charts, nodes)
