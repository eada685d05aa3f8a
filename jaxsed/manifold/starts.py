"""First guesses of where snapshots lie on a latent grid, which decide where GTM ends up."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from jaxsed._core.progress import silent
from jaxsed.manifold.compression import compress
from jaxsed.manifold.diffusion import diffuse, weigh
from jaxsed.manifold.geodesics import unfold
from jaxsed.manifold.graph import Graph, Layout
from jaxsed.manifold.latent import Latent
from jaxsed.manifold.neighbors import find
from jaxsed.settings.manifold import Embedding

_TURNS, _STEPS, _PROBES = 12, 12, 300
#: The second rate of diffusion over the first is 1 on a closed curve, and 4 on an open one.
_CLOSED = 2.5


class Guesses:
    """From Isomap, the diffusion map and PCA. Each has data on which it fails."""

    def __init__(self, points: NDArray, seed: int) -> None:
        self.points, self.settings = points, Embedding(seed=seed)
        k = min(int(np.clip(len(points) // 50, 15, 30)), len(points) - 1)
        self.neighbors = find(points, None, k, self.settings, silent)

    def _diffusion(self, count: int, **kernel_options: Any) -> Layout:
        """An edge counts by the neighbours that its ends share, as one between sheets has few."""
        (edges, rows), kernel = weigh(self.neighbors, Embedding(**kernel_options), 1.0)
        graph = Graph(csr_array(edges * (edges @ edges) ** 2), rows)
        return diffuse(graph, kernel, count, self.settings.seed, silent).layout

    def _isomap(self, count: int) -> Layout:
        return unfold(self.neighbors, count, max(100, 2 * count), 1.0, silent).layout

    def extents(self, count: int) -> NDArray:
        return np.sqrt(self._isomap(count).eigenvalues[0])

    def closed(self) -> bool:
        first, second = 1 - self._diffusion(2).eigenvalues[0]
        return bool(second < _CLOSED * first)

    def _embeddings(self, count: int, latent: Latent) -> Iterator[tuple[NDArray, NDArray]]:
        layouts = [self._diffusion(count)]
        if latent.shape in ("line", "circle"):
            # This kernel slights the sparse points between turns that nearly touch.
            layouts.append(self._diffusion(count, width="ferguson", width_factor=1.2, alpha=0))
        for layout in layouts + [self._isomap(count)] * (latent.shape != "rotations"):
            yield (rows := np.flatnonzero(layout.component == 0)), layout.coordinates[rows]
        if latent.shape != "rotations":
            scores = compress(self.points, min(count, *self.points.shape)).scores
            yield np.arange(len(scores)), np.pad(scores, [(0, 0), (0, count - scores.shape[1])])

    def on(self, latent: Latent) -> Iterator[tuple[NDArray, NDArray]]:
        """Rows of the points, and their places."""
        count = int(np.linalg.matrix_rank(latent.nodes - latent.nodes.mean(0), rtol=1e-3))
        for rows, places in self._embeddings(count, latent):
            yield rows, _fitted(places, latent, self.settings.seed)


def _fitted(places: NDArray, latent: Latent, seed: int) -> NDArray:
    if latent.shape in ("line", "square", "cube"):
        ranks = places.argsort(0).argsort(0) / max(len(places) - 1, 1)
        return (2 * ranks - 1) * latent.nodes.max(0)
    if latent.shape == "circle":
        ranks = np.arctan2(places[:, 1], places[:, 0]).argsort().argsort()
        return np.exp(2j * np.pi * ranks / len(ranks)).view(float).reshape(-1, 2)
    places = (places - places.mean(0)) / np.maximum(places.std(0), 1e-30)
    if latent.shape == "rotations":
        import jax

        from jaxsed.solvers.orientation import fit_rotations

        return np.asarray(fit_rotations(places, jax.random.key(seed)).matrices).reshape(-1, 9)
    return _turned(places, latent.nodes, np.random.default_rng(seed))


def _turned(places: NDArray, nodes: NDArray, random: np.random.Generator) -> NDArray:
    """Given the grid's spread, and turned to lie on it by iterating closest points."""
    mean, count, tree = nodes.mean(0), places.shape[1], KDTree(nodes)
    _, sizes, axes = np.linalg.svd((nodes - mean) / len(nodes) ** 0.5, full_matrices=False)
    stretch, some = (
        sizes[:count, None] * axes[:count],
        places[random.permutation(len(places))[:_PROBES]],
    )
    white, trials = (nodes - mean) @ np.linalg.pinv(stretch), []
    for trial in range(_TURNS):
        turn = np.linalg.qr(random.standard_normal((count, count)))[0] if trial else np.eye(count)
        for _ in range(_STEPS):
            left, _, right = np.linalg.svd(
                some.T @ white[tree.query(some @ turn @ stretch + mean)[1]]
            )
            turn = left @ right
        trials.append((np.mean(tree.query(some @ turn @ stretch + mean)[0]), turn))
    return places @ min(trials, key=lambda each: each[0])[1] @ stretch + mean
