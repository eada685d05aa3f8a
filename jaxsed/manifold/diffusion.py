"""The diffusion map of a graph of neighbours (Coifman and Lafon 2006)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsed._core.progress import Progress
from jaxsed.manifold.graph import Graph, Layout, join, lay_out, signs
from jaxsed.manifold.neighbors import Neighbors
from jaxsed.manifold.spectrum import scaled, walk_modes
from jaxsed.manifold.widths import ferguson, local_widths
from jaxsed.settings.manifold import Embedding

#: An edge with a larger exponent than this is none: its weight is below 1e-13.
_FARTHEST = 30.0
#: Modes that decay faster than this in one step would be blown up by Nystrom's division.
_LEAST_DIVISOR = 0.5


class Kernel(NamedTuple):
    """Weights exp(-D_ij^2 / (widths_i widths_j)) factors_i factors_j."""

    widths: NDArray
    factors: NDArray  # each point's density to the power -alpha
    width: float | None  # if it is the same for all
    width_factor: float
    reach: NDArray  # each point's squared distance to its last neighbour
    k: int


class Diffusion(NamedTuple):
    layout: Layout
    kernel: Kernel
    residual: float  # the largest, of any eigenpair
    converged: bool

    def place(self, found: Neighbors, component: NDArray) -> NDArray:
        """Nystrom's extension: one step of the walk from each new point, within its component."""
        kernel, layout = self.kernel, self.layout
        own = kernel.width_factor * local_widths(found.distances[:, : kernel.k])
        own = own if kernel.width is None else np.full(len(own), kernel.width)
        exponents = _exponents(found, own, kernel.widths.astype(float))
        exponents[layout.component[found.indices] != component[:, None]] = np.inf
        # As in the graph, a pair has an edge if either would list the other.
        exponents[:, kernel.k :][(found.distances > kernel.reach[found.indices])[:, kernel.k :]] = (
            np.inf
        )
        steps = np.exp(exponents.min(1, keepdims=True) - exponents) * kernel.factors[found.indices]
        steps /= steps.sum(1, keepdims=True)
        mean = np.einsum("nk,nkc->nc", steps, layout.coordinates[found.indices])
        return mean / np.fmax(layout.eigenvalues[component], _LEAST_DIVISOR)


def _exponents(neighbors: Neighbors, own: NDArray, widths: NDArray) -> NDArray:
    exponents = widths[neighbors.indices]
    exponents *= own[:, None]
    return np.divide(neighbors.distances, exponents, out=exponents)


def weigh(neighbors: Neighbors, settings: Embedding, unit: float) -> tuple[Graph, Kernel]:
    """``unit`` is the length, in the user's units, of a distance of 1."""
    given, squared = settings.width, neighbors.distances
    factor = settings.width_factor or (3.0 if given == "ferguson" else 1.0)
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        if given == "local":
            width, widths = None, factor * local_widths(squared)
        else:
            width = factor * (ferguson(squared).width if isinstance(given, str) else given / unit)
            widths = np.full(len(squared), width).astype(squared.dtype)
        weights = _exponents(neighbors, widths, widths).astype(np.float32, copy=False)
    weights[~(weights <= _FARTHEST)] = np.inf
    edges, rows = join(neighbors, np.exp(np.negative(weights, out=weights), out=weights))
    density = edges @ np.ones(len(rows), np.float32)
    factors = np.empty_like(density)
    factors[rows] = own = np.where(density > 0, density, 1) ** np.float32(-settings.alpha)
    return Graph(scaled(edges, own), rows), Kernel(
        widths, factors, width, factor, squared[:, -1].copy(), squared.shape[1]
    )


def diffuse(graph: Graph, kernel: Kernel, count: int, seed: int, progress: Progress) -> Diffusion:
    checks = [(0.0, True)]

    def embed(part: Graph) -> tuple[NDArray, NDArray]:
        modes = walk_modes(part.edges, min(count + 1, len(part.rows)), seed=seed)
        checks.append((float(modes.residuals.max()), modes.converged))
        return modes.vectors[:, 1:] * signs(modes.vectors[:, 1:]), modes.values[1:]

    progress("Finding eigenvectors")
    layout = lay_out(graph, count, embed)
    residuals, converged = zip(*checks, strict=True)
    return Diffusion(layout, kernel, max(residuals), all(converged))
