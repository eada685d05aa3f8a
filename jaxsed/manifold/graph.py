"""The graph of neighbours, and embedding each of its connected components."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array

from jaxsed._core.errors import InputError
from jaxsed.manifold.neighbors import Neighbors


class Graph(NamedTuple):
    edges: csr_array  # symmetric, between the nodes
    rows: NDArray  # the point that each node stands for


def checked(neighbors: Neighbors) -> Neighbors:
    """A caller's own lists, as arrays, with any point that lists itself taken out."""
    indices, squared = np.asarray(neighbors.indices), np.asarray(neighbors.distances)
    if indices.ndim != 2 or indices.shape != squared.shape or indices.dtype.kind not in "iu":
        raise InputError("Neighbours need whole-number indices and distances of one shape [n, k].")
    if not indices.size or indices.max() >= len(indices) or np.isnan(squared[indices >= 0]).any():
        raise InputError("Neighbours must be other rows of the same list, and no distance NaN.")
    absent = (indices == np.arange(len(indices))[:, None]) | (indices < 0) | np.isinf(squared)
    return neighbors._replace(
        indices=np.where(absent, -1, indices.astype(np.int32)),
        distances=np.where(absent, np.inf, np.maximum(squared, 0)),
    )


def join(neighbors: Neighbors, values: NDArray) -> Graph:
    """An edge wherever either point lists the other with a value above 0, which is the larger."""
    count, k = neighbors.indices.shape
    if 2 * count * k >= 2**31:
        raise InputError(
            f"{count:,} points of {k} neighbours exceed 2^30 edges. Lower --neighbors."
        )
    rows = np.arange(count, dtype=np.int32) if neighbors.order is None else neighbors.order
    nodes = np.empty(count, np.int32)
    nodes[rows] = np.arange(count)
    starts = np.arange(0, count * k + 1, k, dtype=np.int32)
    listed = nodes[neighbors.indices[rows]].ravel()
    edges = csr_array((values[rows].ravel(), listed, starts), shape=(count, count))
    edges.eliminate_zeros()
    return Graph(csr_array(edges.maximum(edges.T)), rows)


def components(graph: Graph) -> Iterator[Graph]:
    """From the largest to the smallest, and then by their first point."""
    count, labels = csgraph.connected_components(graph.edges, connection="strong")
    if count == 1:
        yield graph
        return
    first = np.full(count, len(labels))
    np.minimum.at(first, labels, graph.rows)
    sizes = np.bincount(labels)
    ranking = np.lexsort((first, -sizes))
    order = np.argsort(np.argsort(ranking)[labels], kind="stable")
    edges, ends = graph.edges[order][:, order], np.cumsum(sizes[ranking])
    for start, end in zip(ends - sizes[ranking], ends, strict=True):
        yield Graph(edges[start:end, start:end], graph.rows[order[start:end]])


class Layout(NamedTuple):
    """Each component has coordinates of its own. Those that it is too small for are zero."""

    coordinates: NDArray
    component: NDArray  # of each point
    eigenvalues: NDArray  # [component, coordinate]; NaN where the component is too small


def signs(columns: NDArray) -> NDArray:
    """An eigenvector's sign is free. These make each column's largest entry positive."""
    return np.where(columns.max(0) < -columns.min(0), -1.0, 1.0)


def lay_out(graph: Graph, count: int, embed: Callable[[Graph], tuple[NDArray, NDArray]]) -> Layout:
    """``embed`` gives the coordinates and eigenvalues of a component of at least two points."""
    labels, spectra, parts = np.empty(len(graph.rows), np.int32), [], []
    for label, part in enumerate(components(graph)):
        labels[part.rows] = label
        spectra.append(np.full(count, np.nan))
        if len(part.rows) > 1:
            own, values = embed(part)
            spectra[-1][: len(values)] = values
            parts.append((part.rows, own))
    coordinates = np.zeros((len(labels), count))
    for rows, own in parts:
        coordinates[rows, : own.shape[1]] = own
    return Layout(coordinates, labels, np.array(spectra))
