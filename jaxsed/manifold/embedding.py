"""The embeddings as users call them: from snapshots or neighbours to a result."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from jaxsed._core.errors import InputError
from jaxsed._core.progress import Progress, silent
from jaxsed._core.shrinking import shrinking
from jaxsed.io.snapshots import Snapshots, open_snapshots
from jaxsed.manifold import generative
from jaxsed.manifold.diffusion import Diffusion, diffuse, weigh
from jaxsed.manifold.geodesics import Isomap, unfold
from jaxsed.manifold.graph import checked
from jaxsed.manifold.neighbors import Neighbors, check_count, find
from jaxsed.manifold.points import distinct
from jaxsed.manifold.preparation import Prepared, common_fields, prepare
from jaxsed.manifold.results import (
    DiffusionResult,
    EmbeddingResult,
    GraphResult,
    GtmResult,
    IsomapResult,
)
from jaxsed.manifold.widths import ferguson
from jaxsed.settings.manifold import Embedding

#: Neighbours and coordinates.
_DEFAULTS = {"diffusion": (30, 10), "isomap": (12, 3)}
_BLOCK = 2**14


class _Input(NamedTuple):
    """Equal points are embedded once, so that a pile of them cannot cut itself off the graph."""

    size: int  # the number of distinct points
    k: int
    recall: float
    source: Snapshots | None = None
    prepared: Prepared | None = None
    copies: NDArray | slice = slice(None)  # takes the distinct points to the rows of the source

    @property
    def unit(self) -> float:
        return self.prepared.frame.unit if self.prepared else 1.0


class _Extension(NamedTuple):
    prepared: Prepared
    model: Diffusion | Isomap
    k: int
    settings: Embedding

    def __call__(self, new_points: Any) -> tuple[NDArray, NDArray]:
        old, new, layout = self.prepared.points, self.prepared.admit(new_points), self.model.layout
        k = min(2 * self.k, len(old)) if isinstance(self.model, Diffusion) else self.k
        found = find(old, new, k, self.settings, silent)
        placed = np.empty((len(new), layout.coordinates.shape[1]))
        # How a projection rounds depends on the device, and on the size of its block.
        rounding = 1e-5 if self.prepared.compression else 0.0
        for at in range(0, len(new), _BLOCK):
            own = slice(at, at + _BLOCK)
            near = Neighbors(found.indices[own], found.distances[own])
            placed[own] = self.model.place(near, layout.component[near.indices[:, 0]])
            # An old point keeps its place. Rounding may list very close ones before it.
            slack = rounding * np.linalg.norm(new[own], axis=1, keepdims=True)
            for rows in near.indices.T[:4][::-1]:
                known = (np.abs(new[own] - old[rows]) <= slack).all(1)
                placed[own][known] = layout.coordinates[rows[known]]
        return placed, layout.component[found.indices[:, 0]]


def _gather(points: Any, settings: Embedding, progress: Progress) -> tuple[Neighbors, _Input]:
    if isinstance(points, Neighbors):
        listed = np.shape(points.indices)[-1]
        check_count(k := settings.neighbors or listed, listed, "listed points")
        own = checked(points)
        own = own._replace(indices=own.indices[:, :k], distances=own.distances[:, :k])
        return own, _Input(len(own.indices), k, own.recall)
    source = open_snapshots(points, settings.dataset)
    check_count(settings.neighbors or 0, len(source) - 1)
    prepared, copies = prepare(source, settings, progress), slice(None)
    if kinds := distinct(prepared.points):
        prepared, copies = prepared._replace(points=prepared.points[kinds[0]]), kinds[1]
    if (count := len(prepared.points)) < 3:
        raise InputError(f"{source.name} has only {count} distinct rows, too few to embed.")
    k = settings.neighbors or min(_DEFAULTS[settings.method][0], max(count // 4, 2))
    progress(f"Finding {k} neighbours of {count:,} points")
    found = find(prepared.points, None, k := min(k, count - 1), settings, progress)
    return found, _Input(count, k, found.recall, source, prepared, copies)


def _graph_fields(given: _Input, model: Diffusion | Isomap, settings: Embedding) -> dict[str, Any]:
    layout, k = model.layout, given.k
    sizes, warnings, failures = np.bincount(layout.component[given.copies]), [], []
    if len(sizes) > 1:
        warnings.append(
            f"The graph falls into {len(sizes):,} components, the first with {sizes[0]:,} of "
            f"{sizes.sum():,} points. Each is embedded by itself, so coordinates compare only "
            "within one: see 'component'. More --neighbors may join them."
        )
    if isinstance(model, Diffusion) and not model.converged:
        failures.append(
            f"The eigenvectors did not converge (residual {model.residual:.1e}). Use more "
            "--neighbors or a wider kernel."
        )
    compression = given.prepared and given.prepared.compression
    return common_fields(given.source, compression, settings, failures, warnings) | {
        "coordinates": layout.coordinates[given.copies],
        "eigenvalues": layout.eigenvalues[0][np.isfinite(layout.eigenvalues[0])],
        "component": layout.component[given.copies],
        "component_eigenvalues": layout.eigenvalues,
        "n_distinct": given.size,
        "n_neighbors": k,
        "recall": given.recall,
        "extension": given.prepared and _Extension(given.prepared, model, k, settings),
    }


@shrinking
def _graph_method(points: Any, settings: Embedding, progress: Progress) -> Any:
    neighbors, given = _gather(points, settings, progress)
    size, unit = given.size, given.unit
    if (count := settings.components or min(_DEFAULTS[settings.method][1], size - 1)) >= size:
        raise InputError(
            f"{size} distinct points cannot give {count} coordinates. Lower --components."
        )
    if neighbors.indices.max() < 0:
        raise InputError("No point has a neighbour. Search within a larger radius.")
    if settings.method == "isomap":
        model = unfold(neighbors, count, settings.landmarks, unit, progress)
        return IsomapResult(
            **_graph_fields(given, model, settings),
            n_landmarks=len(model.charts[0].landmarks),
            residual_variances=model.residual_variances().tolist(),
        )
    scan = ferguson(neighbors.distances)
    graph, kernel = weigh(neighbors, settings, unit)
    del neighbors  # the eigensolver needs their memory
    if 2 * np.count_nonzero(np.diff(graph.edges.indptr)) < size and kernel.width is not None:
        raise InputError(
            f"A width of {unit * kernel.width:.3g} leaves most points with no neighbour. Try "
            f"--width {3 * unit * scan.width:.3g}, or --width local."
        )
    model = diffuse(graph, kernel, count, settings.seed, progress)
    return DiffusionResult(
        **_graph_fields(given, model, settings),
        residual=model.residual,
        width=unit * (kernel.width or float(np.median(kernel.widths))),
        ferguson_width=unit * scan.width,
        ferguson_dimension=scan.dimension,
        ferguson_curve=np.stack([unit * scan.widths, scan.sums]),
    )


def _settings(method: str, n_components: Any, n_neighbors: Any, options: dict) -> Embedding:
    named = {"method": method, "components": n_components, "neighbors": n_neighbors}
    return Embedding(**{name: v for name, v in named.items() if v is not None}, **options)


@shrinking
def embed(points: Any, *, progress: Progress = silent, **options: Any) -> EmbeddingResult:
    """Embed snapshots: an array, a file, or any object with a ``shape`` and slices of rows.

    The options are those of `Embedding`.
    """
    if (settings := Embedding(**options)).method == "gtm":
        return generative.fit(points, settings, progress)
    return _graph_method(points, settings, progress)


def diffusion_map(
    points: Any,
    *,
    n_components: int | None = None,
    n_neighbors: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> DiffusionResult:
    """The slowest modes of a random walk among snapshots, or among given `Neighbors`."""
    settings = _settings("diffusion", n_components, n_neighbors, options)
    return _graph_method(points, settings, progress)


def isomap(
    points: Any,
    *,
    n_components: int | None = None,
    n_neighbors: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> IsomapResult:
    """Coordinates whose distances are those along the graph of snapshots, or of `Neighbors`."""
    return _graph_method(points, _settings("isomap", n_components, n_neighbors, options), progress)


@shrinking
def gtm(
    points: Any,
    *,
    n_components: int | None = None,
    grid: Any = None,
    basis: Any = None,
    start: Any = None,
    progress: Progress = silent,
    **options: Any,
) -> GtmResult:
    """Fit a smooth image of a latent grid to the snapshots.

    ``grid`` is [node, axis], or rotation matrices [node, 3, 3]. ``basis`` is [node, function].
    ``start`` is a first place on the grid for each snapshot.
    """
    settings = _settings("gtm", n_components, None, options)
    return generative.fit(points, settings, progress, grid, basis, start)


def diffusion_kernel(points: Any, *, n_neighbors: int | None = None, **options: Any) -> csr_array:
    """The symmetric weights among the distinct points, whose rows `diffusion_map` scales to 1."""
    settings = _settings("diffusion", None, n_neighbors, options)
    neighbors, given = _gather(points, settings, silent)
    edges, rows = weigh(neighbors, settings, given.unit)[0]
    return edges[nodes := np.argsort(rows)][:, nodes].astype(float)


def extend_again(result: GraphResult, points: Any, new_points: Any) -> tuple[NDArray, NDArray]:
    """Rebuild what a saved result lacks, and map it onto the saved coordinates."""
    again = _graph_method(points, Embedding(**result.settings["embed"]), silent)
    if not np.array_equal(again.component, result.component) or not np.allclose(
        again.eigenvalues, result.eigenvalues, rtol=1e-3
    ):
        raise InputError("These are not the points that the result was made from.")
    placed, component = again.locate(new_points)
    for label in np.unique(component):
        # Another device or version may mix modes of equal eigenvalue differently.
        own = result.component == label
        turn = np.linalg.lstsq(again.coordinates[own], result.coordinates[own])[0]
        placed[component == label] @= turn
    return placed, component
