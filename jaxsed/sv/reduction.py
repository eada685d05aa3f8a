"""Least squares over every measured point, at the cost of a few hundred radii per scan.

Model profiles are piecewise polynomials in the radius, so the data enter only through their
products with the polynomials. The data themselves are never interpolated.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.polynomial.chebyshev import chebpts1
from numpy.typing import NDArray

from jaxsed._core.blocking import block_size, pad, whole_blocks
from jaxsed._core.polynomials import lagrange_basis
from jaxsed._core.together import shared
from jaxsed.auc.noise import Offsets
from jaxsed.solvers import NormalEquations

_NODES = chebpts1(8)
#: Scans that do not share their radii get a multiple of this many time-invariant modes.
_MODES = 48
#: More blocks than this are multiplied as one, which is quicker than every pair of them.
_MOST_BLOCKS = 16

#: Model values for one tile of scans, in blocks of species.
type Profiles = Sequence[Float[Array, "species scan node"]]


class _Tile(NamedTuple):
    """For some scans, each element's polynomials multiplied by..."""

    metric: Float[Array, "scan element node node"]  # each other
    data: Float[Array, "scan element node"]  # the data, less their systematic noise
    ones: Float[Array, "scan element node"]  # 1
    radial: Float[Array, "element mode scan node"]  # orthonormal time-invariant offsets


@shared
@jax.jit
def _products(tile: _Tile, block: Float[Array, "species scan node"]) -> tuple[Array, Any]:
    """The block times the metric; and its products with itself and with the rest of the tile."""
    flat = block.reshape(len(block), -1).T
    values = flat.reshape(*tile.data.shape, -1)
    weighted = (tile.metric @ values).reshape(flat.shape)
    return weighted, (
        block.reshape(len(block), -1) @ weighted,
        tile.data.ravel() @ flat,
        jnp.einsum("emtk,teks->ems", tile.radial, values),
        jnp.einsum("tek,teks->ts", tile.ones, values),
    )


@shared
@jax.jit
def _against(block: Float[Array, "species scan node"], weighted: Array) -> Array:
    return block.reshape(len(block), -1) @ weighted


def _tile_products(tile: _Tile, profiles: Profiles) -> tuple[list[Array], list[NDArray]]:
    """Block by block, so that grids of any length share their compiled programs."""
    if len(profiles) > _MOST_BLOCKS:
        profiles = [jnp.concatenate(list(profiles))]
    weighted, own = zip(*(_products(tile, block) for block in profiles), strict=True)
    below = [[_against(block, other) for other in weighted[:n]] for n, block in enumerate(profiles)]
    own, below = jax.device_get((own, below))
    squares, *rest = zip(*own, strict=True)
    rows = [
        np.hstack([*below[n], square, *(row[n].T for row in below[n + 1 :])])
        for n, square in enumerate(squares)
    ]
    return list(weighted), [np.vstack(rows), *(np.concatenate(part, -1) for part in rest)]


class Reduced:
    """Data with their systematic noise projected out, ready for any model at ``radii``."""

    def __init__(self, offsets: Offsets, edges: NDArray) -> None:
        self.offsets, self.points, self.edges = offsets, offsets.points, edges
        centres, halves = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2
        self.radii = (centres[:, None] + halves[:, None] * _NODES).ravel()
        self._shape = (whole_blocks(offsets.scans), len(centres))

        element_of_bin = np.searchsorted(edges[1:-1], offsets.bin_radii)
        element = element_of_bin[offsets.bins]
        position = (self.points.radius - centres[element]) / halves[element]
        self._basis = lagrange_basis(_NODES, position)
        self._piece = self.points.scan * len(centres) + element
        data = offsets.remove(self.points.signal)
        self.total = float(data @ data)

        table = self._by_piece(np.column_stack([self._basis, data, np.ones_like(data)]))
        products = table[..., : len(_NODES)].swapaxes(-1, -2) @ table
        radial, self._overlap = self._radial_modes(element_of_bin)
        tiles = self._shape[0] // block_size()
        self._tiles = [
            _Tile(*jax.device_put((own[..., :-2], own[..., -2], own[..., -1], modes)))
            for own, modes in zip(
                np.split(products, tiles), np.split(radial, tiles, 2), strict=True
            )
        ]

    def _by_piece(self, rows: NDArray) -> NDArray:
        """[scan, element, point, column], padded with zeros."""
        counts = np.bincount(self._piece, minlength=np.prod(self._shape))
        slot = np.arange(len(rows)) - (np.cumsum(counts) - counts)[self._piece]
        table = np.zeros((len(counts), counts.max(), rows.shape[1]))
        table[self._piece, slot] = rows
        return table.reshape(self._shape + table.shape[1:])

    def _radial_modes(self, element_of_bin: NDArray) -> tuple[NDArray, NDArray]:
        """The time-invariant offsets that polynomials can see, and their overlap with each scan.

        Scans that share their radii need only as many as an element has nodes.
        """
        offsets, (scans, elements), nodes = self.offsets, self._shape, len(_NODES)
        cell = offsets.bins * scans + self.points.scan
        sums = [np.bincount(cell, column, len(offsets.counts) * scans) for column in self._basis.T]
        rows = np.stack(sums, axis=-1).reshape(-1, scans * nodes) * offsets.bin_scale[:, None]
        cuts = np.searchsorted(element_of_bin, np.arange(1, elements))
        radial, overlap = [], []
        for own, common in zip(np.split(rows, cuts), np.split(offsets.overlap, cuts), strict=True):
            strengths, modes = np.linalg.eigh(own @ own.T)
            modes = modes[:, strengths > 1e-14 * strengths.max(initial=0)].T
            radial.append(modes @ own)
            overlap.append(modes @ common)
        most = max(map(len, radial))
        rank = nodes if most <= nodes else whole_blocks(most, _MODES)
        return (
            np.stack([pad(part, rank) for part in radial]).reshape(elements, rank, scans, nodes),
            np.concatenate([pad(part, rank) for part in overlap]),
        )

    def equations(self, tiles: Iterable[Profiles]) -> tuple[NormalEquations, NDArray]:
        """The least-squares problem for these species, and what the noise terms take of each."""
        pairs = zip(self._tiles, tiles, strict=True)
        return self._summed(_tile_products(tile, profiles)[1] for tile, profiles in pairs)

    def _summed(self, products: Iterable[list[NDArray]]) -> tuple[NormalEquations, NDArray]:
        gram = moment = radial = 0.0
        sums = []
        for parts in products:
            gram, moment, radial = gram + parts[0], moment + parts[1], radial + parts[2]
            sums.append(parts[3])
        radial = np.reshape(radial, (len(self._overlap), -1))
        per_scan = np.concatenate(sums)[: self.offsets.scans] - self._overlap.T @ radial
        noise = np.vstack([radial, self.offsets.scan_basis @ per_scan])
        # Rounding in the difference must not make the matrix indefinite.
        gram = gram - noise.T @ noise + 1e-14 * np.diag(np.diag(gram))
        on_host: Any = (gram + gram.T) / 2, moment, np.float64(self.total)
        return NormalEquations(*on_host), noise

    def border(
        self, tiles: Iterable[tuple[Profiles, NDArray]], noise: NDArray
    ) -> tuple[NDArray, NormalEquations]:
        """The products of species with a few more columns, and those columns' own problem.

        ``noise`` is what `equations` gave for the species.
        """
        cross, products = 0.0, []
        for tile, (profiles, more) in zip(self._tiles, tiles, strict=True):
            (weighted,), parts = _tile_products(tile, [jax.device_put(more)])
            products.append(parts)
            cross = cross + np.concatenate([_against(block, weighted) for block in profiles])
        own, taken = self._summed(products)
        return cross - noise.T @ taken, own

    def at_points(self, values: Float[NDArray, "scan node"]) -> NDArray:
        """A model, given at ``radii``, at the measured points."""
        return np.einsum("pk,pk->p", self._basis, values.reshape(-1, len(_NODES))[self._piece])
